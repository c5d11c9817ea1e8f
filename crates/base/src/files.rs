//! File operations that leave either the old state or the new one.

use std::{
    fs::{Permissions, TryLockError},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{reporter::Reporter, text};

/// Replaces a file in one step. An unchanged file is left alone.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    replace(path, contents.as_ref(), 0o644)
}

/// Like [`write`], for an executable.
pub fn write_script(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    replace(path, contents.as_ref(), 0o755)
}

/// Like [`write`], for a record.
pub fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    write(path, serde_json::to_string_pretty(value)? + "\n")
}

/// Reads a record of finished work. One that is missing or damaged means that the work is to be done again.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs_err::read(path).ok()?).ok()
}

/// The paths in a directory, sorted. One that cannot be read has none.
pub fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
    paths.sort();
    paths
}

/// How the names of half-written files begin.
pub const PARTIAL: &str = ".loongsmith-partial-";

pub fn is_partial(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PARTIAL))
}

fn replace(path: &Path, contents: &[u8], mode: u32) -> io::Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    let dir = path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs_err::create_dir_all(dir)?;
    let attempt = || {
        let mut file = tempfile::Builder::new().prefix(PARTIAL).tempfile_in(dir)?;
        file.write_all(contents)?;
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        // Closing first keeps "text file busy" from whoever runs the script next.
        file.into_temp_path().persist(path).map_err(|failure| failure.error)
    };
    attempt()
        .map_err(|error| io::Error::new(error.kind(), format!("cannot write `{}`: {error}", path.display())))
}

/// Removes a file or a tree, read-only directories too, without following links. It need not exist.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs_err::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
        Ok(metadata) if !metadata.is_dir() => fs_err::remove_file(path),
        Ok(_) => fs_err::remove_dir_all(path).or_else(|_| {
            make_writable(path)?;
            fs_err::remove_dir_all(path)
        }),
    }
}

fn make_writable(dir: &Path) -> io::Result<()> {
    fs_err::set_permissions(dir, Permissions::from_mode(0o700))?;
    for entry in fs_err::read_dir(dir)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            make_writable(&entry.path())?;
        }
    }
    Ok(())
}

/// Makes `dir` a new, empty directory.
pub fn renew(dir: &Path) -> io::Result<()> {
    remove(dir)?;
    fs_err::create_dir_all(dir)
}

/// Makes `dir` if need be, and removes the entries whose names are not wanted.
pub fn keep_only(dir: &Path, wanted: impl Fn(&str) -> bool) -> io::Result<()> {
    fs_err::create_dir_all(dir)?;
    for entry in fs_err::read_dir(dir)? {
        let entry = entry?;
        if !wanted(&entry.file_name().to_string_lossy()) {
            remove(&entry.path())?;
        }
    }
    Ok(())
}

/// Moves what is in `from` into `to`. Files that are there already are replaced.
pub fn merge(from: &Path, to: &Path) -> io::Result<()> {
    fs_err::create_dir_all(to)?;
    for entry in fs_err::read_dir(from)? {
        let entry = entry?;
        let destination = to.join(entry.file_name());
        if entry.file_type()?.is_dir() && destination.is_dir() && !destination.is_symlink() {
            merge(&entry.path(), &destination)?;
        } else {
            remove(&destination)?;
            fs_err::rename(entry.path(), destination)?;
        }
    }
    Ok(())
}

/// Whether the disk that holds `path` has next to no room left. A tool that runs out of it often cannot even say so.
pub fn is_full(path: &Path) -> bool {
    rustix::fs::statvfs(path)
        .is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < 1 << 16)
}

/// Whether `dir` holds nothing but what an interrupted first use of it leaves.
pub fn is_unused(dir: &Path) -> io::Result<bool> {
    for entry in fs_err::read_dir(dir)? {
        let name = entry?.file_name();
        if name != "lost+found" && !name.to_string_lossy().starts_with(PARTIAL) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A lock on a file or directory. The kernel drops it when its holder dies, however that happens.
#[derive(Debug)]
pub struct Lock(std::fs::File);

impl Lock {
    /// Waits until nobody else holds `path`, and says so if that is not at once.
    pub fn exclusive(path: &Path, what: &str, reporter: &dyn Reporter) -> io::Result<Self> {
        Self::take(path, what, reporter, std::fs::File::try_lock, std::fs::File::lock)
    }

    /// Like [`Self::exclusive`], but readers do not wait for each other.
    pub fn shared(path: &Path, what: &str, reporter: &dyn Reporter) -> io::Result<Self> {
        Self::take(path, what, reporter, std::fs::File::try_lock_shared, std::fs::File::lock_shared)
    }

    /// The lock, if nobody holds it.
    pub fn if_free(path: &Path) -> Option<Self> {
        let file = std::fs::File::open(path).ok()?;
        file.try_lock().ok().map(|()| Self(file))
    }

    /// Whether `path` still names what was locked.
    pub fn is_on(&self, path: &Path) -> bool {
        let identity = |metadata: std::fs::Metadata| (metadata.dev(), metadata.ino());
        path.metadata().ok().map(identity) == self.0.metadata().ok().map(identity)
    }

    /// Lets other readers in.
    pub fn share(&self) -> io::Result<()> {
        self.0.lock_shared()
    }

    fn take(
        path: &Path,
        what: &str,
        reporter: &dyn Reporter,
        at_once: fn(&std::fs::File) -> Result<(), TryLockError>,
        waiting: fn(&std::fs::File) -> io::Result<()>,
    ) -> io::Result<Self> {
        let file = fs_err::File::open(path)?.into_parts().0;
        match at_once(&file) {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                reporter.say(&format!("waiting for another loongsmith to finish with {what}"));
                waiting(&file)?;
            }
            Err(TryLockError::Error(error)) => {
                return Err(io::Error::new(
                    error.kind(),
                    format!("cannot lock `{}`: {error}", path.display()),
                ));
            }
        }
        Ok(Self(file))
    }
}

/// Reads a file of one of the project's formats, which are UTF-8, with or without a byte order mark.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    text::strict(&read(path, limit)?).map(str::to_owned).map_err(|line| {
        let message =
            format!("line {line} of `{}` is not UTF-8 text; save the file as UTF-8", path.display());
        io::Error::new(ErrorKind::InvalidData, message)
    })
}

/// Reads a log, or other text whose encoding is not ours to choose. See [`text::lossy`].
pub fn read_lossy(path: &Path, limit: u64) -> io::Result<String> {
    Ok(text::lossy(&read(path, limit)?).into_owned())
}

fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!(
            "`{}` is larger than the limit of {} KiB",
            path.display(),
            limit >> 10
        )));
    }
    Ok(bytes)
}
