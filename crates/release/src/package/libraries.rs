//! The system's libraries that a release's programs load.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use loongsmith_base::Result;
use loongsmith_build::{Context, Package};
use loongsmith_elf::{Elf, Ident, Root};
use loongsmith_recipe::Layer;
use loongsmith_report::Problem;
use loongsmith_target::{LIBRARY_DIRS, Loader};
use loongsmith_toolchain::Toolchain;

use crate::manifest::Manifest;

/// The sysroot that the release was tested on.
pub struct Libraries {
    toolchain: Toolchain,
    root: Root,
}

/// glibc's own, which its package has on every distribution.
pub fn is_libc(name: &str) -> bool {
    let own = ["libc", "libm", "libdl", "libpthread", "librt", "libutil", "libresolv", "libanl"];
    name.starts_with("ld") || own.contains(&name.split('.').next().unwrap_or_default())
}

impl Libraries {
    pub fn open(context: &Context, packages: &[Package]) -> Result<Self> {
        let names = Vec::from_iter(packages.iter().flat_map(|package| package.unit.target_packages.clone()));
        let toolchain = context.with_layers(context.compilers(&names)?, Layer::C)?;
        Ok(Self { root: Root::new(&toolchain.sysroot().dir()), toolchain })
    }

    /// Its path on the target, and its file here.
    fn find(&self, name: &str) -> Option<(PathBuf, PathBuf)> {
        let is_ours = |file: &PathBuf| Ident::is_loongarch64_file(file);
        let mut paths = LIBRARY_DIRS.iter().map(|dir| Path::new(dir).join(name));
        paths.find_map(|path| Some((path.clone(), self.root.resolve(&path).filter(is_ours)?)))
    }

    /// The loaders and libraries that the release needs, and all that those need, by their paths on the target.
    pub fn closure(&self, manifest: &Manifest) -> Result<BTreeMap<PathBuf, PathBuf>> {
        let mut queue =
            Vec::from_iter(manifest.requires.libraries.iter().chain(&manifest.requires.loaders).cloned());
        // glibc loads it by itself, to cancel a thread.
        queue.extend(
            manifest.requires.glibc.and(self.find("libgcc_s.so.1")).map(|_| "libgcc_s.so.1".to_owned()),
        );
        let mut all = BTreeMap::new();
        while let Some(name) = queue.pop() {
            // musl's loader is its C library.
            if name == "libc.so" && manifest.requires.loaders.contains(Loader::MUSL.path) {
                continue;
            }
            let (path, file) = self.find(&name).ok_or_else(|| {
                Problem::failed(format!("the release needs `{name}`, which the system's sysroot lacks"))
                    .help("make that library a port, and name it in `depends`")
            })?;
            if all.insert(path, file.clone()).is_none() {
                queue.extend(
                    Elf::parse(&fs_err::read(file)?).map(|elf| elf.dynamic.needed).unwrap_or_default(),
                );
            }
        }
        Ok(all)
    }

    /// The name and version of the Debian package that has this library, for the system `debian`.
    pub fn debian_package(&self, name: &str) -> Option<(&str, &str)> {
        let packages = self.toolchain.packages().filter(|_| self.toolchain.sysroot().is_multiarch())?;
        let mut ours = packages.iter().filter(|package| package.architecture == "loong64");
        let owner = ours.find(|package| {
            let list = self.toolchain.root().join(format!("var/lib/dpkg/info/{}:loong64.list", package.name));
            fs_err::read_to_string(list)
                .is_ok_and(|files| files.lines().any(|file| Path::new(file).ends_with(name)))
        })?;
        Some((&owner.name, &owner.version))
    }
}
