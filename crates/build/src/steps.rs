//! Running a unit's steps, from the patched tree to the prefix.

use std::{collections::BTreeMap, io, path::Path, process::Stdio};

use loongsmith_base::{Result, Sha256, files, process, redact, shell, tree};
use loongsmith_machine::{Limit, Local, Machine, Target};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Sandbox, TRIPLE, Toolchain, host, wrappers};

use crate::{
    checkpoint,
    context::Context,
    driver::{self, Driver, StepContext},
    edits::{self, Baseline, Watch},
    fingerprint::Fingerprint,
    freshness::Fingerprints,
    launcher, log, newer_functions, outputs,
    paths::inside,
    preflight,
    record::BuildRecord,
    runtime_libraries,
    sandbox::{self, Purpose},
    secrets,
    source::{download::Download, prepare::prepare},
    unit::Unit,
};

/// A prepared unit's steps, with all that they need fetched.
pub struct Steps<'a> {
    context: &'a Context,
    unit: &'a Unit,
    /// With the launchers in it.
    toolchain: Toolchain,
    /// That of the toolchain without them, since they do not change what is made.
    toolchain_id: Sha256,
    machine: Option<Local>,
    drivers: Vec<(Box<dyn Driver>, Vec<Download>)>,
}

impl<'a> Steps<'a> {
    /// `more_packages` join a managed toolchain, as the launchers do.
    pub fn fetch(context: &'a Context, unit: &'a Unit, more_packages: &[&str]) -> Result<Self> {
        let mut toolchain = context.toolchain(unit, &[])?;
        let (toolchain_id, mut drivers) = (toolchain.id()?, Vec::new());
        for step in &unit.steps {
            let driver = driver::of(step)?;
            let downloads =
                driver.fetch(&StepContext { context, unit, step, toolchain: &toolchain, downloads: &[] })?;
            drivers.push((driver, downloads));
        }
        let programs: Vec<_> = context.config.launchers.iter().map(|launcher| launcher.program()).collect();
        let packages = programs.iter().map(|program| program.package).chain(more_packages.iter().copied());
        let packages: Vec<_> = packages.map(str::to_owned).collect();
        if !toolchain.is_managed() {
            host::need(context.cache(), &programs)?;
        } else if !packages.is_empty() {
            toolchain = context.toolchain(unit, &packages)?;
        }
        let machine = if unit.needs_emulator() {
            context.build_machine(&toolchain)?
        } else if unit.layer.is_none() {
            context.bootstrap_machine(&toolchain)?
        } else {
            None
        };
        Ok(Self { context, unit, machine, toolchain, toolchain_id, drivers })
    }

    /// Writes the compiler wrappers, and the copy of the port's files.
    pub fn write_tools(&self) -> Result<()> {
        let dirs = self.context.dirs(self.unit);
        sandbox::write_tools(&dirs.tools(), &self.toolchain, self.unit.platform.profile)?;
        sandbox::write_port_files(&self.unit.build_files(), &dirs.files())
    }

