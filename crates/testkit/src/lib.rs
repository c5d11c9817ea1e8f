//! Real compilers, a real emulator and real Debian packages for tests and benchmarks. What is missing panics.

use std::{
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::{Arc, OnceLock},
};

use loongsmith_base::{Cache, Silent};
use loongsmith_toolchain::{Mount, Package, Query, Sandbox, TRIPLE, Toolchain, ToolchainSpec, View, unpack};

fn must<T>(result: Result<T, impl std::fmt::Display>) -> T {
    result.unwrap_or_else(|error| panic!("{error}"))
}

/// The user's cache, which tests share so that the root is made once.
pub fn cache() -> &'static Cache {
    static CACHE: OnceLock<Cache> = OnceLock::new();
    CACHE.get_or_init(|| {
        let mut cache = must(Cache::locate(false, Arc::new(Silent)));
        // Tests talk only to the user's own mirror.
        cache.mirrors.snapshot = None;
        must(cache.open())
    })
}

/// The files of one package of Debian forky, such as `busybox-static:loong64`, without its dependencies.
pub fn debian_package(name: &str) -> PathBuf {
    must(unpack(cache(), || Package::named(cache(), &[name])))
}

/// The `.deb` of that package. Its name has no extension.
pub fn debian_deb(name: &str) -> PathBuf {
    cache().store().path(&must(Package::fetch(cache(), &[name]))[0].sha256)
}

/// The files of a loong64 system with a shell and these packages. No package's script has run.
pub fn target_root(packages: &[&str]) -> PathBuf {
    let names = [&["base-files", "coreutils", "dash"], packages].concat();
    must(unpack(cache(), || Package::resolve(cache(), Query::TargetClosure, &names)))
}

/// A sandbox in which every program is that root's, on Debian's QEMU.
pub fn emulated(root: &Path) -> Sandbox {
    let (mut sandbox, qemu) = (Sandbox::new(root, View::Closed), "/loongsmith/qemu");
    let managed = must(Toolchain::open(cache(), &ToolchainSpec::Managed, &[]));
    sandbox.mounts.push(Mount::read_only(managed.root().join("usr/bin/qemu-loongarch64"), qemu));
    sandbox.binfmt = Some(qemu.into());
    sandbox
}

/// A temporary directory, and the managed root to run commands on it. The compilers are bare: no profile is held.
pub struct Lab {
    temporary: tempfile::TempDir,
    dir: PathBuf,
    toolchain: Toolchain,
}

impl Lab {
    /// A lab whose root also has these Debian packages.
    pub fn new(packages: &[&str]) -> Self {
        let packages: Vec<_> = packages.iter().map(|name| (*name).to_owned()).collect();
        let toolchain = must(Toolchain::open(cache(), &ToolchainSpec::Managed, &packages));
        let temporary = must(tempfile::tempdir_in("/tmp"));
        let (dir, bin) = (temporary.path().join("lab"), temporary.path().join("bin"));
        must(fs_err::create_dir(&dir).and_then(|()| fs_err::create_dir(&bin)));
        for (name, program) in [("gcc", "gcc"), ("cc", "gcc"), ("g++", "g++"), ("cpp", "cpp")] {
            let links = [
                (format!("{TRIPLE}-{name}"), toolchain.tool(program)),
                (name.to_owned(), toolchain.host_tool(program)),
            ];
            for (link, target) in links {
                must(fs_err::os::unix::fs::symlink(
                    must(target.ok_or("the root lacks a compiler")),
                    bin.join(link),
                ));
            }
        }
        Self { temporary, dir, toolchain }
    }

    /// The directory. It has the same path inside the sandbox.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// The managed root, which is also a sysroot for target programs.
    pub fn root(&self) -> &Path {
        self.toolchain.root()
    }

    /// Writes a file, and any directories on the way to it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        must(
            fs_err::create_dir_all(path.parent().unwrap_or(&self.dir))
                .and_then(|()| fs_err::write(&path, contents)),
        );
        path
    }

    /// A script for `sh -e` in the sandbox. The paths that [`debian_package`] and [`debian_deb`] give work there.
    pub fn command(&self, script: &str) -> Command {
        let mut sandbox = self.toolchain.sandbox(View::Closed);
        sandbox.mounts.push(Mount::writable(self.temporary.path(), self.temporary.path()));
        // The cache's own path need not exist in the root, so its top directory is made afresh.
        let cache = self::cache().dir();
        let top: PathBuf = cache.components().take(2).collect();
        if top != Path::new("/tmp") {
            sandbox.mounts.push(Mount::read_only(&top, &top));
        }
        sandbox.mounts.push(Mount::read_only(cache, cache));
        sandbox.prepend("PATH", self.temporary.path().join("bin"));
        sandbox.dir = Some(self.dir.clone());
        must(sandbox.command(["sh", "-ec", script]))
    }

    pub fn try_sh(&self, script: &str) -> Output {
        must(self.command(script).output())
    }

    /// What the script prints. It must succeed.
    pub fn sh(&self, script: &str) -> String {
        let output = self.try_sh(script);
        let (stdout, stderr) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success(), "`{script}` ended with {}\n{stdout}{stderr}", output.status);
        stdout.into_owned()
    }
}
