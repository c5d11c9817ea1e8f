//! The guest's `/usr` and `/etc`: Debian's loong64 packages, with the toolchain's target libraries over them.
//!
//! The tree is made of hard links, so one more set of packages costs little.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use fs_err::os::unix::fs::symlink;
use loongsmith_base::{Cache, Result, Sha256, files, process};
use loongsmith_target::{LIBRARY_DIRS, Loader, System};
use loongsmith_toolchain::{Package, PackageSet, Query, fetch_packages, unpack};

use crate::machine::MachineConfig;

/// Where the guest has the sysroot of the user's own toolchain.
pub(super) const SYSROOT: &str = "/loongsmith/sysroot";
/// Top-level directories that are links into `/usr`.
pub(super) const MERGED_USR_DIRS: [&str; 4] = ["bin", "sbin", "lib", "lib64"];
const BUSYBOX: &str = "/loongsmith/machine/busybox";
const MULTIARCH_DIR: &str = "usr/lib/loongarch64-linux-gnu";
/// Changes whenever the same inputs would give another tree.
const LAYOUT: u32 = 1;

/// Debian's essential tools, less those that manage the system.
const USERLAND: [&str; 15] = [
    "bash",
    "coreutils",
    "dash",
    "debianutils",
    "diffutils",
    "findutils",
    "grep",
    "gzip",
    "hostname",
    "libc-bin",
    "mawk",
    "ncurses-base",
    "sed",
    "tar",
    "util-linux",
];

/// `applets` are the names of BusyBox's tools.
pub(super) fn make(config: &MachineConfig, applets: &[String]) -> Result<PathBuf> {
    let MachineConfig { cache, toolchain, .. } = *config;
    let wanted: Vec<_> = config.packages.iter().map(String::as_str).collect();
    let sysroot = toolchain.sysroot();
    // The sysroot's C library replaces that of these packages, so it must not be older.
    let resolve = |query, names: &[&str]| match toolchain.packages() {
        Some(packages) => packages.index(cache).resolve(cache, query, names),
        None => Package::resolve(cache, query, names),
    };
    // Debian's tools may need a newer C library than the user's sysroot has. Static ones need none.
    let userland = if toolchain.is_managed() { &USERLAND[..] } else { &[] };
    let base_packages = || match userland {
        [] => resolve(Query::Named, &["bash-static:loong64"]),
        _ => resolve(Query::TargetClosure, userland),
    };
    let added_packages = || {
        let (base, mut all) =
            (base_packages()?, resolve(Query::TargetClosure, &[userland, &wanted].concat())?);
        all.retain(|package| !base.contains(package));
        Ok(all)
    };
    let layers = [unpack(cache, base_packages)?, unpack(cache, added_packages)?];
    let own_libraries = if toolchain.is_managed() { Vec::new() } else { sysroot_libraries(&sysroot.dir()) };
    // musl can lie beside Debian's glibc.
    let musl = sysroot.built().is_some_and(|built| built.system == System::Musl).then(|| sysroot.dir());
    let root = if toolchain.is_managed() { toolchain.root().to_owned() } else { sysroot.dir() };
    let key = format!("guest {LAYOUT} {layers:?} {root:?} {own_libraries:?} {musl:?}");
    cache.make_once("machines", Sha256::of(key).short(), |dir| {
        let step = cache.step("vm: put the guest's files together");
        let guest = GuestRoot(dir);
        for name in ["usr/bin", "usr/sbin", "usr/lib", "usr/lib64", "usr/local", "usr/src", "etc"] {
            fs_err::create_dir_all(dir.join(name))?;
        }
        layers.iter().try_for_each(|layer| guest.add_all(layer, Path::new("")))?;
        for package in base_packages()?.iter().chain(&added_packages()?) {
            guest.add_alternatives(cache, package)?;
        }
        match toolchain.packages() {
            Some(packages) => guest.add_from_root(&root, packages)?,
            None => guest.add_from_sysroot(&own_libraries, applets)?,
        }
        if let Some(dir) = &musl {
            guest.add(dir, Path::new(&Loader::MUSL.path[1..]))?;
        }
        guest.add_etc_files()?;
        step.finish();
        Ok(())
    })
}

/// The shared libraries and loaders of a sysroot, relative to it. Of two with one name, the one that a loader prefers comes last.
fn sysroot_libraries(sysroot: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for dir in LIBRARY_DIRS.iter().rev().map(|dir| &dir[1..]) {
        let names =
            sysroot.join(dir).read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut names: Vec<_> = names.filter(|name| name.to_string_lossy().contains(".so")).collect();
        names.sort();
        found.extend(names.iter().map(|name| Path::new(dir).join(name)));
    }
    found
}

struct GuestRoot<'a>(&'a Path);

