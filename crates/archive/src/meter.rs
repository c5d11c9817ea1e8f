//! The limits on what one file may unpack to.

use std::{
    io::{self, Read},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use crate::{bytes::Bytes, error::Error};

/// Linux's `PATH_MAX`.
pub const MAX_NAME: usize = 4096;

/// How much one file on disk may unpack to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Archives and compression layers, one inside another.
    pub depth: usize,
    /// Members at all levels.
    pub members: u64,
    /// Bytes of one member that has to be held in memory.
    pub member_bytes: u64,
    /// Bytes out of all decompressors.
    pub total_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 12, members: 1_000_000, member_bytes: 4 << 30, total_bytes: 32 << 30 }
    }
}

/// Holds one file to its [`Limits`]. Each layer of the file has a clone, and all clones share the totals.
#[derive(Clone, Default)]
pub struct Meter {
    totals: Arc<Totals>,
    depth: usize,
    /// Bytes of the enclosing archives that are in memory.
    held: u64,
}

#[derive(Default)]
struct Totals {
    limits: Limits,
    members: AtomicU64,
    bytes: AtomicU64,
    stopped: AtomicBool,
}

impl Meter {
    pub fn new(limits: Limits) -> Self {
        Self { totals: Arc::new(Totals { limits, ..Totals::default() }), depth: 0, held: 0 }
    }

    /// The meter for what lies one layer further in.
    pub fn nested(&self) -> Result<Self, Error> {
        if self.depth >= self.totals.limits.depth {
            return Err(Error::TooDeep(self.totals.limits.depth));
        }
        Ok(Self { depth: self.depth + 1, ..self.clone() })
    }

    /// The meter for what lies inside `archive`, which stays in memory meanwhile.
    pub fn holding(&self, archive: &Bytes) -> Self {
        Self { held: self.held + archive.len() as u64, ..self.clone() }
    }

    /// Reads `reader` into memory. A declared `size` that is too large is refused before any of it is read.
    pub fn load(&self, reader: &mut dyn Read, size: Option<u64>) -> Result<Bytes, Error> {
        let (size, mut bytes) = (size.unwrap_or(0), Vec::new());
        let room = self.room(size)?;
        let capacity = usize::try_from(size).unwrap_or(usize::MAX);
        bytes.try_reserve_exact(capacity).map_err(|error| Error::System(error.to_string()))?;
        reader.take(room.saturating_add(1)).read_to_end(&mut bytes)?;
        self.room(bytes.len() as u64)?;
        Ok(Bytes::new(bytes))
    }

    /// True once, for the first thread to report that a limit was passed.
    pub fn first_stop(&self) -> bool {
        !self.totals.stopped.swap(true, Relaxed)
    }

    /// How many more bytes may be held in memory, if that is at least `wanted`.
    fn room(&self, wanted: u64) -> Result<u64, Error> {
        let limit = self.totals.limits.member_bytes;
        let room = limit.saturating_sub(self.held);
        if wanted > room { Err(Error::TooLarge(limit)) } else { Ok(room) }
    }

    pub(crate) fn count_member(&self, name: &[u8]) -> Result<(), Error> {
        if name.len() > MAX_NAME {
            return Err(Error::damaged("a member's name is longer than any path"));
        }
        if self.totals.members.fetch_add(1, Relaxed) >= self.totals.limits.members {
            return Err(Error::TooManyMembers(self.totals.limits.members));
        }
        Ok(())
    }

    /// Refuses a declared size that would pass the limit, before any of it is unpacked.
    pub(crate) fn expect_bytes(&self, bytes: u64) -> Result<(), Error> {
        if self.totals.bytes.load(Relaxed).saturating_add(bytes) > self.totals.limits.total_bytes {
            return Err(Error::TooManyBytes(self.totals.limits.total_bytes));
        }
        Ok(())
    }

    pub(crate) fn count_bytes(&self, bytes: u64) -> Result<(), Error> {
        self.expect_bytes(bytes)?;
        self.totals.bytes.fetch_add(bytes, Relaxed);
        Ok(())
    }
}

/// A decompressor's output, counted against the limit.
pub struct Metered<R>(pub R, pub Meter);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1.count_bytes(read as u64)?;
        Ok(read)
    }
}
