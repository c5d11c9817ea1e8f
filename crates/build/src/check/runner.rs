//! Running a package's checks on a machine.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    os::fd::AsRawFd,
    path::Path,
    time::{Duration, Instant},
};

use loongsmith_base::{Result, files, redact, tree};
use loongsmith_machine::{JobResult, Machine, MachineConfig, MachineKind, Outcome, Signal, Task, run_script};
use loongsmith_recipe::{Check, Layer};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Mount, Sandbox, Toolchain, wrappers};

use crate::{
    check::{
        config::TestConfig,
        crashes::Crashes,
        faults, released_layout,
        results::{CheckResult, Excluded, Failure, Setting, Status, Tally},
    },
    context::Context,
    edits::Watch,
    job, log,
    python::{environment as python, interpreter},
    sandbox::{self, Purpose, to_host_paths},
    secrets,
    source::{pinned, prepare::prepare},
    steps::Steps,
    unit::Unit,
};

const DEFAULT_TIMEOUT: u32 = 600;
const VM_SLOWNESS: u64 = 10;
const SETUP_TIMEOUT: u64 = 2 * 60 * 60;
const CHECK_DIR: &str = "/loongsmith/check";
const RESULTS_DIR: &str = "/loongsmith/results";

/// Runs the checks of a built unit. Each result is handed to `report` as it comes.
pub fn run_checks(
    context: &Context,
    unit: &Unit,
    test: &TestConfig,
    report: &mut dyn FnMut(&CheckResult) -> Result<()>,
) -> Result<Vec<CheckResult>> {
    let dirs = context.dirs(unit);
    if test.checks(unit).iter().any(|check| check.in_tree) {
        prepare(context, unit)?;
    }
    let _watch = Watch::overwrite_checks(context.cache(), &dirs)?;
    sandbox::write_port_files(&unit.files, &dirs.files())?;
    let (mut machines, mut results) = (BTreeMap::new(), Vec::new());
    for check in &test.checks(unit) {
        let packages: Vec<_> = check.packages.iter().map(ToString::to_string).collect();
        // A wheel must work without the packages that it was built with.
        let toolchain_with = |more: &[String]| {
            if check.python {
                context.with_layers(context.compilers(more)?, Layer::C)
            } else if unit.layer.is_some() {
                context.with_layers(context.toolchain(unit, more)?, Layer::C)
            } else {
                context.toolchain(unit, more)
            }
        };
        let machine = match machines.entry((packages.clone(), check.python)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let toolchain = toolchain_with(if test.on.is_local() { &packages } else { &[] })?;
                let config =
                    MachineConfig { packages: &packages, ..context.machine_config(&toolchain, &test.target) };
                entry.insert(test.open(&config)?)
            }
        };
        let progress =
            context.cache().step(format!("{}: check {} on {}", unit.title(), check.name, test.place()));
        let result = CheckRun { context, unit, check, test }
            .on(&**machine)
            .map_err(|problem| problem.during(format!("check {}", check.name)))?;
        progress.quietly();
        report(&result)?;
        results.push(result);
    }
    Ok(results)
}

/// The sandbox in which a check's or a probe's `setup` compiles, with its toolchain, which has `more` packages.
pub fn setup_sandbox(
    context: &Context,
    unit: &Unit,
    more: &[String],
    test: &TestConfig,
) -> Result<(Sandbox, Toolchain)> {
    let (dirs, mut toolchain) = (context.dirs(unit), context.toolchain(unit, more)?);
    // A layer is built against those below it, but its checks link whole programs.
    if let Some(layer) = unit.layer {
        toolchain = context.with_layers(toolchain, Layer::C.into_iter().chain([layer]))?;
    }
    files::renew(&dirs.temporary())?;
    sandbox::write_tools(&dirs.tools(), &toolchain, unit.platform.profile)?;
    let machine = context.build_machine(&toolchain)?;
    let mut sandbox = sandbox::open(context, unit, &toolchain, machine.as_ref(), Purpose::Setup)?;
    sandbox.set("MACHINE", test.on.kind());
    sandbox.set(wrappers::COPY_RUNTIME_VARIABLE, "1");
    Ok((sandbox, toolchain))
}

