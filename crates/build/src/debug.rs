//! `debug`: a program under gdb, with its libraries, symbols and sources found.

use std::ffi::OsString;

use loongsmith_base::Result;
use loongsmith_machine::{Local, Target, Task};
use loongsmith_recipe::Layer;
use loongsmith_toolchain::{Mount, host};

use crate::{context::Context, paths::inside, run, unit::Unit};

pub struct Debuggee<'a> {
    /// A file, or the name of a port's program.
    pub name: OsString,
    pub arguments: Vec<OsString>,
    pub gdb_arguments: Vec<OsString>,
    pub target: &'a Target,
}

/// The units must be built. Returns gdb's status.
pub fn debug(context: &Context, units: &[Unit], program: Debuggee) -> Result<u8> {
    let workspace = &context.workspace;
    let mut packages = Vec::from_iter(units.iter().flat_map(|unit| unit.target_packages.clone()));
    packages.push("gdb-multiarch".to_owned());
    let compilers = context.compilers(&packages)?;
    if !compilers.is_managed() {
        let name = if host::IS_LOONGARCH { "gdb" } else { "gdb-multiarch" };
        host::need(context.cache(), &[host::Program { name, package: name }])?;
    }
    let toolchain = context.with_layers(compilers, Layer::C)?;
    let machine = Local::for_builds(&context.machine_config(&toolchain, program.target))?;

    let names: Vec<_> = units.iter().map(|unit| unit.name.clone()).collect();
    let task = Task::Program { program: program.name, arguments: program.arguments };
    let mut job = run::job_with_units(context, units, task, Vec::new())?;
    // Debugging information names the sources by their paths in the build.
    let trees = names.iter().map(|name| Mount::read_only(workspace.port(name).tree(), inside(name, "src")));
    job.mounts.extend(trees.filter(|mount| mount.host.is_dir()));
    if let Some(lock) = &context.lock {
        lock.share()?;
    }
    machine.debug(&job, &program.gdb_arguments)
}
