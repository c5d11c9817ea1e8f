//! One directory that loongsmith writes, and the record of how it was left.

use std::{
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use loongsmith_base::{Result, files};
use serde::{Deserialize, Serialize};

use super::{
    generated::{is_build_product, is_in_build_directory, looks_generated},
    snapshot::{self, Contents, SECOND, Snapshot, Stamp, Time},
};
use crate::workspace::PortDirs;

/// The directory of the records, beside the areas.
const RECORDS: &str = ".loongsmith-snapshots";
/// How long after its last heartbeat a killed run may still have written, on a loaded machine.
const MAX_KILL_DELAY: Time = 2 * SECOND;
/// How the names of the steps' logs begin.
const STEP_LOG: &str = "step-";

/// Who changed an area since its last snapshot.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Writer {
    #[default]
    Loongsmith,
    /// A build step, which may run for long enough that a person edits beside it.
    Step,
    Unknown,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// The inode and birth time of the records' directory. A copy of the workspace has others, and new `ctime`s.
    identity: Option<(u64, Option<SystemTime>)>,
    pub files: Snapshot,
    /// Files that are as recorded, but that a person may have written.
    pub ambiguous: BTreeSet<OsString>,
    /// Files that are as recorded and look like a program's, but that appeared while a person could write them too.
    pub unattributed: BTreeSet<OsString>,
    /// Who is writing while the heartbeat exists.
    pub writer: Writer,
    /// Files that a person had changed before the writer began. They stay that person's.
    pub foreign: BTreeSet<OsString>,
    /// A change up to this time may be the last work of a killed run.
    uncertain_until: Time,
    /// Whether the record was lost, and this one is made up from file times.
    pub is_guess: bool,
}

/// Its paths begin with the area's own name.
pub struct Area {
    pub dir: PathBuf,
    /// The directory that holds the area.
    pub parent: PortDirs,
    pub record: Record,
    pub present: Snapshot,
    is_repaired: bool,
}

fn records(dir: &Path) -> PathBuf {
    dir.with_file_name(RECORDS)
}

fn record_file(dir: &Path) -> PathBuf {
    records(dir).join(dir.file_name().unwrap_or_default())
}

fn stored_record(dir: &Path) -> Option<Record> {
    postcard::from_bytes(&std::fs::read(record_file(dir)).ok()?).ok()
}

fn identity(dir: &Path) -> Option<(u64, Option<SystemTime>)> {
    records(dir).metadata().ok().map(|metadata| (metadata.ino(), metadata.created().ok()))
}

fn mtime(file: &Path) -> Option<Time> {
    Stamp::of(file).map(|stamp| stamp.mtime)
}

impl Area {
    /// Like [`Self::read`], and saves the repair. The caller holds the workspace's lock.
    pub fn load(dir: &Path) -> Result<Self> {
        let mut area = Self::read(dir);
        if area.is_repaired {
            area.finish()?;
        }
        Ok(area)
    }

    /// Reads the record, and repairs it in memory if it is lost, was copied, or belongs to a run that was killed.
    pub fn read(dir: &Path) -> Self {
        let stored = stored_record(dir);
        let (is_lost, parent) = (stored.is_none(), PortDirs(dir.parent().unwrap_or(dir).to_owned()));
        let (record, present) = (stored.unwrap_or_default(), snapshot::take(dir));
        let mut area = Self { dir: dir.to_owned(), parent, record, present, is_repaired: false };
        if is_lost {
            if !area.present.is_empty() {
                area.guess();
                area.is_repaired = true;
            }
            return area;
        }
        let (is_copy, killed_at) = (area.record.identity != identity(dir), mtime(&area.heartbeat()));
        if is_copy {
            for (path, recorded) in &mut area.record.files {
                if let Some(copy) = area.present.get(path).filter(|stamp| stamp.is_copy_of(recorded)) {
                    *recorded = *copy;
                }
            }
        }
        if let Some(killed_at) = killed_at {
            area.absorb(killed_at);
            area.record.uncertain_until = killed_at.saturating_add(MAX_KILL_DELAY);
        }
        area.is_repaired = is_copy || killed_at.is_some();
        area
    }

