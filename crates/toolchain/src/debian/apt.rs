//! The host's apt, with state of its own in the cache.
//!
//! It keeps the host's mirror, proxy, credentials and checks, and drops the host's hooks, which would change the host.

use std::{io::Write, path::Path, process::Command};

use fs_err::os::unix::fs::OpenOptionsExt;
use loongsmith_base::{Cache, Result, Sha256, process, shell};
use loongsmith_report::Problem;

use crate::{debian::package::Package, host};

const HELPER: &str = "/usr/lib/apt/apt-helper";
/// The names under which a Debian system may follow its suite, apart from the code name.
const SUITE_ALIASES: [&str; 6] = ["stable", "testing", "unstable", "sid", "oldstable", "oldoldstable"];
/// How apt words a missing file under `LC_ALL=C`.
const NOT_FOUND: [&str; 4] = ["  404 ", "  410 ", "  File not found", "does not have a Release file"];

fn need_apt() -> Result<()> {
    host::find("apt-get").map(drop).ok_or_else(|| {
        Problem::new("this machine has no `apt-get`, which fetches Debian's packages and sources")
            .help("install apt, or use your own compiler with `--toolchain`")
    })
}

/// An apt program that downloads. As root it changes to the user `_apt`, which fails in a user namespace that has
/// only one id, such as a rootless container's. There it stays who it is, as it does for any ordinary user.
fn command(program: &str) -> Command {
    let map = fs_err::read_to_string("/proc/self/uid_map").unwrap_or_default();
    let mut command = Command::new(program);
    command.env("LC_ALL", "C").args(["-o", "Acquire::Retries=3"]);
    if matches!(map.split_whitespace().collect::<Vec<_>>()[..], ["0", _, "1"]) {
        command.args(["-o", "APT::Sandbox::User=root"]);
    }
    command
}

/// The Debian mirror, ending in `/`.
pub(super) fn mirror(cache: &Cache) -> Result<String> {
    need_apt()?;
    let url = cache.mirrors.debian.clone().or_else(host_mirror).ok_or_else(|| {
        Problem::new("apt's sources on this machine name no Debian mirror")
            .help("set `LOONGSMITH_DEBIAN_MIRROR` to the URL of one")
    })?;
    Ok(format!("{}/", url.trim_end_matches('/')))
}

fn host_mirror() -> Option<String> {
    let list = |filters: &[&str]| {
        let mut command = Command::new("apt-get");
        command.args(["indextargets", "--format", "$(RELEASE) $(REPO_URI)"]).args(filters);
        process::capture(command.arg("Component: main"), "").unwrap_or_default()
    };
    if let Some(line) = list(&["Origin: Debian", "Label: Debian"]).lines().next() {
        return Some(line.split_once(' ')?.1.to_owned());
    }
    // Before its first update, apt knows a source only by its suite.
    let os_release = fs_err::read_to_string("/etc/os-release").unwrap_or_default();
    let mut code_name = None;
    if os_release.lines().any(|line| line == "ID=debian") {
        code_name = os_release.lines().find_map(|line| line.strip_prefix("VERSION_CODENAME="));
    }
    mirror_by_suite(&list(&["--no-release-info"]), code_name).map(str::to_owned)
}

/// Chooses among lines of `SUITE URL`. Other vendors call their suites `stable` or by Debian's code name too.
fn mirror_by_suite<'a>(sources: &'a str, code_name: Option<&str>) -> Option<&'a str> {
    let sources = || sources.lines().filter_map(|line| line.split_once(' '));
    let is_debian = |(suite, url): &(&str, &str)| {
        (Some(*suite) == code_name || SUITE_ALIASES.contains(suite))
            && (url.ends_with("/debian/") || url.starts_with("mirror"))
    };
    let found = sources().find(is_debian).or_else(|| sources().find(|(suite, _)| Some(*suite) == code_name));
    found.map(|(_, url)| url)
}

/// The settings that say how to reach a mirror and how far to trust it.
fn transport_settings(dump: &str) -> String {
    const KEPT: [&str; 4] = ["Acquire::", "APT::Hashes::", "APT::Key::", "APT::Sandbox::"];
    const DROPPED: [&str; 4] = ["IndexTargets", "Languages", "CompressionTypes", "GzipIndexes"];
    let wanted = |line: &&str| {
        let line = line.to_ascii_lowercase();
        let begins = |prefix: &str| line.starts_with(&prefix.to_ascii_lowercase());
        KEPT.into_iter().any(begins)
            && !DROPPED.iter().any(|name| begins(&format!("Acquire::{name}")))
            && !line.ends_with(" \"\";")
    };
    dump.lines().filter(wanted).map(|line| format!("{line}\n")).collect()
}

/// Runs `apt-get` with its sources and lists in `dir`.
pub(super) fn get(cache: &Cache, dir: &Path, arguments: &[&str], failure: &str) -> Result<String> {
    need_apt()?;
    let dump = process::capture(Command::new("apt-config").arg("dump"), "cannot read apt's settings")?;
    let settings =
        transport_settings(&dump) + &format!(include_str!("apt.conf"), host = host::DEBIAN_ARCHITECTURE);
    let scratch = cache.scratch()?;
    let file = scratch.path().join("apt.conf");
    // A proxy setting may hold a password.
    let mut private = fs_err::OpenOptions::new();
    private.create_new(true).write(true).mode(0o600).open(&file)?.write_all(settings.as_bytes())?;

    let mut command = command("apt-get");
    for (key, name) in [
        ("Dir::State", ""),
        ("Dir::State::status", "status"),
        ("Dir::Cache", ""),
        ("Dir::Etc::sourceparts", "sources"),
        ("Dir::Etc::preferencesparts", "none"),
    ] {
        command.arg("-o").arg(format!("{key}={}", shell::text(&dir.join(name))?));
    }
    process::capture(command.env("APT_CONFIG", &file).args(arguments), failure)
}

