//! What a system promises of a machine. Each assumption is tried whatever the others show.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Duration,
};

use loongsmith_base::{Result, files, shell};
use loongsmith_build::{
    BuildConfig, Context, Request, Workspace, build_packages,
    check::{self, CheckResult, TestConfig, run_checks},
    plan,
};
use loongsmith_elf::{Elf, Root};
use loongsmith_machine::{Board, Job, Machine, MachineKind, Task};
use loongsmith_recipe::{Port, PortPath};
use loongsmith_report::{Problem, counted, listed};
use loongsmith_target::{LIBRARY_DIRS, System, old_world_symbols};
use loongsmith_toolchain::Mount;

use crate::{
    report::{Report, Stages},
    stage::{Stage, error, from_problem},
    view::SystemView,
};

const COPY_DIR: &str = "/loongsmith/copy";
const COPY_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_LIBRARY_SIZE: u64 = 64 << 20;
const REPORT_IT: &str =
    "send this report to loongsmith's authors; `--sysroot` with a copy of this system builds for it";

/// The libraries that programs of the system load, each with a version that it must define.
fn libraries(system: System) -> Vec<(&'static str, &'static str)> {
    let unwinder = ("libgcc_s.so.1", "GCC_4.2.0");
    match system {
        System::Glibc236 => vec![("libc.so.6", "GLIBC_2.36"), ("libm.so.6", "GLIBC_2.36"), unwinder],
        System::Debian => vec![("libc.so.6", "GLIBC_2.43"), ("libstdc++.so.6", "GLIBCXX_3.4.34"), unwinder],
        System::OldWorld => vec![("libc.so.6", "GLIBC_2.28"), ("libpthread.so.0", "GLIBC_2.2"), unwinder],
        System::Musl | System::Static => Vec::new(),
    }
}

pub fn examine_system(
    view: &SystemView,
    config: &BuildConfig,
    workspace: &Workspace,
    test: &TestConfig,
) -> Result<Report> {
    let (system, mut stages) = (workspace.platform.system, Stages::default());
    let scratch = config.cache.clone().open()?.scratch()?;
    let root = match (&test.on, &config.sysroot) {
        (MachineKind::Ssh(host), _) => match copy_from_board(config, test, host, system, scratch.path()) {
            Ok(()) => Some(scratch.path().to_owned()),
            Err(problem) => {
                stages.add("machine", Stage::failed(from_problem("machine-unfit", problem)));
                return Ok(stages.finish(None, view, None));
            }
        },
        (MachineKind::Native, _) => Some(PathBuf::from("/")),
        (_, sysroot) => sysroot.clone(),
    };
    match root.as_deref().map(Root::new) {
        Some(root) => {
            stages.add("loader", loader(&root, system));
            stages.add("libraries", versions(&root, system));
            if system == System::OldWorld {
                stages.add("symbols", symbols(&root));
            }
        }
        None => stages.add("libraries", Stage::skipped("they are loongsmith's own")),
    }
    let mut machine = None;
    match run_probes(config, workspace, test) {
        Ok(results) => {
            for result in results {
                stages.add(&result.name, probe_stage(&result));
                machine = Some(result.machine);
            }
        }
        Err(problem) => stages.add("programs", Stage::skipped(problem.to_string())),
    }
    if matches!(test.on, MachineKind::Emulator | MachineKind::Vm) {
        let why = "only a real one settles these: run this there, or add `--on ssh:HOST`";
        stages.add("machine", Stage::skipped(why));
    }
    Ok(stages.finish(None, view, machine))
}

fn copy_from_board(
    config: &BuildConfig,
    test: &TestConfig,
    host: &str,
    system: System,
    dir: &Path,
) -> Result<()> {
    let mut names: BTreeSet<_> = libraries(system).into_iter().map(|(name, _)| name).collect();
    if system == System::OldWorld {
        names.extend(old_world_symbols().map(|symbol| symbol.library));
    }
    let files = LIBRARY_DIRS.iter().flat_map(|dir| names.iter().map(move |name| format!("{dir}/{name}")));
    let files = shell::join(files.chain(system.loader().map(|loader| loader.path.to_owned())));
    let text = format!(
        r#"for file in {files}; do [ ! -f "$file" ] || {{ mkdir -p ".${{file%/*}}"; cat "$file" >".$file"; }}; done"#
    );
    let log = tempfile::NamedTempFile::new()?;
    let job = Job {
        task: Task::Script { text, dir: COPY_DIR.into(), log: log.path().to_owned() },
        mounts: vec![Mount::writable(dir, COPY_DIR)],
        env: Default::default(),
        program_path: Vec::new(),
        library_path: Vec::new(),
        timeout: Some(COPY_TIMEOUT),
    };
    Board::open(&config.cache.clone().open()?, &test.target, host, &[])?.run(&job).map(drop)
}

