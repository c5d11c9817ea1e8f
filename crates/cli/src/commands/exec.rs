//! `loongsmith exec`.

use std::{ffi::OsString, path::PathBuf};

use loongsmith_build::{
    build,
    checkout::{Command, exec},
};
use loongsmith_report::ExitStatus;

use crate::{
    options,
    output::Status,
    session::{Building, MachineArgs},
};

#[derive(clap::Args)]
#[command(after_help = "Exit status: the command's; 125 for an error of loongsmith's.")]
pub struct Args {
    /// Build this port, and put it on the compilers' and programs' paths; may repeat
    #[arg(long, value_name = "PORT")]
    with: Vec<PathBuf>,
    /// Add this Debian package to the toolchain, such as bison; may repeat
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    package: Vec<String>,
    /// The emulator's page size: 4k, 16k or 64k [default: 16k]
    #[arg(long, value_name = "SIZE", value_parser = options::page_size)]
    page_size: Option<u64>,
    #[command(flatten)]
    building: Building,
    /// Such as `make check` or `cargo test`
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> Status {
    let needs_debian = args.package.iter().any(|name| name.ends_with(":loong64"));
    let session =
        args.building.one_session(&args.with, needs_debian.then_some(loongsmith_target::System::Debian))?;
    let context = session.open_if_it_has_ports()?;
    let target = session.test_config(&MachineArgs::with_page_size(args.page_size), &[]).target;
    let command = Command { argv: &args.command, packages: &args.package, target: &target };
    exec(&context, &build(&context, &session.units)?, &command).map(ExitStatus::Forwarded)
}
