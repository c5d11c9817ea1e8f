//! The host's apt, pointed at Debian forky with state of its own in the cache.
//!
//! It keeps the host's mirror, proxy, credentials and checks, and drops the host's hooks, which would change the host.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use fs_err::os::unix::fs::OpenOptionsExt;
use loongsmith_base::{
    Cache, Result, Sha256,
    files::{self, Lock},
    process, shell,
};
use loongsmith_report::Problem;

use crate::{Package, host};

const SUITE: &str = "forky";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
const HELPER: &str = "/usr/lib/apt/apt-helper";

/// Debian's name for this machine's architecture.
pub(crate) const HOST_ARCHITECTURE: &str = match std::env::consts::ARCH.as_bytes() {
    b"x86_64" => "amd64",
    b"aarch64" => "arm64",
    b"loongarch64" => "loong64",
    _ => std::env::consts::ARCH,
};

fn need_apt() -> Result<()> {
    host::find("apt-get").map(drop).ok_or_else(|| {
        Problem::new("this machine has no `apt-get`, which fetches Debian's packages and sources")
            .help("install apt, or use your own compiler with `--toolchain`")
    })
}

/// An apt program that downloads. As root it changes to the user `_apt`, which fails in a user namespace that has
/// only one id, such as a rootless container's. There it stays who it is, as it does for any ordinary user.
fn fetcher(program: &str) -> Command {
    let map = fs_err::read_to_string("/proc/self/uid_map").unwrap_or_default();
    let mut command = Command::new(program);
    if matches!(map.split_whitespace().collect::<Vec<_>>()[..], ["0", _, "1"]) {
        command.args(["-o", "APT::Sandbox::User=root"]);
    }
    command
}

