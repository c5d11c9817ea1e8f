//! `loongsmith shell`.

use loongsmith_report::ExitStatus;
use std::{ffi::OsString, path::PathBuf};

use crate::{output::Status, session::Building};

#[derive(clap::Args)]
#[command(after_help = "Inside, `rebuild` runs the step. Exit status: the command's, or the shell's.")]
pub struct Args {
    /// A shipped name, or a directory with a port.toml
    #[arg(value_name = "PORT")]
    port: PathBuf,
    /// The step whose environment to enter, from 1 [default: the last that was started]
    #[arg(long, value_name = "N")]
    step: Option<usize>,
    #[command(flatten)]
    building: Building,
    /// Run this instead of a shell
    #[arg(value_name = "COMMAND", last = true)]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> Status {
    let session = args.building.one_session(std::slice::from_ref(&args.port), None)?;
    loongsmith_author::shell(&session.open()?, &session.units, args.step, &args.command)
        .map(ExitStatus::Forwarded)
}
