//! A Debian package, by `dpkg-deb`.

use std::collections::BTreeSet;

use loongsmith_base::{Result, files};
use loongsmith_report::Problem;
use loongsmith_target::{Libc, System, World};
use loongsmith_toolchain::host::Program;

use crate::package::{
    job::{Job, Written},
    libraries::is_libc,
};

/// Each library that a system promises, and the packages that have it. The second names are those of older systems or AOSC's.
const PROMISED: [(&str, &str); 4] = [
    ("libgcc_s.so.1", "libgcc-s1 | libgcc1 | gcc-runtime"),
    ("libstdc++.so.6", "libstdc++6 | gcc-runtime"),
    ("libatomic.so.1", "libatomic1 | gcc-runtime"),
    ("libz.so.1", "zlib1g | zlib"),
];

fn depends(job: &Job) -> Result<Vec<String>> {
    let (requires, system) = (&job.manifest.requires, job.manifest.platform.system);
    let least = requires.glibc.map(|version| format!(" (>= {version})")).unwrap_or_default();
    let libc = match (system.libc(), job.distribution) {
        (Libc::Musl, _) => "musl".to_owned(),
        (Libc::Glibc, Some(distribution)) if distribution.name == "aosc" => format!("glibc{least}"),
        (Libc::Glibc, _) => format!("libc6{least}"),
    };
    let mut all = BTreeSet::from_iter((!requires.loaders.is_empty()).then(|| libc.clone()));
    for library in &requires.libraries {
        let promised = PROMISED.iter().find(|(name, _)| name == library).filter(|_| system != System::Debian);
        all.insert(if is_libc(library) || system == System::Musl && library.starts_with("libc.") {
            libc.clone()
        } else if let Some((_, packages)) = promised {
            (*packages).to_owned()
        } else if let Some((package, version)) = job.libraries.debian_package(library) {
            // A later revision of the packaging adds no symbol.
            format!("{package} (>= {})", version.rsplit_once('-').map_or(version, |(upstream, _)| upstream))
        } else {
            return Err(Problem::new(format!(
                "the release needs `{library}`, and no package is known to have it"
            ))
            .help("make that library a port and name it in `depends`, so that it is carried"));
        });
    }
    Ok(all.into_iter().collect())
}

pub fn write(job: &Job) -> Result<Written> {
    let Job { name, version, summary, maintainer, .. } = job;
    let of_world = if job.manifest.platform.world() == World::Old { "loongarch64" } else { "loong64" };
    let (architecture, depends) = (job.architecture().unwrap_or(of_world), depends(job)?);
    let entries =
        walkdir::WalkDir::new(job.root()).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let size: u64 = entries.filter_map(|entry| Some(entry.metadata().ok()?.len().div_ceil(1024))).sum();
    let relations =
        if depends.is_empty() { String::new() } else { format!("Depends: {}\n", depends.join(", ")) };
    let profile = job.manifest.platform.profile.name;
    let control = format!(
        "Package: {name}\nVersion: {version}-1\nArchitecture: {architecture}\nMaintainer: {maintainer}\nInstalled-Size: {size}\n\
         {relations}Section: misc\nPriority: optional\nDescription: {summary}\n Built for the CPU profile {profile}.\n"
    );
    files::write(&job.root().join("DEBIAN/control"), control)?;
    fs_err::set_permissions(job.root().join("DEBIAN"), std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    let file = format!("{name}_{version}-1_{architecture}.deb");
    // The old world's dpkg reads no zstd.
    let arguments = ["--root-owner-group", "-Zxz", "--threads-max=1", "--build", "root", &file];
    job.run(Program { name: "dpkg-deb", package: "dpkg" }, &arguments)?;
    Ok(Written { file: job.dir.join(file), architecture, depends })
}
