//! Where a port is on the examined machine: in a workspace, or in an unpacked release.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, shell, tree::RELEASE_MANIFEST};
use loongsmith_build::{Unit, Workspace};
use loongsmith_release::Manifest;
use loongsmith_report::Problem;
use serde::{Deserialize, Serialize};

use crate::{System, loader, settings::PortRung};

const MANIFEST_LIMIT: u64 = 256 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Installation {
    /// The release, which is every port's prefix.
    release: Option<PathBuf>,
    /// Otherwise, each port's.
    #[serde(default)]
    prefixes: BTreeMap<String, PathBuf>,
    pub(crate) profile: String,
    pub(crate) options: BTreeMap<String, String>,
}

impl Installation {
    pub fn in_workspace(unit: &Unit, workspace: &Workspace) -> Self {
        let ports = unit.depends.iter().chain([&unit.name]);
        Self {
            release: None,
            prefixes: ports.map(|name| (name.to_string(), workspace.port(name).prefix())).collect(),
            profile: unit.platform.profile.name.to_owned(),
            options: unit.options.iter().map(|(name, value)| (name.to_string(), value.clone())).collect(),
        }
    }

    /// `dir` is a path of the examined machine.
    pub fn in_release(system: &System, unit: &Unit, dir: &Path) -> Result<Self> {
        let dir = if system.is_saved() { Path::new("/").join(dir) } else { std::path::absolute(dir)? };
        let recorded =
            Self::recorded(system, unit).filter(|recorded| recorded.release.as_ref() == Some(&dir));
        recorded.or(Self::read(system, unit, &dir)?).ok_or_else(|| {
            Problem::new(format!("`{}` is not a release of {}", system.shown(&dir), unit.name))
                .help(format!("give `--release` the folder that has its `{RELEASE_MANIFEST}`"))
        })
    }

    /// The one that a capture recorded, or else a release that is on the library path.
    pub fn find(system: &System, unit: &Unit) -> Result<Option<Self>> {
        if let Some(recorded) = Self::recorded(system, unit) {
            return Ok(Some(recorded));
        }
        let folders = loader::path_folders(system);
        let above = folders.iter().filter_map(|dir| Some(system.resolve(dir)?.parent()?.to_owned()));
        above.filter_map(|dir| Self::read(system, unit, &dir).transpose()).next().transpose()
    }

    /// Whether a capture's results are those of another installation.
    pub(crate) fn differs_from_recorded(&self, system: &System, unit: &Unit) -> bool {
        Self::recorded(system, unit).is_some_and(|recorded| recorded.release != self.release)
    }

    fn recorded(system: &System, unit: &Unit) -> Option<Self> {
        system.record.borrow().installations.get(&*unit.name).cloned()
    }

    fn read(system: &System, unit: &Unit, dir: &Path) -> Result<Option<Self>> {
        let file = dir.join(RELEASE_MANIFEST);
        let Some(text) = system.private_text(&file, MANIFEST_LIMIT)? else { return Ok(None) };
        let Manifest { platform, ports, .. } = serde_json::from_str(&text).map_err(|error| {
            Problem::new(format!("`{}` is damaged: {error}", system.shown(&file)))
                .help("unpack the release again")
        })?;
        let port = ports.into_iter().find(|port| port.name == unit.name);
        let release = Some(dir.to_owned());
        let profile = platform.profile.name.to_owned();
        let options = port
            .map(|port| port.options.into_iter().map(|(name, value)| (name.to_string(), value)).collect());
        Ok(options.map(|options| Self { release, prefixes: BTreeMap::new(), profile, options }))
    }

    pub fn is_release(&self) -> bool {
        self.release.is_some()
    }

    pub(crate) fn prefix(&self, port: &str) -> PathBuf {
        self.release.as_ref().or(self.prefixes.get(port)).cloned().unwrap_or_default()
    }

    /// The rung's cure, with the port's prefix in it.
    pub(crate) fn cure(&self, unit: &Unit, rung: &PortRung) -> Option<String> {
        Some(
            rung.cure
                .as_ref()?
                .replace("${PREFIX}", &shell::quote(&self.prefix(&unit.name).to_string_lossy())),
        )
    }

    /// The cure for files that are not there.
    pub(crate) fn how_to_get(&self, unit: &Unit) -> String {
        match &self.release {
            Some(dir) => format!("run `loongsmith verify {}`", shell::quote(&dir.to_string_lossy())),
            None => format!(
                "build {} with the same options as this command, or name an unpacked release with `--release`",
                unit.name
            ),
        }
    }
}
