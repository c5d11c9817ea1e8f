//! What the user has changed in a port's build tree since the build left it.

pub(crate) mod listing;
mod litter;

use std::{
    collections::BTreeSet,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use loongsmith_base::{Cache, Result, Sha256, files};
use loongsmith_report::{Problem, listed};
use serde::{Deserialize, Serialize};

use self::{
    listing::{Key, Listing},
    litter::{is_in_build_folder, is_product},
};
use crate::workspace::PortDirs;

/// No larger file is a person's writing.
const RESCUE_LIMIT: u64 = 16 << 20;

/// The tree as the build left it, or as `patch` last saved it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// The key of the sources and patches that the tree holds.
    pub sources: Sha256,
    /// The place of the last step that was started.
    pub step: usize,
    /// Whether the build is still running, or was killed.
    is_open: bool,
    /// Files that changed while a step ran, by its doing or by the user's: sources, and all of a killed build's.
    changed_meanwhile: BTreeSet<Key>,
    /// Files that appeared while a step ran, and do not look like a build's.
    made_meanwhile: BTreeSet<Key>,
    files: Listing,
}

/// Paths relative to the tree.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    /// Source files that now differ or are gone, and new files that look like a person's.
    pub edits: BTreeSet<PathBuf>,
    /// Changes that may as well be a build's.
    pub products: BTreeSet<PathBuf>,
    /// Files that are almost surely a build's. They are rescued too, but most builds have some, so nothing is said.
    unlikely: BTreeSet<PathBuf>,
    /// Whether any file that the build left is no longer as it was.
    pub is_disturbed: bool,
}

/// A link's target or a file's sum. A pipe has neither, and is not opened.
fn contents(path: &Path) -> Option<String> {
    match std::fs::read_link(path) {
        Ok(target) => Some(format!("{target:?}")),
        Err(_) => path.is_file().then(|| Sha256::of_file(path).ok())?.map(|sum| sum.to_string()),
    }
}

fn is_source(dirs: &PortDirs, path: &Path) -> bool {
    dirs.source().join(path).symlink_metadata().is_ok()
}

fn has_other_contents(dirs: &PortDirs, path: &Path) -> bool {
    contents(&dirs.tree().join(path)) != contents(&dirs.source().join(path))
}

/// Whether a patch would have something to say of this file.
pub(crate) fn differs_from_source(dirs: &PortDirs, path: &Path) -> bool {
    let [ours, theirs] = [dirs.tree(), dirs.source()].map(|top| {
        top.join(path)
            .symlink_metadata()
            .ok()
            .filter(|about| !about.is_dir())
            .map(|about| about.mode() & 0o100)
    });
    ours != theirs || has_other_contents(dirs, path)
}

/// The source files that a finished build has with other contents, less those that builds commonly make again.
pub(crate) fn changed_sources(dirs: &PortDirs) -> Vec<String> {
    let (tree, source) = (Listing::of(&dirs.tree()), Listing::of(&dirs.source()));
    let touched = source.0.iter().filter(|&(key, stamp)| tree.0.get(key).is_some_and(|now| now != stamp));
    let is_refreshed = |path: &Path| path.ends_with("config.guess") || path.ends_with("config.sub");
    touched
        .map(|(key, _)| key.path())
        .filter(|path| has_other_contents(dirs, path) && !is_refreshed(path) && !is_product(dirs, path))
        .map(|path| path.to_string_lossy().into_owned())
        .collect()
}

impl Baseline {
    /// Of a tree in which a build is about to run.
    pub fn take(dirs: &PortDirs, sources: Sha256, step: usize) -> Self {
        Self {
            sources,
            step,
            is_open: true,
            changed_meanwhile: BTreeSet::new(),
            made_meanwhile: BTreeSet::new(),
            files: Listing::of(&dirs.tree()),
        }
    }

    /// The same tree, once the build has ended in the step at this place.
    pub fn after_build(mut self, dirs: &PortDirs, step: usize) -> Self {
        self.absorb(dirs, &self.files.clone(), &Listing::of(&dirs.tree()));
        Self { step, is_open: false, ..self }
    }

    /// What changes from now on is the user's, even if the build was killed.
    pub fn closed(mut self, dirs: &PortDirs) -> Self {
        if !self.is_open {
            return self;
        }
        self.changed_meanwhile.extend(self.changes(dirs).products.iter().map(|path| Key::of(path)));
        let step = self.step;
        self.after_build(dirs, step)
    }

    /// Takes in what a step did between two listings. A file that the user had edited before it stays edited.
    pub fn absorb(&mut self, dirs: &PortDirs, before: &Listing, after: &Listing) {
        for key in BTreeSet::from_iter(before.0.keys().chain(after.0.keys())) {
            let (old, new) = (before.0.get(key), after.0.get(key));
            if old == new || self.files.0.get(key) != old {
                continue;
            }
            let Some(stamp) = new else {
                self.files.0.remove(key);
                continue;
            };
            self.files.0.insert(key.clone(), *stamp);
            let path = key.path();
            if is_source(dirs, &path) {
                if has_other_contents(dirs, &path) && !is_in_build_folder(dirs, &path) {
                    self.changed_meanwhile.insert(key.clone());
                }
            } else if !is_product(dirs, &path) {
                self.made_meanwhile.insert(key.clone());
            }
        }
    }

