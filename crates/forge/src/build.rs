//! Building ports: deciding what is out of date, and running the steps.

use std::{collections::BTreeMap, path::Path, time::Instant};

use loongsmith_base::{Result, Sha256, files, process, redact, shell};
use loongsmith_machine::{Limit, Local, Machine, MachineConfig};
use loongsmith_report::{Problem, listed};
use loongsmith_toolchain::{PackageSet, Sandbox, TRIPLE, Toolchain, host, wrappers};
use serde::{Deserialize, Serialize};

use crate::{
    Forge, Launcher, Plan, checkpoint, driver,
    edits::{self, Baseline, Changes, Watch},
    environment::{self, Side},
    fetch::Download,
    gate::{self, Audited},
    inputs::Inputs,
    launcher, log,
    outputs::{self, Artifact},
    port::{Driver, Name, Step},
    python, runtime_libraries, tree,
    workspace::PortDirs,
};

/// The record of a finished build. It is written last, so whatever lacks one is not built.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Made {
    pub(crate) inputs: Inputs,
    /// The sum of each dependency's outputs. Equal inputs do not give equal bytes in a build that does not repeat.
    #[serde(default)]
    built_against: Inputs,
    pub artifacts: Vec<Artifact>,
    pub compiler: String,
    pub(crate) packages: Option<PackageSet>,
    pub(crate) launchers: Vec<Launcher>,
    /// Each set of code generation flags that a compiler was given, and how often.
    pub(crate) flags_passed: BTreeMap<String, usize>,
    pub(crate) downloads: Vec<Download>,
    pub(crate) patches: Vec<(String, Sha256)>,
    /// Bazel's remote cache and executor, if any had a hand in it.
    #[serde(default)]
    pub(crate) remotes: Vec<String>,
    /// Source files that changed while it ran.
    #[serde(default)]
    pub(crate) changed_sources: Vec<String>,
    pub seconds: f64,
}

/// A port whose outputs are made and have passed the audit.
#[derive(Debug, Clone)]
pub struct Built {
    pub made: Made,
    pub audit: Audited,
    /// Why this run built it; `None` if it was up to date.
    pub reason: Option<String>,
    /// Whether all its LoongArch code is copied from its dependencies, which answer for it.
    borrowed: bool,
}

/// What to say of LoongArch code that came from a build with an empty log of flags. The audit passes code that is below
/// the profile, such as a stale program in a local source that make took for finished.
pub(crate) const UNWRAPPED: &str =
    "the wrappers recorded no compilation, so its code may be prebuilt or lack the profile's flags";

/// Nothing tells a step's change of a source from a person's, which no patch would repeat.
pub(crate) fn doubt_of_sources(changed: &[String]) -> Option<String> {
    (!changed.is_empty()).then(|| {
        format!(
            "{} changed during the build; if no step did that, the result does not follow from the sources and patches",
            listed(changed, 4)
        )
    })
}

impl Built {
    /// Why the profile's flags cannot be vouched for, if they cannot.
    pub fn doubt(&self) -> Option<&'static str> {
        (self.made.flags_passed.is_empty() && !self.audit.files.is_empty() && !self.borrowed)
            .then_some(UNWRAPPED)
    }

    /// The hash of the plan, with its toolchain and dependencies.
    pub fn key(&self) -> Sha256 {
        self.made.inputs.key()
    }
}

impl Plan {
    /// All that the first step depends on.
    fn common_inputs(&self, toolchain: &Sha256, keys: &BTreeMap<Name, Sha256>) -> Inputs {
        let mut inputs = self.source_inputs();
        inputs.add("loongsmith's version", &(env!("CARGO_PKG_VERSION"), wrappers::TEMPLATE));
        inputs.add("the profile", &(self.profile.name, &self.flags, self.world));
        inputs.add("the toolchain", toolchain);
        inputs.add("`run-time-dispatch`", &self.port.recipe.run_time_dispatch);
        inputs.add("a file of the port", &self.build_files().digest());
        self.options.iter().for_each(|(name, value)| inputs.add(format!("option {name}"), value));
        self.depends.iter().for_each(|name| inputs.add(format!("dependency {name}"), &keys.get(name)));
        if !self.link_flags.is_empty() {
            inputs.add("a dependency's link flags", &self.link_flags);
        }
        inputs
    }

