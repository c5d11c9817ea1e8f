//! What all machines have in common.

use loongsmith_base::{Cache, Result};
use loongsmith_target::{Features, Model, Platform, World};
use loongsmith_toolchain::Toolchain;
use serde::{Deserialize, Serialize};

use crate::{
    job::{Job, JobResult},
    limit::Limit,
};

/// The CPU and system that programs are meant for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    /// A profile's name, or a model's.
    pub name: String,
    pub features: Features,
    pub world: World,
}

impl Target {
    /// The profile as a CPU, or else a chip with its real features, which may be more or fewer.
    pub fn new(platform: Platform, chip: Option<&Model>) -> Self {
        let (name, features) = match chip {
            Some(chip) => (chip.name, chip.features),
            None => (platform.profile.name, platform.profile.features),
        };
        Self { name: name.to_owned(), features, world: platform.world() }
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
