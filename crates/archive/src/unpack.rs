//! Unpacks archives without ever writing outside their directory.

use std::{
    ffi::OsStr,
    fs::Permissions,
    io,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::{Component, Path, PathBuf},
    time::{Duration, SystemTime},
};

use loongsmith_report::Problem;

use crate::{
    entry::{Entry, EntryKind},
    pack::EPOCH,
    read::read,
};

type Result<T> = std::result::Result<T, Problem>;

/// Unpacks an archive into the new directory `dir`, dropping `strip` levels of each path.
pub fn unpack(file: &Path, name: &str, dir: &Path, strip: usize) -> Result<()> {
    unpack_some(file, name, dir, strip, &|_| true)
}

/// Unpacks only the entries whose stripped paths are wanted.
pub fn unpack_some(
    file: &Path,
    name: &str,
    dir: &Path,
    strip: usize,
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<()> {
    fs_err::create_dir_all(dir)?;
    let unpacker = Unpacker { dir, strip, wanted };
    read(file, name, &mut |entry| unpacker.write(entry)).map_err(|problem| {
        let problem = problem.during(format!("cannot unpack `{name}`"));
        match problem.help {
            Some(_) => problem,
            None => Problem::failed(problem.message)
                .help("it must be a whole archive; for a single file, set `unpack = false`"),
        }
    })
}

struct Unpacker<'a> {
    dir: &'a Path,
    strip: usize,
    wanted: &'a dyn Fn(&Path) -> bool,
}

impl Unpacker<'_> {
    /// Where an entry goes, or `None` if stripping leaves nothing of it.
    fn destination(&self, name: &[u8]) -> Result<Option<PathBuf>> {
        let name = Path::new(OsStr::from_bytes(name));
        let leaves = |how: &str| {
            Problem::failed(format!("the path `{}` leaves its directory{how}", name.display()))
                .help("do not use this archive: it is damaged or hostile")
        };
        let mut parts = Vec::new();
        for component in name.components() {
            match component {
                Component::Normal(part) => parts.push(part),
                Component::CurDir => {}
                _ => return Err(leaves("")),
            }
        }
        let Some((last, parents)) = parts.get(self.strip..).and_then(<[_]>::split_last) else {
            return Ok(None);
        };
        let mut path = self.dir.to_owned();
        for parent in parents {
            path.push(parent);
            if path.is_symlink() {
                return Err(leaves(" through a link"));
            }
        }
        Ok(Some(path.join(last)))
    }

    fn write(&self, entry: Entry) -> Result<()> {
        let Some(path) = self.destination(entry.name)? else { return Ok(()) };
        if !path.strip_prefix(self.dir).is_ok_and(self.wanted) {
            return Ok(());
        }
        fs_err::create_dir_all(path.parent().unwrap_or(self.dir))?;
        if path.is_symlink() || path.is_file() {
            fs_err::remove_file(&path)?;
        }
        match entry.kind {
            EntryKind::Unreadable(error) => return Err(error.in_member(entry.name).into()),
            EntryKind::Directory => fs_err::create_dir_all(&path)?,
            EntryKind::Symlink(target) => fs_err::os::unix::fs::symlink(OsStr::from_bytes(target), &path)?,
            EntryKind::HardLink(target) => {
                fs_err::hard_link(self.destination(target)?.unwrap_or_default(), &path)?
            }
            EntryKind::File(contents) => {
                let mut file = fs_err::File::create(&path)?;
                io::copy(contents, &mut file)?;
                file.set_permissions(Permissions::from_mode(if entry.mode & 0o100 == 0 {
                    0o644
                } else {
                    0o755
                }))?;
                // Without times of their own all get the same, or make would take the order of unpacking for edits.
                let modified = Duration::from_secs(entry.modified.unwrap_or(EPOCH));
                if let Some(time) = SystemTime::UNIX_EPOCH.checked_add(modified) {
                    file.file().set_modified(time)?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pack::Packer;

    fn packed(link_target: &str) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut packer = Packer::new(&mut bytes);
        packer.directory(Path::new("top/empty")).unwrap();
        packer.symlink(Path::new("top/link"), Path::new(link_target)).unwrap();
        packer.file(Path::new("top/bin/工具"), true, 2, &b"hi"[..]).unwrap();
        packer.finish().unwrap();
        bytes
    }

    fn unpacked(bytes: &[u8]) -> Result<tempfile::TempDir> {
        let dir = tempfile::tempdir()?;
        fs_err::write(dir.path().join("a"), bytes)?;
        unpack(&dir.path().join("a"), "a.tar", &dir.path().join("out"), 1)?;
        Ok(dir)
    }

    #[test]
    fn what_was_packed_unpacks() {
        let dir = unpacked(&packed("bin/工具")).unwrap();
        let out = dir.path().join("out");
        assert_eq!(fs_err::read(out.join("link")).unwrap(), b"hi");
        assert_eq!(out.join("bin/工具").metadata().unwrap().permissions().mode() & 0o777, 0o755);
        assert!(out.join("empty").is_dir());
    }

    #[test]
    fn a_tar_that_is_cut_anywhere_before_its_end_marker_is_refused() {
        let whole = packed("bin");
        for length in (0..whole.len() - 512).step_by(64) {
            let problem = unpacked(&whole[..length]).unwrap_err();
            assert!(problem.message.starts_with("cannot unpack `a.tar`: "), "{problem}");
        }
    }
}
