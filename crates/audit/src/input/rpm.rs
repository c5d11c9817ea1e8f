//! RPM packages, and the cpio archives that they carry.

use std::io::{self, Read};

use sha2::{Digest, Sha256};

use super::{
    Place, ReadError,
    codec::{Codec, skip_zeros},
    format::Format,
    tar::MAX_NAME,
    walker::{Walker, drain, read_head},
};

const LEAD: usize = 96;
/// rpm's own bound on a header.
const MAX_HEADER: u64 = 256 << 20;

const TAG_FILE_MODES: u32 = 1030;
const TAG_FILE_INODES: u32 = 1096;
const TAG_DIR_INDEXES: u32 = 1116;
const TAG_BASE_NAMES: u32 = 1117;
const TAG_DIR_NAMES: u32 = 1118;
const TAG_FILE_FLAGS: u32 = 1037;
const TAG_LONG_FILE_SIZES: u32 = 5008;
/// Of the payload as it is packed, and of its content. rpm has written them since 4.14 and 4.16.
const TAGS_PAYLOAD_SHA256: [u32; 2] = [5092, 5097];
/// A file that the package owns but does not carry.
const GHOST: u64 = 1 << 6;

const FILE_TYPE: u64 = 0o170_000;
const PLAIN_FILE: u64 = 0o100_000;
const LINK: u64 = 0o120_000;

/// A member's name and size. Packages with huge files, and those of format 6, keep these in the header alone.
pub struct Listed {
    name: String,
    mode: u64,
    size: u64,
}

impl Walker<'_, '_> {
    pub(super) fn rpm(self, reader: &mut dyn Read, place: &Place) -> Result<(), ReadError> {
        exactly(reader, LEAD as u64)?;
        let signature = Header::read(reader)?;
        exactly(reader, signature.store.len().wrapping_neg() as u64 % 8)?;
        let header = Header::read(reader)?;
        // rpm's zstd, LZMA and plain payloads have no checksum of their own.
        let mut payload = Hashed { reader, hash: Sha256::new() };
        self.rpm_payload(&mut payload, place, header.files().as_deref())?;
        drain(&mut payload)?;
        let actual = format!("{:x}", payload.hash.finalize());
        let stated: Vec<_> =
            TAGS_PAYLOAD_SHA256.iter().filter_map(|&tag| header.strings(tag)?.next()).collect();
        if !stated.is_empty() && !stated.contains(&actual.as_bytes()) {
            return Err(ReadError::damaged("the package's payload does not match its checksum"));
        }
        Ok(())
    }

    fn rpm_payload(
        self,
        reader: &mut dyn Read,
        place: &Place,
        listed: Option<&[Listed]>,
    ) -> Result<(), ReadError> {
        let head = read_head(reader)?;
        let mut payload = head.as_slice().chain(reader);
        let codec = match Format::of(&head, "") {
            Format::Compressed(codec) => codec,
            _ if head.starts_with(b"\x5d\0\0") => Codec::Lzma,
            _ => return self.cpio(&mut payload, place, listed),
        };
        let place = place.opened()?;
        self.cpio(&mut codec.decode(payload, &place)?, &place, listed)
    }

    pub(super) fn cpio(
        self,
        reader: &mut dyn Read,
        place: &Place,
        listed: Option<&[Listed]>,
    ) -> Result<(), ReadError> {
        let mut reader = io::BufReader::new(reader);
        for index in 0.. {
            let (name, mode, size) = cpio_header(&mut reader, listed)?;
            let member = place.member(index, &name)?;
            if name == "TRAILER!!!" {
                break;
            }
            // Of a set of hard links, only the last has the data.
            if mode & FILE_TYPE == PLAIN_FILE && size > 0 {
                self.streamed_member(&mut reader, size, &member)?;
            } else {
                place.meter.expect(size)?;
                drain(&mut reader.by_ref().take(size))?;
            }
            exactly(&mut reader, size.wrapping_neg() % 4)?;
        }
        // An initramfs is often several archives in a row.
        if skip_zeros(&mut reader)? {
            let next = place.member(usize::MAX, "(next archive)")?;
            return self.stream(&mut reader, None, &next);
        }
        Ok(())
    }
}

struct Hashed<'a> {
    reader: &'a mut dyn Read,
    hash: Sha256,
}

impl Read for Hashed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.reader.read(buffer)?;
        self.hash.update(&buffer[..read]);
        Ok(read)
    }
}

