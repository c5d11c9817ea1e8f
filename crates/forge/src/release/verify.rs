//! Checking a release against its own records. This needs no toolchain.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::{Path, PathBuf},
};

use loongsmith_audit::Gap;
use loongsmith_base::{Result, Sha256, files};
use loongsmith_report::{Finding, Paint, Problem, Severity, counted};
use serde::Serialize;

use super::{Manifest, manifest::PortRecord, sums};
use crate::{
    Audited, MANIFEST,
    build::{UNWRAPPED, doubt_of_sources},
    outputs::{self, Body},
};

const SUMS_LIMIT: u64 = 256 << 20;
const GET_AGAIN: &str = "do not use this copy: get the release again";

/// A folder whose manifest has been read.
pub struct Release {
    pub(super) dir: PathBuf,
    pub manifest: Manifest,
}

/// What was checked, and what was wrong.
#[derive(Debug, Default, Serialize)]
pub struct Verification {
    pub findings: Vec<Finding>,
    /// What holds, in words.
    pub checked: Vec<String>,
    pub not_checked: Vec<String>,
}

impl Verification {
    pub fn passed(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity != Severity::Error)
    }

    /// Records the findings of one check, or `success` if none is an error.
    pub(super) fn add(&mut self, findings: Vec<Finding>, success: String) {
        self.checked
            .extend(findings.iter().all(|finding| finding.severity != Severity::Error).then_some(success));
        self.findings.extend(findings);
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings
            .iter()
            .try_for_each(|finding| writeln!(f, "{}\n", finding.text(Paint::Plain).trim_end()))?;
        self.checked.iter().try_for_each(|line| writeln!(f, "ok: {line}"))?;
        self.not_checked.iter().try_for_each(|line| writeln!(f, "not checked: {line}"))
    }
}

pub(super) fn error(rule: &str, path: &str, message: impl Into<String>) -> Finding {
    Finding::new(rule, Severity::Error, message).at(path)
}

/// How a file differs from its record.
pub(super) fn difference(expected: &Body, actual: &Body) -> Option<String> {
    let describe = |body: &Body| match body {
        Body::File { sha256, .. } => sha256.to_string(),
        Body::Link { link } => format!("a link to `{link}`"),
    };
    let [expected, actual] = [expected, actual].map(describe);
    (expected != actual).then(|| format!("expected {expected}\nactual   {actual}"))
}

impl Release {
    pub fn open(dir: &Path) -> Result<Self> {
        if dir.join(MANIFEST).symlink_metadata().is_ok() {
            return Ok(Self { manifest: Manifest::read(dir)?, dir: fs_err::canonicalize(dir)? });
        }
        Err(if dir.join(sums::FILE).exists() && dir.join(super::RECORDS).exists() {
            Problem::failed(format!("`{}` is missing", dir.join(MANIFEST).display())).help(GET_AGAIN)
        } else {
            Problem::new(format!("`{}` is not a release: there is no `{MANIFEST}` in it", dir.display()))
                .help("name the folder that `loongsmith release` wrote; with several profiles, one of the folders in it")
        })
    }

    /// Checks the sums, looks for missing and extra files, and audits the artifacts again.
    pub fn verify(&self) -> Result<Verification> {
        let (mut verification, present) =
            (Verification::default(), BTreeMap::from_iter(outputs::list(&self.dir)?));
        let count = counted(present.len().saturating_sub(1) as u64, "file");
        verification.add(
            self.compare(&present)?,
            format!("{count} match the manifest and {}, and there is no other", sums::FILE),
        );
        for port in self.manifest.shipped() {
            let is_file = |path: &str| matches!(present.get(path), Some(Body::File { .. }));
            let artifacts: Vec<_> =
                port.artifacts.iter().filter(|artifact| is_file(&artifact.path)).cloned().collect();
            match self.manifest.gate(&self.dir, port, &artifacts).pass() {
                Ok(audited) if audited.files.is_empty() => {
                    verification.not_checked.push(format!("{} has no LoongArch code to audit", port.name))
                }
                Ok(audited) => {
                    verification.findings.extend(self.understated(&audited));
                    self.report_audit(port, audited, &mut verification);
                }
                Err(problem) => verification.findings.push(
                    error("release-audit", "", format!("{}: {}", port.name, problem.message))
                        .notes(problem.notes)
                        .help(GET_AGAIN),
                ),
            }
            let doubt = doubt_of_sources(&port.changed_sources);
            verification.not_checked.extend(doubt.map(|doubt| format!("{}: {doubt}", port.name)));
            if port.checks.is_empty() || !port.not_checked.is_empty() {
                let which = if port.checks.is_empty() {
                    "no check".to_owned()
                } else {
                    format!("none of these checks: {}", port.not_checked.join(", "))
                };
                verification
                    .not_checked
                    .push(format!("the manifest records that {} passed {which}", port.name));
            }
            if let names @ [_, ..] = &port.only_simulated()[..] {
                let (name, names) = (&port.name, names.join(", "));
                verification.not_checked.push(format!(
                    "the manifest records that {name} passed these only on a GPU model: {names}"
                ));
            }
        }
        let wheels = super::wheels::verify(&self.dir, &self.manifest);
        verification.findings.extend(wheels.findings);
        verification.checked.extend(wheels.checked);
        verification.not_checked.extend(wheels.not_checked);
        Ok(verification)
    }

