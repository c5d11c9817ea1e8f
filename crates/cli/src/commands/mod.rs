//! One module for each command.

mod audit;
mod build;
mod clean;
mod completions;
mod cpu;
mod debug;
mod doctor;
mod env;
mod exec;
mod explain;
mod init;
mod list;
mod patch;
mod prepare;
mod profiles;
mod release;
mod run;
mod scan;
mod shell;
mod test;
mod verify;
mod wheels;

use std::sync::LazyLock;

pub use run::OWN_ERROR as RUN_ERROR;

use crate::output::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the shipped ports, the profiles and the CPU models
    List(list::Args),
    /// Show the features, profile and flags of this CPU, a model, or saved lscpu or cpuinfo text
    Cpu(cpu::Args),
    /// Fetch and patch only: do the patches still apply?
    Prepare(profiles::Args),
    /// Prepare, build with dependencies, and audit
    Build(profiles::Args),
    /// Build, then run the ports' checks on a machine
    Test(test::Args),
    /// Run a LoongArch program, and return its status
    Run(run::Args),
    /// Run make, CMake, Meson, cargo or go in this directory, for LoongArch
    Exec(exec::Args),
    /// Run a LoongArch program under gdb
    Debug(debug::Args),
    /// Print the variables with which your own commands build for a profile
    Env(env::Args),
    /// Write a port for a source tree or a published package
    Init(init::Args),
    /// Enter a port's build: its tree, with its exact environment
    Shell(shell::Args),
    /// Turn the edits in a port's build tree into its next patch
    Patch(patch::Args),
    /// Tell whether binaries will run on a CPU and system, and show why
    Audit(audit::Args),
    /// Check this machine, or a port's stack, from the bottom up, and name the first layer that fails
    Doctor(doctor::Args),
    /// Find what in a source tree will break on LoongArch
    Scan(scan::Args),
    /// Tell from its log why a build or a program failed
    Explain(explain::Args),
    /// Build, test, and write the artifacts with their records to a directory
    Release(release::Args),
    /// Build, test and release every wheel that Python requirements need
    Wheels(wheels::Args),
    /// Check a release: its checksums, its files and its audit
    Verify(verify::Args),
    /// Remove what loongsmith made
    Clean(clean::Args),
    /// Print completions for a shell, or the man page
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, cli: &'static LazyLock<clap::Command>) -> Status {
        match self {
            Self::List(args) => list::run(&args),
            Self::Cpu(args) => cpu::run(&args),
            Self::Prepare(args) => prepare::run(&args),
            Self::Build(args) => build::run(&args),
            Self::Test(args) => test::run(&args),
            Self::Run(args) => Ok(run::forwarding(run::run(args))),
            Self::Exec(args) => Ok(run::forwarding(exec::run(&args))),
            Self::Debug(args) => Ok(run::forwarding(debug::run(args))),
            Self::Wheels(args) => wheels::run(&args),
            Self::Env(args) => env::run(&args),
            Self::Init(args) => init::run(&args),
            Self::Shell(args) => shell::run(&args),
            Self::Patch(args) => patch::run(&args),
            Self::Audit(args) => audit::run(&args),
            Self::Doctor(args) => doctor::run(&args),
            Self::Scan(args) => scan::run(&args),
            Self::Explain(args) => explain::run(&args),
            Self::Release(args) => release::run(&args),
            Self::Verify(args) => verify::run(&args),
            Self::Clean(args) => clean::run(&args),
            Self::Completions(args) => completions::run(&args, cli),
        }
    }
}
