//! One run's hold on one workspace.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    time::{Duration, Instant},
};

use loongsmith_base::{Cache, Result, files::Lock};
use loongsmith_machine::{MachineConfig, MachineInfo, MachineKind, Outcome, Signal, Target, Task};
use loongsmith_report::Problem;
use loongsmith_toolchain::{PackageSet, Toolchain, ToolchainSpec};

use crate::{Launcher, Plan, Trial, Workspace, fetch::Download};

/// How to build, apart from what.
#[derive(Clone)]
pub struct Means {
    /// It must have been opened.
    pub cache: Cache,
    pub toolchain: ToolchainSpec,
    pub jobs: usize,
    pub launchers: Vec<Launcher>,
}

/// Prepares, builds and tests in a workspace, which no other run can change meanwhile.
pub struct Forge {
    pub(crate) cache: Cache,
    pub(crate) choice: ToolchainSpec,
    pub(crate) jobs: usize,
    pub(crate) launchers: Vec<Launcher>,
    pub(crate) workspace: Workspace,
    /// Toolchains by port, when a release dictates them.
    pub(crate) pinned: BTreeMap<String, PackageSet>,
    /// The archives that a release says it was made from.
    pub(crate) given: Vec<Download>,
    lock: Option<Lock>,
}

impl Forge {
    pub fn open(means: &Means, workspace: Workspace) -> Result<Self> {
        Ok(Self { lock: Some(workspace.claim(&means.cache)?), ..Self::without_workspace(means, workspace) })
    }

    /// A forge that only runs programs of the user's, and so neither makes the workspace nor waits for it.
    pub fn without_workspace(means: &Means, workspace: Workspace) -> Self {
        let Means { cache, toolchain, jobs, launchers } = means.clone();
        Self {
            cache,
            choice: toolchain,
            jobs,
            launchers,
            workspace,
            pinned: BTreeMap::new(),
            given: Vec::new(),
            lock: None,
        }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub(crate) fn title(&self, plan: &Plan) -> String {
        format!("{} [{}]", plan.name, plan.profile.name)
    }

    /// The profile, as a CPU to run on.
    pub fn profile_target(&self) -> Target {
        let Workspace { profile, world, .. } = self.workspace;
        Target { name: profile.name.to_owned(), features: profile.features, world }
    }

    /// The port's toolchain, with `more` packages.
    pub(crate) fn toolchain(&self, plan: &Plan, more: &[String]) -> Result<Toolchain> {
        match self.pinned.get(&*plan.name) {
            Some(packages) => Toolchain::pinned(&self.cache, packages.clone()),
            None => Toolchain::open(&self.cache, &self.choice, &[&plan.packages, more].concat()),
        }
    }

    /// One toolchain that has the packages of all the plans.
    pub(crate) fn toolchain_for_all(&self, plans: &[Plan]) -> Result<Toolchain> {
        let packages: BTreeSet<_> = plans.iter().flat_map(|plan| plan.packages.clone()).collect();
        Toolchain::open(&self.cache, &self.choice, &Vec::from_iter(packages))
    }

    /// Runs a program of the user's with these built ports on its paths. `opened` hears of the machine first.
    pub fn run(
        &self,
        plans: &[Plan],
        trial: &Trial,
        (program, arguments): (OsString, Vec<OsString>),
        timeout: Option<Duration>,
        opened: impl FnOnce(&MachineInfo),
    ) -> Result<Outcome> {
        let toolchain = if matches!(trial.on, MachineKind::Ssh(_)) {
            Toolchain::unused()
        } else {
            self.toolchain_for_all(plans)?
        };
        let machine = trial.open(&MachineConfig {
            cache: &self.cache,
            toolchain: &toolchain,
            target: &trial.target,
            packages: &[],
        })?;
        opened(machine.info());
        let names: Vec<_> = plans.iter().map(|plan| plan.name.clone()).collect();
        let linked: Vec<_> =
            plans.iter().filter(|plan| !plan.build_only).map(|plan| plan.name.clone()).collect();
        // A program of the user's own gets the library path, as it does from the workspace's `env.sh`.
        let is_of_port = !program.as_encoded_bytes().contains(&b'/')
            && linked
                .iter()
                .any(|name| self.workspace.port(name).prefix().join("bin").join(&program).exists());
        let mut job = self.job(Task::Program { program, arguments }, &names, &linked);
        if let Some(interpreter) = self.interpreter(&names) {
            let supplied: Vec<_> = plans.iter().flat_map(|plan| plan.supplied_elsewhere.clone()).collect();
            self.add_python(&mut job, interpreter, &linked, &[], &supplied)?;
        }
        if is_of_port && plans.iter().all(|plan| plan.build_only || plan.environment_script().is_none()) {
            crate::released_layout::apply(&mut job, &self.workspace, &linked)?;
        }
        job.env.extend(plans.iter().filter(|plan| !plan.build_only).flat_map(Plan::exported_for_user));
        job.timeout = timeout;
        // A program may run for days. It must not hold up others that only want the same ports.
        self.lock.iter().try_for_each(Lock::share)?;
        let (began, outcome) = (Instant::now(), machine.run(&job)?.outcome);
        if outcome == Outcome::Exited(Signal::Ill.status()) {
            let toolchain = match trial.on {
                MachineKind::Ssh(_) | MachineKind::Native => {
                    Err(Problem::new("it is looked for only with `--on emulator` or `--on vm`"))
                }
                MachineKind::Emulator | MachineKind::Vm => Ok(toolchain),
            };
            for finding in self
                .name_sigill(toolchain, &trial.target, began.elapsed(), |replay| replay.run(&job).map(drop))
            {
                self.cache.reporter.say(&finding.to_string());
            }
        }
        Ok(outcome)
    }
}
