//! What every phase is given beside its unit: the user's settings, and a hold on one workspace.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use loongsmith_base::{Cache, Result, files::Lock};
use loongsmith_machine::{Local, MachineConfig, QemuSource, Target};
use loongsmith_recipe::Layer;
use loongsmith_target::System;
use loongsmith_toolchain::{BuiltSysroot, Toolchain, ToolchainSpec};

use crate::{
    journal::Journal,
    launcher::Launcher,
    unit::Unit,
    workspace::{PortDirs, Workspace},
};

/// How to build, apart from what.
#[derive(Clone)]
pub struct BuildConfig {
    pub cache: Cache,
    pub toolchain: ToolchainSpec,
    /// The user's own C library, for the managed compilers.
    pub sysroot: Option<PathBuf>,
    /// For a rebuild: the ports that the release's sysroot was made of, instead of today's.
    pub recorded_layers: Option<Arc<[Unit]>>,
    pub jobs: usize,
    pub launchers: Vec<Launcher>,
    /// `build_emulator`. It is handed in because it runs the very pipeline that needs it.
    pub emulator: fn(&Self) -> Result<PathBuf>,
    /// `open_sysroot`, for the same reason.
    pub open_sysroot: fn(&Self, &SysrootRequest) -> Result<BuiltSysroot>,
}

/// Some parts of one system.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SysrootRequest {
    pub system: System,
    pub layers: BTreeSet<Layer>,
}

impl BuildConfig {
    pub fn is_managed(&self) -> bool {
        self.toolchain == ToolchainSpec::Managed
    }

    /// All that these units are built against, and at least what C needs. `None` means the toolchain's own sysroot.
    pub fn sysroot_request<'a>(
        &self,
        system: System,
        units: impl IntoIterator<Item = &'a Unit>,
    ) -> Option<SysrootRequest> {
        let layers = units.into_iter().flat_map(|unit| unit.layers.clone());
        self.request(system, layers.chain(Layer::C).collect())
    }

    pub(crate) fn request(&self, system: System, layers: BTreeSet<Layer>) -> Option<SysrootRequest> {
        (self.is_managed() && system != System::Debian).then_some(SysrootRequest { system, layers })
    }

    /// The system that the gate holds outputs to. The user's own old-world sysroot is a better witness than a table.
    pub fn held_system(&self, system: System) -> Option<System> {
        let is_users = !self.is_managed() || self.sysroot.is_some();
        match system {
            System::Debian => None,
            System::OldWorld if is_users => None,
            _ => Some(system),
        }
    }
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
    sysroots: Mutex<BTreeMap<SysrootRequest, BuiltSysroot>>,
    /// The directories of the ports that this run has dealt with.
    ports: Mutex<BTreeSet<PathBuf>>,
    /// The files on which the compilers of all builds queue, if builds run side by side.
    pub(crate) slots: OnceLock<tempfile::TempDir>,
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.lock.is_some() {
            let ports = self.ports.lock().unwrap_or_else(PoisonError::into_inner);
            // Without it, `clean --unused` only frees more, which is then fetched or built again.
            let _ = Journal::write(self.cache(), self.workspace.dir(), &ports);
        }
    }
}

impl Context {
    /// Makes the workspace if need be, and waits until no other run has it.
    pub fn open(config: &BuildConfig, workspace: Workspace) -> Result<Self> {
        let mut context = Self::unlocked(config, workspace)?;
        context.lock = Some(context.workspace.claim(context.cache())?);
        Ok(context)
    }

    /// For running a program of the user's with no port, which touches no workspace.
    pub fn unlocked(config: &BuildConfig, workspace: Workspace) -> Result<Self> {
        let config = BuildConfig { cache: config.cache.clone().open()?, ..config.clone() };
        Ok(Self {
            config,
            workspace,
            lock: None,
            sysroots: Mutex::default(),
            ports: Mutex::default(),
            slots: OnceLock::new(),
        })
    }

    pub fn cache(&self) -> &Cache {
        &self.config.cache
    }

    pub fn say(&self, message: impl AsRef<str>) {
        self.cache().reporter.say(message.as_ref());
    }

    pub fn dirs(&self, unit: &Unit) -> PortDirs {
        let dirs = self.workspace.port(&unit.name);
        self.ports.lock().unwrap_or_else(PoisonError::into_inner).insert(dirs.0.clone());
        dirs
    }

    /// The profile, as a CPU to run on.
    pub fn target(&self) -> Target {
        Target::new(self.workspace.platform, None)
    }

    /// The unit's toolchain, with `more` packages.
    pub fn toolchain(&self, unit: &Unit, more: &[String]) -> Result<Toolchain> {
        let compilers = match &unit.pins.packages {
            Some(packages) => Toolchain::pinned(self.cache(), packages.clone())?,
            None => self.compilers(&[&unit.packages, more].concat())?,
        };
        self.with_layers(compilers, unit.layers.clone())
    }

    /// A toolchain with these packages, whose sysroot is Debian's whatever the system.
    pub fn compilers(&self, packages: &[String]) -> Result<Toolchain> {
        Toolchain::open(self.cache(), &self.config.toolchain, packages)
    }

    /// Gives the compilers these parts of the workspace's system.
    pub fn with_layers(
        &self,
        compilers: Toolchain,
        layers: impl IntoIterator<Item = Layer>,
    ) -> Result<Toolchain> {
        let Some(request) = self.config.request(self.workspace.platform.system, layers.into_iter().collect())
        else {
            return Ok(compilers);
        };
        let mut sysroots = self.sysroots.lock().unwrap_or_else(PoisonError::into_inner);
        if !sysroots.contains_key(&request) {
            sysroots.insert(request.clone(), (self.config.open_sysroot)(&self.config, &request)?);
        }
        Ok(compilers.with_sysroot(sysroots[&request].clone()))
    }

    /// Compilers that have the packages of all the units.
    pub(crate) fn compilers_for_all(&self, units: &[Unit]) -> Result<Toolchain> {
        let packages: BTreeSet<_> = units.iter().flat_map(|unit| unit.packages.clone()).collect();
        self.compilers(&Vec::from_iter(packages))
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
