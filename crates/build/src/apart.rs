//! Building a shipped port for the cache's own use, in a workspace that is thrown away.

use loongsmith_base::Result;
use loongsmith_report::Problem;

use crate::{
    context::{BuildConfig, Context},
    package::Package,
    pipeline::build_packages,
    unit::Unit,
    workspace::Workspace,
};

/// Builds the unit, which has no dependencies, and lets `keep` take what it wants of the package.
pub fn build_apart(
    config: &BuildConfig,
    unit: &Unit,
    keep: impl FnOnce(Package) -> Result<()>,
) -> Result<()> {
    let (cache, config) = (&config.cache, BuildConfig { launchers: Vec::new(), ..config.clone() });
    let scratch = cache.scratch()?;
    let context =
        Context::open(&config, Workspace::locate(cache, Some(scratch.path()), false, unit.platform)?)?;
    // No check runs here, so none needs a copy of the tree.
    let units = [Unit { checks: Vec::new(), ..unit.clone() }];
    // The next command that has the cache to itself removes what either branch leaves.
    match build_packages(&context, &units) {
        Ok(mut packages) => {
            keep(packages.remove(0))?;
            // Removing a large tree takes seconds, for which the next build need not wait.
            std::thread::Builder::new().spawn(move || drop(scratch))?;
            Ok(())
        }
        Err(problem) => {
            // The error may name a log in there.
            let _ = scratch.keep();
            Err(problem)
        }
    }
}

/// A failed build of `what` is no verdict on the user's port.
pub fn cannot_build(what: &str, problem: Problem) -> Problem {
    Problem {
        notes: problem.notes,
        help: problem.help,
        ..Problem::new(format!("cannot build {what}: {}", problem.message))
    }
}
