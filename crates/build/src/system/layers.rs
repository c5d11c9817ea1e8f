//! Which ports make up a sysroot, and the keys under which the cache has them.

use std::collections::BTreeSet;

use loongsmith_base::{Result, Sha256};
use loongsmith_recipe::{Layer, Port, PortPath};
use loongsmith_target::{Platform, Profile, System};
use loongsmith_toolchain::{Sysroot, Toolchain, sysroot_behaviour};

use crate::{
    context::{BuildConfig, SysrootRequest},
    fingerprint::checksum_of,
    plan::{Request, plan},
    unit::Unit,
};

pub(super) struct PlannedLayer {
    pub unit: Unit,
    pub key: Sha256,
}

impl PlannedLayer {
    pub fn area(&self) -> String {
        format!("systems/{}", self.unit.platform.system)
    }

    pub fn dir_name(&self) -> String {
        format!("{}-{}", self.unit.name, self.key.short())
    }
}

/// Every layer is built for the least of CPUs, so that one copy serves all profiles.
fn platform(system: System) -> Platform {
    Platform { profile: Profile::GENERIC, system }
}

fn shipped_units(system: System, wanted: &BTreeSet<Layer>) -> Result<Vec<Unit>> {
    let mut ports: Vec<_> = Port::shipped()?
        .into_iter()
        .filter_map(|port| Some((port.recipe.layer_of(system)?, PortPath::argument_for(&port.recipe.name))))
        .filter(|(layer, _)| wanted.contains(layer))
        .collect();
    ports.sort();
    let ports = ports.into_iter().map(|(_, name)| name).collect();
    Ok(plan(&Request { ports, settings: Vec::new(), platform: platform(system) })?.to_vec())
}

/// The layers, lowest first. `toolchain_id` may not know a layer's toolchain, and the result is then `None`.
pub(super) fn plan_layers(
    config: &BuildConfig,
    request: &SysrootRequest,
    toolchain_id: impl Fn(&Unit) -> Result<Option<Sha256>>,
) -> Result<Option<Vec<PlannedLayer>>> {
    let mut wanted = request.layers.clone();
    let user = config.sysroot.clone().map(|dir| Sysroot::Explicit(dir).id());
    if user.is_some() {
        wanted.retain(|layer| !layer.is_libc() && *layer != Layer::Headers);
    }
    let units = match &config.recorded_layers {
        Some(units) => units
            .iter()
            .filter(|unit| unit.layer.is_some_and(|layer| wanted.contains(&layer)))
            .cloned()
            .collect(),
        None => shipped_units(request.system, &wanted)?,
    };
    let mut layers: Vec<PlannedLayer> = Vec::new();
    for unit in units {
        let Some(toolchain) = toolchain_id(&unit)? else { return Ok(None) };
        let is_below = |other: &&PlannedLayer| other.unit.layer.is_some_and(|it| unit.layers.contains(&it));
        let below: Vec<_> = layers.iter().filter(is_below).map(|other| &other.key).collect();
        let user = user.as_ref().filter(|_| unit.layers.contains(&Layer::Libc));
        // loongsmith's own code is no part of the key, so a new version with the same recipes builds nothing again.
        let recipe = (unit.source_fingerprint(), unit.build_files().checksum(), &unit.steps, &unit.outputs);
        let key = checksum_of(&(request.system, toolchain, below, user, recipe));
        layers.push(PlannedLayer { unit, key });
    }
    Ok(Some(layers))
}

pub(super) fn sysroot_id(config: &BuildConfig, system: System, layers: &[PlannedLayer]) -> Sha256 {
    let user = config.sysroot.clone().map(|dir| Sysroot::Explicit(dir).id());
    let parts: Vec<_> =
        layers.iter().map(|layer| (&layer.key, &layer.unit.port.recipe.dependents_link_flags)).collect();
    checksum_of(&(system, parts, user, sysroot_behaviour(), include_str!("assemble.rs")))
}

fn known_layers(config: &BuildConfig, request: &SysrootRequest) -> Result<Option<Vec<PlannedLayer>>> {
    plan_layers(config, request, |unit| config.toolchain.known_id(&config.cache, &unit.packages))
}

/// The id that the unit's toolchain will have, if that is known without making anything.
pub fn known_toolchain_id(config: &BuildConfig, unit: &Unit) -> Result<Option<Sha256>> {
    let compilers = config.toolchain.known_id(&config.cache, &unit.packages)?;
    let Some(request) = config.request(unit.platform.system, unit.layers.clone()) else {
        return Ok(compilers);
    };
    let sysroot = known_layers(config, &request)?.map(|layers| sysroot_id(config, request.system, &layers));
    Ok(compilers.zip(sysroot).map(|(compilers, sysroot)| Toolchain::id_of(&compilers, &sysroot)))
}

/// Whether the cache has all these layers.
pub fn is_built(config: &BuildConfig, request: &SysrootRequest) -> Result<bool> {
    let is_there =
        |layer: &PlannedLayer| config.cache.dir().join(layer.area()).join(layer.dir_name()).exists();
    Ok(known_layers(config, request)?.is_some_and(|layers| layers.iter().all(is_there)))
}
