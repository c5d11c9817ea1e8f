//! One copy of each file that several roots add. A finished root is only ever mounted read-only.

use std::{
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use loongsmith_base::{Cache, Result, Sha256};

const AREA: &str = "pool";

/// Makes each file that `root` has to itself a hard link to the pool's copy.
pub(crate) fn share(cache: &Cache, root: &Path) -> Result<()> {
    let (pool, scratch) = (cache.area(AREA)?, cache.scratch()?);
    let link = scratch.path().join("link");
    for entry in walkdir::WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_file())
    {
        let (file, metadata) = (entry.path(), fs_err::metadata(entry.path())?);
        if metadata.nlink() > 1 || metadata.len() == 0 || metadata.mode() & 0o400 == 0 {
            continue;
        }
        // Python compares a source's time with the one that its bytecode records.
        let time =
            if file.extension().is_some_and(|extension| extension == "py") { metadata.mtime() } else { 0 };
        let shared = pool.join(format!("{}-{:o}-{time}", Sha256::of_file(file)?, metadata.mode()));
        match fs_err::hard_link(file, &shared) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                fs_err::hard_link(&shared, &link)?;
                fs_err::rename(&link, file)?;
            }
            result => result?,
        }
    }
    Ok(())
}

/// The pool's files that no root has any more.
pub fn orphans(cache: &Cache) -> Vec<PathBuf> {
    let entries = cache.dir().join(AREA).read_dir().into_iter().flatten().flatten();
    let orphans = entries.filter(|entry| entry.metadata().is_ok_and(|metadata| metadata.nlink() == 1));
    orphans.map(|entry| entry.path()).collect()
}