    fn step_context(&self, at: usize) -> StepContext<'_> {
        let Self { context, unit, toolchain, .. } = self;
        StepContext { context, unit, step: &unit.steps[at], toolchain, downloads: &self.drivers[at].1 }
    }

    /// Fills the step's `/tmp`, and returns its sandbox and its argv.
    pub fn stage(&self, at: usize) -> Result<(Sandbox, Vec<String>)> {
        let Self { context, unit, .. } = self;
        let (dirs, step) = (context.dirs(unit), &unit.steps[at]);
        if !tree::inside(&dirs.tree(), &step.dir)?.is_dir() {
            return Err(Problem::failed(format!(
                "the step `{}` is for `{}`, which the tree lacks",
                step.title(),
                step.dir
            ))
            .help("fix its `dir` in port.toml"));
        }
        // Each step starts with an empty /tmp, so that a resumed build is the same as a whole one.
        files::renew(&dirs.temporary())?;
        let purpose = if step.host { Purpose::HostStep } else { Purpose::TargetStep };
        let mut sandbox = sandbox::open(context, unit, &self.toolchain, self.machine.as_ref(), purpose)?;
        launcher::open(&context.config.launchers, &mut sandbox, context.cache(), &self.toolchain_id)?;
        sandbox.dir = Some(Path::new(&inside(&unit.name, "src")).join(&step.dir));
        let args = driver::apply_step(step, &mut sandbox)?;
        let argv = self.drivers[at].0.command(&self.step_context(at), &mut sandbox, args)?;
        Ok((sandbox, argv))
    }

    /// The last step's sandbox on the CPU `target`. It has `tree` in place of the build tree, and cannot change the package.
    pub(crate) fn for_check(mut self, target: &Target, tree: &Path) -> Result<(Sandbox, Toolchain)> {
        let dirs = self.context.dirs(self.unit);
        self.machine = Some(Local::for_builds(&self.context.machine_config(&self.toolchain, target))?);
        sandbox::write_tools(&dirs.tools(), &self.toolchain, self.unit.platform.profile)?;
        let (mut sandbox, _) = self.stage(self.unit.steps.len().saturating_sub(1))?;
        sandbox.env.remove(wrappers::FLAG_LOG_VARIABLE);
        for mount in &mut sandbox.mounts {
            mount.writable &= ![dirs.prefix(), dirs.flag_log()].contains(&mount.host);
            if mount.host == dirs.tree() {
                mount.host = tree.to_owned();
            }
        }
        Ok((sandbox, self.toolchain))
    }

    fn run(&self, at: usize, fingerprint: &Fingerprint) -> Result<()> {
        let ((sandbox, argv), driver, step) = (self.stage(at)?, &self.drivers[at].0, self.step_context(at));
        let (title, logs) = (step.step.title(), step.dirs().logs());
        if let Some(pass) = driver.first_pass(&step, &sandbox, &fingerprint.environment_key())? {
            let log = logs.join(format!("step-{}-{}.log", at + 1, pass.name));
            self.run_logged(&format!("{title}, {}", pass.name), &log, &pass.sandbox, &pass.argv)?;
        }
        let log = logs.join(format!("step-{}.log", at + 1));
        self.run_logged(&title, &log, &sandbox, &argv)?;
        driver.check_result(&step, &log)
    }

    fn run_logged(&self, title: &str, log: &Path, sandbox: &Sandbox, argv: &[String]) -> Result<()> {
        let secrets = &self.unit.secrets;
        let shown = shell::join(argv.iter().map(|argument| redact::text(&secrets.hide(argument))));
        files::write(log, log::header(&format!("{title}\n{shown}")))?;
        let (output, pipe) = io::pipe()?;
        let mut child = process::spawn(
            sandbox.command(argv)?.stdin(Stdio::null()).stdout(pipe.try_clone()?).stderr(pipe),
        )?;
        let copied =
            secrets::copy_hiding(secrets, output, fs_err::OpenOptions::new().append(true).open(log)?);
        let status = child.wait()?;
        copied?;
        if status.success() {
            return Ok(());
        }
        let dirs = self.context.dirs(self.unit);
        let with_host_paths = |text: &str| sandbox::to_host_paths(&self.context.workspace, self.unit, text);
        let error = with_host_paths(&log::first_error(log));
        let problem = Problem::failed(format!(
            "the step `{title}` failed with status {}",
            process::shell_status(status)
        ))
        .note(&error)
        .note(newer_functions::find(log, self.unit.platform.system).join("\n"))
        .note(with_host_paths(&log::causes(log).join("\n")))
        .note(format!("full log: {}", log.display()));
        let lacks_binfmt = self.machine.as_ref().is_some_and(|machine| !machine.starts_programs());
        Err(if error.contains("No space left") || files::is_full(&dirs.0) {
            Problem::new(problem.message)
                .note(problem.notes.join("\n"))
                .help("the disk is full: free some space and run the command again")
        } else if lacks_binfmt && error.contains("Exec format error") {
            problem.help("start target programs through `$RUNNER`, or use Linux 6.7 or later")
        } else {
            problem.help(format!(
                "the tree is kept in `{}`; `loongsmith shell` enters it",
                dirs.tree().display()
            ))
        })
    }

    /// A compiler that lacks the profile's flags should say so now, not in the middle of some configure script.
    fn try_compiler(&self) -> Result<()> {
        let unit = self.unit;
        let mut sandbox = sandbox::open(self.context, unit, &self.toolchain, None, Purpose::TargetStep)?;
        sandbox.env.remove(wrappers::FLAG_LOG_VARIABLE);
        let source =
            "#ifndef __loongarch64\n#error this compiler is not for LoongArch64\n#endif\nint probe;\n";
        let script = format!(r#"printf %s "$0" | {TRIPLE}-gcc -x c -c - -o /tmp/probe.o && rm /tmp/probe.o"#);
        let failure = format!(
            "the compiler does not take the flags of {}: {}",
            unit.platform.profile.name,
            unit.flags.join(" ")
        );
        let Err(problem) = process::capture(&mut sandbox.command(["sh", "-c", &script, source])?, &failure)
        else {
            return Ok(());
        };
        process::capture(
            &mut sandbox.command(["sh", "-c", "echo >/tmp/probe.o"])?,
            "the compiler cannot run in the sandbox",
        )?;
        Err(problem.help("use GCC 14 or later, or a profile that this compiler knows"))
    }

    fn report_limits(&self) -> Result<()> {
        let Self { context, unit, .. } = self;
        if let Some(problem) = preflight::missing_binfmt(unit, self.machine.as_ref()) {
            return Err(Problem::new(problem));
        }
        for limit in self.machine.iter().flat_map(|machine| &machine.info().limits) {
            if matches!(limit, Limit::CLibraryAboveTarget { .. }) {
                context.say(format!("warning: {limit}"));
            }
        }
        if !self.toolchain.is_managed() && !unit.packages.is_empty() {
            let packages = unit.packages.join(", ");
            context.say(format!(
                "note: your toolchain must supply what these Debian packages would: {packages}"
            ));
        }
        Ok(())
    }
}

