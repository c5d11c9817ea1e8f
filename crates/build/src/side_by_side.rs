//! Building units that do not depend on each other at the same time, and going on after one has failed.

use std::{
    collections::BTreeSet,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{Arc, mpsc},
    thread,
};

use loongsmith_base::Result;
use loongsmith_recipe::Name;
use loongsmith_report::Problem;

use crate::{
    context::Context,
    package::Package,
    pipeline::{build_unit, get_ready},
    unit::Unit,
};

/// What came of one unit.
#[derive(Clone)]
pub enum Attempt<'a> {
    Built(Arc<Package<'a>>),
    Failed(Problem),
    /// This dependency of it has failed.
    Blocked(Name),
}

impl<'a> Attempt<'a> {
    pub fn package(&self) -> Option<&Package<'a>> {
        match self {
            Self::Built(package) => Some(package),
            _ => None,
        }
    }
}

/// One attempt for each unit, in their order. Up to `jobs` run at once, and their compilers share `jobs` slots.
/// `known` gives the failure of a unit that is not to be tried again.
pub fn build_side_by_side<'a>(
    context: &Context,
    units: &'a [Unit],
    known: impl Fn(&Unit) -> Option<Problem>,
) -> Result<Vec<Attempt<'a>>> {
    get_ready(context, units)?;
    let _ = context.slots.set(context.cache().scratch()?);
    let mut attempts: Vec<_> = units.iter().map(|unit| known(unit).map(Attempt::Failed)).collect();
    let dependencies =
        |at: usize| (0..at).filter(move |&other| units[at].depends.contains(&units[other].name));
    let dependents = |at: &usize| units.iter().filter(|unit| unit.depends.contains(&units[*at].name)).count();
    let mut waiting = Vec::from_iter((0..units.len()).filter(|&at| attempts[at].is_none()));
    waiting.sort_by_key(|at| std::cmp::Reverse(dependents(at)));

    thread::scope(|scope| {
        let ((sender, finished), mut running) = (mpsc::channel(), BTreeSet::new());
        loop {
            let is_ready = |&at: &usize| dependencies(at).all(|other| attempts[other].is_some());
            if let Some(next) =
                waiting.iter().position(is_ready).filter(|_| running.len() < context.config.jobs)
            {
                let at = waiting.remove(next);
                let has_failed = |other: &usize| matches!(attempts[*other], Some(Attempt::Failed(_)));
                if let Some(failed) = dependencies(at).find(has_failed) {
                    attempts[at] = Some(Attempt::Blocked(units[failed].name.clone()));
                    continue;
                }
                let earlier = Vec::from_iter(dependencies(at).filter_map(|other| attempts[other].clone()));
                let sender = sender.clone();
                running.insert(at);
                thread::Builder::new().spawn_scoped(scope, move || {
                    let earlier = Vec::from_iter(earlier.iter().filter_map(Attempt::package));
                    let build = AssertUnwindSafe(|| build_unit(context, &units[at], &earlier));
                    let _ = sender.send((at, catch_unwind(build)));
                })?;
                continue;
            }
            let Some((at, result)) = (!running.is_empty()).then(|| finished.recv().ok()).flatten() else {
                break;
            };
            running.remove(&at);
            let result = result.unwrap_or_else(|panic| resume_unwind(panic));
            if !result.as_ref().is_ok_and(|package| package.rebuilt.is_none()) {
                let state = if result.is_ok() { "is built" } else { "has failed" };
                let done = units.len() - waiting.len() - running.len();
                context.say(format!("[{done}/{}] {} {state}", units.len(), units[at].name));
            }
            attempts[at] =
                Some(result.map_or_else(Attempt::Failed, |package| Attempt::Built(package.into())));
        }
        Ok(attempts.into_iter().flatten().collect())
    })
}
