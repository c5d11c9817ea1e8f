//! A Python project: its newest source distribution, and a recipe with pinned requirements.

use std::path::Path;

use loongsmith_report::Problem;
use loongsmith_toolchain::{Home, Result, Sha256};

use super::{
    Draft, Project,
    about::{About, name_and_version},
    list,
    origin::{Origin, stem},
    quoted, system,
};
use crate::{
    fetch::pypi::{self, Listed, normalised},
    port::{Driver, Port},
};

/// The wheel driver puts these on the path.
const FROM_THE_TOOLCHAIN: [&str; 3] = ["cmake", "ninja", "patchelf"];

/// Many projects fall back to plain Python, without failing, when their extension does not compile.
const IMPORTS: &str = r#"run = '''
"$RUNNER" "$PYTHON" - <<'END'
import importlib, importlib.metadata
files = [str(file) for file in importlib.metadata.files("NAME")]
extensions = [file for file in files if ".cpython-" in file and file.endswith(".so") or file.endswith(".abi3.so")]
assert extensions, "the wheel has no extension"
for file in extensions:
    importlib.import_module(file.split(".")[0].replace("/", "."))
END
'''
"#;

/// `wanted` is `NAME` or `NAME==VERSION`.
pub fn origin(home: &Home, wanted: &str, scratch: &Path) -> Result<Origin> {
    let (project, version) =
        wanted.split_once("==").map_or((wanted, None), |(name, at)| (name.trim(), Some(at.trim())));
    if project.is_empty() || project_of(project).1.len() != project.len() {
        return Err(Problem::new(format!("`{wanted}` is not a Python project"))
            .help("write `pypi:NAME` or `pypi:NAME==VERSION`"));
    }
    home.go_online(&format!("the project {project}"))?;
    // Only final releases have a version of numbers alone, or one that ends in `postN`.
    let rank = |listed: &Listed| {
        let (name, own) = stem(&listed.file)?
            .rsplit_once('-')
            .filter(|(name, _)| normalised(name) == normalised(project))?;
        let numbers = own.split('.').map(|part| part.trim_start_matches("post").parse::<u64>().ok());
        match version {
            Some(version) => (own == version && !name.is_empty()).then(Vec::new),
            None => numbers.collect::<Option<Vec<_>>>().filter(|_| !listed.is_yanked),
        }
    };
    let choose = |all: Vec<Listed>| {
        all.into_iter().filter(|listed| rank(listed).is_some()).max_by_key(rank).ok_or_else(|| {
            Problem::new(format!("your package index has no source distribution of `{wanted}`"))
                .help("check the name and version; a project that publishes only wheels needs its git URL")
        })
    };
    let file = scratch.join("download");
    let name = pypi::download(home, project, choose, &file)?;
    let origin =
        Origin::archive(home, &file, &name, &format!("pypi = {}", quoted(&normalised(project))), scratch)?;
    Ok(Origin { system: system::named("wheel").ok(), ..origin })
}

/// The project that a requirement names: normalised, and as written.
fn project_of(requirement: &str) -> (String, &str) {
    let end = requirement.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let written = &requirement[..end.unwrap_or(requirement.len())];
    (normalised(written), written)
}

/// The `requires` key for these requirements and all that they need. pip runs nothing of theirs: it takes only wheels.
fn pinned(home: &Home, requirements: &[String], notes: &mut Vec<String>) -> Result<String> {
    if requirements.is_empty() {
        return Ok(String::new());
    }
    let is_odd =
        |one: &&String| one.contains(['@', '/']) || !one.starts_with(|c: char| c.is_ascii_alphanumeric());
    if let Some(odd) = requirements.iter().find(is_odd) {
        notes.push(format!(
            "`{odd}` does not name a project of an index, so nothing was pinned: fill in `requires`"
        ));
        return Ok(String::new());
    }
    home.go_online("the project's requirements")?;
    let (step, scratch) = (home.step("pin the project's requirements"), home.scratch()?);
    let mut words =
        vec!["download", "--quiet", "--only-binary=:all:", "--python-version=3.13", "--implementation=py"];
    words.extend([
        "--abi=none",
        "--platform=any",
        "--dest",
        loongsmith_toolchain::shell::text(scratch.path())?,
    ]);
    words.extend(requirements.iter().map(String::as_str));
    if let Err(problem) = pypi::pip(home, &words, "pip found no pure wheels for them") {
        let needed = requirements.join("`, `");
        notes.push(format!(
            "`{needed}` could not be pinned; one with native code needs a port in `depends`\n{problem}"
        ));
        return Ok(String::new());
    }
    let mut rows = Vec::new();
    for entry in fs_err::read_dir(scratch.path())?.flatten() {
        let (name, sum) = (entry.file_name().to_string_lossy().into_owned(), Sha256::of_file(&entry.path())?);
        home.store().admit(&entry.path(), &sum, &name)?;
        rows.push(format!("    {{ file = {}, sha256 = \"{sum}\" }},\n", quoted(&name)));
    }
    rows.sort();
    step.finish();
    Ok(if rows.is_empty() { String::new() } else { format!("requires = [\n{}]\n", rows.concat()) })
}

pub fn draft(home: &Home, project: &Project, about: &About) -> Result<Draft> {
    let listed = |keys: &[&str]| project.toml("pyproject.toml", keys)?.try_into::<Vec<String>>().ok();
    let mut to_build = listed(&["build-system", "requires"]).unwrap_or_else(|| vec!["setuptools".to_owned()]);
    let mut to_run = listed(&["project", "dependencies"]).unwrap_or_else(|| project.headers("Requires-Dist"));
    to_run.retain(|one| !one.contains("extra =="));

    // What has native code cannot come from the index, but a shipped port may make it.
    let mut depends = Vec::new();
    for port in Port::shipped()? {
        let is_wheel = port.recipe.steps.iter().any(|step| step.get_ref().driver == Driver::Wheel);
        let name = port.recipe.name.to_string();
        if is_wheel && to_build.iter().chain(&to_run).any(|one| project_of(one).0 == name) {
            depends.push(name);
        }
    }
    for requirements in [&mut to_build, &mut to_run] {
        requirements.retain(|one| {
            !depends.contains(&project_of(one).0) && !FROM_THE_TOOLCHAIN.contains(&&*project_of(one).0)
        });
    }

    let mut draft =
        Draft { top: list("depends", depends) + &list("build-depends", ["cpython"]), ..Draft::default() };
    let mut step = pinned(home, &to_build, &mut draft.notes)?;
    if to_build.iter().any(|one| project_of(one).0 == "setuptools-scm")
        && name_and_version(&about.version).1.is_some()
    {
        step += &format!("env = {{ SETUPTOOLS_SCM_PRETEND_VERSION = {} }}\n", quoted(&about.version));
    }
    draft.tables = format!("\n[[step]]\ndriver = \"wheel\"\n{step}\n[[output]]\npath = \"*.whl\"\n");
    draft.has_check = project.first_file_ending(&["c", "cc", "cpp", "cxx", "pyx"]).is_some();
    if draft.has_check {
        let requires = pinned(home, &to_run, &mut draft.notes)?;
        let run = IMPORTS.replace("NAME", &about.name);
        draft.tables += &format!("\n[[check]]\nname = \"extensions-import\"\npython = true\n{requires}{run}");
    }
    Ok(draft)
}
