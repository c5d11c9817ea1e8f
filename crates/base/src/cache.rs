//! The cache of downloads, roots and default workspaces.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use loongsmith_report::Problem;

use crate::{
    Result,
    files::{self, Lock},
    mirrors::Mirrors,
    reporter::{Reporter, Step},
    store::{Sha256, Store},
    used::Used,
};

/// Everything in the cache that can be made again, apart from the workspaces.
#[rustfmt::skip]
const AREAS: [&str; 17] = [
    "sysroots", "systems", "roots", "pool", "unpacked", "debian", "store", "archives", "ccache", "emulator", "machines",
    "tools", "wheelhouses", "journals", "locks", "logs", "scratch",
];

/// The directory that holds downloads, roots and the default workspaces.
#[derive(Clone)]
pub struct Cache {
    dir: PathBuf,
    pub offline: bool,
    pub mirrors: Mirrors,
    pub reporter: Arc<dyn Reporter>,
    /// Keeps `clean --all` from taking a root away from under a build.
    in_use: Option<Arc<Lock>>,
    /// What this run has taken from the cache or put there.
    pub used: Used,
}

impl Cache {
    /// The file that marks a directory as a cache.
    pub const MARK: &str = "loongsmith-cache";

    /// Finds the cache without touching it.
    pub fn locate(offline: bool, reporter: Arc<dyn Reporter>) -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let dir = variable("LOONGSMITH_HOME")
            .or_else(|| Some(variable("XDG_CACHE_HOME").filter(|dir| dir.is_absolute())?.join("loongsmith")))
            .or_else(|| Some(std::env::home_dir()?.join(".cache/loongsmith")))
            .ok_or_else(|| {
                Problem::new("there is no home directory for the cache").help("set `LOONGSMITH_HOME`")
            })?;
        Ok(Self {
            offline,
            mirrors: Mirrors::from_environment(),
            ..Self::at(std::path::absolute(dir)?, reporter)
        })
    }

    /// A cache at an absolute path, with none of the environment's settings.
    pub fn at(dir: PathBuf, reporter: Arc<dyn Reporter>) -> Self {
        Self {
            dir,
            offline: false,
            mirrors: Mirrors::default(),
            reporter,
            in_use: None,
            used: Used::default(),
        }
    }

    /// Makes the cache ready for use. A directory that holds someone else's files is refused.
    pub fn open(mut self) -> Result<Self> {
        fs_err::create_dir_all(&self.dir)?;
        let mark = self.dir.join(Self::MARK);
        if !files::is_unused(&self.dir)? && !mark.exists() {
            return Err(Problem::new(format!(
                "`{}` is not empty and is not a loongsmith cache",
                self.dir.display()
            ))
            .help("set `LOONGSMITH_HOME` to a new or empty directory"));
        }
        files::write(
            &mark,
            "loongsmith keeps downloads and builds here. All but `rescued` and `failures` can be made again.\n",
        )?;
        if let Some(_alone) = Lock::if_free(&self.dir) {
            files::remove(&self.dir.join("scratch"))?;
        }
        self.in_use = Some(Arc::new(Lock::shared(&self.dir, "the cache", &*self.reporter)?));
        Ok(self)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn store(&self) -> Store {
        Store::new(self.dir.join("store"), self.used.clone())
    }

    /// A directory in the cache, made if need be.
    pub fn area(&self, name: &str) -> Result<PathBuf> {
        let dir = self.dir.join(name);
        fs_err::create_dir_all(&dir)?;
        Ok(dir)
    }

    /// A temporary directory from which finished work can be renamed into place.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        Ok(tempfile::Builder::new().prefix("").tempdir_in(self.area("scratch")?)?)
    }

    /// Copies a file into the store, unless it is there, and returns its checksum. `name` is for errors.
    pub fn import(&self, file: &Path, name: &str) -> Result<Sha256> {
        let checksum = Sha256::of_file(file)?;
        if self.store().get(&checksum)?.is_none() {
            let scratch = self.scratch()?;
            fs_err::copy(file, scratch.path().join("copy"))?;
            self.store().admit(&scratch.path().join("copy"), &checksum, name)?;
        }
        Ok(checksum)
    }

    /// Makes `area/name` once, however many runs ask at the same time. `make` fills a directory that takes that name
    /// only when it has succeeded. Different names are made side by side.
    pub fn make_once(
        &self,
        area: &str,
        name: &str,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let dir = self.dir.join(area).join(name);
        self.used.add(&dir);
        if !dir.exists() {
            let what = format!("the cache's `{area}`");
            let _area = Lock::shared(&self.area(area)?, &what, &*self.reporter)?;
            let own = self.area(&format!("locks/{area}/{name}"))?;
            let _own = Lock::exclusive(&own, &what, &*self.reporter)?;
            if !dir.exists() {
                let scratch = self.scratch()?;
                let made = scratch.path().join("made");
                fs_err::create_dir(&made)?;
                make(&made)?;
                fs_err::rename(&made, &dir)?;
            }
        }
        Ok(dir)
    }

    pub fn step(&self, name: impl Into<String>) -> Step<'_> {
        Step::begin(&*self.reporter, name.into())
    }

    /// Fails under `--offline`.
    pub fn go_online(&self, wanted: &str) -> Result<()> {
        if self.offline {
            return Err(Problem::new(format!("{wanted} is not in the cache, and `--offline` is set"))
                .help("run the command once without `--offline`"));
        }
        Ok(())
    }

    /// The directories of downloads and roots that exist.
    pub fn contents(&self) -> Vec<PathBuf> {
        let ours = self.dir.join(Self::MARK).exists();
        AREAS.iter().map(|area| self.dir.join(area)).filter(|dir| ours && dir.exists()).collect()
    }

    /// Waits until nobody uses the cache, which this run must not have opened.
    pub fn lock_alone(&self) -> Result<Lock> {
        Ok(Lock::exclusive(&self.dir, "the cache", &*self.reporter)?)
    }

    /// Removes these files and directories of the cache, for the holder of [`Self::lock_alone`].
    pub fn remove(&self, paths: &[PathBuf], _alone: &Lock) -> Result<()> {
        let (scratch, doomed) = (self.dir.join("scratch"), self.scratch()?.keep());
        for (at, path) in paths.iter().filter(|path| **path != scratch).enumerate() {
            // A half-removed root must not keep its name, or the next run would take it for whole.
            fs_err::rename(path, doomed.join(at.to_string()))?;
        }
        Ok(files::remove(&scratch)?)
    }

    /// Removes [`Self::contents`] once nobody uses the cache.
    pub fn empty(&self) -> Result<()> {
        if self.contents().is_empty() {
            return Ok(());
        }
        let alone = self.lock_alone()?;
        self.remove(&self.contents(), &alone)
    }
}
