//! From names to exact sets of Debian packages, and to their files.

use std::{path::PathBuf, process::Command};

use loongsmith_base::{Cache, Result, Sha256, process};
use loongsmith_report::Problem;
use serde::{Deserialize, Serialize};

use crate::debian::{
    apt,
    download::fetch_packages,
    index::{Index, Query},
    package::{Package, check_package_name, identify},
};

/// What every managed root has.
const BASE: [&str; 13] = [
    if cfg!(target_arch = "loongarch64") {
        "?essential"
    } else {
        "?and(?essential,?not(?architecture(loong64)))"
    },
    "apt",
    "g++-15-loongarch64-linux-gnu",
    "g++-15",
    "libc6-dev",
    "make",
    "pkgconf",
    "python3",
    "qemu-user",
    "libc6:loong64",
    "libstdc++6:loong64",
    "libatomic1:loong64",
    "libgomp1:loong64",
];

/// The packages of one managed root.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PackageSet {
    pub base: Vec<Package>,
    /// What a port's own packages add to the base.
    pub added: Vec<Package>,
}

fn with_base(added: &[String]) -> Vec<&str> {
    let mut names: Vec<_> = BASE.into_iter().chain(added.iter().map(String::as_str)).collect();
    names.sort_unstable();
    names.dedup();
    names
}

impl PackageSet {
    /// The base with these packages and all that they need.
    pub fn resolve(cache: &Cache, added: &[String]) -> Result<Self> {
        added.iter().try_for_each(|name| check_package_name(name)).map_err(Problem::new)?;
        if let Some(known) = Self::known(cache, added) {
            return Ok(known);
        }
        Index::with_fallback(cache, |index| {
            let resolve = |added| index.resolve(cache, Query::HostClosure, &with_base(added));
            Ok(Self::split(resolve(&[])?, resolve(added)?))
        })
    }

    /// The answer that [`Self::resolve`] gave before, without any side effect.
    pub fn known(cache: &Cache, added: &[String]) -> Option<Self> {
        Index::ALL.into_iter().find_map(|index| {
            let known = |added| index.known(cache, Query::HostClosure, &with_base(added));
            Some(Self::split(known(&[])?, known(added)?))
        })
    }

    /// The index whose programs run with this set's libraries.
    pub fn index(&self, cache: &Cache) -> Index {
        let has_base = |index: &Index| {
            index.known(cache, Query::HostClosure, &with_base(&[])).is_some_and(|base| base == self.base)
        };
        Index::ALL.into_iter().find(has_base).unwrap_or(Index::Current)
    }

    fn split(base: Vec<Package>, mut all: Vec<Package>) -> Self {
        all.retain(|package| !base.contains(package));
        Self { base, added: all }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Package> {
        self.base.iter().chain(&self.added)
    }

    pub fn id(&self) -> Sha256 {
        identify(self.iter())
    }
}

impl Package {
    /// Asks the first index that has them all, and fetches no package.
    pub fn resolve(cache: &Cache, query: Query, names: &[&str]) -> Result<Vec<Self>> {
        match Index::ALL.into_iter().find_map(|index| index.known(cache, query, names)) {
            Some(known) => Ok(known),
            None => Index::with_fallback(cache, |index| index.resolve(cache, query, names)),
        }
    }

    /// These packages alone, without what they depend on.
    pub fn named(cache: &Cache, names: &[&str]) -> Result<Vec<Self>> {
        Self::resolve(cache, Query::Named, names)
    }

    /// Like [`Self::named`], and their files are in the store then.
    pub fn fetch(cache: &Cache, names: &[&str]) -> Result<Vec<Self>> {
        retry_on_new_index(cache, || {
            let packages = Self::named(cache, names)?;
            fetch_packages(cache, &packages)?;
            Ok(packages)
        })
    }
}

/// The last resort for a file of the cached index that neither the mirror nor the snapshot archive gave.
pub(crate) fn retry_on_new_index<T>(cache: &Cache, attempt: impl Fn() -> Result<T>) -> Result<T> {
    match attempt() {
        Err(problem) if apt::is_package_gone(&problem) => {
            let reason = "the mirror no longer has a package of the cached index";
            cache.reporter.say(&format!("{reason}, so the toolchain moves to today's"));
            Index::forget_all(cache)?;
            attempt()
        }
        result => result,
    }
}

/// A directory with the files of the packages that `select` names. None of their scripts is run.
pub fn unpack(cache: &Cache, select: impl Fn() -> Result<Vec<Package>>) -> Result<PathBuf> {
    retry_on_new_index(cache, || {
        let packages = select()?;
        cache.make_once("unpacked", identify(&packages).short(), |dir| {
            fetch_packages(cache, &packages)?;
            let scratch = cache.scratch()?;
            let archive = scratch.path().join("data.tar");
            for package in &packages {
                let failure = format!("cannot unpack the package {}", package.name);
                let mut dpkg = Command::new("dpkg-deb");
                dpkg.arg("--fsys-tarfile").arg(cache.store().path(&package.sha256));
                process::capture(dpkg.stdout(fs_err::File::create(&archive)?.into_parts().0), &failure)?;
                let mut tar = Command::new("tar");
                tar.args(["--no-same-owner", "--keep-directory-symlink", "-xf"]).arg(&archive);
                process::capture(tar.current_dir(dir), &failure)?;
            }
            Ok(())
        })
    })
}
