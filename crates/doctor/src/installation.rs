//! Where a port is on the examined machine: in a workspace, or in an unpacked release.

use std::{collections::BTreeMap, path::PathBuf};

use loongsmith_base::shell;
use loongsmith_build::Unit;
use serde::{Deserialize, Serialize};

use crate::settings::StageSpec;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Installation {
    /// The release, which is every port's prefix.
    pub release: Option<PathBuf>,
    /// Otherwise, each port's.
    #[serde(default)]
    pub prefixes: BTreeMap<String, PathBuf>,
    pub profile: String,
    pub options: BTreeMap<String, String>,
}

impl Installation {
    pub fn is_release(&self) -> bool {
        self.release.is_some()
    }

    pub fn prefix(&self, port: &str) -> PathBuf {
        self.release.as_ref().or(self.prefixes.get(port)).cloned().unwrap_or_default()
    }

    /// The stage's help, with the port's prefix in it.
    pub fn help(&self, unit: &Unit, stage: &StageSpec) -> Option<String> {
        let prefix = shell::quote(&self.prefix(&unit.name).to_string_lossy());
        Some(stage.help.as_ref()?.replace("${PREFIX}", &prefix))
    }

    pub fn help_if_missing(&self, unit: &Unit) -> String {
        match &self.release {
            Some(dir) => format!("run `loongsmith verify {}`", shell::quote(&dir.to_string_lossy())),
            None => format!(
                "build {} with the same options as this command, or name an unpacked release with `--release`",
                unit.name
            ),
        }
    }
}
