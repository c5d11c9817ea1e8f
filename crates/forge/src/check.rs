//! Running a port's checks on a machine.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use loongsmith_base::{Result, files, redact};
use loongsmith_gpu_model::Simulation;
use loongsmith_machine::{
    Job, JobResult, Machine, MachineConfig, MachineKind, Outcome, Target, Task, run_script,
};
use loongsmith_report::{Problem, UnknownName};
use loongsmith_toolchain::{Mount, Sandbox, Toolchain, wrappers};

use crate::{
    Forge, Plan,
    crashes::Crashes,
    environment::{self, Side},
    log,
    port::{Check, Name},
    python, released_layout,
    results::{CheckResult, Excluded, Failure, Setting, Status, Tally},
    secrets, sigill,
};

const DEFAULT_TIMEOUT: u32 = 600;
const VM_SLOWNESS: u32 = 10;
const SETUP_TIMEOUT: Duration = Duration::from_secs(2 * 60 * 60);
const CHECK_DIR: &str = "/loongsmith/check";
const RESULTS_DIR: &str = "/loongsmith/results";

/// Where and what to check.
#[derive(Debug, Clone)]
pub struct Trial {
    pub on: MachineKind,
    pub target: Target,
    /// The names of the checks to run; all if empty.
    pub only: Vec<String>,
    pub simulation: Option<Simulation>,
}

impl Trial {
    /// The machine, with the GPU model if one was asked for.
    pub fn open(&self, setting: &MachineConfig) -> Result<Box<dyn Machine>> {
        match &self.simulation {
            Some(simulation) => simulation.open(&self.on, setting),
            None => self.on.open(setting),
        }
    }

    /// The machine in words.
    pub fn place(&self) -> String {
        let model = self.simulation.map(|simulation| format!(" and a model of {simulation}"));
        format!("{}{}", self.on, model.unwrap_or_default())
    }

    fn suits(&self, check: &Check) -> bool {
        check.simulate.is_none_or(|wanted| wanted == self.simulation.is_some())
    }

    fn possible_checks(&self, plan: &Plan) -> Vec<Check> {
        plan.checks(self.on.kind()).into_iter().filter(|check| self.suits(check)).collect()
    }

    /// The checks that the GPU model, or the lack of one, keeps out of a run of all checks; each with the reason.
    pub fn left_out(&self, plan: &Plan) -> Vec<(String, &'static str)> {
        let reason = match self.simulation {
            None => "it runs only with `--simulate gfx803`",
            Some(_) => "it runs only without `--simulate`",
        };
        let checks = plan.checks(self.on.kind()).into_iter();
        let unsuited = checks.filter(|check| self.only.is_empty() && !self.suits(check));
        unsuited.map(|check| (check.name.to_string(), reason)).collect()
    }

    /// Fails, before anything is built, if there is nothing to run.
    pub fn validate(&self, plans: &[Plan]) -> Result<()> {
        let requested = || plans.iter().filter(|plan| plan.requested);
        let names: BTreeSet<_> = requested()
            .flat_map(|plan| self.possible_checks(plan))
            .map(|check| check.name.to_string())
            .collect();
        if let Some(unknown) =
            self.only.iter().find(|given| !names.iter().any(|name| name.eq_ignore_ascii_case(given)))
        {
            let mut all = requested().flat_map(|plan| plan.checks(self.on.kind()));
            if all.any(|check| check.name.eq_ignore_ascii_case(unknown)) {
                let (how, cure) = match self.simulation {
                    None => ("with", "add `--simulate gfx803`"),
                    Some(_) => ("without", "leave `--simulate` out"),
                };
                return Err(
                    Problem::new(format!("the check `{unknown}` runs only {how} a GPU model")).help(cure)
                );
            }
            let error = UnknownName::new("check", unknown, names);
            return Err(Problem::new(error.to_string()).help(error.help()));
        }
        match requested().find(|plan| self.possible_checks(plan).is_empty()) {
            Some(plan) => Err(Problem::new(format!(
                "{} has no check for the machine `{}`, so it cannot be tested",
                plan.name,
                self.place()
            ))
            .help(match plan.checks(self.on.kind()).is_empty() {
                true => "add a `[[check]]` to port.toml",
                false => "add or remove `--simulate`, as the `simulate` of its checks asks",
            })),
            None => Ok(()),
        }
    }

    pub(crate) fn checks(&self, plan: &Plan) -> Vec<Check> {
        let wanted = |check: &Check| {
            self.only.is_empty() || self.only.iter().any(|name| name.eq_ignore_ascii_case(&check.name))
        };
        self.possible_checks(plan).into_iter().filter(wanted).collect()
    }
}

