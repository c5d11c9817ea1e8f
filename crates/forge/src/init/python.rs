//! A Python project: its newest source distribution, and a recipe with pinned requirements.

use std::path::Path;

use loongsmith_base::{Cache, Result, Sha256};
use loongsmith_report::Problem;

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
    python::project_of,
};

/// The wheel driver puts these on the path.
const FROM_THE_TOOLCHAIN: [&str; 3] = ["cmake", "ninja", "patchelf"];

/// The folder of the tree that gets the pure wheels which the project needs to run. The dot hides it from backends.
const NEEDED: &str = ".needed-wheels";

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
pub fn origin(cache: &Cache, wanted: &str, scratch: &Path) -> Result<Origin> {
    let (project, version) =
        wanted.split_once("==").map_or((wanted, None), |(name, at)| (name.trim(), Some(at.trim())));
    if project.is_empty() || project_of(project).1.len() != project.len() {
        return Err(Problem::new(format!("`{wanted}` is not a Python project"))
            .help("write `pypi:NAME` or `pypi:NAME==VERSION`"));
    }
    cache.go_online(&format!("the project {project}"))?;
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
    let name = pypi::download(cache, project, choose, &file)?;
    let origin =
        Origin::archive(cache, &file, &name, &format!("pypi = {}", quoted(&normalised(project))), scratch)?;
    Ok(Origin { system: system::named("wheel").ok(), ..origin })
}

/// The wheels of these requirements and all that they need. pip runs nothing of theirs: it takes only wheels.
fn pinned(cache: &Cache, requirements: &[String], notes: &mut Vec<String>) -> Result<Vec<(String, Sha256)>> {
    if requirements.is_empty() {
        return Ok(Vec::new());
    }
    let is_odd =
        |one: &&String| one.contains(['@', '/']) || !one.starts_with(|c: char| c.is_ascii_alphanumeric());
    if let Some(odd) = requirements.iter().find(is_odd) {
        notes.push(format!(
            "`{odd}` does not name a project of an index, so nothing was pinned: add it to port.toml yourself"
        ));
        return Ok(Vec::new());
    }
    cache.go_online("the project's requirements")?;
    let (step, scratch) = (cache.step("pin the project's requirements"), cache.scratch()?);
    let mut words =
        vec!["download", "--quiet", "--only-binary=:all:", "--python-version=3.13", "--implementation=py"];
    words.extend(["--abi=none", "--platform=any", "--dest", loongsmith_base::shell::text(scratch.path())?]);
    words.extend(requirements.iter().map(String::as_str));
    if let Err(problem) = pypi::pip(cache, &words, "pip found no pure wheels for them") {
        let needed = requirements.join("`, `");
        notes.push(format!(
            "`{needed}` could not be pinned; one with native code needs a port in `depends`\n{problem}"
        ));
        return Ok(Vec::new());
    }
    let mut rows = Vec::new();
    for entry in fs_err::read_dir(scratch.path())?.flatten() {
        let (name, sum) = (entry.file_name().to_string_lossy().into_owned(), Sha256::of_file(&entry.path())?);
        cache.store().admit(&entry.path(), &sum, &name)?;
        rows.push((name, sum));
    }
    rows.sort();
    step.finish();
    Ok(rows)
}

fn requires_key(wheels: &[(String, Sha256)]) -> String {
    let row =
        |(name, sum): &(String, Sha256)| format!("    {{ file = {}, sha256 = \"{sum}\" }},\n", quoted(name));
    if wheels.is_empty() {
        String::new()
    } else {
        format!("requires = [\n{}]\n", String::from_iter(wheels.iter().map(row)))
    }
}

/// Tables that put these wheels beside the port's own, so that checks, `run` and the release all have them.
fn shipped_with_it(wheels: &[(String, Sha256)]) -> String {
    let source = |(name, sum): &(String, Sha256)| {
        let project = quoted(&normalised(name.split('-').next().unwrap_or_default()));
        format!(
            "\n[[source]]\npypi = {project}\nfile = {}\nsha256 = \"{sum}\"\nunpack = false\ninto = \"{NEEDED}\"\n",
            quoted(name)
        )
    };
    let step = format!(
        "\n[[step]]\nname = \"add the wheels that it needs to run\"\ndriver = \"script\"\nrun = 'cp {NEEDED}/*.whl \"$PREFIX\"'\n"
    );
    wheels.iter().map(source).chain((!wheels.is_empty()).then_some(step)).collect()
}

pub fn draft(cache: &Cache, project: &Project, about: &About) -> Result<Draft> {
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
    let mut step = requires_key(&pinned(cache, &to_build, &mut draft.notes)?);
    if to_build.iter().any(|one| project_of(one).0 == "setuptools-scm")
        && name_and_version(&about.version).1.is_some()
    {
        step += &format!("env = {{ SETUPTOOLS_SCM_PRETEND_VERSION = {} }}\n", quoted(&about.version));
    }
    let needed = shipped_with_it(&pinned(cache, &to_run, &mut draft.notes)?);
    draft.tables = format!("\n[[step]]\ndriver = \"wheel\"\n{step}{needed}\n[[output]]\npath = \"*.whl\"\n");
    draft.has_check = project.first_file_ending(&["c", "cc", "cpp", "cxx", "pyx"]).is_some();
    if draft.has_check {
        let run = IMPORTS.replace("NAME", &about.name);
        draft.tables += &format!("\n[[check]]\nname = \"extensions-import\"\npython = true\n{run}");
    } else if project.first_file_ending(&["rs", "go", "f", "f90"]).is_none() {
        draft.tables += "kind = \"data\"\n";
    }
    Ok(draft)
}