    /// The inputs of the state after each step, and last those of the whole build.
    pub(crate) fn stages(&self, toolchain: &Sha256, keys: &BTreeMap<Name, Sha256>) -> (Vec<Inputs>, Inputs) {
        let mut inputs = self.common_inputs(toolchain, keys);
        let after = |step: &Step| {
            inputs.add(format!("step `{}`", step.title()), step);
            inputs.clone()
        };
        let stages = self.steps.iter().map(after).collect();
        inputs.add("the list of outputs", &self.outputs);
        inputs.add("a dependency's `runtime-libraries`", &self.runtime_libraries);
        self.environment_script().iter().for_each(|script| inputs.add("`[environment]`", script));
        (stages, inputs)
    }
}

/// The finished build that has these inputs, or why there is none.
pub(crate) fn reusable(dirs: &PortDirs, inputs: &Inputs) -> std::result::Result<Made, String> {
    let Some(built) = files::read_json::<Made>(&dirs.built()) else {
        return Err(match files::read_json::<Inputs>(&dirs.attempt()) {
            Some(last) => {
                inputs.changes_since(&last).unwrap_or_else(|| "the last build did not finish".to_owned())
            }
            None => "it is not built yet".to_owned(),
        });
    };
    let gone = || (!dirs.tree().is_dir()).then(|| "its tree is gone".to_owned());
    let reason = inputs
        .changes_since(&built.inputs)
        .or_else(gone)
        .or_else(|| outputs::changed(&dirs.prefix(), &built.artifacts));
    reason.map_or(Ok(built), Err)
}

impl Forge {
    /// Builds and audits each plan that is out of date, in order.
    pub fn build(&self, plans: &[Plan]) -> Result<Vec<Built>> {
        launcher::check(&self.launchers, &self.cache)?;
        self.preflight(plans)?;
        let (mut keys, mut all) = (BTreeMap::new(), Vec::<Built>::new());
        for plan in plans {
            let (mut against, mut theirs) = (Inputs::default(), Vec::new());
            let find = |name: &Name| plans.iter().zip(&all).find(|(other, _)| other.name == *name);
            for (other, built) in plan.depends.iter().filter_map(find) {
                against.add(format!("an output of {}", other.name), &built.made.artifacts);
                theirs.extend(&built.made.artifacts);
            }
            let built = self
                .build_one(plan, plans, &keys, against, &theirs)
                .map_err(|problem| problem.during(self.title(plan)))?;
            keys.insert(plan.name.clone(), built.key());
            all.push(built);
        }
        if !plans.is_empty() && self.pinned.is_empty() {
            // The workspace's own `env.sh`.
            self.environment(&[])?;
        }
        Ok(all)
    }

