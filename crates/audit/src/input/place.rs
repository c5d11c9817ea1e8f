//! Where a file is among the inputs, and how much its outermost file has unpacked to.

use std::{
    io::{self, Read},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use super::ReadError;
use crate::{Limits, wheel::Wheel};

#[derive(Clone)]
pub struct Place {
    /// As displayed: `outer!inner!name`.
    pub path: String,
    /// The index of the input, then of each file and member on the way here. Reports are sorted by it.
    pub order: Vec<u64>,
    /// Set for a file that lies on disk as it is.
    pub disk: Option<PathBuf>,
    /// The wheel that it is a direct member of.
    pub wheel: Option<Arc<Wheel>>,
    /// The displayed path of the static archive that it is a direct member of.
    pub archive: Option<Arc<str>>,
    /// It is not an input, but a library that one needs.
    pub as_needed: bool,
    pub(super) depth: usize,
    /// Bytes of the containers around it that are held in memory.
    pub(super) held: u64,
    pub(super) meter: Arc<Meter>,
}

impl Place {
    pub(super) fn on_disk(path: String, disk: PathBuf, order: Vec<u64>, limits: Limits) -> Self {
        let meter = Arc::new(Meter { limits, ..Meter::default() });
        let (wheel, archive, disk) = (None, None, Some(disk));
        Self { path, order, disk, wheel, archive, as_needed: false, depth: 0, held: 0, meter }
    }

    /// The same place, seen through one more layer of packing.
    pub(super) fn opened(&self) -> Result<Self, ReadError> {
        let limit = self.meter.limits.depth;
        if self.depth >= limit {
            return Err(ReadError::TooDeep(limit));
        }
        Ok(Self { depth: self.depth + 1, disk: None, wheel: None, archive: None, ..self.clone() })
    }

    pub(super) fn member(&self, index: usize, name: &str) -> Result<Self, ReadError> {
        let limit = self.meter.limits.members;
        if self.meter.members.fetch_add(1, Relaxed) >= limit {
            return Err(ReadError::TooManyMembers(limit));
        }
        let mut member = self.clone();
        member.path = format!("{}!{}", self.path, name.strip_prefix("./").unwrap_or(name));
        member.order.push(index as u64);
        Ok(member)
    }

    /// The last part of the path.
    pub fn name(&self) -> &str {
        let own = self.disk.as_ref().and_then(|disk| disk.file_name()?.to_str());
        own.or_else(|| self.path.rsplit(['/', '!']).next()).unwrap_or_default()
    }

    /// How many more bytes may be held in memory here.
    pub(super) fn room(&self, wanted: u64) -> Result<u64, ReadError> {
        let limit = self.meter.limits.member_bytes;
        let room = limit.saturating_sub(self.held);
        if wanted > room { Err(ReadError::TooLarge(limit)) } else { Ok(room) }
    }
}

/// Counts what one file on disk unpacks to.
#[derive(Default)]
pub struct Meter {
    limits: Limits,
    members: AtomicU64,
    bytes: AtomicU64,
    stopped: AtomicBool,
}

impl Meter {
    /// Refuses a declared size that would pass the limit, before any of it is unpacked.
    pub fn expect(&self, bytes: u64) -> Result<(), ReadError> {
        let limit = self.limits.total_bytes;
        if self.bytes.load(Relaxed).saturating_add(bytes) > limit {
            return Err(ReadError::TooManyBytes(limit));
        }
        Ok(())
    }

    pub fn count(&self, bytes: u64) -> Result<(), ReadError> {
        self.expect(bytes)?;
        self.bytes.fetch_add(bytes, Relaxed);
        Ok(())
    }

    /// True once, for the first to report that a limit was passed.
    pub fn first_stop(&self) -> bool {
        !self.stopped.swap(true, Relaxed)
    }
}

/// A decompressor's output, counted against the limit.
pub struct Metered<R> {
    pub inner: R,
    pub meter: Arc<Meter>,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        self.meter.count(read as u64)?;
        Ok(read)
    }
}
