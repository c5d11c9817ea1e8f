//! What a visitor is given.

use std::io::{self, Read};

use crate::{error::Error, meter::Meter, stream::drain};

/// Called for each entry, in the archive's order. An error that it returns ends the reading.
pub type Visitor<'a, E> = &'a mut dyn FnMut(Entry) -> Result<(), E>;

pub struct Entry<'a, 'data> {
    /// As stored, in whatever encoding. It may be absolute, or hold `..`.
    pub name: &'a [u8],
    pub kind: EntryKind<'a, 'data>,
    pub mode: u32,
    /// Seconds since 1970. A zip's times have no zone, and are left out.
    pub modified: Option<u64>,
    /// For reading an archive inside this entry.
    pub meter: &'a Meter,
}

pub enum EntryKind<'a, 'data> {
    /// What the visitor leaves unread is still checked for damage.
    File(&'a mut EntryReader<'data>),
    Directory,
    Symlink(&'a [u8]),
    /// The target is the name of an earlier entry.
    HardLink(&'a [u8]),
    /// The entries after it can still be read.
    Unreadable(Error),
}

/// Exactly the bytes of one file. It remembers a failure, which some decompressors would not repeat.
pub struct EntryReader<'a> {
    reader: &'a mut dyn Read,
    left: u64,
    failure: Option<Error>,
}

impl EntryReader<'_> {
    pub fn bytes_left(&self) -> u64 {
        self.left
    }

    /// Whether the archive around the file is damaged. That error then takes the place of the visitor's result.
    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }
}

impl Read for EntryReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let failure = match self.reader.take(self.left).read(buffer) {
            Ok(0) if self.left > 0 && !buffer.is_empty() => Error::damaged("the archive ends early"),
            Ok(read) => {
                self.left -= read as u64;
                return Ok(read);
            }
            Err(error) => error.into(),
        };
        Err(self.failure.insert(failure).clone().into())
    }
}

/// What a format's header says of an entry.
pub struct Header<'a> {
    pub name: &'a [u8],
    pub mode: u32,
    pub modified: Option<u64>,
    pub meter: &'a Meter,
}

impl Header<'_> {
    pub fn visit<E>(&self, kind: EntryKind, visit: Visitor<E>) -> Result<(), E> {
        visit(Entry { name: self.name, kind, mode: self.mode, modified: self.modified, meter: self.meter })
    }

    /// Visits the next `size` bytes of `reader` as a file, and then reads past them.
    pub fn visit_file<E: From<Error>>(
        &self,
        reader: &mut dyn Read,
        size: u64,
        visit: Visitor<E>,
    ) -> Result<(), E> {
        self.meter.expect_bytes(size)?;
        let mut file = EntryReader { reader, left: size, failure: None };
        let visited = self.visit(EntryKind::File(&mut file), visit);
        if let Some(failure) = file.failure {
            return Err(failure.in_member(self.name).into());
        }
        visited?;
        Ok(drain(&mut file).map_err(|error| error.in_member(self.name))?)
    }
}
