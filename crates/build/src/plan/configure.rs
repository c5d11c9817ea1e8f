//! From one port, its options and its dependencies to a unit.

use std::collections::{BTreeMap, BTreeSet};

use loongsmith_base::{Result, tree::Tree};
use loongsmith_recipe::{Conditional, Input, Language, Layer, Name, Origin, Port, PortPath, RECIPE};
use loongsmith_report::{Problem, closest};
use loongsmith_target::{Platform, RELEASE_FLAGS};

use crate::{
    driver,
    exports::{Export, Exports},
    paths::inside,
    plan::user_inputs,
    secrets,
    unit::{Pins, Unit, secrets_of},
};

/// `recorded` is for a port of a release: its pins, and the files of each local source by its index in `sources`. The
/// user's own files are then not looked at.
pub fn configure(
    port: Port,
    mut options: BTreeMap<Name, String>,
    depends: &[&Unit],
    platform: Platform,
    recorded: Option<(Pins, BTreeMap<usize, Tree>)>,
) -> Result<Unit> {
    driver::validate(&port)?;
    let recipe = &port.recipe;
    let mut local_options = BTreeMap::new();
    for (name, option) in recipe.options.iter().filter(|(_, option)| option.get_ref().local) {
        local_options
            .insert(name.clone(), options.remove(name).unwrap_or_else(|| option.get_ref().default.0.clone()));
    }
    let conditions = recipe.conditions(&options, platform);
    macro_rules! active {
        ($entries:expr) => {
            $entries
                .iter()
                .map(|entry| entry.get_ref())
                .filter(|entry| entry.when.holds(&conditions))
                .cloned()
        };
    }
    let (steps, inputs): (Vec<_>, Vec<_>) =
        (active!(recipe.steps).collect(), active!(recipe.inputs).collect());
    let drivers = steps.iter().map(driver::of).collect::<Result<Vec<_>>>()?;
    let mut packages: BTreeSet<_> =
        Conditional::active(&recipe.packages, &conditions).into_iter().map(ToString::to_string).collect();
    // A dependency's libraries are needed to link with it and to run it; its build tools are not.
    packages.extend(depends.iter().flat_map(|unit| unit.target_packages.clone()));
    let target_packages = packages.iter().filter(|name| name.ends_with(":loong64")).cloned().collect();
    packages.extend(drivers.iter().flat_map(|driver| driver.packages()).map(str::to_owned));
    let layer = recipe.layer_of(platform.system);
    let layers = layer.map_or_else(
        || {
            let has_cxx =
                recipe.languages.as_ref().is_none_or(|languages| languages.contains(&Language::Cxx));
            let theirs =
                depends.iter().flat_map(|unit| unit.layers.iter().copied().filter(|it| *it == Layer::Cxx));
            let drivers = drivers.iter().filter_map(|driver| driver.layer(platform));
            let own = [
                has_cxx.then_some(Layer::Cxx),
                recipe.static_libc.unwrap_or(true).then_some(Layer::StaticLibc),
            ];
            Layer::C.into_iter().chain(own.into_iter().flatten()).chain(theirs).chain(drivers).collect()
        },
        Layer::below,
    );
    let sources = active!(recipe.sources).filter_map(|source| source.resolve().ok());
    let version = active!(recipe.sources).find_map(|source| source.version);
    let unbuilt =
        active!(recipe.sources).find_map(|source| source.unbuilt).or_else(|| recipe.unbuilt.clone());
    let prefix = inside(&recipe.name, "prefix");
    let names: Vec<_> = depends.iter().map(|unit| unit.name.clone()).collect();

    let mut secrets = secrets::of_port(&port, options.iter().chain(&local_options));
    secrets.extend(&secrets_of(depends.iter().copied()));

    let mut unit = Unit {
        secrets,
        name: recipe.name.clone(),
        version: version.as_ref().unwrap_or(&recipe.version).to_string(),
        unbuilt: unbuilt.map(|why| why.to_string()),
        needs: recipe.needs.clone(),
        platform,
        flags: platform.profile.flags.iter().copied().chain(RELEASE_FLAGS).collect(),
        requested: false,
        build_only: true,
        options,
        missing: Vec::new(),
        depends: names.clone(),
        run_depends: names,
        link_flags: depends.iter().flat_map(|unit| unit.dependents_link_flags.clone()).collect(),
        packages: packages.into_iter().collect(),
        sources: sources.chain(inputs.iter().flat_map(Input::sources)).collect(),
        patches: active!(recipe.patches).collect(),
        steps,
        outputs: active!(recipe.outputs).collect(),
        audit: recipe.audit.clone(),
        files: port.files()?,
        local_options,
        user_dirs: Vec::new(),
        checks: recipe.checks.iter().map(|check| check.get_ref().clone()).collect(),
        licence_files: recipe.licence_files.clone(),
        run_time_dispatch: recipe.run_time_dispatch.clone(),
        exports: recipe.environment.as_ref().map(|settings| Exports {
            port: recipe.name.clone(),
            variables: active!(settings.variables)
                .map(|entry| Export { name: entry.name.to_string(), value: entry.value.0, keep: entry.keep })
                .collect(),
            commands: settings.commands.clone(),
            script: settings.script.clone(),
        }),
        dependents_link_flags: recipe
            .dependents_link_flags
            .iter()
            .map(|flag| flag.replace("${PREFIX}", &prefix))
            .collect(),
        runtime_libraries: depends
            .iter()
            .flat_map(|unit| {
                unit.port.recipe.runtime_libraries.iter().map(|path| (unit.name.clone(), path.clone()))
            })
            .collect(),
        supplied_elsewhere: depends
            .iter()
            .flat_map(|unit| unit.supplied_elsewhere.clone())
            .chain(recipe.supplied_elsewhere.clone())
            .collect(),
        state_dir: drivers.iter().find_map(|driver| driver.state_dir()),
        needs_binfmt: drivers.iter().find_map(|driver| driver.needs_binfmt()),
        pins: Pins::default(),
        layers,
        layer,
        target_packages,
        conditions,
        port,
    };
    if let Some((pins, mut local_sources)) = recorded {
        unit.pins = pins;
        for (at, source) in unit.sources.iter_mut().enumerate() {
            source.files = local_sources.remove(&at);
        }
    } else {
        read_local_files(&mut unit)?;
        user_inputs::read(&mut unit, &inputs)?;
        for (driver, at) in drivers.iter().zip(0..) {
            unit.missing.extend(driver.refuse(&unit.steps[at], platform).map(str::to_owned));
            unit.missing.extend(driver.unusable_inputs(&unit)?);
        }
    }
    Ok(unit)
}

fn read_local_files(unit: &mut Unit) -> Result<()> {
    for file in unit.patches.iter().filter_map(|patch| patch.file.as_ref()) {
        if unit.checksum_of_file(file).is_none() {
            let help = match closest(file, unit.files.0.keys().filter_map(|path| path.to_str())) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("fix `file` in {RECIPE}"),
            };
            return Err(
                Problem::new(format!("the patch `{file}` is not a file in {}", unit.port.path)).help(help)
            );
        }
    }
    unit.files = unit.port.named_files(&unit.files)?;
    if let PortPath::Directory(dir) = &unit.port.path {
        unit.user_dirs.push(dir.clone());
    }
    for source in &mut unit.sources {
        if let Origin::Directory { path, exclude } = &source.origin {
            source.files = Some(unit.port.local_source(path, exclude)?);
            if matches!(unit.port.path, PortPath::Directory(_)) {
                unit.user_dirs.push(unit.port.resolve(path));
            }
        }
    }
    Ok(())
}
