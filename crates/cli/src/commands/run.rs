//! `loongsmith run`.

use std::{
    ffi::OsString,
    num::NonZeroU64,
    path::{Path, PathBuf},
    time::Duration,
};

use loongsmith_build::{
    InstructionCounts, Program, ProgramNeeds, build,
    python::{interpreter, wheels_in},
};
use loongsmith_machine::{Counter, Outcome};
use loongsmith_recipe::PortPath;
use loongsmith_release::{Manifest, Release};
use loongsmith_report::{ExitStatus, Problem};

use crate::{
    output::{self, Status},
    session::{Building, MachineArgs},
};

/// The status of `run`'s own errors, as with `env` and `timeout`.
pub const OWN_ERROR: ExitStatus = ExitStatus::Forwarded(125);

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: the program's, with 128 added to a signal's number; 125 for an error of loongsmith's."
)]
pub struct Args {
    /// Build this port, and put it on the program's paths; may repeat
    #[arg(long, value_name = "PORT")]
    with: Vec<PathBuf>,
    /// Give `python3` the wheels of this release, and take its Python, profile and system
    #[arg(long, value_name = "DIR")]
    wheels: Option<PathBuf>,
    #[command(flatten)]
    machine: MachineArgs,
    /// Stop the program after this long
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU64>,
    /// Write the number of instructions that ran, in total and by function, to this file as JSON
    #[arg(long, value_name = "FILE")]
    count: Option<PathBuf>,
    /// Leave out the notes on how the machine differs from the target, except that a GPU is a model
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    building: Building,
    /// A file, or a program of the ports
    #[arg(value_name = "PROGRAM")]
    program: OsString,
    #[arg(value_name = "ARGUMENT", trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// For the commands whose status is another program's.
pub fn forwarding(status: Status) -> ExitStatus {
    status.unwrap_or_else(|problem| {
        output::problem(&problem);
        OWN_ERROR
    })
}

/// Adds the wheelhouse's interpreter to the ports, makes its platform the default, and returns its wheels.
fn use_wheelhouse(args: &mut Args, dir: &Path) -> Result<Vec<PathBuf>, Problem> {
    let Manifest { platform, ports, .. } = Release::open(dir)?.manifest;
    let python = ports.iter().rfind(|port| interpreter::among(&port.artifacts).is_some());
    let python = python.map_or(&interpreter::DEFAULT.port, |port| &port.name);
    let shipped = PortPath::argument_for(python);
    // An interpreter of the user's own comes with `--with`.
    args.with.extend(PortPath::find(&shipped, Path::new(".")).ok().map(|_| shipped));
    let selection = &mut args.building.selection;
    if selection.profile.is_empty() {
        selection.profile.push(std::slice::from_ref(platform.profile));
    }
    selection.system.get_or_insert((platform.system, None));
    wheels_in(dir)
}

pub fn run(mut args: Args) -> Status {
    args.machine.simulation()?;
    if let Some(file) = &args.count
        && (file.is_dir() || !std::path::absolute(file)?.parent().is_some_and(Path::is_dir))
    {
        return Err(Problem::new(format!("cannot write the counts to `{}`", file.display()))
            .help("give `--count` a file in a directory that exists"));
    }
    let wheels =
        args.wheels.take().map(|dir| use_wheelhouse(&mut args, &dir)).transpose()?.unwrap_or_default();
    let needs = args.with.is_empty().then(|| ProgramNeeds::of(Path::new(&args.program)));
    let has_lsx = args.building.selection.runs_lsx();
    let session = args.building.one_session(&args.with, needs.map(|needs| needs.system(has_lsx)))?;
    let needs_sysroot = needs != Some(ProgramNeeds::Nothing);
    let context = session.open_if_it_has_ports()?;
    build(&context, &session.units)?;
    let (test, timeout) = (
        session.test_config(&args.machine, &[]),
        args.timeout.map(|seconds| Duration::from_secs(seconds.get())),
    );
    let counter = args.count.as_ref().map(|_| Counter::new(context.cache())).transpose()?;
    let program = Program {
        name: args.program,
        arguments: args.arguments,
        needs_sysroot,
        timeout,
        counter: counter.as_ref(),
        wheels,
    };
    let outcome = loongsmith_build::run(&context, &session.units, &test, program, |facts| {
        match (args.quiet, &facts.simulated) {
            (false, _) => facts.limits.iter().for_each(|limit| output::message(&format!("note: {limit}"))),
            (true, Some(gpu)) => output::message(&format!("note: the GPU is a model of {gpu}")),
            (true, None) => {}
        }
    })?;
    match outcome {
        Outcome::Exited(status) => {
            if let (Some(file), Some(counter)) = (&args.count, &counter) {
                fs_err::write(file, output::document(&InstructionCounts::read(counter)?)?)?;
            }
            Ok(ExitStatus::Forwarded(status))
        }
        Outcome::TimedOut => Err(Problem::new(format!(
            "the program did not end within {} s",
            timeout.unwrap_or_default().as_secs()
        ))
        .help("raise `--timeout`, or see why it hangs")),
    }
}
