//! Gathering the licence texts of all that went into a port.

use std::path::{Path, PathBuf};

use loongsmith_base::{Result, files};
use loongsmith_toolchain::{Package, Toolchain};

use super::manifest::Licences;
use crate::{
    Plan, archive,
    port::{Origin, is_licence},
    tree,
};

pub const DIRECTORY: &str = "records/licences";
const COMMON: &str = "/usr/share/common-licenses/";

/// The paths of the files below `dir` that are wanted. A link counts if it stays inside.
fn texts(dir: &Path, wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(dir).sort_by_file_name().into_iter().flatten();
    let paths = entries.filter_map(|entry| Some(entry.path().strip_prefix(dir).ok()?.to_owned()));
    paths.filter(|path| wanted(path) && tree::inside(dir, path).is_ok_and(|file| file.is_file())).collect()
}

/// The Debian packages whose headers and static libraries can end up in target code.
pub fn is_linked(package: &Package) -> bool {
    package.name.ends_with("-dev-loong64-cross")
        || (package.architecture == "loong64" && package.name.ends_with("-dev"))
}

/// Copies texts into a release, and keeps the list.
pub struct Gatherer<'a> {
    pub release: &'a Path,
    pub licences: Licences,
}

impl Gatherer<'_> {
    /// `files` are the texts on disk, each with its path below the licences' folder.
    fn add(&mut self, what: String, files: Vec<(PathBuf, PathBuf)>) -> Result<()> {
        if files.is_empty() && !self.licences.missing.contains(&what) {
            self.licences.missing.push(what.clone());
        }
        for (original, name) in files {
            let name = Path::new(DIRECTORY).join(name);
            files::write(&self.release.join(&name), fs_err::read(original)?)?;
            let (list, name) =
                (self.licences.found.entry(what.clone()).or_default(), name.to_string_lossy().into_owned());
            list.extend((!list.contains(&name)).then_some(name));
        }
        Ok(())
    }

    pub fn sources(&mut self, plan: &Plan, source: &Path) -> Result<()> {
        let patterns = &plan.port.recipe.licence_files;
        let found = texts(source, |path| {
            if patterns.is_empty() {
                is_licence(path)
            } else {
                patterns.iter().any(|pattern| pattern.matches(path))
            }
        });
        let what = format!("{} {}", plan.name, plan.version);
        let unmatched = patterns.iter().filter(|pattern| !found.iter().any(|path| pattern.matches(path)));
        self.licences.missing.extend(unmatched.map(|pattern| format!("{what}: `{}`", pattern.text())));
        let bare = plan.sources.iter().filter(|source| {
            !source.into.is_empty() && !found.iter().any(|path| path.starts_with(&source.into))
        });
        self.licences.missing.extend(bare.map(|source| format!("{what}: the source in `{}`", source.into)));
        let folder = Path::new("ports").join(&plan.name);
        let mut is_all_wheels = !plan.sources.is_empty();
        for one in &plan.sources {
            match &one.origin {
                // A wheel that is passed on as it was published has its texts inside.
                Origin::File(pinned) if !one.unpack && pinned.file.ends_with(".whl") => {
                    let (name, file) = (&pinned.file, source.join(&one.into).join(&pinned.file));
                    self.zipped(
                        format!("the wheel {name}"),
                        &file,
                        &folder.join(name.trim_end_matches(".whl")),
                    )?;
                }
                _ => is_all_wheels = false,
            }
        }
        if is_all_wheels {
            return Ok(());
        }
        self.add(what, found.iter().map(|path| (source.join(path), folder.join(path))).collect())
    }

    /// `dir` is one crate, module or wheel, and its texts go into `folder`.
    pub fn package(&mut self, what: String, dir: &Path, folder: &Path) -> Result<()> {
        self.add(
            what,
            texts(dir, is_licence).iter().map(|path| (dir.join(path), folder.join(path))).collect(),
        )
    }

    /// The same for a zip archive.
    pub fn zipped(&mut self, what: String, file: &Path, folder: &Path) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        archive::unpack_some(file, &what, scratch.path(), 0, &is_licence)?;
        self.package(what, scratch.path(), folder)
    }

    /// `dir` is one of Bazel's external repositories. Many are generated and have no text, so none counts as missing.
    pub fn repository(&mut self, plan: &Plan, dir: &Path) -> Result<()> {
        let name = Path::new(dir.file_name().unwrap_or_default());
        let folder = Path::new("bazel").join(&plan.name).join(name);
        let found: Vec<_> =
            texts(dir, is_licence).iter().map(|path| (dir.join(path), folder.join(path))).collect();
        if found.is_empty() {
            Ok(())
        } else {
            self.add(format!("the Bazel repository {}", name.display()), found)
        }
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
        for Package { name, version, .. } in packages.iter().filter(|package| is_linked(package)) {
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
