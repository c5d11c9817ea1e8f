//! Checking a release against its own records. This needs no toolchain, unless it rebuilds.

use std::collections::BTreeMap;

use loongsmith_base::Result;
use loongsmith_build::{BuildConfig, check::Status, gate::Audited, outputs::Body};
use loongsmith_report::Finding;

use crate::{
    claims::Claims,
    contents,
    here::{self, System},
    libraries,
    manifest::{Manifest, PortRecord, Release},
    package, rebuild, sbom,
    verification::{Gap, Verification, error},
    wheels,
};

/// What the records alone show.
pub(crate) struct Inspection {
    pub verification: Verification,
    has_script: bool,
    /// The libraries of the release that its programs will not find.
    pub lost_libraries: Vec<Finding>,
}

/// Checks the release against its records, then builds it again with `rebuild`, and judges it for the `system`.
pub fn verify(
    release: &Release,
    rebuild: Option<&BuildConfig>,
    system: Option<&System>,
) -> Result<Verification> {
    let Inspection { mut verification, has_script, lost_libraries } = inspect(release)?;
    match rebuild {
        None => verification.not_checked.push(Gap::NotRebuilt),
        // Records that are not the release's own must not be built from.
        Some(_) if !verification.passed() => verification.not_checked.push(Gap::TooDamagedToRebuild),
        Some(config) => rebuild::check(release, config, &mut verification)?,
    }
    match system {
        Some(system) => here::check(release, system, has_script, &mut verification)?,
        None => {
            verification.findings.extend(lost_libraries);
            verification.not_checked.push(Gap::NoSystem);
        }
    }
    Ok(verification)
}

pub(crate) fn inspect(release: &Release) -> Result<Inspection> {
    let (manifest, mut verification) = (&release.manifest, Verification::default());
    let present = contents::check(release, &mut verification)?;
    let is_intact = verification.passed();
    let (mut claims, mut audits) = (Claims::default(), Vec::new());
    for port in manifest.shipped() {
        if let Some(audited) = audit(release, port, &present, &mut verification) {
            claims.check_audit(port, &audited);
            audits.push(audited);
        }
        verification.not_checked.extend(gaps(manifest, port));
    }
    let (mut has_script, mut lost_libraries) = (false, Vec::new());
    // In a damaged copy, each claim about the damaged files would only repeat the finding.
    if is_intact && audits.len() == manifest.shipped().count() {
        claims.check_requires(manifest, &audits);
        claims.check_records(manifest);
        for port in manifest.all_ports() {
            let environment = claims.check_recipe(release, port).and_then(|recipe| recipe.environment);
            has_script |= !port.build_only && environment.is_some_and(|settings| settings.script.is_some());
        }
        claims.0.extend(sbom::check(release, &mut verification)?);
        let success = "the manifest agrees with the artifacts, the recipes, the other records and the SBOM";
        verification.add(claims.0, success.to_owned());
        lost_libraries = libraries::check(release, None, has_script);
        package::check(release, &mut verification)?;
    }
    wheels::check(release, &mut verification);
    verification.not_checked.extend(manifest.licences.missing.iter().cloned().map(Gap::MissingLicence));
    verification.not_checked.push(Gap::History);
    Ok(Inspection { verification, has_script, lost_libraries })
}

/// Audits the port's artifacts again, and reports all that this leaves open.
fn audit(
    release: &Release,
    port: &PortRecord,
    present: &BTreeMap<String, Body>,
    verification: &mut Verification,
) -> Option<Audited> {
    let (manifest, PortRecord { name, version, .. }) = (&release.manifest, port);
    let mut artifacts = port.artifacts.clone();
    artifacts.retain(|artifact| matches!(present.get(&artifact.path), Some(Body::File { .. })));
    let audited = match manifest.gate(&release.dir, port, &artifacts).pass() {
        Ok(audited) => audited,
        Err(problem) => {
            let finding = error("release-audit", "", format!("{name}: {}", problem.message));
            verification.findings.push(finding.notes(problem.notes));
            return None;
        }
    };
    if audited.files.is_empty() {
        verification.not_checked.push(Gap::NoCode(name.clone()));
        return Some(audited);
    }
    for gap in &audited.not_checked {
        // `--here` speaks for the libraries.
        if !matches!(gap, loongsmith_audit::Gap::NeededLibraries { .. }) {
            verification.not_checked.push(Gap::Audit(name.clone(), gap.clone()));
        }
    }
    let depends = manifest.ports.iter().filter(|other| port.depends.contains(&other.name));
    let theirs: Vec<_> = depends.flat_map(|other| &other.artifacts).collect();
    if port.flags_passed.is_empty() && !audited.is_borrowed(&port.artifacts, &theirs) {
        verification.not_checked.push(Gap::NoCompilation(name.clone()));
    }
    if let Some(reason) = audited.accepted_because() {
        verification
            .not_checked
            .push(Gap::AcceptedUnproven { port: name.clone(), reason: reason.to_owned() });
        verification.findings.extend(audited.findings.clone());
    } else {
        verification.add(
            audited.findings.clone(),
            format!("{name} {version} fits {}", manifest.platform.profile.name),
        );
    }
    Some(audited)
}

/// What the manifest itself says is missing from the port's proof.
fn gaps(manifest: &Manifest, port: &PortRecord) -> Vec<Gap> {
    let (mut gaps, name) = (Vec::new(), || port.name.clone());
    let other_cpu = port.only_on_other_cpus(manifest.platform.profile);
    let not_passed: Vec<_> =
        port.not_checked.iter().filter(|check| !other_cpu.contains(check)).cloned().collect();
    if !port.changed_sources.is_empty() {
        gaps.push(Gap::ChangedSources(name(), port.changed_sources.clone()));
    }
    if port.checks.iter().all(|check| check.status != Status::Pass) {
        gaps.push(Gap::NoPass(name()));
    } else if !not_passed.is_empty() {
        gaps.push(Gap::ChecksNotPassed(name(), not_passed));
    }
    if !other_cpu.is_empty() {
        gaps.push(Gap::OnlyOtherCpu(name(), other_cpu));
    }
    let simulated = port.only_simulated(manifest.platform.profile);
    if !simulated.is_empty() {
        gaps.push(Gap::OnlySimulated(name(), simulated));
    }
    let small_pages = port.only_with_small_pages();
    if !small_pages.is_empty() {
        gaps.push(Gap::OnlySmallPages(name(), small_pages));
    }
    let one_world = port.only_in_one_world(manifest.platform.system);
    if !one_world.is_empty() {
        gaps.push(Gap::OnlyOneWorld(name(), one_world));
    }
    let untraced = port.only_untraced(manifest.platform.profile);
    if !untraced.is_empty() {
        gaps.push(Gap::OnlyUntraced(name(), untraced));
    }
    gaps.extend(port.removed_checks.iter().map(|check| Gap::RemovedCheck(name(), check.clone())));
    gaps
}