fn cpio_header(reader: &mut dyn Read, listed: Option<&[Listed]>) -> Result<(String, u64, u64), ReadError> {
    let bad = || ReadError::damaged("a cpio header is not valid");
    let field = |fields: &[u8], index: usize| {
        let digits = str::from_utf8(&fields[index * 8..][..8]).ok();
        digits.and_then(|digits| u64::from_str_radix(digits, 16).ok()).ok_or_else(bad)
    };
    match &exactly(reader, 6)?[..] {
        b"070701" | b"070702" => {
            let fields = exactly(reader, 13 * 8)?;
            let name_size = field(&fields, 11)?;
            if name_size > MAX_NAME as u64 {
                return Err(bad());
            }
            let name = exactly(reader, (110 + name_size).next_multiple_of(4) - 110)?;
            Ok((until_nul(&name), field(&fields, 1)?, field(&fields, 6)?))
        }
        b"07070X" => {
            let index = field(&exactly(reader, 10)?, 0)?;
            let file = listed.and_then(|files| files.get(index as usize)).ok_or_else(bad)?;
            Ok((file.name.clone(), file.mode, file.size))
        }
        b"070707" => Err(ReadError::Unsupported("a cpio archive of the old portable format".into())),
        _ => Err(bad()),
    }
}

fn exactly(reader: &mut dyn Read, size: u64) -> Result<Vec<u8>, ReadError> {
    let mut bytes = Vec::new();
    if reader.take(size).read_to_end(&mut bytes)? as u64 != size {
        return Err(ReadError::damaged("the archive ends early"));
    }
    Ok(bytes)
}

fn until_nul(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// One of a package's two headers: entries of tag, type, offset and count, and the data that they point to.
struct Header {
    index: Vec<u8>,
    store: Vec<u8>,
}

impl Header {
    fn read(reader: &mut dyn Read) -> Result<Self, ReadError> {
        let intro = exactly(reader, 16)?;
        let (index_size, store_size) = (16 * big_endian(&intro[8..12]), big_endian(&intro[12..]));
        if !intro.starts_with(b"\x8e\xad\xe8\x01") || index_size + store_size > MAX_HEADER {
            return Err(ReadError::damaged("an RPM header is not valid"));
        }
        Ok(Self { index: exactly(reader, index_size)?, store: exactly(reader, store_size)? })
    }

    fn entry(&self, tag: u32) -> Option<(&[u8], usize)> {
        let entry = self.index.chunks_exact(16).find(|entry| entry.starts_with(&tag.to_be_bytes()))?;
        Some((self.store.get(big_endian(&entry[8..12]) as usize..)?, big_endian(&entry[12..]) as usize))
    }

    fn numbers(&self, tag: u32, width: usize) -> Option<impl Iterator<Item = u64>> {
        self.entry(tag).map(|(data, count)| data.chunks_exact(width).take(count).map(big_endian))
    }

    fn strings(&self, tag: u32) -> Option<impl Iterator<Item = &[u8]>> {
        let plausible = |name: &&[u8]| name.len() <= MAX_NAME;
        self.entry(tag)
            .map(|(data, count)| data.split(|&byte| byte == 0).take(count.min(1 << 20)).take_while(plausible))
    }

    /// The files, with the size that each has in the payload.
    fn files(&self) -> Option<Vec<Listed>> {
        let sizes = self.numbers(TAG_LONG_FILE_SIZES, 8)?;
        let folders: Vec<_> = self.strings(TAG_DIR_NAMES)?.collect();
        let names = self.numbers(TAG_DIR_INDEXES, 4)?.zip(self.strings(TAG_BASE_NAMES)?);
        let identities = self.numbers(TAG_FILE_INODES, 4)?.zip(self.numbers(TAG_FILE_FLAGS, 4)?);
        let mut files: Vec<Listed> = Vec::new();
        let mut last_link = std::collections::HashMap::new();
        let mut name_bytes = 0;
        for (((folder, base), size), (mode, (inode, flags))) in
            names.zip(sizes).zip(self.numbers(TAG_FILE_MODES, 2)?.zip(identities))
        {
            let name = until_nul(&[folders.get(folder as usize)?, base].concat());
            name_bytes += name.len() as u64;
            if name_bytes > MAX_HEADER {
                return None;
            }
            if mode & FILE_TYPE == PLAIN_FILE
                && flags & GHOST == 0
                && let Some(earlier) = last_link.insert(inode, files.len())
            {
                files[earlier].size = 0;
            }
            let size = if [PLAIN_FILE, LINK].contains(&(mode & FILE_TYPE)) { size } else { 0 };
            files.push(Listed { name: name.trim_start_matches('/').to_owned(), mode, size });
        }
        Some(files)
    }
}
