//! Whether code runs on a target.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::Tone;

/// The answer for a function, a file or a set of files. The greater is the worse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Fits,
    Unproven,
    Fails,
}

impl Verdict {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Fits => "fits",
            Self::Unproven => "unproven",
            Self::Fails => "fails",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Fits => Self::Good,
            Verdict::Unproven => Self::Doubtful,
            Verdict::Fails => Self::Bad,
        }
    }
}