    fn build_one(
        &self,
        plan: &Plan,
        plans: &[Plan],
        keys: &BTreeMap<Name, Sha256>,
        against: Inputs,
        theirs: &[&Artifact],
    ) -> Result<Built> {
        if plan.outputs.is_empty() {
            return Err(Problem::new("the port declares no output, so there is nothing to build")
                .help("add an `[[output]]` to port.toml"));
        }
        let (dirs, toolchain) = (self.workspace.port(&plan.name), self.toolchain(plan, &[])?);
        let (mut stages, inputs) = plan.stages(&toolchain.id()?, keys);
        stages.iter_mut().for_each(|stage| stage.extend(&against));
        let with_same_dependencies = |made: Made| {
            let is_recorded = made.built_against != Inputs::default();
            against.changes_since(&made.built_against).filter(|_| is_recorded).map_or(Ok(made), Err)
        };
        let changes = Changes::of(&dirs)?;
        changes.refuse_unsaved(&dirs)?;
        // Checks read the tree.
        let undisturbed =
            |made| if changes.is_disturbed { Err("its tree was changed".to_owned()) } else { Ok(made) };
        let (made, reason) = match reusable(&dirs, &inputs)
            .and_then(with_same_dependencies)
            .and_then(undisturbed)
        {
            Ok(made) => {
                if edits::is_edited(&dirs.source())? {
                    self.cache.reporter.say(&format!(
                            "warning: the edits in `{}` are not built or tested: copy them to `{}`, and make them a patch with `loongsmith patch`",
                            dirs.source().display(),
                            dirs.tree().display()
                        ));
                }
                (made, None)
            }
            Err(reason) => {
                self.foresee_wheels(plan, plans, &toolchain)?;
                self.cache.reporter.say(&format!("{}: building, because {reason}", self.title(plan)));
                if let Some(why) = &plan.unbuilt {
                    self.cache.reporter.say(&format!("warning: this port has never been built: {why}"));
                }
                let made = self.make(plan, &toolchain, &stages, inputs, against)?;
                files::write_json(&dirs.built(), &made)?;
                (made, Some(reason))
            }
        };
        if let Some(doubt) = doubt_of_sources(&made.changed_sources) {
            self.cache.reporter.say(&format!("warning: {}: {doubt}", self.title(plan)));
        }
        let key = gate::key(plan);
        let audit = match files::read_json::<(Sha256, Audited)>(&dirs.audited()) {
            Some((recorded, audit)) if recorded == key => audit,
            _ => {
                let audit = self.gate(plan, &made.artifacts)?;
                files::write_json(&dirs.audited(), &(key, &audit))?;
                audit
            }
        };
        let built = Built { borrowed: audit.is_borrowed(&made.artifacts, theirs), made, audit, reason };
        self.export(plan, &built)?;
        Ok(built)
    }

