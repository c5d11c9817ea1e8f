//! Static archives, and Debian packages, which have the same outer format.

use object::read::archive::ArchiveFile;

use crate::{bytes::Bytes, error::Error, meter::Meter};

pub struct ArMember<'a> {
    pub name: &'a [u8],
    pub role: ArRole,
    /// `None` in a thin archive, which only names files, relative to itself.
    pub bytes: Option<Bytes>,
    pub meter: &'a Meter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ArRole {
    /// A member of a static archive.
    Object,
    /// The tar of the files that a Debian package installs.
    DebData,
    /// Any other member of a Debian package.
    DebMetadata,
}

pub fn read_ar<E: From<Error>>(
    bytes: &Bytes,
    meter: &Meter,
    mut visit: impl FnMut(ArMember) -> Result<(), E>,
) -> Result<(), E> {
    let archive = ArchiveFile::parse(&**bytes).map_err(Error::damaged)?;
    let meter = &meter.nested()?;
    let (mut is_deb, mut has_data) = (false, false);
    for (index, member) in archive.members().enumerate() {
        let member = member.map_err(Error::damaged)?;
        let (name, (offset, size)) = (member.name(), member.file_range());
        meter.count_member(name)?;
        is_deb |= index == 0 && name == b"debian-binary";
        let role = if !is_deb {
            ArRole::Object
        } else if name.starts_with(b"data.tar") {
            has_data = true;
            ArRole::DebData
        } else {
            ArRole::DebMetadata
        };
        let cut_off = || Error::damaged("the archive ends early").in_member(name);
        let bytes = if member.is_thin() { None } else { Some(bytes.part(offset, size).ok_or_else(cut_off)?) };
        visit(ArMember { name, role, bytes, meter })?;
    }
    if is_deb && !has_data {
        return Err(Error::damaged("the package has no `data.tar`").into());
    }
    // Only the index shows that an archive was cut exactly between two members.
    for symbol in archive.symbols().map_err(Error::damaged)?.into_iter().flatten() {
        if symbol.map_err(Error::damaged)?.offset().0 >= bytes.len() as u64 {
            return Err(Error::damaged("the archive's index lists members past its end").into());
        }
    }
    Ok(())
}
