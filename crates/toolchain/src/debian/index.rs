//! Debian's signed package index, and the answers that were resolved from it.

use std::path::{Path, PathBuf};

use loongsmith_base::{
    Cache, Result, Sha256,
    files::{self, Lock},
};
use loongsmith_report::Problem;

use crate::debian::{
    apt, depends,
    package::{Package, check_package_name},
    snapshot::{self, Archive, TIMESTAMP},
};

const SUITE: &str = "forky";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// An index is read once and kept, so that builds do not change by themselves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Index {
    /// The mirror's, on the day that it was first needed.
    Current,
    /// The snapshot archive's, from a day on which the shipped ports built.
    Dated,
}

/// What names are resolved to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Query {
    /// These packages alone.
    Named,
    /// All that they need on an empty system of the host's architecture.
    HostClosure,
    /// All that they need on an empty system that is all loong64.
    TargetClosure,
}

impl Index {
    /// In order of preference.
    pub(crate) const ALL: [Self; 2] = [Self::Current, Self::Dated];

    fn name(self) -> String {
        match self {
            Self::Current => SUITE.to_owned(),
            Self::Dated => format!("{SUITE}-{TIMESTAMP}"),
        }
    }

    fn dir(self, cache: &Cache) -> PathBuf {
        cache.dir().join("debian").join(self.name())
    }

    fn open(self, cache: &Cache) -> Result<PathBuf> {
        cache.make_once("debian", &self.name(), |dir| self.download(cache, dir, "deb"))
    }

    /// Drops both indexes and all that was resolved from them.
    pub(crate) fn forget_all(cache: &Cache) -> Result<()> {
        let _lock = Lock::exclusive(&cache.area("debian")?, "Debian's index", &*cache.reporter)?;
        for dir in Self::ALL.map(|index| index.dir(cache)) {
            if dir.exists() {
                fs_err::rename(dir, cache.scratch()?.path().join("old"))?;
            }
        }
        Ok(())
    }

    fn download(self, cache: &Cache, dir: &Path, types: &str) -> Result<()> {
        let (mirror, options) = match self {
            Self::Current => (apt::mirror(cache)?, ""),
            // An index expires within days. Its signature is checked all the same.
            Self::Dated => (Archive::new(cache)?.dated_mirror(), "Check-Valid-Until: no\n"),
        };
        cache.go_online("Debian's package index")?;
        let step = cache.step(format!("toolchain: read Debian {}'s index", self.name()));
        let keyring = cache.mirrors.keyring.as_deref().unwrap_or(Path::new(KEYRING));
        if !keyring.is_file() {
            return Err(Problem::new(format!("Debian's keys are not at `{}`", keyring.display()))
                .help("install debian-archive-keyring, or set `LOONGSMITH_DEBIAN_KEYRING`"));
        }
        // apt splits this setting at spaces and commas, so it gets a copy under a plain path.
        let extension = if keyring.extension().is_some_and(|name| name == "asc") { ".asc" } else { ".gpg" };
        let keys = tempfile::Builder::new().suffix(extension).tempfile_in("/tmp")?;
        fs_err::copy(keyring, keys.path())?;
        let source = format!(
            "Types: {types}\nURIs: {mirror}\nSuites: {SUITE}\nComponents: main\nSigned-By: {}\n{options}",
            keys.path().display()
        );
        files::write(&dir.join("sources/debian.sources"), source)?;
        files::write(&dir.join("status"), "")?;
        for name in ["lists/partial", "archives/partial", "none"] {
            fs_err::create_dir_all(dir.join(name))?;
        }
        let failure = format!("cannot read Debian {SUITE}'s index from {mirror}");
        let help = "check apt's mirror and that debian-archive-keyring is current, or set `LOONGSMITH_DEBIAN_MIRROR`";
        apt::get(cache, dir, &["update", "--error-on=any"], &failure)
            .map_err(|problem| problem.help(help))?;
        step.finish();
        Ok(())
    }