    fn make(
        &self,
        plan: &Plan,
        toolchain: &Toolchain,
        stages: &[Inputs],
        inputs: Inputs,
        built_against: Inputs,
    ) -> Result<Made> {
        let (dirs, began) = (self.workspace.port(&plan.name), Instant::now());
        files::remove(&dirs.exported())?;
        files::remove(&dirs.audited())?;
        files::remove(&dirs.built())?;
        files::write_json(&dirs.attempt(), &inputs)?;
        let prepared = self.prepare(plan)?;
        let locked = self.fetch_locked(plan, toolchain)?;
        let wheels = plan
            .steps
            .iter()
            .map(|step| self.fetch_requirements(&step.requires))
            .collect::<Result<Vec<_>>>()?;
        let working = self.with_launchers(plan, toolchain, &[])?;
        let machine = self.build_machine(&working)?;
        for limit in machine
            .iter()
            .flat_map(|machine| &machine.info().limits)
            .filter(|limit| matches!(limit, Limit::CLibraryAboveTarget { .. }))
        {
            self.cache.reporter.say(&format!("warning: {limit}"));
        }
        if toolchain.packages().is_none() && !plan.packages.is_empty() {
            self.cache.reporter.say(&format!(
                "note: your toolchain must supply what these Debian packages would: {}",
                plan.packages.join(", ")
            ));
        }
        let setup = Watch::overwrite_build(&self.cache, &dirs)?;
        files::remove(&dirs.results())?;
        environment::write_tools(&dirs.tools(), &working, plan.profile)?;
        self.copy_port_files(plan, &plan.build_files())?;
        let done = checkpoint::restore(&dirs, stages)?;
        files::renew(&dirs.temporary())?;
        setup.finish()?;
        let (watch, sources) = (Watch::steps(&dirs)?, plan.source_inputs().key());
        Baseline::write(&dirs, sources.clone(), done)?;
        self.try_compiler(plan, &self.sandbox(plan, &working, None, Side::Target, true)?)?;

        plan.steps.iter().enumerate().try_for_each(|(at, step)| -> Result<()> {
            let title = format!("{}: {} ({}/{})", self.title(plan), step.title(), at + 1, plan.steps.len());
            if at < done {
                self.cache.reporter.say(&format!("{title} is reused"));
                return Ok(());
            }
            Baseline::write(&dirs, sources.clone(), at)?;
            let progress = self.cache.step(title);
            let side = if step.host { Side::Host } else { Side::Target };
            let mut sandbox = self.sandbox(plan, &working, machine.as_ref(), side, false)?;
            launcher::open(&self.launchers, &mut sandbox, &self.cache, &toolchain.id()?)?;
            if step.driver == Driver::Bazel {
                self.analyse(plan, at, &stages[at], &mut sandbox)?;
            }
            let words =
                self.stage_step(plan, at, &working, &mut sandbox, locked[at].as_ref(), &wheels[at])?;
            let log = format!("step-{}", at + 1);
            python::check_build_requirements(&self.workspace, plan, step, self.interpreter(&plan.depends))?;
            self.run_logged(plan, &step.title(), &log, &sandbox, &words)?;
            python::check_extensions(step, &dirs.temporary(), &dirs.logs().join(format!("{log}.log")))?;
            if at + 1 < plan.steps.len() {
                checkpoint::save(&dirs, &stages[at])?;
            }
            progress.finish();
            Ok(())
        })?;
        if let Some((name, text)) = plan.environment_script() {
            files::remove(&dirs.prefix().join(name))?;
            files::write(&dirs.prefix().join(name), text)?;
        }
        let mut flags_passed = BTreeMap::new();
        for line in String::from_utf8_lossy(&fs_err::read(dirs.flag_log())?).lines() {
            // Bazel gives each file a seed of its own.
            let flags: Vec<_> =
                line.split_whitespace().filter(|flag| !flag.starts_with("-frandom-seed=")).collect();
            *flags_passed.entry(flags.join(" ")).or_default() += 1;
        }
        let artifacts = outputs::collect(&plan.outputs, &dirs)?;
        let libraries = plan.runtime_libraries.iter();
        let libraries: Vec<_> =
            libraries.map(|(port, path)| self.workspace.port(port).prefix().join(path)).collect();
        let artifacts = runtime_libraries::carry(&libraries, &dirs.prefix(), plan.profile, artifacts)?;
        watch.finish()?;
        Ok(Made {
            inputs,
            built_against,
            artifacts,
            compiler: toolchain.describe()?,
            packages: toolchain.packages().cloned(),
            launchers: self.launchers.clone(),
            flags_passed,
            downloads: prepared
                .downloads
                .into_iter()
                .chain(locked.into_iter().flatten())
                .chain(wheels.concat())
                .chain(driver::bazel::downloads(&self.cache, &dirs)?)
                .collect(),
            remotes: plan.bazel_remotes()?,
            changed_sources: edits::changed_sources(&dirs),
            patches: prepared.patches,
            seconds: began.elapsed().as_secs_f64(),
        })
    }

    /// Launchers and `more` packages join the root that the build runs in, but not its key: they do not change what is made.
    pub(crate) fn with_launchers(
        &self,
        plan: &Plan,
        toolchain: &Toolchain,
        more: &[&str],
    ) -> Result<Toolchain> {
        let programs: Vec<_> = self.launchers.iter().map(|launcher| launcher.program()).collect();
        let packages = programs.iter().map(|program| program.package).chain(more.iter().copied());
        let packages: Vec<_> = packages.map(str::to_owned).collect();
        if packages.is_empty() || toolchain.packages().is_none() {
            return host::need(&self.cache, &programs).map(|()| toolchain.clone());
        }
        self.toolchain(plan, &packages)
    }

