//! One module for each command.

mod cpu;

/// A command's exit status, or why it has none.
pub type Status = Result<u8, loongsmith_report::Problem>;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the features, profile and flags of this CPU, a model, or saved lscpu or cpuinfo text
    Cpu(cpu::Args),
}

impl Command {
    pub fn run(self) -> Status {
        match self {
            Self::Cpu(args) => cpu::run(&args),
        }
    }
}
