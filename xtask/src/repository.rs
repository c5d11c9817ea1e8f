//! The checkout, and running programs in it.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::Result;

pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

pub fn target() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), PathBuf::from)
}

pub fn run(command: &mut Command) -> Result {
    let status = command.status().map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} ended with {status}").into()) }
}

pub fn cargo(arguments: &[&str]) -> Result {
    run(Command::new(env!("CARGO")).args(arguments).current_dir(root()))
}

/// Builds the binary as users get it, unless `LOONGSMITH_BINARY` names one.
pub fn release_binary() -> Result<PathBuf> {
    if let Some(given) = env::var_os("LOONGSMITH_BINARY") {
        return Ok(std::path::absolute(given)?);
    }
    cargo(&["build", "--release", "--package", "loongsmith"])?;
    Ok(target().join("release/loongsmith"))
}

/// Has cargo download a crate through the user's own settings, and finds it in cargo's cache.
pub fn fetch_crate(name: &str, version: &str) -> Result<PathBuf> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let cache = home.ok_or("cargo has no home")?.join("registry/cache");
    let find = || {
        let mut paths =
            fs::read_dir(&cache).ok()?.flatten().map(|it| it.path().join(format!("{name}-{version}.crate")));
        paths.find(|path| path.is_file())
    };
    if find().is_none() {
        run(Command::new("cargo").args(["info", &format!("{name}@{version}")]).current_dir("/"))?;
    }
    Ok(find().ok_or_else(|| format!("cargo did not keep {name} {version} in {}", cache.display()))?)
}
