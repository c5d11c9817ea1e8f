//! What an audit is asked.

use std::{collections::BTreeSet, path::PathBuf, str::FromStr};

use loongsmith_archive::Limits;
use loongsmith_target::{Distribution, Features, GlibcVersion, Model, Profile, System, World};
use serde::{Deserialize, Serialize};

/// The CPU and system that the files must run on, and how strictly to judge them.
///
/// Start from [`Options::new`] and set the fields that you need.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    pub target: TargetCpu,
    pub world: World,
    /// Hold the files to this system's loader, libraries and symbols too. See [`Options::hold_to`].
    pub system: Option<System>,
    /// The distribution that `system` stands for, whose name for the CPU a package must have.
    pub distribution: Option<&'static Distribution>,
    /// The inputs were just built, so a fault of their linking fails even if the target would load them.
    pub are_outputs: bool,
    /// Libraries that will lie beside the inputs, so that `system` need not have them.
    pub provided_libraries: BTreeSet<String>,
    /// The symbols of those libraries that stand in for the C library's.
    pub provided_symbols: BTreeSet<String>,
    /// Leave out the rules about worlds and glibc's versions, for the files of a C library itself.
    pub cpu_only: bool,
    /// The target system's root. Needed libraries are audited too, and one that is missing fails.
    pub sysroot: Option<PathBuf>,
    /// More directories of libraries, searched before the sysroot. What is found in them is audited too.
    pub library_dirs: Vec<PathBuf>,
    /// The target system's glibc.
    pub glibc: Option<GlibcVersion>,
    /// The target kernel's page size in bytes.
    pub page_size: u64,
    /// Fail on any instruction above the target, even behind a check.
    pub strict: bool,
    /// Features that the inputs, taken together, must use.
    pub require: Features,
    pub allowances: Vec<Allowance>,
    /// Objects and static archives are meant for a link with `-mcmodel=medium`.
    pub medium_link: bool,
    /// Directories that no rpath may point into.
    pub build_trees: Vec<PathBuf>,
    /// Patterns of displayed paths to leave out, with `*` and `?`. The report lists what they matched.
    pub exclude: Vec<String>,
    /// Paths under this directory are displayed relative to it.
    pub base: Option<PathBuf>,
    /// List the functions that use the target's own features too, not only those above it. This takes longer.
    pub all_functions: bool,
    pub limits: Limits,
}

impl Options {
    /// Options for a [`Profile`], a [`Model`] or a [`TargetCpu`], in the new world with 16 KiB pages.
    pub fn new(target: impl Into<TargetCpu>) -> Self {
        Self {
            target: target.into(),
            world: World::New,
            system: None,
            distribution: None,
            are_outputs: false,
            provided_libraries: BTreeSet::new(),
            provided_symbols: BTreeSet::new(),
            cpu_only: false,
            sysroot: None,
            library_dirs: Vec::new(),
            glibc: None,
            page_size: 16 << 10,
            strict: false,
            require: Features::NONE,
            allowances: Vec::new(),
            medium_link: false,
            build_trees: Vec::new(),
            exclude: Vec::new(),
            base: None,
            all_functions: false,
            limits: Limits::default(),
        }
    }

    /// Sets the system, with its world and its glibc.
    pub fn hold_to(&mut self, system: System) {
        (self.system, self.world, self.glibc) = (Some(system), system.world(), system.glibc());
    }
}

/// The CPU to audit for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TargetCpu {
    pub name: String,
    pub features: Features,
    /// What the CPU may or may not have. Code that needs these is unproven.
    pub uncertain: Features,
}

impl From<&Profile> for TargetCpu {
    fn from(profile: &Profile) -> Self {
        Self { name: profile.name.to_owned(), features: profile.features, uncertain: Features::NONE }
    }
}

impl From<&Model> for TargetCpu {
    fn from(model: &Model) -> Self {
        Self { name: model.name.to_owned(), features: model.features, uncertain: model.uncertain }
    }
}

/// Accepts the instructions above the target in some functions, on the user's word.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowance {
    /// A function's name as the report shows it, or a pattern with `*` and `?`.
    pub function: String,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not FUNCTION=REASON, such as `blur_lasx=the caller checks HWCAP`")]
pub struct BadAllowance(String);

impl FromStr for Allowance {
    type Err = BadAllowance;

    /// Reads `FUNCTION=REASON`. The `=` of a C++ operator's name belongs to the function.
    fn from_str(text: &str) -> Result<Self, BadAllowance> {
        let names_operator = |at: usize| {
            let before = text[..at].trim_end_matches(|c| "=!<>+-*/%&|^".contains(c));
            before.ends_with("operator") && text[at + 1..].contains('=')
        };
        text.match_indices('=')
            .find(|&(at, _)| !names_operator(at))
            .map(|(at, _)| (text[..at].trim(), text[at + 1..].trim()))
            .filter(|(function, reason)| !function.is_empty() && !reason.is_empty())
            .map(|(function, reason)| Self { function: function.to_owned(), reason: reason.to_owned() })
            .ok_or_else(|| BadAllowance(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowance_needs_both_halves() {
        let parts = |text: &str| text.parse::<Allowance>().map(|a| (a.function, a.reason)).ok();
        assert_eq!(parts("f = ok if x=1"), Some(("f".into(), "ok if x=1".into())));
        assert_eq!(parts("V::operator+==why"), Some(("V::operator+=".into(), "why".into())));
        for bad in ["f", "f=", "=why", "f= "] {
            assert_eq!(parts(bad), None, "{bad}");
        }
    }
}
