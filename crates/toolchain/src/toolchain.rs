//! A set of compilers: the managed root's, or the user's own.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use loongsmith_base::{Cache, Result, Sha256, process, shell};
use loongsmith_report::Problem;
use loongsmith_target::World;

use crate::{Mount, PackageSet, Sandbox, View, host, packages, root, sandbox};

pub const TRIPLE: &str = "loongarch64-linux-gnu";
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
    /// `prefix` is an installation folder, its `bin`, the start of its programs' names, or the C compiler itself.
    /// On a LoongArch machine the default is the system's compiler.
    pub fn new(prefix: Option<&Path>, sysroot: Option<&Path>, world: World) -> Result<Self> {
        let Some(prefix) = prefix.or(host::IS_LOONGARCH.then_some(Path::new("/usr"))) else {
            let cure = "name your own compiler with `--toolchain PREFIX`";
            return match (world, sysroot) {
                (World::Old, _) => {
                    Err(Problem::new("the managed toolchain builds only for the new world").help(cure))
                }
                (_, Some(_)) => {
                    Err(Problem::new("`--sysroot` does not apply to the managed toolchain").help(cure))
                }
                _ => Ok(Self::Managed),
            };
        };
        let compiler = find_compiler(&std::path::absolute(prefix)?).ok_or_else(|| {
            Problem::new(format!("there is no LoongArch C compiler at `{}`", prefix.display())).help(
                "give `--toolchain` the folder that holds `bin/loongarch64-…-gcc`, or that program's path",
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
            || PackageSet::known(cache, &[]).is_some_and(|set| root::place(cache, &set).exists())
    }

    /// The id that the toolchain will have, if that is known without making anything.
    pub fn known_id(&self, cache: &Cache, added: &[String]) -> Result<Option<Sha256>> {
        match self {
            Self::Managed => Ok(PackageSet::known(cache, added).map(|set| set.id())),
            Self::Own { compiler, sysroot } => Toolchain::own(compiler, sysroot.as_deref()).id().map(Some),
        }
    }
}

fn find_compiler(prefix: &Path) -> Option<PathBuf> {
    let completed = PathBuf::from(format!("{}gcc", prefix.to_str()?));
    let in_folder = |dir: PathBuf| {
        let mut names: Vec<_> =
            dir.read_dir().ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        names.sort();
        let is_cross = |name: &&String| {
            let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
            name.starts_with("loongarch64") && stem.ends_with("-gcc")
        };
        let native = || Some(dir.join("gcc")).filter(|gcc| host::IS_LOONGARCH && host::is_executable(gcc));
        names.iter().find(is_cross).map(|name| dir.join(name)).or_else(native)
    };
    let is_gcc = |path: &PathBuf| host::is_executable(path) && split_name(path).is_some();
    let found = [prefix.to_owned(), completed].into_iter().find(is_gcc);
    let found = found.or_else(|| in_folder(prefix.join("bin"))).or_else(|| in_folder(prefix.to_owned()))?;
    Some(found.parent()?.canonicalize().ok()?.join(found.file_name()?))
}

/// What stands before and after `gcc` in a compiler's name.
fn split_name(compiler: &Path) -> Option<(&str, &str)> {
    compiler.file_name()?.to_str()?.rsplit_once("gcc")
}

/// Compilers that are ready to run.
#[derive(Debug, Clone)]
pub struct Toolchain {
    root: PathBuf,
    compiler: PathBuf,
    sysroot: Option<PathBuf>,
    packages: Option<PackageSet>,
}

impl Toolchain {
    /// The chosen toolchain. A managed one is made on first use, with `added` beside its base packages.
    pub fn open(cache: &Cache, choice: &ToolchainSpec, added: &[String]) -> Result<Self> {
        match choice {
            ToolchainSpec::Managed => {
                if PackageSet::known(cache, &[]).is_none() {
                    host::need(cache, &[host::MMDEBSTRAP, host::BWRAP])?;
                }
                packages::following_the_suite(cache, || {
                    Self::pinned(cache, PackageSet::resolve(cache, added)?)
                })
            }
            ToolchainSpec::Own { compiler, sysroot } => {
                host::need(cache, &[host::BWRAP])?;
                sandbox::check_namespaces()?;
                Ok(Self::own(compiler, sysroot.as_deref()))
            }
        }
    }

    /// For a machine that has its own libraries, so that no root is made for it.
    pub fn unused() -> Self {
        Self::own(Path::new(""), None)
    }

    fn own(compiler: &Path, sysroot: Option<&Path>) -> Self {
        Self {
            root: "/".into(),
            compiler: compiler.to_owned(),
            sysroot: sysroot.map(Path::to_owned),
            packages: None,
        }
    }

    /// The managed toolchain with exactly these packages.
    pub fn pinned(cache: &Cache, packages: PackageSet) -> Result<Self> {
        let root = root::make(cache, &packages)?;
        host::need(cache, &[host::BWRAP])?;
        let compiler = format!("/usr/bin/{TRIPLE}-gcc{GCC_SUFFIX}").into();
        Ok(Self { root, compiler, sysroot: None, packages: Some(packages) })
    }

    /// The folder that the sandbox has as `/`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The sysroot that the user named.
    pub fn sysroot(&self) -> Option<&Path> {
        self.sysroot.as_deref()
    }

    /// The host folder in which target programs find their loader and libraries.
    pub fn target_root(&self) -> Result<PathBuf> {
        if let Some(sysroot) = &self.sysroot {
            return Ok(sysroot.clone());
        }
        if self.packages.is_some() || host::IS_LOONGARCH {
            return Ok(self.root.clone());
        }
        let libc = PathBuf::from(self.ask("-print-file-name=libc.so.6")?);
        let libc = fs_err::canonicalize(libc.parent().unwrap_or(&libc)).unwrap_or_default();
        let built_in = Some(PathBuf::from(self.ask("-print-sysroot")?))
            .filter(|dir| dir.parent().is_some() && dir.is_dir());
        Ok(built_in.or_else(|| libc.parent().map(Path::to_owned)).unwrap_or_else(|| self.root.clone()))
    }

    /// What a managed toolchain is made of.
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

    /// Changes when the compilers do. Of the user's own toolchain it sees the drivers, the compilers proper, the
    /// assembler, the linker, libgcc and the C library, by place, size and time.
    pub fn id(&self) -> Result<Sha256> {
        if let Some(set) = &self.packages {
            return Ok(set.id());
        }
        let mut text = format!("{:?} {}", self.sysroot, self.describe()?);
        let parts = [
            "-print-prog-name=cc1",
            "-print-prog-name=cc1plus",
            "-print-file-name=libc.so.6",
            "-print-file-name=libgcc.a",
        ]
        .map(|question| self.ask(question).map(PathBuf::from));
        let tools = ["g++", "as", "ld"].into_iter().filter_map(|name| self.tool(name));
        for file in parts.into_iter().flatten().chain([self.compiler.clone()]).chain(tools) {
            let stamp = file.metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()));
            text += &format!("\n{file:?} {stamp:?}");
        }
        Ok(Sha256::of(text))
    }

    fn ask(&self, question: &str) -> Result<String> {
        let mut command = Command::new(&self.compiler);
        command.args(self.sysroot_flag()?).arg(question).env("LC_ALL", "C");
        let failure = format!("`{}` does not run", self.compiler.display());
        Ok(process::capture(&mut command, &failure)?.trim().to_owned())
    }

    pub fn sysroot_flag(&self) -> Result<Option<String>> {
        self.sysroot.as_deref().map(|dir| Ok(format!("--sysroot={}", shell::text(dir)?))).transpose()
    }

    /// Where the sandbox has the target's `gcc`, `g++`, `ar` and so on.
    pub fn tool(&self, name: &str) -> Option<PathBuf> {
        let (before, after) = split_name(&self.compiler)?;
        let beside = [format!("{before}{name}{after}"), format!("{before}{name}")]
            .map(|name| self.compiler.with_file_name(name));
        // A native GCC in a prefix of its own uses the system's binutils.
        let system = host::IS_LOONGARCH.then(|| Path::new("/usr/bin").join(name));
        beside.into_iter().chain(system).find(|path| self.has(path))
    }

    /// Where the sandbox has the build machine's own `gcc`, `g++` or `cpp`.
    pub fn host_tool(&self, name: &str) -> Option<PathBuf> {
        let suffix = if self.packages.is_some() { GCC_SUFFIX } else { "" };
        let system = Some(PathBuf::from(format!("/usr/bin/{name}{suffix}"))).filter(|path| self.has(path));
        system.or_else(|| self.tool(name).filter(|_| host::IS_LOONGARCH))
    }

    fn has(&self, path: &Path) -> bool {
        self.root.join(path.strip_prefix("/").unwrap_or(path)).symlink_metadata().is_ok()
    }

    pub fn sandbox(&self, view: View) -> Sandbox {
        let mut sandbox = Sandbox::new(&self.root, view);
        if view == View::Closed && self.packages.is_none() {
            // A closed sandbox has a /tmp and a /run of its own, which would hide a toolchain there.
            let hidden = |dir: &&Path| {
                ["/tmp", "/run", "/dev"].iter().any(|top| dir.starts_with(top) && *dir != Path::new(top))
            };
            let dirs = self.compiler.ancestors().skip(1).take(2).chain(self.sysroot.as_deref());
            sandbox.mounts.extend(dirs.filter(hidden).map(|dir| Mount::read_only(dir, dir)));
        }
        sandbox
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_own_toolchains_id_follows_each_part() {
        let dir = tempfile::tempdir().unwrap();
        let compiler = dir.path().join("x-gcc");
        loongsmith_base::files::write_script(&compiler, "#!/bin/sh\necho \"${0%/*}/${1#*=}\"\n").unwrap();
        let id = || Toolchain::own(&compiler, None).id().unwrap();
        for part in ["cc1", "cc1plus", "libc.so.6", "libgcc.a", "x-g++", "x-as", "x-ld"] {
            fs_err::write(dir.path().join(part), "old").unwrap();
            let before = id();
            assert_eq!(id(), before);
            fs_err::write(dir.path().join(part), "newer").unwrap();
            assert_ne!(id(), before, "{part}");
        }
    }
}