/// The files that `verb` (`install` on an empty system, or `download`) would fetch.
pub(super) fn print_uris(
    cache: &Cache,
    dir: &Path,
    verb: &str,
    names: &[&str],
    failure: &str,
) -> Result<Vec<Package>> {
    let listing = get(cache, dir, &[&[verb, "--print-uris", "-qq", "--"], names].concat(), failure)?;
    let unreadable = |line| Problem::new(format!("cannot understand apt-get's answer `{line}`"));
    let lines = listing.lines().filter(|line| line.starts_with('\''));
    let mut packages =
        lines.map(|line| parse_uri(line).ok_or_else(|| unreadable(line))).collect::<Result<Vec<_>>>()?;
    packages.sort();
    Ok(packages)
}

/// Reads `'URL' NAME_VERSION_ARCH.deb SIZE SHA256:CHECKSUM`.
fn parse_uri(line: &str) -> Option<Package> {
    let [url, file, size, checksum] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
    let [name, version, architecture] = file.strip_suffix(".deb")?.split('_').collect::<Vec<_>>()[..] else {
        return None;
    };
    let url = url.trim_matches('\'');
    Some(Package {
        name: name.to_owned(),
        architecture: architecture.to_owned(),
        version: version.replace("%3a", ":"),
        sha256: checksum.strip_prefix("SHA256:")?.parse().ok()?,
        size: size.parse().ok()?,
        pool: url[url.rfind("/pool/")? + 1..].to_owned(),
    })
}

/// The lines in which apt says that a server has no such file. Its exit status is the same for every failure.
fn not_found_lines(problem: &Problem) -> impl Iterator<Item = &str> {
    let lines = problem.notes.iter().flat_map(|note| note.lines());
    lines.filter(|line| NOT_FOUND.iter().any(|text| line.contains(text)))
}

pub(super) fn is_not_found(problem: &Problem) -> bool {
    not_found_lines(problem).next().is_some()
}

pub(super) fn is_package_gone(problem: &Problem) -> bool {
    not_found_lines(problem).any(|line| line.contains(".deb  "))
}

pub(super) fn download(url: &str, file: &Path) -> Result<()> {
    let mut command = command(HELPER);
    process::capture(command.args(["download-file", url]).arg(file), &format!("cannot download {url}"))
        .map(drop)
}

pub(super) fn download_to_store(cache: &Cache, url: &str, sha256: &Sha256) -> Result<()> {
    let scratch = cache.scratch()?;
    let file = scratch.path().join("download");
    download(url, &file)?;
    admit(cache, &file, sha256, url)
}

/// Downloads from the mirror into the store, over one connection. What arrives is kept even if the rest does not.
pub(super) fn download_packages(cache: &Cache, packages: &[&Package]) -> Result<()> {
    let (mirror, scratch) = (mirror(cache)?, cache.scratch()?);
    let file = |package: &Package| scratch.path().join(package.sha256.as_str());
    let mut command = command(HELPER);
    command.arg("download-file");
    for package in packages {
        command.arg(format!("{mirror}{}", package.pool)).arg(file(package));
        command.arg(format!("SHA256:{}", package.sha256));
    }
    let mut result = process::capture(&mut command, "cannot download Debian's packages").map(drop);
    for package in packages {
        result = result.and(admit(cache, &file(package), &package.sha256, &package.name));
    }
    result
}

fn admit(cache: &Cache, file: &Path, sha256: &Sha256, name: &str) -> Result<()> {
    // From a `file:` mirror apt makes a link, which would not outlive the mirror.
    if file.is_symlink() {
        let target = fs_err::canonicalize(file)?;
        fs_err::remove_file(file)?;
        fs_err::copy(target, file)?;
    }
    cache.store().admit(file, sha256, name).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_and_proxies_carry_over_and_hooks_do_not() {
        let dump = "Acquire::Check-Valid-Until \"true\";\nacquire::http::Proxy \"http://p:3128\";\nAcquire::http \"\";\n\
                    APT::Update::Post-Invoke:: \"rm x\";\nAcquire::IndexTargets::deb::DEP-11::MetaKey \"x\";\n";
        assert_eq!(
            transport_settings(dump),
            "Acquire::Check-Valid-Until \"true\";\nacquire::http::Proxy \"http://p:3128\";\n"
        );
    }

    #[test]
    fn a_vendors_suite_is_not_taken_for_debians() {
        let vendors = "stable http://a.invalid/deb/\ntrixie http://b.invalid/\n";
        for suite in ["stable", "trixie"] {
            let sources = format!("{vendors}{suite} http://c.invalid/debian/\n");
            assert_eq!(mirror_by_suite(&sources, Some("trixie")), Some("http://c.invalid/debian/"));
        }
        assert_eq!(mirror_by_suite(vendors, Some("trixie")), Some("http://b.invalid/"));
        assert_eq!(mirror_by_suite(vendors, None), None);
    }

    #[test]
    fn a_package_keeps_its_epoch_and_forgets_its_mirror() {
        let checksum = Sha256::of("x");
        let line = format!(
            "'http://mirror.invalid/d/pool/main/q/qemu/q_1_amd64.deb' q_1%3a11.1_amd64.deb 7 SHA256:{checksum}"
        );
        let package = parse_uri(&line).unwrap();
        assert_eq!((&*package.version, &*package.pool), ("1:11.1", "pool/main/q/qemu/q_1_amd64.deb"));
        assert!(parse_uri(&line.replace("SHA256", "MD5Sum")).is_none());
    }
}
