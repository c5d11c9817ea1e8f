//! Bringing pinned files into the store.

use std::path::{Path, PathBuf};

use loongsmith_base::{Cache, Result};
use loongsmith_recipe::{Location, Pinned};
use loongsmith_toolchain::fetch_debian_source;

use crate::source::{
    curl,
    download::{self, Download},
    pypi, registry,
};

/// The pinned file, from the store or from the first location that has the right bytes.
pub fn fetch(cache: &Cache, pinned: &Pinned) -> Result<Download> {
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
    let by_tool = |name: &str, download: fn(&Cache, &str, Option<&str>, &Path) -> Result<PathBuf>| {
        let scratch = cache.scratch()?;
        let saved = download(cache, name, Some(registry::version_in(file, name)?), scratch.path())?;
        cache.store().admit(&saved, sha256, file).map(drop)
    };
    let fetched = download::first_that_works(cache, usable, |location| match location {
        Location::Debian(package) => fetch_debian_source(cache, package, file, sha256).map(drop),
        Location::Pypi(project) => pypi::fetch(cache, project, file, sha256),
        Location::Crate(name) => by_tool(name, registry::download_crate),
        Location::Npm(name) => by_tool(name, registry::download_npm),
        Location::Url(url) => curl::Request::new(url).store(cache, sha256),
    });
    // A shipped port's recipe cannot be edited, so the way out is the store.
    let by_hand = format!(
        "check the network, or get `{file}` in another way and save it as `{}`",
        cache.store().path(sha256).display()
    );
    fetched.map_err(|mut problem| {
        problem.help.get_or_insert(by_hand);
        problem
    })?;
    step.finish();
    Ok(download)
}
