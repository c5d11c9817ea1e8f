//! The Go modules that a source needs, fetched by Go with the user's settings and kept as one archive.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::Command,
};

use loongsmith_base::{
    Cache, Result, Sha256, files, process,
    tree::{self, Tree},
};
use loongsmith_recipe::Step;
use loongsmith_report::Problem;
use loongsmith_toolchain::{Toolchain, host};

use crate::source::download::{Download, pack};

pub const ARCHIVE: &str = "modules.tar";
const MODULE_FILES: [&str; 4] = ["go.mod", "go.sum", "go.work", "go.work.sum"];
const MAX_SUM_FILE_SIZE: u64 = 64 << 20;

/// The module and version that a path of the archive stands for, if it is that of a module's zip.
pub fn module_of(path: &str) -> Option<(String, String)> {
    // A proxy spells each capital as `!` and its small letter.
    let unescape = |text: &str| {
        let capital =
            |part: &str| part.get(..1).map(|first| first.to_uppercase() + &part[1..]).unwrap_or_default();
        text.split('!')
            .enumerate()
            .map(|(at, part)| if at == 0 { part.to_owned() } else { capital(part) })
            .collect()
    };
    path.strip_suffix(".zip")?.split_once("/@v/").map(|(name, version)| (unescape(name), unescape(version)))
}

/// The toolchain's Go, which is the one that builds. It runs on the host, where the user's settings, credentials and
/// version control programs are. To fetch, Go runs nothing of a module's.
fn go(toolchain: &Toolchain) -> Result<PathBuf> {
    let mut programs = ["usr/local/bin/go", "usr/bin/go"].into_iter().map(|path| toolchain.root().join(path));
    programs.find(|path| host::is_executable(path)).ok_or_else(|| {
        Problem::new("your toolchain has no `go` in /usr/local/bin or /usr/bin")
            .help("install Go, or link it into /usr/local/bin")
    })
}

/// `None` means that no module is needed, or that the source has them in `vendor`.
pub fn fetch(
    cache: &Cache,
    recorded: &[Download],
    toolchain: &Toolchain,
    tree: &Path,
    step: &Step,
    targets: &[String],
) -> Result<Option<Download>> {
    let package = tree::inside(tree, &step.dir)?;
    let nearest = |name: &str| {
        package.ancestors().take_while(|dir| dir.starts_with(tree)).find(|dir| dir.join(name).is_file())
    };
    let ignores_workspace = step.env.iter().any(|(name, value)| &**name == "GOWORK" && value.0 == "off");
    let workspace = if ignores_workspace { None } else { nearest("go.work") };
    let Some(top) = workspace.or(nearest("go.mod")) else { return Ok(None) };
    if top.join("vendor/modules.txt").exists() {
        return Ok(None);
    }

    let source = Tree::read(tree, |_| false)?;
    let is_module_file = |path: &Path| MODULE_FILES.iter().any(|name| path.ends_with(name));
    let module_files = source.filtered(is_module_file);
    let mut checksums = String::new();
    for path in module_files.0.keys().filter(|path| path.extension().is_some_and(|ending| ending == "sum")) {
        if workspace.is_some() || tree.join(path) == top.join("go.sum") {
            checksums += &files::read_text(&tree::inside(tree, path)?, MAX_SUM_FILE_SIZE)?;
        }
    }
    if checksums.trim().is_empty() {
        return Ok(None);
    }

    let archive_of = |pin: &str, files: &Tree, arguments: &[&str]| {
        Download::made(cache, recorded, ARCHIVE, pin, |file| {
            cache.go_online("the modules of go.sum")?;
            let (progress, scratch) = (cache.step("fetch the modules of go.sum"), cache.scratch()?);
            // Go may update the module files, so it gets copies, and no links.
            let (copy, modules) = (scratch.path().join("source"), scratch.path().join("modules"));
            files.write(&copy)?;
            for path in module_files.0.keys().filter(|path| copy.join(path).is_symlink()) {
                files::remove(&copy.join(path))?;
                if let Ok(original) = tree::inside(tree, path) {
                    fs_err::copy(original, copy.join(path))?;
                }
            }
            let in_copy = |path: &Path| copy.join(path.strip_prefix(tree).unwrap_or(path));
            fs_err::create_dir_all(in_copy(&package))?;
            let mut command = Command::new(go(toolchain)?);
            command.args(arguments).current_dir(in_copy(&package)).env_remove("GOROOT");
            command.env("GOWORK", workspace.map_or("off".into(), |dir| in_copy(dir).join("go.work")));
            command.env("GOMODCACHE", &modules).env("GOCACHE", scratch.path().join("cache"));
            command.envs([
                ("GOFLAGS", "-modcacherw -buildvcs=false"),
                ("GOTOOLCHAIN", "local"),
                ("GO111MODULE", "on"),
            ]);
            // Only what the source's own checksums pin is kept.
            command.envs([("GOSUMDB", "off"), ("CGO_ENABLED", "1"), ("GOOS", "linux")]);
            command.env("GOARCH", if step.host { "" } else { "loong64" });
            process::capture(&mut command, "go cannot fetch the modules of go.sum").map_err(explain)?;
            pack(&pinned_files(&modules.join("cache/download"), &checksums)?, file)?;
            progress.finish();
            Ok(())
        })
    };

    // An archive of every line of go.sum, as older releases have, holds all that a build can use.
    let whole = format!("go.sum {}", Sha256::of(&checksums));
    let top_name = (top.strip_prefix(tree).unwrap_or(top), workspace.is_some());
    let required = format!("go.mod {}", Sha256::of(format!("{top_name:?} {}", module_files.checksum())));
    let pin =
        if recorded.iter().any(|old| old.made_from.as_ref() == Some(&whole)) { whole } else { required };
    archive_of(&pin, &module_files, &["mod", "download"])
        .or_else(|_| {
            // What only tests or other systems need may be out of reach. The step's imports must not be.
            let mut arguments = vec!["list", "-deps", "--"];
            arguments.extend(targets.iter().map(String::as_str));
            if targets.is_empty() {
                arguments.push("./...");
            }
            let imports =
                format!("{top_name:?} {:?} {arguments:?} {}", (&*step.dir, step.host), source.checksum());
            archive_of(&format!("go imports {}", Sha256::of(imports)), &source, &arguments)
        })
        .map(Some)
}

/// The files of Go's download cache that a proxy would serve, without the modules that have no checksum.
fn pinned_files(dir: &Path, checksums: &str) -> Result<Tree> {
    let pinned: BTreeSet<_> =
        checksums.lines().map(|line| Vec::from_iter(line.split_whitespace().take(2))).collect();
    fs_err::create_dir_all(dir)?;
    Ok(Tree::read(dir, |_| false)?.filtered(|path| match module_of(&path.to_string_lossy()) {
        Some((name, version)) => pinned.contains(&vec![&*name, &*version]),
        None => path.extension().is_some_and(|extension| extension == "mod"),
    }))
}

/// Go has one exit status for all failures, so wrong bytes are known by its words.
fn explain(problem: Problem) -> Problem {
    let mut lines = problem.notes.iter().flat_map(|note| note.lines());
    match lines.find_map(|line| line.strip_suffix(": checksum mismatch")?.rsplit(' ').next()) {
        Some(module) => Problem::failed(format!("wrong checksum for the module {module}"))
            .note(problem.notes.join("\n"))
            .help("if you know why the module changed and trust it, update go.sum; otherwise do not use it"),
        None => problem.help("check `GOPROXY` and `GOPRIVATE`, or run `go mod vendor` in the source"),
    }
}
