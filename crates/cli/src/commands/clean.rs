//! `loongsmith clean`.

use std::path::PathBuf;

use loongsmith_base::Cache;
use loongsmith_build::{CleanScope, clean};
use loongsmith_report::ExitStatus;
use serde::Serialize;

use crate::{
    options::Format,
    output::{self, Status},
    session::Selection,
    terminal::Terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// Remove only these ports' work [default: the whole workspace]
    #[arg(value_name = "PORT")]
    ports: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// Remove every default workspace, and the cache's toolchains and downloads
    #[arg(long, conflicts_with_all = ["ports", "profile", "cpu", "system", "workspace"])]
    all: bool,
    /// Remove the toolchains, systems and downloads that no workspace needs
    #[arg(long, conflicts_with_all = ["ports", "profile", "cpu", "system", "workspace", "all"])]
    unused: bool,
    /// List what would go, and remove nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Document {
    dry_run: bool,
    removed: Vec<String>,
    kept: Vec<String>,
}

pub fn run(args: &Args) -> Status {
    let selection = &args.selection;
    let scope = if args.all {
        CleanScope::All
    } else if args.unused {
        CleanScope::Unused
    } else {
        CleanScope::Workspaces {
            ports: &args.ports,
            workspace: selection.workspace.as_deref(),
            platforms: selection.platforms(selection.named_system()?.unwrap_or_default()),
            are_platforms_named: !selection.profile.is_empty() || selection.cpu.is_some(),
        }
    };
    let cleaned = clean(&Cache::locate(true, Terminal::new(false))?, scope, args.dry_run)?;
    let [removed, kept] = [cleaned.removed, cleaned.kept]
        .map(|paths| paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>());
    if args.format == Format::Json {
        return output::json(&Document { dry_run: args.dry_run, removed, kept })
            .map(|()| ExitStatus::Success);
    }
    let mut text = match (removed.len(), args.dry_run) {
        (0, _) => "there is nothing to remove\n".to_owned(),
        (_, true) => removed.iter().map(|path| format!("would remove {path}\n")).collect(),
        (count, false) => format!("removed {count} files and directories\n"),
    };
    text.extend(kept.iter().map(|path| format!("kept {path}, which loongsmith did not make\n")));
    output::text(&text).map(|()| ExitStatus::Success)
}
