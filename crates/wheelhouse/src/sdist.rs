//! What a source distribution needs in order to be built.

use std::path::{Path, PathBuf};

use loongsmith_archive::unpack;
use loongsmith_base::{Result, Sha256, files, parallel, tree::Tree};
use loongsmith_build::{
    Context,
    python::wheels::{FROM_THE_TOOLCHAIN, build_requirements},
};
use loongsmith_report::Problem;

use crate::{
    diagnosis,
    index::{Files, Index},
    lock::{Build, Pin},
    resolver::{self, AREA, Question},
};

const RUST_BACKENDS: [&str; 2] = ["maturin", "setuptools-rust"];
const COMPILED: [&str; 6] = ["c", "cc", "cpp", "cxx", "pyx", "rs"];

/// Plans builds, and keeps each plan in the cache, so that other requirements find that project's wheel up to date.
pub struct Planner<'a> {
    pub context: &'a Context,
    pub index: &'a Index<'a>,
    /// The wheelhouse's own versions. A native build requirement that can be one of them is built only once.
    pub preferences: &'a [Pin],
    pub upgrade: bool,
}

impl Planner<'_> {
    fn file(&self, pin: &Pin) -> Result<PathBuf> {
        let key = Sha256::of(format!("{} {}", pin.sha256, self.index.python));
        Ok(self.context.cache().area(&format!("{AREA}/builds"))?.join(key.short()))
    }

    pub fn save(&self, pin: &Pin, build: &Build) -> Result<()> {
        Ok(files::write_json(&self.file(pin)?, build)?)
    }

    pub fn plan(&self, pin: &Pin) -> Result<Build> {
        if let Some(build) = files::read_json(&self.file(pin)?).filter(|_| !self.upgrade) {
            return Ok(build);
        }
        let scratch = self.context.cache().scratch()?;
        unpack(&self.index.fetch(pin)?, &pin.file, scratch.path(), 1)?;
        let (tree, requirements) =
            (Tree::read(scratch.path(), |_| false)?, build_requirements(scratch.path())?);
        let requirements =
            Vec::from_iter(requirements.iter().filter(|one| self.index.python.applies(one, &[])));
        let is_rust = requirements.iter().any(|one| RUST_BACKENDS.contains(&one.name.as_ref()));
        let files = Files::new(&pin.name, &pin.version, self.index.list(&pin.name)?, self.index.python);
        let is_compiled =
            |path: &PathBuf| path.extension().is_some_and(|end| COMPILED.iter().any(|known| end == *known));
        let mut build = Build {
            licence: loongsmith_author::licence_of(scratch.path()),
            asks_for: requirements.iter().map(ToString::to_string).collect(),
            cargo: is_rust.then(|| rust_package(&tree)).flatten(),
            has_code: files.has_native_wheel() || tree.0.keys().any(is_compiled),
            may_be_pure: files.pure().is_some() || !files.has_native_wheel(),
            native_modules: self.index.reference_modules(&files)?,
            requires: Vec::new(),
        };
        self.resolve(pin, &mut build)?;
        Ok(build)
    }

    /// Pins what the build asks for, and saves it.
    pub fn resolve(&self, pin: &Pin, build: &mut Build) -> Result<()> {
        let question = Question {
            requirements: build.asks_for.clone(),
            preferences: self.preferences,
            ..Question::default()
        };
        let mut versions =
            resolver::resolve(self.context, self.index, &question).map_err(|mut problem: Problem| {
                problem.help.get_or_insert_with(|| {
                    "require another version, or pass a port of the project with `--port`".to_owned()
                });
                problem.during("what it is built with")
            })?;
        versions.retain(|(name, _)| !FROM_THE_TOOLCHAIN.contains(&name.as_ref()));
        let pins = parallel::map(&versions, |(name, version)| {
            let files = self.index.files(name, version)?;
            self.index.pin(
                &files,
                files.to_build_with().ok_or_else(|| diagnosis::no_source(&format!("{name}=={version}")))?,
            )
        });
        build.requires = pins.into_iter().collect::<Result<_>>()?;
        self.save(pin, build)
    }
}

/// The directory of the manifest that `pyproject.toml` names, or else of the one nearest the top.
fn rust_package(tree: &Tree) -> Option<String> {
    let named = || {
        let text = tree.file(Path::new("pyproject.toml")).ok()??;
        let tools = toml::from_slice::<toml::Table>(&text).ok()?.remove("tool")?;
        let of_maturin = || tools.get("maturin")?.get("manifest-path");
        let path =
            of_maturin().or_else(|| tools.get("setuptools-rust")?.get("ext-modules")?.get(0)?.get("path"))?;
        Some(PathBuf::from(path.as_str()?))
    };
    let manifests = tree.0.keys().filter(|path| path.ends_with("Cargo.toml"));
    let manifest = named().or_else(|| manifests.min_by_key(|path| path.iter().count()).cloned())?;
    Some(Path::new(".").join(manifest.parent()?).to_string_lossy().into_owned())
}
