//! Downloads, kept under their SHA-256.

use std::{
    fmt, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    str::FromStr,
};

use loongsmith_report::Problem;
use serde::{Deserialize, Serialize};
use sha2::Digest;

use crate::{Result, files, used::Used};

/// A SHA-256 checksum in lower-case hexadecimal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Sha256(String);

impl Sha256 {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(format!("{:x}", sha2::Sha256::digest(bytes)))
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        let mut hasher = sha2::Sha256::new();
        io::copy(&mut io::BufReader::with_capacity(1 << 16, fs_err::File::open(path)?), &mut hasher)?;
        Ok(Self(format!("{:x}", hasher.finalize())))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Enough to name a directory.
    pub fn short(&self) -> &str {
        &self.0[..20]
    }
}

impl FromStr for Sha256 {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let digits = text.trim();
        if digits.len() == 64 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            Ok(Self(digits.to_ascii_lowercase()))
        } else {
            Err(format!(
                "`{text}` is not a SHA-256 checksum: give the 64 hexadecimal digits that `sha256sum` prints"
            ))
        }
    }
}

impl TryFrom<String> for Sha256 {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Sha256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A directory of files that are named by their checksums.
pub struct Store {
    dir: PathBuf,
    used: Used,
}

impl Store {
    pub(crate) fn new(dir: PathBuf, used: Used) -> Self {
        Self { dir, used }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Where the file with this checksum is, or would be.
    pub fn path(&self, checksum: &Sha256) -> PathBuf {
        let path = self.dir.join(checksum.as_str());
        self.used.add(&path);
        path
    }

    /// The file with this checksum, read again to be sure. A damaged one is dropped.
    pub fn get(&self, checksum: &Sha256) -> Result<Option<PathBuf>> {
        let path = self.path(checksum);
        match Sha256::of_file(&path) {
            Ok(actual) if actual == *checksum => Ok(Some(path)),
            Ok(_) => Ok(files::remove(&path).map(|()| None)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Moves `file`, which lies in a scratch directory of the cache, into the store if it has the expected checksum.
    pub fn admit(&self, file: &Path, expected: &Sha256, name: &str) -> Result<PathBuf> {
        let actual = Sha256::of_file(file)?;
        if actual != *expected {
            return Err(Problem::failed(format!("wrong checksum for {name}"))
                .note(format!("expected {expected}\nactual   {actual}"))
                .help(
                    "if you know why the file changed and trust it, pin the new checksum; otherwise do not use it",
                ));
        }
        fs_err::create_dir_all(&self.dir)?;
        fs_err::set_permissions(file, std::fs::Permissions::from_mode(0o644))?;
        let path = self.path(expected);
        fs_err::rename(file, &path)?;
        Ok(path)
    }
}
