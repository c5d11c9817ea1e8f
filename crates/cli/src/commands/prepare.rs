//! `loongsmith prepare`.

use loongsmith_build::source::prepare::prepare;
use loongsmith_recipe::Name;
use loongsmith_report::{ExitStatus, counted};
use serde::Serialize;

use crate::{
    commands::profiles::{Args, Goal},
    output::Status,
};

#[derive(Default, Serialize)]
struct Prepared {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ports: Vec<PreparedPort>,
}

#[derive(Serialize)]
struct PreparedPort {
    port: Name,
    version: String,
    patches: Vec<String>,
    tree: String,
}

pub fn run(args: &Args) -> Status {
    args.for_each(&args.sessions()?, Goal::Prepare, |session, printer, prepared: &mut Prepared| {
        let context = session.open()?;
        for unit in session.units.iter() {
            let source = prepare(&context, unit).map_err(|problem| problem.during(&unit.name))?;
            let patches: Vec<_> = source.patches.into_iter().map(|(name, _)| name).collect();
            let (port, version) = (unit.name.clone(), unit.version.clone());
            let tree = context.dirs(unit).source().display().to_string();
            let count = counted(patches.len() as u64, "patch");
            printer.text(&format!("{port} {version}: {count} applied in {tree}\n"))?;
            prepared.ports.push(PreparedPort { port, version, patches, tree });
        }
        Ok(ExitStatus::Success)
    })
}
