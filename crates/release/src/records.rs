//! What a release keeps about one port.

use std::{collections::BTreeMap, path::Path};

use loongsmith_base::{Result, files, redact, tree::Tree};
use loongsmith_build::{
    Context, Package, Unit,
    check::{ReleaseResults, results_for_release},
    source::download::{Download, pack},
};
use loongsmith_recipe::{Layer, Origin, RECIPE, Source, holds_credentials};
use loongsmith_report::Problem;

use crate::manifest::{Licences, PORTS, PatchRecord, PortRecord, subdirectory};

fn is_recipe(path: &Path) -> bool {
    path.as_os_str().eq_ignore_ascii_case(RECIPE)
}

/// Whether the source is the port's own directory, so that the port's files are all of the source.
fn is_own_directory(unit: &Unit, source: &Source) -> bool {
    let Origin::Directory { path, .. } = &source.origin else { return false };
    unit.port.resolve(path).canonicalize().is_ok_and(|dir| dir == unit.port.base())
}

/// The port's files without any local source, which may be private, and goes into a release only on request.
fn public_files(unit: &Unit) -> Tree {
    let own: Vec<_> = unit
        .sources
        .iter()
        .filter(|source| is_own_directory(unit, source))
        .flat_map(|source| &source.files)
        .collect();
    let in_source = |path: &Path| own.iter().any(|files| files.0.contains_key(path));
    unit.files.filtered(|path| is_recipe(path) || !in_source(path))
}

/// Fails if a file that would be published from the user's directories holds a private key or a token.
pub fn refuse_keys(unit: &Unit, carry: bool) -> Result<()> {
    let mut found = unit.port.find_key(".", &public_files(unit).filtered(|path| !is_recipe(path)))?;
    for source in unit.sources.iter().filter(|_| carry) {
        if let (None, Origin::Directory { path, .. }, Some(files)) = (&found, &source.origin, &source.files) {
            found = unit.port.find_key(path, files)?;
        }
    }
    let Some(file) = found else { return Ok(()) };
    Err(Problem::failed(format!("`{}` holds a private key or a token, so nothing was released", file.display()))
        .help("move it out, or name it in the source's `exclude`; if it is meant to be public, name it in `files` in port.toml"))
}

/// Writes the port's files without the passwords and tokens in them.
fn write_port_files(unit: &Unit, dir: &Path) -> Result<()> {
    let (shown, recipe) = (public_files(unit), &unit.port.recipe);
    shown.write(dir)?;
    for path in shown.0.keys() {
        if holds_credentials(path) && !recipe.files.iter().any(|pattern| pattern.matches(path)) {
            return Err(Problem::failed(format!(
                "{} reads `{}`, which may hold passwords and would be published with its records",
                unit.name,
                path.display()
            ))
            .help(
                "pass secrets in a `local` option; if the file holds none, name it in `files` in port.toml",
            ));
        }

        let Some(bytes) = shown.file(path)?.filter(|bytes| !bytes.contains(&0)) else { continue };
        let mut secrets = unit.secrets.clone();
        secrets.add_urls(&String::from_utf8_lossy(&bytes));
        let mut public = secrets.hide_in_bytes(&bytes);
        if is_recipe(path) {
            // These URLs only say where things are, so hiding all that might be a token changes no build.
            let mut text = String::from_utf8_lossy(&public).into_owned();
            for location in unit.port.locations() {
                text = text.replace(&secrets.hide(&location), &redact::text(&location));
            }
            public = text.into_bytes();
        }
        // A patch is known by its checksum.
        if public != bytes && !recipe.is_patch(path) {
            fs_err::write(dir.join(path), public)?;
        }
    }
    Ok(())
}

/// Writes the port's files and patches into `release`, and describes the port.
pub fn write_port(context: &Context, package: &Package, release: &Path) -> Result<PortRecord> {
    describe(context, package, release, None, results_for_release(context, package)?)
}

/// The same for a part of the sysroot. Its thousands of files are in no release, and its checks do not run.
pub fn write_layer(context: &Context, package: &Package, release: &Path) -> Result<PortRecord> {
    let mut record = describe(context, package, release, package.unit.layer, ReleaseResults::default())?;
    record.artifacts.clear();
    record.audit.files.clear();
    Ok(record)
}

fn describe(
    context: &Context,
    package: &Package,
    release: &Path,
    layer: Option<Layer>,
    ReleaseResults { checks, not_checked, removed_checks }: ReleaseResults,
) -> Result<PortRecord> {
    let Package { unit, record, audit, .. } = package;
    let subdirectory = subdirectory(&unit.name, layer);
    write_port_files(unit, &release.join(PORTS).join(&subdirectory))?;
    let mut patches = Vec::new();
    for (at, (name, sha256)) in record.patches.iter().enumerate() {
        let subject = name.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
        let file = format!("records/patches/{subdirectory}/{:02}-{subject}", at + 1);
        files::write(&release.join(&file), fs_err::read(package.patch_text(sha256))?)?;
        patches.push(PatchRecord { name: name.clone(), sha256: sha256.clone(), file });
    }
    let mut local_sources = BTreeMap::new();
    for (at, source) in unit.sources.iter().enumerate() {
        let Some(files) = &source.files else { continue };
        let (name, pin) = (format!("{}-source-{at}.tar", unit.name), format!("folder {}", files.checksum()));
        let archive = Download::made(context.cache(), &[], &name, &pin, |file| pack(files, file))?;
        local_sources.insert(at, Download { name, ..archive });
    }

    let hide = |text: &str| redact::text(&unit.secrets.hide(text));
    Ok(PortRecord {
        name: unit.name.clone(),
        version: unit.version.clone(),
        licence: unit.port.recipe.licence.to_string(),
        requested: unit.requested,
        build_only: unit.build_only,
        layer,
        depends: unit.depends.clone(),
        options: unit.options.iter().map(|(name, value)| (name.clone(), hide(value))).collect(),
        hash: record.key(),
        sources: unit.sources.iter().map(|source| serde_json::json!(source)).collect(),
        patches,
        downloads: record.downloads.clone(),
        local_sources,
        own_source: unit.sources.iter().position(|source| is_own_directory(unit, source)),
        compiler: record.compiler.clone(),
        packages: record.packages.clone(),
        launchers: record.launchers.clone(),
        remotes: record.remotes.clone(),
        changed_sources: record.changed_sources.clone(),
        supplied_elsewhere: unit.port.recipe.supplied_elsewhere.clone(),
        absent_extensions: record.absent_extensions.clone(),
        flags: unit.flags.iter().map(ToString::to_string).collect(),
        flags_passed: record.flags_passed.iter().map(|(flags, count)| (hide(flags), *count)).collect(),
        artifacts: record.artifacts.clone(),
        audit: audit.clone(),
        checks,
        removed_checks,
        not_checked,
    })
}

/// Copies the package's licence texts into `dir` of `release`, and adds them to the list.
pub fn write_licences(package: &Package, release: &Path, dir: &str, all: &mut Licences) -> Result<()> {
    for (what, names) in &package.licences.found {
        let list = all.found.entry(what.clone()).or_default();
        for name in names {
            let path = format!("{dir}/{name}");
            files::write(&release.join(&path), fs_err::read(package.licence_text(name))?)?;
            if !list.contains(&path) {
                list.push(path);
            }
        }
    }
    for what in &package.licences.missing {
        if !all.missing.contains(what) {
            all.missing.push(what.clone());
        }
    }
    Ok(())
}
