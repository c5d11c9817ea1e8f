//! A Python project: its newest source distribution, and a recipe with pinned requirements.

use std::path::Path;

use loongsmith_base::{Cache, Result, Sha256};
use loongsmith_build::{
    python::{interpreter::DEFAULT, wheels::build_requirements},
    source::pypi::{self, Listed, normalised},
};
use loongsmith_report::Problem;
use loongsmith_wheel::{PackageName, Version, parse_requirement};

use super::{
    about::About,
    draft::Draft,
    origin::{Origin, name_and_version, stem},
    pins::pin,
    project::Project,
    text::{list, quoted},
};

/// The directory of the tree that gets the pure wheels which the project needs to run. The dot hides it from backends.
const NEEDED: &str = ".needed-wheels";

/// The newest source distribution for the default Python, or that of exactly `wanted`, whatever it says of itself.
fn choose(all: Vec<Listed>, project: &PackageName, wanted: Option<&Version>) -> Option<Listed> {
    let rank = |listed: &Listed| {
        let (name, version) = stem(&listed.file)?.rsplit_once('-')?;
        let version: Version = version.parse().ok()?;
        let is_candidate = match wanted {
            Some(wanted) => version == *wanted,
            None => !listed.is_yanked && DEFAULT.python.satisfies(&listed.requires_python),
        };
        // As with pip, a pre-release counts only if there is nothing else.
        (is_candidate && normalised(name) == project.as_ref()).then(|| (version.is_stable(), version))
    };
    all.into_iter().filter(|listed| rank(listed).is_some()).max_by_key(rank)
}

/// `wanted` is `NAME` or `NAME==VERSION`.
pub fn origin(cache: &Cache, wanted: &str, scratch: &Path) -> Result<Origin> {
    let invalid = || {
        Problem::new(format!("`{wanted}` is not a Python project"))
            .help("write `pypi:NAME` or `pypi:NAME==VERSION`")
    };
    let (name, version) = match wanted.split_once("==") {
        Some((name, version)) => {
            (name.trim(), Some(version.trim().parse::<Version>().map_err(|_| invalid())?))
        }
        None => (wanted, None),
    };
    let project: PackageName = name.parse().map_err(|_| invalid())?;
    if name.is_empty() {
        return Err(invalid());
    }
    cache.go_online(&format!("the project {name}"))?;
    let choose = |all| {
        choose(all, &project, version.as_ref()).ok_or_else(|| {
            Problem::new(format!(
                "your package index has no source distribution of `{wanted}` for Python {}",
                DEFAULT.python
            ))
            .help("check the name and version; a project that publishes only wheels needs its git URL")
        })
    };
    let file = scratch.join("download");
    let file_name = pypi::download(cache, name, choose, &file)?;
    let origin =
        Origin::archive(cache, &file, &file_name, &format!("pypi = {}", quoted(project.as_ref())), scratch)?;
    Ok(Origin { driver: Some("wheel"), ..origin })
}

fn requires_key(wheels: &[(String, Sha256)]) -> String {
    let row = |(name, checksum): &(String, Sha256)| {
        format!("    {{ file = {}, sha256 = \"{checksum}\" }},\n", quoted(name))
    };
    if wheels.is_empty() {
        String::new()
    } else {
        format!("requires = [\n{}]\n", String::from_iter(wheels.iter().map(row)))
    }
}

/// Tables that put these wheels beside the port's own, so that checks, `run` and the release all have them.
fn shipped_with_it(wheels: &[(String, Sha256)]) -> String {
    let source = |(name, checksum): &(String, Sha256)| {
        let project = quoted(&normalised(name.split('-').next().unwrap_or_default()));
        format!(
            "\n[[source]]\npypi = {project}\nfile = {}\nsha256 = \"{checksum}\"\nunpack = false\ninto = \"{NEEDED}\"\n",
            quoted(name)
        )
    };
    let step = format!(
        "\n[[step]]\nname = \"add the wheels that it needs to run\"\ndriver = \"script\"\nrun = 'cp {NEEDED}/*.whl \"$PREFIX\"'\n"
    );
    if wheels.is_empty() { String::new() } else { wheels.iter().map(source).chain([step]).collect() }
}

pub fn draft(cache: &Cache, project: &Project, about: &About, _: &[String]) -> Result<Draft> {
    let mut draft = Draft::default();
    let stated = project.toml("pyproject.toml", &["project", "requires-python"]);
    let stated =
        stated.and_then(|value| value.try_into().ok()).into_iter().chain(project.headers("Requires-Python"));
    if let Some(range) = stated.into_iter().find(|range| !DEFAULT.python.satisfies(range)) {
        draft.notes.push(format!(
            "it needs Python `{range}`, and {} is {}: choose another version",
            DEFAULT.port, DEFAULT.python
        ));
    }
    let to_build = build_requirements(project.0).unwrap_or_else(|problem| {
        draft.notes.push(format!("no build requirement was pinned: {}", problem.message));
        Vec::new()
    });
    let listed =
        project.toml("pyproject.toml", &["project", "dependencies"]).and_then(|list| list.try_into().ok());
    let mut to_run = Vec::new();
    for text in listed.unwrap_or_else(|| project.headers("Requires-Dist")) {
        match parse_requirement(&text) {
            Ok(requirement) => to_run.push(requirement),
            Err(error) => draft.notes.push(format!("{error}; it was not pinned")),
        }
    }
    let (to_build, to_run) =
        (pin(cache, &to_build, &mut draft.notes)?, pin(cache, &to_run, &mut draft.notes)?);

    draft.top =
        list("depends", to_build.ports.union(&to_run.ports)) + &list("build-depends", [&*DEFAULT.port]);
    let mut step = requires_key(&to_build.wheels);
    if to_build.wheels.iter().any(|(file, _)| file.starts_with("setuptools_scm-"))
        && name_and_version(&about.version).1.is_some()
    {
        step += &format!("env = {{ SETUPTOOLS_SCM_PRETEND_VERSION = {} }}\n", quoted(&about.version));
    }
    let needed = shipped_with_it(&to_run.wheels);
    draft.tables = format!("\n[[step]]\ndriver = \"wheel\"\n{step}{needed}\n[[output]]\npath = \"*.whl\"\n");
    draft.has_check = project.first_file_ending(&["c", "cc", "cpp", "cxx", "pyx"]).is_some();
    if draft.has_check {
        let run = format!("run = '\"$RUNNER\" \"$PYTHON\" -m loongsmith_imports {}'\n", about.name);
        draft.tables += &format!("\n[[check]]\nname = \"extensions-import\"\npython = true\n{run}");
    } else if project.first_file_ending(&["rs", "go", "f", "f90"]).is_none() {
        draft.tables += "kind = \"data\"\n";
    }
    Ok(draft)
}
