//! Where a port's probes run.

use std::{
    collections::BTreeMap,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
};

use loongsmith_base::{Result, files, process};
use loongsmith_build::{
    BuildConfig, Context, LastPhase, Unit, Workspace,
    check::{Probe, Prober, TestConfig},
    dry_run, write_port_files,
};
use loongsmith_machine::{JobResult, MachineInfo, Outcome};
use loongsmith_report::Finding;

use crate::{installation::Installation, stage::error};

/// A port as it is installed on the examined machine, and the means to run its probes.
pub struct Stack<'a> {
    pub(crate) unit: &'a Unit,
    /// It and its dependencies.
    pub(crate) units: &'a [Unit],
    pub(crate) installation: Installation,
    pub(crate) config: &'a BuildConfig,
    pub(crate) workspace: &'a Workspace,
    pub(crate) test: &'a TestConfig,
    /// Whether probes run as the port's checks do, and not with the user's variables and devices.
    pub(crate) is_sandboxed: bool,
}

pub(crate) enum Runner<'a> {
    /// A workspace's probes are still compiled in its sandbox, which is where its compiler is.
    Direct {
        variables: BTreeMap<String, String>,
        compiler: Option<Prober<'a>>,
    },
    Sandboxed(Prober<'a>),
}

/// What is wrong with the workspace, if it does not hold the build that was asked about.
pub(crate) fn unbuilt(stack: &Stack) -> Result<Option<Finding>> {
    if stack.installation.is_release() {
        return Ok(None);
    }
    let forecasts = dry_run(stack.config, stack.workspace, stack.units, LastPhase::Build)?;
    let stale = forecasts.into_iter().find_map(|forecast| Some((forecast.unit, forecast.reason?)));
    Ok(stale.map(|(unit, reason)| {
        error("not-built", format!("{} must be built first, because {reason}", unit.name))
            .at(stack.workspace.dir().to_string_lossy())
            .help(stack.installation.help_if_missing(stack.unit))
    }))
}

impl<'a> Runner<'a> {
    /// `scratch` is a directory that lasts as long as the runner.
    pub fn open(stack: &Stack<'a>, scratch: &Path) -> Result<Self> {
        let Stack { unit, ref installation, config, workspace, test, .. } = *stack;
        let prober = || Prober::open(Context::open(config, workspace.clone())?, unit, test);
        if stack.is_sandboxed {
            return prober().map(Self::Sandboxed);
        }
        let compiler = if installation.is_release() { None } else { Some(prober()?) };
        let (port_dir, runner) = (scratch.join("port"), scratch.join("runner"));
        write_port_files(&unit.files, &port_dir)?;
        files::write_script(&runner, include_str!("runner.sh"))?;
        let mut variables = unit.variables(config.jobs);
        let mut set = |name: &str, value: &str| variables.insert(name.to_owned(), value.to_owned());
        set("PREFIX", &installation.prefix(&unit.name).to_string_lossy());
        set("PORT_DIR", &port_dir.to_string_lossy());
        set("RUNNER", &runner.to_string_lossy());
        set("PROFILE", &installation.profile);
        set("MACHINE", "native");
        for name in &unit.depends {
            set(&name.variable("DEP"), &installation.prefix(name).to_string_lossy());
        }
        for name in unit.options.keys() {
            if let Some(value) = installation.options.get(&**name) {
                set(&name.variable("OPT"), value);
            }
        }
        Ok(Self::Direct { variables, compiler })
    }

    pub fn run(&self, probe: &Probe) -> Result<JobResult> {
        let variables = match self {
            Self::Sandboxed(prober) => return prober.run(probe),
            Self::Direct { compiler: Some(prober), .. } if probe.compiles => return prober.run(probe),
            Self::Direct { variables, .. } => variables.clone().into_iter(),
        };
        let mut command = Command::new("sh");
        command.args(["-c", include_str!("guard.sh"), probe.script]).current_dir(probe.dir).process_group(0);
        command.envs(variables.chain(probe.variables(&probe.dir.to_string_lossy())));
        let mut child = process::spawn(process::log_to(&mut command, probe.log)?.stdin(Stdio::piped()))?;
        let _guard_stdin = child.stdin.take();
        let status = process::wait(&mut child, Some(probe.timeout))?;
        let outcome =
            status.map_or(Outcome::TimedOut, |status| Outcome::Exited(process::shell_status(status)));
        Ok(JobResult { outcome, crashes: None })
    }

    pub fn machine(&self) -> Option<MachineInfo> {
        match self {
            Self::Sandboxed(prober) => Some(prober.machine().clone()),
            Self::Direct { .. } => None,
        }
    }

    /// A probe's output, with paths as the user has them.
    pub fn to_host_paths(&self, text: &str) -> String {
        match self {
            Self::Sandboxed(prober) | Self::Direct { compiler: Some(prober), .. } => {
                prober.to_host_paths(text)
            }
            Self::Direct { .. } => text.to_owned(),
        }
    }
}
