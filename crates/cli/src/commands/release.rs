//! `loongsmith release`.

use std::path::{Path, PathBuf};

use loongsmith_base::tree::RELEASE_MANIFEST;
use loongsmith_build::{check::test_for_release, check_apart};
use loongsmith_release::{Manifest, check_destination};
use loongsmith_report::{ExitStatus, Problem, counted, listed};
use serde_json::json;

use super::{
    Status, build,
    profiles::{self, Outcome},
    test,
};
use crate::session::{MachineArgs, Session};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: profiles::Args,
    /// A new or empty directory; with several profiles, each gets a directory in it
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    machine: MachineArgs,
    /// Run no check now; the manifest lists those that never ran
    #[arg(long, conflicts_with_all = ["on", "simulate"])]
    skip_checks: bool,
    /// Include the toolchain's packages and the sources, so that a rebuild needs nothing else
    #[arg(long)]
    carry: bool,
}

pub fn run(args: &Args) -> Status {
    if args.machine.simulation()?.is_some_and(|simulation| !simulation.faults.is_empty()) {
        return Err(
            Problem::new("a release records no result of a GPU with faults").help("leave `--fault` out")
        );
    }
    let sessions = args.common.sessions()?;
    let out = |session: &Session| {
        if sessions.len() > 1 {
            args.out.join(session.workspace.platform.profile.name)
        } else {
            args.out.clone()
        }
    };
    if args.out.join(RELEASE_MANIFEST).exists() {
        check_destination(&args.out)?;
    }
    sessions
        .iter()
        .try_for_each(|session| check_apart(&session.workspace, &session.units, Some(&args.out)))?;
    sessions.iter().try_for_each(|session| check_destination(&out(session)))?;
    args.common.for_each(&sessions, |session, outcome| release(args, session, &out(session), outcome))
}

fn release(args: &Args, session: &Session, out: &Path, outcome: &mut Outcome) -> Status {
    let (context, packages) = build::build(session, outcome)?;
    if !args.skip_checks {
        let config = session.test_config(&args.machine, &[]);
        test_for_release(&context, &packages, &config, &mut test::printer(outcome))?;
    }
    let manifest = loongsmith_release::write(&context, &packages, out, args.carry)?;
    outcome.set("release", json!(out.to_string_lossy()));
    outcome.set("requires", json!(manifest.requires));
    outcome.set("missing_licences", json!(manifest.licences.missing));
    outcome.text(&describe(&manifest, out)).map(|()| ExitStatus::Success)
}

fn describe(manifest: &Manifest, out: &Path) -> String {
    let (count, requires) = (counted(manifest.artifacts().count() as u64, "artifact"), &manifest.requires);
    let mut needs = vec![format!("the {} world", requires.world)];
    if !requires.features.is_empty() {
        needs.push(format!("a CPU with {}", requires.features));
    }
    needs.extend(requires.glibc.map(|version| format!("glibc {version}")));
    if !requires.libraries.is_empty() {
        needs.push(listed(&requires.libraries, 10));
    }
    let mut text = format!(
        "released {count} for {} in {}\n  needs {}\n",
        manifest.platform.profile.name,
        out.display(),
        needs.join("; ")
    );
    for port in &manifest.ports {
        if port.checks.is_empty() {
            text += &format!("  not checked: {} ran no check\n", port.name);
        } else if !port.not_checked.is_empty() {
            text += &format!("  not checked: {} of {}\n", port.not_checked.join(", "), port.name);
        }
        for (names, place) in [
            (
                port.only_on_other_cpus(manifest.platform.profile),
                "with other CPU features than the profile's",
            ),
            (port.only_simulated(manifest.platform.profile), "on a GPU model"),
        ] {
            if !names.is_empty() {
                text += &format!("  passed only {place}: {} of {}\n", names.join(", "), port.name);
            }
        }
        for check in &port.removed_checks {
            let (name, machine) = (&check.name, &check.setting.machine);
            text += &format!("  failed on {machine}, and was then removed: {name} of {}\n", port.name);
        }
    }
    text.extend(
        manifest.licences.missing.iter().map(|what| format!("  no licence text was found for {what}\n")),
    );
    text
}
