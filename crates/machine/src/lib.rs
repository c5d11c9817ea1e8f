//! Where target code runs.

mod count;
mod crash;
mod emulator;
mod helper;
mod job;
mod kind;
mod limit;
mod local;
mod machine;
mod native;
mod probe;
mod program;
mod qemu;
mod script;
mod settings;
mod simulator;
mod snapshot;
mod ssh;
mod streams;
mod supervisor;
mod vm;

use loongsmith_base::Result;
use loongsmith_report::Problem;
use loongsmith_toolchain::host;

pub use count::Counter;
pub use crash::{Crash, Death, Signal};
pub use job::{Job, JobResult, Outcome, Task};
pub use kind::MachineKind;
pub use limit::Limit;
pub use local::{Local, run_attached};
pub use machine::{DEFAULT_PAGE_SIZE, Machine, MachineConfig, MachineInfo, QemuSource, Target};
pub use settings::own_qemu;
pub use simulator::Simulator;
pub use snapshot::{MappedFile, Snapshot};
pub use ssh::Board;
pub use supervisor::run_script;

impl MachineKind {
    pub fn open(&self, config: &MachineConfig) -> Result<Box<dyn Machine>> {
        if config.counter.is_some() && *self != Self::Emulator {
            return Err(Problem::new(format!("the machine `{self}` cannot count instructions"))
                .help("use `--on emulator`"));
        }
        Ok(match self {
            Self::Emulator => Box::new(emulator::open(config)?),
            Self::Vm => Box::new(vm::open(config)?),
            Self::Native => Box::new(native::open(config)?),
            Self::Ssh(host) => Box::new(ssh::open(config, host)?),
        })
    }
}

impl Local {
    /// The machine for the target programs that a build starts.
    pub fn for_builds(config: &MachineConfig) -> Result<Self> {
        if host::IS_LOONGARCH { native::unchecked(config) } else { emulator::open(config) }
    }
}
