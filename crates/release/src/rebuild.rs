//! Building a release again from its records, and comparing the bytes.

use std::{collections::BTreeMap, path::Path};

use loongsmith_archive::unpack;
use loongsmith_base::{
    Cache, Result,
    tree::{self, Tree},
};
use loongsmith_build::{BuildConfig, Context, Launcher, Pins, Unit, Workspace, build_packages, configure};
use loongsmith_recipe::{Layer, PortPath};
use loongsmith_report::{Problem, counted};
use loongsmith_target::Profile;
use loongsmith_toolchain::ToolchainSpec;

use crate::{
    manifest::{INPUTS, PortRecord, Release},
    verification::{Gap, Verification, difference, error},
};

/// Builds in a new workspace, with the recorded packages and sources. The release must have passed its other checks.
pub fn check(release: &Release, config: &BuildConfig, verification: &mut Verification) -> Result<()> {
    let (manifest, cache) = (&release.manifest, &config.cache.clone().open()?);
    if let Some(port) = manifest
        .ports
        .iter()
        .find(|port| port.packages.is_none() && config.toolchain == ToolchainSpec::Managed)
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
    if config.launchers.contains(&Launcher::Ccache) {
        return Err(Problem::new(
            "ccache would hand back the first build's objects, so a rebuild with it proves nothing",
        )
        .help("drop `--launcher ccache`"));
    }
    let scratch = cache.scratch()?;
    for (checksum, name) in manifest.inputs() {
        let carried = release.dir.join(INPUTS).join(checksum.as_str());
        if carried.is_file() && cache.store().get(checksum)?.is_none() {
            cache.import(&carried, name)?;
        }
    }
    let mut layers = Vec::new();
    for port in &manifest.sysroot {
        layers.push(recorded_unit(
            release,
            port,
            &[],
            cache,
            &scratch.path().join("sysroot").join(&port.name),
        )?);
    }
    let has_libc = manifest.sysroot.iter().any(|port| port.layer == Some(Layer::Libc));
    if !layers.is_empty() && !has_libc && config.sysroot.is_none() {
        return Err(Problem::new("the release was built against a sysroot of its author's own")
            .help("name the same one with `--sysroot`"));
    }
    let sysroot = config.sysroot.clone().filter(|_| !has_libc);
    let config = &BuildConfig { recorded_layers: Some(layers.into()), sysroot, ..config.clone() };
    let mut units = Vec::new();
    for port in &manifest.ports {
        units.push(recorded_unit(
            release,
            port,
            &units,
            cache,
            &scratch.path().join("ports").join(&port.name),
        )?);
    }
    let workspace =
        Workspace::locate(cache, Some(&scratch.path().join("workspace")), false, manifest.platform)?;
    let rebuilt = build_packages(&Context::open(config, workspace)?, &units);
    let mut findings = Vec::new();
    for (port, built) in manifest.ports.iter().zip(rebuilt.iter().flatten()) {
        let mut again: BTreeMap<_, _> =
            built.record.artifacts.iter().map(|artifact| (&artifact.path, &artifact.body)).collect();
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
        if built.record.compiler != port.compiler {
            verification.not_checked.push(Gap::OtherCompiler {
                port: port.name.clone(),
                built_by: port.compiler.clone(),
                rebuilt_by: built.record.compiler.clone(),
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

/// The port's unit, from the release's copy of its directory and never from the user's files.
fn recorded_unit(
    release: &Release,
    record: &PortRecord,
    earlier: &[Unit],
    cache: &Cache,
    scratch: &Path,
) -> Result<Unit> {
    let dir = scratch.join("port");
    fs_err::create_dir_all(scratch)?;
    tree::copy(&release.dir.join(record.recipe_dir()), &dir)?;
    let mut local_sources = BTreeMap::new();
    for (at, download) in &record.local_sources {
        let file = cache.store().get(&download.sha256)?.ok_or_else(|| {
            let name = &record.name;
            Problem::new(format!(
                "{name} was built from a local directory, which is neither in the release nor in this cache"
            ))
            .help("ask for a release that was written with `--carry`")
        })?;
        let source = scratch.join(format!("source-{at}"));
        unpack(&file, &download.name, &source, 0)?;
        if record.own_source == Some(*at) {
            unpack(&file, &download.name, &dir, 0)?;
        }
        local_sources.insert(*at, Tree::read(&source, |_| false)?);
    }
    let depends: Vec<_> =
        record.depends.iter().filter_map(|name| earlier.iter().find(|unit| unit.name == *name)).collect();
    let pins = Pins { packages: record.packages.clone(), downloads: record.downloads.clone() };
    let (port, options) = (PortPath::Directory(dir).load()?, record.options.clone());
    let mut platform = release.manifest.platform;
    if record.layer.is_some() {
        platform.profile = Profile::GENERIC;
    }
    let unit = configure(port, options, &depends, platform, Some((pins, local_sources)))?;
    if unit.name != record.name
        || unit.sources.iter().any(|source| source.is_local() && source.files.is_none())
    {
        return Err(Problem::failed(format!(
            "the release's port.toml of {} does not agree with its manifest",
            record.name
        ))
        .help("get the release again"));
    }
    Ok(unit)
}
