//! The machines that `--on` can name.

use std::{fmt, str::FromStr};

use loongsmith_report::UnknownName;
use loongsmith_toolchain::host;

/// The machine that the user asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MachineKind {
    Emulator,
    Vm,
    Native,
    /// A destination for the user's `ssh`.
    Ssh(String),
}

impl Default for MachineKind {
    fn default() -> Self {
        if host::IS_LOONGARCH { Self::Native } else { Self::Emulator }
    }
}

impl MachineKind {
    /// The value of `$MACHINE`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Emulator => "emulator",
            Self::Vm => "vm",
            Self::Native => "native",
            Self::Ssh(_) => "ssh",
        }
    }

    /// Whether scripts run in the toolchain's own root, which must then have the packages that they need.
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Emulator | Self::Native)
    }
}

impl FromStr for MachineKind {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let all = [Self::Emulator, Self::Vm, Self::Native, Self::Ssh("HOST".to_owned())];
        let found = match name.split_once(':') {
            Some((kind, host)) if kind.eq_ignore_ascii_case("ssh") => {
                is_host(host).then(|| Self::Ssh(host.to_owned()))
            }
            _ => all.iter().find(|on| on.to_string().eq_ignore_ascii_case(name)).cloned(),
        };
        found.ok_or_else(|| UnknownName::new("machine", name, all))
    }
}

impl fmt::Display for MachineKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ssh(host) => write!(f, "ssh:{host}"),
            _ => f.write_str(self.kind()),
        }
    }
}

/// Whether ssh would take this for a destination, and never for an option.
fn is_host(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && !text.contains(|c: char| c.is_whitespace() || c.is_control())
}
