//! `loongsmith explain`.

use std::{
    fs::File,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use loongsmith_report::{ExitStatus, Problem};
use loongsmith_scan::explain;

use crate::{options::Format, output};

const HELP: &str = "name a log file, or pipe one in: `make 2>&1 | loongsmith explain`";

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 a cause was found; 1 none was; 2 the log is unreadable or empty, or is damaged before any cause."
)]
pub struct Args {
    /// The output of a build or a program, plain or compressed [default: stdin]
    #[arg(value_name = "LOG")]
    log: Option<PathBuf>,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Result<ExitStatus, Problem> {
    let file = args.log.as_deref().filter(|log| *log != Path::new("-"));
    let name = file.map_or("stdin".into(), Path::to_string_lossy);
    let explanation = match file {
        Some(file) => File::open(file).and_then(|log| explain(log, &name)),
        None if args.log.is_none() && io::stdin().is_terminal() => {
            return Err(Problem::new("no log is given").help(HELP));
        }
        None => explain(io::stdin(), &name),
    };
    let explanation =
        explanation.map_err(|error| Problem::new(format!("cannot read `{name}`: {error}")).help(HELP))?;
    if explanation.lines == 0 {
        return Err(Problem::new(format!("`{name}` is empty")).help(HELP));
    }
    match args.format {
        Format::Text => output::raw(&explanation.text(output::paint())),
        Format::Json => output::json(&explanation),
    }?;
    Ok(explanation.exit_status())
}
