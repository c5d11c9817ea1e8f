//! The distributions on which a result starts.

use std::fmt;

use loongsmith_target::{Distribution, System};
use serde::{Serialize, Serializer};

use crate::{context::BuildConfig, gate::Audited};

/// In JSON it is the distributions' names.
#[derive(Debug, Clone, Default)]
pub struct StartsOn {
    /// `None` if the user's own libraries decide.
    system: Option<System>,
    has_stand_in: bool,
    is_unproven: bool,
}

impl StartsOn {
    /// `held` is the system that the gate held the outputs to.
    pub fn new(system: System, held: Option<System>, is_managed: bool, has_stand_in: bool) -> Self {
        Self {
            system: held.or((is_managed && system == System::Debian).then_some(system)),
            has_stand_in,
            is_unproven: false,
        }
    }

    pub fn of_build(config: &BuildConfig, system: System) -> Self {
        let held = config.held_system(system);
        Self::new(system, held, config.is_managed(), held == Some(System::OldWorld))
    }

    /// Claims nothing unless each of these audits has shown that its outputs fit the system.
    pub fn given<'a>(self, mut audits: impl Iterator<Item = &'a Audited>) -> Self {
        if audits.all(Audited::fits_system) { self } else { Self { is_unproven: true, ..Self::default() } }
    }

    fn distributions(&self) -> impl Iterator<Item = &'static Distribution> {
        self.system.into_iter().flat_map(Distribution::running)
    }
}

impl fmt::Display for StartsOn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let titles = Vec::from_iter(self.distributions().map(|distribution| distribution.title)).join(", ");
        match self.system {
            None if self.is_unproven => {
                f.write_str("it is not known where it starts: see the audit's warnings")
            }
            None => f.write_str("starts on systems like the sysroot that it was built against"),
            Some(System::Debian) => {
                write!(f, "starts on {titles}, with the libraries that it needs installed")
            }
            Some(_) if self.has_stand_in => {
                write!(
                    f,
                    "should start on {titles}; it was built against a stand-in, which has never met a real system"
                )
            }
            Some(_) => write!(f, "starts on {titles}"),
        }
    }
}

impl Serialize for StartsOn {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.distributions().map(|distribution| distribution.name))
    }
}
