//! `--dry-run`: the plans, and what a build would do with them.

use std::{collections::BTreeMap, fmt};

use loongsmith_base::{Result, Sha256, redact, shell};
use serde::Serialize;

use crate::{
    Means, Plan, Workspace, build,
    port::{Driver, Location, Name, Needs, Origin, Source},
};

#[derive(Debug, Serialize)]
pub struct Preview<'a> {
    #[serde(flatten)]
    plan: &'a Plan,
    profile: &'static str,
    unbuilt: Option<&'a str>,
    needs: Option<&'a Needs>,
    local_options: BTreeMap<Name, String>,
    /// The passes of each `bazel` step.
    commands: Vec<Vec<String>>,
    checks: Vec<String>,
    /// Unknown until the toolchain's packages have been resolved once.
    hash: Option<Sha256>,
    /// Why it would be built; `None` if it is up to date.
    pub reason: Option<String>,
}

/// Looks at the cache and the workspace, and changes neither.
pub fn preview<'a>(means: &Means, workspace: &Workspace, plans: &'a [Plan]) -> Result<Vec<Preview<'a>>> {
    let (mut keys, mut previews) = (BTreeMap::new(), Vec::new());
    for plan in plans {
        let toolchain = means
            .toolchain
            .known_id(&means.cache, &plan.packages)?
            .filter(|_| plan.depends.iter().all(|name| keys.contains_key(name)));
        let inputs = toolchain.map(|toolchain| plan.stages(&toolchain, &keys).1);
        let reason = match &inputs {
            Some(inputs) => build::reusable(&workspace.port(&plan.name), inputs).err(),
            None => Some("its toolchain is not made yet".to_owned()),
        };
        let hash = inputs.map(|inputs| inputs.key());
        keys.extend(hash.clone().map(|hash| (plan.name.clone(), hash)));
        let checks = plan
            .checks(loongsmith_machine::MachineKind::default().kind())
            .iter()
            .map(|check| check.name.to_string())
            .collect();
        previews.push(Preview {
            plan,
            profile: plan.profile.name,
            unbuilt: plan.unbuilt.as_deref(),
            needs: plan.port.recipe.needs.as_ref(),
            local_options: plan
                .local
                .iter()
                .map(|(name, value)| (name.clone(), redact::text(value)))
                .collect(),
            commands: plan.bazel_commands(means.jobs, means.cache.offline)?,
            checks,
            hash,
            reason,
        });
    }
    Ok(previews)
}

impl Location {
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Debian(package) => format!("Debian's source package {package}"),
            Self::Pypi(project) => format!("the PyPI project {project}"),
            Self::Url(url) => redact::text(url),
        }
    }
}

fn describe(source: &Source) -> String {
    let what = match &source.origin {
        Origin::File(pinned) => {
            let places: Vec<_> = pinned.locations.iter().map(Location::describe).collect();
            format!("{} (sha256 {}) from {}", pinned.file, pinned.sha256, places.join(" or "))
        }
        Origin::Git { urls, reference, commit } => {
            format!(
                "{reference} ({commit}) from {}",
                urls.iter().map(|url| redact::text(url)).collect::<Vec<_>>().join(" or ")
            )
        }
        Origin::Folder { path, .. } => format!("the folder {path}"),
        Origin::Given { option, part, revision } => format!(
            "{}what the option `{option}` names{}",
            part.as_ref().map(|part| format!("{part} in ")).unwrap_or_default(),
            revision.as_ref().map(|revision| format!(" (revision {revision})")).unwrap_or_default()
        ),
    };
    if source.into.is_empty() { what } else { format!("{what}, into {}", source.into) }
}

/// A long command, with each option on a line of its own.
fn lines_of(words: &[String]) -> String {
    words.iter().map(|word| shell::quote(word)).collect::<Vec<_>>().join(" \\\n             ")
}

impl fmt::Display for Preview<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plan = self.plan;
        let state = self
            .reason
            .as_ref()
            .map_or("is up to date".to_owned(), |reason| format!("would be built, because {reason}"));
        writeln!(f, "{} {} for {} ({} world) {state}", plan.name, plan.version, self.profile, plan.world)?;
        let step = |step: &crate::port::Step| {
            let what = if step.driver == Driver::Script {
                step.run.as_deref().unwrap_or_default().trim().replace('\n', "\n             ")
            } else if step.driver == Driver::Bazel {
                shell::join(&step.targets)
            } else {
                shell::join(&step.args)
            };
            format!("{}{}: {what}", step.title(), if step.host { " (for the host)" } else { "" })
        };
        let needs = |needs: &Needs| {
            format!("{} GiB of memory and swap, {} GiB of disk", needs.memory_gib, needs.disk_gib)
        };
        let rows: &[(&str, Vec<String>)] = &[
            (
                "warning",
                self.unbuilt.iter().map(|why| format!("this port has never been built: {why}")).collect(),
            ),
            ("missing", plan.missing.clone()),
            ("needs", self.needs.into_iter().map(needs).collect()),
            ("hash", self.hash.iter().map(ToString::to_string).collect()),
            ("flags", vec![plan.flags.join(" ")]),
            (
                "option",
                plan.options
                    .iter()
                    .chain(&self.local_options)
                    .map(|(name, value)| format!("{name} = {value}"))
                    .collect(),
            ),
            ("depends", plan.depends.iter().map(ToString::to_string).collect()),
            ("package", plan.packages.clone()),
            ("source", plan.sources.iter().map(describe).collect()),
            ("patch", plan.patches.iter().map(|patch| patch.name()).collect()),
            ("step", plan.steps.iter().map(step).collect()),
            ("command", self.commands.iter().map(|words| lines_of(words)).collect()),
            (
                "output",
                plan.outputs
                    .iter()
                    .map(|output| {
                        format!("{} ({})", output.path.text(), format!("{:?}", output.kind).to_lowercase())
                    })
                    .collect(),
            ),
            ("check", self.checks.clone()),
        ];
        rows.iter().try_for_each(|(label, values)| {
            values
                .iter()
                .try_for_each(|value| writeln!(f, "  {label:<9}{}", value.trim_end_matches([':', ' '])))
        })
    }
}