/// Builds the unit, from the last checkpoint that still holds.
pub(crate) fn run_all(context: &Context, unit: &Unit, fingerprints: Fingerprints) -> Result<BuildRecord> {
    let dirs = context.dirs(unit);
    for record in [dirs.exported(), dirs.audited(), dirs.built()] {
        files::remove(&record)?;
    }
    files::write_json(&dirs.attempt(), &fingerprints.whole)?;
    let prepared = prepare(context, unit)?;
    let steps = Steps::fetch(context, unit, &[])?;
    steps.report_limits()?;

    if !edits::is_intact(&dirs.checkpoint()) {
        files::remove(&dirs.checkpoint_record())?;
    }
    let setup = Watch::overwrite_build(context.cache(), &dirs)?;
    files::remove(&dirs.results())?;
    steps.write_tools()?;
    let done = checkpoint::restore(&dirs, &fingerprints.after_step)?;
    files::renew(&dirs.temporary())?;
    setup.finish()?;

    let (watch, sources) = (Watch::steps(&dirs)?, unit.source_fingerprint().key());
    Baseline::write(&dirs, sources.clone(), done)?;
    steps.try_compiler()?;
    for (at, (step, fingerprint)) in unit.steps.iter().zip(&fingerprints.after_step).enumerate() {
        let title = format!("{}: {} ({}/{})", unit.title(), step.title(), at + 1, unit.steps.len());
        if at < done {
            context.say(format!("{title} is reused"));
            continue;
        }
        Baseline::write(&dirs, sources.clone(), at)?;
        let progress = context.cache().step(title);
        steps.run(at, fingerprint)?;
        if at + 1 < unit.steps.len() {
            checkpoint::save(&dirs, fingerprint)?;
        }
        progress.finish();
    }
    if let Some((name, text)) = unit.exports.as_ref().and_then(|exports| exports.script()) {
        files::remove(&dirs.prefix().join(name))?;
        files::write(&dirs.prefix().join(name), text)?;
    }
    let libraries =
        unit.runtime_libraries.iter().map(|(port, path)| context.workspace.port(port).prefix().join(path));
    let of_system =
        steps.toolchain.sysroot().built().into_iter().flat_map(|built| built.runtime_libraries.clone());
    let artifacts = outputs::collect(&unit.outputs, &dirs)?;
    let artifacts = runtime_libraries::carry(
        &Vec::from_iter(libraries.chain(of_system)),
        &dirs.prefix(),
        unit.platform.profile,
        artifacts,
    )?;
    watch.finish()?;

    let mut record = BuildRecord {
        fingerprint: fingerprints.whole,
        built_against: fingerprints.built_against,
        artifacts,
        compiler: steps.toolchain.describe()?,
        packages: context.toolchain(unit, &[])?.packages().cloned(),
        launchers: context.config.launchers.clone(),
        flags_passed: BTreeMap::new(),
        downloads: prepared.downloads,
        patches: prepared.patches,
        remotes: Vec::new(),
        changed_sources: edits::changed_sources(&dirs),
        absent_extensions: Vec::new(),
        output_with_secret: secrets::find_secret(&unit.secrets, &dirs.prefix())?,
    };
    for flags in String::from_utf8_lossy(&fs_err::read(dirs.flag_log())?).lines() {
        *record.flags_passed.entry(flags.trim().to_owned()).or_default() += 1;
    }
    for (at, (driver, downloads)) in steps.drivers.iter().enumerate() {
        record.downloads.extend_from_slice(downloads);
        driver.record(&steps.step_context(at), &mut record)?;
    }
    Ok(record)
}
