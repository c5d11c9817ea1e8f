//! Where a port's probes run.

use std::{
    collections::BTreeMap,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
};

use loongsmith_base::{Result, files, process};
use loongsmith_build::{
    Context,
    check::{Probe, Prober, TestConfig},
    dry_run, write_port_files,
};
use loongsmith_machine::{MachineInfo, Outcome};
use loongsmith_report::Finding;

use crate::{Subject, report::error};

/// Runs `$0` and ends its whole process group once stdin closes, which it also does if loongsmith dies. The outer
/// shell stays, so that there is a process to end even when a probe is stuck in a driver.
const GUARD: &str = r#"exec 3<&0 </dev/null; (read -r _ <&3; kill -KILL 0) & sh -euc "$0" 3<&-; exit $?"#;

#[derive(Clone, Copy)]
pub enum Site<'a> {
    /// Nowhere: the results are those that a capture recorded.
    Recorded,
    /// On this machine as it is, with the user's variables and devices. A release's probes are compiled so too, and a
    /// workspace's in its sandbox, which is where its compiler is.
    Direct(&'a TestConfig),
    /// As the port's checks do, in the sandbox and on a machine.
    Sandboxed(&'a TestConfig),
}

/// A site that is ready.
pub(crate) enum Bench<'a> {
    Direct { variables: BTreeMap<String, String>, compiler: Option<Prober<'a>> },
    Sandboxed(Prober<'a>),
}

/// What is wrong with the workspace, if it does not hold the build that was asked about.
pub(crate) fn unbuilt(subject: &Subject) -> Result<Option<Finding>> {
    if subject.installation.is_release() {
        return Ok(None);
    }
    let forecasts = dry_run(subject.config, subject.workspace, subject.units)?;
    let stale = forecasts.into_iter().find_map(|forecast| Some((forecast.unit, forecast.reason?)));
    Ok(stale.map(|(unit, reason)| {
        error("not-built", format!("{} must be built first, because {reason}", unit.name))
            .at(subject.workspace.dir().to_string_lossy())
            .help(subject.installation.how_to_get(subject.unit))
    }))
}

impl<'a> Bench<'a> {
    /// `scratch` is a folder that lasts as long as the bench.
    pub fn open(subject: &Subject<'a>, scratch: &Path) -> Result<Self> {
        let Subject { unit, installation, config, .. } = *subject;
        let prober = |test| Prober::open(Context::open(config, subject.workspace.clone())?, unit, test);
        let compiler = match subject.site {
            Site::Sandboxed(test) => return prober(test).map(Self::Sandboxed),
            Site::Direct(test) if !installation.is_release() => Some(prober(test)?),
            _ => None,
        };
        let (port_dir, runner) = (scratch.join("port"), scratch.join("runner"));
        write_port_files(&unit.files, &port_dir)?;
        files::write_script(&runner, "#!/bin/sh\nexec \"$@\"\n")?;
        let own = [("PREFIX", installation.prefix(&unit.name)), ("PORT_DIR", port_dir), ("RUNNER", runner)];
        let own = own.map(|(name, path)| (name.to_owned(), path));
        let depends = unit.depends.iter().map(|name| (name.variable("DEP"), installation.prefix(name)));
        let mut variables = unit.variables(config.jobs);
        variables.extend(depends.chain(own).map(|(name, path)| (name, path.to_string_lossy().into_owned())));
        variables.extend(
            unit.options
                .keys()
                .filter_map(|name| Some((name.variable("OPT"), installation.options.get(&**name)?.clone()))),
        );
        let settings = [("PROFILE", &*installation.profile), ("MACHINE", "native")];
        variables.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Ok(Self::Direct { variables, compiler })
    }

    pub fn run(&self, probe: &Probe) -> Result<Outcome> {
        let variables = match self {
            Self::Sandboxed(prober) => return prober.run(probe),
            Self::Direct { compiler: Some(prober), .. } if probe.compiles => return prober.run(probe),
            Self::Direct { variables, .. } => variables.clone().into_iter(),
        };
        let mut command = Command::new("sh");
        command.args(["-c", GUARD, probe.script]).current_dir(probe.dir).process_group(0);
        command.envs(variables.chain(probe.variables(&probe.dir.to_string_lossy())));
        let mut child = process::spawn(process::log_to(&mut command, probe.log)?.stdin(Stdio::piped()))?;
        let _lifeline = child.stdin.take();
        let status = process::wait(&mut child, Some(probe.timeout))?;
        Ok(status.map_or(Outcome::TimedOut, |status| Outcome::Exited(process::shell_status(status))))
    }

    pub fn machine(&self) -> Option<MachineInfo> {
        match self {
            Self::Sandboxed(prober) => Some(prober.machine().clone()),
            Self::Direct { .. } => None,
        }
    }

    /// A probe's words, with paths as the user has them.
    pub fn outside(&self, text: &str) -> String {
        match self {
            Self::Sandboxed(prober) | Self::Direct { compiler: Some(prober), .. } => {
                prober.to_host_paths(text)
            }
            Self::Direct { .. } => text.to_owned(),
        }
    }
}
