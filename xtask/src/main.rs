//! Chores of the repository: `cargo xtask NAME`.
#![allow(clippy::print_stdout, clippy::print_stderr)]

mod bench;
mod checkouts;
mod doctor;
mod gpu_model;
mod imports;
mod lint;
mod offload;
mod own_ports;
mod ports;
mod repository;
mod scan_patches;
mod scratch;
mod systems;
mod tensorflow;
mod test;
mod wheelhouse;

use std::process::ExitCode;

use repository::{Result, Task};

const USAGE: &str =
    "usage: cargo xtask test [--fast] | lint [imports] | ports [NAME...] | bench [NAME...] | symbols";

/// Runs the named tasks, or all of them.
fn run(tasks: &[(&str, Task)], names: &[String]) -> Result {
    let known: Vec<_> = tasks.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(format!("nothing is called `{unknown}`; there are: {}", known.join(", ")).into());
    }
    test::install()?;
    let binary = repository::release_binary()?;
    for (name, task) in
        tasks.iter().filter(|(name, _)| names.is_empty() || names.iter().any(|wanted| wanted == name))
    {
        println!("== {name}");
        task(&binary)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let result = match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("test", [])) => test::all(),
        Some(("test", [tier])) if tier == "--fast" => test::fast(),
        Some(("lint", [])) => test::install().and_then(|()| lint::all()),
        Some(("lint", [only])) if only == "imports" => imports::check(),
        Some(("ports", names)) => run(ports::TASKS, names),
        Some(("bench", names)) => run(bench::BENCHMARKS, names),
        Some(("symbols", [])) => run(&[("symbols", systems::symbols)], &[]),
        _ => Err(USAGE.into()),
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
