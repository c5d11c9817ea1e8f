//! Bringing pinned files into the store.

pub mod crates;
pub mod git;
pub mod modules;
pub mod pypi;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use loongsmith_base::{Cache, Result, Sha256, files, process, redact};
use loongsmith_report::Problem;
use loongsmith_toolchain::{fetch_debian_source, host};
use serde::{Deserialize, Serialize};

use crate::port::{Location, Pinned};

/// A file in the store that a build needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Download {
    pub name: String,
    pub sha256: Sha256,
    /// For an archive that loongsmith made, the pin that it stands for, such as a commit.
    pub made_from: Option<String>,
}

impl Download {
    fn pointer(cache: &Cache, pin: &str) -> PathBuf {
        cache.dir().join("archives").join(Sha256::of(pin).short())
    }

    /// The archive that stands for `pin`. If the store has none, `make` writes it to the path that it is given.
    /// A release's word on which archive that is, in `given`, counts for this run only.
    pub(crate) fn made(
        cache: &Cache,
        given: &[Self],
        name: &str,
        pin: &str,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        let given = given.iter().filter(|download| download.made_from.as_deref() == Some(pin)).cloned();
        for known in given.chain(files::read_json::<Self>(&Self::pointer(cache, pin))) {
            if cache.store().get(&known.sha256)?.is_some() {
                return Ok(known);
            }
        }
        let scratch = cache.scratch()?;
        let file = scratch.path().join("archive");
        make(&file)?;
        let made =
            Self { name: name.to_owned(), sha256: Sha256::of_file(&file)?, made_from: Some(pin.to_owned()) };
        cache.store().admit(&file, &made.sha256, name)?;
        files::write_json(&Self::pointer(cache, pin), &made)?;
        Ok(made)
    }
}

/// The pinned file, from the store or from the first location that has the right bytes.
pub fn pinned(cache: &Cache, pinned: &Pinned) -> Result<Download> {
    let Pinned { file, sha256, locations } = pinned;
    let download = Download { name: file.clone(), sha256: sha256.clone(), made_from: None };
    if cache.store().get(sha256)?.is_some() {
        return Ok(download);
    }
    let is_local = |location: &&Location| matches!(location, Location::Url(url) if url.to_lowercase().starts_with("file:"));
    let usable: Vec<_> = locations.iter().filter(|location| !cache.offline || is_local(location)).collect();
    if usable.is_empty() {
        cache.go_online(&format!("`{file}`"))?;
    }
    let step = cache.step(format!("fetch {file}"));
    first_that_works(cache, usable, |location| match location {
        Location::Debian(package) => fetch_debian_source(cache, package, file, sha256).map(drop),
        Location::Pypi(project) => pypi::fetch(cache, project, file, sha256),
        Location::Url(url) => fetch_url(cache, url, &[], sha256),
    })?;
    step.finish();
    Ok(download)
}

/// Tries each place in turn. Wrong bytes are never passed over in silence, and outrank a failed download as the error.
fn first_that_works<P>(
    cache: &Cache,
    places: impl IntoIterator<Item = P>,
    attempt: impl Fn(P) -> Result<()>,
) -> Result<()> {
    let mut failures: Vec<Problem> = Vec::new();
    for place in places {
        match attempt(place) {
            Ok(()) => {
                failures.iter().for_each(|failure| {
                    cache.reporter.say(&format!("note: {}; a later location had it", failure.message))
                });
                return Ok(());
            }
            Err(problem) => failures.push(problem),
        }
    }
    failures.sort_by_key(Problem::exit_status);
    let mut failures = failures.into_iter();
    let mut worst = failures.next().unwrap_or_else(|| Problem::new("there is no location to fetch from"));
    worst.notes.extend(failures.map(|other| format!("also: {}", other.message)));
    worst.help.get_or_insert_with(|| {
        "check the network, or add another location to the source in port.toml".to_owned()
    });
    Err(worst)
}

fn fetch_url(cache: &Cache, url: &str, options: &[String], sha256: &Sha256) -> Result<()> {
    let scratch = cache.scratch()?;
    let file = scratch.path().join("download");
    curl(cache, url, options, &file)?;
    cache.store().admit(&file, sha256, &redact::text(url)).map(drop)
}

/// Downloads to `file`, and returns the URL that redirections ended at.
pub fn curl(cache: &Cache, url: &str, options: &[String], file: &Path) -> Result<String> {
    host::need(cache, &[host::CURL])?;
    let mut command = Command::new("curl");
    command.args([
        "--fail",
        "--silent",
        "--show-error",
        "--location",
        "--globoff",
        "--netrc-optional",
        "--retry",
        "2",
    ]);
    command.args([
        "--connect-timeout",
        "30",
        "--speed-time",
        "120",
        "--speed-limit",
        "1",
        "--max-filesize",
        "64G",
    ]);
    command.args(["--write-out", "%{url_effective}"]).args(options).arg("--output").arg(file);
    command.arg("--url").arg(url.replace(' ', "%20"));
    process::capture(&mut command, &format!("cannot download {}", redact::text(url)))
}
