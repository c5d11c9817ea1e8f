//! Lists the files that the given paths stand for.

use std::{
    fs,
    path::{Path, PathBuf},
};

use loongsmith_archive::Error;
use walkdir::WalkDir;

use crate::{
    input::{
        place::InputPlace,
        visit::{Item, Walk},
    },
    options::Options,
};

/// A path as the report shows it.
pub fn displayed(path: &Path, options: &Options) -> String {
    let relative = options.base.as_ref().and_then(|base| path.strip_prefix(base).ok());
    match relative {
        Some(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
        _ => relative.unwrap_or(path).to_string_lossy().into_owned(),
    }
}

/// The files in `paths`, by name within each directory. A given path may be a link or a pipe; in a directory, only plain
/// files count.
pub fn list(
    paths: &[PathBuf],
    options: &Options,
    is_dependency: bool,
    walk: &Walk,
) -> Vec<(PathBuf, InputPlace)> {
    let mut files = Vec::new();
    for (input, root) in paths.iter().enumerate() {
        let real_root = root.canonicalize().unwrap_or_else(|_| root.clone());
        // Under `base` the path of the input may be left out.
        let shown = displayed(root, options);
        let input_len = if shown == "." { 0 } else { shown.len() };
        let place_of = |path: &Path, index: usize| {
            let order = vec![input as u64, index as u64];
            InputPlace {
                is_dependency,
                input_len,
                ..InputPlace::on_disk(displayed(path, options), path.to_owned(), order, options.limits)
            }
        };
        let entries = WalkDir::new(root).sort_by_file_name().into_iter();
        for (index, entry) in
            entries.filter_entry(|entry| !walk.excludes(&place_of(entry.path(), 0))).enumerate()
        {
            match entry {
                Ok(entry) if entry.file_type().is_file() || (entry.depth() == 0 && !root.is_dir()) => {
                    let place = place_of(entry.path(), index);
                    files.push((entry.into_path(), place));
                }
                Ok(entry) if entry.depth() > 0 && entry.path_is_symlink() => {
                    // A link within the directory leads to a file that is audited under its own name.
                    if fs::canonicalize(entry.path()).is_ok_and(|real| !real.starts_with(&real_root)) {
                        walk.visit(&place_of(entry.path(), index), Item::OutwardLink);
                    }
                }
                Ok(_) => {}
                Err(error) => {
                    let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                    walk.report(&place_of(error.path().unwrap_or(root), index), Err(Error::System(cause)));
                }
            }
        }
    }
    files
}