    pub fn is_untouched(&self, dirs: &PortDirs) -> bool {
        self.files.0 == Listing::of(&dirs.tree()).0
    }

    pub fn changed_in_a_step(&self, path: &Path) -> bool {
        self.changed_meanwhile.contains(&Key::of(path))
    }

    pub fn read(dirs: &PortDirs) -> Option<Self> {
        files::read_json(&dirs.baseline()).filter(|_| dirs.tree().is_dir())
    }

    pub fn write(&self, dirs: &PortDirs) -> Result<()> {
        Ok(files::write(&dirs.baseline(), serde_json::to_vec(self).map_err(std::io::Error::from)?)?)
    }

    /// These files are saved, and count as edited only if they change again.
    pub fn accept(&mut self, dirs: &PortDirs, saved: &BTreeSet<PathBuf>) {
        let mut present = Listing::of(&dirs.tree());
        for key in saved.iter().map(|path| Key::of(path)) {
            self.files.0.remove(&key);
            self.changed_meanwhile.remove(&key);
            self.made_meanwhile.remove(&key);
            self.files.0.extend(present.0.remove_entry(&key));
        }
    }

    pub fn changes(&self, dirs: &PortDirs) -> Changes {
        let (present, mut changes) = (Listing::of(&dirs.tree()), Changes::default());
        for (key, stamp) in &present.0 {
            let (before, path) = (self.files.0.get(key), key.path());
            if before == Some(stamp) {
                continue;
            }
            if is_source(dirs, &path) {
                let differs = differs_from_source(dirs, &path);
                changes.is_disturbed |= differs;
                changes.edits.extend(differs.then_some(path));
            } else if before.is_some() {
                // The build made this file, so no patch could change it.
                changes.is_disturbed = true;
                changes.products.insert(path);
            } else if is_product(dirs, &path) {
                changes.products.insert(path);
            } else {
                changes.edits.insert(path);
            }
        }
        for path in self.files.0.keys().filter(|key| !present.0.contains_key(key)).map(Key::path) {
            changes.is_disturbed = true;
            changes.edits.extend(is_source(dirs, &path).then_some(path));
        }
        if self.is_open {
            // The build was killed, so nothing tells its work from the user's.
            changes.products.retain(|path| !is_in_build_folder(dirs, path));
            changes.products.append(&mut changes.edits);
        }
        let others =
            self.changed_meanwhile.iter().map(Key::path).filter(|path| !changes.edits.contains(path));
        changes.products.extend(others);
        changes.unlikely = self.made_meanwhile.iter().map(Key::path).collect();
        changes
    }
}

impl Changes {
    pub fn of(dirs: &PortDirs) -> Self {
        Baseline::read(dirs).map(|baseline| baseline.changes(dirs)).unwrap_or_default()
    }

    /// Before the tree is erased, copies what might be a person's work to a folder of the cache that is never emptied.
    pub fn rescue(&self, cache: &Cache, dirs: &PortDirs) -> Result<()> {
        let read = |path: &PathBuf| {
            let file = dirs.tree().join(path);
            file.symlink_metadata().ok().filter(|about| about.is_file() && about.len() <= RESCUE_LIMIT)?;
            let bytes = std::fs::read(file).ok()?;
            let is_compiled = bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"!<arch>");
            (!is_compiled && !bytes.is_empty()).then(|| (path.clone(), Sha256::of(bytes)))
        };
        let kept: Vec<_> = self.products.union(&self.unlikely).filter_map(read).collect();
        let port = dirs.0.file_name().unwrap_or_default().to_string_lossy();
        let folder =
            cache.dir().join("rescued").join(format!("{port}-{}", Sha256::of(format!("{kept:?}")).short()));
        if kept.iter().all(|(path, _)| folder.join(path).exists()) {
            return Ok(());
        }
        for (path, _) in &kept {
            files::write(&folder.join(path), fs_err::read(dirs.tree().join(path))?)?;
        }
        let named = kept.iter().map(|(path, _)| path).filter(|path| self.products.contains(*path));
        let names = listed(named.map(|path| path.display()), 4);
        if !names.is_empty() {
            cache.reporter.say(&format!(
                "note: in case they hold edits of yours, {names} are copied to `{}`",
                folder.display()
            ));
        }
        Ok(())
    }

    /// Whatever erases or trusts the tree asks this first.
    pub fn refuse_unsaved(&self, dirs: &PortDirs) -> Result<()> {
        if self.edits.is_empty() {
            return Ok(());
        }
        Err(Problem::new(format!("`{}` has edits that are not saved", dirs.tree().display()))
            .note(listed(self.edits.iter().map(|path| path.display()), 8))
            .help(
                "keep them with `loongsmith patch PORT`, or drop them with `loongsmith patch PORT --discard`",
            ))
    }
}
