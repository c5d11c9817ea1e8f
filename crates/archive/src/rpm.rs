//! RPM packages.

use std::{
    collections::HashMap,
    io::{BufReader, Read},
};

use sha2::{Digest, Sha256};

use crate::{
    cpio::{CpioMember, FILE_TYPE, PLAIN_FILE, SYMLINK, read_cpio},
    entry::Visitor,
    error::Error,
    format::{Codec, Format},
    meter::{MAX_NAME, Meter},
    stream::{Inspect, drain, exactly, read_head},
};

const LEAD: usize = 96;
/// rpm's own bound on a header.
const MAX_HEADER: u64 = 256 << 20;

const TAG_ARCH: u32 = 1022;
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

/// Returns the package's name for its CPU.
pub fn read_rpm<E: From<Error>>(
    reader: &mut dyn Read,
    meter: &Meter,
    visit: Visitor<E>,
) -> Result<String, E> {
    exactly(reader, LEAD as u64)?;
    let signature = RpmHeader::read(reader)?;
    exactly(reader, signature.store.len().wrapping_neg() as u64 % 8)?;
    let header = RpmHeader::read(reader)?;
    // rpm's zstd, LZMA and plain payloads have no checksum of their own.
    let mut hash = Sha256::new();
    let mut payload = Inspect(reader, |bytes: &[u8]| hash.update(bytes));
    read_payload(&mut payload, meter, &header.files().unwrap_or_default(), visit)?;
    drain(&mut payload)?;
    let actual = format!("{:x}", hash.finalize());
    let stated: Vec<_> = TAGS_PAYLOAD_SHA256.iter().filter_map(|&tag| header.strings(tag)?.next()).collect();
    if !stated.is_empty() && !stated.contains(&actual.as_bytes()) {
        return Err(Error::damaged("the package's payload does not match its checksum").into());
    }
    let architecture = header.strings(TAG_ARCH).and_then(|mut names| names.next());
    Ok(String::from_utf8_lossy(architecture.unwrap_or_default()).into_owned())
}

fn read_payload<E: From<Error>>(
    reader: &mut dyn Read,
    meter: &Meter,
    listed: &[CpioMember],
    visit: Visitor<E>,
) -> Result<(), E> {
    let head = read_head(reader).map_err(Error::from)?;
    let mut payload = head.as_slice().chain(reader);
    let codec = match Format::of(&head, "") {
        Format::Compressed(codec) => codec,
        _ if head.starts_with(b"\x5d\0\0") => Codec::Lzma,
        _ => return read_cpio(&mut payload, meter, listed, visit),
    };
    let meter = meter.nested()?;
    let mut plain = BufReader::new(codec.decode(payload, &meter)?);
    read_cpio(&mut plain, &meter, listed, visit)?;
    Ok(drain(&mut plain)?)
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// One of a package's two headers: entries of tag, type, offset and count, and the data that they point to.
struct RpmHeader {
    index: Vec<u8>,
    store: Vec<u8>,
}

impl RpmHeader {
    fn read(reader: &mut dyn Read) -> Result<Self, Error> {
        let intro = exactly(reader, 16)?;
        let (index_size, store_size) = (16 * big_endian(&intro[8..12]), big_endian(&intro[12..]));
        if !intro.starts_with(b"\x8e\xad\xe8\x01") || index_size + store_size > MAX_HEADER {
            return Err(Error::damaged("an RPM header is not valid"));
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
    fn files(&self) -> Option<Vec<CpioMember>> {
        let sizes = self.numbers(TAG_LONG_FILE_SIZES, 8)?;
        let directories: Vec<_> = self.strings(TAG_DIR_NAMES)?.collect();
        let names = self.numbers(TAG_DIR_INDEXES, 4)?.zip(self.strings(TAG_BASE_NAMES)?);
        let identities = self.numbers(TAG_FILE_INODES, 4)?.zip(self.numbers(TAG_FILE_FLAGS, 4)?);
        let mut files: Vec<CpioMember> = Vec::new();
        let mut last_link = HashMap::new();
        let mut name_bytes = 0;
        for (((directory, base), size), (mode, (inode, flags))) in
            names.zip(sizes).zip(self.numbers(TAG_FILE_MODES, 2)?.zip(identities))
        {
            let directory = directories.get(directory as usize)?;
            let (name, mode) =
                ([directory.strip_prefix(b"/").unwrap_or(directory), base].concat(), mode as u32);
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
            let size = if [PLAIN_FILE, SYMLINK].contains(&(mode & FILE_TYPE)) { size } else { 0 };
            files.push(CpioMember { name, mode, size, modified: None, inode: Some(inode as u32) });
        }
        Some(files)
    }
}
