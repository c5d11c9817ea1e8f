//! `loongsmith patch`.

use std::path::PathBuf;

use loongsmith_author::{PatchRequest, discard_edits, save_patch};
use loongsmith_report::{ExitStatus, Problem, listed};
use serde::Serialize;

use crate::{
    options::Format,
    output::{self, Status},
    session::Building,
};

#[derive(clap::Args)]
pub struct Args {
    /// A shipped name, or a directory with a port.toml
    #[arg(value_name = "PORT")]
    port: PathBuf,
    /// The patch's subject, which also names its file
    #[arg(long, short, value_name = "TEXT")]
    message: Option<String>,
    /// Save only this file of the tree; may repeat
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// For a shipped port: the directory for a copy of it, which gets the patch
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Throw the edits away
    #[arg(long, conflicts_with_all = ["message", "file", "out"])]
    discard: bool,
    /// Print the patch, and change nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[command(flatten)]
    building: Building,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Discarded {
    discarded: Vec<String>,
}

pub fn run(args: &Args) -> Status {
    let session = args.building.one_session(std::slice::from_ref(&args.port), None)?;
    let (context, unit) =
        (session.open()?, session.units.last().ok_or_else(|| Problem::new("there is no port"))?);
    if args.discard {
        let files = discard_edits(&context, unit, args.dry_run)?;
        let verb = if args.dry_run { "would discard" } else { "discarded" };
        match args.format {
            Format::Json => output::json(&Discarded { discarded: files })?,
            Format::Text if files.is_empty() => output::text("nothing is edited\n")?,
            Format::Text => output::text(&format!("{verb} the edits in {}\n", listed(&files, 20)))?,
        }
        return Ok(ExitStatus::Success);
    }
    let subject = args.message.clone().filter(|text| !text.trim().is_empty());
    let request =
        PatchRequest { subject, files: args.file.clone(), out: args.out.clone(), dry_run: args.dry_run };
    let patch = save_patch(&context, unit, &request)?;
    match args.format {
        Format::Json => output::json(&patch)?,
        Format::Text if args.dry_run => output::text(&patch.text)?,
        Format::Text => output::text(&format!("wrote {}: {}\n", patch.path, listed(&patch.files, 20)))?,
    }
    for (files, why) in [
        (&patch.unsaved, "not saved yet"),
        (&patch.ignored, "left out as made by the build, unless `--file` names them"),
    ] {
        if !files.is_empty() {
            output::message(&format!("note: {why}: {}", listed(files, 5)));
        }
    }
    Ok(ExitStatus::Success)
}