impl GuestRoot<'_> {
    /// Clears and returns the host path for a file of the guest. There is none outside `/usr` and `/etc`, nor below a link, which
    /// might lead to the host's own files.
    fn clear(&self, path: &Path) -> Result<Option<PathBuf>> {
        let path = path.strip_prefix("/").unwrap_or(path);
        let merged = MERGED_USR_DIRS.iter().any(|top| path.starts_with(top));
        let path = if merged { Path::new("usr").join(path) } else { path.to_owned() };
        let inside =
            (path.starts_with("usr") || path.starts_with("etc")) && path.iter().all(|part| part != "..");
        if !inside
            || path.ancestors().skip(1).any(|dir| self.0.join(dir).is_symlink() && dir != Path::new(""))
        {
            return Ok(None);
        }
        let destination = self.0.join(path);
        if destination.is_dir() && !destination.is_symlink() {
            return Ok(None);
        }
        fs_err::create_dir_all(destination.parent().unwrap_or(self.0))?;
        files::remove(&destination)?;
        Ok(Some(destination))
    }

    fn link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) -> Result<()> {
        if let Some(destination) = self.clear(path.as_ref())? {
            symlink(target, destination)?;
        }
        Ok(())
    }

    /// Adds one file or link of `root`, if that is what it has there.
    fn add(&self, root: &Path, path: &Path) -> Result<()> {
        let source = root.join(path);
        if source.is_symlink() {
            return self.link(path, fs_err::read_link(source)?);
        }
        if source.is_file()
            && let Some(destination) = self.clear(path)?
        {
            fs_err::hard_link(&source, &destination)
                .or_else(|_| fs_err::copy(&source, &destination).map(drop))?;
        }
        Ok(())
    }

    fn add_all(&self, root: &Path, path: &Path) -> Result<()> {
        let source = root.join(path);
        if source.is_symlink() || !source.is_dir() {
            return self.add(root, path);
        }
        fs_err::read_dir(source)?.try_for_each(|entry| self.add_all(root, &path.join(entry?.file_name())))
    }

    /// Names such as `awk` and `cc` are made by a package's script, which cannot run here.
    fn add_alternatives(&self, cache: &Cache, package: &Package) -> Result<()> {
        fetch_packages(cache, std::slice::from_ref(package))?;
        let mut command = Command::new("dpkg-deb");
        command.arg("--info").arg(cache.store().path(&package.sha256)).arg("postinst");
        let script = process::output(&mut command)?.stdout;
        for (link, target) in alternatives(&String::from_utf8_lossy(&script)) {
            if self.0.join(&link[1..]).symlink_metadata().is_err() {
                self.link(link, target)?;
            }
        }
        Ok(())
    }

    /// Adds what target programs find in the managed root on the emulator.
    fn add_from_root(&self, root: &Path, set: &PackageSet) -> Result<()> {
        let data = set.added.iter().filter(|package| package.architecture == "all");
        for Package { name, .. } in data.chain(set.iter().filter(|package| package.architecture == "loong64"))
        {
            let list =
                |name: &str| fs_err::read_to_string(root.join(format!("var/lib/dpkg/info/{name}.list")));
            let list = list(&format!("{name}:loong64")).or_else(|_| list(name))?;
            list.lines().try_for_each(|path| self.add(root, Path::new(path.trim_start_matches('/'))))?;
        }
        self.add_all(root, Path::new(MULTIARCH_DIR))?;
        for entry in fs_err::read_dir(root.join("etc/alternatives"))? {
            let entry = entry?;
            if fs_err::read_link(entry.path())
                .is_ok_and(|to| to.starts_with(Path::new("/").join(MULTIARCH_DIR)))
            {
                self.add(root, &Path::new("etc/alternatives").join(entry.file_name()))?;
            }
        }
        for entry in fs_err::read_dir(self.0.join("usr/lib"))? {
            let name = entry?.file_name();
            if name.to_string_lossy().starts_with("python3") {
                self.add_bytecode(root, &Path::new("usr/lib").join(name))?;
            }
        }
        Ok(())
    }

    /// Python's packages compile themselves when they are installed. Bytecode knows no architecture, so the root's
    /// spares the guest from compiling the library at every start.
    fn add_bytecode(&self, root: &Path, dir: &Path) -> Result<()> {
        for entry in fs_err::read_dir(self.0.join(dir))?.collect::<std::io::Result<Vec<_>>>()? {
            if entry.file_type()?.is_dir() {
                self.add_bytecode(root, &dir.join(entry.file_name()))?;
            }
        }
        self.add_all(root, &dir.join("__pycache__"))
    }

    /// Puts the sysroot's libraries wherever a loader may look, and BusyBox's tools where Debian's are missing.
    fn add_from_sysroot(&self, libraries: &[PathBuf], applets: &[String]) -> Result<()> {
        for library in libraries {
            for dir in LIBRARY_DIRS {
                let name = library.file_name().unwrap_or_default();
                self.link(Path::new(dir).join(name), Path::new(SYSROOT).join(library))?;
            }
        }
        // BusyBox's own shell would run its applets in place of a port's programs of the same name.
        self.link("usr/bin/sh", "bash-static")?;
        self.link("usr/bin/bash", "bash-static")?;
        for path in applets.iter().map(|name| Path::new("usr/bin").join(name)) {
            if self.0.join(&path).symlink_metadata().is_err() {
                self.link(path, BUSYBOX)?;
            }
        }
        Ok(())
    }

    fn add_etc_files(&self) -> Result<()> {
        let passwd = "root:x:0:0::/root:/bin/sh\nbuilder:x:1000:1000::/tmp:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n";
        for (name, text) in [
            ("passwd", passwd),
            ("group", "root:x:0:\nbuilder:x:1000:\nnogroup:x:65534:\n"),
            ("hosts", "127.0.0.1 localhost loongsmith\n::1 localhost\n"),
            ("hostname", "loongsmith\n"),
        ] {
            files::write(&self.0.join("etc").join(name), text)?;
        }
        Ok(())
    }
}

/// The links that a script's `update-alternatives --install` commands make, as far as they are spelled out.
fn alternatives(script: &str) -> Vec<(String, String)> {
    let script = script.replace("\\\n", " ");
    let mut links = Vec::new();
    for line in script.lines().filter(|line| line.contains("update-alternatives")) {
        let argv: Vec<_> = line.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
        for window in argv.windows(4) {
            let plain = |path: &str| path.starts_with('/') && !path.contains('$');
            if let ["--install" | "--slave", link, _, target] = *window
                && plain(link)
                && plain(target)
            {
                links.push((link.to_owned(), target.to_owned()));
            }
        }
    }
    links
}
