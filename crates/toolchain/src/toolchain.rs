//! A set of compilers: the managed root's, or the user's own.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use loongsmith_base::{Cache, Result, Sha256, process};
use loongsmith_report::Problem;

use crate::{
    built_sysroot::BuiltSysroot,
    debian::resolve::{self, PackageSet},
    host, root,
    sandbox::{self, Mount, Sandbox, View},
    sysroot::{self, Sysroot},
};

pub const TRIPLE: &str = loongsmith_target::System::Debian.triple();
const GCC_SUFFIX: &str = "-15";

/// Which toolchain the user asked for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum ToolchainSpec {
    #[default]
    Managed,
    Own {
        /// The C compiler, which may be a link.
        compiler: PathBuf,
        sysroot: Option<PathBuf>,
    },
}

impl ToolchainSpec {
    /// `prefix` is an installation directory, its `bin`, the start of its programs' names, or the C compiler itself.
    /// On a LoongArch machine the default is the system's compiler.
    pub fn new(prefix: Option<&Path>, sysroot: Option<&Path>) -> Result<Self> {
        let default = if host::IS_LOONGARCH { Some(Path::new("/usr")) } else { None };
        let Some(prefix) = prefix.or(default) else { return Ok(Self::Managed) };
        let compiler = find_compiler(&std::path::absolute(prefix)?).ok_or_else(|| {
            Problem::new(format!("there is no LoongArch C compiler at `{}`", prefix.display())).help(
                "give `--toolchain` the directory that holds `bin/loongarch64-…-gcc`, or that program's path",
            )
        })?;
        let sysroot = sysroot.map(fs_err::canonicalize).transpose();
        Ok(Self::Own {
            compiler,
            sysroot: sysroot.map_err(|error| Problem::from(error).during("`--sysroot`"))?,
        })
    }

    /// Whether the toolchain opens without a download.
    pub fn is_ready(&self, cache: &Cache) -> bool {
        *self != Self::Managed
            || PackageSet::known(cache, &[]).is_some_and(|set| root::dir(cache, &set).exists())
    }

    /// The id that the toolchain will have, if that is known without making anything.
    pub fn known_id(&self, cache: &Cache, added: &[String]) -> Result<Option<Sha256>> {
        match self {
            Self::Managed => Ok(PackageSet::known(cache, added).map(|set| set.id())),
            Self::Own { compiler, sysroot } => Toolchain::own(compiler, sysroot.as_deref())?.id().map(Some),
        }
    }
}

fn find_compiler(prefix: &Path) -> Option<PathBuf> {
    let completed = PathBuf::from(format!("{}gcc", prefix.to_str()?));
    let in_dir = |dir: PathBuf| {
        let mut names: Vec<_> =
            dir.read_dir().ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        names.sort();
        let is_cross = |name: &&String| {
            let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
            name.starts_with("loongarch64") && stem.ends_with("-gcc")
        };
        match names.iter().find(is_cross) {
            Some(name) => Some(dir.join(name)),
            None if host::IS_LOONGARCH && host::is_executable(&dir.join("gcc")) => Some(dir.join("gcc")),
            None => None,
        }
    };
    let is_gcc = |path: &PathBuf| host::is_executable(path) && split_name(path).is_some();
    let found = [prefix.to_owned(), completed].into_iter().find(is_gcc);
    let found = found.or_else(|| in_dir(prefix.join("bin"))).or_else(|| in_dir(prefix.to_owned()))?;
    Some(found.parent()?.canonicalize().ok()?.join(found.file_name()?))
}

/// What stands before and after `gcc` in a compiler's name.
fn split_name(compiler: &Path) -> Option<(&str, &str)> {
    compiler.file_name()?.to_str()?.rsplit_once("gcc")
}

fn ask(compiler: &Path, flag: Option<String>, question: &str) -> Result<String> {
    let mut command = Command::new(compiler);
    command.args(flag).arg(question).env("LC_ALL", "C");
    let failure = format!("`{}` does not run", compiler.display());
    Ok(process::capture(&mut command, &failure)?.trim().to_owned())
}

