//! Bringing Debian's files into the store: from the mirror, or from the snapshot archive if they have left it.

use std::path::PathBuf;

use loongsmith_base::{Cache, Result, Sha256};

use crate::debian::{
    apt,
    package::Package,
    snapshot::{self, Archive},
};

/// Fetches the packages that the store lacks.
pub fn fetch_packages(cache: &Cache, packages: &[Package]) -> Result<()> {
    let missing = not_in_store(cache, packages)?;
    let Some(first) = missing.first() else { return Ok(()) };
    cache.go_online(&format!("the package {} {}", first.name, first.version))?;
    let megabytes = missing.iter().map(|package| package.size).sum::<u64>().div_ceil(1_000_000);
    let step = cache.step(format!("toolchain: download {} packages ({megabytes} MB)", missing.len()));
    match apt::download_packages(cache, &missing) {
        Err(gone) if apt::is_not_found(&gone) => {
            for package in not_in_store(cache, missing)? {
                let fetched = Archive::new(cache).and_then(|archive| archive.fetch_package(package));
                fetched.map_err(|problem| {
                    snapshot::both_failed(gone.clone(), problem).help(format!(
                        "set `LOONGSMITH_DEBIAN_MIRROR` or `LOONGSMITH_DEBIAN_SNAPSHOT` to a server that has `{}`, \
                         or get it in another way and save it as `{}`",
                        package.pool,
                        cache.store().path(&package.sha256).display()
                    ))
                })?;
            }
            cache
                .reporter
                .say("note: packages that have left the mirror came from Debian's snapshot archive");
        }
        result => result?,
    }
    step.finish();
    Ok(())
}

fn not_in_store<'a>(
    cache: &Cache,
    packages: impl IntoIterator<Item = &'a Package>,
) -> Result<Vec<&'a Package>> {
    let mut missing = Vec::new();
    for package in packages {
        if cache.store().get(&package.sha256)?.is_none() {
            missing.push(package);
        }
    }
    Ok(missing)
}

/// Fetches one file of a Debian source package.
///
/// The file is asked for by name: mirrors often lack other files of the package, and the checksum is all the proof needed.
pub fn fetch_debian_source(cache: &Cache, package: &str, file: &str, sha256: &Sha256) -> Result<PathBuf> {
    let mirror = apt::mirror(cache)?;
    let letter: String = package.chars().take(if package.starts_with("lib") { 4 } else { 1 }).collect();
    let pool = |component| format!("pool/{component}/{letter}/{package}/{file}");
    let from_mirror =
        |component| apt::download_to_store(cache, &format!("{mirror}{}", pool(component)), sha256);
    let stored = cache.store().path(sha256);
    let gone = match from_mirror("main") {
        Err(problem) if apt::is_not_found(&problem) => problem,
        result => return result.map(|()| stored),
    };
    for component in ["contrib", "non-free"] {
        match from_mirror(component) {
            Err(problem) if apt::is_not_found(&problem) => {}
            result => return result.map(|()| stored),
        }
    }
    Archive::new(cache)
        .and_then(|archive| archive.fetch_source(package, file, &pool("main"), sha256))
        .map_err(|problem| snapshot::both_failed(gone, problem))?;
    cache
        .reporter
        .say(&format!("note: the mirror lacks `{file}`, so it came from Debian's snapshot archive"));
    Ok(stored)
}
