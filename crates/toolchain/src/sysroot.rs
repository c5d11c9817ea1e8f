//! The target's headers and libraries, apart from the compilers that read them.

use std::{
    collections::BTreeSet,
    fmt::Write,
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, Sha256, files, shell, tree};
use loongsmith_target::LIBRARY_DIRS;

use crate::{
    built_sysroot::{self, BuiltSysroot},
    debian::resolve::PackageSet,
};

/// Top-level directories whose contents change by themselves, in a system that runs or is mounted from a board.
const VOLATILE_DIRS: [&str; 5] = ["dev", "proc", "run", "sys", "var"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Sysroot {
    /// The `loong64` packages of a managed root, which lie among the host's.
    Multiarch {
        root: PathBuf,
        packages: PackageSet,
    },
    Built(BuiltSysroot),
    /// A directory that the compiler is given with `--sysroot`.
    Explicit(PathBuf),
    /// The directory that the compiler was configured with.
    BuiltIn(PathBuf),
    /// The compiler has none, and searches the build machine's directories. The path is the prefix of its C library:
    /// `/` for a native compiler, and `/usr/TRIPLE` for a distribution's cross compiler.
    Host(PathBuf),
}

impl Sysroot {
    /// The host directory in which target programs find their loader and libraries.
    pub fn dir(&self) -> PathBuf {
        match self {
            Self::Multiarch { root: dir, .. }
            | Self::Explicit(dir)
            | Self::BuiltIn(dir)
            | Self::Host(dir) => dir.clone(),
            Self::Built(built) => built.user_dir.clone().unwrap_or_else(|| built.dir.join("runtime")),
        }
    }

    /// Where the toolchain's sandbox has [`Self::dir`].
    pub fn dir_in_sandbox(&self) -> PathBuf {
        match self {
            Self::Multiarch { .. } => "/".into(),
            Self::Built(_) => built_sysroot::RUNTIME.into(),
            _ => self.dir(),
        }
    }

    /// Where the sandbox has the headers and libraries to compile against.
    pub fn development_dir(&self) -> PathBuf {
        match self {
            Self::Built(_) => built_sysroot::SYSROOT.into(),
            _ => self.dir_in_sandbox(),
        }
    }

    pub fn built(&self) -> Option<&BuiltSysroot> {
        match self {
            Self::Built(built) => Some(built),
            _ => None,
        }
    }

    /// Whether it is part of the build root, so that Debian's packages add to it and tools find it untold.
    pub fn is_multiarch(&self) -> bool {
        matches!(self, Self::Multiarch { .. })
    }

    /// The directory, if compilers and `pkg-config` must be told of it.
    pub fn explicit_dir(&self) -> Option<&Path> {
        match self {
            Self::Explicit(dir) => Some(dir),
            _ => None,
        }
    }

    pub fn compiler_flag(&self) -> Result<Option<String>> {
        match self {
            Self::Built(_) | Self::Explicit(_) => {
                Ok(Some(format!("--sysroot={}", shell::text(&self.development_dir())?)))
            }
            _ => Ok(None),
        }
    }

    /// Changes when a header or library does. It reads no file's contents.
    pub fn id(&self) -> Sha256 {
        match self {
            Self::Multiarch { packages, .. } => return packages.id(),
            Self::Built(built) => return built.id.clone(),
            _ => {}
        }
        let (mut listing, host) = (Listing::default(), Path::new("/"));
        if self.dir() != host {
            listing.add_sysroot(&self.dir());
        }
        if self.dir() == host || matches!(self, Self::Host(_)) {
            listing.add_system(host);
        }
        Sha256::of(format!("{self:?}\n{}", listing.text))
    }
}

/// A file's size and times. The time of creation tells apart the files of archives whose times are all fixed.
pub(crate) fn stamp(file: &Path) -> String {
    match file.metadata() {
        Ok(metadata) => {
            format!("{} {:?} {:?}", metadata.len(), metadata.modified().ok(), metadata.created().ok())
        }
        Err(error) => error.kind().to_string(),
    }
}

/// The stamps of the files in these directories.
pub(crate) fn stamps(dirs: &[PathBuf], recursive: bool) -> String {
    let mut listing = Listing::default();
    for dir in dirs {
        listing.add_dir(dir, recursive);
    }
    listing.text
}

/// A line for each file that a compiler can reach, through links too.
#[derive(Default)]
struct Listing {
    text: String,
    visited: BTreeSet<PathBuf>,
}

impl Listing {
    fn add_sysroot(&mut self, dir: &Path) {
        let dir = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
        self.visited.extend(VOLATILE_DIRS.iter().chain(&["tmp"]).map(|name| dir.join(name)));
        self.visited.extend(dir.ancestors().skip(1).map(Path::to_owned));
        self.add_dir(&dir, true);
    }

    /// A whole system is too large to list, and most of it is no concern of a compiler's.
    fn add_system(&mut self, root: &Path) {
        for dir in ["usr/include", "usr/local/include"] {
            self.add_dir(&root.join(dir), true);
        }
        for dir in LIBRARY_DIRS.iter().chain(&["/usr/local/lib", "/usr/local/lib64"]) {
            self.add_dir(&root.join(dir.trim_start_matches('/')), false);
        }
    }

    fn add_dir(&mut self, dir: &Path, recursive: bool) {
        let Ok(dir) = dir.canonicalize() else { return };
        if !self.visited.insert(dir.clone()) {
            return;
        }
        for path in files::entries(&dir) {
            if let Ok(target) = path.read_link() {
                let _ = writeln!(self.text, "{path:?} -> {target:?}");
                let real = path.canonicalize().unwrap_or_default();
                if VOLATILE_DIRS.iter().any(|name| real.starts_with(Path::new("/").join(name))) {
                    continue;
                }
            }
            if !path.is_dir() {
                let _ = writeln!(self.text, "{path:?} {}", stamp(&path));
            } else if recursive && !tree::is_not_source(&path) {
                self.add_dir(&path, true);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use fs_err::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn the_id_follows_every_file_that_a_compiler_can_reach() {
        let top = tempfile::tempdir().unwrap();
        let dir = top.path().join("sysroot");
        fs_err::create_dir(&dir).unwrap();
        symlink("../elsewhere", dir.join("linked")).unwrap();
        symlink("..", dir.join("loop")).unwrap();
        symlink("/proc/self/mounts", dir.join("mtab")).unwrap();
        let id = || Sysroot::Explicit(dir.clone()).id();
        for name in ["usr/include/a/b.h", "opt/x/lib/liba.a", "../elsewhere/c.h"] {
            let without = id();
            files::write(&dir.join(name), "old").unwrap();
            let old = id();
            files::write(&dir.join(name), "newer").unwrap();
            assert_eq!(BTreeSet::from([without, old, id(), id()]).len(), 3, "{name}");
        }
        let before = id();
        for name in ["var/log/messages", "tmp/a", "../beside", "work/loongsmith-workspace.json"] {
            files::write(&dir.join(name), "noise").unwrap();
        }
        assert_eq!(id(), before);
    }

    #[test]
    fn of_a_whole_system_only_headers_and_libraries_count() {
        let root = tempfile::tempdir().unwrap();
        let listed = || {
            let mut listing = Listing::default();
            listing.add_system(root.path());
            listing.text
        };
        for (name, counts) in [
            ("usr/include/a/b.h", true),
            ("usr/lib/loongarch64-linux-gnu/liba.so", true),
            ("usr/lib64/liba.a", true),
            ("usr/lib/firmware/a.bin", false),
            ("home/a.h", false),
        ] {
            let before = listed();
            files::write(&root.path().join(name), "x").unwrap();
            assert_eq!(listed() != before, counts, "{name}");
        }
    }
}
