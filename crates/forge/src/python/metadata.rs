//! What a finished wheel says of itself.

use std::{collections::BTreeSet, io::Read, path::Path};

use loongsmith_base::Result;
use loongsmith_report::{Finding, Problem, Severity, listed};
use loongsmith_target::Profile;

use crate::{fetch::pypi::normalised, outputs::Artifact};

const READ_LIMIT: u64 = 1 << 20;

pub fn is_wheel(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "whl")
}

/// The project that a requirement names: normalised, and as written.
pub fn project_of(requirement: &str) -> (String, &str) {
    let end = requirement.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let written = &requirement[..end.unwrap_or(requirement.len())];
    (normalised(written), written)
}

/// The values of one header in a file of the wheel's `.dist-info`.
fn headers(wheel: &Path, file: &str, header: &str) -> Vec<String> {
    let read = || {
        let mut archive = zip::ZipArchive::new(fs_err::File::open(wheel).ok()?).ok()?;
        let is_own = |name: &&str| {
            name.split_once('/').is_some_and(|(top, rest)| top.ends_with(".dist-info") && rest == file)
        };
        let (name, mut bytes) = (archive.file_names().find(is_own)?.to_owned(), Vec::new());
        archive.by_name(&name).ok()?.take(READ_LIMIT).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    let value = |line: &str| Some(line.strip_prefix(header)?.strip_prefix(':')?.trim().to_owned());
    read().unwrap_or_default().lines().take_while(|line| !line.is_empty()).filter_map(value).collect()
}

/// No tag tells a wheel's profile, and the audit cannot tell one of a lower profile. So the driver stamps them.
pub fn check_profile(dir: &Path, artifacts: &[Artifact], profile: &Profile) -> Result<()> {
    for path in artifacts.iter().map(|artifact| &artifact.path).filter(|path| is_wheel(Path::new(path))) {
        let stamps = headers(&dir.join(path), "WHEEL", "Loongsmith-Profile");
        if let Some(stamp) = stamps.iter().find(|stamp| *stamp != profile.name) {
            return Err(Problem::failed(format!("`{path}` was built for {stamp}, not for {}", profile.name))
                .help("profiles are never mixed: build the wheel from its source for this one"));
        }
    }
    Ok(())
}

/// A warning for each wheel at the top of a release that needs a project which has none there.
/// Versions are not compared, and a requirement with a marker is taken not to apply.
pub fn unmet_requirements<'a>(dir: &Path, paths: impl Iterator<Item = &'a String>) -> Vec<Finding> {
    let wheels: BTreeSet<_> = paths.filter(|path| is_wheel(Path::new(path)) && !path.contains('/')).collect();
    let present: BTreeSet<_> =
        wheels.iter().filter_map(|name| name.split('-').next()).map(normalised).collect();
    let unmet = |wheel: &String| {
        let mut needed = headers(&dir.join(wheel), "METADATA", "Requires-Dist");
        needed.retain(|one| !one.contains(';') && !present.contains(&project_of(one).0));
        let message = format!("the wheel needs {}, which the release lacks", listed(&needed, 8));
        (!needed.is_empty()).then(|| {
            Finding::new("release-wheels", Severity::Warning, message)
                .at(wheel)
                .note("`pip install --no-index --find-links` will refuse it")
                .help("add a port that has each to `depends`")
        })
    };
    wheels.iter().copied().filter_map(unmet).collect()
}
