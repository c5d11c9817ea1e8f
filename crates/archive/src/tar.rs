//! Tar archives.

use std::{
    cell::Cell,
    io::{self, Read},
};

use tar::EntryType;

use crate::{
    entry::{EntryKind, Header, Visitor},
    error::Error,
    meter::Meter,
    stream::drain,
};

const BLOCK: u64 = 512;
/// The most bytes between one member's data and the next's. The `tar` crate holds long names in memory whole.
const MAX_HEADER: u64 = 4 << 20;
/// The type of a directory in an incremental archive, whose data lists its files.
const GNU_DUMPDIR: u8 = b'D';

pub fn read_tar<E: From<Error>>(reader: &mut dyn Read, meter: &Meter, visit: Visitor<E>) -> Result<(), E> {
    let (position, bound) = (Cell::new(0), Cell::new(MAX_HEADER));
    let mut archive = tar::Archive::new(Bounded { reader, position: &position, bound: &bound });
    // Whatever follows a block of zeros would otherwise go unseen.
    archive.set_ignore_zeros(true);
    let mut end_of_data = 0;
    for entry in archive.entries().map_err(Error::from)? {
        let mut entry = entry.map_err(Error::from)?;
        bound.set(u64::MAX);
        visit_entry(&mut entry, meter, visit)?;
        drain(&mut entry)?;
        end_of_data = position.get().next_multiple_of(BLOCK);
        bound.set(end_of_data + MAX_HEADER);
    }
    // The `tar` crate takes a cut between two members for the end.
    if position.get() < end_of_data + BLOCK {
        return Err(Error::damaged("the tar archive has no end marker").into());
    }
    Ok(())
}

fn visit_entry<E: From<Error>>(
    entry: &mut tar::Entry<impl Read>,
    meter: &Meter,
    visit: Visitor<E>,
) -> Result<(), E> {
    let (name, stored) = (entry.path_bytes().into_owned(), entry.header());
    let header =
        Header { name: &name, mode: stored.mode().unwrap_or(0), modified: stored.mtime().ok(), meter };
    let (kind, size) = (stored.entry_type(), entry.size());
    let target = entry.link_name_bytes().unwrap_or_default().into_owned();
    meter.count_member(&name)?;
    if kind == EntryType::GNUSparse {
        // Its holes come from no decompressor, so nothing else counts them.
        meter.count_bytes(size)?;
    }
    match (kind, size) {
        (EntryType::XGlobalHeader, _) => Ok(()),
        _ if kind.as_byte() == GNU_DUMPDIR => header.visit(EntryKind::Directory, visit),
        (EntryType::Directory, 0) => header.visit(EntryKind::Directory, visit),
        // Version 7 had no type for directories.
        (EntryType::Regular, 0) if name.ends_with(b"/") => header.visit(EntryKind::Directory, visit),
        (EntryType::Symlink, 0) => header.visit(EntryKind::Symlink(&target), visit),
        (EntryType::Link, 0) => header.visit(EntryKind::HardLink(&target), visit),
        // POSIX has a member of an unknown type unpacked as a plain file.
        (EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse, _) | (_, 1..) => {
            if is_pax_sparse(entry).map_err(Error::from)? {
                let error = Error::Unsupported("a sparse member of a pax archive".into());
                return header.visit(EntryKind::Unreadable(error), visit);
            }
            header.visit_file(entry, size, visit)
        }
        // Devices, pipes and volume labels.
        _ => Ok(()),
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
            return Err(Error::damaged("a tar header is larger than 4 MiB").into());
        }
        let read = self.reader.read(buffer)?;
        self.position.set(self.position.get() + read as u64);
        Ok(read)
    }
}
