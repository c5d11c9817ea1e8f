//! Processes that died of a fault.

use std::{fmt, str::FromStr};

use loongsmith_report::UnknownName;
use serde::{Deserialize, Serialize};

use crate::snapshot::Snapshot;

/// A signal that means a fault in the program, by its number in Linux.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Signal {
    Ill = 4,
    Trap = 5,
    Abrt = 6,
    Bus = 7,
    Fpe = 8,
    Segv = 11,
    Sys = 31,
}

impl Signal {
    const ALL: [Self; 7] = [Self::Ill, Self::Trap, Self::Abrt, Self::Bus, Self::Fpe, Self::Segv, Self::Sys];

    pub(crate) fn from_number(number: u64) -> Option<Self> {
        Self::ALL.into_iter().find(|signal| *signal as u64 == number)
    }

    pub fn from_status(status: u8) -> Option<Self> {
        Self::from_number(status.checked_sub(128)?.into())
    }

    /// What a shell shows for a program that died of it.
    pub const fn status(self) -> u8 {
        128 + self as u8
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SIG{}", format!("{self:?}").to_uppercase())
    }
}

impl FromStr for Signal {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let found = Self::ALL.into_iter().find(|signal| signal.to_string().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| UnknownName::new("fault signal", name, Self::ALL))
    }
}

impl From<Signal> for String {
    fn from(signal: Signal) -> Self {
        signal.to_string()
    }
}

impl TryFrom<String> for Signal {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse().map_err(|error: UnknownName| format!("{error}: {}", error.help()))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Crash {
    /// As it was started. Under the emulator it is the LoongArch program.
    pub program: String,
    pub arguments: Vec<String>,
    pub signal: Signal,
}

/// A crash, with what is needed to explain it.
#[derive(Debug, Clone)]
pub struct Death {
    pub crash: Crash,
    pub snapshot: Option<Snapshot>,
}

impl fmt::Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` died of {}", loongsmith_report::one_line(&self.program), self.signal)
    }
}