/// Where a compiler of the user's looks when it is given no `--sysroot`.
fn default_sysroot(compiler: &Path) -> Result<Sysroot> {
    if host::IS_LOONGARCH {
        return Ok(Sysroot::Host("/".into()));
    }
    let built_in = PathBuf::from(ask(compiler, None, "-print-sysroot")?);
    if built_in.parent().is_some() && built_in.is_dir() {
        return Ok(Sysroot::BuiltIn(built_in));
    }
    let libc = PathBuf::from(ask(compiler, None, "-print-file-name=libc.so.6")?);
    let lib_dir = libc.parent().unwrap_or(&libc).canonicalize().unwrap_or_default();
    Ok(Sysroot::Host(lib_dir.parent().unwrap_or(Path::new("/")).to_owned()))
}

/// Compilers that are ready to run, the root that they run in, and the sysroot that they build against.
#[derive(Debug, Clone)]
pub struct Toolchain {
    root: PathBuf,
    compiler: PathBuf,
    /// What the root is made of, if it is a managed one.
    packages: Option<PackageSet>,
    sysroot: Sysroot,
}

impl Toolchain {
    /// The chosen toolchain. A managed one is made on first use, with `added` beside its base packages.
    pub fn open(cache: &Cache, spec: &ToolchainSpec, added: &[String]) -> Result<Self> {
        match spec {
            ToolchainSpec::Managed => {
                if PackageSet::known(cache, &[]).is_none() {
                    root::check_host(cache)?;
                }
                resolve::retry_on_new_index(cache, || Self::pinned(cache, PackageSet::resolve(cache, added)?))
            }
            ToolchainSpec::Own { compiler, sysroot } => {
                host::need(cache, &[host::BWRAP])?;
                sandbox::check_namespaces()?;
                Self::own(compiler, sysroot.as_deref())
            }
        }
    }

    fn own(compiler: &Path, sysroot: Option<&Path>) -> Result<Self> {
        let sysroot = match sysroot {
            Some(dir) => Sysroot::Explicit(dir.to_owned()),
            None => default_sysroot(compiler)?,
        };
        Ok(Self { root: "/".into(), compiler: compiler.to_owned(), packages: None, sysroot })
    }

    /// The managed toolchain with exactly these packages.
    pub fn pinned(cache: &Cache, packages: PackageSet) -> Result<Self> {
        let root = root::make(cache, &packages)?;
        host::need(cache, &[host::BWRAP])?;
        let compiler = format!("/usr/bin/{TRIPLE}-gcc{GCC_SUFFIX}").into();
        let sysroot = Sysroot::Multiarch { root: root.clone(), packages: packages.clone() };
        Ok(Self { root, compiler, packages: Some(packages), sysroot })
    }

    /// The same compilers, for another system than Debian.
    pub fn with_sysroot(self, sysroot: BuiltSysroot) -> Self {
        Self { sysroot: Sysroot::Built(sysroot), ..self }
    }

    /// The id of these compilers with that sysroot.
    pub fn id_of(compilers: &Sha256, sysroot: &Sha256) -> Sha256 {
        Sha256::of(format!("{compilers} {sysroot}"))
    }

