//! Taking each unit of a graph through the phases, dependencies first.

use std::thread;

use loongsmith_base::{Result, files};
use loongsmith_machine::Local;
use loongsmith_recipe::Layer;
use loongsmith_report::Problem;

use crate::{
    context::Context,
    edits::{self, Changes},
    env_script,
    freshness::{Upstream, freshness},
    gate, launcher,
    package::{self, Package},
    preflight::preflight,
    record::changed_sources_warning,
    steps,
    system::layers::is_built,
    unit::Unit,
};

/// Builds the packages, and brings the workspace's `env.sh` up to date.
pub fn build<'a>(context: &Context, units: &'a [Unit]) -> Result<Vec<Package<'a>>> {
    let packages = build_packages(context, units)?;
    for package in &packages {
        env_script::export(context, package).map_err(|problem| problem.during(package.unit.title()))?;
    }
    if !packages.is_empty() {
        let mut layers = Layer::whole();
        // Building one port is no reason to build parts of the system that it does not need.
        for layer in [Layer::StaticLibc, Layer::Cxx] {
            let request = context
                .config
                .request(context.workspace.platform.system, Layer::C.into_iter().chain([layer]).collect());
            if !request.map_or(Ok(true), |request| is_built(&context.config, &request))? {
                layers.remove(&layer);
            }
        }
        env_script::write(context, &[], layers)?;
    }
    Ok(packages)
}

/// Builds and audits each unit that is out of date.
pub fn build_packages<'a>(context: &Context, units: &'a [Unit]) -> Result<Vec<Package<'a>>> {
    get_ready(context, units)?;
    let mut packages = Vec::new();
    for unit in units {
        packages.push(build_unit(context, unit, &Vec::from_iter(&packages))?);
    }
    Ok(packages)
}

/// Finds all that would stop the builds, and makes what they all need.
pub(crate) fn get_ready(context: &Context, units: &[Unit]) -> Result<()> {
    launcher::check(&context.config.launchers, context.cache())?;
    preflight(context, units)?;
    let first = units.iter().find(|unit| unit.needs_emulator());
    first.map_or(Ok(()), |unit| build_system_beside_emulator(context, unit))
}

/// A C library's build leaves cores idle between its directories, and the emulator's build fills them.
fn build_system_beside_emulator(context: &Context, unit: &Unit) -> Result<()> {
    let config = &context.config;
    let Some(request) = config.request(unit.platform.system, unit.layers.clone()) else { return Ok(()) };
    // With fewer jobs than cores, the user wants no more compilers than that.
    let has_all_cores = thread::available_parallelism().is_ok_and(|cores| config.jobs >= cores.get());
    if !has_all_cores
        || config.cache.offline
        || context.dirs(unit).built().exists()
        || is_built(config, &request)?
    {
        return Ok(());
    }
    let compilers = context.compilers(&[])?;
    thread::scope(|scope| {
        // The port's own build asks again, and reports a failure.
        thread::Builder::new().spawn_scoped(scope, || {
            let _ = Local::for_builds(&context.machine_config(&compilers, &context.target()));
        })?;
        context.with_layers(compilers.clone(), unit.layers.clone()).map(drop)
    })
}

/// `earlier` has the packages of at least its dependencies.
pub(crate) fn build_unit<'a>(context: &Context, unit: &'a Unit, earlier: &[&Package]) -> Result<Package<'a>> {
    let is_dependency = |other: &&Package| unit.depends.contains(&other.unit.name);
    let dependencies = Vec::from_iter(earlier.iter().copied().filter(is_dependency));
    build_on(context, unit, &dependencies).map_err(|problem| problem.during(unit.title()))
}

fn build_on<'a>(context: &Context, unit: &'a Unit, dependencies: &[&Package]) -> Result<Package<'a>> {
    let mut upstream = Upstream::default();
    for Package { unit, record, .. } in dependencies {
        upstream.add(unit, record.key(), Some(&record.artifacts));
    }
    unit.require_outputs()?;
    let (dirs, toolchain) = (context.dirs(unit), context.toolchain(unit, &[])?);
    let fingerprints = upstream
        .fingerprints(unit, &toolchain.id()?)
        .ok_or_else(|| Problem::new("a dependency is not built"))?;
    edits::adopt(&dirs)?;
    let (record, rebuilt) = match freshness(&dirs, unit, &fingerprints) {
        Ok(record) => {
            if edits::is_edited(&dirs.source()) {
                context.say(format!(
                    "warning: the edits in `{}` are not built or tested: copy them to `{}`, and make them a patch with \
                     `loongsmith patch`",
                    dirs.source().display(),
                    dirs.tree().display()
                ));
            }
            (record, None)
        }
        Err(reason) => {
            Changes::of(&dirs).refuse_unsaved(&dirs)?;
            context.say(format!("{}: building, because {reason}", unit.title()));
            if let Some(why) = &unit.unbuilt {
                context.say(format!("warning: this port has never been built: {why}"));
            }
            let record = steps::run_all(context, unit, fingerprints)?;
            files::write_json(&dirs.built(), &record)?;
            (record, Some(reason))
        }
    };
    if !record.changed_sources.is_empty() {
        context.say(format!(
            "warning: {}: {}",
            unit.title(),
            changed_sources_warning(&record.changed_sources)
        ));
    }
    let audits = dependencies.iter().map(|other| &other.audit).collect();
    let audit = gate::audit_outputs(context, unit, &record.artifacts, audits)?;
    let licences = package::complete(context, unit, &record, &audit, &toolchain)?;
    let theirs: Vec<_> = dependencies.iter().flat_map(|other| &other.record.artifacts).collect();
    let has_unwrapped_code = record.flags_passed.is_empty() && !audit.is_borrowed(&record.artifacts, &theirs);
    Ok(Package { unit, dirs, record, audit, licences, rebuilt, has_unwrapped_code })
}
