//! The crates that a `Cargo.lock` pins, fetched by the user's own cargo and kept as one archive.

use std::{
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use loongsmith_base::{
    Cache, Result, Sha256, files, process,
    tree::{self, Tree},
};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Mount, Toolchain, View, host};
use toml::{Table, Value};

use crate::{
    driver::cargo::config::{SourceConfig, read_toml},
    source::download::{Download, pack},
};

pub const ARCHIVE: &str = "crates.tar";

/// How closely the source's `Cargo.lock` is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lock {
    Exact,
    /// A Python source distribution may have none, or one with members of the workspace that it leaves out.
    AsFarAsItGoes,
}

fn lock_file(tree: &Path, package: &Path) -> Result<PathBuf> {
    let dirs = package.ancestors().take_while(|dir| dir.starts_with(tree));
    dirs.map(|dir| dir.join("Cargo.lock")).find(|lock| lock.is_file()).ok_or_else(|| {
        Problem::failed(format!(
            "`{}` has no Cargo.lock, so its dependencies are not pinned",
            package.display()
        ))
        .help("run `cargo generate-lockfile`, and add the file to the source or as a patch")
    })
}

/// The archive holds `vendor/`, and the `config.toml` that `cargo vendor` printed. `None` means that no crate is needed.
pub fn fetch(
    cache: &Cache,
    recorded: &[Download],
    toolchain: &Toolchain,
    tree: &Path,
    package: &Path,
    lock: Lock,
) -> Result<Option<Download>> {
    let pins = match lock_file(tree, package) {
        Err(_) if lock == Lock::AsFarAsItGoes => Tree::read(tree, |_| false)?.checksum().to_string(),
        file => match files::read_text(&file?, 64 << 20)? {
            pins if pins.lines().any(|line| line.starts_with("source = ")) => pins,
            _ => return Ok(None),
        },
    };
    let config = SourceConfig::read(tree, package)?;
    let shipped = config.vendor_directories();
    if !shipped.is_empty() && is_self_contained(toolchain, tree, package)? {
        return pack_shipped(cache, recorded, tree, &shipped).map(Some);
    }
    let made =
        Download::made(cache, recorded, ARCHIVE, &format!("Cargo.lock {}", Sha256::of(pins)), |file| {
            cache.go_online("the crates of Cargo.lock")?;
            host::need(cache, &[host::Program { name: "cargo", package: "cargo" }])?;
            let step = cache.step("fetch the crates of Cargo.lock");
            let (scratch, fence) = (cache.scratch()?, cache.scratch()?);
            let (mut tree, inner) = (tree.to_owned(), package.strip_prefix(tree).unwrap_or(package));
            if lock == Lock::AsFarAsItGoes {
                // cargo writes the lock file.
                tree::copy(&tree, &fence.path().join("copy"))?;
                tree = fence.path().join("copy");
            }
            let (tree, package) = fence_cargo_workspace(fence.path(), &tree, &tree.join(inner))?;
            let settings = fence.path().join("config.toml");
            files::write(&settings, SourceConfig::read(&tree, &package)?.for_fetching().to_string())?;
            let mut command = Command::new("cargo");
            // Started outside the tree, cargo reads the user's settings and not the source's.
            command.current_dir(scratch.path());
            command.args(["vendor", "--versioned-dirs", "--respect-source-config", "vendor"]);
            command.args((lock == Lock::Exact).then_some("--locked"));
            command.arg("--config").arg(settings).arg("--manifest-path").arg(package.join("Cargo.toml"));
            let printed = process::capture(&mut command, "cargo cannot fetch the crates of Cargo.lock")?;
            files::write(&scratch.path().join("config.toml"), printed)?;
            pack(&Tree::read(scratch.path(), |_| false)?, file)?;
            step.finish();
            Ok(())
        });
    made.map(Some)
}

