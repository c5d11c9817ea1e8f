//! Ports: finding them and reading them.

mod bazel;
mod environment;
mod format;
mod ladder;
mod meaning;
mod named;
mod parse;
mod stray;
mod values;

use std::{
    fmt,
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, Sha256, files};
use loongsmith_report::{Problem, UnknownName};

pub use bazel::BazelSettings;
pub use format::{
    AbsentExtension, AuditSettings, Check, Driver, ExpectedCrash, Input, Kind, Location, Needs, Origin,
    Output, Patch, Pinned, Recipe, Requirement, Source, Step, SuppliedElsewhere,
};
pub use ladder::{Hardware, Ladder, PortRung};
pub use named::is_licence;
pub use parse::parse;
pub use stray::holds_credentials;
pub use values::{Filled, Inner, Name, Pattern};

use self::stray::Strays;
use crate::tree::{self, Content, Data, Tree};

pub const RECIPE: &str = "port.toml";
const RECIPE_LIMIT: u64 = 1 << 20;

/// The files of `ports/`: path, whether executable, and contents.
static SHIPPED: &[(&str, bool, &[u8])] = include!(concat!(env!("OUT_DIR"), "/ports.rs"));

/// Where a port's files are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Place {
    Shipped(&'static str),
    Folder(PathBuf),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shipped(name) => write!(f, "the shipped port {name}"),
            Self::Folder(dir) => write!(f, "`{}`", dir.display()),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Port {
    pub place: Place,
    pub recipe: Recipe,
    /// The recipe as it was written.
    pub(crate) text: String,
}

fn shipped_names() -> impl Iterator<Item = &'static str> {
    SHIPPED.iter().filter_map(|(path, ..)| path.strip_suffix("/port.toml")).filter(|name| !name.contains('/'))
}

pub fn recipe_in(dir: &Path) -> Option<PathBuf> {
    let exact = Some(dir.join(RECIPE)).filter(|file| file.exists());
    exact.or_else(|| {
        dir.read_dir()
            .ok()?
            .flatten()
            .find(|entry| entry.file_name().eq_ignore_ascii_case(RECIPE))
            .map(|entry| entry.path())
    })
}

impl Place {
    /// `given` is a shipped name, or a folder or its `port.toml`, relative to `base`. A shipped name wins.
    pub fn find(given: &Path, base: &Path) -> Result<Self> {
        let text = given.to_string_lossy();
        if let Some(name) = shipped_names().find(|name| name.eq_ignore_ascii_case(&text)) {
            return Ok(Self::Shipped(name));
        }
        let path = base.join(given);
        let is_recipe =
            path.is_file() && path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(RECIPE));
        let dir = path.parent().filter(|_| is_recipe).unwrap_or(&path);
        if recipe_in(dir).is_some() {
            return Ok(Self::Folder(fs_err::canonicalize(dir)?));
        }
        Err(if path.exists() || text.contains('/') {
            Problem::new(format!("there is no `{RECIPE}` in `{}`", dir.display()))
                .help("name a port's folder, or see `loongsmith list`")
        } else {
            let error = UnknownName::new("port", &text, shipped_names());
            Problem::new(error.to_string()).help(format!("{}, or a folder with a `{RECIPE}`", error.help()))
        })
    }

    pub fn load(self) -> Result<Port> {
        let (text, path) = match &self {
            Self::Shipped(name) => {
                let path = format!("{name}/{RECIPE}");
                let bytes = SHIPPED.iter().find(|file| file.0 == path).map_or(&[][..], |file| file.2);
                (String::from_utf8_lossy(bytes).into_owned(), path)
            }
            Self::Folder(dir) => {
                let file = recipe_in(dir).unwrap_or_else(|| dir.join(RECIPE));
                // Reading a pipe would wait for ever.
                if !file.is_file() {
                    return Err(Problem::new(format!("`{}` is not a file", file.display()))
                        .help("replace it with the port's recipe"));
                }
                (files::read_text(&file, RECIPE_LIMIT)?, file.to_string_lossy().into_owned())
            }
        };
        Ok(Port { place: self, recipe: parse::parse(&text, &path)?, text })
    }
}

