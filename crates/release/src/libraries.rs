//! Whether a release's programs find the libraries that it brings, as it is unpacked.

use std::path::Path;

use loongsmith_audit::{NEEDED_LIBRARY, Options, audit};
use loongsmith_build::{
    check::is_shared_library,
    outputs::{Artifact, Body},
};
use loongsmith_report::{Finding, Severity, listed};

use crate::manifest::{RECORDS, Release};

const RULE: &str = "release-library-path";
const HELP: &str = "link with `-Wl,-rpath,'$ORIGIN/../lib'`, or give the port an `[environment]` with a `script` for users to source";

/// A finding for each program that needs a library of the release to which nothing leads.
///
/// With a `sysroot`, that system's own directories count too, and the findings are errors. Without one they are
/// warnings, since an installer may see to it. `has_script` says that a script puts `lib` on `LD_LIBRARY_PATH`.
pub fn check(release: &Release, sysroot: Option<&Path>, has_script: bool) -> Vec<Finding> {
    let Release { dir, manifest } = release;
    let is_brought = |name: &&String| manifest.shipped().any(|port| port.audit.provides.contains(*name));
    let (mut programs, mut findings) = (Vec::new(), Vec::new());
    for port in
        manifest.shipped().filter(|port| port.audit.requires.libraries.iter().any(|name| is_brought(&name)))
    {
        let is_program = |artifact: &&Artifact| {
            matches!(artifact.body, Body::File { executable: true, .. })
                && port.audit.files.contains_key(&artifact.path)
                && !is_shared_library(&artifact.path)
                && !artifact.path.ends_with(".whl")
        };
        programs.extend(port.artifacts.iter().filter(is_program).map(|artifact| dir.join(&artifact.path)));
    }
    if programs.is_empty() {
        return findings;
    }
    // Without the libraries among its inputs, the audit finds them only where the loader would. It follows rpaths
    // only when it has somewhere else to look, and `records` holds no library.
    let mut options = Options::new(manifest.platform.profile);
    (options.base, options.sysroot) = (Some(dir.clone()), sysroot.map(Path::to_owned));
    options.library_dirs = vec![dir.join(if has_script { "lib" } else { RECORDS })];
    let report = audit(programs, &options);
    if sysroot.is_some() {
        let missing = report.all_findings().filter(|finding| finding.is(&NEEDED_LIBRARY));
        return missing.map(|finding| finding.clone().help(HELP)).collect();
    }
    let lost: Vec<_> = report.unchecked_libraries.iter().filter(is_brought).collect();
    for name in lost {
        let users = report.files.iter().filter(|file| file.needs.libraries.contains(name));
        let message = format!("no rpath leads to `{name}`, so the loader will not find it in the release");
        let note = format!("it is needed by {}", listed(users.map(|file| &file.path), 5));
        findings.push(Finding::new(RULE, Severity::Warning, message).note(note).help(HELP));
    }
    findings
}
