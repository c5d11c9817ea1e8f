//! `init`: a first `port.toml` for a source tree. What it had to guess, it says.

mod about;
mod cargo;
mod debian;
mod draft;
mod locate;
mod origin;
mod pins;
mod project;
mod python;
mod system;

use std::path::Path;

use loongsmith_base::{Cache, Result, files};
use loongsmith_recipe::{Document, RECIPE, parse, recipe_in};
use loongsmith_report::Problem;
use serde::Serialize;

use self::{
    about::About,
    draft::{list, quoted},
    project::Project,
};

#[derive(Debug, Serialize)]
pub struct NewPort {
    /// The port's directory.
    pub path: String,
    pub name: String,
    pub version: String,
    pub licence: String,
    pub driver: &'static str,
    /// What the user should look at.
    pub notes: Vec<String>,
}

const EXAMPLE_CHECK: &str = r#"
# [[check]]
# name = "works"
# run = '"$RUNNER" "$PREFIX/bin/PROGRAM" --version'
"#;

fn refuse_to_replace(dir: &Path) -> Result<()> {
    recipe_in(dir).map_or(Ok(()), |file| {
        Err(Problem::new(format!("`{}` is there already", file.display()))
            .help("edit or remove it, or name another directory with `--out`"))
    })
}

/// `source` is a directory, an archive, `pypi:NAME`, `debian:NAME` or a URL. `driver` overrules what is detected.
pub fn init(cache: &Cache, source: &Path, out: Option<&Path>, driver: Option<&str>) -> Result<NewPort> {
    let is_new = out.is_some_and(|out| !out.exists());
    write_port(cache, source, out, driver).inspect_err(|_| {
        // This removes only an empty directory.
        if is_new && let Some(out) = out {
            let _ = std::fs::remove_dir(out);
        }
    })
}

fn write_port(cache: &Cache, source: &Path, out: Option<&Path>, driver: Option<&str>) -> Result<NewPort> {
    let asked = driver.map(system::named).transpose()?;
    refuse_to_replace(out.unwrap_or(source))?;
    let scratch = cache.scratch()?;
    let origin = locate::locate(cache, source, out, scratch.path())?;
    let project = Project(&origin.tree);
    let (system, others) =
        system::detect(&project, asked.or(origin.driver.map(system::named).transpose()?), source)?;
    let about = About::find(&project, &origin);
    let dir = out.or(origin.is_local.then_some(source)).unwrap_or(Path::new(&about.name));
    refuse_to_replace(dir)?;

    let draft = (system.draft)(cache, &project, &about)?;
    let mut notes = [origin.notes, about.notes.clone(), draft.notes].concat();
    if !others.is_empty() {
        notes
            .push(format!("the source can also be built with `--driver {}`", others.join("` or `--driver ")));
    }
    if origin.is_local
        && let Some(object) = project.first_file_ending(&["o"])
    {
        notes.push(format!(
            "`{}` may be left from another build: clean the directory first",
            object.display()
        ));
    }
    if !draft.has_check {
        notes.push("it has no check yet, so nothing shows that it works: fill in the `[[check]]`".to_owned());
    }
    let text = format!(
        "format = 1\nname = {}\nversion = {}\nlicence = {}\n{}{}\n{}{}{}",
        quoted(&about.name),
        quoted(&about.version),
        quoted(&about.licence),
        list("packages", &origin.packages),
        draft.top,
        origin.tables,
        draft.tables,
        if draft.has_check { "" } else { EXAMPLE_CHECK },
    );
    parse(&Document::new(&text, RECIPE))
        .map_err(|problem| problem.during("no valid recipe can be made of this source"))?;
    files::write(&dir.join(RECIPE), text)?;
    let About { name, version, licence, .. } = about.clone();
    Ok(NewPort {
        path: dir.to_string_lossy().into_owned(),
        name,
        version,
        licence,
        driver: system.driver,
        notes,
    })
}