impl Forge {
    /// Runs the checks of a built port. Each result is handed to `report` as it comes.
    pub(crate) fn test(
        &self,
        plan: &Plan,
        trial: &Trial,
        report: &mut dyn FnMut(&CheckResult) -> Result<()>,
    ) -> Result<Vec<CheckResult>> {
        let _watch = crate::edits::Watch::overwrite_checks(&self.cache, &self.workspace.port(&plan.name))?;
        self.copy_port_files(plan, &plan.files)?;
        let mut machines: BTreeMap<(Vec<String>, bool), Box<dyn Machine>> = BTreeMap::new();
        let mut results = Vec::new();
        for check in trial.checks(plan) {
            let packages: Vec<_> = check.packages.iter().map(ToString::to_string).collect();
            let kind = (packages.clone(), check.python);
            // A wheel must work without the packages that it was built with.
            let toolchain_with = |more: &[String]| match check.python {
                true => Toolchain::open(&self.cache, &self.choice, more),
                false => self.toolchain(plan, more),
            };
            if !machines.contains_key(&kind) {
                let toolchain = toolchain_with(if trial.on.is_local() { &packages } else { &[] })?;
                let setting = MachineConfig {
                    cache: &self.cache,
                    toolchain: &toolchain,
                    target: &trial.target,
                    packages: &packages,
                };
                machines.insert(kind.clone(), trial.open(&setting)?);
            }
            let progress =
                self.cache.step(format!("{}: check {} on {}", self.title(plan), check.name, trial.place()));
            let mut result = self
                .run_check(plan, &check, trial, &*machines[&kind], &check.name)
                .map_err(|problem| problem.during(format!("check {}", check.name)))?;
            progress.quietly();
            if sigill::ended(&result) {
                let (again, took) = (
                    Trial { on: MachineKind::Emulator, simulation: None, ..trial.clone() },
                    Duration::from_secs_f64(result.seconds),
                );
                result.findings =
                    self.name_sigill(toolchain_with(&packages), &trial.target, took, |replay| {
                        self.run_check(plan, &check, &again, replay, &format!("{}@traced", check.name))
                            .map(drop)
                    });
                result
                    .findings
                    .iter_mut()
                    .for_each(|finding| finding.path = self.outside(plan, &finding.path));
            }
            report(&result)?;
            results.push(result);
        }
        Ok(results)
    }

    fn run_check(
        &self,
        plan: &Plan,
        check: &Check,
        trial: &Trial,
        machine: &dyn Machine,
        label: &str,
    ) -> Result<CheckResult> {
        let (dirs, began) = (self.workspace.port(&plan.name), Instant::now());
        let cache = dirs.checks().join(label);
        files::remove(&cache)?;
        fs_err::create_dir_all(cache.join("work"))?;
        files::write(&cache.join("results/results"), "")?;
        for pinned in check.files.iter().filter_map(|file| file.download().ok()) {
            let download = crate::fetch::pinned(&self.cache, &pinned)?;
            fs_err::copy(self.cache.store().path(&download.sha256), cache.join("work").join(download.name))?;
        }
        let log = dirs.logs().join(format!("check-{label}-{}.log", trial.on.kind()));
        files::write(
            &log,
            log::header(&format!("{} on {} ({})", check.name, trial.place(), machine.info().cpu)),
        )?;

        let mounts = [
            Mount::writable(cache.join("work"), CHECK_DIR),
            Mount::writable(cache.join("results"), RESULTS_DIR),
        ];
        let excluded: Vec<_> = check.exclude.iter().map(|exclusion| &*exclusion.test).collect();
        let own = [
            ("CHECK_DIR", CHECK_DIR.to_owned()),
            ("RESULTS", format!("{RESULTS_DIR}/results")),
            ("EXCLUDED", excluded.join("\n")),
        ];
        let (mut info, mut crashes) = (machine.info().clone(), Crashes::new(&check.expected_crashes));
        let mut failure = None;
        if let Some(setup) = self.set_up(plan, check, trial, &mounts, &own, &log)? {
            failure = match crashes.add(setup, &mut info) {
                Outcome::Exited(0) => crashes.first().map(Failure::HiddenCrash),
                Outcome::Exited(status) => Some(Failure::Status(status)),
                Outcome::TimedOut => Some(Failure::TimedOut { seconds: SETUP_TIMEOUT.as_secs() }),
            }
            .map(|failure| Failure::InSetup(failure.into()));
        }
        if failure.is_none() {
            let task = Task::Script { text: check.run.to_string(), dir: CHECK_DIR.into(), log: log.clone() };
            let mut job = self.script_job(plan, task);
            job.mounts.extend(mounts);
            job.env.extend(own.map(|(name, value)| (name.to_owned(), value)));
            if check.python {
                let ports = with_own(plan, &plan.depends);
                let interpreter = self.interpreter(&ports).ok_or_else(python::interpreter::missing)?;
                self.add_python(
                    &mut job,
                    interpreter,
                    &with_own(plan, &plan.run_depends),
                    &check.requires,
                    &plan.supplied_elsewhere,
                )?;
            }
            if plan.environment_script().is_none() {
                released_layout::apply(&mut job, &self.workspace, &with_own(plan, &plan.run_depends))?;
            }
            let slowness = if trial.on.kind() == "vm" { VM_SLOWNESS } else { 1 };
            let seconds = u64::from(check.timeout.map_or(DEFAULT_TIMEOUT, u32::from)) * u64::from(slowness);
            job.timeout = Some(Duration::from_secs(seconds));
            failure = match crashes.add(machine.run(&job)?, &mut info) {
                Outcome::Exited(0) => crashes.first().map(Failure::HiddenCrash),
                Outcome::Exited(status) => Some(Failure::Status(status)),
                Outcome::TimedOut => Some(Failure::TimedOut { seconds }),
            };
        }
        secrets::hide_in_log(plan, &log)?;
        if failure.is_some() && files::is_full(&cache) {
            return Err(Problem::new("the disk is full").help("free some space and run the command again"));
        }
        let (tests, unreadable) =
            match Tally::read(&cache.join("results/results"), &secrets::secrets_of([plan])) {
                Ok(tests) => (tests, None),
                Err(why) => (Tally::default(), Some(why)),
            };
        let failure =
            tests.failures().or(failure).or(unreadable).or_else(|| tests.shortfall(check.min_passed));
        // An ssh destination may be a URL.
        info.name = redact::text(&info.name);
        info.limits = info.limits.iter().map(|limit| redact::text(&limit.to_string()).into()).collect();
        Ok(CheckResult {
            name: check.name.to_string(),
            status: if failure.is_some() {
                Status::Fail
            } else if tests.only_skipped() {
                Status::Skipped
            } else {
                Status::Pass
            },
            setting: Setting::of(&info, &trial.target),
            machine: info,
            crashes,
            target: trial.target.name.clone(),
            seconds: began.elapsed().as_secs_f64(),
            output: if failure.is_some() {
                self.outside(plan, &log::last_lines(&log))
            } else {
                String::new()
            },
            failure,
            findings: Vec::new(),
            tests,
            excluded: check
                .exclude
                .iter()
                .map(|entry| Excluded { test: entry.test.to_string(), reason: entry.reason.to_string() })
                .collect(),
            log,
        })
    }

