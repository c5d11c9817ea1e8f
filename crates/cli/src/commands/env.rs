//! `loongsmith env`.

use std::{collections::BTreeMap, path::PathBuf};

use loongsmith_build::{build, check_search_path, write_environment};
use loongsmith_report::ExitStatus;
use serde_json::json;

use super::Status;
use crate::{options::Format, output, session::Building};

#[derive(clap::Args)]
#[command(after_help = "Use it as: eval \"$(loongsmith env)\"")]
pub struct Args {
    /// Ports to build, and to put on the compiler's search paths
    #[arg(value_name = "PORT")]
    ports: Vec<PathBuf>,
    #[command(flatten)]
    building: Building,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Status {
    let session = args.building.one_session(&args.ports, true)?;
    check_search_path(session.workspace.dir())?;
    let context = session.open()?;
    build(&context, &session.units)?;
    let environment = write_environment(&context, &session.units)?;
    match args.format {
        Format::Text => output::raw(&environment.script()?)?,
        Format::Json => output::json(&json!({
            "profile": session.workspace.platform.profile.name,
            "bin": environment.bin.to_string_lossy(),
            "variables": BTreeMap::from_iter(environment.variables),
            "ports": Vec::from_iter(environment.ports.iter().map(|(prefix, variables)| {
                json!({ "prefix": prefix.to_string_lossy(), "variables": variables })
            })),
        }))?,
    }
    Ok(ExitStatus::Success)
}
