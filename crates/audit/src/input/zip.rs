//! Zips, jars and wheels. The `zip` crate reads the directory; members are unpacked here, straight from the mapped
//! bytes, so that any number of threads can do it.

use std::{
    io::{self, Cursor, Read},
    sync::Arc,
};

use zip::ZipArchive;

use super::{
    Place, ReadError, Shared,
    bytes::Bytes,
    codec::Codec,
    format::Format,
    walker::{Walker, drain, load, read_head},
};
use crate::{
    rules::{wheel_record, wheel_tag},
    wheel::{Hasher, Wheel},
};

const STORED: u16 = 0;

impl Walker<'_, '_> {
    pub(super) fn zip(self, bytes: &Bytes, outer: &Place) -> Result<(), ReadError> {
        let mut archive = ZipArchive::new(Cursor::new(bytes.clone())).map_err(ReadError::damaged)?;
        // In a zip that was cut off, the crate may settle on the directory of a zip that is stored inside it.
        if bytes.starts_with(b"PK") && archive.offset() != 0 {
            return Err(ReadError::damaged("the zip's directory is missing"));
        }
        let mut place = outer.opened()?;
        let mut members = Vec::new();
        for index in 0..archive.len() {
            let name = archive.name_for_index(index).unwrap_or_default().to_owned();
            // Many tools write UTF-8 without saying so. `RECORD` is still held to the name that an installer decodes.
            let as_utf8 = archive
                .by_index_raw(index)
                .ok()
                .and_then(|entry| String::from_utf8(entry.name_raw().into()).ok());
            let inner = place.member(index, as_utf8.as_ref().unwrap_or(&name))?;
            match Member::find(&mut archive, bytes, index) {
                Ok(member) if name.ends_with('/') && member.size == 0 => {}
                Ok(member) => members.push((member, inner)),
                Err(error) => self.settle(&inner, Err(error))?,
            }
        }
        place.meter.expect(members.iter().fold(0, |sum, (member, _)| member.size.saturating_add(sum)))?;

        let names: Vec<_> = archive.file_names().filter(|name| !name.ends_with('/')).collect();
        let text_of = |name: &str| {
            let (member, inner) = members.iter().find(|(member, _)| member.name == name)?;
            let mut text = Vec::new();
            // If it is damaged, that is reported when its turn comes.
            member.open(inner, None).ok()?.take(Wheel::MAX_METADATA).read_to_end(&mut text).ok()?;
            Some(String::from_utf8_lossy(&text).into_owned())
        };
        place.wheel = Wheel::read(outer.name(), &names, text_of).map(Arc::new);
        if let Some(wheel) = &place.wheel {
            self.shared.report(outer, |file| {
                wheel_tag::check_wheel(wheel, self.shared.options.glibc, file);
                wheel_record::check_names(wheel, &names, file);
            });
        }

        for (member, mut inner) in members {
            inner.wheel.clone_from(&place.wheel);
            if !self.shared.excludes(&inner.path) {
                self.settle(&inner, self.zip_member(member, &inner))?;
            }
        }
        // The crate keeps one member of each name, and believes the count in the end record.
        if directory_length(bytes, archive.central_directory_start()) != archive.len() {
            return Err(ReadError::damaged("the zip's directory repeats a name, or miscounts its members"));
        }
        Ok(())
    }

    fn zip_member(self, member: Member, place: &Place) -> Result<(), ReadError> {
        let head = read_head(&mut member.open(place, None)?)?;
        let budget = &self.shared.budget;
        match Format::of(&head, place.name()) {
            Format::Elf => {
                if member.method != STORED {
                    place.room(member.size)?;
                }
                self.spawn(budget.reserve(member.size), place, move |shared, place| {
                    let bytes = member.read(shared, place, |reader| match member.method {
                        STORED => Ok(member.packed.clone()),
                        _ => load(Vec::new(), reader, Some(member.size), place),
                    })?;
                    shared.examine(&bytes, place)
                });
                Ok(())
            }
            // Only its checksum shows that it was not an ELF file before some damage.
            Format::Unknown => {
                let is_link = member.is_link;
                self.spawn(budget.reserve(0), place, move |shared, place| {
                    member.read(shared, place, |_| Ok(()))
                });
                // A link holds the path of its target, whatever it is called.
                if is_link { Ok(()) } else { self.other(Format::Unknown, &head, place) }
            }
            _ => member.read(self.shared, place, |reader| self.stream(reader, Some(member.size), place)),
        }
    }
}