    /// The directory that the sandbox has as `/`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn sysroot(&self) -> &Sysroot {
        &self.sysroot
    }

    /// Whether loongsmith made the root, which then has the emulator and a host compiler, and can be given packages.
    pub fn is_managed(&self) -> bool {
        self.packages.is_some()
    }

    /// What a managed root is made of, for records and licences.
    pub fn packages(&self) -> Option<&PackageSet> {
        self.packages.as_ref()
    }

    /// The user's own compiler's version line, or the managed one's package.
    pub fn describe(&self) -> Result<String> {
        match &self.packages {
            Some(set) => {
                let name = format!("gcc{GCC_SUFFIX}-{TRIPLE}");
                let version =
                    set.iter().find(|package| package.name == name).map_or("", |package| &package.version);
                Ok(format!("Debian's {name} {version}"))
            }
            None => Ok(self.ask("--version")?.lines().next().unwrap_or_default().to_owned()),
        }
    }

    /// Changes when the compilers or the sysroot do.
    pub fn id(&self) -> Result<Sha256> {
        let compilers = match &self.packages {
            Some(set) if self.sysroot.is_multiarch() => return Ok(set.id()),
            Some(set) => set.id(),
            None => self.own_compilers_id()?,
        };
        Ok(Self::id_of(&compilers, &self.sysroot.id()))
    }

    /// Covers the drivers, the compilers proper, the assembler, the linker and the runtime libraries.
    fn own_compilers_id(&self) -> Result<Sha256> {
        let mut files = vec![self.compiler.clone()];
        files.extend(["g++", "as", "ld"].into_iter().filter_map(|name| self.tool(name)));
        for question in [
            "-print-prog-name=cc1",
            "-print-prog-name=cc1plus",
            "-print-file-name=libc.so.6",
            "-print-file-name=libgcc.a",
            "-print-file-name=libstdc++.so",
        ] {
            files.push(self.ask(question)?.into());
        }
        let mut text = self.describe()?;
        for file in files {
            text += &format!("\n{file:?} {}", sysroot::stamp(&file));
        }
        // GCC finds its own headers, and those of C++, from its installation directory.
        let home = PathBuf::from(self.ask("-print-file-name=include")?).join("..");
        let target = format!("../../../../{}/include", self.ask("-dumpmachine")?);
        let headers =
            ["include", "include-fixed", "../../../../include/c++", &target].map(|dir| home.join(dir));
        text += &sysroot::stamps(&headers, true);
        // Steps run the host's make, CMake and the like.
        text += &sysroot::stamps(&["/usr/bin".into(), "/usr/local/bin".into()], false);
        Ok(Sha256::of(text))
    }

    fn ask(&self, question: &str) -> Result<String> {
        ask(&self.compiler, self.sysroot.compiler_flag()?, question)
    }

    /// Where the sandbox has the target's `gcc`, `g++`, `ar` and so on.
    pub fn tool(&self, name: &str) -> Option<PathBuf> {
        let (before, after) = split_name(&self.compiler)?;
        let beside = |name: String| self.compiler.with_file_name(name);
        let mut candidates =
            vec![beside(format!("{before}{name}{after}")), beside(format!("{before}{name}"))];
        if host::IS_LOONGARCH {
            // A native GCC in a prefix of its own uses the system's binutils.
            candidates.push(Path::new("/usr/bin").join(name));
        }
        candidates.into_iter().find(|path| self.has(path))
    }

    /// Where the sandbox has the build machine's own `gcc`, `g++` or `cpp`.
    pub fn host_tool(&self, name: &str) -> Option<PathBuf> {
        let suffix = if self.is_managed() { GCC_SUFFIX } else { "" };
        let system = PathBuf::from(format!("/usr/bin/{name}{suffix}"));
        if self.has(&system) {
            Some(system)
        } else if host::IS_LOONGARCH {
            self.tool(name)
        } else {
            None
        }
    }

    fn has(&self, path: &Path) -> bool {
        self.root.join(path.strip_prefix("/").unwrap_or(path)).symlink_metadata().is_ok()
    }

    pub fn sandbox(&self, view: View) -> Sandbox {
        let mut sandbox = Sandbox::new(&self.root, view);
        sandbox.mounts.extend(self.sysroot.built().into_iter().flat_map(BuiltSysroot::mounts));
        if view == View::User {
            return sandbox;
        }
        let mut dirs = Vec::new();
        if !self.is_managed() {
            dirs.extend(self.compiler.ancestors().skip(1).take(2));
        }
        dirs.extend(self.sysroot.explicit_dir());
        for dir in dirs {
            // A closed sandbox has its own of these, which would hide a toolchain there.
            let hides = |top: &&str| dir.starts_with(top) && dir != Path::new(top);
            if ["/tmp", "/run", "/dev"].iter().any(hides) {
                sandbox.mounts.push(Mount::read_only(dir, dir));
            }
        }
        sandbox
    }
}

#[cfg(test)]
mod tests {
    use loongsmith_base::files;

    use super::*;

    #[test]
    fn an_own_toolchains_id_follows_each_part() {
        let dir = tempfile::tempdir().unwrap();
        let compiler = dir.path().join("x-gcc");
        files::write_script(&compiler, "#!/bin/sh\necho \"${0%/*}/${2#*=}\"\n").unwrap();
        let sysroot = dir.path().join("sysroot");
        let id = || Toolchain::own(&compiler, Some(&sysroot)).unwrap().id().unwrap();
        for part in
            ["cc1", "cc1plus", "libc.so.6", "libgcc.a", "x-g++", "x-as", "x-ld", "sysroot/usr/include/a.h"]
        {
            files::write(&dir.path().join(part), "old").unwrap();
            let before = id();
            assert_eq!(id(), before);
            files::write(&dir.path().join(part), "newer").unwrap();
            assert_ne!(id(), before, "{part}");
        }
    }
}
