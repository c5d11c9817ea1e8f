//! `loongsmith prepare`.

use loongsmith_report::{ExitStatus, counted};
use serde_json::json;

use super::{Status, profiles::Args};

pub fn run(args: &Args) -> Status {
    args.for_each(&args.sessions()?, |session, outcome| {
        let forge = session.forge()?;
        for plan in &session.plans {
            let prepared = forge.prepare(plan).map_err(|problem| problem.during(&plan.name))?;
            let patches: Vec<_> = prepared.patches.iter().map(|(name, _)| name).collect();
            let tree = session.workspace.port(&plan.name).source();
            let applied = counted(patches.len() as u64, "patch").replace("patchs", "patches");
            outcome.text(&format!("{} {}: {applied} applied in {}\n", plan.name, plan.version, tree.display()))?;
            outcome.push("ports", json!({ "port": plan.name, "version": plan.version, "patches": patches, "tree": tree.to_string_lossy() }));
        }
        Ok(ExitStatus::Success)
    })
}
