//! One module for each command.

mod audit;
mod cpu;

/// A command's exit status, or why it has none.
pub type Status = Result<u8, loongsmith_report::Problem>;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Tell whether binaries will run on a CPU and system, and show why
    Audit(audit::Args),
    /// Show the features, profile and flags of this CPU, a model, or saved lscpu or cpuinfo text
    Cpu(cpu::Args),
}

impl Command {
    pub fn run(self) -> Status {
        match self {
            Self::Audit(args) => audit::run(&args),
            Self::Cpu(args) => cpu::run(&args),
        }
    }
}