    /// A file that exists while a writer is at work, and whose `mtime` says when it was last alive.
    pub fn heartbeat(&self) -> PathBuf {
        record_file(&self.dir).with_extension("heartbeat")
    }

    pub fn save(&mut self) -> Result<()> {
        fs_err::create_dir_all(records(&self.dir))?;
        self.record.identity = identity(&self.dir);
        let bytes = postcard::to_stdvec(&self.record).map_err(std::io::Error::other)?;
        Ok(files::write(&record_file(&self.dir), bytes)?)
    }

    /// Saves the record as that of an area in which nobody is at work.
    pub fn finish(&mut self) -> Result<()> {
        self.save()?;
        Ok(files::remove(&self.heartbeat())?)
    }

    /// An area that is made afresh ends with another record being written. What is older than that is not a later edit.
    fn guess(&mut self) {
        let (dirs, dir) = (self.parent.clone(), self.dir.clone());
        let mut until = None;
        if dir == dirs.source() || dir == dirs.patches() {
            until = mtime(&dirs.prepared());
        } else if dir == dirs.checkpoint() {
            until = mtime(&dirs.checkpoint_record());
        } else if [dirs.tree(), dirs.prefix(), dirs.state()].contains(&dir) {
            until = mtime(&dirs.built());
        }
        if dir == dirs.tree() {
            // Listing the sources lets a removed one show.
            for path in snapshot::take(&dirs.source()).keys() {
                let file = dir.iter().chain(Path::new(path).iter().skip(1)).collect::<PathBuf>();
                self.record.files.insert(self.key(&file), Stamp::default());
            }
            self.record.writer = Writer::Step;
            if until.is_none() {
                self.record.writer = Writer::Unknown;
                self.record.uncertain_until =
                    self.present.values().map(|stamp| stamp.ctime).max().unwrap_or(0);
                until = mtime(&dirs.baseline());
            }
        }
        // The last file and the record after it often share one tick of the clock.
        self.absorb(until.map_or(Time::MIN, |time| time.saturating_add(1)));
        self.record.is_guess = true;
    }

    pub fn key(&self, file: &Path) -> OsString {
        file.strip_prefix(&self.parent.0).unwrap_or(file).into()
    }

    pub fn path(&self, key: &OsStr) -> PathBuf {
        self.parent.0.join(key)
    }

    /// What was added, changed or removed since the record was made.
    pub fn changed(&self) -> BTreeSet<OsString> {
        let recorded = &self.record.files;
        let differing =
            self.present.iter().filter(|(key, now)| !recorded.get(*key).is_some_and(|old| old.matches(now)));
        let removed = recorded.iter().filter(|(key, _)| !self.present.contains_key(*key));
        differing.chain(removed).map(|(key, _)| key.clone()).collect()
    }

    /// For a file that is gone, the latest time at which it can have been removed.
    fn changed_at(&self, key: &OsStr) -> Time {
        let nearest = Path::new(key).ancestors().find_map(|path| self.present.get(path.as_os_str()));
        nearest.map_or(Time::MAX - 1, |stamp| stamp.ctime)
    }

    /// Whether a changed file is surely a person's work, and not that of a run that was just being killed.
    pub fn is_certain(&self, key: &OsStr) -> bool {
        self.changed_at(key) > self.record.uncertain_until
    }

    /// Takes a file as it is now for loongsmith's own.
    pub fn accept(&mut self, key: &OsStr) {
        self.record.ambiguous.remove(key);
        self.record.unattributed.remove(key);
        match self.present.get(key) {
            Some(stamp) => self.record.files.insert(key.to_owned(), *stamp),
            None => self.record.files.remove(key),
        };
    }

