//! Which checks `test` and `release` run, and what their results amount to.

use loongsmith_base::{Result, redact, shell};
use loongsmith_machine::MachineKind;
use loongsmith_report::Problem;
use loongsmith_target::World;
use loongsmith_toolchain::ToolchainSpec;

use crate::{
    Built, Forge, Plan, Trial,
    history::History,
    results::{CheckRecord, CheckResult, FailedCheck, Status},
    secrets_of,
};

/// Hears of each result as it comes.
pub type OnResult<'a> = &'a mut dyn FnMut(&Plan, &CheckResult) -> Result<()>;

/// The results of `test`, counted.
#[derive(Debug, Default)]
pub struct TestSummary {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// A port whose checks all skipped.
    unchecked_port: Option<String>,
}

impl TestSummary {
    /// Whether the run passed. It is an error if nothing failed but a port went unchecked.
    pub fn verdict(&self) -> Result<bool> {
        match &self.unchecked_port {
            Some(port) if self.failed == 0 => Err(nothing_checked(port).help("see why in the checks' logs")),
            _ => Ok(self.failed == 0),
        }
    }
}

fn nothing_checked(port: &str) -> Problem {
    Problem::new(format!("every check of {port} skipped all of its tests, so nothing was checked"))
}

/// Runs the checks of the requested ports.
pub fn test_ports(
    forge: &Forge,
    plans: &[Plan],
    built: &[Built],
    trial: &Trial,
    on_result: OnResult,
) -> Result<TestSummary> {
    let mut summary = TestSummary::default();
    for (plan, built) in plans.iter().zip(built).filter(|(plan, _)| plan.requested) {
        let history = History::of(&forge.cache, &forge.workspace, plan, built);
        let results = run(forge, plans, plan, &history, trial, on_result)?;
        let count = |status| results.iter().filter(|result| result.status == status).count();
        let [passed, failed, skipped] = [Status::Pass, Status::Fail, Status::Skipped].map(count);
        summary.passed += passed;
        summary.failed += failed;
        summary.skipped += skipped;
        if passed == 0 && skipped > 0 {
            summary.unchecked_port = Some(plan.name.to_string());
        } else if passed > 0 && failed == 0 && trial.only.is_empty() && !has_faults(trial) {
            history.retire_others(&results[0].setting, &results)?;
        }
    }
    Ok(summary)
}

/// Runs each check that these builds have not passed yet. An emulated chip does not stand in for the profile.
pub fn test_for_release(
    forge: &Forge,
    plans: &[Plan],
    built: &[Built],
    trial: &Trial,
    on_result: OnResult,
) -> Result<()> {
    let mut trials = vec![trial.clone()];
    if trial.target != forge.profile_target() && matches!(trial.on, MachineKind::Emulator | MachineKind::Vm) {
        trials.insert(0, Trial { target: forge.profile_target(), ..trial.clone() });
    }
    let mut problems = Vec::new();
    for (plan, built) in plans.iter().zip(built) {
        let history = History::of(&forge.cache, &forge.workspace, plan, built);
        for trial in &trials {
            let (completed, failures) = (history.completed(), history.failures()?);
            let mut only: Vec<_> = trial.checks(plan).iter().map(|check| check.name.to_string()).collect();
            only.retain(|name| {
                let is_pass = |record: &CheckRecord| record.status == Status::Pass && is_from(record, trial);
                !completed.iter().any(|record| record.name == *name && is_pass(record))
                    || failures.iter().any(|open| open.check.name == *name)
            });
            if only.is_empty() {
                continue;
            }
            for result in run(forge, plans, plan, &history, &Trial { only, ..trial.clone() }, on_result)? {
                if let Some(check) = FailedCheck::of(&result) {
                    problems.push(refusal(plan, &history, &check, &argv(forge, plans, plan, trial)));
                }
            }
        }
        let completed = history.completed();
        if plan.requested
            && !completed.is_empty()
            && completed.iter().all(|record| record.status == Status::Skipped)
        {
            let help = "nothing was released; see why in the checks' logs, or release it unchecked with `--skip-checks`";
            problems.push(nothing_checked(&plan.name).help(help));
        }
    }
    problems.into_iter().next().map_or(Ok(()), Err)
}