    fn answer_file(self, cache: &Cache, query: Query, names: &[&str]) -> PathBuf {
        let key = Sha256::of(format!("{} {}", query.verb(), names.join(" ")));
        self.dir(cache).join("resolved").join(key.short())
    }

    /// The answer that [`Self::resolve`] gave before, without any side effect.
    pub(crate) fn known(self, cache: &Cache, query: Query, names: &[&str]) -> Option<Vec<Package>> {
        files::read_json(&self.answer_file(cache, query, names))
    }

    /// Fetches no package.
    pub fn resolve(self, cache: &Cache, query: Query, names: &[&str]) -> Result<Vec<Package>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        if let Some(known) = self.known(cache, query, names) {
            return Ok(known);
        }
        let dir = self.open(cache)?;
        let failure = format!("Debian {} cannot supply these packages", self.name());
        let packages = if query == Query::TargetClosure {
            names.iter().try_for_each(|name| check_package_name(name)).map_err(Problem::new)?;
            let list = read_list(&dir, "_binary-loong64_Packages")?;
            let all = depends::closure(&list, names).map_err(|relation| {
                Problem::new(format!("Debian {} has no `{relation}` for loong64", self.name()))
                    .help("check the names in the check's `packages`")
            })?;
            apt::print_uris(
                cache,
                &dir,
                Query::Named.verb(),
                &Vec::from_iter(all.iter().map(String::as_str)),
                &failure,
            )?
        } else {
            apt::print_uris(cache, &dir, query.verb(), names, &failure)?
        };
        files::write_json(&self.answer_file(cache, query, names), &packages)?;
        Ok(packages)
    }

    /// Resolves on the mirror's index, and on the dated one if the mirror has dropped the suite or a package.
    /// One answer never mixes the two.
    pub(crate) fn with_fallback<T>(cache: &Cache, resolve: impl Fn(Self) -> Result<T>) -> Result<T> {
        let first = match Self::Current.open(cache) {
            Ok(_) => match resolve(Self::Current) {
                Ok(answer) => return Ok(answer),
                Err(problem) => problem,
            },
            Err(problem) if apt::is_not_found(&problem) => problem,
            Err(problem) => return Err(problem),
        };
        let note =
            format!("note: {}, so its state at {TIMESTAMP} comes from the snapshot archive", first.message);
        let help = match Self::Dated.open(cache) {
            Ok(_) => {
                "check the names in `packages`; if they are right, `loongsmith clean --all` moves to today's index"
            }
            Err(problem) => {
                return Err(snapshot::both_failed(first, problem).help(
                    "check the names in `packages`; if Debian has dropped one, unset `LOONGSMITH_DEBIAN_SNAPSHOT` or set \
                     it to a snapshot archive that this machine can reach",
                ));
            }
        };
        let answer =
            resolve(Self::Dated).map_err(|problem| snapshot::both_failed(first, problem).help(help))?;
        cache.reporter.say(&note);
        Ok(answer)
    }
}

impl Query {
    /// The command of `apt-get`, where there is one.
    fn verb(self) -> &'static str {
        match self {
            Self::Named => "download",
            Self::HostClosure => "install",
            Self::TargetClosure => "target-closure",
        }
    }
}

fn read_list(dir: &Path, suffix: &str) -> Result<String> {
    let mut lists = fs_err::read_dir(dir.join("lists"))?.flatten().map(|entry| entry.path());
    let list = lists.find(|path| path.to_string_lossy().ends_with(suffix)).ok_or_else(|| {
        Problem::new(format!("the mirror's index has no `{}`", &suffix[1..]))
            .help("set `LOONGSMITH_DEBIAN_MIRROR` to a full mirror, and run `loongsmith clean --all`")
    })?;
    Ok(String::from_utf8_lossy(&fs_err::read(list)?).into_owned())
}

/// Today's index of Debian's source packages, with its signature checked: one stanza for each.
pub fn debian_sources(cache: &Cache) -> Result<String> {
    let scratch = cache.scratch()?;
    Index::Current.download(cache, scratch.path(), "deb-src")?;
    read_list(scratch.path(), "_Sources")
}
