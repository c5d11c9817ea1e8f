//! Which checks `test` and `release` run, and what their results amount to.

use loongsmith_base::{Result, redact, shell};
use loongsmith_machine::{DEFAULT_PAGE_SIZE, MachineKind, Target};
use loongsmith_report::Problem;
use loongsmith_toolchain::ToolchainSpec;

use crate::{
    check::{
        config::TestConfig,
        history::History,
        results::{CheckRecord, CheckResult, FailedCheck, Status},
        runner::run_checks,
    },
    context::Context,
    package::Package,
    unit::{Unit, secrets_of},
};

/// Hears of each result as it comes.
pub type OnResult<'a> = &'a mut dyn FnMut(&Unit, &CheckResult) -> Result<()>;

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
pub fn test(
    context: &Context,
    packages: &[Package],
    test: &TestConfig,
    on_result: OnResult,
) -> Result<TestSummary> {
    let mut summary = TestSummary::default();
    let tests = test.in_each_world();
    let requested = packages.iter().filter(|package| package.unit.requested);
    for (package @ Package { unit, .. }, test) in
        requested.flat_map(|it| tests.iter().map(move |test| (it, test)))
    {
        let history = History::of(context, package);
        let results = run(context, packages, unit, &history, test, on_result)?;
        let count = |status| results.iter().filter(|result| result.status == status).count();
        let [passed, failed, skipped] = [Status::Pass, Status::Fail, Status::Skipped].map(count);
        summary.passed += passed;
        summary.failed += failed;
        summary.skipped += skipped;
        if passed == 0 && skipped > 0 {
            summary.unchecked_port = Some(unit.name.to_string());
        } else if passed > 0 && failed == 0 && test.only.is_empty() && !test.has_faults() {
            history.retire_others(&results[0].setting, &results)?;
        }
    }
    Ok(summary)
}

/// Runs each check that these builds have not passed yet. An emulated chip does not stand in for the profile.
pub fn test_for_release(
    context: &Context,
    packages: &[Package],
    test: &TestConfig,
    on_result: OnResult,
) -> Result<()> {
    test.validate_for_release()?;
    let mut tests = test.in_each_world();
    let target = Target { world: test.target.world, ..context.target() };
    if test.target != target && matches!(test.on, MachineKind::Emulator | MachineKind::Vm) {
        tests.splice(..0, TestConfig { target, ..test.clone() }.in_each_world());
    }
    let mut problems = Vec::new();
    for package @ Package { unit, .. } in packages {
        let history = History::of(context, package);
        for test in &tests {
            let (completed, failures) = (history.completed(), history.failures()?);
            let mut only: Vec<_> = test.checks(unit).iter().map(|check| check.name.to_string()).collect();
            only.retain(|name| {
                let is_pass = |record: &CheckRecord| record.status == Status::Pass && is_from(record, test);
                !completed.iter().any(|record| record.name == *name && is_pass(record))
                    || failures.iter().any(|open| open.check.name == *name)
            });
            if only.is_empty() {
                continue;
            }
            for result in
                run(context, packages, unit, &history, &TestConfig { only, ..test.clone() }, on_result)?
            {
                if let Some(check) = FailedCheck::of(&result) {
                    problems.push(refusal(unit, &history, &check, &argv(context, packages, unit, test)));
                }
            }
        }
        let completed = history.completed();
        if unit.requested
            && !completed.is_empty()
            && completed.iter().all(|record| record.status == Status::Skipped)
        {
            let help = "nothing was released; see why in the checks' logs, or release it unchecked with `--skip-checks`";
            problems.push(nothing_checked(&unit.name).help(help));
        }
    }
    problems.into_iter().next().map_or(Ok(()), Err)
}

/// What a release records of a package's checks.
#[derive(Default)]
pub struct ReleaseResults {
    /// Those that passed or only skipped.
    pub checks: Vec<CheckRecord>,
    /// The checks that passed nowhere with the profile's CPU features.
    pub not_checked: Vec<String>,
    /// Failures of checks that the port no longer has.
    pub removed_checks: Vec<FailedCheck>,
}

