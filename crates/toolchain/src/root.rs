//! Making managed roots: mmdebstrap for the base, and a cheap copy of it for each further set of packages.
//!
//! Both install from the store, with no network. So a root can be made again after its packages have left the mirror.

use std::{
    fmt::Write,
    path::{Path, PathBuf},
    process::Command,
};

use loongsmith_base::{Cache, Result, files, process};
use loongsmith_report::Problem;

use crate::{
    debian::{
        download::fetch_packages,
        package::{Package, identify},
        resolve::PackageSet,
    },
    fake_root, host, pool, sandbox,
};

/// The packages' signatures were checked when their checksums were read from Debian's index.
const SOURCE: &str = "deb [trusted=yes] copy:/tmp/repository ./";

pub fn dir(cache: &Cache, set: &PackageSet) -> PathBuf {
    cache.dir().join("roots").join(set.id().short())
}

pub(crate) fn make(cache: &Cache, set: &PackageSet) -> Result<PathBuf> {
    let whole = dir(cache, set);
    if whole.exists() {
        cache.used.add(&whole);
        return Ok(whole);
    }
    let base =
        cache.make_once("roots", identify(&set.base).short(), |dir| bootstrap(cache, &set.base, dir))?;
    cache.make_once("roots", set.id().short(), |dir| extend(cache, &base, &set.added, dir))
}

/// Finds out, before anything is downloaded, if this machine cannot make a root.
pub(crate) fn check_host(cache: &Cache) -> Result<()> {
    host::need(cache, &[host::MMDEBSTRAP, host::BWRAP])?;
    sandbox::check_namespaces()?;
    fake_root::check_capabilities(cache.scratch()?.path())
}

fn bootstrap(cache: &Cache, packages: &[Package], dir: &Path) -> Result<()> {
    check_host(cache)?;
    fetch_packages(cache, packages)?;
    let step = cache.step("toolchain: make the Debian root");
    let scratch = cache.scratch()?;
    let mut command = fake_root::bwrap(scratch.path(), "--ro-bind", Path::new("/"))?;
    mount_repository(cache, packages, scratch.path(), &mut command)?;
    command.arg("--bind").arg(dir).arg("/tmp/root");
    command.arg(host::find(host::MMDEBSTRAP.name).unwrap_or_default());
    command.args(["--mode=root", "--variant=apt", "--skip=check/qemu,chroot/mount,cleanup/dev"]);
    files::write(&scratch.path().join("hook.sh"), include_str!("scripts/extract_hook.sh"))?;
    command.arg(r#"--extract-hook=sh /tmp/repository/hook.sh "$1""#);
    command.arg(format!("--architectures={},loong64", host::DEBIAN_ARCHITECTURE));
    command.arg(r#"--aptopt=APT::Sandbox::User "root""#);
    // Multiarch packages can clash on their changelogs. Releases need the licences.
    for rule in
        ["exclude=/usr/share/doc/*", "include=/usr/share/doc/*/copyright", "exclude=/usr/share/man/*/*"]
    {
        command.arg(format!("--dpkgopt=path-{rule}"));
    }
    command.args(["--dpkgopt=path-exclude=/usr/share/locale/*", "--dpkgopt=force-unsafe-io"]);
    command.args(packages.iter().map(|package| format!("--include={}", version_spec(package))));
    command.args(["", "/tmp/root", SOURCE]);
    run(cache, packages, &mut command, "mmdebstrap could not make the Debian root")?;
    configure(dir)?;
    step.finish();
    Ok(())
}

/// Takes out what mmdebstrap copied from the host, and adds the sandbox's user.
fn configure(root: &Path) -> Result<()> {
    let (id, name) = (sandbox::USER_ID, "builder");
    for (file, line) in
        [("passwd", format!("{name}:x:{id}:{id}::/tmp:/bin/sh\n")), ("group", format!("{name}:x:{id}:\n"))]
    {
        let path = root.join("etc").join(file);
        files::write(&path, fs_err::read_to_string(&path)? + &line)?;
    }
    let hosts = format!("127.0.0.1 localhost {}\n::1 localhost\n", sandbox::HOST_NAME);
    for (file, text) in [("hosts", &*hosts), ("hostname", sandbox::HOST_NAME), ("resolv.conf", "")] {
        files::write(&root.join("etc").join(file), text)?;
    }
    Ok(())
}

fn extend(cache: &Cache, base: &Path, packages: &[Package], dir: &Path) -> Result<()> {
    fetch_packages(cache, packages)?;
    let step = cache.step(format!("toolchain: add {} packages to a copy of the root", packages.len()));
    for entry in fs_err::read_dir(base)? {
        let entry = entry?;
        // dpkg replaces files in /usr and never writes into them, so they can be shared.
        let mode = if entry.file_name() == "usr" { "-al" } else { "-a" };
        process::capture(
            Command::new("cp").arg(mode).arg(entry.path()).arg(dir),
            "cannot copy the Debian root",
        )?;
    }
    let scratch = cache.scratch()?;
    let mut command = fake_root::bwrap(scratch.path(), "--bind", dir)?;
    mount_repository(cache, packages, scratch.path(), &mut command)?;
    command
        .args(["sh", "-c", include_str!("scripts/install.sh"), "sh"])
        .args(packages.iter().map(version_spec));
    run(cache, packages, &mut command, "cannot add the packages to the Debian root")?;
    pool::share(cache, dir)?;
    step.finish();
    Ok(())
}

fn version_spec(package: &Package) -> String {
    format!("{}:{}={}", package.name, package.architecture, package.version)
}

/// Shows the store to apt as a repository of these packages.
fn mount_repository(cache: &Cache, packages: &[Package], scratch: &Path, bwrap: &mut Command) -> Result<()> {
    let (store, mut index) = (cache.store(), String::new());
    for Package { name, sha256, size, .. } in packages {
        let mut fields = Command::new("dpkg-deb");
        index += &process::capture(
            fields.arg("--field").arg(store.path(sha256)),
            &format!("cannot read the package {name}"),
        )?;
        // mmdebstrap passes over files with another extension.
        fs_err::os::unix::fs::symlink(format!("/tmp/store/{sha256}"), scratch.join(format!("{sha256}.deb")))?;
        let _ = writeln!(index, "Filename: {sha256}.deb\nSize: {size}\nSHA256: {sha256}\n");
    }
    files::write(&scratch.join("Packages"), index)?;
    bwrap.arg("--ro-bind").arg(scratch).arg("/tmp/repository");
    bwrap.arg("--ro-bind").arg(store.dir()).arg("/tmp/store");
    Ok(())
}

fn run(cache: &Cache, packages: &[Package], command: &mut Command, failure: &str) -> Result<()> {
    let log = cache.area("logs")?.join(format!("toolchain-{}.log", identify(packages).short()));
    files::remove(&log)?;
    if process::spawn(process::log_to(command, &log)?)?.wait()?.success() {
        return Ok(());
    }
    let text = String::from_utf8_lossy(&fs_err::read(&log)?).into_owned();
    Err(Problem::new(failure)
        .note(process::last_lines(&text, 15))
        .note(format!("full log: {}", log.display()))
        .help("check that the cache's disk has 3 GB free, then run the command again"))
}
