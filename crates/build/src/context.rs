//! What every phase is given beside its unit: the user's settings, and a hold on one workspace.

use std::{collections::BTreeSet, path::PathBuf};

use loongsmith_base::{Cache, Result, files::Lock};
use loongsmith_machine::{Local, MachineConfig, QemuSource, Target};
use loongsmith_toolchain::{Toolchain, ToolchainSpec};

use crate::{
    launcher::Launcher,
    unit::Unit,
    workspace::{PortDirs, Workspace},
};

/// How to build, apart from what.
#[derive(Clone)]
pub struct BuildConfig {
    pub cache: Cache,
    pub toolchain: ToolchainSpec,
    pub jobs: usize,
    pub launchers: Vec<Launcher>,
    /// `build_emulator`. It is handed in because it runs the very pipeline that needs it.
    pub emulator: fn(&Self) -> Result<PathBuf>,
}

impl QemuSource for BuildConfig {
    fn qemu(&self) -> Result<PathBuf> {
        (self.emulator)(self)
    }
}

pub struct Context {
    /// Its cache is open.
    pub config: BuildConfig,
    pub workspace: Workspace,
    pub(crate) lock: Option<Lock>,
}

impl Context {
    /// Makes the workspace if need be, and waits until no other run has it.
    pub fn open(config: &BuildConfig, workspace: Workspace) -> Result<Self> {
        let context = Self::unlocked(config, workspace)?;
        Ok(Self { lock: Some(context.workspace.claim(context.cache())?), ..context })
    }

    /// For running a program of the user's with no port, which touches no workspace.
    pub fn unlocked(config: &BuildConfig, workspace: Workspace) -> Result<Self> {
        let config = BuildConfig { cache: config.cache.clone().open()?, ..config.clone() };
        Ok(Self { config, workspace, lock: None })
    }

    pub fn cache(&self) -> &Cache {
        &self.config.cache
    }

    pub fn say(&self, message: impl AsRef<str>) {
        self.cache().reporter.say(message.as_ref());
    }

    pub fn dirs(&self, unit: &Unit) -> PortDirs {
        self.workspace.port(&unit.name)
    }

    /// The profile, as a CPU to run on.
    pub fn target(&self) -> Target {
        Target::new(self.workspace.platform, None)
    }

    /// The unit's toolchain, with `more` packages.
    pub(crate) fn toolchain(&self, unit: &Unit, more: &[String]) -> Result<Toolchain> {
        match &unit.pins.packages {
            Some(packages) => Toolchain::pinned(self.cache(), packages.clone()),
            None => self.toolchain_with(&[&unit.packages, more].concat()),
        }
    }

    pub(crate) fn toolchain_with(&self, packages: &[String]) -> Result<Toolchain> {
        Toolchain::open(self.cache(), &self.config.toolchain, packages)
    }

    /// One toolchain that has the packages of all the units.
    pub(crate) fn toolchain_for_all(&self, units: &[Unit]) -> Result<Toolchain> {
        let packages: BTreeSet<_> = units.iter().flat_map(|unit| unit.packages.clone()).collect();
        self.toolchain_with(&Vec::from_iter(packages))
    }

    pub(crate) fn machine_config<'a>(
        &'a self,
        toolchain: &'a Toolchain,
        target: &'a Target,
    ) -> MachineConfig<'a> {
        MachineConfig {
            cache: self.cache(),
            toolchain,
            target,
            packages: &[],
            qemu: Some(&self.config),
            counter: None,
        }
    }

    /// What runs the target programs that a build starts. Most builds start none, so Debian's QEMU stands in where ours
    /// cannot be had, and with the user's own toolchain there may be nothing.
    pub(crate) fn build_machine(&self, toolchain: &Toolchain) -> Result<Option<Local>> {
        let problem = match Local::for_builds(&self.machine_config(toolchain, &self.target())) {
            Ok(machine) => return Ok(Some(machine)),
            Err(problem) => problem,
        };
        let machine = self.bootstrap_machine(toolchain)?;
        if machine.is_some() {
            self.say(format!("note: the build's target programs run on Debian's QEMU: {}", problem.message));
        }
        Ok(machine)
    }

    /// The same, without our emulator.
    pub(crate) fn bootstrap_machine(&self, toolchain: &Toolchain) -> Result<Option<Local>> {
        match Local::for_builds(&MachineConfig {
            qemu: None,
            ..self.machine_config(toolchain, &self.target())
        }) {
            Err(problem) if !toolchain.is_managed() => {
                self.say(format!("note: the build cannot run target programs: {}", problem.message));
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}
