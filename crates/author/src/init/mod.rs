//! `init`: a first `port.toml` for a source tree. What it had to guess, it says.

mod about;
mod cargo;
mod debian;
mod draft;
mod locate;
mod npm;
mod origin;
mod pins;
mod project;
mod python;
mod suite;
mod system;
mod text;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use loongsmith_base::{Cache, Result, files};
use loongsmith_recipe::{Document, RECIPE, parse, recipe_in};
use loongsmith_report::Problem;
use serde::Serialize;

pub use self::about::licence_of;
use self::{
    about::About,
    origin::Origin,
    project::Project,
    text::{list, quoted},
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

/// With the port itself.
const MAX_LIBRARIES: usize = 16;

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

/// `source` is a directory, an archive, a registry's `KIND:NAME` or a URL. `driver` overrules what is detected.
pub fn init(cache: &Cache, source: &Path, out: Option<&Path>, driver: Option<&str>) -> Result<NewPort> {
    let is_new = out.is_some_and(|out| !out.exists());
    Writer::default().write_port(cache, source, out, driver).inspect_err(|_| {
        // This removes only an empty directory.
        if is_new && let Some(out) = out {
            let _ = std::fs::remove_dir(out);
        }
    })
}

/// Writes a port, and one in its `deps` for each library of Debian's that it needs.
#[derive(Default)]
struct Writer {
    sources: debian::Sources,
    /// That `deps`, once the first port's directory is known.
    deps: Option<PathBuf>,
    /// Whether each library that has been started has its port. One that is being written has none yet.
    libraries: BTreeMap<String, bool>,
}

impl Writer {
    /// Returns how the port in `dir` names each library that has a port.
    fn write_libraries(
        &mut self,
        cache: &Cache,
        origin: &Origin,
        dir: &Path,
        notes: &mut Vec<String>,
    ) -> Vec<String> {
        let start = if self.deps.is_none() { "deps" } else { ".." };
        let deps = self.deps.get_or_insert_with(|| dir.join("deps")).clone();
        for name in &origin.libraries {
            if self.libraries.contains_key(name) {
                continue;
            }
            if self.libraries.len() >= MAX_LIBRARIES {
                notes.push(format!("{name} has no port, since {MAX_LIBRARIES} libraries have one already: if it is needed, use `init` on it"));
                continue;
            }
            self.libraries.insert(name.clone(), false);
            match self.write_port(cache, Path::new(&format!("debian:{name}")), Some(&deps.join(name)), None) {
                Ok(port) => {
                    self.libraries.insert(name.clone(), true);
                    notes.push(format!(
                        "the library {name} {} has a port of its own, in `{}`",
                        port.version, port.path
                    ));
                    notes.extend(port.notes.into_iter().filter(|note| note.starts_with("the library ")));
                }
                Err(problem) => notes.push(format!("the library {name} has no port: {}", problem.message)),
            }
        }
        let written = origin.libraries.iter().filter(|name| self.libraries.get(*name) == Some(&true));
        written.map(|name| format!("{start}/{name}")).collect()
    }

    fn write_port(
        &mut self,
        cache: &Cache,
        source: &Path,
        out: Option<&Path>,
        driver: Option<&str>,
    ) -> Result<NewPort> {
        let (asked, is_library) = (driver.map(system::named).transpose()?, self.deps.is_some());
        refuse_to_replace(out.unwrap_or(source))?;
        let scratch = cache.scratch()?;
        let mut origin = locate::locate(cache, &self.sources, source, out, scratch.path())?;
        let known_suite = origin.suite.take();
        let project = Project(&origin.tree);
        let (system, others) =
            system::detect(&project, asked.or(origin.driver.map(system::named).transpose()?), source)?;
        let about = About::find(&project, &origin);
        let dir = out.or(origin.is_local.then_some(source)).unwrap_or(Path::new(&about.name));
        refuse_to_replace(dir)?;

        let draft = (system.draft)(cache, &project, &about, &origin.args)?;
        let mut notes = [&origin.notes[..], &about.notes, &draft.notes].concat();
        if !others.is_empty() {
            notes.push(format!(
                "the source can also be built with `--driver {}`",
                others.join("` or `--driver ")
            ));
        }
        if origin.is_local
            && let Some(object) = project.first_file_ending(&["o"])
        {
            notes.push(format!(
                "`{}` may be left from another build: clean the directory first",
                object.display()
            ));
        }
        // A library is checked through the program that uses it.
        let suite = known_suite.or(draft.suite).filter(|_| !is_library);
        let check = match &suite {
            Some(suite) => suite.table(),
            None if draft.has_check => String::new(),
            None => {
                notes.push(
                    "it has no check yet, so nothing shows that it works: fill in the `[[check]]`".to_owned(),
                );
                EXAMPLE_CHECK.to_owned()
            }
        };
        self.libraries.entry(origin.name.clone()).or_default();
        let depends =
            [origin.depends.clone(), self.write_libraries(cache, &origin, dir, &mut notes)].concat();
        // A Python package or an add-on has its own.
        let top = [
            list("packages", &origin.packages),
            list("depends", depends),
            list("build-depends", &origin.build_depends),
        ];
        let top = top
            .into_iter()
            .filter(|line| !draft.top.lines().any(|own| own.split(' ').next() == line.split(' ').next()));
        let text = format!(
            "format = 1\nname = {}\nversion = {}\nlicence = {}\n{}{}\n{}{}{check}",
            quoted(&about.name),
            quoted(&about.version),
            quoted(&about.licence),
            String::from_iter(top),
            draft.top,
            origin.tables,
            draft.tables,
        );
        parse(&Document::new(&text, RECIPE))
            .map_err(|problem| problem.during("no valid recipe can be made of this source"))?;
        for (name, contents) in draft.files.iter().filter(|(name, _)| !dir.join(name).exists()) {
            files::write(&dir.join(name), contents)?;
        }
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
}
