//! cpio archives of the `newc` format, and the variant that RPM packages carry.

use std::{collections::HashMap, io::Read};

use crate::{
    entry::{EntryKind, Header, Visitor},
    error::Error,
    meter::{MAX_NAME, Meter},
    stream::{drain, exactly},
};

pub const FILE_TYPE: u32 = 0o170_000;
pub const PLAIN_FILE: u32 = 0o100_000;
pub const SYMLINK: u32 = 0o120_000;
const DIRECTORY: u32 = 0o040_000;

#[derive(Clone)]
pub struct CpioMember {
    pub name: Vec<u8>,
    pub mode: u32,
    pub size: u64,
    pub modified: Option<u64>,
    /// Set for a file that may have hard links.
    pub inode: Option<u32>,
}

/// Reads up to the trailer. RPM packages with huge files, and those of format 6, refer to `listed` by index.
pub fn read_cpio<E: From<Error>>(
    reader: &mut dyn Read,
    meter: &Meter,
    listed: &[CpioMember],
    visit: Visitor<E>,
) -> Result<(), E> {
    // Of a set of hard links only one has the data, usually the last, so the others wait for the end.
    let (mut waiting, mut name_of_inode) = (Vec::new(), HashMap::new());
    loop {
        let member = read_header(reader, listed)?;
        let (header, size) = (member.header(meter), member.size);
        meter.count_member(header.name)?;
        if header.name == b"TRAILER!!!" {
            break;
        }
        match member.mode & FILE_TYPE {
            PLAIN_FILE if size == 0 && member.inode.is_some() => waiting.push(member),
            PLAIN_FILE => {
                header.visit_file(reader, size, visit)?;
                if member.inode.is_some() {
                    name_of_inode.insert(member.inode, member.name);
                }
            }
            SYMLINK if size <= MAX_NAME as u64 => {
                header.visit(EntryKind::Symlink(&exactly(reader, size)?), visit)?
            }
            DIRECTORY if size == 0 => header.visit(EntryKind::Directory, visit)?,
            _ => drain(&mut reader.take(size))?,
        }
        exactly(reader, size.wrapping_neg() % 4)?;
    }
    for member in waiting {
        match name_of_inode.get(&member.inode) {
            Some(target) => member.header(meter).visit(EntryKind::HardLink(target), visit)?,
            None => member.header(meter).visit_file(reader, 0, visit)?,
        }
    }
    Ok(())
}

impl CpioMember {
    fn header<'a>(&'a self, meter: &'a Meter) -> Header<'a> {
        Header { name: &self.name, mode: self.mode, modified: self.modified, meter }
    }
}

fn read_header(reader: &mut dyn Read, listed: &[CpioMember]) -> Result<CpioMember, Error> {
    let bad = || Error::damaged("a cpio header is not valid");
    let hex_field = |fields: &[u8], index: usize| {
        let digits = str::from_utf8(&fields[index * 8..][..8]).ok();
        digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()).ok_or_else(bad)
    };
    match &exactly(reader, 6)?[..] {
        b"070701" | b"070702" => {
            let fields = exactly(reader, 13 * 8)?;
            let field = |index| hex_field(&fields, index);
            let (inode, mode, links, modified, size) =
                (field(0)?, field(1)?, field(4)?, field(5)?, field(6)?);
            let name_size = u64::from(field(11)?);
            if name_size > MAX_NAME as u64 {
                return Err(bad());
            }
            let mut name = exactly(reader, (110 + name_size).next_multiple_of(4) - 110)?;
            name.truncate(memchr::memchr(0, &name).unwrap_or(name.len()));
            let inode = (links > 1).then_some(inode);
            Ok(CpioMember { name, mode, size: size.into(), modified: Some(modified.into()), inode })
        }
        b"07070X" => listed.get(hex_field(&exactly(reader, 10)?, 0)? as usize).cloned().ok_or_else(bad),
        b"070707" => Err(Error::Unsupported("a cpio archive of the old portable format".into())),
        _ => Err(bad()),
    }
}
