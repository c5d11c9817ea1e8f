//! `loongsmith clean`.

use std::path::{Path, PathBuf};

use loongsmith_base::Cache;
use loongsmith_build::{Cleaned, Workspace, clean};
use loongsmith_recipe::PortPath;
use loongsmith_report::ExitStatus;
use serde_json::json;

use super::Status;
use crate::{options::Format, output, session::Selection, terminal::Terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Remove only these ports' work [default: the whole workspace]
    #[arg(value_name = "PORT")]
    ports: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// Remove every default workspace, and the cache's toolchains and downloads
    #[arg(long, conflicts_with_all = ["ports", "profile", "cpu", "workspace"])]
    all: bool,
    /// List what would go, and remove nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

impl Args {
    fn folders(&self, cache: &Cache) -> Result<Vec<PathBuf>, loongsmith_report::Problem> {
        let Selection { profile, cpu, .. } = &self.selection;
        Ok(match self.selection.chosen(&self.ports) {
            _ if self.all => Workspace::defaults(cache)
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path())
                .collect(),
            // The folder knows its own profile.
            Some(dir) if profile.is_empty() && cpu.is_none() => vec![dir],
            _ => self
                .selection
                .workspaces(cache, &self.ports)?
                .iter()
                .map(|workspace| workspace.dir().to_owned())
                .collect(),
        })
    }
}

pub fn run(args: &Args) -> Status {
    let (cache, mut cleaned) = (Cache::locate(true, Terminal::new(false))?, Cleaned::default());
    // A port whose folder is gone or broken can still be cleaned by its name.
    let name = |given: &PathBuf| {
        let port = PortPath::find(given, Path::new(".")).and_then(PortPath::load);
        port.map_or_else(|_| given.to_string_lossy().into_owned(), |port| port.recipe.name.to_string())
    };
    let ports: Vec<_> = args.ports.iter().map(name).collect();
    args.folders(&cache)?
        .iter()
        .try_for_each(|dir| clean(&cache, dir, &ports, args.dry_run, &mut cleaned))?;
    if args.all {
        cleaned.removed.extend(cache.contents());
        if !args.dry_run {
            cache.empty()?;
        }
    }
    let [removed, kept] = [cleaned.removed, cleaned.kept]
        .map(|paths| paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>());
    if args.format == Format::Json {
        return output::json(&json!({ "dry_run": args.dry_run, "removed": removed, "kept": kept }))
            .map(|()| ExitStatus::Success);
    }
    let mut text = match (removed.len(), args.dry_run) {
        (0, _) => "there is nothing to remove\n".to_owned(),
        (_, true) => removed.iter().map(|path| format!("would remove {path}\n")).collect(),
        (count, false) => format!("removed {count} files and folders\n"),
    };
    text.extend(kept.iter().map(|path| format!("kept {path}, which loongsmith did not make\n")));
    output::text(&text).map(|()| ExitStatus::Success)
}
