//! `loongsmith debug`.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use loongsmith_build::{Debuggee, ProgramNeeds, build, debug};
use loongsmith_report::ExitStatus;

use crate::{
    options,
    output::Status,
    session::{Building, MachineArgs},
};

#[derive(clap::Args)]
#[command(
    after_help = "The program is stopped before its first instruction. Exit status: gdb's; 125 for an error of loongsmith's."
)]
pub struct Args {
    /// Build this port, and put it on the program's paths; may repeat
    #[arg(long, value_name = "PORT")]
    with: Vec<PathBuf>,
    /// Have gdb run this command first; may repeat
    #[arg(long, value_name = "COMMAND")]
    ex: Vec<OsString>,
    /// Have gdb exit after those commands
    #[arg(long)]
    batch: bool,
    /// The emulator's page size: 4k, 16k or 64k [default: 16k]
    #[arg(long, value_name = "SIZE", value_parser = options::page_size)]
    page_size: Option<u64>,
    #[command(flatten)]
    building: Building,
    /// A file, or a program of the ports
    #[arg(value_name = "PROGRAM")]
    program: OsString,
    #[arg(value_name = "ARGUMENT", trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(args: Args) -> Status {
    let has_lsx = args.building.selection.runs_lsx();
    let implied = args.with.is_empty().then(|| ProgramNeeds::of(Path::new(&args.program)).system(has_lsx));
    let session = args.building.one_session(&args.with, implied)?;
    let context = session.open_if_it_has_ports()?;
    build(&context, &session.units)?;
    let commands = args.ex.into_iter().flat_map(|command| ["-ex".into(), command]);
    let gdb_arguments = commands.chain(args.batch.then(|| "--batch".into())).collect();
    let target = &session.test_config(&MachineArgs::with_page_size(args.page_size), &[]).target;
    let program = Debuggee { name: args.program, arguments: args.arguments, gdb_arguments, target };
    debug(&context, &session.units, program).map(ExitStatus::Forwarded)
}
