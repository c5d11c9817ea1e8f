//! The state of a tree's files, cheap enough to take before and after every build.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    os::unix::{ffi::OsStringExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

/// Writes what [`Listing::parse`] reads, for the folder `$1`.
pub const COMMAND: &str = r#"find "$1" ! -type d -printf '%s %T@ %m %P\0'"#;

/// Size, seconds, nanoseconds, and whether the owner may execute it.
pub type Stamp = (u64, i64, i64, bool);

/// A path from the top of the tree, as text that JSON can hold. A byte that is not UTF-8 is a NUL and two hex digits.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(String);

impl Key {
    pub fn of(path: &Path) -> Self {
        Self::of_bytes(path.as_os_str().as_encoded_bytes())
    }

    fn of_bytes(bytes: &[u8]) -> Self {
        let mut text = String::new();
        for chunk in bytes.utf8_chunks() {
            text += chunk.valid();
            text.extend(chunk.invalid().iter().map(|byte| format!("\0{byte:02x}")));
        }
        Self(text)
    }

    pub fn path(&self) -> PathBuf {
        let mut parts = self.0.split('\0');
        let mut bytes = Vec::from(parts.next().unwrap_or_default());
        for (digits, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
            bytes.extend(u8::from_str_radix(digits, 16).into_iter().chain(rest.bytes()));
        }
        OsString::from_vec(bytes).into()
    }
}

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Listing(pub BTreeMap<Key, Stamp>);

impl Listing {
    pub fn of(dir: &Path) -> Self {
        let describe = |entry: walkdir::DirEntry| {
            let about = entry.metadata().ok().filter(|about| !about.is_dir())?;
            let stamp = (about.len(), about.mtime(), about.mtime_nsec(), about.mode() & 0o100 != 0);
            Some((Key::of(entry.path().strip_prefix(dir).ok()?), stamp))
        };
        Self(walkdir::WalkDir::new(dir).min_depth(1).into_iter().flatten().filter_map(describe).collect())
    }

    /// The output of [`COMMAND`].
    pub fn parse(output: &[u8]) -> Option<Self> {
        let row = |row: &[u8]| {
            let mut fields = row.splitn(4, |&byte| byte == b' ');
            let mut text = || str::from_utf8(fields.next()?).ok();
            let (size, (seconds, fraction), mode) = (text()?, text()?.split_once('.')?, text()?);
            let is_executable = u32::from_str_radix(mode, 8).ok()? & 0o100 != 0;
            let stamp =
                (size.parse().ok()?, seconds.parse().ok()?, fraction.get(..9)?.parse().ok()?, is_executable);
            Some((Key::of_bytes(fields.next()?), stamp))
        };
        output.strip_suffix(b"\0")?.split(|&byte| byte == 0).map(row).collect::<Option<_>>().map(Self)
    }
}
