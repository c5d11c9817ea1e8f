//! An RPM package, by `rpmbuild`.

use std::path::Path;

use loongsmith_base::{Result, files};
use loongsmith_report::Problem;
use loongsmith_target::Libc;
use loongsmith_toolchain::host::Program;

use crate::package::job::{Job, Written};

const ARCHITECTURE: &str = "loongarch64";

/// The old world's rpm 4.14 reads this format and xz. Nothing is stripped, scanned or added.
const SETTINGS: &str = "\
%global _rpmformat 4
%global _binary_payload w6.xzdio
%global _buildhost loongsmith
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1
%global build_mtime_policy clamp_to_source_date_epoch
%global _build_id_links none
%global debug_package %{nil}
%global __os_install_post %{nil}
%global __arch_install_post %{nil}
";

fn plain(text: &str) -> String {
    text.replace('%', "%%")
}

/// The line of `%files` for a path, unless it is a directory that other packages have too.
fn entry(job: &Job, file: &Path) -> Result<Option<String>> {
    let path = Path::new("/").join(file.strip_prefix(job.root()).unwrap_or(file));
    let text = path.to_string_lossy();
    if text.contains(|c: char| c.is_control() || "%\"\\".contains(c)) {
        return Err(
            Problem::new(format!("rpm cannot take the name {text:?}")).help("install the file under another")
        );
    }
    let is_doc = path.starts_with(format!("/usr/share/doc/{}", job.name));
    let is_own = is_doc || path.starts_with(job.prefix) && path.iter().any(|part| part == job.name);
    Ok(match (file.is_dir() && !file.is_symlink(), is_doc) {
        (true, _) => is_own.then(|| format!("%dir \"{text}\"\n")),
        (false, true) => Some(format!("%license \"{text}\"\n")),
        (false, false) => Some(format!("\"{text}\"\n")),
    })
}

pub fn write(job: &Job) -> Result<Written> {
    let (Job { name, version, manifest, .. }, requires) = (job, &job.manifest.requires);
    let mut depends = Vec::from_iter(requires.libraries.iter().map(|library| format!("{library}()(64bit)")));
    depends.extend(requires.glibc.map(|version| format!("libc.so.6(GLIBC_{version})(64bit)")));
    if manifest.platform.system.libc() == Libc::Musl {
        depends.retain(|name| !name.starts_with("libc."));
        depends.extend(requires.loaders.iter().cloned());
    }
    let mut licences = Vec::from_iter(
        manifest.shipped().map(|port| port.licence.split_whitespace().collect::<Vec<_>>().join(" ")),
    );
    licences.sort();
    licences.dedup();
    let licence =
        if licences.len() > 1 { format!("({})", licences.join(") AND (")) } else { licences.concat() };
    let mut spec = format!(
        "{SETTINGS}Name: {name}\nVersion: {version}\nRelease: 1\nSummary: {}\nLicense: {}\nPackager: {}\nAutoReqProv: no\n",
        plain(job.summary),
        plain(&licence),
        plain(job.maintainer)
    );
    spec.extend(depends.iter().map(|name| format!("Requires: {}\n", plain(name))));
    spec += &format!("%description\nBuilt for the CPU profile {}.\n", manifest.platform.profile.name);
    spec += "%install\ncp -a /tmp/root/. %{buildroot}\n%files\n%defattr(-,root,root)\n";
    for file in walkdir::WalkDir::new(job.root()).min_depth(1).sort_by_file_name() {
        spec.extend(entry(job, file.map_err(std::io::Error::from)?.path())?);
    }
    files::write(&job.dir.join("package.spec"), spec)?;
    let arguments = [
        "-bb",
        "--quiet",
        "--target",
        ARCHITECTURE,
        "--define=_topdir /tmp/rpm",
        "--define=_tmppath /tmp",
        "package.spec",
    ];
    job.run(Program { name: "rpmbuild", package: "rpm" }, &arguments)?;
    let file = job.dir.join(format!("rpm/RPMS/{ARCHITECTURE}/{name}-{version}-1.{ARCHITECTURE}.rpm"));
    Ok(Written { file, architecture: ARCHITECTURE, depends })
}
