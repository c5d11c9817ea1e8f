//! The shape of `port.toml`, format 1. `docs/port-format.md` is its reference.

use std::{collections::BTreeMap, path::Path};

use loongsmith_base::Sha256;
use loongsmith_target::{Features, Platform, System};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::layer::{Language, Layer, SystemLayer};
use crate::values::{
    Commit, Conditional, Conditions, FileName, Lowercase, Name, NonEmpty, NpmName, OneOrMany, PackageName,
    Pattern, PortableWheel, RelativePath, Scalar, TextGlob, Url, Variable, When, Word, any_case,
};

pub const FORMAT: i64 = 1;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Recipe {
    #[serde(rename = "format")]
    _format: i64,
    pub name: Name,
    pub version: NonEmpty,
    #[serde(default)]
    pub summary: String,
    /// Why the port has never been built through.
    pub unbuilt: Option<NonEmpty>,
    #[serde(alias = "license")]
    pub licence: NonEmpty,
    #[serde(default, alias = "license-files")]
    pub licence_files: Vec<Pattern>,
    /// Files that belong to the port or its local sources, although nothing else says so.
    #[serde(default)]
    pub files: Vec<Pattern>,
    #[serde(default)]
    pub depends: Vec<Conditional<NonEmpty>>,
    #[serde(default)]
    pub build_depends: Vec<Conditional<NonEmpty>>,
    /// Without `c++`, no C++ runtime is built for it. The default is both.
    pub languages: Option<Vec<Language>>,
    /// With `false`, the C library's archives are not built for it.
    pub static_libc: Option<bool>,
    #[serde(default)]
    pub dependents_link_flags: Vec<Word>,
    /// Libraries in its prefix that are copied into each dependent whose outputs need them.
    #[serde(default)]
    pub runtime_libraries: Vec<RelativePath>,
    /// Whether it is the shipped interpreter that `init` chooses.
    #[serde(default)]
    pub default_python: bool,
    /// Whether it is the shipped port whose `bin/qemu-loongarch64` is the emulator.
    #[serde(default)]
    pub provides_emulator: bool,
    /// The system for it and its dependents when the user names none.
    pub default_system: Option<System>,
    /// Whether it is the shipped port whose checks `doctor --system` runs.
    #[serde(default)]
    pub probes_system: bool,
    pub system_layer: Option<SystemLayer>,
    #[serde(default)]
    pub supplied_elsewhere: Vec<SuppliedElsewhere>,
    #[serde(default)]
    pub packages: Vec<Conditional<PackageName>>,
    #[serde(default)]
    pub run_time_dispatch: Vec<RelativePath>,
    #[serde(default)]
    pub options: BTreeMap<Name, Spanned<PortOption>>,
    pub needs: Option<Needs>,
    pub environment: Option<EnvironmentSettings>,
    #[serde(default, rename = "input")]
    pub inputs: Vec<Spanned<Input>>,
    #[serde(default, rename = "source")]
    pub sources: Vec<Spanned<SourceEntry>>,
    #[serde(default, rename = "patch")]
    pub patches: Vec<Spanned<Patch>>,
    #[serde(default, rename = "step")]
    pub steps: Vec<Spanned<Step>>,
    #[serde(default, rename = "output")]
    pub outputs: Vec<Spanned<Output>>,
    #[serde(default)]
    pub audit: AuditSettings,
    #[serde(default, rename = "check")]
    pub checks: Vec<Spanned<Check>>,
    pub doctor: Option<toml::Table>,
}

impl Recipe {
    /// What a `when` sees with these values of the options.
    pub fn conditions(&self, options: &BTreeMap<Name, String>, platform: Platform) -> Conditions {
        let members = |(name, value): (&Name, &String)| {
            let members = self.options.get(name)?.get_ref().members(value);
            Some((name.to_string(), members.into_iter().map(str::to_owned).collect()))
        };
        let mut conditions = Conditions::default().with("system", platform.system.name());
        // An option called `system` takes the name.
        conditions.0.extend(options.iter().filter_map(members));
        conditions.with("profile", platform.profile.name)
    }

    /// Which part of this system's sysroot it is, if any.
    pub fn layer_of(&self, system: System) -> Option<Layer> {
        self.system_layer.as_ref().filter(|layer| layer.systems.contains(&system)).map(|layer| layer.part)
    }

    /// Whether this file of the port is one of its patches, under any condition.
    pub fn is_patch(&self, path: &Path) -> bool {
        self.patches.iter().any(|patch| patch.get_ref().file.as_deref().map(Path::new) == Some(path))
    }
}

/// What a built port adds to its user's shell.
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
    pub variables: Vec<Spanned<VariableEntry>>,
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

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PortOption {
    pub default: Scalar,
    #[serde(default)]
    pub choices: Vec<Scalar>,
    #[serde(default)]
    pub help: String,
    pub env: Option<Variable>,
    /// Whether it says where things are, and not what is made.
    #[serde(default)]
    pub local: bool,
    /// Whether its value is any number of the choices.
    #[serde(default)]
    pub list: bool,
}

impl PortOption {
    /// The parts of a value that must each be a choice.
    pub fn members<'a>(&self, value: &'a str) -> Vec<&'a str> {
        let separates = |c: char| c.is_whitespace() || ",;，；、".contains(c);
        if self.list {
            value.split(separates).filter(|member| !member.is_empty()).collect()
        } else {
            vec![value]
        }
    }
}

/// What the build machine must have, in GiB.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Needs {
    pub memory_gib: u64,
    pub disk_gib: u64,
}

