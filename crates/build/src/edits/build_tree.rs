//! Which changes to a port's build tree are edits of its sources, and so belong in a patch.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, Sha256, files};
use loongsmith_report::{Problem, listed};
use serde::{Deserialize, Serialize};

use super::{
    area::Area,
    generated::looks_generated,
    snapshot::{self, Contents, Stamp},
};
use crate::workspace::PortDirs;

/// What a build tree was made from. A tree without this record is only half made.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Baseline {
    /// The key of the sources and patches that the tree holds, unless the record is damaged.
    pub sources: Option<Sha256>,
    /// The index of the last step that was started.
    pub step: usize,
}

impl Baseline {
    pub fn read(dirs: &PortDirs) -> Option<Self> {
        let has_tree = dirs.baseline().exists() && dirs.tree().is_dir();
        has_tree.then(|| files::read_json(&dirs.baseline()).unwrap_or_default())
    }

    pub fn write(dirs: &PortDirs, sources: Sha256, step: usize) -> Result<()> {
        Ok(files::write_json(&dirs.baseline(), &Self { sources: Some(sources), step })?)
    }
}

/// Paths relative to the build tree.
#[derive(Debug, Default)]
pub struct Changes {
    /// Source files that now differ or are gone, and new files that do not look generated.
    pub edits: BTreeSet<PathBuf>,
    /// The other changes, which `patch` takes only by name.
    pub generated: BTreeSet<PathBuf>,
    /// Files in which a step, too, may have had a hand.
    pub ambiguous: BTreeSet<PathBuf>,
    /// Whether an edit is surely a person's, and not the last work of a killed build.
    pub has_certain_edit: bool,
    /// Whether the tree may no longer be as the build left it.
    pub is_disturbed: bool,
}

impl Changes {
    pub fn of(dirs: &PortDirs) -> Self {
        if Baseline::read(dirs).is_none() {
            return Self { is_disturbed: true, ..Self::default() };
        }
        let area = Area::read(&dirs.tree());
        let mut changes = Self { is_disturbed: area.record.is_guess, ..Self::default() };
        let relative = |key| Path::new(key).iter().skip(1).collect::<PathBuf>();
        let is_file = |stamp: Option<&Stamp>| stamp.is_some_and(|stamp| !stamp.is_dir());
        let changed = area.changed();
        for key in &changed {
            let (path, was_file) = (relative(key), is_file(area.record.files.get(key)));
            let exists = is_file(area.present.get(key));
            let is_edit = if is_file(Stamp::of(&dirs.source().join(&path)).as_ref()) {
                if !differs_from_source(dirs, &path) {
                    continue;
                }
                changes.is_disturbed = true;
                true
            } else {
                changes.is_disturbed = true;
                // No patch can change a file that the build made.

                exists && !was_file && !looks_generated(dirs, &area.path(key))
            };
            if is_edit {
                if area.is_certain(key) {
                    changes.has_certain_edit = true;
                } else {
                    changes.ambiguous.insert(path.clone());
                }
                changes.edits.insert(path);
            } else if exists {
                changes.generated.insert(path);
            }
        }
        for path in area.record.ambiguous.iter().map(relative) {
            let is_source = Stamp::of(&dirs.source().join(&path)).is_some();
            if is_source && !changes.edits.contains(&path) && differs_from_source(dirs, &path) {
                changes.generated.insert(path.clone());
            }
            changes.ambiguous.insert(path);
        }
        changes
    }

    /// Whatever erases or trusts the tree asks this first.
    pub fn refuse_unsaved(&self, dirs: &PortDirs) -> Result<()> {
        if !self.has_certain_edit {
            return Ok(());
        }
        Err(Problem::new(format!("`{}` has edits that are not saved", dirs.tree().display()))
            .note(listed(self.edits.iter().map(|path| path.display()), 8))
            .help(
                "keep them with `loongsmith patch PORT`, or drop them with `loongsmith patch PORT --discard`",
            ))
    }
}

/// These files of the build tree are in a patch now, and count as edited only if they change again.
pub fn accept<'a>(dirs: &PortDirs, paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let mut area = Area::load(&dirs.tree())?;
    for path in paths {
        area.accept(&area.key(&dirs.tree().join(path)));
    }
    area.save()
}

fn has_other_contents(dirs: &PortDirs, path: &Path) -> bool {
    Contents::of(&dirs.tree().join(path)) != Contents::of(&dirs.source().join(path))
}

/// Whether a patch would have something to say of this file. Of its mode, git keeps only the owner's `x`.
pub fn differs_from_source(dirs: &PortDirs, path: &Path) -> bool {
    let [ours, theirs] = [dirs.tree(), dirs.source()].map(|top| {
        Stamp::of(&top.join(path)).filter(|stamp| !stamp.is_dir()).map(|stamp| stamp.mode & 0o100)
    });
    ours != theirs || has_other_contents(dirs, path)
}

/// The source files that a finished build has with other contents, less those that builds commonly make again.
pub fn changed_sources(dirs: &PortDirs) -> Vec<String> {
    let mut changed = Vec::new();
    for (key, original) in snapshot::take(&dirs.source()) {
        let path: PathBuf = Path::new(&key).iter().skip(1).collect();
        let file = dirs.tree().join(&path);
        if Stamp::of(&file).is_some_and(|stamp| !stamp.is_copy_of(&original))
            && has_other_contents(dirs, &path)
            && !path.ends_with("config.guess")
            && !path.ends_with("config.sub")
            && !looks_generated(dirs, &file)
        {
            changed.push(path.to_string_lossy().into_owned());
        }
    }
    changed
}
