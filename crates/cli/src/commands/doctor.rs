//! `loongsmith doctor`.

use std::path::PathBuf;

use loongsmith_doctor::{
    Host, Place, SystemView, capture, check_destination, examine_host, examine_port, examine_system, locate,
};
use loongsmith_machine::MachineKind;
use loongsmith_report::Problem;

use crate::{
    options::Format,
    output::{self, Status},
    session::{Building, MachineArgs, Session},
};

#[derive(clap::Args)]
#[command(
    after_help = "With --system and no --for, it tries what that system assumes of this machine, or of the one that --on names.\n\n\
                  Exit status: 0 every stage passes; 1 a stage fails; 2 nothing could be checked; 3 some were not checked."
)]
pub struct Args {
    /// Check this port's stages instead of the host's
    #[arg(long = "for", value_name = "PORT")]
    port: Option<PathBuf>,
    /// An unpacked release of the port [default: one on LD_LIBRARY_PATH, else the workspace]
    #[arg(long, value_name = "DIR", requires = "port", conflicts_with = "workspace")]
    release: Option<PathBuf>,
    /// Read a saved machine instead of this one
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Also save the machine in a new directory, for a bug report
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = "loongsmith-capture")]
    capture: Option<PathBuf>,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    #[command(flatten)]
    building: Building,
    #[command(flatten)]
    machine: MachineArgs,
}

impl Args {
    fn tries_system(&self) -> bool {
        self.building.selection.system.is_some() && self.port.is_none()
    }

    /// Refuses a machine that the stages would not be about.
    fn validate_machine(&self) -> loongsmith_base::Result<()> {
        if self.tries_system() {
            if self.root.is_some() || self.capture.is_some() {
                return Err(Problem::new(
                    "`--system` runs programs, so it takes neither `--root` nor `--capture`",
                )
                .help("leave them out; `--sysroot` reads a copy of an old-world system"));
            }
            return Ok(());
        }
        if matches!(self.machine.on, Some(MachineKind::Ssh(_))) {
            return Err(Problem::new("`doctor` does not examine a machine over ssh, except with `--system`")
                .help("run it there; `--capture` saves that machine, and `--root` reads it here"));
        }
        if self.machine.is_given() && (self.port.is_none() || self.root.is_some() || self.release.is_some()) {
            return Err(Problem::new(
                "`--on`, `--page-size` and `--simulate` are for the probes of a port in a workspace",
            )
            .help("give `--for PORT`, and neither `--root` nor `--release`"));
        }
        Ok(())
    }

    fn place(&self) -> Place<'_> {
        match &self.release {
            Some(dir) => Place::Release(dir),
            None if self.building.selection.workspace.is_some() || self.machine.is_given() => {
                Place::Workspace
            }
            None => Place::Unnamed,
        }
    }
}

pub fn run(args: &Args) -> Status {
    if let Some(dir) = &args.capture {
        check_destination(dir)?;
    }
    args.validate_machine()?;
    let (session, no_toolchain) = args.building.session_to_examine(args.port.as_slice())?;
    let (Session { config, workspace, units, .. }, test) =
        (&session, session.test_config(&args.machine, &[]));
    let system = match (&args.root, args.machine.simulation()?) {
        (Some(dir), _) => SystemView::saved(dir)?,
        (None, Some(model)) => {
            SystemView::simulated(model.root(&config.cache.clone().open()?)?, model.to_string())
        }
        (None, None) => SystemView::live(),
    };
    let stack = locate(&system, args.place(), units, workspace, config, &test)?;
    let report = match &stack {
        Some(stack) => examine_port(&system, stack)?,
        None if args.tries_system() => examine_system(&system, config, workspace, &test)?,
        None => examine_host(
            &system,
            &Host { config, no_toolchain, profile: workspace.platform.profile, target: &test.target },
        )?,
    };
    match args.format {
        Format::Text => output::raw(&report.text(output::paint()))?,
        Format::Json => output::json(&report)?,
    }
    if let Some(dir) = &args.capture {
        capture(&system, stack.as_ref(), &report, dir)?;
        output::message(&format!("saved this machine in `{}`; `--root` reads it", dir.display()));
    }
    Ok(report.exit_status())
}
