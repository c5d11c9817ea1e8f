//! The host's stages: can this machine build for the target, and run what it builds?

use std::time::Duration;

use loongsmith_base::{Cache, Result, files, process};
use loongsmith_build::{BuildConfig, check::describe_status, is_emulator_built};
use loongsmith_machine::{Job, MachineConfig, MachineKind, Outcome, Target, Task, own_qemu};
use loongsmith_report::Problem;
use loongsmith_target::{Cpu, Feature, Loader, Profile, World};
use loongsmith_toolchain::{Mount, Toolchain, View, check_namespaces, host};
use tempfile::TempDir;

use crate::{
    report::{Report, Stages},
    stage::{Stage, error, from_problem, warning},
    view::SystemView,
};

const LOONGARCH: &str = "loongarch64";
const PAGE_SIZES: [u64; 3] = [4 << 10, 16 << 10, 64 << 10];
/// Each setting, and the value at which it stops a user's namespaces.
const SYSCTLS: [(&str, &str); 3] = [
    ("user.max_user_namespaces", "0"),
    ("kernel.unprivileged_userns_clone", "0"),
    ("kernel.apparmor_restrict_unprivileged_userns", "1"),
];
const INSIDE: &str = "/loongsmith/probe";
const COMPILE_TIMEOUT: Duration = Duration::from_secs(120);
const RUN_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Host<'a> {
    pub config: &'a BuildConfig,
    /// Why there is no toolchain of the kind that was asked for.
    pub no_toolchain: Option<Problem>,
    pub profile: &'static Profile,
    pub target: &'a Target,
}

/// A program for the target, and what made it.
struct Compiled {
    cache: Cache,
    toolchain: Toolchain,
    dir: TempDir,
}

pub fn examine_host(system: &SystemView, host: &Host) -> Result<Report> {
    let (mut stages, mut compiled) = (Stages::default(), None);
    stages.run("cpu", || cpu(system, host.profile))?;
    stages.run("world", || world(system, host.target.world))?;
    stages.run("page-size", || page_size(system))?;
    stages.run("namespaces", || namespaces(system))?;
    stages.run("toolchain", || system.run_or_replay("toolchain", || toolchain(host, &mut compiled)))?;
    stages.run("emulator", || system.run_or_replay("emulator", || emulator(host, compiled)))?;
    Ok(stages.finish(None, system, None))
}

/// Reads what each stage reads, whatever the others find.
pub fn read_all(system: &SystemView) -> Result<()> {
    system.text("/proc/cpuinfo")?;
    system.text("/etc/os-release")?;
    Loader::worlds(|loader| system.exists(loader));
    restrictive_sysctls(system).map(drop)
}

fn cpu(system: &SystemView, profile: &Profile) -> Result<Stage> {
    let Some(architecture) = system.architecture()? else {
        return Ok(Stage::skipped("neither /proc/cpuinfo nor /proc/sys/kernel/arch names the architecture"));
    };
    if architecture != LOONGARCH {
        let mut stage =
            Stage::passed(format!("{architecture}: it cross-compiles for {}, and emulates it", profile.name));
        if architecture != "x86_64" {
            let finding = warning("host-untried", format!("loongsmith has not been tried on {architecture}"));
            stage
                .findings
                .push(finding.help("if the toolchain's stage fails, use an x86-64 or a LoongArch machine"));
        }
        return Ok(stage);
    }
    // Only the chip itself tells of the v1.1 features.
    let described = || Ok::<_, Problem>(system.text("/proc/cpuinfo")?.as_deref().and_then(Cpu::from_text));
    let Some(cpu) = (if system.is_saved() { described()? } else { host::cpu().ok() }) else {
        return Ok(Stage::skipped("/proc/cpuinfo describes no LoongArch CPU"));
    };
    let (name, missing) = (cpu.name.as_deref().unwrap_or("CPU"), profile.features.without(cpu.features));
    let finding = (!missing.is_empty()).then(|| {
        error("cpu-below-profile", format!("this {name} lacks {missing}, which {} needs", profile.name))
            .at("/proc/cpuinfo")
            .help(format!(
                "use `--profile {}`, or run the programs elsewhere with `--on`",
                cpu.profile().name
            ))
    });
    let evidence = format!("{name} with {}; its profile is {}", cpu.features, cpu.profile().name);
    Ok(Stage::with_findings([evidence], finding))
}

