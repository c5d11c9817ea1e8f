//! ccache and distcc in front of the compiler. The sandbox opens for them only when they are asked for.

use std::{fmt, path::PathBuf, str::FromStr};

use loongsmith_base::{Cache, Result, Sha256};
use loongsmith_report::{Problem, UnknownName};
use loongsmith_toolchain::{Mount, Sandbox, host::Program, wrappers};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Launcher {
    Ccache,
    Distcc,
}

impl Launcher {
    pub(crate) fn program(self) -> Program {
        let name = match self {
            Self::Ccache => "ccache",
            Self::Distcc => "distcc",
        };
        Program { name, package: name }
    }
}

impl fmt::Display for Launcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.program().name)
    }
}

impl FromStr for Launcher {
    type Err = UnknownName;

    fn from_str(name: &str) -> std::result::Result<Self, UnknownName> {
        let all = [Self::Ccache, Self::Distcc];
        all.into_iter()
            .find(|launcher| launcher.to_string().eq_ignore_ascii_case(name))
            .ok_or_else(|| UnknownName::new("launcher", name, all))
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// Fails before any work if a launcher could not do its job.
pub(crate) fn check(launchers: &[Launcher], cache: &Cache) -> Result<()> {
    if launchers.contains(&Launcher::Distcc) && cache.offline {
        return Err(
            Problem::new("distcc needs the network, and `--offline` is set").help("drop one of the two")
        );
    }
    if launchers.contains(&Launcher::Distcc) && variable("DISTCC_HOSTS").is_none() {
        return Err(Problem::new("`--launcher distcc` has no hosts").help("set `DISTCC_HOSTS`"));
    }
    Ok(())
}

/// ccache gets its directory, and distcc the network. Each gets the user's variables of its name.
pub(crate) fn open(
    launchers: &[Launcher],
    sandbox: &mut Sandbox,
    cache: &Cache,
    toolchain: &Sha256,
) -> Result<()> {
    let Some(first) = launchers.iter().min() else { return Ok(()) };
    for launcher in launchers {
        let prefix = format!("{}_", launcher.to_string().to_uppercase());
        let own = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        sandbox.env.extend(own.filter(|(name, _)| name.starts_with(&prefix)));
    }
    sandbox.set(wrappers::LAUNCHER_VARIABLE, first.to_string());
    if launchers.contains(&Launcher::Ccache) {
        let dir = variable("CCACHE_DIR").map_or_else(|| cache.dir().join("ccache"), PathBuf::from);
        fs_err::create_dir_all(&dir)?;
        sandbox.mounts.push(Mount::writable(fs_err::canonicalize(dir)?, "/loongsmith/ccache"));
        sandbox.set("CCACHE_DIR", "/loongsmith/ccache");
        // By itself ccache looks only at the driver, not at the compiler and assembler behind it.
        sandbox.set("CCACHE_COMPILERCHECK", format!("string:{toolchain}"));
    }
    if launchers.contains(&Launcher::Distcc) {
        sandbox.network = true;
        sandbox.set("DISTCC_DIR", "/tmp");
        sandbox.set("CCACHE_PREFIX", "distcc");
    }
    Ok(())
}
