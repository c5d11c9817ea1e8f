//! Putting the model into a machine.

use std::{collections::BTreeMap, fmt, num::NonZeroU64, path::PathBuf, str::FromStr};

use loongsmith_base::{Cache, Result};
use loongsmith_machine::{
    Job, JobResult, Limit, Machine, MachineConfig, MachineInfo, MachineKind, Simulator,
};
use loongsmith_report::{Problem, UnknownName};
use loongsmith_toolchain::Mount;

use crate::{
    card::{
        ROOT, STEPS_VARIABLE,
        fault::{Fault, Faults},
    },
    library, tree,
};

const LIBRARY_DIR: &str = "/loongsmith/gpu/lib";

/// The GPUs that have a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gpu {
    Gfx803,
}

impl Gpu {
    pub const ALL: [Self; 1] = [Self::Gfx803];

    pub fn name(self) -> &'static str {
        "gfx803"
    }
}

impl FromStr for Gpu {
    type Err = UnknownName;

    fn from_str(name: &str) -> std::result::Result<Self, UnknownName> {
        let found = Self::ALL.into_iter().find(|gpu| gpu.name().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| UnknownName::new("GPU model", name, Self::ALL.map(Self::name)))
    }
}

impl FromStr for Fault {
    type Err = UnknownName;

    fn from_str(name: &str) -> std::result::Result<Self, UnknownName> {
        Self::named(name.trim())
            .ok_or_else(|| UnknownName::new("fault", name, Self::ALL.iter().map(|fault| fault.name())))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Simulation {
    pub gpu: Gpu,
    pub faults: Faults,
}

impl Simulation {
    /// A directory of the host with the `sys` and `dev` that programs see. The devices are empty files.
    pub fn root(&self, cache: &Cache) -> Result<PathBuf> {
        tree::make(cache, self.faults)
    }

    /// Fails on a machine that cannot have the model.
    pub fn validate(&self, on: &MachineKind) -> Result<()> {
        match on {
            MachineKind::Ssh(_) => {
                Err(Problem::new("`--simulate` does not work over ssh")
                    .help("use `--on emulator` or `--on vm`"))
            }
            _ => step_limit().map(drop),
        }
    }
}

impl Simulator for Simulation {
    fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    /// The card is in every dynamically linked LoongArch program that the machine runs.
    fn open(&self, on: &MachineKind, config: &MachineConfig) -> Result<Box<dyn Machine>> {
        self.validate(on)?;
        let machine = on.open(config)?;
        let mounts = [
            Mount::read_only(self.root(config.cache)?, ROOT),
            Mount::read_only(library::build(config.cache)?, LIBRARY_DIR),
        ];
        let preload = format!("{LIBRARY_DIR}/{}", library::NAME);
        // Beside the emulator a script runs the host's own programs, which cannot load the library.
        let preload = if *on == MachineKind::Emulator {
            ("QEMU_SET_ENV", format!("LD_PRELOAD={preload}"))
        } else {
            ("LD_PRELOAD", preload)
        };
        let mut env = BTreeMap::from([preload, ("SIMULATED", self.gpu.name().to_owned())]);
        env.extend(step_limit()?.map(|steps| (STEPS_VARIABLE, steps.to_string())));
        let mut info = MachineInfo { simulated: Some(self.to_string()), ..machine.info().clone() };
        info.limits.push(Limit::SimulatedGpu { model: self.to_string() });
        Ok(Box::new(Simulated { machine, info, mounts, env }))
    }
}

fn step_limit() -> Result<Option<NonZeroU64>> {
    let Some(text) = std::env::var_os(STEPS_VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let text = text.to_string_lossy();
    text.trim().parse().map(Some).map_err(|_| {
        Problem::new(format!("`{STEPS_VARIABLE}` is `{}`", text.escape_debug()))
            .help("set it to a number of instructions above zero")
    })
}

impl fmt::Display for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let with = if self.faults.is_empty() { "" } else { " with " };
        write!(f, "{}{with}{}", self.gpu.name(), self.faults.names().join(", "))
    }
}

struct Simulated {
    machine: Box<dyn Machine>,
    info: MachineInfo,
    mounts: [Mount; 2],
    env: BTreeMap<&'static str, String>,
}

impl Machine for Simulated {
    fn info(&self) -> &MachineInfo {
        &self.info
    }

    fn run(&self, job: &Job) -> Result<JobResult> {
        let mut job = job.clone();
        job.mounts.extend(self.mounts.iter().cloned());
        job.env.extend(self.env.iter().map(|(name, value)| ((*name).to_owned(), value.clone())));
        self.machine.run(&job)
    }
}
