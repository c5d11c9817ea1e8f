//! Saving a person's files before they are erased.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use loongsmith_base::{Cache, Result, Sha256, tree};
use loongsmith_report::listed;

use super::{
    archive,
    area::Area,
    snapshot::{Contents, Stamp},
};

use crate::workspace::PortDirs;

/// Whether erasing this changed file or directory would lose anything.
fn is_worth_saving(area: &Area, key: &OsStr) -> bool {
    let (file, Some(stamp)) = (area.path(key), area.present.get(key)) else { return false };
    if let Ok(path) = file.strip_prefix(area.parent.tree()) {
        let source = area.parent.source().join(path);
        if Stamp::of(&source).is_some_and(|theirs| theirs.mode == stamp.mode)
            && (stamp.is_dir() || Contents::of(&file).is_some_and(|ours| Some(ours) == Contents::of(&source)))
        {
            return false;
        }
    }
    // A new directory comes along with its files.
    !stamp.is_dir() || area.record.files.contains_key(key) || (file != area.dir && !has_entries(&file))
}

fn has_entries(dir: &Path) -> bool {
    dir.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}

/// Returns whether the copy is new. Links and pipes are copied as such.
fn copy(file: &Path, to: &Path, scratch: &Path) -> Result<bool> {
    let metadata = fs_err::symlink_metadata(file)?;
    if metadata.is_dir() && has_entries(file) {
        fs_err::create_dir_all(to)?;
        fs_err::set_permissions(to, metadata.permissions())?;
        return Ok(true);
    }
    if to.symlink_metadata().is_ok() {
        return Ok(false);
    }
    let staged = scratch.join("copy");
    if metadata.is_file() {
        fs_err::copy(file, &staged)?;
    } else {
        tree::copy(file, &staged)?;
    }
    fs_err::create_dir_all(to.parent().unwrap_or(to))?;
    fs_err::rename(staged, to)?;
    Ok(true)
}

/// Copies the changed and ambiguous files that are `doomed` to the cache, and records them as free to be erased. The
/// areas have one parent.
pub(super) fn save(cache: &Cache, areas: &mut [Area], doomed: &dyn Fn(&Path) -> bool) -> Result<()> {
    let (mut files, mut is_a_persons) = (Vec::<(OsString, PathBuf)>::new(), false);
    let mut unattributed = Vec::new();
    for area in areas.iter_mut() {
        for key in &area.changed() | &area.record.ambiguous {
            if doomed(&area.path(&key)) {
                if is_worth_saving(area, &key) {
                    is_a_persons |= !area.record.ambiguous.contains(&key)
                        || area.present.get(&key) != area.record.files.get(&key);
                    files.push((key.clone(), area.path(&key)));
                }
                area.accept(&key);
            }
        }
        let keys =
            Vec::from_iter(area.record.unattributed.iter().filter(|key| doomed(&area.path(key))).cloned());
        keys.iter().for_each(|key| area.accept(key));
        unattributed.extend(keys);
    }
    let Some(area) = areas.first() else { return Ok(()) };
    if !unattributed.is_empty() {
        archive::save(cache, &area.parent, &unattributed)?;
    }
    if files.is_empty() {
        return Ok(());
    }
    // Named by its contents, so that a build which writes the same ambiguous files each time costs one copy.
    let describe = |(key, file): &(OsString, PathBuf)| {
        format!("{key:?} {:?} {:?}\n", Stamp::of(file).map(|stamp| stamp.mode), Contents::of(file))
    };
    let checksum = Sha256::of(files.iter().map(describe).collect::<String>());
    let (cache, name) = (cache.clone().open()?, area.parent.0.file_name().unwrap_or_default());
    let dir = cache.area("rescued")?.join(format!("{}-{}", name.display(), checksum.short()));
    let (scratch, mut is_new) = (cache.scratch()?, false);
    // A directory's mode is set after its files are copied, since it may forbid writing.
    for (key, file) in files.iter().rev() {
        is_new |= copy(file, &dir.join(key), scratch.path()).map_err(|problem| {
            problem
                .during(format!("cannot save `{}`, so it was not erased", file.display()))
                .help("free some space in the cache, or move that file out of the workspace")
        })?;
    }
    if is_new || is_a_persons {
        cache.reporter.say(&format!(
            "note: in case they hold edits of yours, {} are copied to `{}`",
            listed(files.iter().map(|(key, _)| key.display()), 6),
            dir.display()
        ));
    }
    Ok(())
}

/// Saves what may be a person's among the `doomed` files of these directories, which are about to be removed.
pub fn rescue(cache: &Cache, dirs: &[PathBuf], doomed: &dyn Fn(&Path) -> bool) -> Result<()> {
    let mut areas = dirs.iter().map(|dir| Area::load(dir)).collect::<Result<Vec<_>>>()?;
    save(cache, &mut areas, doomed)
}

pub fn has_edited_source(dirs: &PortDirs) -> bool {
    let area = Area::read(&dirs.source());
    !area.present.is_empty() && area.changed().iter().any(|key| area.is_certain(key))
}

/// A patch that fails is refreshed in the patched sources, and that takes the whole tree. So if they were edited, this
/// gives them a name that loongsmith never removes.
pub fn set_source_aside(cache: &Cache, dirs: &PortDirs) -> Result<()> {
    if !has_edited_source(dirs) {
        return Ok(());
    }
    let mut names = (1..u32::MAX).map(|number| dirs.0.join(format!("edited-{number}")));
    let kept = names.find(|path| path.symlink_metadata().is_err()).unwrap_or_default();
    fs_err::rename(dirs.source(), &kept)?;
    cache.reporter.say(&format!("note: the patched tree was edited; yours is kept in `{}`", kept.display()));
    Ok(())
}
