//! What Bazel fetches by itself in the analysis pass, brought into the build's records.

use std::path::{Path, PathBuf};

use loongsmith_base::{Cache, Result, Sha256};
use loongsmith_toolchain::Sandbox;

use crate::{Plan, fetch::Download, workspace::PortDirs};

/// Bazel's repository cache, in the folder that is kept.
pub const FOLDER: &str = "downloads";
const NAME: &str = "a download of Bazel's";

fn by_sum(kept: &Path) -> PathBuf {
    kept.join(FOLDER).join("content_addressable/sha256")
}

pub fn open_network(sandbox: &mut Sandbox) {
    sandbox.network = true;
    let is_proxy = |name: &String| ["http_proxy", "https_proxy", "no_proxy"].contains(&&*name.to_lowercase());
    let own = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok().filter(is_proxy)?, value)));
    sandbox.env.extend(own);
}

/// Hands Bazel the files that a release says it fetched, so that a rebuild need not fetch them.
pub fn seed(cache: &Cache, given: &[Download], kept: &Path) -> Result<()> {
    for Download { sha256, .. } in given.iter().filter(|download| download.name == NAME) {
        if let Some(file) = cache.store().get(sha256)? {
            let dir = by_sum(kept).join(sha256.as_str());
            fs_err::create_dir_all(&dir)?;
            fs_err::copy(file, dir.join("file"))?;
        }
    }
    Ok(())
}

/// Copies the files of Bazel's cache into the store.
pub fn record(cache: &Cache, dirs: &PortDirs) -> Result<Vec<Download>> {
    // The build could have planted links here, and what they lead to must not enter a release.
    let files = walkdir::WalkDir::new(dirs.bazel().join(FOLDER))
        .follow_root_links(false)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let mut downloads = Vec::new();
    for file in files.filter(|entry| entry.file_type().is_file() && entry.file_name() == "file") {
        let sha256 = Sha256::of_file(file.path())?;
        if cache.store().get(&sha256)?.is_none() {
            let scratch = cache.scratch()?;
            fs_err::copy(file.path(), scratch.path().join("copy"))?;
            cache.store().admit(&scratch.path().join("copy"), &sha256, NAME)?;
        }
        downloads.push(Download { name: NAME.to_owned(), sha256, made_from: None });
    }
    Ok(downloads)
}

/// The folder of each repository that a step with `downloads` fetched or generated. Overrides are links, and left out.
pub fn repositories(plan: &Plan, dirs: &PortDirs) -> Vec<PathBuf> {
    if !plan.steps.iter().any(|step| step.bazel_settings().downloads) {
        return Vec::new();
    }
    let Ok(external) = crate::tree::inside(&dirs.bazel(), Path::new(plan.profile.name).join("external"))
    else {
        return Vec::new();
    };
    let entries =
        walkdir::WalkDir::new(external).min_depth(1).max_depth(1).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path).collect()
}
