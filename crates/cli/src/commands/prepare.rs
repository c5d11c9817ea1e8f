//! `loongsmith prepare`.

use loongsmith_build::source::prepare::prepare;
use loongsmith_report::{ExitStatus, counted};
use serde_json::json;

use super::{Status, profiles::Args};

pub fn run(args: &Args) -> Status {
    args.for_each(&args.sessions()?, |session, outcome| {
        let context = session.open()?;
        for unit in session.units.iter() {
            let prepared = prepare(&context, unit).map_err(|problem| problem.during(&unit.name))?;
            let patches: Vec<_> = prepared.patches.iter().map(|(name, _)| name).collect();
            let tree = session.workspace.port(&unit.name).source();
            let applied = counted(patches.len() as u64, "patch").replace("patchs", "patches");
            outcome.text(&format!("{} {}: {applied} applied in {}\n", unit.name, unit.version, tree.display()))?;
            outcome.push("ports", json!({ "port": unit.name, "version": unit.version, "patches": patches, "tree": tree.to_string_lossy() }));
        }
        Ok(ExitStatus::Success)
    })
}
