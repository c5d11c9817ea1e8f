//! Whether each package of a release installs the release's files and no others, and passes the audit.

use std::path::Path;

use loongsmith_archive::unpack;
use loongsmith_audit::{Verdict, audit};
use loongsmith_base::{Result, tree::Tree};
use loongsmith_build::outputs;
use loongsmith_report::{Problem, Severity, listed};

use crate::{
    manifest::{PackageFormat, PackageRecord, Release},
    package::{oci, payload},
    verification::{Gap, Verification, error},
};

pub fn check(release: &Release, verification: &mut Verification) -> Result<()> {
    for package in &release.manifest.packages {
        let (scratch, path) = (tempfile::tempdir()?, &package.path);
        let finding = |problem: Problem| error("release-package", path, problem.message).notes(problem.notes);
        let findings = Vec::from_iter(examine(release, package, scratch.path()).err().map(finding));
        verification.add(
            findings,
            format!("`{path}` installs the artifacts in {}, and passes the audit", package.prefix),
        );
        if !package.relocated.is_empty() {
            verification.not_checked.push(Gap::Relocated(path.clone(), package.relocated.clone()));
        }
        if package.format == PackageFormat::Oci && !release.manifest.requires.loaders.is_empty() {
            verification.not_checked.push(Gap::ImageBase(path.clone()));
        }
    }
    Ok(())
}

fn examine(release: &Release, package: &PackageRecord, scratch: &Path) -> Result<()> {
    let (manifest, [expected, actual]) =
        (&release.manifest, ["expected", "actual"].map(|name| scratch.join(name)));
    if payload::write(manifest, &release.dir, &package.name, &package.prefix, &expected)? != package.relocated
    {
        return Err(Problem::failed("its `relocated` are not the files that hold the build's prefix"));
    }
    let mut file = release.dir.join(&package.path);
    if package.format == PackageFormat::Oci {
        unpack(&file, &package.path, &scratch.join("layout"), 0)?;
        file = oci::payload_layer(&scratch.join("layout"))?;
    }
    unpack(&file, &package.path, &actual, 0)?;
    if Tree::read(&expected, |_| false)?.checksum() != Tree::read(&actual, |_| false)?.checksum() {
        let (expected, actual) = (outputs::list(&expected)?, outputs::list(&actual)?);
        let different = expected
            .iter()
            .filter(|it| !actual.contains(it))
            .chain(actual.iter().filter(|it| !expected.contains(it)));
        return Err(Problem::failed("its files are not the release's")
            .note(listed(different.map(|(path, _)| path), 5)));
    }
    let Some(last) = manifest.shipped().last() else { return Ok(()) };
    let mut options = manifest.gate(&release.dir, last, &[]).options();
    // Each port's own audit has seen to what it requires, and to what is unproven.
    options.require = Default::default();
    for port in manifest.shipped().filter(|port| port.name != last.name) {
        options.allowances.extend(manifest.gate(&release.dir, port, &[]).options().allowances);
    }
    let report = audit([file], &options);
    let mut errors = report.all_findings().filter(|finding| finding.severity == Severity::Error);
    match errors.next().filter(|_| report.verdict == Verdict::Fails) {
        Some(finding) => {
            Err(Problem::failed("it fails the audit").note(format!("{}: {}", finding.path, finding.message)))
        }
        None => Ok(()),
    }
}