/// Fails if the outputs have failed a check on a CPU that the release is for.
pub fn results_for_release(context: &Context, package: &Package) -> Result<ReleaseResults> {
    let (unit, history, mut removed_checks) = (package.unit, History::of(context, package), Vec::new());
    for open in history.failures()? {
        let setting = &open.check.setting;
        if !unit.platform.system.worlds().contains(&setting.world)
            || !setting.features.includes(unit.platform.profile.features)
        {
            continue;
        }
        if !open.is_retired {
            return Err(refusal(unit, &history, &open.check, &open.argv));
        }
        removed_checks.push(open.check);
    }
    let checks = history.completed();
    let mut not_checked: Vec<_> = unit.checks.iter().map(|check| check.name.to_string()).collect();
    not_checked.retain(|name| {
        !checks.iter().any(|check| check.name == *name && check.is_pass_for(unit.platform.profile))
    });
    Ok(ReleaseResults { checks, not_checked, removed_checks })
}

fn refusal(unit: &Unit, history: &History, check: &FailedCheck, argv: &[String]) -> Problem {
    let FailedCheck { name, setting, target, failure } = check;
    let mut command = format!("loongsmith test {} {}", shell::quote(&history.port), shell::join(argv));
    if let Some(size) = setting.page_size.filter(|size| *size != DEFAULT_PAGE_SIZE) {
        command += &format!(" --page-size {}k", size >> 10);
    }
    let exists = unit.checks.iter().any(|check| *check.name == **name);
    let help = if exists {
        format!("nothing was released; fix it, and run `{command}` until it passes")
    } else {
        format!(
            "nothing was released; restore the check, or run `{command}` until the others pass, after which releases \
             name this failure"
        )
    };
    Problem::failed(format!("the check {name} of {} failed on {} for {target}", unit.name, setting.machine))
        .note(failure)
        .help(help)
}

fn is_from(record: &CheckRecord, test: &TestConfig) -> bool {
    // The other machines have only one page size.
    let page_size = test.target.page_size.or((test.on == MachineKind::Emulator).then_some(DEFAULT_PAGE_SIZE));
    (page_size.is_none() || record.machine.page_size == page_size)
        && record.machine.name == redact::text(&test.on.to_string())
        && record.machine.simulated == test.simulator.as_ref().map(ToString::to_string)
        && record.target == test.target.name
        && record.setting.as_ref().is_none_or(|setting| setting.world == test.target.world)
}

fn run(
    context: &Context,
    packages: &[Package],
    unit: &Unit,
    history: &History,
    test: &TestConfig,
    on_result: OnResult,
) -> Result<Vec<CheckResult>> {
    let (checks, argv) = (test.checks(unit), argv(context, packages, unit, test));
    history
        .forget(|record| is_from(record, test) && checks.iter().any(|check| *check.name == *record.name))?;
    run_checks(context, unit, test, &mut |result| {
        if !test.has_faults() {
            history.record(result, &argv)?;
        }
        on_result(unit, result)
    })
}

/// The arguments of `test` that make the same build of `plan`, and run it in the same setting.
fn argv(context: &Context, packages: &[Package], unit: &Unit, test: &TestConfig) -> Vec<String> {
    let units = || packages.iter().map(|package| package.unit);
    let (mut argv, secrets) = (Vec::new(), secrets_of(units()));
    let mut add =
        |flag: &str, value: &str| argv.extend([flag.to_owned(), redact::text(&secrets.hide(value))]);
    add("--on", &test.on.to_string());
    add("--profile", unit.platform.profile.name);
    if test.target.name != unit.platform.profile.name {
        add("--cpu", &test.target.name);
    }
    add("--system", unit.platform.system.name());
    if unit.platform.system.worlds().len() > 1 {
        add("--world", test.target.world.name());
    }
    if let Some(simulator) = &test.simulator {
        add("--simulate", &simulator.to_string());
    }
    for other in units().filter(|other| other.name == unit.name || unit.depends.contains(&other.name)) {
        for (name, value) in other.options.iter().chain(&other.local_options) {
            if other.port.recipe.options.get(name).is_some_and(|option| option.get_ref().default.0 != *value)
            {
                add("--set", &format!("{}.{name}={value}", other.name));
            }
        }
    }
    if let ToolchainSpec::Own { compiler, sysroot } = &context.config.toolchain {
        add("--toolchain", &compiler.to_string_lossy());
        if let Some(sysroot) = sysroot {
            add("--sysroot", &sysroot.to_string_lossy());
        }
    }
    if let Some(sysroot) = &context.config.sysroot {
        add("--sysroot", &sysroot.to_string_lossy());
    }
    add("--workspace", &context.workspace.dir().to_string_lossy());
    argv
}
