//! Running the probes of a port's `[doctor]` as its checks are run: compiled in the sandbox, started on a machine.

use std::{collections::BTreeMap, path::Path, time::Duration};

use loongsmith_base::Result;
use loongsmith_machine::{Machine, MachineConfig, MachineInfo, Outcome, Task, run_script};
use loongsmith_toolchain::Mount;

use crate::{Forge, Ladder, Plan, Trial, edits::Watch, environment};

const INSIDE: &str = "/loongsmith/probe";

/// One script of a rung.
pub struct Probe<'a> {
    pub script: &'a str,
    /// Whether it is `setup`, which needs compilers and no device.
    pub compiles: bool,
    /// `$PROBE_DIR`, which all the probes of a climb share.
    pub dir: &'a Path,
    pub log: &'a Path,
    pub env: &'a BTreeMap<String, String>,
    pub timeout: Duration,
}

impl Probe<'_> {
    /// The file in its folder that `$FINDINGS` names.
    pub const FINDINGS: &'static str = ".findings";

    /// Its variables, for a script that sees its folder at `dir`.
    pub fn variables(&self, dir: &str) -> impl Iterator<Item = (String, String)> {
        let own = [("PROBE_DIR", dir.to_owned()), ("FINDINGS", format!("{dir}/{}", Self::FINDINGS))];
        self.env.clone().into_iter().chain(own.map(|(name, value)| (name.to_owned(), value)))
    }
}

impl Plan {
    /// The values that an option accepts; none if it accepts any.
    pub fn choices(&self, option: &str) -> Vec<String> {
        let named = self.port.recipe.options.iter().filter(|(name, _)| ***name == *option);
        named.flat_map(|(_, option)| &option.get_ref().choices).map(|choice| choice.0.clone()).collect()
    }

    pub fn ladder(&self) -> Option<&Ladder> {
        self.port.recipe.doctor.as_ref().map(toml::Spanned::get_ref)
    }

    /// Writes the port's own files, for probes that run outside the sandbox.
    pub fn write_files(&self, dir: &Path) -> Result<()> {
        environment::write_port_files(&self.files, dir)
    }
}

/// A built port, and a machine for its probes.
pub struct Prober<'a> {
    /// First, so that it ends while the workspace is still locked.
    _watch: Watch,
    forge: Forge,
    plan: &'a Plan,
    trial: &'a Trial,
    machine: Box<dyn Machine>,
}

impl<'a> Prober<'a> {
    pub fn open(forge: Forge, plan: &'a Plan, trial: &'a Trial) -> Result<Self> {
        let _watch = Watch::overwrite_checks(&forge.cache, &forge.workspace.port(&plan.name))?;
        forge.copy_port_files(plan, &plan.files)?;
        let toolchain = forge.toolchain(plan, &[])?;
        let setting = MachineConfig {
            cache: &forge.cache,
            toolchain: &toolchain,
            target: &trial.target,
            packages: &[],
        };
        let machine = trial.open(&setting)?;
        Ok(Self { _watch, forge, plan, trial, machine })
    }

    pub fn machine(&self) -> &MachineInfo {
        self.machine.info()
    }

    pub fn run(&self, probe: &Probe) -> Result<Outcome> {
        let mount = Mount::writable(probe.dir, INSIDE);
        if probe.compiles {
            let mut sandbox = self.forge.setup_sandbox(self.plan, &[], self.trial)?;
            sandbox.mounts.push(mount);
            probe.variables(INSIDE).for_each(|(name, value)| sandbox.set(&name, value));
            sandbox.dir = Some(INSIDE.into());
            let (cache, toolchain) = (&self.forge.cache, self.forge.toolchain(self.plan, &[])?);
            return Ok(
                run_script(cache, &toolchain, sandbox, probe.script, probe.log, Some(probe.timeout))?.outcome
            );
        }
        let task =
            Task::Script { text: probe.script.to_owned(), dir: INSIDE.into(), log: probe.log.to_owned() };
        let mut job = self.forge.script_job(self.plan, task);
        job.mounts.push(mount);
        job.env.extend(probe.variables(INSIDE));
        job.timeout = Some(probe.timeout);
        Ok(self.machine.run(&job)?.outcome)
    }

    /// Rewrites the sandbox's paths in a message as the user's.
    pub fn outside(&self, text: &str) -> String {
        self.plan.depends.iter().fold(self.forge.outside(self.plan, text), |text, name| {
            let prefix = self.forge.workspace.port(name).prefix();
            text.replace(&environment::inside(name, "prefix"), &prefix.to_string_lossy())
        })
    }
}
