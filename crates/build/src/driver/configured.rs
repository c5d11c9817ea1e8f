//! What the drivers that configure, build and install have in common.

use loongsmith_base::shell;
use loongsmith_recipe::RelativePath;
use serde::Deserialize;

use crate::{driver::interface::StepContext, paths::inside};

/// The rpath with which installed programs and libraries find their own, wherever the release is put.
pub const RELATIVE_RPATH: &str = "$ORIGIN/../lib";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub build_dir: Option<RelativePath>,
    #[serde(default)]
    pub targets: Vec<String>,
    install: Option<bool>,
}

impl Settings {
    pub fn installs(&self) -> bool {
        self.install.unwrap_or(true)
    }

    /// The path of `build-dir` in the sandbox, or of `default` in the step's `dir`.
    pub fn build_path(&self, step: &StepContext, default: &str) -> String {
        let tree = inside(&step.unit.name, "src");
        let mut parts = match &self.build_dir {
            Some(dir) => vec![&*tree, dir],
            None => vec![&*tree, &step.step.dir, default],
        };
        parts.retain(|part| !part.is_empty());
        parts.join("/")
    }

    /// For a build system that must build outside the sources. A host step must not find the target's cache.
    pub fn separate_build_path(&self, step: &StepContext) -> String {
        self.build_path(step, if step.step.host { "_build-host" } else { "_build" })
    }
}

/// The line of a script that writes a file.
pub fn write_file(path: &str, lines: &[String]) -> String {
    format!("printf '%s\\n' {} >{}", shell::join(lines), shell::quote(path))
}
