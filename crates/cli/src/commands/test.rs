//! `loongsmith test`.

use std::path::PathBuf;

use loongsmith_base::{files, redact};
use loongsmith_build::{
    Unit,
    check::{self, CheckResult, Junit, TestConfig, TestSummary},
    secrets_of,
};
use loongsmith_report::{ExitStatus, Problem};
use serde_json::json;

use super::{
    Status, build,
    profiles::{self, Outcome},
};
use crate::session::{MachineArgs, Session};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: profiles::Args,
    #[command(flatten)]
    machine: MachineArgs,
    /// Run only this check; may repeat
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    check: Vec<String>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

pub fn run(args: &Args) -> Status {
    let mut junit = Junit::default();
    let file = args.junit.as_ref().filter(|_| !args.common.dry_run);
    let save = |junit: &Junit| match file {
        // A rename would replace a link or a device, such as /dev/stdout, instead of writing to it.
        Some(file) if file.symlink_metadata().is_ok_and(|found| !found.is_file()) => {
            fs_err::write(file, junit.xml())
        }
        Some(file) => files::write(file, junit.xml()),
        None => Ok(()),
    };
    // An earlier run's green report must not outlive a run that is cut short.
    let mut unfinished = Junit::default();
    unfinished.add_error("loongsmith", "the run did not finish");
    if file.is_some_and(|file| file.is_file() || file.is_dir() || !file.exists()) {
        save(&unfinished)?;
    }
    args.machine.simulation()?;
    let sessions = args.common.sessions()?;
    sessions
        .iter()
        .try_for_each(|session| session.test_config(&args.machine, &args.check).validate(&session.units))?;
    let status = args.common.for_each(&sessions, |session, outcome| {
        test(session, &session.test_config(&args.machine, &args.check), outcome, &mut junit).inspect_err(
            |problem| {
                let message = redact::text(&secrets_of(session.units.iter()).hide(&problem.to_string()));
                junit.add_error(session.workspace.platform.profile.name, &message);
            },
        )
    })?;
    save(&junit)?;
    Ok(status)
}

fn test(session: &Session, test: &TestConfig, outcome: &mut Outcome, junit: &mut Junit) -> Status {
    let (context, packages) = build::build(session, outcome)?;
    let summary = {
        let mut show = printer(outcome);
        check::test(&context, &packages, test, &mut |unit, result| {
            junit.add(&unit.name, unit.platform.profile.name, result);
            show(unit, result)
        })?
    };
    for unit in session.units.iter().filter(|unit| unit.requested) {
        for (name, reason) in test.left_out(unit) {
            junit.add_left_out(&unit.name, unit.platform.profile.name, &name, reason);
            outcome.text(&format!("  not checked: {name}: {reason}\n"))?;
            outcome.push("not_checked", json!({ "port": unit.name, "name": name, "reason": reason }));
        }
    }
    let TestSummary { passed, failed, skipped, .. } = summary;
    let skipped = if skipped == 0 { String::new() } else { format!(", {skipped} checked nothing") };
    outcome.text(&format!(
        "checks for {} on {}: {passed} passed, {failed} failed{skipped}\n",
        session.workspace.platform.profile.name,
        test.place()
    ))?;
    summary.verdict().map(ExitStatus::success_if)
}

/// Prints each result, under a heading for its port and machine.
pub fn printer(outcome: &mut Outcome) -> impl FnMut(&Unit, &CheckResult) -> Result<(), Problem> {
    let mut last = None;
    move |unit, result| {
        let heading = (unit.name.clone(), result.machine.clone());
        if last.replace(heading.clone()) != Some(heading) {
            let limits: String =
                result.machine.limits.iter().map(|limit| format!("  note: {limit}\n")).collect();
            outcome.text(&format!(
                "{} on {} ({})\n{limits}",
                unit.name, result.machine.name, result.machine.cpu
            ))?;
        }
        let mut entry = json!(result);
        entry["port"] = json!(unit.name);
        outcome.push("checks", entry);
        outcome.text(&result.to_string())
    }
}
