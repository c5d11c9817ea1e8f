//! The directory that holds the trees, installs and logs of one platform.

use std::path::{Path, PathBuf};

use loongsmith_base::{
    Cache, Result,
    files::{self, Lock},
    tree::WORKSPACE_MARK,
};
use loongsmith_report::Problem;
use loongsmith_target::{Platform, System, World};
use serde::{Deserialize, Serialize};

/// The second line of every script that is written for the user.
pub const SIGNATURE: &str = "# Written by loongsmith.";

pub fn is_our_script(path: &Path) -> bool {
    path.is_file() && files::read_text(path, 1 << 20).is_ok_and(|text| text.lines().nth(1) == Some(SIGNATURE))
}

/// Says whose a directory is. Without a profile, it holds one workspace for each.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mark {
    format: u32,
    pub profile: Option<String>,
    pub world: Option<World>,
}

impl Mark {
    const GROUP: Self = Self { format: 1, profile: None, world: None };

    pub fn read(dir: &Path) -> Result<Option<Self>> {
        let file = dir.join(WORKSPACE_MARK);
        let damaged = || {
            Problem::new(format!("`{}` is damaged", file.display()))
                .help("remove that workspace, or name another")
        };
        file.exists().then(|| files::read_json(&file).ok_or_else(damaged)).transpose()
    }

    fn owner(&self) -> String {
        match (&self.profile, self.world) {
            (Some(profile), Some(world)) => format!("the profile {profile} ({world} world)"),
            _ => "several profiles".to_owned(),
        }
    }

    /// Fails if the directory is someone else's.
    fn check(&self, dir: &Path) -> Result<()> {
        match Self::read(dir)? {
            Some(found) if found == *self => Ok(()),
            Some(found) => Err(Problem::new(format!(
                "the workspace `{}` belongs to {}, not to {}",
                dir.display(),
                found.owner(),
                self.owner()
            ))
            .help("name another directory with `--workspace`, or remove this one with `loongsmith clean`")),
            None if !dir.exists() || files::is_unused(dir)? || dir.join(WORKSPACE_MARK).exists() => Ok(()),
            None => Err(Problem::new(format!(
                "`{}` is not empty and is not a loongsmith workspace",
                dir.display()
            ))
            .help("give `--workspace` a new or empty directory")),
        }
    }

    /// Makes the directory ours, and returns with its lock.
    fn claim(&self, dir: &Path, cache: &Cache) -> Result<Lock> {
        loop {
            self.check(dir)?;
            fs_err::create_dir_all(dir)?;
            let lock = Lock::exclusive(dir, &format!("`{}`", dir.display()), &*cache.reporter)?;
            // `clean` may have removed the directory while this waited.
            if lock.is_on(dir) {
                self.check(dir)?;
                files::write_json(&dir.join(WORKSPACE_MARK), self)?;
                return Ok(lock);
            }
        }
    }
}

/// Where a workspace is, or would be.
#[derive(Debug, Clone)]
pub struct Workspace {
    dir: PathBuf,
    /// The user's directory, when this is one of several workspaces in it.
    group: Option<PathBuf>,
    pub platform: Platform,
}

impl Workspace {
    /// `chosen` is `--workspace`. With `several` profiles, each gets a directory in it.
    pub fn locate(cache: &Cache, chosen: Option<&Path>, several: bool, platform: Platform) -> Result<Self> {
        // The two that a command may choose by itself share a directory, so that commands without ports find it.
        let name = match platform.system {
            System::Glibc236 | System::Debian => platform.profile.name.to_owned(),
            System::OldWorld => format!("{}-old", platform.profile.name),
            system => format!("{}-{system}", platform.profile.name),
        };
        let (dir, group) = match chosen.map(std::path::absolute).transpose()? {
            None => (Self::defaults(cache).join(name), None),
            Some(dir) if several || Mark::read(&dir)?.is_some_and(|mark| mark.profile.is_none()) => {
                (dir.join(name), Some(dir))
            }
            Some(dir) => (dir, None),
        };
        let workspace = Self { dir, group, platform };
        if let Some(group) = &workspace.group {
            Mark::GROUP.check(group)?;
        }
        workspace.mark().check(&workspace.dir)?;
        Ok(workspace)
    }

