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

/// Takes the job's library path away, and puts the libraries of all `linked` ports into the prefix of each.
pub fn apply(job: &mut Job, workspace: &Workspace, linked: &[Name]) -> Result<()> {
    job.library_path.clear();
    if linked.len() < 2 {
        return Ok(());
    }
    let (mut listings, mut libraries) = (Vec::new(), BTreeMap::new());
    for name in linked {
        let prefix = workspace.port(name).prefix();
        let listing = outputs::list(&prefix)?;
        for (path, _) in listing.iter().filter(|(path, _)| is_shared_library(path)) {
            libraries.insert(path.clone(), prefix.clone());
        }
        listings.push((name, prefix, listing));
    }
    for (name, prefix, listing) in listings {
        let has_code = listing.iter().any(|(path, body)| {
            is_shared_library(path) || matches!(body, Body::File { executable: true, .. })
        });
        if !has_code || libraries.values().all(|owner| *owner == prefix) {
            continue;
        }
        let merged = workspace.dir().join("envs").join(format!("{name}-{}", checksum_of(&linked).short()));
        files::renew(&merged)?;
        for (path, owner) in listing.iter().map(|(path, _)| (path, &prefix)).chain(&libraries) {
            let link = merged.join(path);
            if link.symlink_metadata().is_err() {
                fs_err::create_dir_all(link.parent().unwrap_or(&merged))?;
                fs_err::hard_link(owner.join(path), link)?;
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
