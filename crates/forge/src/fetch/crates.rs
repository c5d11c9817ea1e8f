//! The crates that a `Cargo.lock` pins, fetched by the user's own cargo and kept as one archive.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use loongsmith_base::{Cache, Result, Sha256, files, process};
use loongsmith_report::Problem;
use loongsmith_toolchain::host;

use super::Download;
use crate::tree::Tree;

pub const ARCHIVE: &str = "crates.tar";

/// The archive holds `vendor/`, and a `config.toml` that sends cargo there. `None` means that no crate is needed.
pub fn fetch(cache: &Cache, given: &[Download], tree: &Path, package: &Path) -> Result<Option<Download>> {
    let mut folders = package.ancestors().take_while(|dir| dir.starts_with(tree));
    let lock = folders
        .find_map(|dir| Some(dir.join("Cargo.lock")).filter(|lock| lock.is_file()))
        .ok_or_else(|| {
            Problem::failed(format!(
                "`{}` has no Cargo.lock, so its dependencies are not pinned",
                package.display()
            ))
            .help("run `cargo generate-lockfile`, and add the file to the source or as a patch")
        })?;
    let pins = files::read_text(&lock, 64 << 20)?;
    if !pins.lines().any(|line| line.starts_with("source = ")) {
        return Ok(None);
    }
    let made = Download::made(cache, given, ARCHIVE, &format!("Cargo.lock {}", Sha256::of(pins)), |file| {
        cache.go_online("the crates of Cargo.lock")?;
        host::need(cache, &[host::Program { name: "cargo", package: "cargo" }])?;
        let (step, scratch) = (cache.step("fetch the crates of Cargo.lock"), cache.scratch()?);
        let mut command = Command::new("cargo");
        // Started outside the tree, cargo reads the user's settings and not the source's, which could name programs.
        command.current_dir(scratch.path()).args([
            "vendor",
            "--locked",
            "--versioned-dirs",
            "--respect-source-config",
            "vendor",
        ]);
        let fence = cache.scratch()?;
        command.arg("--manifest-path").arg(fenced(fence.path(), tree, package)?.join("Cargo.toml"));
        let settings = process::capture(&mut command, "cargo cannot fetch the crates of Cargo.lock")?;
        files::write(&scratch.path().join("config.toml"), settings)?;
        Tree::read(scratch.path(), |_| false)?.pack(file)?;
        step.finish();
        Ok(())
    });
    made.map(Some)
}

/// Another path to `package`, from which cargo finds no workspace above `tree`. It would otherwise take any Rust
/// project that holds our folders for the package's own. Its search ends at a folder `target/package`.
fn fenced(scratch: &Path, tree: &Path, package: &Path) -> Result<PathBuf> {
    let (fence, inside) = (scratch.join("target/package"), package.strip_prefix(tree).unwrap_or(package));
    fs::create_dir_all(&fence)?;
    symlink(std::path::absolute(tree)?, fence.join("source"))?;
    Ok(fence.join("source").join(inside))
}