/// A file or directory that an option names.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Input {
    pub option: Name,
    #[serde(default)]
    pub into: RelativePath,
    pub file: Option<FileName>,
    pub sha256_option: Option<Name>,
    /// Whether the build starts the LoongArch programs in it.
    #[serde(default)]
    pub runs: bool,
    #[serde(default)]
    pub folders: Vec<FileName>,
    #[serde(default)]
    pub when: When,
}

/// A `[[source]]` as written. `Source` is what it means.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceEntry {
    pub debian: Option<PackageName>,
    pub pypi: Option<Name>,
    #[serde(rename = "crate")]
    pub krate: Option<Name>,
    pub npm: Option<NpmName>,
    #[serde(default)]
    pub url: OneOrMany<Url>,
    pub file: Option<FileName>,
    pub sha256: Option<Sha256>,
    #[serde(default)]
    pub git: OneOrMany<NonEmpty>,
    pub tag: Option<NonEmpty>,
    pub branch: Option<NonEmpty>,
    pub commit: Option<Commit>,
    pub path: Option<NonEmpty>,
    #[serde(default)]
    pub exclude: Vec<Pattern>,
    #[serde(default)]
    pub into: RelativePath,
    pub strip: Option<usize>,
    pub unpack: Option<bool>,
    pub inner: Option<RelativePath>,
    #[serde(default)]
    pub only: Vec<Pattern>,
    /// The port's `version` and `unbuilt` when this source is the one in use.
    pub version: Option<NonEmpty>,
    pub unbuilt: Option<NonEmpty>,
    #[serde(default)]
    pub when: When,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Patch {
    pub file: Option<RelativePath>,
    pub in_source: Option<RelativePath>,
    #[serde(default)]
    pub url: OneOrMany<Url>,
    pub sha256: Option<Sha256>,
    pub unpacked_sha256: Option<Sha256>,
    #[serde(default)]
    pub dir: RelativePath,
    pub strip: Option<usize>,
    pub allow_whitespace: Option<NonEmpty>,
    #[serde(default, skip_serializing)]
    pub when: When,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    pub driver: Spanned<Lowercase>,
    pub name: Option<NonEmpty>,
    #[serde(default)]
    pub dir: RelativePath,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<Variable, Scalar>,
    #[serde(default)]
    pub host: bool,
    #[serde(default, skip_serializing)]
    pub when: When,
    /// The driver's own keys.
    #[serde(flatten)]
    pub settings: toml::Table,
}

impl Step {
    /// The keys that a step has whatever its driver.
    pub const KEYS: &[&str] = &["driver", "name", "dir", "args", "env", "host", "when"];

    /// How progress and logs name it.
    pub fn title(&self) -> String {
        match &self.name {
            Some(name) => name.to_string(),
            None if self.dir.is_empty() => self.driver.get_ref().to_string(),
            None => format!("{} in {}", self.driver.get_ref(), self.dir),
        }
    }
}

/// A Python project that the wheels need, and that the target machine gets in another way.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SuppliedElsewhere {
    pub project: loongsmith_wheel::PackageName,
    pub reason: NonEmpty,
}

/// A wheel that a build or a check needs, from the user's index or from `url`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    pub file: PortableWheel,
    pub sha256: Sha256,
    #[serde(default, skip_serializing)]
    pub url: OneOrMany<Url>,
}

/// What an output is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputKind {
    #[default]
    Target,
    Host,
    Gpu,
    Data,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    pub path: Pattern,
    pub from: Option<RelativePath>,
    #[serde(default, deserialize_with = "any_case")]
    pub kind: OutputKind,
    #[serde(default, skip_serializing)]
    pub when: When,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct AuditSettings {
    #[serde(default)]
    pub require: Features,
    pub allow_unproven: Option<NonEmpty>,
    #[serde(default)]
    pub allow: Vec<Allowed>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allowed {
    pub function: NonEmpty,
    pub reason: NonEmpty,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Check {
    pub name: Name,
    pub setup: Option<NonEmpty>,
    pub run: NonEmpty,
    #[serde(default)]
    pub packages: Vec<PackageName>,
    /// What `setup` needs beside the port's toolchain.
    #[serde(default)]
    pub setup_packages: Vec<PackageName>,
    /// Downloads that `CHECK_DIR` starts with.
    #[serde(default)]
    pub files: Vec<SourceEntry>,
    /// Whether `run` gets the last step's sandbox, with a copy of the finished tree.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_tree: bool,
    #[serde(default)]
    pub python: bool,
    #[serde(default)]
    pub requires: Vec<Requirement>,
    pub timeout: Option<std::num::NonZeroU32>,
    #[serde(default)]
    pub min_passed: usize,
    /// Whether the check runs only with `--simulate`, or only without.
    pub simulate: Option<bool>,
    #[serde(default)]
    pub exclude: Vec<Exclusion>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expected_crashes: Vec<ExpectedCrash>,
    #[serde(default)]
    pub when: When,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exclusion {
    pub test: NonEmpty,
    pub reason: NonEmpty,
    #[serde(default, skip_serializing)]
    pub when: When,
}

/// Crashes that a check brings about on purpose.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedCrash {
    /// The program's file name, or its path as it was started.
    pub program: TextGlob,
    /// All its arguments, with a space between each two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<TextGlob>,
    pub signal: loongsmith_machine::Signal,
    pub reason: NonEmpty,
    #[serde(default, skip_serializing)]
    pub when: When,
}
