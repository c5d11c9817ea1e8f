//! The shape of `port.toml`, format 1. `docs/port-format.md` is its reference.

use std::collections::BTreeMap;

use loongsmith_base::Sha256;
use loongsmith_target::Features;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::values::{
    Commit, FileName, Filled, Glob, Inner, Name, PackageName, Pattern, PureWheel, Scalar, Several, Url,
    Variable, When, Word, any_case,
};

pub const FORMAT: i64 = 1;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Recipe {
    #[serde(rename = "format")]
    _format: i64,
    pub name: Name,
    pub version: Filled,
    #[serde(default)]
    pub summary: String,
    /// Why the port has never been built through.
    pub unbuilt: Option<Filled>,
    #[serde(alias = "license")]
    pub licence: Filled,
    #[serde(default, alias = "license-files")]
    pub licence_files: Vec<Pattern>,
    /// Files that belong to the port or its local sources, although nothing else says so.
    #[serde(default)]
    pub files: Vec<Pattern>,
    #[serde(default)]
    pub depends: Vec<Filled>,
    #[serde(default)]
    pub build_depends: Vec<Filled>,
    #[serde(default)]
    pub dependents_link_flags: Vec<Word>,
    /// Libraries in its prefix that are copied into each dependent whose outputs need them.
    #[serde(default)]
    pub runtime_libraries: Vec<Inner>,
    /// Whether it is the shipped interpreter that `init` chooses.
    #[serde(default)]
    pub default_python: bool,
    #[serde(default)]
    pub supplied_elsewhere: Vec<SuppliedElsewhere>,
    #[serde(default)]
    pub packages: Vec<PackageName>,
    #[serde(default)]
    pub run_time_dispatch: Vec<Inner>,
    #[serde(default)]
    pub options: BTreeMap<Name, Spanned<PortOption>>,
    pub needs: Option<Needs>,
    pub environment: Option<super::environment::EnvironmentSettings>,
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
    pub doctor: Option<Spanned<super::Ladder>>,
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

/// A file or folder that an option names.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Input {
    pub option: Name,
    #[serde(default)]
    pub into: Inner,
    pub file: Option<FileName>,
    pub sha256_option: Option<Name>,
    #[serde(default)]
    pub folders: Vec<FileName>,
    #[serde(default)]
    pub when: When,
}

/// A `[[source]]` as written. [`Source`] is what it means.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceEntry {
    pub debian: Option<PackageName>,
    pub pypi: Option<Name>,
    #[serde(default)]
    pub url: Several<Url>,
    pub file: Option<FileName>,
    pub sha256: Option<Sha256>,
    #[serde(default)]
    pub git: Several<Filled>,
    pub tag: Option<Filled>,
    pub branch: Option<Filled>,
    pub commit: Option<Commit>,
    pub path: Option<Filled>,
    #[serde(default)]
    pub exclude: Vec<Pattern>,
    #[serde(default)]
    pub into: Inner,
    pub strip: Option<usize>,
    pub unpack: Option<bool>,
    pub inner: Option<Inner>,
    #[serde(default)]
    pub only: Vec<Pattern>,
    /// The port's `version` and `unbuilt` when this source is the one in use.
    pub version: Option<Filled>,
    pub unbuilt: Option<Filled>,
    #[serde(default)]
    pub when: When,
}

#[derive(Debug, Clone, Serialize)]
pub struct Source {
    #[serde(flatten)]
    pub origin: Origin,
    pub into: Inner,
    pub strip: Option<usize>,
    pub unpack: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inner: Option<Inner>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<Pattern>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Origin {
    File(Pinned),
    Git {
        #[serde(serialize_with = "super::values::all_public")]
        urls: Vec<Filled>,
        reference: String,
        commit: Commit,
    },
    Folder {
        path: Filled,
        exclude: Vec<Pattern>,
    },
    /// An `[[input]]`, or one of its `folders`.
    Given {
        option: Name,
        part: Option<String>,
        revision: Option<String>,
    },
}

/// A file that is known by its sum, and the places that may have it.
#[derive(Debug, Clone, Serialize)]
pub struct Pinned {
    pub file: String,
    pub sha256: Sha256,
    pub locations: Vec<Location>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Location {
    Debian(PackageName),
    Pypi(Name),
    Url(#[serde(serialize_with = "super::values::public")] Url),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Patch {
    pub file: Option<Inner>,
    pub in_source: Option<Inner>,
    #[serde(default)]
    pub url: Several<Url>,
    pub sha256: Option<Sha256>,
    pub unpacked_sha256: Option<Sha256>,
    #[serde(default)]
    pub dir: Inner,
    pub strip: Option<usize>,
    pub allow_whitespace: Option<Filled>,
    #[serde(default, skip_serializing)]
    pub when: When,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Driver {
    Make,
    Autotools,
    Cmake,
    Meson,
    Bazel,
    Cargo,
    Go,
    Wheel,
    Script,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Step {
    #[serde(deserialize_with = "any_case")]
    pub driver: Driver,
    pub name: Option<Filled>,
    #[serde(default)]
    pub dir: Inner,
    #[serde(default)]
    pub args: Vec<String>,
    pub run: Option<Filled>,
    #[serde(default)]
    pub env: BTreeMap<Variable, Scalar>,
    #[serde(default)]
    pub host: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build_dir: Option<Inner>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub install: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bazel: Option<super::BazelSettings>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<Requirement>,
    /// A wheel that an earlier step made, to be finished instead of calling a backend.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub built: Option<Inner>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absent: Vec<AbsentExtension>,
    #[serde(default, skip_serializing)]
    pub when: When,
}

/// An extension that a wheel is known to lack.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AbsentExtension {
    pub extension: Filled,
    pub reason: Filled,
}

/// A Python project that the wheels need, and that the target machine gets in another way.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SuppliedElsewhere {
    pub project: loongsmith_wheel::PackageName,
    pub reason: Filled,
}

/// A wheel that a build or a check needs, from the user's index or from `url`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    pub file: PureWheel,
    pub sha256: Sha256,
    #[serde(default, skip_serializing)]
    pub url: Several<Url>,
}

/// What an output is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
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
    pub from: Option<Inner>,
    #[serde(default, deserialize_with = "any_case")]
    pub kind: Kind,
    #[serde(default, skip_serializing)]
    pub when: When,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct AuditSettings {
    #[serde(default)]
    pub require: Features,
    pub allow_unproven: Option<Filled>,
    #[serde(default)]
    pub allow: Vec<Allowed>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allowed {
    pub function: Filled,
    pub reason: Filled,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Check {
    pub name: Name,
    pub setup: Option<Filled>,
    pub run: Filled,
    #[serde(default)]
    pub packages: Vec<PackageName>,
    /// What `setup` needs beside the port's toolchain.
    #[serde(default)]
    pub setup_packages: Vec<PackageName>,
    /// Downloads that `CHECK_DIR` starts with.
    #[serde(default)]
    pub files: Vec<SourceEntry>,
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
    pub test: Filled,
    pub reason: Filled,
    #[serde(default, skip_serializing)]
    pub when: When,
}

/// Crashes that a check brings about on purpose.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedCrash {
    /// The program's file name, or its path as it was started.
    pub program: Glob,
    /// All its arguments, with a space between each two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Glob>,
    pub signal: loongsmith_machine::Signal,
    pub reason: Filled,
    #[serde(default, skip_serializing)]
    pub when: When,
}
