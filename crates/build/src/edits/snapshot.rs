//! The metadata of everything in a directory: cheap enough to take for every build.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use loongsmith_base::Sha256;
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

/// Nanoseconds since 1970, by the file system's clock.
pub type Time = i64;

pub const SECOND: Time = 1_000_000_000;

/// How the names of loongsmith's locks and half-written files begin.
const OWN_PREFIX: &[u8] = b".loongsmith-";

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub mode: u32,
    pub size: u64,
    pub mtime: Time,
    /// No program can set this, so it shows an edit that kept the size and `mtime`, and when the edit was made.
    pub ctime: Time,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::new)
    }

    fn new(metadata: &Metadata) -> Self {
        let time = |seconds: i64, nanoseconds| seconds.saturating_mul(SECOND).saturating_add(nanoseconds);
        Self {
            mode: metadata.mode(),
            size: metadata.len(),
            mtime: time(metadata.mtime(), metadata.mtime_nsec()),
            ctime: time(metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub fn is_dir(&self) -> bool {
        FileType::from_raw_mode(self.mode) == FileType::Directory
    }

    /// A directory's size and times follow its entries, which have stamps of their own.
    pub fn matches(&self, other: &Self) -> bool {
        if self.is_dir() { self.mode == other.mode } else { self == other }
    }

    /// Whether this is `original` after `cp -a`, or after `tar`, which may drop the fractions of a second.
    pub fn is_copy_of(&self, original: &Self) -> bool {
        (self.mode, self.size) == (original.mode, original.size)
            && [original.mtime, original.mtime / SECOND * SECOND].contains(&self.mtime)
    }
}

/// Stamps by their paths from the directory's parent. The directory itself is among them, and may be a file or a link.
pub type Snapshot = BTreeMap<OsString, Stamp>;

pub fn take(dir: &Path) -> Snapshot {
    let parent = dir.parent().unwrap_or(dir);
    let describe = |entry: walkdir::DirEntry| {
        Some((entry.path().strip_prefix(parent).ok()?.into(), Stamp::new(&entry.metadata().ok()?)))
    };
    walkdir::WalkDir::new(dir)
        .follow_root_links(false)
        .into_iter()
        .filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(OWN_PREFIX))
        .flatten()
        .filter_map(describe)
        .collect()
}

#[derive(Debug, PartialEq, Eq)]
pub enum Contents {
    File(Sha256),
    Link(PathBuf),
}

impl Contents {
    /// `None` for anything else: opening a pipe would block.
    pub fn of(path: &Path) -> Option<Self> {
        match std::fs::read_link(path) {
            Ok(target) => Some(Self::Link(target)),
            Err(_) if path.is_file() => Sha256::of_file(path).ok().map(Self::File),
            Err(_) => None,
        }
    }
}
