//! The `[step.bazel]` table. `docs/bazel.md` is its reference.

use serde::{Deserialize, Serialize};

use super::values::Inner;

/// Each `String` may use `${NAME}`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct BazelSettings {
    pub program: Option<String>,
    pub java_home: Option<String>,
    pub platform: Option<String>,
    /// A folder of the tree. Each source that goes directly into it overrides the repository of its name.
    pub overrides: Option<Inner>,
    pub python_stubs: Vec<String>,
    pub static_runtime: Option<String>,
    /// Whether the analysis pass may fetch repositories.
    pub downloads: bool,
    pub remote_cache: Option<String>,
    pub remote_executor: Option<String>,
    pub extra_args: String,
    /// The folder of the prefix that gets the targets' files.
    pub install: Option<Inner>,
}