    /// A passed audit, with all that it leaves open.
    fn report_audit(&self, port: &PortRecord, audited: Audited, verification: &mut Verification) {
        let PortRecord { name, version, .. } = port;
        // `--here` speaks for the libraries.
        let gaps = audited
            .not_checked
            .iter()
            .filter(|gap| !matches!(gap, Gap::NeededLibraries { .. }))
            .map(Gap::to_string);
        let depends = self.manifest.ports.iter().filter(|other| port.depends.contains(&other.name));
        let theirs: Vec<_> = depends.flat_map(|other| &other.artifacts).collect();
        let is_unwrapped = port.flags_passed.is_empty() && !audited.is_borrowed(&port.artifacts, &theirs);
        let gaps = gaps.chain(is_unwrapped.then(|| UNWRAPPED.to_owned()));
        verification.not_checked.extend(gaps.map(|gap| format!("{name}: {gap}")));
        match audited.accepted_because() {
            Some(reason) => {
                let gap = format!("the audit of {name} is unproven, which its port accepts: {reason}");
                verification.not_checked.push(gap);
                verification.findings.extend(audited.findings);
            }
            None => {
                verification.add(audited.findings, format!("{name} {version} fits {}", self.manifest.profile))
            }
        }
    }

    /// Packagers copy `requires` into their own metadata, so it must not promise less than the artifacts need.
    fn understated(&self, audited: &Audited) -> Option<Finding> {
        let (stated, real) = (&self.manifest.requires, &audited.requires);
        let is_shipped =
            |name: &String| self.manifest.shipped().any(|port| port.audit.provides.contains(name));
        let mut omitted: Vec<_> =
            real.libraries.difference(&stated.libraries).filter(|name| !is_shipped(name)).cloned().collect();
        omitted.extend(
            real.glibc.filter(|_| real.glibc > stated.glibc).map(|version| format!("glibc {version}")),
        );
        omitted.extend(
            self.manifest
                .profile()
                .features
                .without(stated.features)
                .iter()
                .map(|feature| feature.to_string()),
        );
        let finding =
            error("release-requires", MANIFEST, format!("`requires` leaves out {}", omitted.join(", ")));
        (!omitted.is_empty()).then(|| finding.help(GET_AGAIN))
    }

    fn read_sums(
        &self,
        present: &BTreeMap<String, Body>,
    ) -> Result<std::result::Result<BTreeMap<String, Sha256>, Finding>> {
        if !matches!(present.get(sums::FILE), Some(Body::File { .. })) {
            return Ok(Err(error("release-missing", sums::FILE, "this file is missing")));
        }
        let unreadable = |line| {
            error("release-sums", sums::FILE, "this line is not one sum for one file").on_line(line as u32)
        };
        Ok(sums::read(&files::read_text(&self.dir.join(sums::FILE), SUMS_LIMIT)?).map_err(unreadable))
    }

    fn compare(&self, present: &BTreeMap<String, Body>) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let sums = self.read_sums(present)?.map_err(|finding| findings.push(finding)).ok();
        let plain = |(path, sum): (&String, &Sha256)| {
            (path.clone(), Body::File { sha256: sum.clone(), executable: false })
        };
        let artifacts =
            self.manifest.artifacts().map(|artifact| (artifact.path.clone(), artifact.body.clone()));
        let recorded: BTreeMap<_, _> = artifacts.chain(self.manifest.records.iter().map(plain)).collect();
        let summed: BTreeMap<_, _> = sums.iter().flatten().map(plain).collect();
        let paths: BTreeSet<_> = recorded
            .keys()
            .chain(summed.keys())
            .chain(present.keys())
            .filter(|path| *path != sums::FILE)
            .collect();
        for path in paths {
            let Some(actual) = present.get(path) else {
                findings.push(error("release-missing", path, "this file is missing"));
                continue;
            };
            let differs = |from: &BTreeMap<String, Body>| difference(from.get(path)?, actual);
            let is_executable =
                |body: Option<&Body>| matches!(body, Some(Body::File { executable: true, .. }));
            findings.push(if !recorded.contains_key(path) && path != MANIFEST {
                error("release-extra", path, "this file is no part of the release")
                    .help("move it out of the folder")
            } else if let Some(how) = differs(&recorded) {
                error("release-changed", path, "this file is not the one in the manifest").note(how)
            } else if let Some(how) = differs(&summed) {
                error("release-changed", path, format!("this file is not the one in {}", sums::FILE))
                    .note(how)
            } else if sums.is_some() && !summed.contains_key(path) && matches!(actual, Body::File { .. }) {
                error("release-sums", path, format!("{} has no line for this file", sums::FILE))
            } else if is_executable(recorded.get(path)) && !is_executable(Some(actual)) {
                error("release-mode", path, "this file is no longer executable")
                    .help("run `chmod +x` on it; zip archives and FAT disks lose that bit")
            } else {
                continue;
            });
        }
        // Pipes, sockets and devices have no sum, and so are not in `present`.
        let special = |entry: &walkdir::DirEntry| {
            !entry.file_type().is_dir() && !entry.file_type().is_file() && !entry.file_type().is_symlink()
        };
        for entry in walkdir::WalkDir::new(&self.dir).into_iter().flatten().filter(special) {
            let path = entry.path().strip_prefix(&self.dir).unwrap_or(entry.path());
            findings.push(error(
                "release-extra",
                &path.to_string_lossy(),
                "this special file is no part of the release",
            ));
        }
        findings
            .iter_mut()
            .filter(|finding| finding.help.is_empty())
            .for_each(|finding| finding.help = GET_AGAIN.to_owned());
        Ok(findings)
    }
}
