//! Copying a job's files to a board, and its changes back.

use std::{
    collections::HashMap,
    fs::{File, Permissions},
    io::{self, Seek},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use loongsmith_base::{Cache, Result, Sha256, files};
use loongsmith_report::Problem;
use loongsmith_toolchain::Mount;

/// The most that the user's current directory may hold. It may be their home, chosen by accident.
const MAX_BYTES: u64 = 256 << 20;
const MAX_ENTRIES: usize = 20_000;

/// What a file was when it was sent.
#[derive(PartialEq)]
enum State {
    Directory,
    Link(PathBuf),
    File(Sha256, u32),
}

impl State {
    /// Sockets, pipes and devices have none, and are not copied.
    fn of(path: &Path) -> Result<Option<Self>> {
        let metadata = fs_err::symlink_metadata(path)?;
        Ok(match metadata.file_type() {
            kind if kind.is_dir() => Some(Self::Directory),
            kind if kind.is_symlink() => Some(Self::Link(fs_err::read_link(path)?)),
            kind if kind.is_file() => {
                Some(Self::File(Sha256::of_file(path)?, metadata.permissions().mode() & 0o777))
            }
            _ => None,
        })
    }
}

/// `.git` stays behind: it is large, and a board should not be able to rewrite it.
fn is_copied(entry: &walkdir::DirEntry) -> bool {
    entry.depth() == 0 || entry.file_name() != ".git"
}

/// The entries of a tree, directories first, each with its path in the tree.
fn walk(top: &Path) -> impl Iterator<Item = Result<(walkdir::DirEntry, PathBuf)>> {
    walkdir::WalkDir::new(top).into_iter().filter_entry(is_copied).map(move |entry| {
        let entry = entry.map_err(|error| Problem::new(error.to_string()))?;
        let below = entry.path().strip_prefix(top).unwrap_or(entry.path()).to_owned();
        Ok((entry, below))
    })
}

/// `join` would add a slash for an empty path, which a mount of one file has.
fn joined(top: &Path, below: &Path) -> PathBuf {
    top.iter().chain(below).collect()
}

pub(super) fn check_size(top: &Path) -> Result<()> {
    let mut bytes = 0;
    for (count, entry) in walk(top).enumerate() {
        bytes += entry?.0.metadata().map_or(0, |file| if file.is_file() { file.len() } else { 0 });
        if bytes > MAX_BYTES || count > MAX_ENTRIES {
            return Err(Problem::new(format!(
                "the current directory is copied to the board, but `{}` holds more than {} MiB or {MAX_ENTRIES} files",
                top.display(),
                MAX_BYTES >> 20
            ))
            .help("run the command in a smaller directory; the program itself may lie anywhere"));
        }
    }
    Ok(())
}

pub(super) struct Transfer {
    scratch: tempfile::TempDir,
    /// The writable mounts, with their paths in the archive.
    writable: Vec<(PathBuf, PathBuf)>,
    sent: HashMap<PathBuf, State>,
}

impl Transfer {
    /// Packs the mounts, and `script` under the name `job`.
    pub(super) fn new(cache: &Cache, mounts: &[Mount], script: &[u8]) -> Result<Self> {
        let mut transfer = Self { scratch: cache.scratch()?, writable: Vec::new(), sent: HashMap::new() };
        let mut archive =
            tar::Builder::new(io::BufWriter::new(fs_err::File::create(transfer.scratch.path().join("tar"))?));
        archive.follow_symlinks(false);
        // BusyBox's tar cannot read sparse entries.
        archive.sparse(false);
        let mut listed = Vec::new();
        for mount in mounts {
            let (host, name) =
                (fs_err::canonicalize(&mount.host)?, mount.inside.strip_prefix("/").unwrap_or(&mount.inside));
            for entry in walk(&host) {
                let (entry, below) = entry?;
                let (kind, path) = (entry.file_type(), entry.path());
                if kind.is_dir() || kind.is_file() || kind.is_symlink() {
                    if mount.writable {
                        transfer.sent.extend(State::of(path)?.map(|state| (path.to_owned(), state)));
                    }
                    let added = archive.append_path_with_name(path, joined(name, &below));
                    added.map_err(|error| {
                        Problem::from(error).during(format!("cannot pack `{}`", path.display()))
                    })?;
                }
            }
            if mount.writable {
                listed.extend([name.as_os_str().as_encoded_bytes(), b"\n"].concat());
                transfer.writable.push((host, name.to_owned()));
            }
        }
        for (name, bytes) in [("job", script), ("writable", &listed)] {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o600);
            header.set_mtime(1);
            archive.append_data(&mut header, name, bytes)?;
        }
        io::Write::flush(&mut archive.into_inner()?)?;
        Ok(transfer)
    }

    pub(super) fn archive(&self) -> io::Result<File> {
        Ok(fs_err::File::open(self.scratch.path().join("tar"))?.into_parts().0)
    }

    /// A file for the archive that comes back.
    pub(super) fn empty_file(&self) -> io::Result<File> {
        tempfile::tempfile_in(self.scratch.path())
    }

    /// Writes what the job made or changed into the writable mounts. Nothing else there is touched or removed.
    pub(super) fn copy_back(&self, mut archive: File) -> Result<()> {
        let unpacked = self.scratch.path().join("back");
        fs_err::create_dir(&unpacked)?;
        archive.rewind()?;
        for entry in tar::Archive::new(io::BufReader::new(archive)).entries()? {
            let mut entry = entry?;
            if !matches!(
                entry.header().entry_type(),
                tar::EntryType::Fifo | tar::EntryType::Char | tar::EntryType::Block
            ) {
                entry.unpack_in(&unpacked)?;
            }
        }
        for (host, name) in &self.writable {
            if name.ancestors().any(|part| unpacked.join(part).is_symlink()) {
                return Err(Problem::new(format!("the job made `{}` a link", name.display())));
            }
            for entry in walk(&unpacked.join(name)) {
                let (entry, below) = entry?;
                let (destination, state) = (joined(host, &below), State::of(entry.path())?);
                if let Some(state) = state
                    .filter(|state| *state == State::Directory || self.sent.get(&destination) != Some(state))
                {
                    install(entry.path(), &state, &destination)?;
                }
            }
        }
        Ok(())
    }
}

/// Directories come first and replace links, so no write follows a link out of the mount.
fn install(source: &Path, state: &State, destination: &Path) -> Result<()> {
    let present = destination.symlink_metadata().ok();
    if present.as_ref().is_some_and(std::fs::Metadata::is_dir) {
        if *state == State::Directory {
            return Ok(());
        }
        fs_err::remove_dir(destination)?;
    } else if present.is_some() && !matches!(state, State::File(..)) {
        fs_err::remove_file(destination)?;
    }
    match state {
        State::Directory => fs_err::create_dir(destination)?,
        State::Link(target) => fs_err::os::unix::fs::symlink(target, destination)?,
        State::File(_, mode) => {
            let mut file = tempfile::Builder::new()
                .prefix(files::PARTIAL)
                .tempfile_in(destination.parent().unwrap_or(destination))?;
            io::copy(&mut fs_err::File::open(source)?, &mut file)?;
            file.as_file().set_permissions(Permissions::from_mode(*mode))?;
            file.persist(destination).map_err(|failure| failure.error)?;
        }
    }
    Ok(())
}
