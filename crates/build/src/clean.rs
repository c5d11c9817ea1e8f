//! Removing what loongsmith made in a workspace, and nothing else.

use std::path::{Path, PathBuf};

use loongsmith_base::{
    Cache, Result,
    files::{self, Lock},
    tree::WORKSPACE_MARK,
};
use loongsmith_recipe::{PortPath, recipe_in};
use loongsmith_report::Problem;
use loongsmith_target::Platform;

use crate::{
    edits::{self, Changes},
    exports::chosen_workspace,
    unused,
    workspace::{Mark, PortDirs, Workspace, is_our_script},
};

/// What to remove.
pub enum CleanScope<'a> {
    /// Every default workspace, and all else in the cache.
    All,
    /// What no workspace needs of the cache.
    Unused,
    Workspaces {
        /// Only these ports' work; with none, the whole workspace.
        ports: &'a [PathBuf],
        workspace: Option<&'a Path>,
        platforms: Vec<Platform>,
        /// Whether the user named the platforms. If not, a named workspace is cleaned whatever it is for.
        are_platforms_named: bool,
    },
}

/// The outcome of cleaning.
#[derive(Debug, Default)]
pub struct Cleaned {
    pub removed: Vec<PathBuf>,
    /// What is in a workspace but is not loongsmith's.
    pub kept: Vec<PathBuf>,
}

/// What a link leads to is not the workspace's.
fn entries(dir: &Path) -> Vec<PathBuf> {
    if dir.is_symlink() { Vec::new() } else { files::entries(dir) }
}

pub fn clean(cache: &Cache, scope: CleanScope, dry_run: bool) -> Result<Cleaned> {
    let mut cleaned = Cleaned::default();
    if let CleanScope::Unused = scope {
        return Ok(Cleaned { removed: unused::remove(cache, dry_run)?, ..cleaned });
    }
    let CleanScope::Workspaces { ports, workspace, platforms, are_platforms_named } = scope else {
        for entry in Workspace::defaults(cache).read_dir().into_iter().flatten() {
            clean_workspace(cache, &entry?.path(), &[], dry_run, &mut cleaned)?;
        }
        cleaned.removed.extend(cache.contents());
        if !dry_run {
            cache.empty()?;
        }
        return Ok(cleaned);
    };
    let dirs = match chosen_workspace(workspace, ports) {
        Some(dir) if !are_platforms_named => vec![dir],
        chosen => {
            let workspaces = Workspace::locate_all(cache, chosen.as_deref(), &platforms)?;
            workspaces.iter().map(|workspace| workspace.dir().to_owned()).collect()
        }
    };
    let names: Vec<_> = ports.iter().map(|port| port_name(port)).collect();
    for dir in dirs {
        clean_workspace(cache, &dir, &names, dry_run, &mut cleaned)?;
    }
    Ok(cleaned)
}

/// A port whose directory is gone or broken can still be cleaned by its name.
fn port_name(given: &Path) -> String {
    match PortPath::find(given, Path::new(".")).and_then(PortPath::load) {
        Ok(port) => port.recipe.name.to_string(),
        Err(_) => given.to_string_lossy().into_owned(),
    }
}

/// Cleans the workspace in `dir`, or each one of a group. With `ports`, only theirs go.
fn clean_workspace(
    cache: &Cache,
    dir: &Path,
    ports: &[String],
    dry_run: bool,
    cleaned: &mut Cleaned,
) -> Result<()> {
    if !dir.exists() {
        return Ok(());
    }
    let Some(mark) = Mark::read(dir)? else {
        let refusal = Problem::new(format!(
            "`{}` is not a loongsmith workspace, so nothing was removed",
            dir.display()
        ));
        return if files::is_unused(dir)? { Ok(()) } else { Err(refusal.help("check `--workspace`")) };
    };
    let _lock = Lock::exclusive(dir, &format!("`{}`", dir.display()), &*cache.reporter)?;
    let mut sweep = Sweep { dry_run, cleaned };
    if mark.profile.is_none() {
        for member in
            entries(dir).iter().filter(|member| !member.is_symlink() && member.join(WORKSPACE_MARK).exists())
        {
            clean_workspace(cache, member, ports, dry_run, sweep.cleaned)?;
        }
    } else {
        let wanted = |port: &PathBuf| {
            ports.is_empty()
                || ports.iter().any(|name| port.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name)))
        };
        for port in entries(&dir.join("ports"))
            .into_iter()
            .filter(wanted)
            .filter(|port| port.is_dir() && !port.is_symlink())
            // A port of the user's has `patches` and `checks` too.
            .filter(|port| recipe_in(port).is_none())
        {
            let dirs = PortDirs(port.clone());
            Changes::of(&dirs).refuse_unsaved(&dirs)?;
            if !dry_run {
                edits::adopt(&dirs)?;
                edits::set_source_aside(cache, &dirs)?;
                edits::rescue(cache, &dirs.areas(), &|_| true)?;
            }
            let mut doomed: Vec<_> = PortDirs::ENTRIES.iter().map(|name| port.join(name)).collect();
            if edits::has_edited_source(&dirs) {
                doomed.retain(|path| *path != dirs.source());
                sweep.cleaned.kept.push(dirs.source());
            }
            sweep.remove(doomed)?;
            sweep.remove(entries(&port).into_iter().filter(|path| files::is_partial(path)))?;
            if !dry_run {
                edits::forget(&port)?;
            }
            sweep.prune(&port);
        }
    }
    if !ports.is_empty() {
        return Ok(());
    }
    if mark.profile.is_some() {
        let (bin, envs, script) = (dir.join("bin"), dir.join("envs"), dir.join("env.sh"));
        let is_doomed =
            |path: &Path| path.starts_with(&envs) || files::is_partial(path) || is_our_script(path);
        if !dry_run {
            edits::rescue(cache, &[bin.clone(), envs.clone(), script.clone()], &is_doomed)?;
        }
        let partial = entries(dir).into_iter().filter(|path| files::is_partial(path));
        let candidates = entries(&bin).into_iter().chain(partial).chain([script, envs.clone()]);
        sweep.remove(candidates.filter(|path| is_doomed(path)))?;
        sweep.prune(&bin);
        sweep.prune(&dir.join("ports"));
        if !dry_run {
            edits::forget(dir)?;
        }
    }
    // With files of the user's in it, the directory stays a workspace, so that it can be used again.
    if entries(dir) == [dir.join(WORKSPACE_MARK)] {
        sweep.remove([dir.join(WORKSPACE_MARK)])?;
    }
    sweep.prune(dir);
    Ok(())
}

struct Sweep<'a> {
    dry_run: bool,
    cleaned: &'a mut Cleaned,
}

impl Sweep<'_> {
    fn remove(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        for path in paths.into_iter().filter(|path| path.symlink_metadata().is_ok()) {
            if !self.dry_run {
                files::remove(&path)?;
            }
            self.cleaned.removed.push(path);
        }
        Ok(())
    }

    /// Removes the directory if it is empty, and notes what it holds if not.
    fn prune(&mut self, dir: &Path) {
        if !self.dry_run && std::fs::remove_dir(dir).is_err() {
            let known = |path: &PathBuf| {
                path.ends_with(WORKSPACE_MARK) || self.cleaned.kept.iter().any(|kept| kept.starts_with(path))
            };
            let kept: Vec<_> = entries(dir).into_iter().filter(|path| !known(path)).collect();
            self.cleaned.kept.extend(kept);
        }
    }
}