/// The Debian mirror that the host uses, ending in `/`.
fn mirror() -> Result<String> {
    need_apt()?;
    let listed = |arguments: &[&str]| {
        let mut command = Command::new("apt-get");
        command.args(["indextargets", "--format", "$(REPO_URI)"]).args(arguments).arg("Component: main");
        process::capture(&mut command, "").ok()?.lines().next().map(str::to_owned)
    };
    // Before its first update, apt knows a source only by its suite.
    let by_suite = || {
        let release = fs_err::read_to_string("/etc/os-release").ok()?;
        release.lines().find(|line| *line == "ID=debian")?;
        let name = release.lines().find_map(|line| line.strip_prefix("VERSION_CODENAME="))?;
        listed(&["--no-release-info", &format!("Release: {name}")])
    };
    let chosen = std::env::var("LOONGSMITH_DEBIAN_MIRROR").ok().filter(|url| !url.is_empty());
    let url = chosen.or_else(|| listed(&["Origin: Debian", "Label: Debian"])).or_else(by_suite).ok_or_else(
        || {
            Problem::new("apt's sources on this machine name no Debian mirror")
                .help("set `LOONGSMITH_DEBIAN_MIRROR` to the URL of one")
        },
    )?;
    Ok(format!("{}/", url.trim_end_matches('/')))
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

/// The state of the suite on the day it was first needed. It stays, so that builds do not change by themselves.
pub(crate) struct Index {
    dir: PathBuf,
}

impl Index {
    /// Where the index is, if there is one.
    pub(crate) fn dir(cache: &Cache) -> PathBuf {
        cache.dir().join("debian").join(SUITE)
    }

    pub(crate) fn open(cache: &Cache) -> Result<Self> {
        let dir = cache.make_once("debian", SUITE, |dir| {
            cache.go_online("Debian's package index")?;
            let step = cache.step(format!("toolchain: read Debian {SUITE}'s index"));
            Self::download(cache, dir, "deb")?;
            step.finish();
            Ok(())
        })?;
        Ok(Self { dir })
    }

    /// Drops the index and all that was resolved from it.
    pub(crate) fn forget(cache: &Cache) -> Result<()> {
        let _lock = Lock::exclusive(&cache.area("debian")?, "Debian's index", &*cache.reporter)?;
        if Self::dir(cache).exists() {
            fs_err::rename(Self::dir(cache), cache.scratch()?.path().join("old"))?;
        }
        Ok(())
    }

    fn download(cache: &Cache, dir: &Path, types: &str) -> Result<()> {
        let mirror = mirror()?;
        let keyring = std::env::var_os("LOONGSMITH_DEBIAN_KEYRING").map_or(KEYRING.into(), PathBuf::from);
        if !keyring.is_file() {
            return Err(Problem::new(format!("Debian's keys are not at `{}`", keyring.display()))
                .help("install debian-archive-keyring, or set `LOONGSMITH_DEBIAN_KEYRING`"));
        }
        let keyring = std::path::absolute(keyring)?;
        let source = format!("Types: {types}\nURIs: {mirror}\nSuites: {SUITE}\nComponents: main\n");
        files::write(
            &dir.join("sources/debian.sources"),
            format!("{source}Signed-By: {}\n", shell::text(&keyring)?),
        )?;
        files::write(&dir.join("status"), "")?;
        for folder in ["lists/partial", "archives/partial", "none"] {
            fs_err::create_dir_all(dir.join(folder))?;
        }
        let failure = format!("cannot read Debian {SUITE}'s index from {mirror}");
        Self { dir: dir.to_owned() }.apt_get(cache, &["update", "--error-on=any"], &failure).map(drop).map_err(|problem| {
            problem.help("check apt's mirror and that debian-archive-keyring is current, or set `LOONGSMITH_DEBIAN_MIRROR`")
        })
    }

    fn apt_get(&self, cache: &Cache, arguments: &[&str], failure: &str) -> Result<String> {
        need_apt()?;
        let host = process::capture(Command::new("apt-config").arg("dump"), "cannot read apt's settings")?;
        let settings =
            transport_settings(&host) + &format!(include_str!("apt.conf"), host = HOST_ARCHITECTURE);
        let scratch = cache.scratch()?;
        let file = scratch.path().join("apt.conf");
        // A proxy setting may hold a password.
        let mut private = fs_err::OpenOptions::new();
        private.create_new(true).write(true).mode(0o600).open(&file)?.write_all(settings.as_bytes())?;

        let mut command = fetcher("apt-get");
        for (key, name) in [
            ("Dir::State", ""),
            ("Dir::State::status", "status"),
            ("Dir::Cache", ""),
            ("Dir::Etc::sourceparts", "sources"),
            ("Dir::Etc::preferencesparts", "none"),
        ] {
            command.arg("-o").arg(format!("{key}={}", shell::text(&self.dir.join(name))?));
        }
        process::capture(command.env("APT_CONFIG", &file).env("LC_ALL", "C").args(arguments), failure)
    }

    /// The files that `verb` (`install` on an empty system, or `download`) would fetch.
    pub(crate) fn resolve(&self, cache: &Cache, verb: &str, names: &[&str]) -> Result<Vec<Package>> {
        let arguments = [&[verb, "--print-uris", "-qq", "--"], names].concat();
        let listing =
            self.apt_get(cache, &arguments, &format!("Debian {SUITE} cannot supply these packages"))?;
        let unreadable = |line| Problem::new(format!("cannot understand apt-get's answer `{line}`"));
        let lines = listing.lines().filter(|line| line.starts_with('\''));
        let mut packages =
            lines.map(|line| parse_uri(line).ok_or_else(|| unreadable(line))).collect::<Result<Vec<_>>>()?;
        packages.sort();
        Ok(packages)
    }
}

/// Reads `'URL' NAME_VERSION_ARCH.deb SIZE SHA256:SUM`.
fn parse_uri(line: &str) -> Option<Package> {
    let [url, file, size, sum] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
    let [name, version, architecture] = file.strip_suffix(".deb")?.split('_').collect::<Vec<_>>()[..] else {
        return None;
    };
    let url = url.trim_matches('\'');
    Some(Package {
        name: name.to_owned(),
        architecture: architecture.to_owned(),
        version: version.replace("%3a", ":"),
        sha256: sum.strip_prefix("SHA256:")?.parse().ok()?,
        size: size.parse().ok()?,
        pool: url[url.rfind("/pool/")? + 1..].to_owned(),
    })
}

/// Brings the packages that the store lacks into it.
pub(crate) fn fetch_packages(cache: &Cache, packages: &[Package]) -> Result<()> {
    let store = cache.store();
    let mut missing = Vec::new();
    for package in packages {
        if store.get(&package.sha256)?.is_none() {
            missing.push(package);
        }
    }
    let Some(first) = missing.first() else { return Ok(()) };
    cache.go_online(&format!("the package {} {}", first.name, first.version))?;
    let megabytes = missing.iter().map(|package| package.size).sum::<u64>().div_ceil(1_000_000);
    let step = cache.step(format!("toolchain: download {} packages ({megabytes} MB)", missing.len()));
    let (mirror, scratch) = (mirror()?, cache.scratch()?);
    let file = |package: &Package| scratch.path().join(package.sha256.as_str());
    let mut command = fetcher(HELPER);
    command.args(["-o", "Acquire::Retries=3", "download-file"]).env("LC_ALL", "C");
    for package in &missing {
        command
            .arg(format!("{mirror}{}", package.pool))
            .arg(file(package))
            .arg(format!("SHA256:{}", package.sha256));
    }
    let fetched = process::capture(&mut command, "cannot download Debian's packages");
    // What did arrive is kept for the next try.
    let admitted: Vec<_> =
        missing.iter().map(|package| admit(cache, &file(package), &package.sha256, &package.name)).collect();
    fetched?;
    admitted.into_iter().try_for_each(|result| result.map(drop))?;
    step.finish();
    Ok(())
}

fn admit(cache: &Cache, file: &Path, sum: &Sha256, name: &str) -> Result<PathBuf> {
    // From a `file:` mirror apt makes a link, which would not outlive the mirror.
    if file.is_symlink() {
        let target = fs_err::canonicalize(file)?;
        fs_err::remove_file(file)?;
        fs_err::copy(target, file)?;
    }
    cache.store().admit(file, sum, name)
}

/// Today's index of Debian's source packages, with its signature checked: one stanza for each.
pub fn debian_sources(cache: &Cache) -> Result<String> {
    cache.go_online("Debian's index of sources")?;
    let (step, scratch) = (cache.step(format!("read Debian {SUITE}'s index of sources")), cache.scratch()?);
    Index::download(cache, scratch.path(), "deb-src")?;
    let mut lists = fs_err::read_dir(scratch.path().join("lists"))?.flatten().map(|entry| entry.path());
    let list = lists.find(|path| path.to_string_lossy().ends_with("_Sources"));
    let text = fs_err::read(list.ok_or_else(|| Problem::new("the mirror has no index of sources"))?)?;
    step.finish();
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// Fetches one file of a Debian source package from the host's mirror into the store.
///
/// The file is asked for by name: mirrors often lack other files of the package, and the sum is all the proof needed.
pub fn fetch_debian_source(cache: &Cache, package: &str, name: &str, sum: &Sha256) -> Result<PathBuf> {
    let (mirror, scratch) = (mirror()?, cache.scratch()?);
    let file = scratch.path().join("download");
    let letter: String = package.chars().take(if package.starts_with("lib") { 4 } else { 1 }).collect();
    let mut first_failure = None;
    for component in ["main", "contrib", "non-free"] {
        let url = format!("{mirror}pool/{component}/{letter}/{package}/{name}");
        let mut command = fetcher(HELPER);
        command.args(["-o", "Acquire::Retries=3", "download-file", &url]).arg(&file).env("LC_ALL", "C");
        match process::capture(&mut command, &format!("cannot download {url}")) {
            Ok(_) => return admit(cache, &file, sum, &url),
            Err(problem) => first_failure = first_failure.or(Some(problem)),
        }
    }
    Err(first_failure.unwrap_or_else(|| Problem::new(format!("cannot download {name}"))))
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
    fn a_package_keeps_its_epoch_and_forgets_its_mirror() {
        let sum = Sha256::of("x");
        let line = format!(
            "'http://mirror.invalid/d/pool/main/q/qemu/q_1_amd64.deb' q_1%3a11.1_amd64.deb 7 SHA256:{sum}"
        );
        let package = parse_uri(&line).unwrap();
        assert_eq!((&*package.version, &*package.pool), ("1:11.1", "pool/main/q/qemu/q_1_amd64.deb"));
        assert!(parse_uri(&line.replace("SHA256", "MD5Sum")).is_none());
    }
}
