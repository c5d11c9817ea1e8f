//! The build systems that `init` knows by sight, and the steps that it writes for each.

use std::path::Path;

use loongsmith_base::{Cache, Result, redact};
use loongsmith_report::{Problem, UnknownName};

use super::{
    about::About,
    draft::{Draft, list, quoted},
    project::Project,
    python,
};

pub struct System {
    pub driver: &'static str,
    is_used: fn(&Project) -> bool,
    pub draft: fn(&Cache, &Project, &About) -> Result<Draft>,
}

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// In order of preference: a project's Makefile is often only a front for one of the others.
static SYSTEMS: [System; 7] = [
    System { driver: "wheel", is_used: is_python_package, draft: python::draft },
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

/// Without `[build-system]` the backend is setuptools. But a project in another language may have a bare `[project]` only
/// to pin its scripts' tools.
fn is_python_package(project: &Project) -> bool {
    let has_table = |name| project.toml("pyproject.toml", &[name]).is_some();
    let mut others = SYSTEMS.iter().filter(|system| !["wheel", "make"].contains(&system.driver));
    project.has("setup.py")
        || has_table("build-system")
        || has_table("project") && !others.any(|system| (system.is_used)(project))
}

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
        problem.help(if project.has("MODULE.bazel") || project.has("WORKSPACE") {
            "Bazel needs a toolchain and overrides that only you can choose: see docs/bazel.md"
        } else {
            "name the subdirectory that has one, or choose with `--driver` and set the step's `dir`"
        })
    })?;
    Ok((first, used.map(|system| system.driver).filter(|driver| *driver != "make").collect()))
}

/// One step, and all that it installs.
fn installing(driver: &str, keys: &str) -> Draft {
    let tables = format!("\n[[step]]\ndriver = \"{driver}\"\n{keys}\n[[output]]\npath = \"*\"\n");
    Draft { tables, ..Draft::default() }
}

/// One step, and programs that stay in `dir` of the tree.
fn copying(driver: &str, keys: &str, dir: &str, programs: &[String]) -> Draft {
    let output = |name| {
        format!(
            "\n[[output]]\npath = {}\nfrom = {}\n",
            quoted(&format!("bin/{name}")),
            quoted(&format!("{dir}{name}"))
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

fn cargo(cache: &Cache, project: &Project, about: &About) -> Result<Draft> {
    let programs = if project.has("Cargo.toml") {
        super::cargo::programs(cache, project.0)?
    } else {
        Default::default()
    };
    let (mut names, mut args, mut notes) = (Vec::from_iter(programs.names), Vec::new(), Vec::new());
    if programs.needs_workspace {
        args.push("--workspace".to_owned());
    }
    let has_default_program = !names.is_empty();
    for (name, features) in programs.optional {
        let option = format!("--features={}", features.join(","));
        if has_default_program {
            notes.push(format!("the program `{name}` is left out: it needs `{option}` and an `[[output]]`"));
        } else {
            args.push(option);
            names.push(name);
        }
    }
    if names.is_empty() {
        notes
            .push("no program was found in Cargo.toml: see that `[[output]]` names what it makes".to_owned());
        names.push(about.name.clone());
    }
    if !project.has("Cargo.lock") {
        notes.push("nothing pins its crates: add a Cargo.lock from `cargo generate-lockfile`".to_owned());
    }
    Ok(Draft {
        notes,
        ..copying("cargo", &list("args", args), "target/loongarch64-unknown-linux-gnu/release/", &names)
    })
}
