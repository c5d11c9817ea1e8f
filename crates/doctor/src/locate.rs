//! Choosing the installation of a port to examine, and where its probes run.

use std::{collections::BTreeMap, path::Path};

use loongsmith_base::{Result, tree::RELEASE_MANIFEST};
use loongsmith_build::{BuildConfig, Unit, Workspace, check::TestConfig};
use loongsmith_machine::MachineKind;
use loongsmith_recipe::Name;
use loongsmith_release::{MAX_MANIFEST_SIZE, Manifest};
use loongsmith_report::{ExitStatus, Problem};
use loongsmith_toolchain::host;

use crate::{installation::Installation, loader, runner::Stack, view::SystemView};

/// Where the user said that the port is.
pub enum Place<'a> {
    /// A path of the examined machine.
    Release(&'a Path),
    Workspace,
    /// What a capture recorded, else a release on the library path, else the workspace.
    Unnamed,
}

/// The stack of the requested port, if there is one.
pub fn locate<'a>(
    system: &SystemView,
    place: Place,
    units: &'a [Unit],
    workspace: &'a Workspace,
    config: &'a BuildConfig,
    test: &'a TestConfig,
) -> Result<Option<Stack<'a>>> {
    let Some(unit) = units.iter().find(|unit| unit.requested) else { return Ok(None) };
    let recorded = system.record.borrow().installations.get(&*unit.name).cloned();
    let found = match place {
        Place::Release(dir) => Some(in_release(system, unit, dir, recorded)?),
        Place::Workspace => None,
        Place::Unnamed if recorded.is_some() => recorded,
        Place::Unnamed => on_library_path(system, unit)?,
    };
    let installation = found.unwrap_or_else(|| Installation {
        release: None,
        prefixes: (unit.depends.iter().chain([&unit.name]))
            .map(|name| (name.to_string(), workspace.port(name).prefix()))
            .collect(),
        profile: unit.platform.profile.name.to_owned(),
        options: by_name(&unit.options),
    });
    let is_native = host::IS_LOONGARCH && test.on == MachineKind::Native && test.simulator.is_none();
    let is_sandboxed = !(system.is_saved() || installation.is_release() || is_native);
    Ok(Some(Stack { unit, units, installation, config, workspace, test, is_sandboxed }))
}

fn by_name(options: &BTreeMap<Name, String>) -> BTreeMap<String, String> {
    options.iter().map(|(name, value)| (name.to_string(), value.clone())).collect()
}

fn in_release(
    system: &SystemView,
    unit: &Unit,
    dir: &Path,
    recorded: Option<Installation>,
) -> Result<Installation> {
    let dir = if system.is_saved() { Path::new("/").join(dir) } else { std::path::absolute(dir)? };
    let recorded = recorded.filter(|recorded| recorded.release.as_ref() == Some(&dir));
    recorded.or(read_release(system, unit, &dir)?).ok_or_else(|| {
        Problem::new(format!("`{}` is not a release of {}", system.shown(&dir), unit.name))
            .help(format!("give `--release` the directory that has its `{RELEASE_MANIFEST}`"))
    })
}

fn on_library_path(system: &SystemView, unit: &Unit) -> Result<Option<Installation>> {
    for dir in loader::path_directories(system) {
        if let Some(parent) = system.resolve(dir).as_deref().and_then(Path::parent)
            && let Some(found) = read_release(system, unit, parent)?
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// `None` if `dir` is no release, or one of other ports.
fn read_release(system: &SystemView, unit: &Unit, dir: &Path) -> Result<Option<Installation>> {
    let file = dir.join(RELEASE_MANIFEST);
    let Some(text) = system.uncaptured_text(&file, MAX_MANIFEST_SIZE)? else { return Ok(None) };
    // Status 1 would say that a stage failed.
    let manifest = Manifest::parse(&text, &system.on_disk(&file))
        .map_err(|problem| Problem { status: ExitStatus::Error, ..problem })?;
    Ok(manifest.ports.iter().find(|port| port.name == unit.name).map(|port| Installation {
        release: Some(dir.to_owned()),
        prefixes: BTreeMap::new(),
        profile: manifest.platform.profile.name.to_owned(),
        options: by_name(&port.options),
    }))
}
