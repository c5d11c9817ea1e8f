//! From pinned sources and patches to the tree that builds start from.

use std::path::Path;

use loongsmith_archive::unpack_some;
use loongsmith_base::{Cache, Result, Sha256, files, tree};
use loongsmith_recipe::{Origin, Source};
use loongsmith_report::Problem;
use loongsmith_toolchain::host;
use serde::{Deserialize, Serialize};

use crate::{
    context::Context,
    edits::{self, Watch},
    fingerprint::Fingerprint,
    source::{download::Download, git, mtime::write_with_fixed_times, patch, pinned},
    unit::Unit,
    workspace::PortDirs,
};

/// The record of a finished tree.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prepared {
    fingerprint: Fingerprint,
    pub(crate) downloads: Vec<Download>,
    /// Each patch's name, and the checksum of its text.
    pub patches: Vec<(String, Sha256)>,
}

/// `None` for a local source.
pub(crate) fn fetch_source(cache: &Cache, unit: &Unit, source: &Source) -> Result<Option<Download>> {
    match &source.origin {
        Origin::File(file) => pinned::fetch(cache, file).map(Some),
        Origin::Git { urls, reference, commit } => {
            git::fetch(cache, &unit.pins.downloads, urls, reference, commit, unit.port.base()).map(Some)
        }
        Origin::Directory { .. } | Origin::UserInput { .. } => Ok(None),
    }
}

/// Fetches, unpacks and patches, unless that is done already.
pub fn prepare(context: &Context, unit: &Unit) -> Result<Prepared> {
    let (cache, dirs, fingerprint) = (context.cache(), context.dirs(unit), unit.source_fingerprint());
    edits::adopt(&dirs)?;
    if let Some(old) = files::read_json::<Prepared>(&dirs.prepared())
        && old.fingerprint == fingerprint
        && old.patches.iter().all(|(_, checksum)| dirs.patches().join(checksum.as_str()).is_file())
        && edits::is_intact(&dirs.source())
    {
        return Ok(old);
    }
    let downloads =
        unit.sources.iter().map(|source| fetch_source(cache, unit, source)).collect::<Result<Vec<_>>>()?;
    if !unit.patches.is_empty() {
        host::need(cache, &[host::GIT])?;
    }
    edits::set_source_aside(cache, &dirs)?;
    files::remove(&dirs.prepared())?;
    let watch = Watch::overwrite(cache, &[dirs.source(), dirs.patches(), dirs.temporary()])?;
    files::renew(&dirs.source())?;
    files::renew(&dirs.patches())?;
    let progress = cache.step(format!("{}: unpack and patch", unit.title()));
    for (source, download) in unit.sources.iter().zip(&downloads) {
        add_source(cache, source, download.as_ref(), &dirs)?;
    }
    let mut downloads: Vec<_> = downloads.into_iter().flatten().collect();
    let mut patches = Vec::new();
    files::renew(&dirs.temporary())?;
    for patch in &unit.patches {
        let (text, download) = patch::load(cache, unit, patch, &dirs.source())?;
        patch::apply(patch, &text, &dirs.source(), &dirs.temporary().join("patch"))?;
        let checksum = Sha256::of(&text);
        files::write(&dirs.patches().join(checksum.as_str()), text)?;
        patches.push((patch.name(), checksum));
        downloads.extend(download);
    }
    watch.finish()?;
    let prepared = Prepared { fingerprint, downloads, patches };
    files::write_json(&dirs.prepared(), &prepared)?;
    progress.finish();
    Ok(prepared)
}

fn add_source(cache: &Cache, source: &Source, download: Option<&Download>, dirs: &PortDirs) -> Result<()> {
    let mut staged = dirs.temporary();
    files::renew(&staged)?;
    match (download, &source.files) {
        (None, None) => {}
        (None, Some(files)) => write_with_fixed_times(files, &staged)?,
        (Some(download), _) if !source.unpack => {
            fs_err::copy(cache.store().path(&download.sha256), staged.join(&download.name))?;
        }
        (Some(download), _) => {
            unpack(cache, source, download, &staged)?;
            match &fs_err::read_dir(&staged)?.collect::<std::io::Result<Vec<_>>>()?[..] {
                [] => {
                    return Err(Problem::failed(format!(
                        "nothing is left of `{}` after unpacking",
                        download.name
                    ))
                    .help("check the archive, and the source's `strip`"));
                }
                [only] if source.strip.is_none() && only.file_type()?.is_dir() => staged = only.path(),
                _ => {}
            }
        }
    }
    Ok(files::merge(&staged, &tree::inside(&dirs.source(), &source.into)?)?)
}

fn unpack(cache: &Cache, source: &Source, download: &Download, dir: &Path) -> Result<()> {
    let (mut file, mut name) = (cache.store().path(&download.sha256), &*download.name);
    let scratch = cache.scratch()?;
    if let Some(inner) = &source.inner {
        unpack_some(&file, name, scratch.path(), 0, &|path| path == Path::new(&**inner))?;
        file = tree::inside(scratch.path(), inner)?;
        if !file.is_file() {
            return Err(Problem::failed(format!("`{name}` does not hold `{inner}`"))
                .help("give `inner` the whole path that the archive lists"));
        }
        name = inner;
    }
    let is_wanted =
        |path: &Path| source.only.is_empty() || source.only.iter().any(|pattern| pattern.matches(path));
    unpack_some(&file, name, dir, source.strip.unwrap_or(0), &is_wanted)
}
