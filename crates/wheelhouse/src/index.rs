//! Choosing among a version's files, and fetching them, through the user's index settings.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use loongsmith_base::{Cache, Result, Sha256, redact};
use loongsmith_build::source::pypi::{self, Listed, PipConfig};
use loongsmith_report::Problem;
use loongsmith_wheel::{PackageName, Python, Tags, Version, Wheel, WheelName, sdist_version};

use crate::{lock::Pin, requirements::Requirements};

/// The CPU whose wheel shows what a project's native code should be.
const REFERENCE_CPU: &str = "x86_64";

type Page = OnceLock<Result<Vec<Listed>>>;

/// It reads pip's settings and a project's page once, and only when they are needed.
pub struct Index<'a> {
    pub cache: &'a Cache,
    pub python: Python,
    requirements: &'a Requirements,
    config: OnceLock<Result<PipConfig>>,
    pages: Mutex<BTreeMap<PackageName, Arc<Page>>>,
}

/// The files of one version of a project.
pub struct Files {
    name: PackageName,
    version: Version,
    pub all: Vec<Listed>,
    python: Python,
}

pub fn version_of(listed: &Listed, name: &PackageName) -> Option<Version> {
    match WheelName::parse(&listed.file) {
        Some(wheel) => (wheel.project == *name).then_some(wheel.version),
        None => sdist_version(&listed.file, name),
    }
}

impl Files {
    /// Those of `listed` that are of this version. The first of a kind is preferred, unless it is yanked.
    pub fn new(name: &PackageName, version: &Version, mut listed: Vec<Listed>, python: Python) -> Self {
        listed.retain(|listed| {
            version_of(listed, name).as_ref() == Some(version) && !listed.file.contains('/')
        });
        listed.sort_by_key(|listed| listed.is_yanked);
        Self { name: name.clone(), version: version.clone(), all: listed, python }
    }

    fn wheel(&self, is_wanted: impl Fn(&Tags) -> bool) -> Option<&Listed> {
        self.all
            .iter()
            .find(|listed| WheelName::parse(&listed.file).is_some_and(|wheel| is_wanted(&wheel.tags)))
    }

    pub fn sdist(&self) -> Option<&Listed> {
        self.all.iter().find(|listed| !listed.file.ends_with(".whl"))
    }

    pub fn pure(&self) -> Option<&Listed> {
        self.wheel(|tags| tags.is_pure(self.python))
    }

    pub fn reference(&self) -> Option<&Listed> {
        self.wheel(|tags| tags.is_native_on(REFERENCE_CPU, self.python))
    }

    pub fn has_native_wheel(&self) -> bool {
        self.wheel(Tags::is_native).is_some()
    }

    /// Nothing says which profile or world such a wheel is for, so it comes last. The audit judges it.
    pub fn prebuilt(&self) -> Option<&Listed> {
        self.wheel(|tags| tags.is_native_on("loongarch64", self.python))
    }

    /// A project that offers a pure wheel only as a fallback is built, so that it has its native code.
    pub fn to_run(&self) -> Option<&Listed> {
        self.reference().and(self.sdist()).or(self.pure()).or(self.sdist()).or(self.prebuilt())
    }

    pub fn to_build_with(&self) -> Option<&Listed> {
        self.pure().or(self.wheel(|tags| tags.is_build_tool(self.python))).or(self.sdist())
    }
}

/// The shared objects of a wheel by their dotted names, without the libraries that it carries.
pub fn native_modules(wheel: &Path) -> Result<Vec<String>> {
    let members =
        Wheel::members(wheel).map_err(|error| Problem::new(format!("cannot read a wheel: {error}")))?;
    let module = |member: &String| {
        let (dir, file) = member.rsplit_once('/').unwrap_or(("", member));
        let stem = file.split('.').next()?;
        // mypyc names its library after a hash.
        let is_module = file.ends_with(".so") && !dir.contains(".libs") && !stem.ends_with("__mypyc");
        is_module.then(|| format!("{dir}/{stem}").trim_start_matches('/').replace('/', "."))
    };
    Ok(members.iter().filter_map(module).collect())
}

impl<'a> Index<'a> {
    pub fn new(cache: &'a Cache, requirements: &'a Requirements, python: Python) -> Self {
        Self { cache, python, requirements, config: OnceLock::new(), pages: Mutex::default() }
    }

    pub fn config(&self) -> Result<&PipConfig> {
        let read = || {
            let mut config = PipConfig::read(self.cache)?;
            self.requirements.apply_to(&mut config);
            Ok(config)
        };
        self.config.get_or_init(read).as_ref().map_err(Problem::clone)
    }

    pub fn list(&self, name: &PackageName) -> Result<Vec<Listed>> {
        self.cache.go_online(&format!("the list of {name}'s files"))?;
        let page = self
            .pages
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(name.clone())
            .or_default()
            .clone();
        page.get_or_init(|| pypi::list_all(self.cache, self.config()?, name.as_ref())).clone()
    }

    pub fn files(&self, name: &PackageName, version: &Version) -> Result<Files> {
        Ok(Files::new(name, version, self.list(name)?, self.python))
    }

    pub fn download(&self, listed: &Listed, to: &Path) -> Result<()> {
        if listed.url.scheme() != "file" {
            self.cache.go_online(&format!("`{}`", listed.file))?;
        }
        let request = self.config()?.request(&listed.url);
        request.save(self.cache, to).map_err(|problem| problem.help("check the network, and pip's settings"))
    }

    /// Brings the file into the store. Its checksum must be the one that is listed, if one is.
    pub fn pin(&self, files: &Files, listed: &Listed) -> Result<Pin> {
        let store = self.cache.store();
        let sha256 = match &listed.sha256 {
            Some(sha256) if store.get(sha256)?.is_some() => sha256.clone(),
            stated => {
                let scratch = self.cache.scratch()?;
                let saved = scratch.path().join("download");
                self.download(listed, &saved)?;
                let sha256 = stated.clone().map_or_else(|| Sha256::of_file(&saved), Ok)?;
                store.admit(&saved, &sha256, &listed.file)?;
                sha256
            }
        };
        // A query may hold a token.
        let mut url = listed.url.clone();
        url.set_query(None);
        let url = Some(redact::without_userinfo(url.as_str()));
        Ok(Pin {
            name: files.name.clone(),
            version: files.version.clone(),
            file: listed.file.clone(),
            url,
            sha256,
        })
    }

    /// The pinned file in the store. The user's index is asked first, since the lock may come from another network.
    pub fn fetch(&self, pin: &Pin) -> Result<PathBuf> {
        if self.cache.store().get(&pin.sha256)?.is_none() {
            let files =
                Files::new(&pin.name, &pin.version, self.list(&pin.name).unwrap_or_default(), self.python);
            let url = match files.all.iter().find(|listed| listed.file == pin.file) {
                Some(listed) => listed.url.clone(),
                None => pypi::location(pin.url.as_deref().unwrap_or(&pin.file))?,
            };
            let (file, sha256) = (pin.file.clone(), Some(pin.sha256.clone()));
            self.pin(&files, &Listed::new(file, url, sha256))?;
        }
        Ok(self.cache.store().path(&pin.sha256))
    }

    /// Those of the project's x86-64 wheel, if it has one.
    pub fn reference_modules(&self, files: &Files) -> Result<Option<Vec<String>>> {
        let Some(listed) = files.reference() else { return Ok(None) };
        let scratch = self.cache.scratch()?;
        let saved = scratch.path().join("wheel");
        self.download(listed, &saved)?;
        native_modules(&saved).map(Some).map_err(|problem| problem.during(&listed.file))
    }
}