/// Fails if the outputs have failed a check on a CPU that the release is for. Returns the failures of removed checks.
pub(crate) fn refuse_failures(plan: &Plan, history: &History) -> Result<Vec<FailedCheck>> {
    let mut retired = Vec::new();
    for open in history.failures()? {
        let setting = &open.check.setting;
        if setting.world != plan.world || !setting.features.includes(plan.profile.features) {
            continue;
        }
        if !open.is_retired {
            return Err(refusal(plan, history, &open.check, &open.argv));
        }
        retired.push(open.check);
    }
    Ok(retired)
}

fn refusal(plan: &Plan, history: &History, check: &FailedCheck, argv: &[String]) -> Problem {
    let FailedCheck { name, setting, target, failure } = check;
    let command = format!("loongsmith test {} {}", shell::quote(&history.port), shell::join(argv));
    let exists = plan.port.recipe.checks.iter().any(|check| *check.get_ref().name == **name);
    let help = if exists {
        format!("nothing was released; fix it, and run `{command}` until it passes")
    } else {
        format!(
            "nothing was released; restore the check, or run `{command}` until the others pass, after which releases \
             name this failure"
        )
    };
    Problem::failed(format!("the check {name} of {} failed on {} for {target}", plan.name, setting.machine))
        .note(failure)
        .help(help)
}

/// A result on a card that was broken on purpose says nothing of the port.
fn has_faults(trial: &Trial) -> bool {
    trial.simulation.is_some_and(|simulation| !simulation.faults.is_empty())
}

fn is_from(record: &CheckRecord, trial: &Trial) -> bool {
    record.machine.name == redact::text(&trial.on.to_string())
        && record.machine.simulated == trial.simulation.map(|simulation| simulation.to_string())
        && record.target == trial.target.name
}

fn run(
    forge: &Forge,
    plans: &[Plan],
    plan: &Plan,
    history: &History,
    trial: &Trial,
    on_result: OnResult,
) -> Result<Vec<CheckResult>> {
    let (checks, argv) = (trial.checks(plan), argv(forge, plans, plan, trial));
    history
        .forget(|record| is_from(record, trial) && checks.iter().any(|check| *check.name == *record.name))?;
    forge.test(plan, trial, &mut |result| {
        if !has_faults(trial) {
            history.record(result, &argv)?;
        }
        on_result(plan, result)
    })
}

/// The arguments of `test` that make the same build of `plan`, and run it in the same setting.
fn argv(forge: &Forge, plans: &[Plan], plan: &Plan, trial: &Trial) -> Vec<String> {
    let (mut argv, secrets) = (Vec::new(), secrets_of(plans));
    let mut add =
        |flag: &str, value: &str| argv.extend([flag.to_owned(), redact::text(&secrets.hide(value))]);
    add("--on", &trial.on.to_string());
    add("--profile", plan.profile.name);
    if trial.target.name != plan.profile.name {
        add("--cpu", &trial.target.name);
    }
    if plan.world != World::New {
        add("--world", plan.world.name());
    }
    if let Some(simulation) = trial.simulation {
        add("--simulate", &simulation.to_string());
    }
    for other in plans.iter().filter(|other| other.name == plan.name || plan.depends.contains(&other.name)) {
        for (name, value) in other.options.iter().chain(&other.local) {
            if other.port.recipe.options.get(name).is_some_and(|option| option.get_ref().default.0 != *value)
            {
                add("--set", &format!("{}.{name}={value}", other.name));
            }
        }
    }
    if let ToolchainSpec::Own { compiler, sysroot } = &forge.choice {
        add("--toolchain", &compiler.to_string_lossy());
        if let Some(sysroot) = sysroot {
            add("--sysroot", &sysroot.to_string_lossy());
        }
    }
    add("--workspace", &forge.workspace.dir().to_string_lossy());
    argv
}
