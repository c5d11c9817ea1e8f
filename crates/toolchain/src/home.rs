//! The cache, and the user in front of it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use loongsmith_report::Problem;

use crate::{
    Result, Store,
    files::{self, Lock},
};

/// Whoever watches the work and may be asked.
pub trait User: Send + Sync {
    fn say(&self, _message: &str) {}
    fn step_began(&self, _name: &str) {}
    fn step_ended(&self, _name: &str, _took: Duration, _ending: Ending) {}
    fn agrees(&self, _question: &str) -> bool {
        false
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Failed,
    /// The step's result is reported in another way.
    Quiet,
}

/// Sees nothing and agrees to nothing.
pub struct Silent;

impl User for Silent {}

/// A piece of work that is shown while it lasts.
pub struct Step<'a> {
    user: &'a dyn User,
    name: String,
    began: Instant,
    ending: Ending,
}

impl Step<'_> {
    pub fn finish(mut self) {
        self.ending = Ending::Finished;
    }

    pub fn quietly(mut self) {
        self.ending = Ending::Quiet;
    }
}

impl Drop for Step<'_> {
    fn drop(&mut self) {
        self.user.step_ended(&self.name, self.began.elapsed(), self.ending);
    }
}

/// Everything in the cache that can be made again, apart from the workspaces.
const AREAS: [&str; 9] =
    ["roots", "unpacked", "debian", "store", "archives", "ccache", "machines", "logs", "scratch"];

/// The folder that holds downloads, roots and the default workspaces.
#[derive(Clone)]
pub struct Home {
    dir: PathBuf,
    pub offline: bool,
    pub user: Arc<dyn User>,
    /// Keeps `clean --all` from taking a root away from under a build.
    in_use: Option<Arc<Lock>>,
}

impl Home {
    /// The file that marks a folder as a cache.
    pub const MARK: &str = "loongsmith-cache";

    /// Finds the cache without touching it.
    pub fn locate(offline: bool, user: Arc<dyn User>) -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let dir = variable("LOONGSMITH_HOME")
            .or_else(|| Some(variable("XDG_CACHE_HOME").filter(|dir| dir.is_absolute())?.join("loongsmith")))
            .or_else(|| Some(std::env::home_dir()?.join(".cache/loongsmith")))
            .ok_or_else(|| {
                Problem::new("there is no home folder for the cache").help("set `LOONGSMITH_HOME`")
            })?;
        Ok(Self { dir: std::path::absolute(dir)?, offline, user, in_use: None })
    }

    /// Makes the cache ready for use. A folder that holds someone else's files is refused.
    pub fn open(mut self) -> Result<Self> {
        fs_err::create_dir_all(&self.dir)?;
        let mark = self.dir.join(Self::MARK);
        if !files::is_unused(&self.dir)? && !mark.exists() {
            return Err(Problem::new(format!(
                "`{}` is not empty and is not a loongsmith cache",
                self.dir.display()
            ))
            .help("set `LOONGSMITH_HOME` to a new or empty folder"));
        }
        files::write(&mark, "loongsmith keeps downloads and builds here. All of it can be made again.\n")?;
        if let Some(_alone) = Lock::if_free(&self.dir) {
            files::remove(&self.dir.join("scratch"))?;
        }
        self.in_use = Some(Arc::new(Lock::shared(&self.dir, "the cache", &*self.user)?));
        Ok(self)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn store(&self) -> Store {
        Store::new(self.dir.join("store"))
    }

    /// A folder in the cache, made if need be.
    pub fn area(&self, name: &str) -> Result<PathBuf> {
        let dir = self.dir.join(name);
        fs_err::create_dir_all(&dir)?;
        Ok(dir)
    }

    /// A temporary folder from which finished work can be renamed into place.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        Ok(tempfile::Builder::new().prefix("").tempdir_in(self.area("scratch")?)?)
    }

    /// Makes `area/name` once, however many runs ask at the same time. `make` fills a folder that takes that name
    /// only when it has succeeded.
    pub fn make_once(
        &self,
        area: &str,
        name: &str,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let dir = self.dir.join(area).join(name);
        if !dir.exists() {
            let _lock = Lock::exclusive(&self.area(area)?, &format!("the cache's `{area}`"), &*self.user)?;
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
        let name = name.into();
        self.user.step_began(&name);
        Step { user: &*self.user, name, began: Instant::now(), ending: Ending::Failed }
    }

    /// Fails under `--offline`.
    pub fn go_online(&self, wanted: &str) -> Result<()> {
        if self.offline {
            return Err(Problem::new(format!("{wanted} is not in the cache, and `--offline` is set"))
                .help("run the command once without `--offline`"));
        }
        Ok(())
    }

    /// The folders of downloads and roots that exist.
    pub fn contents(&self) -> Vec<PathBuf> {
        let ours = self.dir.join(Self::MARK).exists();
        AREAS.iter().map(|area| self.dir.join(area)).filter(|dir| ours && dir.exists()).collect()
    }

    /// Removes [`Self::contents`] once nobody uses the cache. The cache must not have been opened.
    pub fn empty(&self) -> Result<()> {
        let contents = self.contents();
        if contents.is_empty() {
            return Ok(());
        }
        let _lock = Lock::exclusive(&self.dir, "the cache", &*self.user)?;
        let scratch = self.dir.join("scratch");
        for dir in contents.iter().filter(|dir| **dir != scratch) {
            // A half-removed root must not keep its name, or the next run would take it for whole.
            fs_err::rename(dir, self.scratch()?.keep().join("removed"))?;
        }
        Ok(files::remove(&scratch)?)
    }
}
