//! A directory that stands for another system's `/`.

use std::{
    convert::Infallible,
    ffi::OsString,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use crate::search::FileSystem;

/// Linux's own limit.
const MAX_LINKS: usize = 40;
/// Far more than a loader, its cache or its configuration has.
const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone)]
pub struct Root(PathBuf);

impl Root {
    pub fn new(dir: &Path) -> Self {
        Self(dir.canonicalize().unwrap_or_else(|_| dir.to_owned()))
    }

    /// Where a path of that system, with no link in it, lies on this machine.
    pub fn host_path(&self, path: &Path) -> PathBuf {
        self.0.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// What that system calls a path of this machine, if it is inside the root.
    pub fn inner_path(&self, host_path: &Path) -> Option<PathBuf> {
        Some(Path::new("/").join(host_path.strip_prefix(&self.0).ok()?))
    }

    /// The path of that system without links, if it exists. Absolute links and `..` stay inside the root.
    ///
    /// `visit` is given each directory that is passed, and each link with its target.
    pub fn canonicalize(&self, path: &Path, mut visit: impl FnMut(&Path, Option<&Path>)) -> Option<PathBuf> {
        let mut ahead: Vec<_> = path.iter().rev().map(OsString::from).collect();
        let (mut reached, mut links) = (PathBuf::from("/"), 0);
        while let Some(part) = ahead.pop() {
            if part == ".." {
                reached.pop();
                continue;
            }
            let next: PathBuf = reached.join(&part).components().collect();
            let kind = self.host_path(&next).symlink_metadata().ok()?.file_type();
            if kind.is_symlink() {
                links += 1;
                if links > MAX_LINKS {
                    return None;
                }
                let target = self.host_path(&next).read_link().ok()?;
                ahead.extend(target.iter().rev().map(OsString::from));
                visit(&next, Some(&target));
            } else {
                if kind.is_dir() {
                    visit(&next, None);
                }
                reached = next;
            }
        }
        Some(reached)
    }

    /// Where a path of that system lies on this machine, if it exists.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        Some(self.host_path(&self.canonicalize(path, |_, _| {})?))
    }
}

/// The loader ignores a cache or a configuration that it cannot read.
impl FileSystem for Root {
    type Error = Infallible;

    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Infallible> {
        let read = |file: PathBuf| {
            let mut bytes = Vec::new();
            File::open(file).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
            Some(bytes)
        };
        Ok(self.resolve(path).filter(|file| file.is_file()).and_then(read))
    }

    fn list(&self, dir: &Path) -> Result<Vec<String>, Infallible> {
        let entries = self.resolve(dir).and_then(|dir| dir.read_dir().ok()).into_iter().flatten().flatten();
        Ok(entries.filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    fn is_running(&self) -> bool {
        self.0 == Path::new("/")
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    #[test]
    fn links_stay_inside_and_a_loop_ends() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("real")).unwrap();
        for (link, target) in
            [("absolute", "/real"), ("up", "../../../real/."), ("loop", "loop"), ("out", "/etc")]
        {
            symlink(target, dir.path().join(link)).unwrap();
        }
        let found = |path: &str| Root::new(dir.path()).canonicalize(path.as_ref(), |_, _| {});
        assert_eq!([found("/absolute"), found("up")], [Some("/real".into()), Some("/real".into())]);
        assert_eq!([found("/loop"), found("/out")], [None, None]);
    }
}
