//! `--dry-run`: the units, and what a build would do with them.

use std::{collections::BTreeMap, fmt};

use loongsmith_base::{Result, Sha256, redact, shell};
use loongsmith_machine::MachineKind;
use loongsmith_recipe::Name;
use serde::Serialize;
use serde_json::Value;

use crate::{
    check::TestConfig,
    context::BuildConfig,
    driver,
    freshness::{DirtyReason, Upstream, freshness},
    system::layers::known_toolchain_id,
    unit::Unit,
    workspace::Workspace,
};

#[derive(Debug, Serialize)]
pub struct Forecast<'a> {
    #[serde(flatten)]
    pub unit: &'a Unit,
    local_options: BTreeMap<Name, String>,
    /// Each driver has keys of its own, so no one type describes a step.
    steps: Vec<Value>,
    /// What each step does, in a few words.
    #[serde(skip)]
    summaries: Vec<String>,
    /// Those that a driver can give in full.
    commands: Vec<Vec<String>>,
    checks: Vec<Name>,
    /// Unknown until the toolchain's packages have been resolved once.
    hash: Option<Sha256>,
    /// Why it would be built; `None` if it is up to date.
    pub reason: Option<DirtyReason>,
}

/// How far the real command would go.
#[derive(Clone, Copy)]
pub enum LastPhase<'a> {
    Prepare,
    Build,
    Test(&'a TestConfig),
}

/// Looks at the cache and the workspace, and changes neither.
pub fn dry_run<'a>(
    config: &BuildConfig,
    workspace: &Workspace,
    units: &'a [Unit],
    last_phase: LastPhase,
) -> Result<Vec<Forecast<'a>>> {
    let (mut upstream, mut forecasts) = (Upstream::default(), Vec::new());
    for unit in units {
        if !matches!(last_phase, LastPhase::Prepare) {
            unit.require_outputs().map_err(|problem| problem.during(unit.title()))?;
        }
        let checks = match last_phase {
            LastPhase::Test(test) => test.checks(unit),
            _ => unit.checks_on(MachineKind::default().kind()),
        };
        let mut forecast = Forecast {
            unit,
            local_options: unit
                .local_options
                .iter()
                .map(|(name, value)| (name.clone(), redact::text(value)))
                .collect(),
            steps: Vec::new(),
            summaries: Vec::new(),
            commands: Vec::new(),
            checks: checks.into_iter().map(|check| check.name).collect(),
            hash: None,
            reason: Some(DirtyReason::ToolchainUnknown),
        };
        let toolchain = known_toolchain_id(config, unit)?;
        if let Some(fingerprints) = toolchain.and_then(|toolchain| upstream.fingerprints(unit, &toolchain)) {
            let (key, state) =
                (fingerprints.whole.key(), freshness(&workspace.port(&unit.name), unit, &fingerprints));
            upstream.add(unit, key.clone(), state.as_ref().ok().map(|record| &*record.artifacts));
            (forecast.hash, forecast.reason) = (Some(key), state.err());
        }
        for step in &unit.steps {
            let outline = driver::of(step)?.outline(config, unit, step)?;
            let side = if step.host { " (for the host)" } else { "" };
            forecast.summaries.push(format!("{}{side}: {}", step.title(), outline.summary));
            let mut keys = serde_json::to_value(step).map_err(std::io::Error::from)?;
            // Every step has `run` in the JSON, whatever its driver.
            keys["run"] = keys["run"].take();
            for (key, value) in outline.resolved {
                keys[key] = value;
            }
            forecast.steps.push(keys);
            for argv in outline.commands {
                forecast.commands.push(argv.iter().map(|argument| redact::text(argument)).collect());
            }
        }
        forecasts.push(forecast);
    }
    Ok(forecasts)
}

impl fmt::Display for Forecast<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = self.unit;
        write!(f, "{} {} for {} ", unit.name, unit.version, unit.platform)?;
        match &self.reason {
            None => writeln!(f, "is up to date"),
            // The dependency may come out with the same bytes.
            Some(reason @ DirtyReason::DependencyDirty(_)) => writeln!(f, "may be built, because {reason}"),
            Some(reason) => writeln!(f, "would be built, because {reason}"),
        }?;
        let needs = |needs: &loongsmith_recipe::Needs| {
            format!("{} GiB of memory and swap, {} GiB of disk", needs.memory_gib, needs.disk_gib)
        };
        let output = |output: &loongsmith_recipe::Output| {
            format!("{} ({})", output.path.text(), format!("{:?}", output.kind).to_lowercase())
        };
        let command = |argv: &Vec<String>| {
            Vec::from_iter(argv.iter().map(|argument| shell::quote(argument))).join(" \\\n")
        };
        let options = unit.options.iter().chain(&self.local_options);
        rows(f, "warning", unit.unbuilt.iter().map(|why| format!("this port has never been built: {why}")))?;
        rows(f, "missing", &unit.missing)?;
        rows(f, "needs", unit.needs.iter().map(needs))?;
        rows(f, "hash", &self.hash)?;
        rows(f, "flags", [unit.flags.join(" ")])?;
        rows(f, "option", options.map(|(name, value)| format!("{name} = {value}")))?;
        rows(f, "depends", &unit.depends)?;
        rows(f, "package", &unit.packages)?;
        rows(f, "source", &unit.sources)?;
        rows(f, "patch", unit.patches.iter().map(|patch| patch.name()))?;
        rows(f, "step", &self.summaries)?;
        rows(f, "command", self.commands.iter().map(command))?;
        rows(f, "output", unit.outputs.iter().map(output))?;
        rows(f, "check", &self.checks)
    }
}

fn rows(
    f: &mut fmt::Formatter<'_>,
    label: &str,
    values: impl IntoIterator<Item = impl fmt::Display>,
) -> fmt::Result {
    for value in values {
        let value = value.to_string().replace('\n', "\n             ");
        writeln!(f, "  {label:<9}{}", value.trim_end_matches([':', ' ']))?;
    }
    Ok(())
}
