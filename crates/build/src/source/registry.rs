//! Crates and npm packages, fetched by the user's own cargo and npm with their settings.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use loongsmith_base::{Cache, Result, process};
use loongsmith_report::Problem;
use loongsmith_toolchain::host::{self, Program};

/// The version in a file name such as `lz4-1.28.1.crate`.
pub fn version_in<'a>(file: &'a str, name: &str) -> Result<&'a str> {
    let stem = file.strip_suffix(".crate").or(file.strip_suffix(".tgz"));
    let start = format!("{}-", name.trim_start_matches('@').replace('/', "-"));
    stem.and_then(|stem| stem.strip_prefix(&start)).ok_or_else(|| {
        Problem::new(format!("`{file}` is not a file of the package {name}"))
            .help(format!("give `file` the registry's name, which starts with `{start}`"))
    })
}

fn spec(name: &str, version: Option<&str>) -> String {
    version.map_or(name.to_owned(), |version| format!("{name}@{version}"))
}

/// Copies that version of the crate, or the newest, into the empty directory `dir`.
pub fn download_crate(cache: &Cache, name: &str, version: Option<&str>, dir: &Path) -> Result<PathBuf> {
    host::need(cache, &[Program { name: "cargo", package: "cargo" }])?;
    let mut cargo = Command::new("cargo");
    // Outside any project, so that the name means the registry's crate.
    cargo.current_dir("/").args(["info", "--color=never", "--", &spec(name, version)]);
    let described =
        process::capture(&mut cargo, &format!("cargo cannot fetch the crate `{}`", spec(name, version)))
            .map_err(|problem| {
                problem.help("check the name, the version, and that cargo is 1.82 or later")
            })?;
    let name = described.split_whitespace().next().unwrap_or(name);
    let version = described.lines().find_map(|line| line.strip_prefix("version: ")?.split(' ').next());
    let file = format!("{name}-{}.crate", version.unwrap_or_default());
    let home = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or(std::env::home_dir().map(|home| home.join(".cargo")));
    let registries = fs_err::read_dir(home.unwrap_or_default().join("registry/cache"))?.flatten();
    let found = registries.map(|registry| registry.path().join(&file)).find(|path| path.is_file());
    fs_err::copy(
        found.ok_or_else(|| Problem::new(format!("cargo did not keep `{file}`")))?,
        dir.join(&file),
    )?;
    Ok(dir.join(file))
}

/// The user's npm, which runs none of a package's scripts.
pub fn npm(cache: &Cache, dir: &Path, arguments: &[&str], failure: &str) -> Result<String> {
    host::need(cache, &[Program { name: "npm", package: "npm" }])?;
    let mut npm = Command::new("npm");
    npm.current_dir(dir)
        .args(["--ignore-scripts", "--loglevel=error", "--no-audit", "--no-fund"])
        .args(arguments);
    process::capture(&mut npm, failure)
}

/// Like [`download_crate`].
pub fn download_npm(cache: &Cache, name: &str, version: Option<&str>, dir: &Path) -> Result<PathBuf> {
    let spec = spec(name, version);
    let printed = npm(cache, dir, &["pack", "--", &spec], &format!("npm cannot fetch `{spec}`"))
        .map_err(|problem| problem.help("check the name and the version"))?;
    Ok(dir.join(printed.lines().last().unwrap_or_default()))
}
