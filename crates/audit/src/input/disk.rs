//! Lists the files that the given paths stand for.

use std::{
    fs,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use super::{Place, ReadError, Shared};
use crate::Options;

/// A path as the report shows it.
pub fn displayed(path: &Path, options: &Options) -> String {
    let relative = options.base.as_ref().and_then(|base| path.strip_prefix(base).ok());
    match relative {
        Some(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
        _ => relative.unwrap_or(path).to_string_lossy().into_owned(),
    }
}

/// The files in `paths`, by name within each folder. A given path may be a link or a pipe; in a folder, only plain
/// files count.
pub(super) fn list(paths: &[PathBuf], as_needed: bool, shared: &Shared) -> Vec<(PathBuf, Place)> {
    let options = shared.options;
    let mut files = Vec::new();
    for (input, root) in paths.iter().enumerate() {
        let real_root = root.canonicalize().unwrap_or_else(|_| root.clone());
        let entries = WalkDir::new(root)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| !shared.excludes(&displayed(entry.path(), options)));
        for (index, entry) in entries.enumerate() {
            let place_of = |path: &Path| {
                let order = vec![input as u64, index as u64];
                let place = Place::on_disk(displayed(path, options), path.to_owned(), order, options.limits);
                Place { as_needed, ..place }
            };
            match entry {
                Ok(entry) if entry.file_type().is_file() || (entry.depth() == 0 && !root.is_dir()) => {
                    let place = place_of(entry.path());
                    files.push((entry.into_path(), place));
                }
                Ok(entry) if entry.depth() > 0 && entry.path_is_symlink() => {
                    // A link within the folder leads to a file that is audited under its own name.
                    if fs::canonicalize(entry.path()).is_ok_and(|real| !real.starts_with(&real_root)) {
                        shared.record(|found| found.outward_links.push(displayed(entry.path(), options)));
                    }
                }
                Ok(_) => {}
                Err(error) => {
                    let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                    shared
                        .report_error(&place_of(error.path().unwrap_or(root)), Err(ReadError::System(cause)));
                }
            }
        }
    }
    files
}
