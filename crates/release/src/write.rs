//! Putting a release together beside its destination, and moving it there in one step.

use std::{
    collections::{BTreeMap, BTreeSet},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use loongsmith_base::{
    Result, Sha256,
    files::{self, Lock},
    tree::{self, RELEASE_MANIFEST, Tree},
};
use loongsmith_build::{
    Context, Package, built_layers, find_secret,
    gate::Requires,
    outputs::{self, Body},
    python::interpreter,
    secrets_of,
    source::download::stored,
};
use loongsmith_report::Problem;

use crate::{
    checksums,
    destination::check_destination,
    manifest::{FORMAT, INPUTS, LICENCES, Licences, Manifest, RECORDS, Release, SYSROOT},
    package::Packaging,
    records, sbom,
    verify::{Inspection, inspect},
};

const STAGE: &str = "release-";

/// A directory beside `out`, locked while it is in use. Those that killed runs left are removed.
fn stage(out: &Path, context: &Context) -> Result<(tempfile::TempDir, Lock)> {
    let (parent, prefix) = (out.parent().unwrap_or(out), format!("{}{STAGE}", files::PARTIAL));
    fs_err::create_dir_all(parent)?;
    for entry in fs_err::read_dir(parent)?
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
    {
        // An empty one may be another run's, which is about to lock it.
        if entry.path().join("release").exists() && Lock::if_free(&entry.path()).is_some() {
            let _ = files::remove(&entry.path());
        }
    }
    let dir = tempfile::Builder::new().prefix(&prefix).tempdir_in(parent)?;
    let lock = Lock::exclusive(dir.path(), "the release", &*context.cache().reporter)?;
    Ok((dir, lock))
}

/// Fails if a build or a carried source has brought one of the ports' passwords or tokens into the release.
fn refuse_secrets(packages: &[Package], dir: &Path) -> Result<()> {
    let shipped = packages.iter().filter(|package| !package.unit.build_only);
    let found = find_secret(&secrets_of(packages.iter().map(|package| package.unit)), dir)?;
    let Some(path) =
        shipped.flat_map(|package| package.record.output_with_secret.clone()).chain(found).next()
    else {
        return Ok(());
    };
    Err(Problem::failed(format!("`{path}` holds a password or token from port.toml or an option, so nothing was released"))
        .help("keep it out of the outputs, patches and local sources, and run `loongsmith clean`; downloads can take a password from `~/.netrc`"))
}

/// What a release holds beside its artifacts and records.
#[derive(Default)]
pub struct Extras {
    /// Whether the toolchain's packages and the sources go in.
    pub carry: bool,
    pub packaging: Option<Packaging>,
}

/// Writes the built ports to `out`.
pub fn write(context: &Context, packages: &[Package], out: &Path, extras: &Extras) -> Result<Manifest> {
    let out = fs_err::canonicalize(out).or_else(|_| std::path::absolute(out))?;
    check_destination(&out)?;
    let (stage, _lock) = stage(&out, context)?;
    let (dir, step) = (
        stage.path().join("release"),
        context.cache().step(format!("write the release for {}", context.workspace.platform.profile.name)),
    );
    fs_err::create_dir(&dir)?;
    let manifest = fill(context, packages, &dir, extras)?;
    refuse_secrets(packages, &dir)?;
    let Inspection { verification, lost_libraries, .. } = inspect(&Release::open(&dir)?)?;
    if let Some(finding) = lost_libraries.into_iter().next() {
        return Err(Problem::failed(finding.message).note(finding.notes.join("\n")).help(finding.help));
    }
    if !verification.passed() {
        return Err(Problem::failed("the release does not verify, so it was not written")
            .note(verification.to_string()));
    }
    for gap in verification.not_checked.iter().filter(|gap| gap.is_about_wheels()) {
        context.say(format!("not checked: {gap}"));
    }
    // This fails, and replaces nothing, if `out` has gained a file meanwhile.
    fs_err::rename(&dir, &out)
        .map_err(|error| Problem::from(error).help("give `--out` a directory that does not exist yet"))?;
    step.finish();
    Ok(manifest)
}

fn fill(context: &Context, packages: &[Package], dir: &Path, extras: &Extras) -> Result<Manifest> {
    let carry = extras.carry;
    let (mut ports, mut licences) = (Vec::new(), Licences::default());
    for package in packages {
        records::refuse_keys(package.unit, carry)?;
        ports.push(records::write_port(context, package, dir)?);
        records::write_licences(package, dir, LICENCES, &mut licences)?;
    }
    let (config, mut sysroot) = (&context.config, Vec::new());
    let units = packages.iter().map(|package| package.unit);
    if let Some(request) = config.sysroot_request(context.workspace.platform.system, units) {
        for layer in built_layers(config, &request)? {
            let package = layer.package()?;
            sysroot.push(records::write_layer(context, &package, dir)?);
            records::write_licences(&package, dir, &format!("{LICENCES}/{SYSROOT}"), &mut licences)?;
        }
    }
    copy_artifacts(packages, dir)?;
    let mut manifest = Manifest {
        schema: 1,
        format: FORMAT,
        loongsmith: env!("CARGO_PKG_VERSION").to_owned(),
        built_on: std::env::consts::ARCH.to_owned(),
        platform: context.workspace.platform,
        requires: requires(context, packages)?,
        ports,
        sysroot,
        licences,
        packages: Vec::new(),
        carries_inputs: carry,
        records: BTreeMap::new(),
        executable_records: None,
    };
    if carry {
        fs_err::create_dir_all(dir.join(INPUTS))?;
        for (checksum, name) in manifest.inputs() {
            fs_err::copy(stored(context.cache(), checksum, name)?, dir.join(INPUTS).join(checksum.as_str()))?;
        }
    }
    let components = packages
        .iter()
        .flat_map(|package| package.licences.components.iter().map(|it| (&package.unit.name, it)));
    files::write_json(&dir.join(sbom::FILE), &sbom::document(&manifest, &Vec::from_iter(components)))?;
    settle_links(&dir.join(RECORDS))?;
    if let Some(packaging) = &extras.packaging {
        manifest.packages = packaging.write(context, packages, &manifest, dir)?;
    }
    settle_modes(dir)?;

    let (mut all, mut executable_records) = (BTreeMap::new(), BTreeSet::new());
    for (path, body) in outputs::list(dir)? {
        let Body::File { sha256, executable } = body else { continue };
        if Path::new(&path).starts_with(RECORDS) {
            manifest.records.insert(path.clone(), sha256.clone());
            if executable {
                executable_records.insert(path.clone());
            }
        }
        all.insert(path, sha256);
    }
    manifest.executable_records = Some(executable_records);
    files::write_json(&dir.join(RELEASE_MANIFEST), &manifest)?;
    all.insert(RELEASE_MANIFEST.to_owned(), Sha256::of_file(&dir.join(RELEASE_MANIFEST))?);
    files::write(
        &dir.join(checksums::FILE),
        checksums::write(all.iter().map(|(path, checksum)| (&**path, checksum))),
    )?;
    Ok(manifest)
}

/// What the release needs of a system. That may not be a library that the release withholds.
fn requires(context: &Context, packages: &[Package]) -> Result<Requires> {
    let (withheld, shipped): (Vec<_>, Vec<_>) = packages.iter().partition(|package| package.unit.build_only);
    let audits = shipped.iter().map(|package| &package.audit);
    let requires = Requires::of_all(audits, context.workspace.platform);
    for Package { unit, record, audit, .. } in withheld {
        let mut needed = audit.provides.intersection(&requires.libraries);
        if let Some(library) = needed.find(|name| !interpreter::is_system_library(&record.artifacts, name)) {
            return Err(Problem::failed(format!(
                "the release needs `{library}` of {}, which is only a build dependency",
                unit.name
            ))
            .help("move it from `build-depends` to `depends`"));
        }
    }
    Ok(requires)
}

/// The ports' prefixes become one, at the top of the release.
fn copy_artifacts(packages: &[Package], dir: &Path) -> Result<()> {
    let mut owners = BTreeMap::new();
    for package @ Package { unit, record, .. } in packages.iter().filter(|package| !package.unit.build_only) {
        for artifact in &record.artifacts {
            let path = Path::new(&artifact.path);
            if [RECORDS, RELEASE_MANIFEST, checksums::FILE].iter().any(|own| path.starts_with(own)) {
                return Err(Problem::failed(format!(
                    "{} installs `{}`, a name that releases keep for their records",
                    unit.name, artifact.path
                ))
                .help("install it under another name"));
            }
            let clash = path.ancestors().find_map(|part| {
                owners.get(part).filter(|(_, body)| part != path || *body != &artifact.body)
            });
            if let Some((other, _)) = clash {
                return Err(Problem::failed(format!(
                    "{other} and {} install different files at `{}`",
                    unit.name, artifact.path
                ))
                .help("release them separately, or rename one file"));
            }
            if owners.insert(path, (&unit.name, &artifact.body)).is_some() {
                continue;
            }
            let (original, copy) = (package.prefix().join(path), dir.join(path));
            fs_err::create_dir_all(copy.parent().unwrap_or(dir))?;
            match &artifact.body {
                Body::Link { link } => fs_err::os::unix::fs::symlink(link, copy)?,
                Body::File { .. } => {
                    fs_err::copy(original, &copy)?;
                }
            }
        }
    }
    Ok(())
}

/// No checksum covers a link, so each one among the records becomes a copy of its file, or goes if it leads elsewhere.
fn settle_links(records: &Path) -> Result<()> {
    let links = Tree::read(records, |_| false)?
        .0
        .into_iter()
        .filter(|(_, content)| matches!(content, tree::Content::Link(_)));
    let contents = |path: &PathBuf| fs_err::read(tree::inside(records, path).ok()?).ok();
    for (contents, path) in links.map(|(path, _)| (contents(&path), records.join(path))).collect::<Vec<_>>() {
        files::remove(&path)?;
        if let Some(contents) = contents {
            files::write(&path, contents)?;
        }
    }
    Ok(())
}

/// Whatever the umask and the build did, all is 644 or 755, and no directory is empty.
fn settle_modes(dir: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(dir).contents_first(true) {
        let entry = entry.map_err(std::io::Error::from)?;
        let (path, kind) = (entry.path(), entry.file_type());
        if kind.is_dir() && fs_err::read_dir(path)?.next().is_none() {
            fs_err::remove_dir(path)?;
        } else if !kind.is_symlink() {
            let is_executable = fs_err::metadata(path)?.permissions().mode() & 0o100 != 0;
            fs_err::set_permissions(
                path,
                PermissionsExt::from_mode(if is_executable { 0o755 } else { 0o644 }),
            )?;
        }
    }
    Ok(())
}
