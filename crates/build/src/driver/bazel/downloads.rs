//! What Bazel fetches by itself in the analysis pass, brought into the build's records.

use std::path::{Path, PathBuf};

use loongsmith_base::{Cache, Result};
use loongsmith_toolchain::Sandbox;

use crate::{driver::bazel::arguments::REPOSITORY_CACHE, source::download::Download};

/// What manifests call each of these files.
const NAME: &str = "a download of Bazel's";

fn by_checksum(state: &Path) -> PathBuf {
    state.join(REPOSITORY_CACHE).join("content_addressable/sha256")
}

pub fn open_network(sandbox: &mut Sandbox) {
    sandbox.network = true;
    let is_proxy = |name: &String| ["http_proxy", "https_proxy", "no_proxy"].contains(&&*name.to_lowercase());
    let own = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok().filter(is_proxy)?, value)));
    sandbox.env.extend(own);
}

/// Hands Bazel the files that a release says it fetched, so that a rebuild need not fetch them.
pub fn seed(cache: &Cache, recorded: &[Download], state: &Path) -> Result<()> {
    for Download { sha256, .. } in recorded.iter().filter(|download| download.name == NAME) {
        if let Some(file) = cache.store().get(sha256)? {
            let dir = by_checksum(state).join(sha256.as_str());
            fs_err::create_dir_all(&dir)?;
            fs_err::copy(file, dir.join("file"))?;
        }
    }
    Ok(())
}

/// Copies the files of Bazel's cache into the store.
pub fn import(cache: &Cache, state: &Path) -> Result<Vec<Download>> {
    // The build could have planted links here, and what they lead to must not enter a release.
    let files = walkdir::WalkDir::new(state.join(REPOSITORY_CACHE))
        .follow_root_links(false)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let mut downloads = Vec::new();
    for file in files.filter(|entry| entry.file_type().is_file() && entry.file_name() == "file") {
        let sha256 = cache.import(file.path(), NAME)?;
        downloads.push(Download { name: NAME.to_owned(), sha256, made_from: None });
    }
    Ok(downloads)
}
