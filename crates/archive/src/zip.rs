//! Zips, jars and wheels. The `zip` crate reads the directory; members are unpacked here, straight from the mapped
//! bytes, so that any number of threads can do it.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use crate::{
    bytes::Bytes,
    entry::{EntryKind, Header, Visitor},
    error::Error,
    format::Codec,
    meter::{MAX_NAME, Meter},
    stream::{drain, exactly, read_head},
};

const STORED: u16 = 0;

pub struct Zip {
    pub members: Vec<ZipMember>,
    /// Damage that leaves `members` readable, but not the whole list.
    pub directory_error: Option<Error>,
}

impl Zip {
    pub fn open(bytes: &Bytes, meter: &Meter) -> Result<Self, Error> {
        let mut archive = ZipArchive::new(Cursor::new(bytes.clone())).map_err(Error::damaged)?;
        // In a zip that was cut off, the crate may settle on the directory of a zip that is stored inside it.
        if bytes.starts_with(b"PK") && archive.offset() != 0 {
            return Err(Error::damaged("the zip's directory is missing"));
        }
        let (meter, mut members) = (meter.nested()?, Vec::new());
        for index in 0..archive.len() {
            let member = ZipMember::find(&mut archive, bytes, index, &meter);
            meter.count_member(&member.name)?;
            members.push(member);
        }
        meter.expect_bytes(members.iter().fold(0, |sum, member| member.size.saturating_add(sum)))?;
        // The crate keeps one member of each name, and believes the count in the end record.
        let miscounted = directory_length(bytes, archive.central_directory_start()) != archive.len();
        let directory_error = miscounted
            .then(|| Error::damaged("the zip's directory repeats a name, or miscounts its members"));
        Ok(Self { members, directory_error })
    }

    pub(crate) fn visit<E: From<Error>>(self, visit: Visitor<E>) -> Result<(), E> {
        if let Some(error) = self.directory_error {
            return Err(error.into());
        }
        for member in &self.members {
            let header =
                Header { name: &member.name, mode: member.mode, modified: None, meter: &member.meter };
            let named = |error: Error| error.in_member(&member.name);
            let mut reader = member.open().map_err(named)?;
            if member.name.starts_with(b"__MACOSX/") {
                // Finder's metadata is no part of the tree.
            } else if member.name.ends_with(b"/") {
                header.visit(EntryKind::Directory, visit)?;
            } else if member.is_symlink && member.size <= MAX_NAME as u64 {
                header
                    .visit(EntryKind::Symlink(&exactly(&mut reader, member.size).map_err(named)?), visit)?;
            } else {
                header.visit_file(&mut reader, member.size, visit)?;
            }
            drain(&mut reader).map_err(named)?;
        }
        Ok(())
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

pub struct ZipMember {
    /// As stored, since many tools write UTF-8 or GBK without saying so, but with `/` between its parts.
    pub name: Vec<u8>,
    /// In the encoding that the zip declares, as Python's installers read it.
    pub decoded_name: String,
    pub size: u64,
    pub is_symlink: bool,
    pub meter: Meter,
    packed: Result<Bytes, Error>,
    method: u16,
    mode: u32,
    crc: u32,
}

impl ZipMember {
    fn find(archive: &mut ZipArchive<Cursor<Bytes>>, bytes: &Bytes, index: usize, meter: &Meter) -> Self {
        let (decoded_name, meter) =
            (archive.name_for_index(index).unwrap_or_default().to_owned(), meter.clone());
        let entry = match archive.by_index_raw(index) {
            Ok(entry) => entry,
            Err(error) => {
                let (name, packed) = (decoded_name.clone().into(), Err(Error::damaged(error)));
                return Self {
                    name,
                    decoded_name,
                    size: 0,
                    is_symlink: false,
                    meter,
                    packed,
                    method: STORED,
                    mode: 0,
                    crc: 0,
                };
            }
        };
        let name = match str::from_utf8(entry.name_raw()) {
            Ok(name) => name.replace('\\', "/").into(),
            // In GBK, the second byte of a character may be a backslash.
            Err(_) => entry.name_raw().to_vec(),
        };
        let packed = if entry.encrypted() {
            Err(Error::Unsupported("an encrypted member".into()))
        } else {
            let packed = bytes.part(entry.data_start(), entry.compressed_size());
            packed.ok_or_else(|| Error::damaged("the member ends past the end of the zip"))
        };
        // The crate names only the methods that it was built to decode itself.
        #[allow(deprecated)]
        let method = entry.compression().to_u16();
        let (size, is_symlink, mode) = (entry.size(), entry.is_symlink(), entry.unix_mode().unwrap_or(0));
        Self { name, decoded_name, size, is_symlink, meter, packed, method, mode, crc: entry.crc32() }
    }

    /// The first bytes, which tell the member's format.
    pub fn head(&self) -> Result<Vec<u8>, Error> {
        Ok(read_head(&mut self.decode()?)?)
    }

    /// The content, which ends in an error unless it has the size and checksum that the directory states.
    pub fn open(&self) -> Result<impl Read, Error> {
        if self.method == STORED {
            // Members can overlap, so even these can add up to far more than the file.
            self.meter.count_bytes(self.size)?;
        }
        self.decode()
    }

    /// The whole content, verified. A stored member is not copied.
    pub fn load(&self) -> Result<Bytes, Error> {
        if self.method == STORED {
            drain(&mut self.open()?)?;
            return self.packed.clone();
        }
        self.meter.load(&mut self.open()?, Some(self.size))
    }

    fn decode(&self) -> Result<Verified<'_>, Error> {
        let (packed, meter) = (self.packed.as_deref().map_err(Error::clone)?, &self.meter);
        let inner: Box<dyn Read> = match self.method {
            STORED => Box::new(packed),
            8 => Box::new(Codec::Deflate.decode(packed, meter)?),
            12 => Box::new(Codec::Bzip2.decode(packed, meter)?),
            14 if packed.len() >= 9 => {
                // A version and a length come before the properties; the `.lzma` format has the size after them.
                let header = [&packed[4..9], &self.size.to_le_bytes()].concat();
                Box::new(Codec::Lzma.decode(Cursor::new(header).chain(&packed[9..]), meter)?)
            }
            93 => Box::new(Codec::Zstd.decode(packed, meter)?),
            95 => Box::new(Codec::Xz.decode(packed, meter)?),
            other => return Err(Error::Unsupported(format!("a member packed with zip method {other}"))),
        };
        Ok(Verified { member: self, inner, read: 0, crc: flate2::Crc::new() })
    }
}

struct Verified<'a> {
    member: &'a ZipMember,
    inner: Box<dyn Read + 'a>,
    read: u64,
    crc: flate2::Crc,
}

impl Read for Verified<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.read += count as u64;
        self.crc.update(&buffer[..count]);
        let ended = count == 0 && !buffer.is_empty();
        if self.read > self.member.size || (ended && self.read < self.member.size) {
            return Err(Error::damaged("the member's size is not what the zip states").into());
        }
        if ended && self.crc.sum() != self.member.crc {
            return Err(Error::damaged("the member does not match its checksum").into());
        }
        Ok(count)
    }
}
