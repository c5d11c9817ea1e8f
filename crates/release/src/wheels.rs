//! Whether `pip install --no-index --find-links` finds all that a release's wheels need, on the target.

use std::{collections::BTreeSet, path::Path};

use loongsmith_build::python::{interpreter, wheels};
use loongsmith_recipe::OutputKind;
use loongsmith_report::{Finding, Severity, counted};
use loongsmith_wheel::{Python, Wheel, faults};

use crate::{
    manifest::{Manifest, Release},
    verification::{Gap, Verification},
};

const RULE: &str = "release-wheels";

pub fn check(release: &Release, report: &mut Verification) {
    let Release { dir, manifest } = release;
    // A port may ship the wheel of one that it was built with.
    let is_shipped = |own| manifest.ships(own);
    for port in manifest.ports.iter().filter(|port| port.artifacts.iter().any(is_shipped)) {
        for absent in &port.absent_extensions {
            report.not_checked.push(Gap::AbsentExtension(port.name.clone(), absent.clone()));
        }
    }
    let artifacts = manifest.artifacts().filter(|artifact| artifact.kind != OutputKind::Host);
    let paths: BTreeSet<_> = artifacts
        .map(|artifact| &artifact.path)
        .filter(|path| wheels::is_wheel(Path::new(path)) && dir.join(path).is_file())
        .collect();
    let (nested, top): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.contains('/'));
    if !nested.is_empty() {
        report.not_checked.push(Gap::NestedWheels(nested.into_iter().cloned().collect()));
    }
    let mut all = Vec::new();
    for path in top {
        match wheels::open(&dir.join(path)) {
            Ok(wheel) => all.push(wheel),
            Err(problem) => {
                report.findings.push(Finding::new(RULE, Severity::Error, problem.message).at(path))
            }
        }
    }
    let pythons = pythons(manifest, &all);
    for &python in &pythons {
        let is_for_another = |wheel: &Wheel| {
            !wheel.is_tagged_for(python) && pythons.iter().any(|other| wheel.is_tagged_for(*other))
        };
        let own: Vec<_> = all.iter().filter(|wheel| !is_for_another(wheel)).cloned().collect();
        if !own.is_empty() {
            verify_for(python, &own, manifest, report);
        }
    }
}

/// The interpreters that built the release; failing that, those that its tags name, or the default one.
fn pythons(manifest: &Manifest, wheels: &[Wheel]) -> BTreeSet<Python> {
    let mut pythons: BTreeSet<_> =
        manifest.ports.iter().filter_map(|port| interpreter::among(&port.artifacts)).collect();
    if pythons.is_empty() {
        pythons.extend(wheels.iter().filter_map(Wheel::python));
    }
    if pythons.is_empty() {
        pythons.insert(interpreter::DEFAULT.python);
    }
    pythons
}

fn verify_for(python: Python, wheels: &[Wheel], manifest: &Manifest, report: &mut Verification) {
    let supplied: Vec<_> = manifest.shipped().flat_map(|port| port.supplied_elsewhere.clone()).collect();
    let found = faults(("", &[]), wheels, python);
    for fault in &found {
        match wheels::excuse(fault, &supplied) {
            Some(entry) => report
                .not_checked
                .push(Gap::SuppliedElsewhere { fault: fault.to_string(), reason: entry.reason.to_string() }),
            None => report.findings.push(
                Finding::new(RULE, Severity::Error, fault.to_string())
                    .note(format!(
                        "`pip install --no-index` will refuse it with Python {python} on LoongArch"
                    ))
                    .help(wheels::MISSING_WHEEL_HELP),
            ),
        }
    }
    if found.is_empty() {
        let count = counted(wheels.len() as u64, "wheel");
        report.checked.push(format!("the requirements of {count} are met for Python {python} on LoongArch"));
    }
    if report.findings.is_empty() {
        for fault in faults(("", &[]), wheels, python.first_release()) {
            if wheels::excuse(&fault, &supplied).is_none() {
                report.not_checked.push(Gap::EarlyPython { python, fault: fault.to_string() });
            }
        }
    }
}
