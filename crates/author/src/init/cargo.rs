//! The programs of a Cargo package or workspace, as the user's own cargo lists them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    process::Command,
};

use loongsmith_base::{Cache, Result, process};
use loongsmith_report::Problem;
use loongsmith_toolchain::host;
use serde::Deserialize;

/// The output of `cargo metadata`.
#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    /// What a plain `cargo build` builds. Cargo before 1.71 does not say.
    #[serde(default)]
    workspace_default_members: Vec<String>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    features: BTreeMap<String, Vec<String>>,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

impl Package {
    fn default_features(&self) -> BTreeSet<&str> {
        let (mut enabled, mut pending) = (BTreeSet::new(), vec!["default"]);
        while let Some(feature) = pending.pop() {
            if enabled.insert(feature) {
                pending.extend(self.features.get(feature).into_iter().flatten().map(String::as_str));
                // `dependency/feature` also enables the optional dependency.
                pending.extend(feature.split_once('/').map(|(dependency, _)| dependency));
            }
        }
        enabled
    }
}

#[derive(Debug, Default)]
pub struct Programs {
    /// Those that the default features build.
    pub names: BTreeSet<String>,
    /// The others, with the features that each needs.
    pub optional: BTreeMap<String, Vec<String>>,
    /// The files of its libraries.
    pub libraries: BTreeSet<String>,
    /// Whether it takes `--workspace` to build them.
    pub needs_workspace: bool,
}

impl Programs {
    fn of<'a>(packages: impl Iterator<Item = &'a Package>) -> Self {
        let mut programs = Self::default();
        for package in packages {
            let enabled = package.default_features();
            for (kind, ending) in [("lib", "rlib"), ("rlib", "rlib"), ("cdylib", "so"), ("staticlib", "a")] {
                let targets =
                    package.targets.iter().filter(|target| target.kind.iter().any(|own| own == kind));
                programs
                    .libraries
                    .extend(targets.map(|target| format!("lib{}.{ending}", target.name.replace('-', "_"))));
            }
            for target in package.targets.iter().filter(|target| target.kind == ["bin"]) {
                if target.required_features.iter().all(|feature| enabled.contains(&**feature)) {
                    programs.names.insert(target.name.clone());
                } else {
                    programs.optional.insert(target.name.clone(), target.required_features.clone());
                }
            }
        }
        programs
    }
}

/// Those of the default members, or of the whole workspace if these have none.
pub fn programs(cache: &Cache, tree: &Path) -> Result<Programs> {
    host::need(cache, &[host::Program { name: "cargo", package: "cargo" }])?;
    let scratch = cache.scratch()?;
    let manifest = loongsmith_build::fence_cargo_workspace(scratch.path(), tree, tree)?.1.join("Cargo.toml");
    let mut cargo = Command::new("cargo");
    // Started outside the tree, cargo reads the user's settings and not the source's, which could name programs.
    cargo.current_dir(scratch.path()).args(["metadata", "--format-version=1", "--no-deps", "--offline"]);
    let json = process::capture(cargo.arg("--manifest-path").arg(manifest), "cargo cannot read Cargo.toml")
        .map_err(|problem| {
        problem.help("fix that; for a member of a workspace, give `init` the workspace's top")
    })?;
    let metadata: Metadata = serde_json::from_str(&json)
        .map_err(|error| Problem::new(format!("the output of `cargo metadata` cannot be read: {error}")))?;
    let is_default = |package: &&Package| metadata.workspace_default_members.contains(&package.id);
    let default = Programs::of(metadata.packages.iter().filter(is_default));
    let all = Programs { needs_workspace: true, ..Programs::of(metadata.packages.iter()) };
    Ok(if default.names.is_empty() && (!all.names.is_empty() || default.optional.is_empty()) {
        all
    } else {
        default
    })
}

/// A lock file for a fetched source that has none. It is written into `tree` too.
pub fn generate_lock(cache: &Cache, tree: &Path) -> Result<String> {
    cache.go_online("the versions of its crates")?;
    let scratch = cache.scratch()?;
    let manifest = loongsmith_build::fence_cargo_workspace(scratch.path(), tree, tree)?.1.join("Cargo.toml");
    let mut cargo = Command::new("cargo");
    cargo.current_dir(scratch.path()).args(["generate-lockfile", "--manifest-path"]).arg(manifest);
    process::capture(&mut cargo, "cargo cannot pin the crates that it needs")?;
    Ok(fs_err::read_to_string(tree.join("Cargo.lock"))?)
}