    /// Takes the changes that were made before `until` for the writer's.
    pub fn absorb(&mut self, until: Time) {
        let began = self.heartbeat().metadata().and_then(|file| file.created()).ok();
        for key in self.changed() {
            if self.changed_at(&key) < until && !self.record.foreign.contains(&key) {
                let is_moved_in = self.is_moved_in(&key, began);
                self.accept(&key);
                if is_moved_in || self.is_ambiguous(&key) {
                    self.record.ambiguous.insert(key);
                } else if self.is_unattributed(&key) {
                    self.record.unattributed.insert(key);
                }
            }
        }
    }

    /// Whether a file is new here, but older than the step. Whatever it looks like, the step has not made it.
    fn is_moved_in(&self, key: &OsStr, began: Option<SystemTime>) -> bool {
        // A file with several names is not lost with this one.
        let is_older = |file: Metadata| {
            file.nlink() == 1 && !file.is_dir() && file.created().is_ok_and(|born| Some(born) < began)
        };
        self.record.writer == Writer::Step
            && !self.record.files.contains_key(key)
            && self.path(key).symlink_metadata().is_ok_and(is_older)
    }

    /// Whether a step may have written a file, and so may a person beside it.
    fn is_unattributed(&self, key: &OsStr) -> bool {
        let (dirs, file) = (&self.parent, self.path(key));
        let Some(stamp) = self.present.get(key).filter(|stamp| !stamp.is_dir()) else { return false };
        // The watch over steps that succeeded ends as loongsmith's in the prefix.
        if self.record.writer != Writer::Step {
            self.dir == dirs.prefix()
        } else if let Ok(path) = file.strip_prefix(dirs.tree()) {
            !Stamp::of(&dirs.source().join(path)).is_some_and(|source| stamp.is_copy_of(&source))
        } else if let Ok(name) = file.strip_prefix(dirs.logs()) {
            !name.to_string_lossy().starts_with(STEP_LOG)
        } else {
            self.dir != dirs.checkpoint()
        }
    }

    /// Whether a file that changed while the writer was at work may as well be a person's.
    fn is_ambiguous(&self, key: &OsStr) -> bool {
        let (dirs, file) = (&self.parent, self.path(key));
        if self.present.get(key).is_none_or(Stamp::is_dir) {
            return false;
        }
        let is_text = || !looks_generated(dirs, &file);
        match (self.record.writer, file.strip_prefix(dirs.tree())) {
            (Writer::Unknown, _) => true,
            (Writer::Step, Ok(path)) if Stamp::of(&dirs.source().join(path)).is_some() => {
                Contents::of(&file) != Contents::of(&dirs.source().join(path))
                    && !is_in_build_directory(dirs, path)
            }
            (Writer::Step, Ok(_)) => !is_build_product(dirs, &file),
            (Writer::Step, Err(_)) if self.dir == dirs.prefix() => is_text(),
            _ => self.dir == dirs.logs() && is_text(),
        }
    }
}

/// Gives a record to each area of a port that has none. Call this before removing the port's other records, since their
/// times are what a lost one is made up from.
pub fn adopt(dirs: &PortDirs) -> Result<()> {
    for dir in dirs.areas() {
        if stored_record(&dir).is_none() {
            Area::load(&dir)?;
        }
    }
    Ok(())
}

/// Removes the records of the areas in `parent`, once those are gone.
pub fn forget(parent: &Path) -> Result<()> {
    Ok(files::remove(&parent.join(RECORDS))?)
}

/// Whether anything in `dir` has changed since loongsmith left it.
pub fn is_edited(dir: &Path) -> bool {
    let area = Area::read(dir);
    !area.present.is_empty() && !area.changed().is_empty()
}

/// Whether `dir` is known to be as loongsmith left it.
pub fn is_intact(dir: &Path) -> bool {
    let area = Area::read(dir);
    !area.present.is_empty() && !area.record.is_guess && area.changed().is_empty()
}
