//! Tells formats apart by their first bytes.

/// Enough for a tar header, and for a file system's superblock.
pub const HEAD: usize = 1536;
const TAR_BLOCK: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    Deflate,
    Gzip,
    Bzip2,
    Xz,
    Lzma,
    Zstd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Elf,
    Zip,
    /// A script or a Java module, which may have a zip or another payload after it.
    ZipPrefix,
    Ar,
    Tar,
    Cpio,
    Rpm,
    Compressed(Codec),
    /// LLVM's intermediate code, where an object was expected.
    Bitcode,
    /// Machine code for another operating system.
    OtherSystem(&'static str),
    /// A container that may hold ELF files, and that is not read here.
    Unsupported(&'static str),
    /// Known to hold no code.
    Inert,
    Unknown,
}

const MAGIC: &[(&[u8], Format)] = &[
    (b"\x7fELF", Format::Elf),
    (b"PK\x03\x04", Format::Zip),
    (b"PK\x05\x06", Format::Zip),
    (b"#!", Format::ZipPrefix),
    (b"JM\x01\x00", Format::ZipPrefix),
    (b"!<arch>\n", Format::Ar),
    (b"!<thin>\n", Format::Ar),
    (b"\xed\xab\xee\xdb", Format::Rpm),
    (b"\x1f\x8b\x08", Format::Compressed(Codec::Gzip)),
    (b"\xfd7zXZ\0", Format::Compressed(Codec::Xz)),
    (b"\x28\xb5\x2f\xfd", Format::Compressed(Codec::Zstd)),
    // The skippable frame that pzstd starts with.
    (b"\x50\x2a\x4d\x18", Format::Compressed(Codec::Zstd)),
    (b"BC\xc0\xde", Format::Bitcode),
    (b"\xcf\xfa\xed\xfe", Format::OtherSystem("Mach-O")),
    (b"MZ\x90\0", Format::OtherSystem("Windows PE")),
    (b"\0asm", Format::OtherSystem("WebAssembly")),
    (b"7z\xbc\xaf\x27\x1c", Format::Unsupported("a 7z archive")),
    (b"Rar!\x1a\x07", Format::Unsupported("a RAR archive")),
    (b"hsqs", Format::Unsupported("a SquashFS image")),
    (b"LZIP\x01", Format::Unsupported("lzip data")),
    (b"\x04\x22\x4d\x18", Format::Unsupported("LZ4 data")),
    (b"\x89LZO\0", Format::Unsupported("LZO data")),
    (b"\x02\x21\x4c\x18", Format::Unsupported("LZ4 data")),
    (b"\x1f\x9d\x90", Format::Unsupported("the data of `compress`")),
    (b"QFI\xfb", Format::Unsupported("a qcow2 image")),
    (b"go object ", Format::Unsupported("an object of the Go compiler")),
    (b"MZ\0\0", Format::Unsupported("an EFI program, such as a kernel")),
    // The `._name` files that macOS adds to archives.
    (b"\x00\x05\x16\x07", Format::Inert),
];

/// Disk images, whose magic numbers come after the room for a boot loader.
const LATER_MAGIC: &[(usize, &[u8], &str)] = &[
    (510, b"\x55\xaaEFI PART", "a disk image"),
    (1024, b"\xe2\xe1\xf5\xe0", "an EROFS image"),
    // With the two usual states, and the usual behaviour on errors.
    (1080, b"\x53\xef\x01\0\x01\0", "an ext file system"),
    (1080, b"\x53\xef\0\0\x01\0", "an ext file system"),
];

/// What follows bzip2's header: a block, or the end of an empty stream.
const BZIP2_BLOCKS: [&[u8]; 2] = [b"1AY&SY", b"\x17rE8P\x90"];

impl Format {
    pub fn of(head: &[u8], name: &str) -> Self {
        // First, because a tar starts with a member's name, which can look like anything.
        if has_tar_checksum(head) {
            Self::Tar
        } else if let Some(&(_, format)) = MAGIC.iter().find(|(magic, _)| head.starts_with(magic)) {
            format
        } else if head.get(257..265).is_some_and(|magic| magic == b"ustar\x0000" || magic == b"ustar  \0") {
            Self::Tar
        } else if head.starts_with(b"BZh")
            && head.get(4..10).is_some_and(|magic| BZIP2_BLOCKS.contains(&magic))
        {
            Self::Compressed(Codec::Bzip2)
        } else if head.starts_with(b"07070") && head.get(..110).is_some_and(is_hex) {
            Self::Cpio
        } else if head.starts_with(b"\x5d\0\0") && name.ends_with(".lzma") {
            // This format has no magic number to speak of.
            Self::Compressed(Codec::Lzma)
        } else if let Some((.., what)) = LATER_MAGIC
            .iter()
            .find(|(at, magic, _)| head.get(*at..).is_some_and(|rest| rest.starts_with(magic)))
        {
            Self::Unsupported(what)
        } else if head.starts_with(&[0; TAR_BLOCK]) && is_tar_name(&name.to_ascii_lowercase()) {
            // An empty tar is all zeros. Only reading on tells it from one whose start was lost.
            Self::Tar
        } else {
            Self::Unknown
        }
    }
}

fn is_hex(bytes: &[u8]) -> bool {
    bytes.iter().all(u8::is_ascii_hexdigit)
}

fn has_tar_checksum(head: &[u8]) -> bool {
    let Some(block) = head.get(..TAR_BLOCK) else { return false };
    let field = &block[148..156];
    let sum = |bytes: &[u8]| bytes.iter().map(|&byte| u32::from(byte)).sum::<u32>();
    let stated = str::from_utf8(field)
        .ok()
        .and_then(|text| u32::from_str_radix(text.trim_matches([' ', '\0']), 8).ok());
    block.contains(&0) && stated == Some(sum(block) - sum(field) + sum(b"        "))
}

/// `name` is in lower case.
pub fn is_tar_name(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(stem, extension)| {
        ["tar", "tgz", "txz", "tzst", "tbz2"].contains(&extension)
            || (stem.ends_with(".tar") && ["gz", "xz", "zst", "bz2", "lzma", "br"].contains(&extension))
    })
}

/// Whether `bytes` end with a zip's end record.
pub fn ends_as_zip(bytes: &[u8]) -> bool {
    let tail = &bytes[bytes.len().saturating_sub(22 + 0xffff)..];
    memchr::memmem::rfind_iter(tail, b"PK\x05\x06").any(|at| match tail[at..].split_first_chunk::<22>() {
        Some((record, comment)) => usize::from(u16::from_le_bytes([record[20], record[21]])) == comment.len(),
        None => false,
    })
}
