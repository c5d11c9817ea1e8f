//! A copy of a checkout's sources, in which one platform builds.

use std::{
    collections::BTreeMap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, files, text, tree};
use loongsmith_report::Problem;

const MAX_BYTES: u64 = 8 << 30;
/// What the host's `configure` left. With these gone, make asks for the target's.
const HOST_CONFIGURATION: [&str; 2] = ["config.status", "config.cache"];

/// Copies the files that have changed since the last time, and removes those that have gone. What a build made in
/// `copy` stays. `is_product` is asked with each relative path, which for a directory ends in `/`.
pub fn update(source: &Path, copy: &Path, is_product: &dyn Fn(&str) -> bool) -> Result<()> {
    let relative = |path: &Path| path.strip_prefix(source).unwrap_or(path).to_owned();
    let is_source = |entry: &walkdir::DirEntry| {
        let (path, slash) = (entry.path(), if entry.file_type().is_dir() { "/" } else { "" });
        let is_configured = || {
            let mut above = path.ancestors().take_while(|dir| dir.starts_with(source));
            let has_template =
                PathBuf::from(format!("{}.in", path.display())).exists() && entry.file_name() != "configure";
            HOST_CONFIGURATION.iter().any(|name| entry.file_name() == *name)
                || has_template && above.any(|dir| dir.join("config.status").exists())
        };
        !tree::is_not_source(path)
            && !is_product(&format!("{}{slash}", relative(path).display()))
            && !is_configured()
    };
    let (mut present, mut bytes) = (BTreeMap::new(), 0);
    for entry in walkdir::WalkDir::new(source).min_depth(1).into_iter().filter_entry(is_source) {
        let entry = entry.map_err(std::io::Error::from)?;
        let file = fs_err::symlink_metadata(entry.path())?;
        bytes += file.len();
        if bytes > MAX_BYTES {
            return Err(Problem::new(format!(
                "`{}` has more than {} GiB of sources",
                source.display(),
                MAX_BYTES >> 30
            ))
            .help("remove what was built for the other machine, so that no copy is needed"));
        }
        let name = text::escaped(relative(entry.path()).as_os_str().as_encoded_bytes());
        let stamp = (!file.is_dir()).then(|| (file.len(), file.ctime(), file.ctime_nsec()));
        present.insert(name, (stamp, entry, file));
    }
    let record = PathBuf::from(format!("{}.json", copy.display()));
    let mut copied: BTreeMap<String, Option<(u64, i64, i64)>> =
        files::read_json(&record).filter(|_| copy.exists()).unwrap_or_default();
    fs_err::create_dir_all(copy)?;
    for (name, _) in copied.iter().filter(|(name, stamp)| stamp.is_some() && !present.contains_key(*name)) {
        let path: std::ffi::OsString = std::os::unix::ffi::OsStringExt::from_vec(text::unescaped(name));
        tree::inside(copy, path).into_iter().try_for_each(|path| files::remove(&path))?;
    }
    for (name, (stamp, entry, file)) in &present {
        let path = relative(entry.path());
        let destination = tree::inside(copy, path.parent().unwrap_or(&path))?.join(entry.file_name());
        if file.is_dir() {
            fs_err::create_dir_all(destination)?;
        } else if copied.get(name) != Some(stamp) || destination.symlink_metadata().is_err() {
            let is_new = destination.symlink_metadata().is_err();
            files::remove(&destination)?;
            if file.is_symlink() {
                fs_err::os::unix::fs::symlink(fs_err::read_link(entry.path())?, destination)?;
            } else if file.is_file() {
                fs_err::copy(entry.path(), &destination)?;
                // A changed file keeps the time of its copying, so that it is newer than what was built from the old one.
                if is_new {
                    fs_err::File::open(destination)?.file().set_modified(file.modified()?)?;
                }
            }
        }
    }
    copied = present.into_iter().map(|(name, (stamp, ..))| (name, stamp)).collect();
    Ok(files::write_json(&record, &copied)?)
}
