//! Taking each unit of a graph through the phases, dependencies first.

use loongsmith_base::{Result, files};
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
        let (config, system) = (&context.config, context.workspace.platform.system);
        let with_cxx = match config.request(system, Layer::C.into_iter().chain([Layer::Cxx]).collect()) {
            Some(request) => is_built(config, &request)?,
            None => true,
        };
        env_script::write(context, &[], with_cxx)?;
    }
    Ok(packages)
}

/// Builds and audits each unit that is out of date.
pub fn build_packages<'a>(context: &Context, units: &'a [Unit]) -> Result<Vec<Package<'a>>> {
    launcher::check(&context.config.launchers, context.cache())?;
    preflight(context, units)?;
    let (mut upstream, mut packages) = (Upstream::default(), Vec::new());
    for unit in units {
        let package = build_unit(context, unit, &upstream, &packages)
            .map_err(|problem| problem.during(unit.title()))?;
        upstream.add(unit, package.record.key(), Some(&package.record.artifacts));
        packages.push(package);
    }
    Ok(packages)
}

fn build_unit<'a>(
    context: &Context,
    unit: &'a Unit,
    upstream: &Upstream,
    earlier: &[Package],
) -> Result<Package<'a>> {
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
    let dependencies: Vec<_> =
        earlier.iter().filter(|other| unit.depends.contains(&other.unit.name)).collect();
    let audits = dependencies.iter().map(|other| &other.audit).collect();
    let audit = gate::audit_outputs(context, unit, &record.artifacts, audits)?;
    let licences = package::complete(context, unit, &record, &audit, &toolchain)?;
    let theirs: Vec<_> = dependencies.iter().flat_map(|other| &other.record.artifacts).collect();
    let has_unwrapped_code = record.flags_passed.is_empty() && !audit.is_borrowed(&record.artifacts, &theirs);
    Ok(Package { unit, dirs, record, audit, licences, rebuilt, has_unwrapped_code })
}