fn directory_length(bytes: &[u8], start: u64) -> usize {
    let mut rest = bytes.get(start as usize..).unwrap_or_default();
    let mut length = 0;
    while let Some(header) = rest.first_chunk::<46>().filter(|header| header.starts_with(b"PK\x01\x02")) {
        let size = |at: usize| usize::from(u16::from_le_bytes([header[at], header[at + 1]]));
        rest = rest.get(46 + size(28) + size(30) + size(32)..).unwrap_or_default();
        length += 1;
    }
    length
}

struct Member {
    name: String,
    packed: Bytes,
    method: u16,
    size: u64,
    crc: u32,
    is_link: bool,
}

impl Member {
    fn find(archive: &mut ZipArchive<Cursor<Bytes>>, bytes: &Bytes, index: usize) -> Result<Self, ReadError> {
        let entry = archive.by_index_raw(index).map_err(ReadError::damaged)?;
        if entry.encrypted() {
            return Err(ReadError::Unsupported("an encrypted member".into()));
        }
        let packed = bytes.part(entry.data_start(), entry.compressed_size());
        let packed = packed.ok_or_else(|| ReadError::damaged("the member ends past the end of the zip"))?;
        // The crate names only the methods that it was built to decode itself.
        #[allow(deprecated)]
        let method = entry.compression().to_u16();
        let (size, crc, is_link) = (entry.size(), entry.crc32(), entry.is_symlink());
        Ok(Self { name: entry.name().to_owned(), packed, method, size, crc, is_link })
    }

    fn open(&self, place: &Place, hasher: Option<Hasher>) -> Result<Verified<'_>, ReadError> {
        let packed = &*self.packed;
        let inner: Box<dyn Read> = match self.method {
            STORED => Box::new(packed),
            8 => Box::new(Codec::Deflate.decode(packed, place)?),
            12 => Box::new(Codec::Bzip2.decode(packed, place)?),
            14 if packed.len() >= 9 => {
                // A version and a length come before the properties; the `.lzma` format has the size after them.
                let header = [&packed[4..9], &self.size.to_le_bytes()].concat();
                Box::new(Codec::Lzma.decode(Cursor::new(header).chain(&packed[9..]), place)?)
            }
            93 => Box::new(Codec::Zstd.decode(packed, place)?),
            95 => Box::new(Codec::Xz.decode(packed, place)?),
            other => return Err(ReadError::Unsupported(format!("a member packed with zip method {other}"))),
        };
        Ok(Verified { member: self, inner, read: 0, crc: flate2::Crc::new(), hasher })
    }

    /// Lets `consume` read the member, then holds all of it against the zip's checksum and a wheel's `RECORD`.
    fn read<T>(
        &self,
        shared: &Shared,
        place: &Place,
        consume: impl FnOnce(&mut dyn Read) -> Result<T, ReadError>,
    ) -> Result<T, ReadError> {
        if self.method == STORED {
            // Members can overlap, so even these can add up to far more than the file.
            place.meter.count(self.size)?;
        }
        let recorded = place.wheel.as_ref().and_then(|wheel| wheel.recorded(&self.name));
        let mut reader = self.open(place, recorded.and_then(|entry| entry.hasher()))?;
        let value = consume(&mut reader)?;
        drain(&mut reader)?;
        if let (Some(recorded), Some(hasher)) = (recorded, reader.hasher) {
            shared.report(place, |file| {
                wheel_record::check_member(recorded, self.size, &hasher.finish(), file)
            });
        }
        Ok(value)
    }
}

/// A member's content, which ends in an error unless it has the size and checksum that the directory states.
struct Verified<'a> {
    member: &'a Member,
    inner: Box<dyn Read + 'a>,
    read: u64,
    crc: flate2::Crc,
    hasher: Option<Hasher>,
}

impl Read for Verified<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.read += count as u64;
        self.crc.update(&buffer[..count]);
        if let Some(hasher) = &mut self.hasher {
            hasher.update(&buffer[..count]);
        }
        let ended = count == 0 && !buffer.is_empty();
        if self.read > self.member.size || (ended && self.read < self.member.size) {
            return Err(ReadError::damaged("the member's size is not what the zip states").into());
        }
        if ended && self.crc.sum() != self.member.crc {
            return Err(ReadError::damaged("the member does not match its checksum").into());
        }
        Ok(count)
    }
}