    /// Runs `setup`, if the check has one.
    fn set_up(
        &self,
        plan: &Plan,
        check: &Check,
        trial: &Trial,
        mounts: &[Mount],
        env: &[(&str, String)],
        log: &Path,
    ) -> Result<Option<JobResult>> {
        let Some(script) = &check.setup else { return Ok(None) };
        let more: Vec<_> = check.setup_packages.iter().map(ToString::to_string).collect();
        let mut sandbox = self.setup_sandbox(plan, &more, trial)?;
        sandbox.mounts.extend_from_slice(mounts);
        env.iter().for_each(|(name, value)| sandbox.set(name, value));
        let rpaths = released_layout::test_link_flags(&self.workspace, &with_own(plan, &plan.run_depends));
        sandbox.set(wrappers::LINK_FLAGS_VARIABLE, [&plan.link_flags[..], &rpaths].concat().join(" "));
        sandbox.dir = Some(PathBuf::from(CHECK_DIR));
        run_script(&self.cache, &self.toolchain(plan, &more)?, sandbox, script, log, Some(SETUP_TIMEOUT))
            .map(Some)
    }

    /// The build's sandbox after the build, with `more` packages.
    pub(crate) fn setup_sandbox(&self, plan: &Plan, more: &[String], trial: &Trial) -> Result<Sandbox> {
        let (dirs, toolchain) = (self.workspace.port(&plan.name), self.toolchain(plan, more)?);
        files::renew(&dirs.temporary())?;
        environment::write_tools(&dirs.tools(), &toolchain, plan.profile)?;
        let mut sandbox =
            self.sandbox(plan, &toolchain, self.build_machine(&toolchain)?.as_ref(), Side::Target, true)?;
        sandbox.set("MACHINE", trial.on.kind());
        Ok(sandbox)
    }

    /// A job for one of the port's own scripts, with its files and variables.
    pub(crate) fn script_job(&self, plan: &Plan, task: Task) -> Job {
        let mut job = self.job(task, &with_own(plan, &plan.depends), &with_own(plan, &plan.run_depends));
        // Scripts use the machine's own tools, which a port's programs of the same name must not hide.
        job.program_path.clear();
        let files = self.workspace.port(&plan.name).files();
        job.mounts.push(Mount::read_only(files, environment::inside(&plan.name, "port")));
        job.env = plan.exported().chain(plan.variables(self.jobs)).collect();
        job
    }
}

fn with_own(plan: &Plan, ports: &[Name]) -> Vec<Name> {
    [ports, std::slice::from_ref(&plan.name)].concat()
}
