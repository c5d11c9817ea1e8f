//! Writing a machine down for a bug report.

use std::path::{Path, PathBuf};

use loongsmith_base::{Result, files};
use loongsmith_report::{Paint, Problem};

use crate::{
    amdgpu, host, library,
    report::Report,
    runner::Stack,
    settings::Settings,
    view::{Entry, RECORD, SystemView},
};

/// Fails if a capture would mix with other files.
pub fn check_destination(dir: &Path) -> Result<()> {
    if dir.symlink_metadata().is_ok() && !(dir.is_dir() && files::is_unused(dir)?) {
        return Err(Problem::new(format!("`{}` exists and is not an empty directory", dir.display()))
            .help("give `--capture` a new directory"));
    }
    Ok(())
}

/// Saves all that the reading stages look at, those above a failure too, with the results of the others.
pub fn capture(system: &SystemView, stack: Option<&Stack>, report: &Report, dir: &Path) -> Result<()> {
    check_destination(dir)?;
    host::read_all(system)?;
    amdgpu::read_all(system)?;
    if let Some(stack @ Stack { unit, installation, .. }) = stack
        && let Some(settings) = Settings::of(&unit.port)?
    {
        for name in &settings.variables {
            // Reading it records it.
            system.variable(name);
        }
        for stage in settings.stages() {
            library::read_all(system, stage, stack)?;
        }
        system.record.borrow_mut().installations.insert(unit.name.to_string(), installation.clone());
    }
    system.record.borrow_mut().machine.clone_from(&report.machine);

    let dir = std::path::absolute(dir)?;
    let parent = dir.parent().unwrap_or(&dir);
    fs_err::create_dir_all(parent)?;
    let partial = tempfile::Builder::new().prefix(files::PARTIAL).tempdir_in(parent)?;
    let tree = partial.path().join("machine");
    // In the order of paths, each directory comes before what is in it.
    fs_err::create_dir(&tree)?;
    for (path, entry) in &*system.seen.borrow() {
        let inner = path.strip_prefix("/").unwrap_or(path);
        match entry {
            Entry::Directory => fs_err::create_dir_all(tree.join(inner))?,
            Entry::File(bytes) => fs_err::write(tree.join(inner), bytes)?,
            Entry::Link(target) => fs_err::os::unix::fs::symlink(relative(inner, target), tree.join(inner))?,
        }
    }
    files::write_json(&tree.join(RECORD), &*system.record.borrow())?;
    files::write(&tree.join("report.txt"), report.text(Paint::Plain))?;
    Ok(fs_err::rename(tree, dir)?)
}

/// An absolute link would lead whoever browses the capture to their own files.
fn relative(link: &Path, target: &Path) -> PathBuf {
    match target.strip_prefix("/") {
        Ok(below_root) => {
            link.iter().skip(1).map(|_| Path::new("..")).chain([Path::new("."), below_root]).collect()
        }
        Err(_) => target.to_owned(),
    }
}
