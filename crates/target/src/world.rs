//! The two system ABIs.

use std::{fmt, str::FromStr};

use loongsmith_report::UnknownName;

/// The old (vendor, glibc 2.28) or new (upstream) system ABI. Programs of one do not run in the other.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum World {
    #[default]
    New,
    Old,
}

impl World {
    pub const fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Old => "old",
        }
    }
}

impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for World {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let all = [Self::New, Self::Old];
        all.into_iter()
            .find(|world| world.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| UnknownName::new("world", name, all))
    }
}
