//! `init`: a first `port.toml` for a source tree. What it had to guess, it says.

mod about;
mod cargo;
mod debian;
mod origin;
mod pins;
mod python;
mod system;

use std::path::{Path, PathBuf};

use loongsmith_base::{Cache, Result, files};
use loongsmith_report::Problem;
use serde::Serialize;

use self::{about::About, origin::Origin};
use crate::port::{self, RECIPE};

/// No file that describes a project is larger.
const MAX_TEXT_SIZE: u64 = 16 << 20;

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

/// A source tree, as far as `init` reads it.
struct Project<'a>(&'a Path);

impl Project<'_> {
    fn has(&self, file: &str) -> bool {
        self.0.join(file).is_file()
    }

    /// A file that is missing or unreadable says nothing.
    fn text(&self, file: impl AsRef<Path>) -> String {
        let path = self.0.join(file);
        path.is_file().then(|| files::read_lossy(&path, MAX_TEXT_SIZE).ok()).flatten().unwrap_or_default()
    }

    fn toml(&self, file: impl AsRef<Path>, keys: &[&str]) -> Option<toml::Value> {
        let top = toml::Value::Table(self.text(file).parse().ok()?);
        keys.iter().try_fold(&top, |value, key| value.get(key)).cloned()
    }

    /// The first files, by their paths from the top.
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let walk = walkdir::WalkDir::new(self.0).min_depth(1).sort_by_file_name().into_iter();
        let entries =
            walk.filter_entry(|entry| !crate::tree::is_not_source(entry.path())).flatten().take(100_000);
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.filter_map(|entry| Some(entry.path().strip_prefix(self.0).ok()?.to_owned()))
    }

    fn first_file_ending(&self, endings: &[&str]) -> Option<PathBuf> {
        self.files()
            .find(|path| path.extension().is_some_and(|own| endings.iter().any(|ending| own == *ending)))
    }
}

/// The parts of the recipe that follow from the build system.
#[derive(Default)]
struct Draft {
    /// Keys of the top level, each with its line's end.
    top: String,
    /// Steps, outputs and checks.
    tables: String,
    has_check: bool,
    notes: Vec<String>,
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// A line of the recipe, or nothing for an empty list.
fn list<T: AsRef<str>>(key: &str, items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| quoted(item.as_ref())).collect();
    if items.is_empty() { String::new() } else { format!("{key} = [{}]\n", items.join(", ")) }
}

const EXAMPLE_CHECK: &str = r#"
# [[check]]
# name = "works"
# run = '"$RUNNER" "$PREFIX/bin/PROGRAM" --version'
"#;

fn refuse_to_replace(dir: &Path) -> Result<()> {
    port::recipe_in(dir).map_or(Ok(()), |file| {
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
    let origin = Origin::get(cache, source, out, scratch.path())?;
    let project = Project(&origin.tree);
    let (system, others) = system::detect(&project, asked.or(origin.system), source)?;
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
    port::parse(&text, RECIPE)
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
