//! Tar archives.

use std::{
    cell::Cell,
    io::{self, Read},
};

use tar::EntryType;

use super::{Place, ReadError, walker::Walker};

const BLOCK: u64 = 512;
/// The most bytes between one member's data and the next's. The `tar` crate holds long names in memory whole.
const MAX_HEADER: u64 = 4 << 20;
/// Linux's `PATH_MAX`.
pub const MAX_NAME: usize = 4096;

impl Walker<'_, '_> {
    pub(super) fn tar(self, reader: &mut dyn Read, place: &Place) -> Result<(), ReadError> {
        let (position, bound) = (Cell::new(0), Cell::new(MAX_HEADER));
        let mut archive = tar::Archive::new(Bounded { reader, position: &position, bound: &bound });
        // Whatever follows a block of zeros would otherwise go unseen.
        archive.set_ignore_zeros(true);
        let mut end_of_data = 0;
        for (index, entry) in archive.entries()?.enumerate() {
            let mut entry = entry?;
            bound.set(u64::MAX);
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            if name.len() > MAX_NAME {
                return Err(ReadError::damaged("a member's name is longer than any path"));
            }
            let member = place.member(index, &name)?;
            let (kind, size) = (entry.header().entry_type(), entry.size());
            if kind == EntryType::GNUSparse {
                // Its holes come from no decompressor, so nothing else counts them.
                place.meter.count(size)?;
            }
            // POSIX has a member of an unknown type unpacked as a plain file.
            let holds_file = kind.is_file() || (size > 0 && !kind.is_pax_global_extensions());
            if holds_file && is_pax_sparse(&mut entry)? {
                self.settle(&member, Err(ReadError::Unsupported("a sparse member of a pax archive".into())))?;
            } else if holds_file {
                self.streamed_member(&mut entry, size, &member)?;
            }
            super::walker::drain(&mut entry)?;
            end_of_data = position.get().next_multiple_of(BLOCK);
            bound.set(end_of_data + MAX_HEADER);
        }
        if position.get() < end_of_data + BLOCK {
            return Err(ReadError::damaged("the tar archive has no end marker"));
        }
        Ok(())
    }
}

fn is_pax_sparse(entry: &mut tar::Entry<impl Read>) -> io::Result<bool> {
    let mut extensions = entry.pax_extensions()?.into_iter().flatten().flatten();
    Ok(extensions.any(|extension| extension.key_bytes().starts_with(b"GNU.sparse.")))
}

/// Tells how far the `tar` crate has read, and stops it at a bound.
struct Bounded<'a> {
    reader: &'a mut dyn Read,
    position: &'a Cell<u64>,
    bound: &'a Cell<u64>,
}

impl Read for Bounded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position.get() > self.bound.get() {
            return Err(ReadError::damaged("a tar header is larger than 4 MiB").into());
        }
        let read = self.reader.read(buffer)?;
        self.position.set(self.position.get() + read as u64);
        Ok(read)
    }
}
