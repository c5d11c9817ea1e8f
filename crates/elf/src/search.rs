//! Where a system's dynamic loader looks for a library that no rpath, preload or `LD_LIBRARY_PATH` has led it to.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use globset::Glob;
use loongsmith_target::{LIBRARY_DIRS, Libc, Loader};
use memchr::memmem;

use crate::ident::Ident;

const CACHE: &str = "/etc/ld.so.cache";
const MUSL_CONFIG: &str = "/etc/ld-musl-loongarch64.path";
const MUSL_DEFAULT: &[u8] = b"/lib:/usr/local/lib:/usr/lib";
/// An `include` may name its own file.
const MAX_CONFIG_FILES: usize = 256;

/// The files of the system whose loader is asked about, by that system's paths.
pub trait FileSystem {
    type Error;

    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Self::Error>;

    fn list(&self, dir: &Path) -> Result<Vec<String>, Self::Error>;

    /// False for a tree that only stands for a system, such as a sysroot, in which `ldconfig` may have yet to run.
    fn is_running(&self) -> bool;
}

/// What leads the loader to a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FoundThrough {
    Cache,
    /// `ld.so.conf` in a tree that has no cache. The loader finds such a library only after `ldconfig` has run.
    Config,
    DefaultDirs,
}

impl fmt::Display for FoundThrough {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cache => CACHE,
            Self::Config => SystemSearch::CONFIG,
            Self::DefaultDirs => "the system's directories",
        })
    }
}

/// What the loader does with a file that has the name that it looks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loadability {
    Loadable,
    /// It is for another architecture, and the search goes on.
    Foreign,
    /// It has no ELF header, and the loader gives up.
    Invalid,
}

impl Loadability {
    /// `head` is the start of the file, and `uname` the machine as `uname -m` prints it.
    pub fn of(head: &[u8], uname: &str) -> Self {
        match Ident::parse(head) {
            Ok(ident) if ident.is_foreign_to(uname) => Self::Foreign,
            Ok(_) => Self::Loadable,
            Err(_) => Self::Invalid,
        }
    }
}

#[derive(Default)]
pub struct SystemSearch {
    cache: Vec<u8>,
    dirs: Vec<(PathBuf, FoundThrough)>,
}

impl SystemSearch {
    pub const CONFIG: &str = "/etc/ld.so.conf";

    /// The search of one LoongArch loader. Distributions build glibc's with different default directories, so those are
    /// read from the loader itself.
    pub fn of_loader<F: FileSystem>(files: &F, loader: Loader) -> Result<Self, F::Error> {
        if loader.libc == Libc::Musl {
            let list = files.read(MUSL_CONFIG.as_ref())?;
            let list = String::from_utf8_lossy(list.as_deref().unwrap_or(MUSL_DEFAULT));
            let dirs = list.split([':', '\n']).filter(|dir| !dir.is_empty());
            return Ok(Self {
                dirs: dirs.map(|dir| (dir.into(), FoundThrough::DefaultDirs)).collect(),
                ..Self::default()
            });
        }
        let image = files.read(loader.path.as_ref())?.unwrap_or_default();
        let is_built_in = |dir: &&str| memmem::find(&image, format!("{dir}/\0").as_bytes()).is_some();
        let built_in: Vec<_> = LIBRARY_DIRS.into_iter().filter(is_built_in).map(PathBuf::from).collect();
        if built_in.is_empty() {
            Self::of_glibc(files, Ident::LOONGARCH64)
        } else {
            Self::with_default_dirs(files, built_in)
        }
    }

    /// The search of glibc on the machine that `uname -m` names, with the default directories of all distributions.
    pub fn of_glibc<F: FileSystem>(files: &F, uname: &str) -> Result<Self, F::Error> {
        Self::with_default_dirs(
            files,
            LIBRARY_DIRS.map(|dir| dir.replace(Ident::LOONGARCH64, uname).into()).into(),
        )
    }

    fn with_default_dirs<F: FileSystem>(files: &F, defaults: Vec<PathBuf>) -> Result<Self, F::Error> {
        let (cache, mut configured) = (files.read(CACHE.as_ref())?, Vec::new());
        if cache.is_none() && !files.is_running() {
            read_config(files, Self::CONFIG.as_ref(), &mut configured, &mut { MAX_CONFIG_FILES })?;
        }
        let through = |dir: &PathBuf| {
            if defaults.contains(dir) { FoundThrough::DefaultDirs } else { FoundThrough::Config }
        };
        let dirs = configured.iter().chain(&defaults).map(|dir| (dir.clone(), through(dir))).collect();
        Ok(Self { cache: cache.unwrap_or_default(), dirs })
    }