    /// What runs the target programs that a build starts. With the user's own toolchain there may be nothing, as in
    /// the old world, and most builds do not need it.
    pub(crate) fn build_machine(&self, toolchain: &Toolchain) -> Result<Option<Local>> {
        let target = self.profile_target();
        match Local::for_builds(&MachineConfig {
            cache: &self.cache,
            toolchain,
            target: &target,
            packages: &[],
        }) {
            Err(problem) if toolchain.packages().is_none() => {
                self.cache
                    .reporter
                    .say(&format!("note: the build cannot run target programs: {}", problem.message));
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    /// A compiler that lacks the profile's flags should say so now, not in the middle of some configure script.
    fn try_compiler(&self, plan: &Plan, sandbox: &Sandbox) -> Result<()> {
        let source =
            "#ifndef __loongarch64\n#error this compiler is not for LoongArch64\n#endif\nint probe;\n";
        let script = format!(r#"printf %s "$0" | {TRIPLE}-gcc -x c -c - -o /tmp/probe.o && rm /tmp/probe.o"#);
        let failure = format!(
            "the compiler does not take the flags of {}: {}",
            plan.profile.name,
            plan.flags.join(" ")
        );
        process::capture(&mut sandbox.command(["sh", "-c", &script, source])?, &failure).map(drop).map_err(
            |problem| match problem
                .notes
                .iter()
                .any(|note| note.starts_with("bwrap:") || note.contains("No space left"))
            {
                true => Problem { message: "the compiler cannot run in the sandbox".to_owned(), ..problem },
                false => problem.help("use GCC 14 or later, or a profile that this compiler knows"),
            },
        )
    }

    /// Fills the step's `/tmp`, completes its sandbox, and returns its command.
    pub(crate) fn stage_step(
        &self,
        plan: &Plan,
        at: usize,
        toolchain: &Toolchain,
        sandbox: &mut Sandbox,
        locked: Option<&Download>,
        wheels: &[Download],
    ) -> Result<Vec<String>> {
        let (dirs, step) = (self.workspace.port(&plan.name), &plan.steps[at]);
        if !tree::inside(&dirs.tree(), &step.dir)?.is_dir() {
            return Err(Problem::failed(format!(
                "the step `{}` is for `{}`, which the tree lacks",
                step.title(),
                step.dir
            ))
            .help("mend its `dir` in port.toml"));
        }
        // Each step starts with an empty /tmp, so that a resumed build is the same as a whole one.
        files::renew(&dirs.temporary())?;
        let locked = locked.map(|locked| self.cache.store().path(&locked.sha256));
        match step.driver {
            Driver::Cargo => driver::cargo::stage(step, &dirs, locked.as_deref())?,
            Driver::Go => driver::go::stage(&dirs, locked.as_deref())?,
            _ => {}
        }
        if step.driver == Driver::Wheel {
            self.stage_python(&dirs.temporary(), &plan.depends, wheels)?;
        }
        sandbox.dir = Some(Path::new(&environment::inside(&plan.name, "src")).join(&step.dir));
        step.command(
            sandbox,
            &driver::Context {
                plan,
                toolchain,
                jobs: self.jobs,
                interpreter: self.interpreter(&plan.depends),
            },
        )
    }

    /// Runs one command of a step, with a log of this name.
    pub(crate) fn run_logged(
        &self,
        plan: &Plan,
        title: &str,
        log: &str,
        sandbox: &Sandbox,
        words: &[String],
    ) -> Result<()> {
        let dirs = self.workspace.port(&plan.name);
        let log = dirs.logs().join(format!("{log}.log"));
        files::write(
            &log,
            log::header(&format!("{title}\n{}", shell::join(words.iter().map(|word| redact::text(word))))),
        )?;
        let status = process::spawn(process::log_to(&mut sandbox.command(words)?, &log)?)?.wait()?;
        crate::secrets::hide_in_log(plan, &log)?;
        if status.success() {
            return Ok(());
        }
        let error = self.outside(plan, &log::first_error(&log));
        let problem = Problem::failed(format!(
            "the step `{title}` failed with status {}",
            process::shell_status(status)
        ))
        .note(&error)
        .note(self.outside(plan, &log::causes(&log).join("\n")))
        .note(format!("full log: {}", log.display()));
        Err(if error.contains("No space left") || files::is_full(&dirs.0) {
            Problem::new(problem.message.clone())
                .note(problem.notes.join("\n"))
                .help("the disk is full: free some space and run the command again")
        } else if sandbox.env.get("BINFMT").is_some_and(|direct| direct == "0")
            && error.contains("Exec format error")
        {
            problem.help("start target programs through `$RUNNER`, or use Linux 6.7 or later")
        } else {
            problem.help(format!(
                "the tree is kept in `{}`; `loongsmith shell` enters it",
                dirs.tree().display()
            ))
        })
    }
}
