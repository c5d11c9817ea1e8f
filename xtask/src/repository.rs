//! The checkout, and running programs in it.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use crate::Result;

pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

pub fn target() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), PathBuf::from)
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
    if let Some(given) = std::env::var_os("LOONGSMITH_BINARY") {
        return Ok(std::path::absolute(given)?);
    }
    cargo(&["build", "--release", "--package", "loongsmith"])?;
    Ok(target().join("release/loongsmith"))
}
