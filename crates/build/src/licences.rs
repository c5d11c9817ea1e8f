//! Collecting the licence texts of all that went into a port.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use loongsmith_archive::unpack_some;
use loongsmith_base::{Result, files, tree};
use loongsmith_recipe::{Origin, is_licence};
use loongsmith_toolchain::{Package, Toolchain};
use serde::{Deserialize, Serialize};

use crate::unit::Unit;

const COMMON: &str = "/usr/share/common-licenses/";

/// The paths of the files below `dir` that are wanted. A link counts if it stays inside.
fn texts(dir: &Path, wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(dir).sort_by_file_name().into_iter().flatten();
    let paths = entries.filter_map(|entry| Some(entry.path().strip_prefix(dir).ok()?.to_owned()));
    paths.filter(|path| wanted(path) && tree::inside(dir, path).is_ok_and(|file| file.is_file())).collect()
}

pub(crate) fn has_licence_text(dir: &Path) -> bool {
    !texts(dir, is_licence).is_empty()
}

/// The Debian packages whose headers and static libraries can end up in target code. A built sysroot replaces two.
pub fn is_linked(package: &Package, has_built_sysroot: bool) -> bool {
    if has_built_sysroot && ["libc6-dev", "libstdc++"].iter().any(|start| package.name.starts_with(start)) {
        return false;
    }
    package.name.ends_with("-dev-loong64-cross")
        || (package.architecture == "loong64" && package.name.ends_with("-dev"))
}

/// A crate or module that a lock file pins.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Component {
    /// The type of its package URL, such as `cargo`.
    pub kind: String,
    pub name: String,
    pub version: String,
    pub licence: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Licences {
    /// The names of the texts, by what they cover.
    pub found: BTreeMap<String, Vec<String>>,
    pub missing: Vec<String>,
    pub components: Vec<Component>,
}

/// Copies texts into a directory, and keeps the list.
pub(crate) struct Collector {
    dir: PathBuf,
    pub licences: Licences,
}

impl Collector {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, licences: Licences::default() }
    }

    /// `files` are the texts on disk, each with the name for its copy.
    fn add(&mut self, what: String, files: Vec<(PathBuf, PathBuf)>) -> Result<()> {
        if files.is_empty() && !self.licences.missing.contains(&what) {
            self.licences.missing.push(what.clone());
        }
        for (original, name) in files {
            files::write(&self.dir.join(&name), fs_err::read(original)?)?;
            let (list, name) =
                (self.licences.found.entry(what.clone()).or_default(), name.to_string_lossy().into_owned());
            if !list.contains(&name) {
                list.push(name);
            }
        }
        Ok(())
    }

    pub fn add_component(&mut self, component: Component) {
        if !self.licences.components.contains(&component) {
            self.licences.components.push(component);
        }
    }

    pub fn sources(&mut self, unit: &Unit, source: &Path) -> Result<()> {
        let patterns = &unit.licence_files;
        let found = texts(source, |path| {
            if patterns.is_empty() {
                is_licence(path)
            } else {
                patterns.iter().any(|pattern| pattern.matches(path))
            }
        });
        let what = format!("{} {}", unit.name, unit.version);
        let unmatched = patterns.iter().filter(|pattern| !found.iter().any(|path| pattern.matches(path)));
        self.licences.missing.extend(unmatched.map(|pattern| format!("{what}: `{}`", pattern.text())));
        let bare = unit.sources.iter().filter(|source| {
            !source.into.is_empty() && !found.iter().any(|path| path.starts_with(&source.into))
        });
        self.licences.missing.extend(bare.map(|source| format!("{what}: the source in `{}`", source.into)));
        let into = Path::new("ports").join(&unit.name);
        let mut is_all_wheels = !unit.sources.is_empty();
        for one in &unit.sources {
            match &one.origin {
                // A wheel that is passed on as it was published has its texts inside.
                Origin::File(pinned) if !one.unpack && pinned.file.ends_with(".whl") => {
                    let (name, file) = (&pinned.file, source.join(&one.into).join(&pinned.file));
                    self.zipped(
                        format!("the wheel {name}"),
                        &file,
                        &into.join(name.trim_end_matches(".whl")),
                    )?;
                }
                _ => is_all_wheels = false,
            }
        }
        if is_all_wheels {
            return Ok(());
        }
        self.add(what, found.iter().map(|path| (source.join(path), into.join(path))).collect())
    }

    /// `dir` is one crate, module or wheel, and its texts go into `into`.
    pub fn package(&mut self, what: String, dir: &Path, into: &Path) -> Result<()> {
        self.add(what, texts(dir, is_licence).iter().map(|path| (dir.join(path), into.join(path))).collect())
    }

    /// The same for a zip archive.
    pub fn zipped(&mut self, what: String, file: &Path, into: &Path) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        unpack_some(file, &what, scratch.path(), 0, &is_licence)?;
        self.package(what, scratch.path(), into)
    }

    pub fn toolchain(&mut self, toolchain: &Toolchain) -> Result<()> {
        let Some(packages) = toolchain.packages() else {
            return self.add(
                format!("the C library and runtime of your own toolchain, {}", toolchain.describe()?),
                Vec::new(),
            );
        };
        let in_root = |path: &str| {
            tree::inside(toolchain.root(), path.trim_start_matches('/')).ok().filter(|file| file.is_file())
        };
        for Package { name, version, .. } in
            packages.iter().filter(|package| is_linked(package, toolchain.sysroot().built().is_some()))
        {
            let mut files = Vec::new();
            if let Some(copyright) = in_root(&format!("usr/share/doc/{name}/copyright")) {
                // Debian's files point to the well-known texts instead of holding them.
                for rest in String::from_utf8_lossy(&fs_err::read(&copyright)?).split(COMMON).skip(1) {
                    let text = rest
                        .split(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c))
                        .next()
                        .unwrap_or_default()
                        .trim_end_matches('.');
                    files.extend(
                        in_root(&format!("{COMMON}{text}"))
                            .map(|file| (file, format!("debian/common-licenses/{text}").into())),
                    );
                }
                files.insert(0, (copyright, format!("debian/{name}/copyright").into()));
            }
            self.add(format!("Debian's {name} {version}"), files)?;
        }
        Ok(())
    }
}