fn loader(root: &Root, system: System) -> Stage {
    match system.loader() {
        None => Stage::passed("none is needed"),
        Some(loader) if root.resolve(loader.path.as_ref()).is_some() => {
            Stage::passed(format!("it has `{}`", loader.path))
        }
        Some(loader) => Stage::failed(
            error("no-loader", format!("there is no `{}`, so no program for {system} starts", loader.path))
                .help("choose another `--system`; `static` needs no loader"),
        ),
    }
}

/// Each symbol of the library with its version, and each version by itself.
fn definitions(root: &Root, name: &str) -> Option<BTreeSet<(String, String)>> {
    LIBRARY_DIRS.iter().find_map(|dir| {
        let file = root.resolve(&Path::new(dir).join(name))?;
        let is_usable = file.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_LIBRARY_SIZE);
        let bytes = fs_err::read(is_usable.then_some(file)?).ok()?;
        Elf::parse(&bytes).ok()?.definitions().ok()
    })
}

fn versions(root: &Root, system: System) -> Stage {
    let (mut evidence, mut findings) = (Vec::new(), Vec::new());
    for (name, version) in libraries(system) {
        match definitions(root, name) {
            Some(defined) if defined.iter().any(|(_, own)| own == version) => {
                evidence.push(format!("`{name}` has {version}"))
            }
            Some(_) => {
                findings.push(error("library-version", format!("`{name}` lacks the version {version}")))
            }
            None => findings.push(error("no-library", format!("there is no `{name}` for LoongArch"))),
        }
    }
    evidence.extend(libraries(system).is_empty().then(|| "none is needed beside the loader".to_owned()));
    Stage::with_findings(
        evidence,
        findings.into_iter().map(|finding| finding.help("choose another `--system`")),
    )
}

fn symbols(root: &Root) -> Stage {
    let (mut findings, names) =
        (Vec::new(), BTreeSet::from_iter(old_world_symbols().map(|symbol| symbol.library)));
    for library in names {
        let defined = definitions(root, library).unwrap_or_default();
        let assumed = old_world_symbols().filter(|symbol| symbol.library == library);
        let assumed = assumed.map(|symbol| (symbol.name.to_owned(), format!("GLIBC_{}", symbol.version)));
        let missing: Vec<_> = assumed
            .filter(|pair| !defined.contains(pair))
            .map(|(name, version)| format!("{name}@{version}"))
            .collect();
        if !missing.is_empty() {
            let message =
                format!("`{library}` lacks {} of the stand-in", counted(missing.len() as u64, "symbol"));
            findings.push(error("symbol-table", message).note(listed(&missing, 200)).help(REPORT_IT));
        }
    }
    let evidence =
        findings.is_empty().then(|| format!("it has all {} of the stand-in's", old_world_symbols().count()));
    Stage::with_findings(evidence, findings)
}

fn run_probes(config: &BuildConfig, workspace: &Workspace, test: &TestConfig) -> Result<Vec<CheckResult>> {
    let port = Port::shipped()?.into_iter().find(|port| port.recipe.probes_system);
    let name = port.ok_or_else(|| Problem::new("no shipped port probes a system"))?.recipe.name;
    let units = plan(&Request {
        ports: vec![PortPath::argument_for(&name)],
        settings: Vec::new(),
        platform: workspace.platform,
    })?;
    let context = Context::open(config, workspace.clone())?;
    build_packages(&context, &units)?;
    run_checks(&context, &units[units.len() - 1], test, &mut |_| Ok(()))
}

fn probe_stage(result: &CheckResult) -> Stage {
    let said = files::read_lossy(&result.log, 1 << 16).unwrap_or_default();
    let said = said.lines().filter(|line| !line.starts_with("## ")).map(str::to_owned);
    match &result.failure {
        None if result.status == check::Status::Pass => Stage::with_findings(said, []),
        failure => {
            let why = failure.as_ref().map_or("it checked nothing".to_owned(), ToString::to_string);
            Stage::failed(
                error("assumption", format!("the probe `{}` fails: {why}", result.name))
                    .notes(said)
                    .help(REPORT_IT),
            )
        }
    }
}
