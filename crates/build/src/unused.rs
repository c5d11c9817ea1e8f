//! The entries of the cache that no workspace needs.

use std::{collections::BTreeSet, path::PathBuf};

use loongsmith_base::{Cache, Result, files};
use loongsmith_toolchain::{pool, root_dir};

use crate::{
    journal::{self, Journal},
    record::BuildRecord,
    system::layer_record,
    workspace::{PortDirs, Workspace},
};

const AREAS: [&str; 8] =
    ["roots", "sysroots", "unpacked", "machines", "emulator", "tools", "store", journal::AREA];

/// A release or a rebuild of the port needs these, although no later command may have touched them.
fn of_record(cache: &Cache, record: &BuildRecord) -> Vec<PathBuf> {
    let packages = record.packages.iter().flat_map(|set| set.iter()).map(|package| &package.sha256);
    let downloads = record.downloads.iter().map(|download| &download.sha256);
    packages.chain(downloads).map(|checksum| cache.store().path(checksum)).collect()
}

fn needed(cache: &Cache) -> BTreeSet<PathBuf> {
    let (mut needed, mut workspaces) =
        (BTreeSet::new(), BTreeSet::from_iter(files::entries(&Workspace::defaults(cache))));
    for file in files::entries(&cache.dir().join(journal::AREA)) {
        let Some(journal) = files::read_json::<Journal>(&file).filter(Journal::has_workspace) else {
            continue;
        };
        // A journal that is out of date still says where its workspace is.
        if workspaces.insert(journal.workspace.clone()) || journal.is_current() {
            needed.insert(file);
        }
        if journal.is_current() {
            needed.extend(journal.entries);
        }
    }
    let layers: Vec<_> = needed.iter().filter_map(|entry| layer_record(entry)).collect();
    needed.extend(layers.iter().flat_map(|record| of_record(cache, record)));
    for port in workspaces.iter().flat_map(|workspace| files::entries(&workspace.join("ports"))) {
        if let Some(record) = files::read_json::<BuildRecord>(&PortDirs(port).built()) {
            needed.extend(of_record(cache, &record));
            needed.extend(record.packages.iter().map(|set| root_dir(cache, set)));
        }
    }
    needed
}

/// Removes them once nobody uses the cache, and returns them.
pub fn remove(cache: &Cache, dry_run: bool) -> Result<Vec<PathBuf>> {
    if cache.contents().is_empty() {
        return Ok(Vec::new());
    }
    let alone = (!dry_run).then(|| cache.lock_alone()).transpose()?;
    let needed = needed(cache);
    let areas =
        AREAS.iter().map(|area| cache.dir().join(area)).chain(files::entries(&cache.dir().join("systems")));
    let mut unused: Vec<_> =
        areas.flat_map(|area| files::entries(&area)).filter(|entry| !needed.contains(entry)).collect();
    unused.sort();
    if let Some(alone) = alone {
        cache.remove(&unused, &alone)?;
        cache.remove(&pool::orphans(cache), &alone)?;
    }
    Ok(unused)
}
