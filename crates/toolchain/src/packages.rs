//! Exact sets of Debian packages.

use std::{path::PathBuf, process::Command};

use loongsmith_base::{Cache, Result, Sha256, files, process};
use loongsmith_report::Problem;
use serde::{Deserialize, Serialize};

use crate::apt::{self, Index};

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

/// One `.deb`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub architecture: String,
    pub version: String,
    pub sha256: Sha256,
    pub size: u64,
    /// Its path on a mirror.
    pub pool: String,
}

/// The packages of one managed root.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PackageSet {
    pub base: Vec<Package>,
    /// What a port's own packages add to the base.
    pub added: Vec<Package>,
}

/// Accepts `NAME` and `NAME:ARCHITECTURE`, and nothing that apt would read as a pattern or an option.
pub fn check_package_name(text: &str) -> std::result::Result<(), String> {
    let (name, architecture) = text.split_once(':').unwrap_or((text, "any"));
    let word = |text: &str, others: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || others.contains(c))
    };
    if architecture == "loongarch64" {
        Err(format!("Debian calls the architecture `loong64`: write `{name}:loong64`"))
    } else if word(name, "+-.") && !name.ends_with('-') && word(architecture, "") {
        Ok(())
    } else {
        Err(format!("`{text}` is not a Debian package name such as `cmake` or `libffi-dev:loong64`"))
    }
}

fn answer_file(cache: &Cache, verb: &str, names: &[&str]) -> PathBuf {
    Index::dir(cache).join("resolved").join(Sha256::of(format!("{verb} {}", names.join(" "))).short())
}

/// Asks apt once for each question and index.
fn resolve(cache: &Cache, verb: &str, names: &[&str]) -> Result<Vec<Package>> {
    let file = answer_file(cache, verb, names);
    if let Some(known) = files::read_json(&file) {
        return Ok(known);
    }
    let packages = Index::open(cache)?.resolve(cache, verb, names)?;
    files::write_json(&file, &packages)?;
    Ok(packages)
}

fn with_base(added: &[String]) -> Vec<&str> {
    let mut names: Vec<_> = BASE.into_iter().chain(added.iter().map(String::as_str)).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// Runs `attempt` again on a new index if the mirror has dropped a file that the old one names.
pub(crate) fn following_the_suite<T>(cache: &Cache, attempt: impl Fn() -> Result<T>) -> Result<T> {
    attempt().or_else(|problem| {
        if !problem.notes.iter().any(|note| note.contains(" 404 ")) {
            return Err(problem);
        }
        cache
            .reporter
            .say("the mirror no longer has a package of the cached index, so the toolchain moves to today's");
        Index::forget(cache)?;
        attempt()
    })
}

impl PackageSet {
    /// The base with these packages and all that they need.
    pub(crate) fn resolve(cache: &Cache, added: &[String]) -> Result<Self> {
        added.iter().try_for_each(|name| check_package_name(name)).map_err(Problem::new)?;
        let base = resolve(cache, "install", &with_base(&[]))?;
        Ok(Self::split(base, resolve(cache, "install", &with_base(added))?))
    }

    /// The answer that [`Self::resolve`] gave before, without any side effect.
    pub fn known(cache: &Cache, added: &[String]) -> Option<Self> {
        let read = |added| files::read_json(&answer_file(cache, "install", &with_base(added)));
        Some(Self::split(read(&[])?, read(added)?))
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

pub(crate) fn identify<'a>(packages: impl IntoIterator<Item = &'a Package>) -> Sha256 {
    Sha256::of(packages.into_iter().map(|package| package.sha256.as_str()).collect::<String>())
}

impl Package {
    /// Fetches these packages alone, without what they depend on. Their files are in the store then.
    pub fn fetch(cache: &Cache, names: &[&str]) -> Result<Vec<Self>> {
        following_the_suite(cache, || {
            let packages = resolve(cache, "download", names)?;
            apt::fetch_packages(cache, &packages)?;
            Ok(packages)
        })
    }

    /// These packages and all that they depend on, without fetching any.
    pub fn closure(cache: &Cache, names: &[&str]) -> Result<Vec<Self>> {
        resolve(cache, "install", names)
    }

    /// These packages alone, without fetching any.
    pub fn named(cache: &Cache, names: &[&str]) -> Result<Vec<Self>> {
        resolve(cache, "download", names)
    }

    /// Brings exactly these files into the store.
    pub fn fetch_exactly(cache: &Cache, packages: &[Self]) -> Result<()> {
        apt::fetch_packages(cache, packages)
    }
}

/// A folder with the files of the packages that `select` names. None of their scripts is run.
pub fn unpack(cache: &Cache, select: impl Fn() -> Result<Vec<Package>>) -> Result<PathBuf> {
    following_the_suite(cache, || {
        let packages = select()?;
        cache.make_once("unpacked", identify(&packages).short(), |dir| {
            apt::fetch_packages(cache, &packages)?;
            packages.iter().try_for_each(|package| {
                let script = r#"dpkg-deb --fsys-tarfile "$1" >"$2.tar" && tar -xf "$2.tar" --no-same-owner --keep-directory-symlink"#;
                let mut command = Command::new("sh");
                command.args(["-c", script, "sh"]).arg(cache.store().path(&package.sha256)).arg(dir).current_dir(dir);
                process::capture(&mut command, &format!("cannot unpack the package {}", package.name)).map(drop)
            })
        })
    })
}

#[cfg(test)]
mod tests {
    use super::check_package_name;

    #[test]
    fn only_plain_names_reach_apt() {
        for good in ["g++-15", "libffi-dev:loong64", "python3.13"] {
            assert_eq!(check_package_name(good), Ok(()));
        }
        for bad in ["", "-o", "?essential", "lib*", "make-", "a b", "a:", "a=1", "a:loongarch64"] {
            assert!(check_package_name(bad).is_err(), "{bad}");
        }
    }
}
