//! Ports: finding them and reading them.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use loongsmith_base::{
    Result, Sha256, files,
    tree::{self, Content, Tree},
};
use loongsmith_report::{Problem, UnknownName};

use crate::{document::Document, format::Recipe, named, stray::Strays, validate::parse, values::Pattern};

pub const RECIPE: &str = "port.toml";
const MAX_RECIPE_SIZE: u64 = 1 << 20;

/// The files of `ports/`: path, whether executable, and contents.
static SHIPPED: &[(&str, bool, &[u8])] = include!(concat!(env!("OUT_DIR"), "/ports.rs"));

/// Where a port's files are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PortPath {
    Shipped(&'static str),
    Directory(PathBuf),
}

impl fmt::Display for PortPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shipped(name) => write!(f, "the shipped port {name}"),
            Self::Directory(dir) => write!(f, "`{}`", dir.display()),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Port {
    pub path: PortPath,
    pub recipe: Recipe,
    pub document: Document,
}

fn shipped_names() -> impl Iterator<Item = &'static str> {
    SHIPPED.iter().filter_map(|(path, ..)| path.strip_suffix("/port.toml")).filter(|name| !name.contains('/'))
}

/// Of all files of all shipped ports.
pub fn shipped_checksum() -> Sha256 {
    let line = |(path, is_executable, bytes): &(&str, bool, &[u8])| {
        format!("{path} {is_executable} {}\n", Sha256::of(bytes))
    };
    Sha256::of(SHIPPED.iter().map(line).collect::<String>())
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

/// In front of a name, it means the shipped port whatever the directory holds.
const SHIPPED_MARK: &str = "shipped:";
/// These names always mean the shipped port. Any other yields to a user's directory, so that shipping a new port never
/// changes what an existing command or recipe builds.
#[rustfmt::skip]
const RESERVED: [&str; 20] = [
    "cpython", "grpcio", "h5py", "hdf5", "libstdcxx", "llvm-offload", "micropython", "ml-dtypes", "numpy", "openblas",
    "openmp-offload", "optree", "rocm-device-libs", "rocr", "tensorflow", "tensorflow-deps", "tensorflow-pure", "tflite",
    "tflite-runtime", "typing-extensions",
];

impl PortPath {
    /// What names this shipped port from any directory.
    pub fn argument_for(name: &str) -> PathBuf {
        if RESERVED.contains(&name) { name.into() } else { format!("{SHIPPED_MARK}{name}").into() }
    }

    /// `given` is a shipped name, or a directory or its `port.toml`, relative to `base`.
    pub fn find(given: &Path, base: &Path) -> Result<Self> {
        let (text, path) = (given.to_string_lossy(), base.join(given));
        let (is_marked, bare) = text.strip_prefix(SHIPPED_MARK).map_or((false, &*text), |name| (true, name));
        if let Some(name) = shipped_names().find(|name| name.eq_ignore_ascii_case(bare))
            && (is_marked || RESERVED.contains(&name) || recipe_in(&path).is_none())
        {
            return Ok(Self::Shipped(name));
        }
        let is_recipe =
            path.is_file() && path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(RECIPE));
        let dir = path.parent().filter(|_| is_recipe).unwrap_or(&path);
        if recipe_in(dir).is_some() {
            return Ok(Self::Directory(fs_err::canonicalize(dir)?));
        }
        Err(if path.exists() || text.contains('/') {
            Problem::new(format!("there is no `{RECIPE}` in `{}`", dir.display()))
                .help("name a port's directory, or see `loongsmith list`")
        } else {
            let error = UnknownName::new("port", &text, shipped_names());
            Problem::new(error.to_string())
                .help(format!("{}, or a directory with a `{RECIPE}`", error.help()))
        })
    }

    pub fn load(self) -> Result<Port> {
        let (text, path) = match &self {
            Self::Shipped(name) => {
                let path = format!("{name}/{RECIPE}");
                let bytes = SHIPPED.iter().find(|file| file.0 == path).map_or(&[][..], |file| file.2);
                (String::from_utf8_lossy(bytes).into_owned(), path)
            }
            Self::Directory(dir) => {
                let file = recipe_in(dir).unwrap_or_else(|| dir.join(RECIPE));
                // Reading a pipe would wait for ever.
                if !file.is_file() {
                    return Err(Problem::new(format!("`{}` is not a file", file.display()))
                        .help("replace it with the port's recipe"));
                }
                (files::read_text(&file, MAX_RECIPE_SIZE)?, file.to_string_lossy().into_owned())
            }
        };
        let document = Document::new(&text, &path);
        Ok(Port { path: self, recipe: parse(&document)?, document })
    }
}

impl Port {
    pub fn shipped() -> Result<Vec<Self>> {
        shipped_names().map(|name| PortPath::Shipped(name).load()).collect()
    }

    /// The recipe's `url` and `git` values, and the defaults of its local options.
    pub fn locations(&self) -> Vec<String> {
        let strings = named::strings(&self.document.text).into_iter();
        let urls = strings.filter(|(key, _)| key == "url" || key == "git").map(|(_, url)| url);
        let local = self.recipe.options.values().map(toml::Spanned::get_ref).filter(|option| option.local);
        urls.chain(local.map(|option| option.default.0.clone())).collect()
    }

