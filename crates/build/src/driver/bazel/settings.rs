//! The keys of a `bazel` step. `docs/bazel.md` is their reference.

use std::collections::BTreeMap;

use loongsmith_recipe::{Name, RelativePath, Source};
use serde::{Deserialize, Serialize};

use crate::unit::Unit;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bazel {
    pub targets: Vec<String>,
    #[serde(rename = "bazel")]
    pub settings: Settings,
}

/// `[step.bazel]`. Each `String` may use `${NAME}`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub program: Option<String>,
    /// A directory of the tree. If a source goes there, it is a conda environment, and has the Bazel and the JDK.
    pub conda: Option<RelativePath>,
    pub version: Option<String>,
    pub java_home: Option<String>,
    pub platform: Option<String>,
    /// A directory of the tree. Each source that goes directly into it overrides the repository of its name.
    overrides: Option<RelativePath>,
    pub python_stubs: Vec<String>,
    /// Each repository, and the options that a link with any of its targets gets.
    pub stubs: BTreeMap<Name, String>,
    /// Each repository, and the dependency whose wheel it holds.
    pub wheels: BTreeMap<Name, Name>,
    /// Directories of system headers, for the targets and for the tools that the build makes for itself.
    pub includes: Vec<String>,
    pub static_runtime: Option<String>,
    /// Whether the analysis pass may fetch repositories.
    pub downloads: bool,
    pub remote_cache: Option<String>,
    pub remote_executor: Option<String>,
    pub extra_args: String,
    /// The directory of the prefix that gets the targets' files.
    pub install: Option<RelativePath>,
}

impl Settings {
    /// The name of each repository that is overridden, and its source.
    pub fn overrides<'a>(&'a self, unit: &'a Unit) -> impl Iterator<Item = (&'a str, &'a Source)> {
        unit.sources.iter().filter_map(|source| {
            let (parent, name) = source.into.rsplit_once('/')?;
            (Some(parent) == self.overrides.as_deref()).then_some((name, source))
        })
    }
}
