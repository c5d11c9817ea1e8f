//! What all machines have in common.

use std::path::PathBuf;

use loongsmith_base::{Cache, Result};
use loongsmith_report::Problem;
use loongsmith_target::{Features, Model, Platform, World};
use loongsmith_toolchain::Toolchain;
use serde::{Deserialize, Serialize};

use crate::{
    count::Counter,
    job::{Job, JobResult},
    limit::Limit,
};

/// What Loongson systems have.
pub const DEFAULT_PAGE_SIZE: u64 = 16 << 10;

/// The CPU and system that programs are meant for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    /// A profile's name, or a model's.
    pub name: String,
    pub features: Features,
    pub world: World,
    /// In bytes. `None` takes the machine's own, which for the emulator is [`DEFAULT_PAGE_SIZE`].
    pub page_size: Option<u64>,
}

/// Provides the emulator's executable. That may mean building it, so only a machine that needs it asks.
pub trait QemuSource {
    fn qemu(&self) -> Result<PathBuf>;
}

impl Target {
    /// The profile as a CPU, or else a chip with its real features, which may be more or fewer.
    pub fn new(platform: Platform, chip: Option<&Model>) -> Self {
        let (name, features) = match chip {
            Some(chip) => (chip.name, chip.features),
            None => (platform.profile.name, platform.profile.features),
        };
        Self { name: name.to_owned(), features, world: platform.world(), page_size: None }
    }

    /// Fails if another size than the machine's was asked for.
    pub(crate) fn check_page_size(&self, machine: &str, actual: u64) -> Result<()> {
        match self.page_size {
            Some(wanted) if wanted != actual => Err(Problem::new(format!(
                "the machine `{machine}` has {} KiB pages, not {} KiB",
                actual >> 10,
                wanted >> 10
            ))
            .help("leave out `--page-size`, or use `--on emulator` with `LOONGSMITH_QEMU` unset")),
            _ => Ok(()),
        }
    }
}

/// What a machine is made from.
pub struct MachineConfig<'a> {
    pub cache: &'a Cache,
    /// Its root has the target's libraries.
    pub toolchain: &'a Toolchain,
    pub target: &'a Target,
    /// Debian packages that scripts need on a machine that is not local, without an architecture.
    pub packages: &'a [String],
    /// `None` takes Debian's QEMU. `LOONGSMITH_QEMU` overrides either.
    pub qemu: Option<&'a dyn QemuSource>,
    /// Only the emulator counts instructions.
    pub counter: Option<&'a Counter>,
}

/// What a result on a machine is worth. Reports and releases carry it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MachineInfo {
    /// As `--on` spells it.
    pub name: String,
    /// The CPU, real or emulated.
    pub cpu: String,
    /// A real CPU's features, which may be more than the target's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub features: Option<Features>,
    /// In bytes. Older records lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page_size: Option<u64>,
    /// Where the machine differs from the target, and so what a pass there does not show.
    pub limits: Vec<Limit>,
    /// The GPU that was a software model, with any faults that were switched on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simulated: Option<String>,
}

pub trait Machine {
    fn info(&self) -> &MachineInfo;

    /// Runs the job with `$RUNNER`, `$BINFMT` and `$MACHINE` added to its variables. An error means that the machine
    /// failed, and says nothing of the job.
    fn run(&self, job: &Job) -> Result<JobResult>;
}
