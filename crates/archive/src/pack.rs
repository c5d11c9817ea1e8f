//! Writes tar archives that depend on nothing but their entries' names and contents.

use std::{
    io::{self, Read, Write},
    path::Path,
};

use tar::EntryType;

/// The time of every packed entry, and `SOURCE_DATE_EPOCH`: the start of 2025. Zips cannot hold a time before 1980.
pub const EPOCH: u64 = 1_735_689_600;

pub struct Packer<W: Write>(tar::Builder<W>);

impl<W: Write> Packer<W> {
    pub fn new(writer: W) -> Self {
        Self(tar::Builder::new(writer))
    }

    pub fn directory(&mut self, path: &Path) -> io::Result<()> {
        self.0.append_data(&mut header(0o755, 0, Some(EntryType::Directory)), path, io::empty())
    }

    pub fn symlink(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        self.0.append_link(&mut header(0o755, 0, Some(EntryType::Symlink)), path, target)
    }

    pub fn file(&mut self, path: &Path, executable: bool, size: u64, contents: impl Read) -> io::Result<()> {
        self.0.append_data(&mut header(if executable { 0o755 } else { 0o644 }, size, None), path, contents)
    }

    pub fn finish(self) -> io::Result<()> {
        self.0.into_inner()?.flush()
    }
}

/// Releases pin these bytes by checksum, so a file keeps NUL as its type flag.
fn header(mode: u32, size: u64, kind: Option<EntryType>) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_mtime(EPOCH);
    header.set_mode(mode);
    header.set_size(size);
    if let Some(kind) = kind {
        header.set_entry_type(kind);
    }
    header
}