struct CheckRun<'a> {
    context: &'a Context,
    unit: &'a Unit,
    check: &'a Check,
    test: &'a TestConfig,
}

impl CheckRun<'_> {
    fn on(&self, machine: &dyn Machine) -> Result<CheckResult> {
        let Self { context, unit, check, test } = *self;
        let label = &*check.name;
        let (dirs, began) = (context.dirs(unit), Instant::now());
        let world = if test.target.world == unit.platform.world() {
            String::new()
        } else {
            format!("-{}", test.target.world)
        };
        let (dir, log) = (
            dirs.checks().join(label),
            dirs.logs().join(format!("check-{label}-{}{world}.log", test.on.kind())),
        );
        files::remove(&dir)?;
        fs_err::create_dir_all(dir.join("work"))?;
        files::write(&dir.join("results/results"), "")?;
        for file in check.files.iter().filter_map(|file| file.download().ok()) {
            let download = pinned::fetch(context.cache(), &file)?;
            fs_err::copy(
                context.cache().store().path(&download.sha256),
                dir.join("work").join(download.name),
            )?;
        }
        files::write(
            &log,
            log::header(&format!("{} on {} ({})", check.name, test.place(), machine.info().cpu)),
        )?;

        let (mut info, mut crashes) = (machine.info().clone(), Crashes::new(&check.expected_crashes));
        let (secrets, mut findings) = (&unit.secrets, Vec::new());
        let mut judge = |result: JobResult, seconds| {
            findings.extend(faults::findings(&crashes.add(result.crashes, &mut info, secrets), &test.target));
            match result.outcome {
                Outcome::Exited(0) => crashes.first().map(Failure::HiddenCrash),
                Outcome::Exited(status) => Some(Failure::Status(status)),
                Outcome::TimedOut => Some(Failure::TimedOut { seconds }),
            }
        };
        // Output that may hold a secret goes to a file with no name, which a killed run cannot leave behind.
        let unnamed = tempfile::tempfile_in(dirs.logs())?;
        let raw = if secrets.is_empty() {
            log.clone()
        } else {
            format!("/proc/self/fd/{}", unnamed.as_raw_fd()).into()
        };
        let mut failure = None;
        if let Some(script) = &check.setup {
            failure = judge(self.set_up(script, &dir, &raw)?, SETUP_TIMEOUT)
                .map(|why| Failure::InSetup(why.into()));
        }
        if failure.is_none() {
            let slowness = if test.on == MachineKind::Vm { VM_SLOWNESS } else { 1 };
            let seconds = u64::from(check.timeout.map_or(DEFAULT_TIMEOUT, u32::from)) * slowness;
            let result = if check.in_tree {
                self.run_in_tree(seconds, &dir, &raw)
            } else {
                self.run(machine, seconds, &dir, &raw)
            };
            failure = judge(result?, seconds);
        }
        secrets::copy_hiding(secrets, &unnamed, fs_err::OpenOptions::new().append(true).open(&log)?)?;
        secrets::hide_in_log(&unit.secrets, &log)?;
        if failure.is_some() && files::is_full(&dir) {
            return Err(Problem::new("the disk is full").help("free some space and run the command again"));
        }
        let (tests, unreadable) = match Tally::read(&dir.join("results/results"), secrets) {
            Ok(tests) => (tests, None),
            Err(why) => (Tally::default(), Some(why)),
        };
        let failure =
            tests.failures().or(failure).or(unreadable).or_else(|| tests.shortfall(check.min_passed));
        let (status, output) = match failure {
            Some(_) => (Status::Fail, to_host_paths(&context.workspace, unit, &log::last_lines(&log))),
            None if tests.only_skipped() => (Status::Skipped, String::new()),
            None => (Status::Pass, String::new()),
        };
        let has_crash = !findings.is_empty() || crashes.expected.iter().any(|entry| entry.count > 0);
        if !has_crash && failure.is_some() && log::mentions(&log, "illegal instruction") {
            let why = "the log mentions it, but no process was seen to die of it; Go, for one, handles it and exits";
            findings.push(faults::unlocated(Signal::Ill, why));
        }
        for finding in &mut findings {
            for text in finding.notes.iter_mut().chain([&mut finding.path]) {
                *text = to_host_paths(&context.workspace, unit, text);
            }
        }
        // An ssh destination may be a URL with a password.
        info.name = redact::text(&info.name);
        let excluded = check.exclude.iter();
        Ok(CheckResult {
            name: check.name.to_string(),
            status,
            setting: Setting::of(&info, &test.target),
            machine: info,
            crashes,
            target: test.target.name.clone(),
            seconds: began.elapsed().as_secs_f64(),
            output,
            failure,
            findings,
            tests,
            excluded: excluded
                .map(|it| Excluded { test: it.test.to_string(), reason: it.reason.to_string() })
                .collect(),
            log,
        })
    }

    fn mounts(dir: &Path) -> [Mount; 2] {
        [Mount::writable(dir.join("work"), CHECK_DIR), Mount::writable(dir.join("results"), RESULTS_DIR)]
    }

    fn variables(&self) -> [(String, String); 3] {
        let excluded: Vec<_> = self.check.exclude.iter().map(|exclusion| &*exclusion.test).collect();
        [
            ("CHECK_DIR".to_owned(), CHECK_DIR.to_owned()),
            ("RESULTS".to_owned(), format!("{RESULTS_DIR}/results")),
            ("EXCLUDED".to_owned(), excluded.join("\n")),
        ]
    }

    fn set_up(&self, script: &str, dir: &Path, log: &Path) -> Result<JobResult> {
        let Self { context, unit, check, test } = *self;
        let more: Vec<_> = check.setup_packages.iter().map(ToString::to_string).collect();
        let (mut sandbox, toolchain) = setup_sandbox(context, unit, &more, test)?;
        sandbox.mounts.extend(Self::mounts(dir));
        sandbox.set_all(self.variables());
        let rpaths = released_layout::test_link_flags(&context.workspace, &unit.after(&unit.run_depends));
        sandbox.set(wrappers::LINK_FLAGS_VARIABLE, [&unit.link_flags[..], &rpaths].concat().join(" "));
        sandbox.dir = Some(CHECK_DIR.into());
        run_script(
            context.cache(),
            &toolchain,
            sandbox,
            script,
            log,
            Some(Duration::from_secs(SETUP_TIMEOUT)),
        )
    }

    fn run_in_tree(&self, seconds: u64, dir: &Path, log: &Path) -> Result<JobResult> {
        let Self { context, unit, check, test } = *self;
        let copy = dir.join("src");
        tree::copy(&context.dirs(unit).check_tree(), &copy)?;
        let packages: Vec<_> = check.packages.iter().map(|name| &**name).collect();
        let (mut sandbox, toolchain) =
            Steps::fetch(context, unit, &packages)?.for_check(&test.target, &copy)?;
        sandbox.mounts.extend(Self::mounts(dir));
        sandbox.set_all(self.variables());
        sandbox.set("WORLD", test.target.world.to_string());
        run_script(context.cache(), &toolchain, sandbox, &check.run, log, Some(Duration::from_secs(seconds)))
    }

    fn run(&self, machine: &dyn Machine, seconds: u64, dir: &Path, log: &Path) -> Result<JobResult> {
        let Self { context, unit, check, .. } = *self;
        let task = Task::Script { text: check.run.to_string(), dir: CHECK_DIR.into(), log: log.to_owned() };
        let (mut job, linked) = (job::for_script(context, unit, task), unit.after(&unit.run_depends));
        job.mounts.extend(Self::mounts(dir));
        job.env.extend(self.variables());
        job.env.insert("WORLD".to_owned(), self.test.target.world.to_string());
        job.timeout = Some(Duration::from_secs(seconds));
        if check.python {
            let ports = unit.after(&unit.depends);
            let interpreter =
                python::find_interpreter(&context.workspace, &ports).ok_or_else(interpreter::missing)?;
            python::add_to_job(
                context,
                &mut job,
                interpreter,
                &python::wheels_of(&context.workspace, &linked)?,
                &check.requires,
                &unit.supplied_elsewhere,
            )?;
        }
        if unit.exports.as_ref().is_none_or(|exports| exports.script.is_none()) {
            job.library_path.clear();
        }
        released_layout::apply(&mut job, &context.workspace, &linked)?;
        machine.run(&job)
    }
}
