//! What the supervisor kept of a LoongArch program as it died.

use std::{ops::Range, sync::Arc};

use tempfile::TempDir;

#[derive(Debug, Clone)]
pub struct Snapshot {
    /// The general registers of the thread that faulted.
    pub registers: [u64; 32],
    pub pc: u64,
    /// Those that its registers or its stack point into.
    pub files: Vec<MappedFile>,
    /// The top of its stack and the code at `pc`, each piece with its address.
    pub(crate) memory: Vec<(u64, Vec<u8>)>,
    /// It holds the copies of the files.
    pub(crate) dir: Arc<TempDir>,
}

#[derive(Debug, Clone)]
pub struct MappedFile {
    pub range: Range<u64>,
    /// Of the range's start, in the file.
    pub offset: u64,
    /// As the job saw it.
    pub path: String,
    /// The name of its copy.
    pub(crate) copy: u64,
}

impl Snapshot {
    pub fn read<const SIZE: usize>(&self, address: u64) -> Option<[u8; SIZE]> {
        self.memory.iter().find_map(|(start, bytes)| {
            bytes.get(usize::try_from(address.checked_sub(*start)?).ok()?..)?.first_chunk().copied()
        })
    }

    pub fn file_at(&self, address: u64) -> Option<&MappedFile> {
        self.files.iter().find(|file| file.range.contains(&address))
    }

    /// The file as it was at the crash. There is none of one that was deleted, too large, or not for LoongArch.
    pub fn contents(&self, file: &MappedFile) -> Option<Vec<u8>> {
        read_plain(&self.dir, &file.copy.to_string())
    }
}

/// The job could write to the supervisor's directory too, so no link is followed.
pub(crate) fn read_plain(dir: &TempDir, name: &str) -> Option<Vec<u8>> {
    let path = dir.path().join(name);
    if path.symlink_metadata().ok()?.is_file() { fs_err::read(path).ok() } else { None }
}