fn world(system: &SystemView, wanted: World) -> Result<Stage> {
    match system.architecture()?.as_deref() {
        None => return Ok(Stage::skipped("the architecture is not known")),
        Some(LOONGARCH) => {}
        Some(_) => return Ok(Stage::passed(format!("the toolchain is to supply the {wanted} world"))),
    }
    let present = Loader::worlds(|loader| system.exists(loader));
    let Some(first) = present.first() else {
        return Ok(Stage::skipped("the machine has none of the known loaders"));
    };
    if present.contains(&wanted) {
        return Ok(Stage::passed(format!("it has the {wanted} world's loader")));
    }
    Ok(Stage::failed(
        error(
            "wrong-world",
            format!("this is a system of the {first} world, which cannot load {wanted}-world programs"),
        )
        .help(format!("use `--world {first}`, or a distribution of the {wanted} world")),
    ))
}

fn page_size(system: &SystemView) -> Result<Stage> {
    let Some(size) = system.record.borrow().page_size else {
        return Ok(Stage::skipped("the saved machine does not record it"));
    };
    if !PAGE_SIZES.contains(&size) {
        let finding =
            error("page-size", format!("pages of {size} bytes are not those of any LoongArch kernel"));
        return Ok(Stage::failed(finding.help("use a kernel with pages of 4, 16 or 64 KiB")));
    }
    let remark = match (system.architecture()?.as_deref() == Some(LOONGARCH), size >> 10) {
        (_, 16) => String::new(),
        (true, kib) => format!("; audit for it with `--page-size {kib}k`"),
        (false, _) => "; most LoongArch kernels have 16 KiB, as the emulator does".to_owned(),
    };
    Ok(Stage::passed(format!("{} KiB{remark}", size >> 10)))
}

/// `NAME = VALUE` for each setting that is against namespaces.
fn restrictive_sysctls(system: &SystemView) -> Result<Vec<String>> {
    let mut closed = Vec::new();
    for (name, value) in SYSCTLS {
        if system.text(format!("/proc/sys/{}", name.replace('.', "/")))?.as_deref() == Some(value) {
            closed.push(format!("{name} = {value}"));
        }
    }
    Ok(closed)
}

fn namespaces(system: &SystemView) -> Result<Stage> {
    let closed = restrictive_sysctls(system)?;
    // The other settings spare root, and programs that have an AppArmor profile.
    if let Some(setting) = closed.iter().find(|setting| setting.starts_with(SYSCTLS[0].0)) {
        let finding = error("no-namespaces", "the kernel allows no user namespace, and builds need them");
        return Ok(Stage::failed(
            finding.note(setting).help(format!("run `sudo sysctl {}=15000`", SYSCTLS[0].0)),
        ));
    }
    system.run_or_replay("namespaces", || {
        Ok(match require(&[host::BWRAP]).and_then(|()| check_namespaces()) {
            Ok(()) => Stage::passed("bubblewrap makes a sandbox"),
            Err(problem) => Stage::failed(from_problem("no-namespaces", problem).notes(closed)),
        })
    })
}

fn require(programs: &[host::Program]) -> Result<()> {
    match programs.iter().find(|program| host::find(program.name).is_none()) {
        Some(host::Program { name, package }) => {
            Err(Problem::new(format!("`{name}` is not on `PATH`"))
                .help(format!("install the package {package}")))
        }
        None => Ok(()),
    }
}

fn toolchain(host: &Host, compiled: &mut Option<Compiled>) -> Result<Stage> {
    let BuildConfig { cache, toolchain: choice, .. } = host.config;
    let is_ready = choice.is_ready(cache);
    let tools = if is_ready { &[host::GIT][..] } else { &[host::GIT, host::MMDEBSTRAP] };
    if let Some(problem) = host.no_toolchain.clone().or_else(|| require(tools).err()) {
        return Ok(Stage::failed(from_problem("no-toolchain", problem)));
    }
    if !is_ready {
        return Ok(Stage::skipped(
            "the managed toolchain is not made yet; `loongsmith env` or the first build makes it",
        ));
    }
    let cache = cache.clone().open()?;
    let dir = cache.scratch()?;
    let attempt = || {
        let toolchain = Toolchain::open(&cache, choice, &[])?;
        compile(&toolchain, host.profile, &dir)?;
        Ok((toolchain.describe()?, toolchain))
    };
    Ok(match attempt() {
        Ok((name, toolchain)) => {
            *compiled = Some(Compiled { cache, toolchain, dir });
            Stage::passed(format!("{name} links a program for {}", host.profile.name))
        }
        Err(problem) => Stage::failed(from_problem("toolchain-broken", problem)),
    })
}