    /// The paths that the loader tries for a library, in its order. They need not exist.
    pub fn candidates(&self, name: &str) -> Vec<(PathBuf, FoundThrough)> {
        let cached = cached_paths(&self.cache, name).into_iter().map(|path| (path, FoundThrough::Cache));
        cached.chain(self.dirs.iter().map(|(dir, through)| (dir.join(name), *through))).collect()
    }
}

fn read_config<F: FileSystem>(
    files: &F,
    path: &Path,
    dirs: &mut Vec<PathBuf>,
    files_left: &mut usize,
) -> Result<(), F::Error> {
    if *files_left == 0 {
        return Ok(());
    }
    *files_left -= 1;
    let text = files.read(path)?.unwrap_or_default();
    for line in String::from_utf8_lossy(&text).lines() {
        let line = line.split('#').next().unwrap_or_default().trim();
        if line.starts_with('/') {
            dirs.push(line.into());
        }
        for pattern in line.strip_prefix("include").unwrap_or_default().split_whitespace() {
            let pattern = path.with_file_name(pattern);
            let (Some(dir), Some(name)) = (pattern.parent(), pattern.file_name()) else { continue };
            let Ok(glob) = Glob::new(&name.to_string_lossy()).map(|glob| glob.compile_matcher()) else {
                continue;
            };
            let mut names = files.list(dir)?;
            names.sort();
            for name in names.iter().filter(|name| glob.is_match(name) && !name.starts_with('.')) {
                read_config(files, &dir.join(name), dirs, files_left)?;
            }
        }
    }
    Ok(())
}

/// The paths that `ld.so.cache` has for a name. The loader ignores a cache that it cannot read.
fn cached_paths(cache: &[u8], name: &str) -> Vec<PathBuf> {
    const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
    const HEADER_SIZE: usize = 48;
    const ENTRY_SIZE: usize = 24;
    const MAX_PATHS: usize = 64;
    // Older systems put a table of another format first.
    let cache = memmem::find(cache, MAGIC).map_or(&[][..], |start| &cache[start..]);
    let word = |bytes: &[u8], at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let string = |at: usize, max_len: usize| {
        let rest = cache.get(at..)?;
        str::from_utf8(&rest[..rest.iter().take(max_len + 1).position(|&byte| byte == 0)?]).ok()
    };
    let entries = cache.get(HEADER_SIZE..).unwrap_or_default().chunks_exact(ENTRY_SIZE);
    let entries = entries.take(word(cache, MAGIC.len()).unwrap_or(0));
    let named = entries.filter(|entry| word(entry, 4).and_then(|at| string(at, name.len())) == Some(name));
    named.take(MAX_PATHS).filter_map(|entry| string(word(entry, 8)?, 4096)).map(PathBuf::from).collect()
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;

    struct Files<'a>(&'a [(&'a str, &'a str)]);

    impl FileSystem for Files<'_> {
        type Error = Infallible;

        fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Infallible> {
            Ok(self.0.iter().find(|file| path == Path::new(file.0)).map(|file| file.1.into()))
        }

        fn list(&self, dir: &Path) -> Result<Vec<String>, Infallible> {
            Ok(self
                .0
                .iter()
                .filter_map(|file| Some(Path::new(file.0).strip_prefix(dir).ok()?.to_str()?.into()))
                .collect())
        }

        fn is_running(&self) -> bool {
            false
        }
    }

    fn tried(loader: Loader, files: &[(&str, &str)]) -> String {
        let Ok(search) = SystemSearch::of_loader(&Files(files), loader);
        search.candidates("x").iter().map(|(path, _)| format!("{} ", path.display())).collect()
    }

    #[test]
    fn glibc_has_its_own_directories_and_the_configuration_counts_only_without_a_cache() {
        let files = [
            (Loader::GLIBC.path, "\0/lib64/\0/usr/lib64/\0"),
            ("/etc/ld.so.conf", "include d/*.conf # all\r\n/last\n"),
            ("/etc/d/b.conf", "/b"),
            ("/etc/d/a.conf", "/a"),
            ("/etc/d/a.conf.bak", "/old"),
            (CACHE, ""),
        ];
        assert_eq!(tried(Loader::GLIBC, &files[..5]), "/a/x /b/x /last/x /lib64/x /usr/lib64/x ");
        assert_eq!(tried(Loader::GLIBC, &files), "/lib64/x /usr/lib64/x ");
        assert!(tried(Loader::GLIBC, &[("/etc/ld.so.conf", "include ld.so.conf")]).starts_with("/lib/"));
    }

    #[test]
    fn musl_reads_only_its_own_list() {
        assert_eq!(tried(Loader::MUSL, &[("/etc/ld.so.conf", "/a")]), "/lib/x /usr/local/lib/x /usr/lib/x ");
        assert_eq!(tried(Loader::MUSL, &[(MUSL_CONFIG, "/a:/b\n/c\n")]), "/a/x /b/x /c/x ");
    }
}
