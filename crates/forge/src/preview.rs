//! `--dry-run`: the plans, and what a build would do with them.

use std::{collections::BTreeMap, fmt};

use loongsmith_toolchain::{Choice, Home, Result, Sha256, shell};
use serde::Serialize;

use crate::{
    Plan, Workspace, build,
    fetch::without_password,
    port::{Driver, Location, Origin, Source},
};

#[derive(Debug, Serialize)]
pub struct Preview<'a> {
    #[serde(flatten)]
    plan: &'a Plan,
    profile: &'static str,
    checks: Vec<String>,
    /// Unknown until the toolchain's packages have been resolved once.
    hash: Option<Sha256>,
    /// Why it would be built; `None` if it is up to date.
    reason: Option<String>,
}

/// Looks at the cache and the workspace, and changes neither.
pub fn preview<'a>(
    home: &Home,
    choice: &Choice,
    workspace: &Workspace,
    plans: &'a [Plan],
) -> Result<Vec<Preview<'a>>> {
    let (mut keys, mut previews) = (BTreeMap::new(), Vec::new());
    for plan in plans {
        let toolchain = choice
            .known_id(home, &plan.packages)?
            .filter(|_| plan.depends.iter().all(|name| keys.contains_key(name)));
        let inputs = toolchain.map(|toolchain| plan.stages(&toolchain, &keys).1);
        let reason = match &inputs {
            Some(inputs) => build::reusable(&workspace.port(&plan.name), inputs).err(),
            None => Some("its toolchain is not made yet".to_owned()),
        };
        let hash = inputs.map(|inputs| inputs.key());
        keys.extend(hash.clone().map(|hash| (plan.name.clone(), hash)));
        let checks = plan
            .checks(loongsmith_machine::On::default().kind())
            .iter()
            .map(|check| check.name.to_string())
            .collect();
        previews.push(Preview { plan, profile: plan.profile.name, checks, hash, reason });
    }
    Ok(previews)
}

impl Location {
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Debian(package) => format!("Debian's source package {package}"),
            Self::Pypi(project) => format!("the PyPI project {project}"),
            Self::Url(url) => without_password(url),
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
                urls.iter().map(|url| without_password(url)).collect::<Vec<_>>().join(" or ")
            )
        }
        Origin::Folder { path, .. } => format!("the folder {path}"),
    };
    if source.into.is_empty() { what } else { format!("{what}, into {}", source.into) }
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
            } else {
                shell::join(&step.args)
            };
            format!("{}{}: {what}", step.title(), if step.host { " (for the host)" } else { "" })
        };
        let rows: [(&str, Vec<String>); 10] = [
            ("hash", self.hash.iter().map(ToString::to_string).collect()),
            ("flags", vec![plan.flags.join(" ")]),
            ("option", plan.options.iter().map(|(name, value)| format!("{name} = {value}")).collect()),
            ("depends", plan.depends.iter().map(ToString::to_string).collect()),
            ("package", plan.packages.clone()),
            ("source", plan.sources.iter().map(describe).collect()),
            ("patch", plan.patches.iter().map(|patch| patch.name()).collect()),
            ("step", plan.steps.iter().map(step).collect()),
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
