//! Speed, measured against a peer in the same run. Each module prints its own figures.

mod vm;
mod wheel;

use std::path::Path;

use crate::{Result, repository};

/// A benchmark gets the path of the release binary.
type Benchmark = fn(&Path) -> Result;

const BENCHMARKS: &[(&str, Benchmark)] = &[("audit-wheel", wheel::run), ("vm", vm::run)];

/// Runs the named benchmarks, or all of them.
pub fn run(names: &[String]) -> Result {
    let known: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(format!("no benchmark is called `{unknown}`; there are: {}", known.join(", ")).into());
    }
    let binary = repository::release_binary()?;
    for (name, benchmark) in BENCHMARKS {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            println!("== {name}");
            benchmark(&binary)?;
        }
    }
    Ok(())
}
