//! A dependency's `runtime-libraries` go with the outputs that need them, even if the dependency is not released.

use std::path::{Path, PathBuf};

use loongsmith_audit::{Options, audit};
use loongsmith_base::{Result, Sha256, files, shell};
use loongsmith_recipe::OutputKind;
use loongsmith_report::Problem;
use loongsmith_target::Profile;

use crate::{
    outputs::{Artifact, Body},
    python::wheels::is_wheel,
};

/// Copies into `lib` each of `libraries` that an artifact needs. The artifact's rpath must have `$ORIGIN` and
/// `$ORIGIN/../lib`; where neither leads to `lib`, a link is put beside it. A wheel carries its own copy.
pub fn carry(
    libraries: &[PathBuf],
    prefix: &Path,
    profile: &'static Profile,
    mut artifacts: Vec<Artifact>,
) -> Result<Vec<Artifact>> {
    let is_code = |artifact: &&Artifact| {
        artifact.kind == OutputKind::Target
            && matches!(artifact.body, Body::File { .. })
            && !is_wheel(Path::new(&artifact.path))
    };
    let code: Vec<_> = artifacts.iter().filter(is_code).map(|artifact| prefix.join(&artifact.path)).collect();
    if libraries.is_empty() || code.is_empty() {
        return Ok(artifacts);
    }
    let mut options = Options::new(profile);
    options.base = Some(prefix.to_owned());
    let report = audit(&code, &options);
    for library in libraries {
        let name = shell::text(Path::new(library.file_name().unwrap_or_default()))?;
        let copy = format!("lib/{name}");
        for user in
            report.files.iter().filter(|file| file.needs.libraries.iter().any(|needed| needed == name))
        {
            if !code.contains(&prefix.join(&user.path)) {
                return Err(Problem::failed(format!(
                    "`{}` needs `{name}`, which cannot be put into an archive",
                    user.path
                ))
                .help("declare the unpacked files as the outputs"));
            }
            if !artifacts.iter().any(|artifact| artifact.path == copy) {
                files::write(&prefix.join(&copy), fs_err::read(library)?)?;
                let body = Body::File { sha256: Sha256::of_file(library)?, executable: false };
                artifacts.push(Artifact { path: copy.clone(), kind: OutputKind::Target, body });
            }
            let depth = user.path.matches('/').count();
            let beside = shell::text(&Path::new(&user.path).with_file_name(name))?.to_owned();
            if depth != 1 && !artifacts.iter().any(|artifact| artifact.path == beside) {
                let link = format!("{}{copy}", "../".repeat(depth));
                fs_err::os::unix::fs::symlink(&link, prefix.join(&beside))?;
                artifacts.push(Artifact {
                    path: beside,
                    kind: OutputKind::Target,
                    body: Body::Link { link },
                });
            }
        }
    }
    Ok(artifacts)
}
