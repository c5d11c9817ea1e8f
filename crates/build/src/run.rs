//! `run`: a program of the user's on a machine, with built ports on its paths.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

use loongsmith_base::Result;
use loongsmith_elf::Elf;
use loongsmith_machine::{
    Board, Counter, Job, JobResult, Machine, MachineConfig, MachineInfo, MachineKind, Outcome, Signal, Task,
};
use loongsmith_recipe::Layer;
use loongsmith_target::{Loader, System};

use crate::{
    check::{TestConfig, faults, released_layout},
    context::Context,
    job,
    python::environment as python,
    unit::Unit,
};

pub struct Program<'a> {
    /// A file, or the name of a port's program.
    pub name: OsString,
    pub arguments: Vec<OsString>,
    /// False spares the building of a C library that it would not load.
    pub needs_sysroot: bool,
    pub timeout: Option<Duration>,
    pub counter: Option<&'a Counter>,
    /// To install beside those of the ports.
    pub wheels: Vec<PathBuf>,
}

/// What a file of the user's shows of its system.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProgramNeeds {
    /// It is linked statically.
    Nothing,
    Loader(Loader),
    /// It is a script, or no file at all.
    Unknown,
}

impl ProgramNeeds {
    pub fn of(file: &Path) -> Self {
        let is_path = file.as_os_str().as_encoded_bytes().contains(&b'/');
        let bytes =
            (is_path && file.is_file()).then(|| fs_err::read(file).ok()).flatten().unwrap_or_default();
        match Elf::parse(&bytes).map(|elf| elf.interpreter) {
            Ok(None) => Self::Nothing,
            Ok(Some(path)) => Loader::named(&path).map_or(Self::Unknown, Self::Loader),
            Err(_) => Self::Unknown,
        }
    }

    /// The system to run it on when the user names none. Debian's runs the most, if the CPU runs Debian.
    pub fn system(self, has_lsx: bool) -> System {
        match self {
            Self::Loader(Loader::MUSL) => System::Musl,
            Self::Loader(Loader::OLD_WORLD) => System::OldWorld,
            Self::Loader(_) | Self::Unknown if !has_lsx => System::default(),
            _ => System::Debian,
        }
    }
}

/// A job with the units on its paths, and with their wheels and `more` installed if a Python is among them.
pub(crate) fn job_with_units(
    context: &Context,
    units: &[Unit],
    task: Task,
    more: Vec<PathBuf>,
) -> Result<Job> {
    let workspace = &context.workspace;
    let names: Vec<_> = units.iter().map(|unit| unit.name.clone()).collect();
    let linked: Vec<_> = units.iter().filter(|unit| !unit.build_only).map(|unit| unit.name.clone()).collect();
    let mut job = job::with_ports(workspace, task, &names, &linked);
    if let Some(interpreter) = python::find_interpreter(workspace, &names) {
        let supplied: Vec<_> = units.iter().flat_map(|unit| unit.supplied_elsewhere.clone()).collect();
        let wheels = [python::wheels_of(workspace, &linked)?, more].concat();
        python::add_to_job(context, &mut job, interpreter, &wheels, &[], &supplied)?;
    }
    Ok(job)
}

/// The units must be built. `opened` hears of the machine before the program starts.
pub fn run(
    context: &Context,
    units: &[Unit],
    test: &TestConfig,
    program: Program,
    opened: impl FnOnce(&MachineInfo),
) -> Result<Outcome> {
    let workspace = &context.workspace;
    let machine: Box<dyn Machine> = match (&test.on, &test.simulator) {
        (MachineKind::Ssh(host), None) if program.counter.is_none() => {
            Box::new(Board::open(context.cache(), &test.target, host, &[])?)
        }
        _ => {
            let compilers = context.compilers_for_all(units)?;
            let toolchain =
                if program.needs_sysroot { context.with_layers(compilers, Layer::C)? } else { compilers };
            test.open(&MachineConfig {
                counter: program.counter,
                ..context.machine_config(&toolchain, &test.target)
            })?
        }
    };
    opened(machine.info());

    let shipped = || units.iter().filter(|unit| !unit.build_only);
    let linked: Vec<_> = shipped().map(|unit| unit.name.clone()).collect();
    let exports = || shipped().filter_map(|unit| unit.exports.as_ref());
    let is_of_port = !program.name.as_encoded_bytes().contains(&b'/')
        && linked.iter().any(|name| workspace.port(name).prefix().join("bin").join(&program.name).exists());
    let task = Task::Program { program: program.name, arguments: program.arguments };
    let mut job = job_with_units(context, units, task, program.wheels)?;
    // A program of the user's own keeps the library path, as it does with the workspace's `env.sh`.
    if is_of_port && exports().all(|exports| exports.script.is_none()) {
        job.library_path.clear();
        released_layout::apply(&mut job, workspace, &linked)?;
    }
    job.env.extend(exports().flat_map(|exports| exports.for_user()));
    job.timeout = program.timeout;

    // A program may run for days. It must not hold up others that only want the same ports.
    if let Some(lock) = &context.lock {
        lock.share()?;
    }
    let JobResult { outcome, crashes } = machine.run(&job)?;
    let findings = match (crashes, outcome) {
        (Some(deaths), _) => faults::findings(&deaths, &test.target),
        (None, Outcome::Exited(status)) => {
            let why = "the program was not traced; `--on emulator` and `--on vm` give a backtrace";
            Signal::from_status(status).map(|signal| faults::unlocated(signal, why)).into_iter().collect()
        }
        (None, Outcome::TimedOut) => Vec::new(),
    };
    for finding in findings {
        context.say(finding.to_string());
    }
    Ok(outcome)
}
