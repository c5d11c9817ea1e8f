//! `loongsmith env`.

use std::{collections::BTreeMap, path::PathBuf};

use loongsmith_build::{Export, build, check_search_path, write_environment};
use loongsmith_report::ExitStatus;
use loongsmith_target::Platform;
use serde::Serialize;

use crate::{
    options::Format,
    output::{self, Status},
    session::Building,
};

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

#[derive(Serialize)]
struct Document {
    #[serde(flatten)]
    platform: Platform,
    bin: String,
    variables: BTreeMap<String, String>,
    ports: Vec<PortEnvironment>,
}

#[derive(Serialize)]
struct PortEnvironment {
    prefix: String,
    variables: Vec<Export>,
}

pub fn run(args: &Args) -> Status {
    let session = args.building.one_session(&args.ports, None)?;
    check_search_path(session.workspace.dir())?;
    let context = session.open()?;
    build(&context, &session.units)?;
    let environment = write_environment(&context, &session.units)?;
    match args.format {
        Format::Text => output::raw(&environment.script()?)?,
        Format::Json => {
            let port = |(prefix, variables): (PathBuf, _)| PortEnvironment {
                prefix: prefix.display().to_string(),
                variables,
            };
            output::json(&Document {
                platform: session.workspace.platform,
                bin: environment.bin.display().to_string(),
                variables: BTreeMap::from_iter(environment.variables),
                ports: environment.ports.into_iter().map(port).collect(),
            })?;
        }
    }
    Ok(ExitStatus::Success)
}
