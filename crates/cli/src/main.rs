//! The `loongsmith` command: arguments and output.

mod commands;
mod options;
mod output;
mod session;
mod terminal;

use std::{process::ExitCode, sync::LazyLock};

use clap::{CommandFactory, Parser};
use loongsmith_report::ExitStatus;

/// Port software to LoongArch64: build it for a CPU, prove that it runs there, ship it with its records.
#[derive(Parser)]
#[command(
    name = "loongsmith",
    version,
    after_help = "Exit status: 0 good; 1 the subject is at fault; 2 the command could not do its job; 3 unproven."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

static DEFINITION: LazyLock<clap::Command> = LazyLock::new(Cli::command);

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            // Any other status of these could be the program's.
            let is_run = std::env::args_os()
                .nth(1)
                .is_some_and(|name| ["run", "exec", "debug"].iter().any(|it| name == *it));
            let _ = error.print();
            let status = match (error.use_stderr(), is_run) {
                (false, _) => ExitStatus::Success,
                (true, false) => ExitStatus::Error,
                (true, true) => commands::RUN_ERROR,
            };
            return status.code().into();
        }
    };
    let status = cli.command.run(&DEFINITION).unwrap_or_else(|problem| {
        output::problem(&problem);
        problem.exit_status()
    });
    status.code().into()
}