    /// One workspace for each platform.
    pub fn locate_all(cache: &Cache, chosen: Option<&Path>, platforms: &[Platform]) -> Result<Vec<Self>> {
        platforms.iter().map(|&platform| Self::locate(cache, chosen, platforms.len() > 1, platform)).collect()
    }

    /// The directory of the workspaces that nobody named.
    pub fn defaults(cache: &Cache) -> PathBuf {
        cache.dir().join("workspaces")
    }

    fn mark(&self) -> Mark {
        Mark {
            format: 1,
            profile: Some(self.platform.profile.name.to_owned()),
            world: Some(self.platform.world()),
        }
    }

    /// Makes the workspace if need be, and waits until no other run has it.
    pub(crate) fn claim(&self, cache: &Cache) -> Result<Lock> {
        if let Some(group) = &self.group {
            Mark::GROUP.claim(group, cache)?;
        }
        self.mark().claim(&self.dir, cache)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn port(&self, name: &str) -> PortDirs {
        PortDirs(self.dir.join("ports").join(name))
    }
}

/// One port's part of a workspace.
#[derive(Debug, Clone)]
pub struct PortDirs(pub PathBuf);

impl PortDirs {
    /// The licence texts of the package, by the names that its `Licences` give them.
    pub(crate) fn licences(&self) -> PathBuf {
        self.package().join("licences")
    }

    /// Those of the port's own sources.
    pub(crate) fn own_licences(&self, name: &str) -> PathBuf {
        self.licences().join("ports").join(name)
    }

    /// The directories that build steps write.
    pub(crate) fn step_areas(&self) -> [PathBuf; 6] {
        [self.tree(), self.prefix(), self.checkpoint(), self.state(), self.logs(), self.temporary()]
    }

    /// Every directory in which a person may leave a file that loongsmith would erase.
    pub(crate) fn areas(&self) -> Vec<PathBuf> {
        let others = [
            self.source(),
            self.patches(),
            self.files(),
            self.tools(),
            self.checks(),
            self.results(),
            self.package(),
            self.check_tree(),
        ];
        [&self.step_areas()[..], &others].concat()
    }
}

macro_rules! entries {
    ($($(#[$doc:meta])* $method:ident => $name:literal,)*) => {
        impl PortDirs {
            /// All that loongsmith makes here. Records come first, so that a removal that is cut short leaves none
            /// that vouches for a missing tree.
            pub(crate) const ENTRIES: &[&str] = &[$($name),*];

            $($(#[$doc])* pub fn $method(&self) -> PathBuf {
                self.0.join($name)
            })*
        }
    };
}

entries! {
    /// What the port adds to the workspace's environment.
    exported => "exported.json",
    audited => "audited.json",
    built => "built.json",
    prepared => "prepared.json",
    /// What the last build that was started depended on.
    attempt => "attempt.json",
    /// The state after the last finished step but the final one.
    checkpoint_record => "checkpoint.json",
    /// What the build tree was made from.
    baseline => "baseline.json",
    /// The patch that `patch` is adding to the port, until it has finished.
    pending_patch => "pending-patch.json",
    /// Files on their way into the port.
    staged => ".loongsmith-staged",
    results => "results",
    checkpoint => "checkpoint",
    /// The patched sources, which no build touches.
    source => "source",
    /// The text of each patch that was applied, under its checksum.
    patches => "patches",
    /// The copy of the sources that is built.
    tree => "build",
    prefix => "prefix",
    /// The copy of the port's own files.
    files => "port",
    /// The licence texts and the patches, as a release needs them.
    package => "package",
    /// The tree as the build left it, which checks have as `$SRC`.
    check_tree => "check-src",
    tools => "tools",
    /// A driver's own cache. It outlives a build, so that the next one takes up its work.
    state => "state",
    checks => "checks",
    logs => "logs",
    flag_log => "flags.log",
    temporary => "tmp",
}
