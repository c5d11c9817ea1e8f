//! Building the layers that the cache lacks.

use std::path::Path;

use loongsmith_base::{Result, files};
use loongsmith_report::Problem;
use loongsmith_toolchain::{BuiltSysroot, PackageSet, SYSTEM_DIR};

use crate::{
    apart::{build_apart, cannot_build},
    context::{BuildConfig, SysrootRequest},
    gate::Audited,
    licences::Licences,
    package::Package,
    paths::inside,
    record::BuildRecord,
    system::{
        assemble::assemble,
        layers::{PlannedLayer, plan_layers, sysroot_id},
    },
    unit::Unit,
    workspace::PortDirs,
};

const RECORD: &str = "layer.json";

/// A layer in the cache, with what a release records of it.
pub struct BuiltLayer {
    unit: Unit,
    dirs: PortDirs,
}

impl BuiltLayer {
    pub fn package(&self) -> Result<Package<'_>> {
        let file = self.dirs.0.join(RECORD);
        let (record, audit, licences): (BuildRecord, Audited, Licences) = files::read_json(&file)
            .ok_or_else(|| {
                Problem::new(format!("`{}` is damaged", file.display()))
                    .help("remove its directory, and run the command again")
            })?;
        let (unit, dirs) = (&self.unit, self.dirs.clone());
        Ok(Package { unit, dirs, record, audit, licences, rebuilt: None, has_unwrapped_code: false })
    }
}

/// The record of the layer that this entry of the cache holds, if it holds one.
pub fn layer_record(entry: &Path) -> Option<BuildRecord> {
    files::read_json::<(BuildRecord, Audited, Licences)>(&entry.join(RECORD)).map(|(record, ..)| record)
}

fn planned(config: &BuildConfig, request: &SysrootRequest) -> Result<Vec<PlannedLayer>> {
    let toolchain_id = |unit: &Unit| match &unit.pins.packages {
        Some(packages) => Ok(Some(packages.id())),
        None => PackageSet::resolve(&config.cache, &unit.packages).map(|packages| Some(packages.id())),
    };
    Ok(plan_layers(config, request, toolchain_id)?.unwrap_or_default())
}

/// The layers come lowest first, so each finds those below it built.
fn build(config: &BuildConfig, layer: &PlannedLayer) -> Result<PortDirs> {
    let (cache, unit) = (&config.cache, &layer.unit);
    let dir = cache.make_once(&layer.area(), &layer.dir_name(), |dir| {
        let system = unit.platform.system;
        cache
            .reporter
            .say(&format!("note: {} is built once for this cache and the system {system}", unit.name));
        build_apart(config, unit, |package| {
            let kept = PortDirs(dir.to_owned());
            fs_err::rename(package.dirs.prefix(), kept.prefix())?;
            fs_err::rename(package.dirs.package(), kept.package())?;
            Ok(files::write_json(&dir.join(RECORD), &(package.record, package.audit, package.licences))?)
        })
    });
    dir.map(PortDirs)
        .map_err(|problem| cannot_build(&format!("the system {}", unit.platform.system), problem))
}

/// The layers of a sysroot, lowest first. Those that the cache lacks are built.
pub fn built_layers(config: &BuildConfig, request: &SysrootRequest) -> Result<Vec<BuiltLayer>> {
    let built = |layer: PlannedLayer| {
        let dirs = build(config, &layer)?;
        Ok(BuiltLayer { unit: Unit { requested: false, build_only: true, ..layer.unit }, dirs })
    };
    planned(config, request)?.into_iter().map(built).collect()
}

pub fn open_sysroot(config: &BuildConfig, request: &SysrootRequest) -> Result<BuiltSysroot> {
    let (layers, system) = (planned(config, request)?, request.system);
    let prefixes =
        layers.iter().map(|layer| Ok(build(config, layer)?.prefix())).collect::<Result<Vec<_>>>()?;
    let (id, user) = (sysroot_id(config, system, &layers), config.sysroot.as_deref());
    let dir = config.cache.make_once("sysroots", id.short(), |dir| assemble(dir, system, &prefixes, user))?;
    let (mut link_flags, mut runtime_libraries) = (Vec::new(), Vec::new());
    for PlannedLayer { unit, .. } in &layers {
        let prefix = inside(&unit.name, "prefix");
        link_flags.extend(unit.dependents_link_flags.iter().map(|flag| flag.replace(&prefix, SYSTEM_DIR)));
        runtime_libraries.extend(unit.port.recipe.runtime_libraries.iter().map(|path| dir.join(path)));
    }
    Ok(BuiltSysroot { system, dir, id, user_dir: user.map(Path::to_owned), link_flags, runtime_libraries })
}
