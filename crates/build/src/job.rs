//! Jobs that run with built ports.

use std::{collections::BTreeMap, path::PathBuf};

use loongsmith_machine::{Job, Task};
use loongsmith_recipe::Name;
use loongsmith_toolchain::Mount;

use crate::{context::Context, paths::inside, unit::Unit, workspace::Workspace};

pub fn prefix_mounts(workspace: &Workspace, ports: &[Name]) -> Vec<Mount> {
    ports.iter().map(|name| Mount::read_only(workspace.port(name).prefix(), inside(name, "prefix"))).collect()
}

/// A job with these ports on its paths, later ones first. Only those that are `linked` supply libraries.
pub fn with_ports(workspace: &Workspace, task: Task, ports: &[Name], linked: &[Name]) -> Job {
    let dirs =
        |ports: &[Name], dir| ports.iter().rev().map(|name| PathBuf::from(inside(name, dir))).collect();
    Job {
        task,
        mounts: prefix_mounts(workspace, ports),
        env: BTreeMap::new(),
        program_path: dirs(ports, "prefix/bin"),
        library_path: dirs(linked, "prefix/lib"),
        timeout: None,
    }
}

/// A job for one of the port's own scripts, with its files and variables.
pub fn for_script(context: &Context, unit: &Unit, task: Task) -> Job {
    let mut job =
        with_ports(&context.workspace, task, &unit.after(&unit.depends), &unit.after(&unit.run_depends));
    // Scripts use the machine's own tools, which a port's programs of the same name must not hide.
    job.program_path.clear();
    job.mounts.push(Mount::read_only(context.dirs(unit).files(), inside(&unit.name, "port")));
    job.env.extend(unit.exports.iter().flat_map(|exports| exports.in_sandbox()));
    job.env.extend(unit.variables(context.config.jobs));
    job
}