fn compile(toolchain: &Toolchain, profile: &Profile, dir: &TempDir) -> Result<()> {
    let help = if toolchain.is_managed() {
        "run `loongsmith clean --all`, so that the toolchain is made again"
    } else {
        "use a newer GCC, or a `--profile` that this one knows; `--sysroot` must have the C library"
    };
    let broken =
        Problem::new(format!("the compiler cannot link a C program for {}", profile.name)).help(help);
    let (mut sandbox, log) = (toolchain.sandbox(View::Closed), dir.path().join("compiled"));
    files::write(&dir.path().join("work/probe.c"), include_str!("probe.c"))?;
    sandbox.mounts.push(Mount::writable(dir.path().join("work"), INSIDE));
    sandbox.dir = Some(INSIDE.into());
    let mut command =
        sandbox.command([toolchain.tool("gcc").ok_or_else(|| broken.clone().note("it is gone"))?])?;
    command.args(toolchain.sysroot().compiler_flag()?).args(profile.flags).args(["probe.c", "-o", "probe"]);
    let status =
        process::wait(&mut process::spawn(process::log_to(&mut command, &log)?)?, Some(COMPILE_TIMEOUT))?;
    match status {
        Some(status) if status.success() => Ok(()),
        Some(_) => Err(broken.note(process::last_lines(&files::read_lossy(&log, 1 << 20)?, 12))),
        None => Err(broken.note(format!("it did not end within {} s", COMPILE_TIMEOUT.as_secs()))),
    }
}

fn emulator(host: &Host, compiled: Option<Compiled>) -> Result<Stage> {
    let Some(Compiled { cache, toolchain, dir }) = &compiled else {
        return Ok(Stage::skipped("it comes with the toolchain"));
    };
    if !host::IS_LOONGARCH && own_qemu().is_none() && !is_emulator_built(cache)? {
        return Ok(Stage::skipped(
            "the emulator is not built yet; the first `build`, `run` or `test` builds it",
        ));
    }
    // The program has Debian's C library, which this system does not use and this target does not run.
    let runs_debian = host.target.world == World::New && host.target.features.has(Feature::Lsx);
    if toolchain.is_managed() && !runs_debian {
        return Ok(Stage::skipped("`doctor --system NAME` builds a C library for this target, and tries it"));
    }
    let log = dir.path().join("ran");
    let job = Job {
        task: Task::Script {
            text: r#""$RUNNER" ./probe 1 2 3 4 5 6"#.to_owned(),
            dir: INSIDE.into(),
            log: log.clone(),
        },
        mounts: vec![Mount::read_only(dir.path().join("work"), INSIDE)],
        env: Default::default(),
        program_path: Vec::new(),
        library_path: Vec::new(),
        timeout: Some(RUN_TIMEOUT),
    };
    let machine = match MachineKind::default().open(&MachineConfig {
        cache,
        toolchain,
        target: host.target,
        packages: &[],
        qemu: Some(host.config),
        counter: None,
    }) {
        Ok(machine) => machine,
        Err(problem) => return Ok(Stage::failed(from_problem("no-emulator", problem))),
    };
    let (outcome, facts) = (machine.run(&job)?.outcome, machine.info());
    let output = process::last_lines(&files::read_lossy(&log, 1 << 20)?, 12);
    let failure = match outcome {
        Outcome::Exited(0) if output.lines().any(|line| line == "42") => {
            let how = if host::IS_LOONGARCH { "none is needed: this " } else { "" };
            let evidence = [format!("{how}{} runs that program", facts.cpu)];
            return Ok(Stage::with_findings(
                evidence.into_iter().chain(facts.limits.iter().map(ToString::to_string)),
                Vec::new(),
            ));
        }
        Outcome::Exited(0) => "it printed the wrong answer".to_owned(),
        Outcome::Exited(status) => describe_status(status),
        Outcome::TimedOut => format!("it did not end within {} s", RUN_TIMEOUT.as_secs()),
    };
    let finding = error("program-fails", format!("a C program for {} does not run here", host.target.name));
    let notes = [failure, output]
        .into_iter()
        .filter(|note| !note.is_empty())
        .chain(facts.limits.iter().map(ToString::to_string));
    Ok(Stage::failed(
        finding.notes(notes).help("use a toolchain whose C library suits the profile, or another profile"),
    ))
}
