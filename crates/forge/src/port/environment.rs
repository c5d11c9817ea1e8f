//! `[environment]`: what a built port adds to its user's shell.

use serde::Deserialize;

use super::values::{FileName, Pattern, Scalar, Variable, When};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EnvironmentSettings {
    /// A variable of the user's that stands for `--workspace`.
    pub workspace: Option<Variable>,
    /// Outputs that run on the build machine, in the port's toolchain.
    #[serde(default)]
    pub commands: Vec<Pattern>,
    /// The name of a script in the prefix that sets all this up wherever the prefix is put.
    pub script: Option<FileName>,
    #[serde(default)]
    pub variables: Vec<toml::Spanned<VariableEntry>>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VariableEntry {
    pub name: Variable,
    pub value: Scalar,
    /// Whether a value that the user has set stays.
    #[serde(default)]
    pub keep: bool,
    #[serde(default)]
    pub when: When,
}
