//! The `loongsmith` command: arguments and output.

mod commands;
mod options;
mod output;

use std::process::ExitCode;

use clap::Parser;

/// Port software to LoongArch64: build it for a CPU, prove that it runs there, ship it with its records.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 good; 1 the subject is at fault; 2 the command could not do its job; 3 unproven."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let status = Cli::parse().command.run().unwrap_or_else(|problem| {
        output::problem(&problem);
        problem.exit_status()
    });
    ExitCode::from(status)
}
