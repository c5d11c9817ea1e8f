//! Where a release may be written.

use std::path::{Path, PathBuf};

use loongsmith_base::{Result, tree::RELEASE_MANIFEST};
use loongsmith_build::{Unit, Workspace, check_apart};
use loongsmith_report::Problem;
use loongsmith_target::Platform;

use crate::manifest::Manifest;

/// The directory that the user named.
pub struct Destination<'a> {
    pub out: &'a Path,
    /// If so, each has a directory of its own in `out`.
    pub has_several_profiles: bool,
}

impl Destination<'_> {
    pub fn dir(&self, platform: Platform) -> PathBuf {
        if self.has_several_profiles { self.out.join(platform.profile.name) } else { self.out.to_owned() }
    }

    /// Fails, before anything is built, if this workspace's release would lie among other files.
    pub fn validate(&self, workspace: &Workspace, units: &[Unit]) -> Result<()> {
        if self.out.join(RELEASE_MANIFEST).exists() {
            check_destination(self.out)?;
        }
        check_apart(workspace, units, Some(self.out))?;
        check_destination(&self.dir(workspace.platform))
    }
}

/// Fails if a release could not be written there without touching the user's files.
pub fn check_destination(out: &Path) -> Result<()> {
    if out.symlink_metadata().is_err() || (out.is_dir() && fs_err::read_dir(out)?.next().is_none()) {
        return Ok(());
    }
    let what = match Manifest::read(out) {
        Ok(found) => format!(
            "already holds a release for {}, and releases are never mixed or replaced",
            found.platform
        ),
        Err(_) => "exists and is not an empty directory".to_owned(),
    };
    Err(Problem::new(format!("`{}` {what}", out.display())).help("give `--out` a new or empty directory"))
}
