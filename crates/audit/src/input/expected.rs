//! Tells a damaged binary from a file that never was one.

use loongsmith_archive::{Format, ends_as_zip, is_tar_name};

/// What a checkout without Git LFS has in the place of each large file.
pub const LFS_POINTER: &[u8] = b"version https://git-lfs.";

/// What a file's name says that it is. A name never lets a file pass: it only shows that unknown content is damage.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExpectedKind {
    /// An object or a library. A linker script may have such a name too.
    Code,
    Archive,
}

impl ExpectedKind {
    pub fn of(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let (_, extension) = name.rsplit_once('.')?;
        if unversioned.ends_with(".so") || ["o", "a", "ko", "node"].contains(&extension) {
            Some(Self::Code)
        } else if is_tar_name(&name) || ["whl", "jar", "zip", "deb", "rpm", "iso"].contains(&extension) {
            Some(Self::Archive)
        } else {
            None
        }
    }
}

/// Whether content of no known format is a binary whose start was damaged or cut off.
pub fn is_damaged_binary(head: &[u8], name: &str) -> bool {
    const ELF: &[u8] = b"\x7fELF\x02\x01\x01";
    let cut_magic = !head.is_empty() && ELF.starts_with(head);
    let same_as_elf = head.iter().zip(ELF).filter(|(a, b)| a == b).count();
    let loongarch_header = same_as_elf >= 3 && head.get(18..24) == Some(b"\x02\x01\x01\0\0\0");
    let text = head.len() >= 8 && head.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace());
    cut_magic
        || loongarch_header
        || match ExpectedKind::of(name) {
            // A linker script is text, but so is what a failed download or checkout leaves.
            Some(ExpectedKind::Code) => {
                !text || head.starts_with(LFS_POINTER) || matches!(head.trim_ascii_start(), [b'<' | b'{', ..])
            }
            Some(ExpectedKind::Archive) => true,
            None => false,
        }
}

/// Whether `bytes` are an ELF file or an archive.
pub fn may_hold_code(bytes: &[u8]) -> bool {
    !matches!(Format::of(bytes, ""), Format::Unknown | Format::Inert | Format::ZipPrefix)
        || ends_as_zip(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_shows_damage_only_where_the_content_cannot_be_right() {
        assert!(is_damaged_binary(b"", "libz.so.1.3"));
        assert!(is_damaged_binary(b"\x7fEL", "tool"));
        assert!(is_damaged_binary(b"<html>404</html>", "demo.WHL"));
        assert!(!is_damaged_binary(b"/* GNU ld script */\r\n", "libc.so"));
        assert!(!is_damaged_binary(b"", "__init__.py"));
        assert!(!is_damaged_binary(b"\x88\x01", "demo.tar.gz.sig"));
    }
}
