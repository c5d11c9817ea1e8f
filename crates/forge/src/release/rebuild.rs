//! Building a release again from its records, and comparing the bytes.

use std::{collections::BTreeMap, path::Path};

use loongsmith_base::{Cache, Result};
use loongsmith_report::{Problem, counted};
use loongsmith_toolchain::ToolchainSpec;

use super::{
    manifest::{INPUTS, PORTS, PortRecord, Release},
    verification::{Gap, Verification, difference, error},
};
use crate::{
    Forge, Launcher, Means, Place, Plan, Request, Workspace, archive,
    port::Origin,
    tree::{self, Tree},
};

/// Builds in a new workspace, with the recorded packages and sources. The release must have passed its other checks.
pub fn check(release: &Release, means: &Means, verification: &mut Verification) -> Result<()> {
    let (manifest, cache) = (&release.manifest, &means.cache);
    if let Some(port) = manifest
        .ports
        .iter()
        .find(|port| port.packages.is_none() && means.toolchain == ToolchainSpec::Managed)
    {
        return Err(Problem::new(format!(
            "{} was built with a toolchain of its author's own: {}",
            port.name, port.compiler
        ))
        .help("name the same one with `--toolchain`, and `--sysroot` if it needs one"));
    }
    if manifest.built_on != std::env::consts::ARCH
        && manifest.ports.iter().any(|port| port.packages.is_some())
    {
        return Err(Problem::new(format!("the release's toolchain runs on {}", manifest.built_on))
            .help("rebuild it on such a machine"));
    }
    if means.launchers.contains(&Launcher::Ccache) {
        return Err(Problem::new(
            "ccache would hand back the first build's objects, so a rebuild with it proves nothing",
        )
        .help("drop `--launcher ccache`"));
    }
    let scratch = cache.scratch()?;
    for (sum, name) in manifest.inputs() {
        let carried = release.dir.join(INPUTS).join(sum.as_str());
        if carried.is_file() && cache.store().get(sum)?.is_none() {
            fs_err::copy(carried, scratch.path().join("input"))?;
            cache.store().admit(&scratch.path().join("input"), sum, name)?;
        }
    }
    let mut plans = Vec::new();
    for port in &manifest.ports {
        plans.push(plan(release, port, &plans, cache, &scratch.path().join("ports").join(&port.name))?);
    }
    let workspace = Workspace::locate(
        cache,
        Some(&scratch.path().join("workspace")),
        false,
        manifest.profile(),
        manifest.world,
    )?;
    let mut forge = Forge::open(means, workspace)?;
    forge.pinned = manifest
        .ports
        .iter()
        .filter_map(|port| Some((port.name.to_string(), port.packages.clone()?)))
        .collect();
    forge.given = manifest.ports.iter().flat_map(|port| port.downloads.clone()).collect();

    let rebuilt = forge.build(&plans);
    let mut findings = Vec::new();
    for (port, built) in manifest.ports.iter().zip(rebuilt.iter().flatten()) {
        let mut again: BTreeMap<_, _> =
            built.made.artifacts.iter().map(|artifact| (&artifact.path, &artifact.body)).collect();
        for artifact in &port.artifacts {
            let how =
                again.remove(&artifact.path).map_or(Some("the rebuild did not make it".to_owned()), |body| {
                    difference(&artifact.body, body)
                });
            findings.extend(how.map(|how| {
                error("rebuild-differs", &artifact.path, "the rebuild gives other bytes").note(how)
            }));
        }
        findings.extend(again.into_keys().map(|path| {
            error("rebuild-differs", path, "the rebuild makes this file, and the release lacks it")
        }));
        if built.made.compiler != port.compiler {
            verification.not_checked.push(Gap::OtherCompiler {
                port: port.name.clone(),
                built_by: port.compiler.clone(),
                rebuilt_by: built.made.compiler.clone(),
            });
        }
    }
    if rebuilt.is_err() || !findings.is_empty() {
        // Until the next command that finds the cache idle.
        let help = format!(
            "compare with the rebuild, which stays in `{}` until the next build",
            scratch.keep().join("workspace").display()
        );
        for finding in &mut findings {
            finding.help.clone_from(&help);
        }
    }
    rebuilt?;
    verification.add(
        findings,
        format!(
            "a rebuild gives the same bytes for {}",
            counted(manifest.artifacts().count() as u64, "artifact")
        ),
    );
    Ok(())
}

/// The port's plan, from the release's copy of its folder and never from the user's files.
fn plan(
    release: &Release,
    record: &PortRecord,
    earlier: &[Plan],
    cache: &Cache,
    scratch: &Path,
) -> Result<Plan> {
    let dir = scratch.join("port");
    fs_err::create_dir_all(scratch)?;
    tree::copy(&release.dir.join(PORTS).join(&record.name), &dir)?;
    let request = Request {
        ports: Vec::new(),
        settings: Vec::new(),
        profile: release.manifest.profile(),
        world: release.manifest.world,
    };
    let mut port = Place::Folder(dir.clone()).load()?;
    let mut folders = BTreeMap::new();
    for (at, download) in &record.folders {
        let file = cache.store().get(&download.sha256)?.ok_or_else(|| {
            Problem::new(format!(
                "{} was built from a local folder, which is neither in the release nor in this cache",
                record.name
            ))
            .help("ask for a release that was written with `--carry`")
        })?;
        let folder = scratch.join(format!("source-{at}"));
        archive::unpack(&file, &download.name, &folder, 0)?;
        if record.own_folder == Some(*at) {
            archive::unpack(&file, &download.name, &dir, 0)?;
            port = Place::Folder(dir.clone()).load()?;
        }
        folders.insert(*at, Tree::read(&folder, |_| false)?);
    }
    let depends =
        record.depends.iter().filter_map(|name| earlier.iter().find(|plan| plan.name == *name)).collect();
    let mut plan = Plan::without_folders(port, record.options.clone(), depends, &request)?;
    let is_supplied = |(at, source): (usize, &crate::port::Source)| {
        !matches!(source.origin, Origin::Folder { .. } | Origin::Given { .. }) || folders.contains_key(&at)
    };
    if plan.name != record.name || !plan.sources.iter().enumerate().all(is_supplied) {
        return Err(Problem::failed(format!(
            "the release's port.toml of {} does not agree with its manifest",
            record.name
        ))
        .help("get the release again"));
    }
    plan.folders = folders;
    Ok(plan)
}
