//! The checkout, and running programs in it.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A benchmark or a long build. It gets the path of the release binary.
pub type Task = fn(&Path) -> Result;

pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

pub fn target() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), PathBuf::from)
}

/// The repository's files that match, with those that are not yet added.
pub fn files(patterns: &[&str]) -> Result<Vec<String>> {
    let mut git = Command::new("git");
    git.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]).args(patterns);
    let listed =
        loongsmith_base::process::capture(git.current_dir(root()), "cannot list the repository's files")?;
    Ok(listed.split_terminator('\0').filter(|file| root().join(file).is_file()).map(str::to_owned).collect())
}

pub fn run(command: &mut Command) -> Result {
    let status = command.status().map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} ended with {status}").into()) }
}

pub fn cargo(arguments: &[&str]) -> Result {
    // A shell's background job ignores Ctrl-C, and so would the programs that tests interrupt.
    run(Command::new("env")
        .args(["--default-signal=INT,QUIT", env!("CARGO")])
        .args(arguments)
        .current_dir(root()))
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
