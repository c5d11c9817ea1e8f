//! Static archives, and Debian packages, which have the same outer format.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use object::read::archive::ArchiveFile;

use super::{Place, ReadError, bytes::Bytes, format::Format, walker::Walker};

impl Walker<'_, '_> {
    pub(super) fn ar(self, bytes: &Bytes, outer: &Place) -> Result<(), ReadError> {
        let archive = ArchiveFile::parse(&**bytes)?;
        let place = outer.opened()?;
        let static_archive = Some(place.path.as_str().into());
        let (mut is_deb, mut has_data) = (false, false);
        for (index, member) in archive.members().enumerate() {
            let member = member?;
            let name = String::from_utf8_lossy(member.name());
            if name.len() > super::tar::MAX_NAME {
                return Err(ReadError::damaged("a member's name is longer than any path"));
            }
            is_deb |= index == 0 && name == "debian-binary";
            let mut inner = place.member(index, &name)?;
            if self.shared.excludes(&inner.path) {
                continue;
            }
            if !is_deb {
                inner.archive.clone_from(&static_archive);
            }
            if member.is_thin() {
                self.settle(&inner, self.thin_member(member.name(), outer, &inner))?;
                continue;
            }
            let (offset, size) = member.file_range();
            let Some(content) = bytes.part(offset, size) else {
                return Err(ReadError::Damaged(format!("the archive ends early, in `{name}`")));
            };
            let result = if is_deb && name.starts_with("data.tar") {
                has_data = true;
                // People know a package's files by where they install, not by its wrapping.
                let format = Format::of(&content, &name);
                inner.path.clone_from(&place.path);
                self.deb_data(format, &content, &inner)
            } else {
                self.bytes(content, &inner)
            };
            self.settle(&inner, result)?;
        }
        if is_deb && !has_data {
            return Err(ReadError::damaged("the package has no `data.tar`"));
        }
        // Only the index shows that an archive was cut exactly between two members.
        for symbol in archive.symbols()?.into_iter().flatten() {
            if symbol?.offset().0 >= bytes.len() as u64 {
                return Err(ReadError::damaged("the archive's index lists members past its end"));
            }
        }
        Ok(())
    }

    fn deb_data(self, format: Format, mut content: &[u8], place: &Place) -> Result<(), ReadError> {
        match format {
            Format::Compressed(codec) => {
                let place = place.opened()?;
                self.tar(&mut codec.decode(content, &place)?, &place)
            }
            _ => self.tar(&mut content, place),
        }
    }

    /// A thin archive only names its members, relative to itself.
    fn thin_member(self, name: &[u8], archive: &Place, member: &Place) -> Result<(), ReadError> {
        let Some(folder) = archive.disk.as_deref().and_then(Path::parent) else {
            return Err(ReadError::Unsupported("a thin archive that is itself packed".into()));
        };
        let path = folder.join(OsStr::from_bytes(name));
        if !path.metadata()?.is_file() {
            return Err(ReadError::damaged("a thin archive's member is not a plain file"));
        }
        self.file(&path, member)
    }
}