    /// What a relative path in the recipe starts from.
    pub fn base(&self) -> &Path {
        match &self.path {
            PortPath::Shipped(_) => Path::new("."),
            PortPath::Directory(dir) => dir,
        }
    }

    /// A path that the recipe gives, on this machine.
    pub fn resolve(&self, path: &str) -> PathBuf {
        self.base().join(path.replace('\\', "/"))
    }

    /// The files of a `[[source]]` with a `path`.
    pub fn local_source(&self, path: &str, exclude: &[Pattern]) -> Result<Tree> {
        if matches!(self.path, PortPath::Shipped(_)) {
            let files = self.files()?.0.into_iter();
            let inside =
                files.filter_map(|(file, content)| Some((file.strip_prefix(path).ok()?.to_owned(), content)));
            return Ok(Tree(inside.filter(|(file, _)| file != Path::new("")).collect()));
        }
        let dir = self.resolve(path);
        if !dir.is_dir() {
            return Err(Problem::new(format!("the source directory `{}` does not exist", dir.display()))
                .help(format!("fix `path` in {RECIPE}: it is relative to the port's directory")));
        }
        self.read_source(&dir, exclude)
    }

    /// The files of a directory of the user's that is built from.
    pub fn read_source(&self, dir: &Path, exclude: &[Pattern]) -> Result<Tree> {
        let is_in = |patterns: &[Pattern], path: &Path| patterns.iter().any(|pattern| pattern.matches(path));
        let all = Tree::read(dir, |path| tree::is_not_source(&dir.join(path)) || is_in(exclude, path))?;
        let strays = self.strays_of(dir)?;
        Ok(all.filtered(|path| is_in(&self.recipe.files, path) || !strays.contains(path, Path::new(""))))
    }

    fn strays_of(&self, dir: &Path) -> Result<Strays> {
        Strays::of(dir, self.base().starts_with(fs_err::canonicalize(dir)?))
    }

    /// The first of these files of the user's `dir` that holds a private key or a token, unless `files` lists it.
    pub fn find_key(&self, dir: &str, files: &Tree) -> Result<Option<PathBuf>> {
        if matches!(self.path, PortPath::Shipped(_)) {
            return Ok(None);
        }
        let dir = self.resolve(dir);
        let strays = self.strays_of(&dir)?;
        for path in files.0.keys().filter(|path| !self.recipe.files.iter().any(|listed| listed.matches(path)))
        {
            if files.file(path)?.is_some_and(|contents| strays.holds_key(path, &contents)) {
                return Ok(Some(dir.join(path).components().collect()));
            }
        }
        Ok(None)
    }

    /// The part of [`Self::files`] that the recipe names.
    pub fn named_files(&self, all: &Tree) -> Result<Tree> {
        let PortPath::Directory(dir) = &self.path else { return Ok(all.clone()) };
        let file = recipe_in(dir).unwrap_or_default();
        let name = Path::new(file.file_name().unwrap_or_default());
        named::select(all, &self.recipe, name, &self.document.text, &Strays::of(dir, true)?)
    }

    /// All files in the port's directory, without any source directory among them.
    pub fn files(&self) -> Result<Tree> {
        let dir = match &self.path {
            PortPath::Directory(dir) => dir,
            PortPath::Shipped(name) => {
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
        let sources: Vec<_> = sources
            .filter_map(|source| {
                Some((self.resolve(source.path.as_ref()?).canonicalize().ok()?, &source.exclude))
            })
            .collect();
        let mut tree = Tree::read(dir, |path| {
            let whole = dir.join(path);
            let left_out = |(directory, exclude): &(PathBuf, &Vec<Pattern>)| {
                *directory == whole
                    || (directory == dir && exclude.iter().any(|pattern| pattern.matches(path)))
            };
            tree::is_not_source(&whole) || sources.iter().any(left_out)
        })?;
        // Results and releases go by the recipe's text, even if it is a link or a source's `exclude` names it.
        if let Some(file) = recipe_in(dir) {
            let name = PathBuf::from(file.file_name().unwrap_or_default());
            if !matches!(tree.0.get(&name), Some(Content::File { .. })) {
                tree.0.insert(name, Content::of_file(&file)?);
            }
        }
        Ok(tree)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_ports_name_all_of_their_files() {
        for port in Port::shipped().unwrap() {
            let all = port.files().unwrap();
            let named =
                named::select(&all, &port.recipe, RECIPE.as_ref(), &port.document.text, &Strays::default());
            let named = named.unwrap();
            let sources: Vec<_> =
                port.recipe.sources.iter().filter_map(|source| source.get_ref().path.as_ref()).collect();
            let is_named = |path: &PathBuf| {
                named.0.contains_key(path) || sources.iter().any(|dir| path.starts_with(dir))
            };
            let lost: Vec<_> = all.0.keys().filter(|path| !is_named(path)).collect();
            assert!(lost.is_empty(), "{}: {lost:?}", port.path);
        }
    }
}
