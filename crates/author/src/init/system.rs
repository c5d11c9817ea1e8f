//! The build systems that `init` knows by sight, and the steps that it writes for each.

use std::{collections::BTreeSet, path::Path};

use loongsmith_base::{Cache, Result, redact};
use loongsmith_report::{Problem, UnknownName};

use super::{
    about::About,
    draft::Draft,
    npm,
    project::Project,
    python, suite,
    text::{list, quoted},
};

pub struct System {
    pub driver: &'static str,
    is_used: fn(&Project) -> bool,
    /// The last argument has more `args` for the step.
    pub draft: fn(&Cache, &Project, &About, &[String]) -> Result<Draft>,
}

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// In order of preference: a project's Makefile is often only a front for one of the others.
static SYSTEMS: [System; 8] = [
    System { driver: "wheel", is_used: is_python_package, draft: python::draft },
    System { driver: "cargo", is_used: |project| project.has("Cargo.toml"), draft: cargo },
    System {
        driver: "node-gyp",
        is_used: |project| project.has("binding.gyp") && project.has("package.json"),
        draft: npm::draft,
    },
    System {
        driver: "go",
        is_used: |project| project.has("go.mod"),
        draft: |_, project, _, args| {
            Ok(Draft { suite: suite::of_go(project), ..installing("go", &list("args", args)) })
        },
    },
    System {
        driver: "meson",
        is_used: |project| project.has("meson.build"),
        draft: |_, project, _, args| {
            Ok(Draft { suite: suite::of_meson(project), ..installing("meson", &list("args", args)) })
        },
    },
    System { driver: "cmake", is_used: |project| project.has("CMakeLists.txt"), draft: cmake },
    System {
        driver: "autotools",
        is_used: |project| ["configure.ac", "configure.in", "configure"].iter().any(|file| project.has(file)),
        draft: autotools,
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

fn cmake(_: &Cache, project: &Project, _: &About, args: &[String]) -> Result<Draft> {
    let suite = suite::of_cmake(project);
    let testing = format!("-DBUILD_TESTING={}", if suite.is_some() { "ON" } else { "OFF" });
    Ok(Draft { suite, ..installing("cmake", &list("args", [&testing].into_iter().chain(args))) })
}

fn autotools(_: &Cache, project: &Project, _: &About, args: &[String]) -> Result<Draft> {
    // Such a script writes the build's own directories into the programs, unless it is told not to.
    let mut scripts =
        project.files().filter(|path| path == Path::new("configure") || path.starts_with("autosetup"));
    let sets_rpath = scripts.any(|path| project.text(path).contains("disable-rpath"));
    let args = args.iter().map(String::as_str).chain(sets_rpath.then_some("--disable-rpath"));
    Ok(Draft { suite: suite::of_autotools(project), ..installing("autotools", &list("args", args)) })
}

fn make(_: &Cache, project: &Project, about: &About, more: &[String]) -> Result<Draft> {
    let makefile = MAKEFILES.into_iter().find(|file| project.has(file)).unwrap_or_default();
    // A Makefile's own `CC = gcc` or `AR = ar rcu` then holds, and so does a `configure` that it runs.
    let step = |args: &[String]| format!("as-native = true\n{}", list("args", args));
    if !project.has_target(makefile, "install") {
        let mut draft = copying("make", &step(more), "", std::slice::from_ref(&about.name));
        draft
            .notes
            .push("the Makefile installs nothing: see that `[[output]]` names what it makes".to_owned());
        return Ok(Draft { suite: suite::of_make(project, makefile, ""), ..draft });
    }
    let text = project.text(makefile);
    let assignments = text.lines().filter_map(|line| line.split_once('='));
    let own =
        assignments.filter(|(_, value)| ["/usr/local", "/usr"].contains(&value.trim().trim_end_matches('/')));
    let own = own.map(|(name, _)| name.trim_end_matches([' ', '\t', '?', ':']));
    let own = own.filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
    let prefixes = BTreeSet::from_iter(own.chain(["PREFIX", "prefix"]));
    let mut args =
        Vec::from_iter(prefixes.iter().map(|name| format!("{name}=${{PREFIX}}")).chain(more.iter().cloned()));
    let suite = suite::of_make(project, makefile, &format!(" {}", args.join(" ")));
    // `install` need not depend on what it installs.
    let first = step(&args);
    args.push("install".to_owned());
    Ok(Draft { suite, ..installing("make", &[first, step(&args)].join("\n[[step]]\ndriver = \"make\"\n")) })
}

fn cargo(cache: &Cache, project: &Project, about: &About, _: &[String]) -> Result<Draft> {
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
    let (release, suite) = ("target/loongarch64-unknown-linux-gnu/release/", suite::of_cargo(project, &args));
    if names.is_empty() && programs.libraries.is_empty() {
        notes
            .push("no program was found in Cargo.toml: see that `[[output]]` names what it makes".to_owned());
        names.push(about.name.clone());
    }
    let mut draft = Draft { notes, suite, ..copying("cargo", &list("args", args), release, &names) };
    for file in programs.libraries.iter().filter(|_| names.is_empty()) {
        let (path, from) = (quoted(&format!("lib/{file}")), quoted(&format!("{release}{file}")));
        draft.tables += &format!("\n[[output]]\npath = {path}\nfrom = {from}\n");
    }
    if !project.has("Cargo.lock") {
        if about.is_local {
            draft
                .notes
                .push("nothing pins its crates: add a Cargo.lock from `cargo generate-lockfile`".to_owned());
        } else {
            draft.files.push(("lock/Cargo.lock", super::cargo::generate_lock(cache, project.0)?));
            draft.tables = format!("\n[[source]]\npath = \"lock\"\n{}", draft.tables);
        }
    }
    Ok(draft)
}
