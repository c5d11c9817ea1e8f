//! Running the probes of a port's `[doctor]` as its checks are run: compiled in the sandbox, started on a machine.

use std::{collections::BTreeMap, path::Path, time::Duration};

use loongsmith_base::Result;
use loongsmith_machine::{JobResult, Machine, MachineInfo, Task, run_script};
use loongsmith_toolchain::Mount;

use crate::{
    check::{config::TestConfig, runner::setup_sandbox},
    context::Context,
    edits::Watch,
    job, sandbox,
    unit::Unit,
};

const INSIDE: &str = "/loongsmith/probe";

/// One script of a stage.
pub struct Probe<'a> {
    pub script: &'a str,
    /// Whether it is `setup`, which needs compilers and no device.
    pub compiles: bool,
    /// `$PROBE_DIR`, which all of a port's probes share.
    pub dir: &'a Path,
    pub log: &'a Path,
    pub env: &'a BTreeMap<String, String>,
    pub timeout: Duration,
}

impl Probe<'_> {
    /// The file in its directory that `$FINDINGS` names.
    pub const FINDINGS: &'static str = ".findings";

    /// Its variables, for a script that sees its directory at `dir`.
    pub fn variables(&self, dir: &str) -> impl Iterator<Item = (String, String)> {
        let own = [("PROBE_DIR", dir.to_owned()), ("FINDINGS", format!("{dir}/{}", Self::FINDINGS))];
        self.env.clone().into_iter().chain(own.map(|(name, value)| (name.to_owned(), value)))
    }
}

/// A built port, and a machine for its probes.
pub struct Prober<'a> {
    /// First, so that it ends while the workspace is still locked.
    _watch: Watch,
    context: Context,
    unit: &'a Unit,
    test: &'a TestConfig,
    machine: Box<dyn Machine>,
}

impl<'a> Prober<'a> {
    pub fn open(context: Context, unit: &'a Unit, test: &'a TestConfig) -> Result<Self> {
        let dirs = context.dirs(unit);
        let _watch = Watch::overwrite_checks(context.cache(), &dirs)?;
        sandbox::write_port_files(&unit.files, &dirs.files())?;
        let machine = test.open(&context.machine_config(&context.toolchain(unit, &[])?, &test.target))?;
        Ok(Self { _watch, context, unit, test, machine })
    }

    pub fn machine(&self) -> &MachineInfo {
        self.machine.info()
    }

    pub fn run(&self, probe: &Probe) -> Result<JobResult> {
        let mount = Mount::writable(probe.dir, INSIDE);
        if probe.compiles {
            let (mut sandbox, toolchain) = setup_sandbox(&self.context, self.unit, &[], self.test)?;
            sandbox.mounts.push(mount);
            sandbox.set_all(probe.variables(INSIDE));
            sandbox.dir = Some(INSIDE.into());
            return run_script(
                self.context.cache(),
                &toolchain,
                sandbox,
                probe.script,
                probe.log,
                Some(probe.timeout),
            );
        }
        let task =
            Task::Script { text: probe.script.to_owned(), dir: INSIDE.into(), log: probe.log.to_owned() };
        let mut job = job::for_script(&self.context, self.unit, task);
        job.mounts.push(mount);
        job.env.extend(probe.variables(INSIDE));
        job.timeout = Some(probe.timeout);
        self.machine.run(&job)
    }

    /// Rewrites the sandbox's paths in a message as the user's.
    pub fn to_host_paths(&self, text: &str) -> String {
        sandbox::to_host_paths(&self.context.workspace, self.unit, text)
    }
}
