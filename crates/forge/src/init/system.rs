//! The build systems that `init` knows by sight, and the steps that it writes for each.

use std::path::Path;

use loongsmith_base::{Cache, Result, redact};
use loongsmith_report::{Problem, UnknownName};

use super::{Draft, Project, about::About, list, python, quoted};

pub struct System {
    pub driver: &'static str,
    is_used: fn(&Project) -> bool,
    pub draft: fn(&Cache, &Project, &About) -> Result<Draft>,
}

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// In order of preference: a project's Makefile is often only a front for one of the others.
static SYSTEMS: [System; 7] = [
    System {
        driver: "wheel",
        is_used: |project| {
            project.has("setup.py") || project.toml("pyproject.toml", &["build-system"]).is_some()
        },
        draft: python::draft,
    },
    System { driver: "cargo", is_used: |project| project.has("Cargo.toml"), draft: cargo },
    System {
        driver: "go",
        is_used: |project| project.has("go.mod"),
        draft: |_, _, _| Ok(installing("go", "")),
    },
    System {
        driver: "meson",
        is_used: |project| project.has("meson.build"),
        draft: |_, _, _| Ok(installing("meson", "")),
    },
    System {
        driver: "cmake",
        is_used: |project| project.has("CMakeLists.txt"),
        draft: |_, _, _| Ok(installing("cmake", &list("args", ["-DBUILD_TESTING=OFF"]))),
    },
    System {
        driver: "autotools",
        is_used: |project| ["configure.ac", "configure.in", "configure"].iter().any(|file| project.has(file)),
        draft: |_, _, _| Ok(installing("autotools", "")),
    },
    System { driver: "make", is_used: |project| MAKEFILES.iter().any(|file| project.has(file)), draft: make },
];

pub fn named(driver: &str) -> Result<&'static System> {
    SYSTEMS.iter().find(|system| system.driver.eq_ignore_ascii_case(driver.trim())).ok_or_else(|| {
        let error = UnknownName::new("driver", driver, SYSTEMS.iter().map(|system| system.driver));
        Problem::new(error.to_string()).help(error.help())
    })
}

/// The system to use, and the drivers of the others that the project has.
pub fn detect(
    project: &Project,
    given: Option<&'static System>,
    source: &Path,
) -> Result<(&'static System, Vec<&'static str>)> {
    let mut used = SYSTEMS.iter().filter(|system| (system.is_used)(project));
    if let Some(given) = given {
        return Ok((given, Vec::new()));
    }
    let first = used.next().ok_or_else(|| {
        let shown = redact::text(&source.to_string_lossy());
        let problem = Problem::new(format!("no build system that `init` knows is at the top of `{shown}`"));
        problem.help(match ["MODULE.bazel", "WORKSPACE"].iter().any(|file| project.has(file)) {
            true => "Bazel needs a toolchain and overrides that only you can choose: see docs/bazel.md",
            false => "name the subfolder that has one, or choose with `--driver` and set the step's `dir`",
        })
    })?;
    Ok((first, used.map(|system| system.driver).filter(|driver| *driver != "make").collect()))
}

/// One step, and all that it installs.
fn installing(driver: &str, keys: &str) -> Draft {
    let tables = format!("\n[[step]]\ndriver = \"{driver}\"\n{keys}\n[[output]]\npath = \"*\"\n");
    Draft { tables, ..Draft::default() }
}

/// One step, and programs that stay in `folder` of the tree.
fn copying(driver: &str, keys: &str, folder: &str, programs: &[String]) -> Draft {
    let output = |name| {
        format!(
            "\n[[output]]\npath = {}\nfrom = {}\n",
            quoted(&format!("bin/{name}")),
            quoted(&format!("{folder}{name}"))
        )
    };
    let outputs: String = programs.iter().map(output).collect();
    Draft { tables: format!("\n[[step]]\ndriver = \"{driver}\"\n{keys}{outputs}"), ..Draft::default() }
}

fn make(_: &Cache, project: &Project, about: &About) -> Result<Draft> {
    // A Makefile's own `CC = gcc` yields only to the command line.
    let tools = ["CC=${CC}", "CXX=${CXX}", "AR=${AR}"];
    if MAKEFILES.iter().any(|file| project.text(file).lines().any(|line| line.starts_with("install:"))) {
        let args = || tools.into_iter().chain(["PREFIX=${PREFIX}", "prefix=${PREFIX}"]);
        // `install` need not depend on what it installs.
        let steps = [list("args", args()), list("args", args().chain(["install"]))];
        return Ok(installing("make", &steps.join("\n[[step]]\ndriver = \"make\"\n")));
    }
    let mut draft = copying("make", &list("args", tools), "", std::slice::from_ref(&about.name));
    draft.notes.push("the Makefile installs nothing: see that `[[output]]` names what it makes".to_owned());
    Ok(draft)
}

/// The programs of the package in `dir` that need no further feature.
fn programs(project: &Project, dir: &Path) -> Vec<String> {
    let manifest = dir.join("Cargo.toml");
    let declared =
        project.toml(&manifest, &["bin"]).and_then(|bins| bins.as_array().cloned()).unwrap_or_default();
    let plain = declared.iter().filter(|bin| declared.len() == 1 || bin.get("required-features").is_none());
    let mut names: Vec<_> = plain.filter_map(|bin| Some(bin.get("name")?.as_str()?.to_owned())).collect();
    if declared.is_empty() {
        let own = project
            .toml(&manifest, &["package", "name"])
            .filter(|_| project.0.join(dir).join("src/main.rs").exists());
        names.extend(own.and_then(|name| name.try_into().ok()));
        let files = project.0.join(dir).join("src/bin").read_dir().into_iter().flatten().flatten();
        let files =
            files.map(|entry| entry.path()).filter(|path| path.is_file() || path.join("main.rs").exists());
        names.extend(files.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())));
    }
    names
}

fn cargo(_: &Cache, project: &Project, about: &About) -> Result<Draft> {
    let mut names = programs(project, Path::new(""));
    let is_in_members = names.is_empty();
    if is_in_members {
        let members = project
            .toml("Cargo.toml", &["workspace", "members"])
            .and_then(|all| all.try_into::<Vec<String>>().ok());
        let members: Vec<_> =
            members.iter().flatten().flat_map(|one| loongsmith_base::glob::Glob::new(one)).collect();
        let manifests = project.files().filter(|path| path.ends_with("Cargo.toml"));
        let dirs = manifests.filter_map(|path| Some(path.parent()?.to_owned()));
        let dirs = dirs.filter(|dir| members.iter().any(|glob| glob.matches_exactly(dir)));
        names = dirs.flat_map(|dir| programs(project, &dir)).collect();
    }
    names.sort();
    let mut notes = Vec::new();
    let keys = list("args", (is_in_members && !names.is_empty()).then_some("--workspace"));
    if names.is_empty() {
        notes
            .push("no program was found in Cargo.toml: see that `[[output]]` names what it makes".to_owned());
        names.push(about.name.clone());
    }
    if !project.has("Cargo.lock") {
        notes.push("nothing pins its crates: add a Cargo.lock from `cargo generate-lockfile`".to_owned());
    }
    Ok(Draft { notes, ..copying("cargo", &keys, "target/loongarch64-unknown-linux-gnu/release/", &names) })
}
