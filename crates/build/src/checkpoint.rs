//! A copy of a build's state between two steps.
//!
//! A step that was cut short may have left half-written files that make would take for finished, so a build resumes
//! from this copy and never from the tree itself.

use std::path::PathBuf;

use loongsmith_base::{Result, files, tree};

use crate::{fingerprint::Fingerprint, workspace::PortDirs};

/// Past this size, copying costs more than it is likely to save.
const MAX_SIZE: u64 = 2 << 30;

/// Each part of the state, and its copy.
fn parts(dirs: &PortDirs) -> [(PathBuf, PathBuf); 3] {
    [(dirs.tree(), "build"), (dirs.prefix(), "prefix"), (dirs.flag_log(), "flags")]
        .map(|(part, name)| (part, dirs.checkpoint().join(name)))
}

pub(crate) fn save(dirs: &PortDirs, fingerprint: &Fingerprint) -> Result<()> {
    if parts(dirs).iter().map(|(part, _)| tree::size_of(part)).sum::<u64>() > MAX_SIZE {
        return Ok(());
    }
    files::remove(&dirs.checkpoint_record())?;
    files::renew(&dirs.checkpoint())?;
    parts(dirs).iter().try_for_each(|(part, copy)| tree::copy(part, copy))?;
    Ok(files::write_json(&dirs.checkpoint_record(), fingerprint)?)
}

/// Sets up the tree and the prefix, and returns the number of steps that they are past. `stages` has the fingerprint of the
/// state after each step.
pub fn restore(dirs: &PortDirs, stages: &[Fingerprint]) -> Result<usize> {
    let saved = files::read_json::<Fingerprint>(&dirs.checkpoint_record())
        .filter(|_| parts(dirs).iter().all(|(_, copy)| copy.exists()));
    let done = stages.iter().position(|stage| Some(stage) == saved.as_ref()).map_or(0, |at| at + 1);
    files::remove(&dirs.baseline())?;
    files::remove(&dirs.pending_patch())?;
    files::remove(&dirs.check_tree())?;
    parts(dirs).iter().try_for_each(|(part, _)| files::remove(part))?;
    if done > 0 {
        parts(dirs).iter().try_for_each(|(part, copy)| tree::copy(copy, part))?;
    } else {
        files::renew(&dirs.logs())?;
        tree::copy(&dirs.source(), &dirs.tree())?;
        fs_err::create_dir(dirs.prefix())?;
        fs_err::write(dirs.flag_log(), "")?;
    }
    Ok(done)
}
