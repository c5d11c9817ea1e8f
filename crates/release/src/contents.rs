//! A release's directory against its lists: every entry, with its contents and its mode.

use std::{
    collections::{BTreeMap, BTreeSet},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use loongsmith_base::tree::RELEASE_MANIFEST;
use loongsmith_base::{Result, Sha256, files};
use loongsmith_build::outputs::Body;
use loongsmith_report::{Finding, Problem, counted, listed};

use crate::{
    checksums,
    manifest::{PORTS, Release},
    verification::{Gap, Verification, difference, error},
};

const MAX_SUMS_SIZE: u64 = 256 << 20;
const SETGID: u32 = 0o2000;
/// Setuid, setgid, sticky, and writable by anyone. No umask in use adds any of them.
const UNSAFE_BITS: u32 = 0o7002;

/// Checks the directory, and returns its files and links.
pub fn check(release: &Release, verification: &mut Verification) -> Result<BTreeMap<String, Body>> {
    let Release { dir, manifest } = release;
    let record = |(path, sha256): (&String, &Sha256)| {
        let executable = manifest.executable_records.as_ref().is_some_and(|paths| paths.contains(path));
        (path.clone(), Body::File { sha256: sha256.clone(), executable })
    };
    let artifacts = manifest.artifacts().map(|artifact| (artifact.path.clone(), artifact.body.clone()));
    let packages = manifest.packages.iter().map(|package| record((&package.path, &package.sha256)));
    let recorded: BTreeMap<_, _> =
        artifacts.chain(packages).chain(manifest.records.iter().map(record)).collect();
    let (present, mut findings) = walk(release, &recorded, verification)?;

    let listed = match present.get(checksums::FILE) {
        Some(Body::File { .. }) => {
            checksums::read(&files::read_text(&dir.join(checksums::FILE), MAX_SUMS_SIZE)?).map_err(|line| {
                error("release-sums", checksums::FILE, "this line is not one checksum for one file")
                    .on_line(line as u32)
            })
        }
        _ => Err(error("release-missing", checksums::FILE, "this file is missing")),
    };
    let listed = listed.map_err(|finding| findings.push(finding)).ok();
    let summed: BTreeMap<_, _> = listed.iter().flatten().map(record).collect();
    let paths: BTreeSet<_> = recorded.keys().chain(summed.keys()).chain(present.keys()).collect();
    for path in paths.into_iter().filter(|path| *path != checksums::FILE) {
        let Some(actual) = present.get(path) else {
            findings.push(error("release-missing", path, "this file is missing"));
            continue;
        };
        let differs = |from: &BTreeMap<String, Body>| difference(from.get(path)?, actual);
        if !recorded.contains_key(path) && path != RELEASE_MANIFEST {
            findings.push(extra(path, "file"));
        } else if let Some(how) = differs(&recorded) {
            findings
                .push(error("release-changed", path, "this file is not the one in the manifest").note(how));
        } else if let Some(how) = differs(&summed) {
            findings.push(
                error("release-changed", path, format!("this file is not the one in {}", checksums::FILE))
                    .note(how),
            );
        } else if listed.is_some() && !summed.contains_key(path) && matches!(actual, Body::File { .. }) {
            findings.push(error(
                "release-sums",
                path,
                format!("{} has no line for this file", checksums::FILE),
            ));
        }
    }
    let count = counted(present.len().saturating_sub(1) as u64, "file");
    verification
        .add(findings, format!("{count} match the manifest and {}, and there is no other", checksums::FILE));
    Ok(present)
}

impl Release {
    /// Fails unless the directory has exactly the files of its lists.
    pub fn require_intact(&self) -> Result<()> {
        let mut verification = Verification::default();
        check(self, &mut verification)?;
        if verification.passed() {
            return Ok(());
        }
        let findings =
            verification.findings.iter().map(|finding| format!("{}: {}", finding.path, finding.message));
        Err(Problem::failed(format!("the release in `{}` has been changed", self.dir.display()))
            .note(listed(findings, 5))
            .help("give `--out` a new or empty directory"))
    }
}

fn extra(path: &str, what: &str) -> Finding {
    error("release-extra", path, format!("this {what} is no part of the release"))
        .help("move it out of the directory")
}

/// The files and links, and what is wrong with modes, directories and special files.
fn walk(
    release: &Release,
    recorded: &BTreeMap<String, Body>,
    verification: &mut Verification,
) -> Result<(BTreeMap<String, Body>, Vec<Finding>)> {
    let (mut present, mut findings, mut narrowed) = (BTreeMap::new(), Vec::new(), Vec::new());
    let directories: BTreeSet<_> =
        recorded.keys().flat_map(|path| Path::new(path).ancestors().skip(1)).collect();
    // Below a setgid directory, the kernel gives that bit to each new one.
    let inherited = release.dir.parent().and_then(|parent| parent.metadata().ok());
    let inherited = inherited.map_or(0, |parent| parent.permissions().mode() & SETGID);
    let has_record_modes = release.manifest.executable_records.is_some();
    for entry in walkdir::WalkDir::new(&release.dir).sort_by_file_name() {
        let entry = entry.map_err(std::io::Error::from)?;
        let relative = entry.path().strip_prefix(&release.dir).unwrap_or(entry.path());
        let path = if entry.depth() == 0 { ".".to_owned() } else { relative.to_string_lossy().into_owned() };
        let (kind, mut mode) =
            (entry.file_type(), fs_err::symlink_metadata(entry.path())?.permissions().mode() & 0o7777);
        let is_unlisted = !has_record_modes && relative.starts_with(PORTS);
        let executable = if kind.is_symlink() {
            let link = fs_err::read_link(entry.path())?.to_string_lossy().into_owned();
            present.insert(path, Body::Link { link });
            continue;
        } else if kind.is_dir() {
            if !directories.contains(relative) && !is_unlisted {
                findings.push(extra(&path, "directory"));
            }
            mode &= !inherited;
            true
        } else if kind.is_file() {
            let executable = mode & 0o100 != 0;
            present.insert(path.clone(), Body::File { sha256: Sha256::of_file(entry.path())?, executable });
            match recorded.get(&path) {
                Some(Body::File { executable: expected, .. }) if !is_unlisted => *expected,
                None if path == RELEASE_MANIFEST || path == checksums::FILE => false,
                _ => executable,
            }
        } else {
            findings.push(extra(&path, "special file"));
            continue;
        };
        let expected = if executable { 0o755 } else { 0o644 };
        let help = format!("run `chmod {expected:05o}` on it; zip archives and FAT disks lose modes");
        if mode & UNSAFE_BITS != 0 || (!executable && mode & 0o111 != 0) {
            let message = format!("its mode is {mode:o}, and the release gave it {expected:o}");
            findings.push(error("release-mode", &path, message).help(help));
        } else if executable && mode & 0o100 == 0 {
            findings.push(error("release-mode", &path, "this file is no longer executable").help(help));
        } else if mode & !0o220 != expected & !0o220 {
            narrowed.push(path);
        }
    }
    if !narrowed.is_empty() {
        verification.not_checked.push(Gap::NarrowedModes(narrowed));
    }
    if !has_record_modes {
        verification.not_checked.push(Gap::RecordModes);
    }
    Ok((present, findings))
}
