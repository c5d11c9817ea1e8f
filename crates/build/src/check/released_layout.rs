//! Running a port's programs as they will lie in a release: in one prefix with their dependencies' libraries, and with
//! no `LD_LIBRARY_PATH`.

use std::{collections::BTreeMap, path::Path};

use loongsmith_base::{Result, files};
use loongsmith_machine::Job;
use loongsmith_recipe::Name;
use loongsmith_toolchain::MOUNT_ROOT;

use crate::{
    fingerprint::checksum_of,
    outputs::{self, Body},
    paths::inside,
    workspace::Workspace,
};

pub fn is_shared_library(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.ends_with(".so") || name.contains(".so.")
}

/// Gives the job each of the `linked` ports' prefixes without its empty directories, which no release holds. If the job
/// has no library path, each also gets the libraries of all the others.
pub fn apply(job: &mut Job, workspace: &Workspace, linked: &[Name]) -> Result<()> {
    let (mut listings, mut libraries) = (Vec::new(), BTreeMap::new());
    for name in linked {
        let prefix = workspace.port(name).prefix();
        let listing = outputs::list(&prefix)?;
        for (path, _) in &listing {
            if job.library_path.is_empty() && is_shared_library(path) {
                libraries.insert(path.clone(), prefix.clone());
            }
        }
        listings.push((name, prefix, listing));
    }
    for (name, prefix, listing) in listings {
        let has_code = listing.iter().any(|(path, body)| {
            is_shared_library(path) || matches!(body, Body::File { executable: true, .. })
        });
        let lacks_libraries = has_code && libraries.values().any(|owner| *owner != prefix);
        let mut entries = walkdir::WalkDir::new(&prefix).into_iter().flatten();
        let is_empty_dir = |entry: walkdir::DirEntry| {
            entry.file_type().is_dir()
                && entry.path().read_dir().is_ok_and(|mut inner| inner.next().is_none())
        };
        if !lacks_libraries && !entries.any(is_empty_dir) {
            continue;
        }
        let merged = workspace.dir().join("envs").join(format!("{name}-{}", checksum_of(&linked).short()));
        files::renew(&merged)?;
        for (path, owner) in listing.iter().map(|(path, _)| (path, &prefix)).chain(&libraries) {
            let copy = merged.join(path);
            if copy.symlink_metadata().is_ok() {
                continue;
            }
            fs_err::create_dir_all(copy.parent().unwrap_or(&merged))?;
            // A hard link would change the original's `ctime`, which is how a person's edit is known.
            match fs_err::read_link(owner.join(path)) {
                Ok(target) => fs_err::os::unix::fs::symlink(target, copy)?,
                Err(_) => fs_err::copy(owner.join(path), copy).map(drop)?,
            }
        }
        for mount in job.mounts.iter_mut().filter(|mount| mount.host == prefix) {
            mount.host.clone_from(&merged);
        }
    }
    Ok(())
}

/// The link flags with which a check's own programs find the ports' libraries, as any user's program would be made to.
pub fn test_link_flags(workspace: &Workspace, linked: &[Name]) -> Vec<String> {
    let mut flags = Vec::new();
    for name in linked.iter().rev() {
        let mut entries =
            workspace.port(name).prefix().join("lib").read_dir().into_iter().flatten().flatten();
        if entries.any(|entry| is_shared_library(&entry.file_name().to_string_lossy())) {
            let dir = inside(name, "prefix/lib");
            // On a board the mounts lie elsewhere, but in the same places relative to the check's directory.
            let relative = Path::new(&dir).strip_prefix(MOUNT_ROOT).unwrap_or(Path::new("")).display();
            flags.push(format!(
                "-Wl,--disable-new-dtags,-rpath,{dir}:$ORIGIN/../{relative}:$ORIGIN/../../{relative}"
            ));
        }
    }
    flags
}
