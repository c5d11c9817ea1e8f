//! A target system's files, as its own loader would see them.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use crate::{FileReport, elf, pattern};

/// What the distributions' loaders search without being told.
const DEFAULT_FOLDERS: [&str; 7] = [
    "/lib/loongarch64-linux-gnu",
    "/usr/lib/loongarch64-linux-gnu",
    "/lib64",
    "/usr/lib64",
    "/lib",
    "/usr/local/lib",
    "/usr/lib",
];
/// Linux's own limit.
const MAX_LINKS: usize = 40;
const MAX_CONFIG_FILES: usize = 256;

pub struct Sysroot {
    root: PathBuf,
    folders: Vec<PathBuf>,
}

impl Sysroot {
    pub fn new(root: &Path) -> Self {
        let mut sysroot =
            Self { root: root.canonicalize().unwrap_or_else(|_| root.to_owned()), folders: Vec::new() };
        sysroot.read_config(Path::new("/etc/ld.so.conf"), &mut { MAX_CONFIG_FILES });
        sysroot.folders.extend(DEFAULT_FOLDERS.map(PathBuf::from));
        sysroot
    }

    pub fn library_folders(&self) -> &[PathBuf] {
        &self.folders
    }

    /// What the target calls a path of this machine, if it is inside the root.
    pub fn inner_path(&self, path: &Path) -> Option<PathBuf> {
        path.strip_prefix(&self.root).ok().map(|inner| Path::new("/").join(inner))
    }

    /// Where a path of the target lies on this machine. Absolute links and `..` stay inside the root.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let reversed = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
        let (mut inner, mut ahead, mut links) = (PathBuf::new(), reversed(path), 0);
        while let Some(part) = ahead.pop() {
            if part == "/" {
                inner.clear();
            } else if part == ".." {
                inner.pop();
            } else if part != "." {
                let real = self.root.join(&inner).join(&part);
                if real.symlink_metadata().ok()?.is_symlink() {
                    links += 1;
                    ahead.extend(reversed(&real.read_link().ok().filter(|_| links <= MAX_LINKS)?));
                } else {
                    inner.push(part);
                }
            }
        }
        Some(self.root.join(inner))
    }

    fn read_config(&mut self, path: &Path, files_left: &mut usize) {
        let Some(real) = self.resolve(path).filter(|real| *files_left > 0 && real.is_file()) else { return };
        *files_left -= 1;
        let text = fs::read(real).unwrap_or_default();
        for line in loongsmith_base::text::lossy(&text).lines() {
            let line = line.split('#').next().unwrap_or_default().trim();
            if line.starts_with('/') {
                self.folders.push(line.into());
            } else if let Some(patterns) = line.strip_prefix("include") {
                for pattern in patterns.split_whitespace() {
                    for included in self.matching(&path.with_file_name(pattern)) {
                        self.read_config(&included, files_left);
                    }
                }
            }
        }
    }

    /// The files that a path with a pattern in its last part stands for.
    fn matching(&self, pattern: &Path) -> Vec<PathBuf> {
        let wanted = pattern.file_name().unwrap_or_default().to_string_lossy();
        let entries = pattern.parent().and_then(|folder| self.resolve(folder)?.read_dir().ok());
        let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut names: Vec<_> =
            names.filter(|name| pattern::matches(&wanted, &name.to_string_lossy())).collect();
        names.sort();
        names.into_iter().map(|name| pattern.with_file_name(name)).collect()
    }
}

/// False for what the loader would pass over or could never load. A damaged ELF file counts, so that it is reported.
pub fn may_be_loongarch(path: &Path) -> bool {
    let mut head = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(64).read_to_end(&mut head)).is_ok()
        && head.starts_with(b"\x7fELF")
        && elf::architecture(&head).ok().is_none_or(|(name, _)| name == FileReport::LOONGARCH64)
}
