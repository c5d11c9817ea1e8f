//! `loongsmith doctor`.

use std::path::PathBuf;

use loongsmith_doctor::{
    Host, Installation, Site, Subject, System, capture, check_destination, examine_host, examine_port,
};
use loongsmith_forge::Plan;
use loongsmith_toolchain::host;

use super::Status;
use crate::{
    options::Format,
    output,
    session::{Building, Placing, Session},
};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 no rung fails; 1 a rung fails; 2 nothing could be checked.")]
pub struct Args {
    /// Climb this port's rungs instead of the host's
    #[arg(long = "for", value_name = "PORT")]
    port: Option<PathBuf>,
    /// An unpacked release of the port [default: one on LD_LIBRARY_PATH, else the workspace]
    #[arg(long, value_name = "DIR", requires = "port", conflicts_with = "workspace")]
    release: Option<PathBuf>,
    /// Read a saved machine instead of this one
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Also save the machine in a new folder, for a bug report
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = "loongsmith-capture")]
    capture: Option<PathBuf>,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    #[command(flatten)]
    building: Building,
}

impl Args {
    fn installation(
        &self,
        system: &System,
        session: &Session,
        plan: &Plan,
    ) -> loongsmith_toolchain::Result<Installation> {
        let found = match (&self.release, &self.building.selection.workspace) {
            (Some(dir), _) => Some(Installation::in_release(system, plan, dir)?),
            (None, Some(_)) => None,
            (None, None) => Installation::find(system, plan)?,
        };
        Ok(found.unwrap_or_else(|| Installation::in_workspace(plan, &session.workspace)))
    }
}

pub fn run(args: &Args) -> Status {
    args.capture.as_deref().map_or(Ok(()), check_destination)?;
    let system = args.root.as_deref().map_or_else(|| Ok(System::live()), System::saved)?;
    let (session, no_toolchain) = args.building.session_to_examine(args.port.as_slice())?;
    let (Session { means, workspace, plans, .. }, trial) =
        (&session, session.trial(&Placing::default(), &[]));
    let plan = plans.iter().find(|plan| plan.requested);
    let installation = plan.map(|plan| args.installation(&system, &session, plan)).transpose()?;
    let port = plan.zip(installation.as_ref());

    let report = match port {
        Some((plan, installation)) => {
            let site = match (system.is_saved(), installation.is_release() || host::IS_LOONGARCH) {
                (true, _) => Site::Recorded,
                (false, true) => Site::Direct(&trial),
                (false, false) => Site::Sandboxed(&trial),
            };
            examine_port(&system, Subject { plan, plans, installation, means, workspace, site })?
        }
        None => examine_host(
            &system,
            &Host { means, no_toolchain, profile: workspace.profile, target: &trial.target },
        )?,
    };
    match args.format {
        Format::Text => output::raw(&report.text(super::audit::paint()))?,
        Format::Json => output::json(&report)?,
    }
    if let Some(dir) = &args.capture {
        capture(&system, port, &report, dir)?;
        output::message(&format!("saved this machine in `{}`; `--root` reads it", dir.display()));
    }
    Ok(report.exit_status())
}
