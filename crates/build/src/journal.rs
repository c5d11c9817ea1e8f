//! What each workspace has used of the cache, so that `clean --unused` can tell what it needs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use loongsmith_base::{Cache, Result, Sha256, files, tree::WORKSPACE_MARK};
use serde::{Deserialize, Serialize};

use crate::{fingerprint::checksum_of, workspace::PortDirs};

pub const AREA: &str = "journals";

/// What the commands on one set of ports have used, for as long as those ports stay as they are.
#[derive(Serialize, Deserialize)]
pub struct Journal {
    pub workspace: PathBuf,
    /// The checksum of what each port's last build was started with.
    ports: BTreeMap<PathBuf, Option<Sha256>>,
    pub entries: BTreeSet<PathBuf>,
}

fn attempt(port: &Path) -> Option<Sha256> {
    Sha256::of_file(&PortDirs(port.to_owned()).attempt()).ok()
}

impl Journal {
    pub fn write(cache: &Cache, workspace: &Path, ports: &BTreeSet<PathBuf>) -> Result<()> {
        let ports: BTreeMap<_, _> = ports.iter().map(|port| (port.clone(), attempt(port))).collect();
        let name = Sha256::of(format!("{workspace:?} {}", checksum_of(&Vec::from_iter(ports.values()))));
        let file = cache.area(AREA)?.join(name.short());
        let mut entries = cache.used.entries();
        entries.extend(files::read_json::<Self>(&file).into_iter().flat_map(|old| old.entries));
        Ok(files::write_json(&file, &Self { workspace: workspace.to_owned(), ports, entries })?)
    }

    pub fn has_workspace(&self) -> bool {
        self.workspace.join(WORKSPACE_MARK).exists()
    }

    pub fn is_current(&self) -> bool {
        self.has_workspace() && self.ports.iter().all(|(port, recorded)| attempt(port) == *recorded)
    }
}
