//! Where target code runs.

mod emulator;
mod helper;
mod job;
mod local;
mod native;
mod probe;
mod program;
mod replay;
mod script;
mod ssh;
mod streams;
mod vm;

use std::{fmt, str::FromStr};

use loongsmith_base::{Cache, Result};
use loongsmith_report::UnknownName;
use loongsmith_target::{Features, World};
use loongsmith_toolchain::{Toolchain, host};
use serde::{Deserialize, Serialize};

pub use job::{Job, MOUNT_ROOT, Outcome, Task};
pub use local::Local;
pub use native::worlds;
pub use replay::{Replay, Trap, TrapFile};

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

    pub fn open(&self, config: &MachineConfig) -> Result<Box<dyn Machine>> {
        Ok(match self {
            Self::Emulator => Box::new(emulator::open(config)?),
            Self::Vm => Box::new(vm::open(config)?),
            Self::Native => Box::new(native::open(config)?),
            Self::Ssh(host) => Box::new(ssh::open(config, host)?),
        })
    }
}

impl FromStr for MachineKind {
    type Err = UnknownName;

    fn from_str(name: &str) -> std::result::Result<Self, UnknownName> {
        let all = [Self::Emulator, Self::Vm, Self::Native, Self::Ssh("HOST".to_owned())];
        let found = match name.split_once(':') {
            Some((kind, host)) if kind.eq_ignore_ascii_case("ssh") => {
                ssh::is_host(host).then(|| Self::Ssh(host.to_owned()))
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

/// The CPU and system that programs are meant for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    /// A profile's name, or a model's.
    pub name: String,
    pub features: Features,
    pub world: World,
}

/// What a machine is made from.
pub struct MachineConfig<'a> {
    pub cache: &'a Cache,
    /// Its root has the target's libraries.
    pub toolchain: &'a Toolchain,
    pub target: &'a Target,
    /// Debian packages that scripts need on a machine that is not local, without an architecture.
    pub packages: &'a [String],
}

/// What a result on a machine is worth. Reports and releases carry it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MachineInfo {
    /// As `--on` spells it.
    pub name: String,
    /// The CPU, real or emulated.
    pub cpu: String,
    /// Where the machine differs from the target, and so what a pass there does not show.
    pub limits: Vec<String>,
    /// The GPU that was a software model, with any faults that were switched on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simulated: Option<String>,
}

pub trait Machine {
    fn info(&self) -> &MachineInfo;

    /// Runs the job with `$RUNNER`, `$BINFMT` and `$MACHINE` added to its variables. An error means that the machine
    /// failed, and says nothing of the job.
    fn run(&self, job: &Job) -> Result<Outcome>;
}
