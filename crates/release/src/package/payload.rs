//! The files that a package installs. They follow from the release alone, so `verify` can work them out again.

use std::{os::unix::fs::PermissionsExt, path::Path};

use loongsmith_base::{Result, files};
use loongsmith_build::outputs::{Artifact, Body};
use loongsmith_recipe::OutputKind;
use loongsmith_report::Problem;
use loongsmith_toolchain::MOUNT_ROOT;
use memchr::memmem;

use crate::manifest::{LICENCES, Manifest};

/// The programs of these prefixes are on `PATH` as they are.
const SYSTEM_PREFIXES: [&str; 2] = ["/usr", "/usr/local"];

/// The prefix in place of the build's. In a binary, slashes fill it up, so that nothing after it moves.
fn relocate(mut bytes: Vec<u8>, manifest: &Manifest, prefix: &str) -> std::result::Result<Vec<u8>, String> {
    let is_text = !bytes.contains(&0);
    for port in manifest.shipped() {
        let old = format!("{MOUNT_ROOT}/ports/{}/prefix", port.name);
        let new = if is_text { prefix.to_owned() } else { format!("{prefix:/<width$}", width = old.len()) };
        for at in Vec::from_iter(memmem::find_iter(&bytes, &old)).into_iter().rev() {
            if new.len() > old.len() && !is_text {
                return Err(old);
            }
            bytes.splice(at..at + old.len(), new.bytes());
        }
    }
    Ok(bytes)
}

/// Fills the new directory `root`, and returns the artifacts that had to be changed for `prefix`.
pub fn write(
    manifest: &Manifest,
    release: &Path,
    name: &str,
    prefix: &str,
    root: &Path,
) -> Result<Vec<String>> {
    let (top, mut relocated) = (root.join(prefix.trim_start_matches('/')), Vec::new());
    let link = |target: &str, path: &Path| -> Result<()> {
        fs_err::create_dir_all(path.parent().unwrap_or(root))?;
        files::remove(path)?;
        Ok(fs_err::os::unix::fs::symlink(target, path)?)
    };
    for port in manifest.shipped() {
        for Artifact { path, body, .. } in
            port.artifacts.iter().filter(|artifact| artifact.kind != OutputKind::Host)
        {
            match body {
                Body::Link { link: target } => link(target, &top.join(path))?,
                Body::File { executable, .. } => {
                    let original = fs_err::read(release.join(path))?;
                    // Wheels and other archives have checksums of their members.
                    let is_zip = original.starts_with(b"PK");
                    let bytes = if is_zip {
                        Ok(original.clone())
                    } else {
                        relocate(original.clone(), manifest, prefix)
                    };
                    let bytes = bytes.map_err(|old| {
                        Problem::new(format!(
                            "`{path}` has the build's prefix in it, with no room for `{prefix}`"
                        ))
                        .help(format!("give `--prefix` a path of at most {} bytes", old.len()))
                    })?;
                    relocated.extend((bytes != original).then(|| path.clone()));
                    (if *executable { files::write_script } else { files::write })(&top.join(path), bytes)?;
                }
            }
            if let Some(program) = path.strip_prefix("bin/").filter(|program| !program.contains('/'))
                && port.requested
                && !SYSTEM_PREFIXES.contains(&prefix)
            {
                let target = format!("../..{prefix}/{path}");
                link(&target, &root.join("usr/bin").join(program))?;
            }
        }
    }
    for text in manifest.licences.found.values().flatten() {
        let inner = text.strip_prefix(LICENCES).unwrap_or(text).trim_start_matches('/');
        files::write(
            &root.join(format!("usr/share/doc/{name}/licences/{inner}")),
            fs_err::read(release.join(text))?,
        )?;
    }
    let lines =
        manifest.all_ports().map(|port| format!("{} {}: {}\n", port.name, port.version, port.licence));
    let summary =
        format!("It is built from these. Their texts are in `licences`.\n\n{}", String::from_iter(lines));
    files::write(&root.join(format!("usr/share/doc/{name}/copyright")), summary)?;
    for entry in walkdir::WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_dir())
    {
        fs_err::set_permissions(entry.path(), PermissionsExt::from_mode(0o755))?;
    }
    Ok(relocated)
}