impl Port {
    pub fn shipped() -> Result<Vec<Self>> {
        shipped_names().map(|name| Place::Shipped(name).load()).collect()
    }

    /// The recipe's `url` and `git` values, and the defaults of its local options.
    pub(crate) fn locations(&self) -> Vec<String> {
        let strings = named::strings(&self.text).into_iter();
        let urls = strings.filter(|(key, _)| key == "url" || key == "git").map(|(_, url)| url);
        let local = self.recipe.options.values().map(toml::Spanned::get_ref).filter(|option| option.local);
        urls.chain(local.map(|option| option.default.0.clone())).collect()
    }

    /// What a relative path in the recipe starts from.
    pub(crate) fn base(&self) -> &Path {
        match &self.place {
            Place::Shipped(_) => Path::new("."),
            Place::Folder(dir) => dir,
        }
    }

    /// The files of a local source.
    pub(crate) fn folder(&self, path: &Filled, exclude: &[Pattern]) -> Result<Tree> {
        let dir = self.base().join(path.replace('\\', "/"));
        if !dir.is_dir() {
            return Err(Problem::new(format!("the source folder `{}` does not exist", dir.display()))
                .help(format!("mend `path` in {RECIPE}: it is relative to the port's folder")));
        }
        self.read_source(&dir, exclude)
    }

    /// The files of a directory of the user's that is built from.
    pub(crate) fn read_source(&self, dir: &Path, exclude: &[Pattern]) -> Result<Tree> {
        let is_in = |patterns: &[Pattern], path: &Path| patterns.iter().any(|pattern| pattern.matches(path));
        let all = Tree::read(dir, |path| tree::is_not_source(&dir.join(path)) || is_in(exclude, path))?;
        let strays = Strays::of(dir, self.base().starts_with(fs_err::canonicalize(dir)?))?;
        Ok(all.filtered(|path| is_in(&self.recipe.files, path) || !strays.contains(path, Path::new(""))))
    }

    /// The part of [`Self::files`] that the recipe names.
    pub(crate) fn named_files(&self, all: &Tree) -> Result<Tree> {
        let Place::Folder(dir) = &self.place else { return Ok(all.clone()) };
        let file = recipe_in(dir).unwrap_or_default();
        let name = Path::new(file.file_name().unwrap_or_default());
        named::select(all, &self.recipe, name, &self.text, &Strays::of(dir, true)?)
    }

    /// All files in the port's directory, without any source directory among them.
    pub(crate) fn files(&self) -> Result<Tree> {
        let dir = match &self.place {
            Place::Folder(dir) => dir,
            Place::Shipped(name) => {
                let own = SHIPPED.iter().filter_map(|&(path, executable, bytes)| {
                    Some((
                        Path::new(path).strip_prefix(name).ok()?.to_owned(),
                        Content::embedded(bytes, executable),
                    ))
                });
                return Ok(Tree(own.collect()));
            }
        };
        let sources = self.recipe.sources.iter().map(toml::Spanned::get_ref);
        let folders: Vec<_> = sources
            .filter_map(|source| {
                Some((
                    dir.join(source.path.as_ref()?.replace('\\', "/")).canonicalize().ok()?,
                    &source.exclude,
                ))
            })
            .collect();
        let mut tree = Tree::read(dir, |path| {
            let whole = dir.join(path);
            let left_out = |(folder, exclude): &(PathBuf, &Vec<Pattern>)| {
                *folder == whole || (folder == dir && exclude.iter().any(|pattern| pattern.matches(path)))
            };
            tree::is_not_source(&whole) || folders.iter().any(left_out)
        })?;
        // Results and releases go by the recipe's text, even if it is a link or a source's `exclude` names it.
        if let Some(file) = recipe_in(dir) {
            let name = PathBuf::from(file.file_name().unwrap_or_default());
            if !matches!(tree.0.get(&name), Some(Content::File { .. })) {
                let sha256 = Sha256::of_file(&file)?;
                tree.0.insert(name, Content::File { data: Data::OnDisk(file), sha256, executable: false });
            }
        }
        Ok(tree)
    }
}
