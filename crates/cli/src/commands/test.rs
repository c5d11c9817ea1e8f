//! `loongsmith test`.

use std::path::PathBuf;

use loongsmith_base::files;
use loongsmith_forge::{Built, CheckResult, Forge, Junit, Plan, Status as CheckStatus, Trial};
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
    placing: MachineArgs,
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
    args.placing.simulation()?;
    let sessions = args.common.sessions()?;
    sessions
        .iter()
        .try_for_each(|session| session.trial(&args.placing, &args.check).validate(&session.plans))?;
    let status = args.common.for_each(&sessions, |session, outcome| {
        test(session, &session.trial(&args.placing, &args.check), outcome, &mut junit)
            .inspect_err(|problem| junit.add_error(session.workspace.profile.name, &problem.to_string()))
    })?;
    save(&junit)?;
    Ok(status)
}

fn test(session: &Session, trial: &Trial, outcome: &mut Outcome, junit: &mut Junit) -> Status {
    let (forge, all) = build::build(session, outcome)?;
    let mut statuses = Vec::new();
    for (plan, built) in session.plans.iter().zip(&all).filter(|(plan, _)| plan.requested) {
        for result in run_checks(&forge, plan, built, trial, outcome)? {
            junit.add(&plan.name, plan.profile.name, &result);
            statuses.push(result.status);
        }
        for (name, reason) in trial.left_out(plan) {
            junit.add_left_out(&plan.name, plan.profile.name, &name, reason);
            outcome.text(&format!("  not checked: {name}: {reason}\n"))?;
            outcome.push("not_checked", json!({ "port": plan.name, "name": name, "reason": reason }));
        }
    }
    let count = |wanted| statuses.iter().filter(|status| **status == wanted).count();
    let [passed, failed, skipped] = [CheckStatus::Pass, CheckStatus::Fail, CheckStatus::Skipped].map(count);
    let skipped = if skipped == 0 { String::new() } else { format!(", {skipped} checked nothing") };
    outcome.text(&format!(
        "checks for {} on {}: {passed} passed, {failed} failed{skipped}\n",
        session.workspace.profile.name,
        trial.place()
    ))?;
    match (passed, failed) {
        (0, 0) => Err(Problem::new("every check skipped all of its tests, so nothing was checked")
            .help("see why in the checks' logs")),
        (_, 0) => Ok(ExitStatus::Success),
        _ => Ok(ExitStatus::Failure),
    }
}

/// Runs one port's checks, and reports each as it ends.
pub fn run_checks(
    forge: &Forge,
    plan: &Plan,
    built: &Built,
    trial: &Trial,
    outcome: &mut Outcome,
) -> Result<Vec<CheckResult>, Problem> {
    let mut machine = None;
    forge.test(plan, built, trial, &mut |result| {
        if machine.replace(result.machine.clone()).as_ref() != Some(&result.machine) {
            let limits: String =
                result.machine.limits.iter().map(|limit| format!("  note: {limit}\n")).collect();
            outcome.text(&format!(
                "{} on {} ({})\n{limits}",
                plan.name, result.machine.name, result.machine.cpu
            ))?;
        }
        let mut entry = json!(result);
        entry["port"] = json!(plan.name);
        outcome.push("checks", entry);
        outcome.text(&result.to_string())
    })
}