/// Whether cargo finds every crate with no network and an empty home.
fn is_self_contained(toolchain: &Toolchain, tree: &Path, package: &Path) -> Result<bool> {
    let (mut sandbox, inside) = (toolchain.sandbox(View::Closed), Path::new("/loongsmith/source"));
    sandbox.mounts.push(Mount::read_only(tree, inside));
    sandbox.dir = Some(inside.join(package.strip_prefix(tree).unwrap_or(package)));
    Ok(process::output(&mut sandbox.command(["cargo", "fetch", "--locked", "--offline"])?)?.status.success())
}

/// The step uses the source's own directories. This copy gives a release the crates' names and licences.
fn pack_shipped(cache: &Cache, recorded: &[Download], tree: &Path, dirs: &[PathBuf]) -> Result<Download> {
    let mut crates = Tree::default();
    for dir in dirs {
        let dir = tree::inside(tree, dir)?;
        let is_in_no_crate =
            |path: &Path| !path.iter().take(1).all(|top| dir.join(top).join("Cargo.toml").is_file());
        let files = Tree::read(&dir, is_in_no_crate)?.0;
        crates.0.extend(files.into_iter().map(|(path, content)| (Path::new("vendor").join(path), content)));
    }
    Download::made(cache, recorded, ARCHIVE, &format!("vendor {}", crates.checksum()), |file| {
        pack(&crates, file)
    })
}

/// Other paths to `tree` and `package`, from which cargo finds no workspace above `tree`. It would otherwise take any
/// Rust project that holds our directories for the package's own. Its search ends at a directory `target/package`.
pub fn fence_cargo_workspace(scratch: &Path, tree: &Path, package: &Path) -> Result<(PathBuf, PathBuf)> {
    let link = scratch.join("target/package/source");
    fs_err::create_dir_all(scratch.join("target/package"))?;
    symlink(std::path::absolute(tree)?, &link)?;
    Ok((link.clone(), link.join(package.strip_prefix(tree).unwrap_or(package))))
}

/// The settings with which a step builds from the archive, which is unpacked in `dir`.
pub fn step_config(dir: &Path, tree: &Path, package: &Path) -> Result<String> {
    let printed = dir.join("config.toml");
    if !printed.exists() {
        return Ok(String::new());
    }
    let vendored = read_toml(&printed)?;
    let registries = registry_names(&vendored, tree, package)?;
    Ok(SourceConfig::read(tree, package)?.for_step(&vendored, &registries).to_string())
}

/// The names by which manifests call the registries that were fetched from, with their indexes. The sandbox has none
/// of the user's settings, and whoever rebuilds a release may not have them at all.
fn registry_names(vendored: &Table, tree: &Path, package: &Path) -> Result<Vec<(String, String)>> {
    let sources = vendored.get("source").and_then(Value::as_table).into_iter().flatten();
    let indexes: Vec<_> = sources.filter_map(|(_, source)| source.get("registry")?.as_str()).collect();
    if indexes.is_empty() {
        return Ok(Vec::new());
    }
    let lock = read_toml(&lock_file(tree, package)?)?;
    let index_of = |name: &str| {
        let locked = lock.get("package")?.as_array()?.iter();
        let same = locked.filter(|locked| locked.get("name").and_then(Value::as_str) == Some(name));
        let mut sources =
            same.filter_map(|locked| Some(locked.get("source")?.as_str()?.trim_start_matches("registry+")));
        sources.find(|source| indexes.contains(source))
    };
    let manifests = walkdir::WalkDir::new(tree).sort_by_file_name().into_iter().flatten();
    let manifests = manifests.filter(|entry| entry.file_name() == "Cargo.toml");
    // A test fixture need not be valid. cargo reports the manifests that matter.
    let mut tables: Vec<Table> = manifests.filter_map(|entry| read_toml(entry.path()).ok()).collect();
    let mut names = Vec::new();
    while let Some(table) = tables.pop() {
        for (key, value) in table {
            let Value::Table(entry) = value else { continue };
            let text = |key| entry.get(key).and_then(Value::as_str);
            if let Some(name) = text("registry")
                && let Some(index) = index_of(text("package").unwrap_or(&key))
            {
                names.push((name.to_owned(), index.to_owned()));
            }
            tables.push(entry);
        }
    }
    Ok(names)
}
