//! Can a CPU that lacks a feature reach an instruction of that feature? `docs/proof.md` has the assumptions.
//!
//! The code is interpreted abstractly, with the feature's bits of HWCAP and `cpucfg` clear. A check then has only one
//! outcome, however it is written. The search goes backwards from the instruction, so only the functions on the paths
//! to it are interpreted.
//!
//! There are two analyses. [`Mode::May`] misses no path, and proves `fits` when it finds none. [`Mode::Must`] takes
//! only the paths on which no branch can be a check, and proves `fails` when it finds one.

mod accesses;
mod call_path;
mod call_summary;
mod doubt;
pub mod exports;
mod extent;
mod facts;
mod heap;
pub mod imports;
mod informed;
mod interpreter;
pub mod ops;
pub mod path;
mod search;
mod solver;
mod state;
pub mod survey;
mod value;
mod variables;

use std::collections::BTreeSet;

use loongsmith_report::Verdict;
use loongsmith_target::Feature;
use rustc_hash::FxHashSet;

use crate::{
    image::Root,
    links::Answer,
    map::{Group, Map, function::FunctionId},
    proof::{
        doubt::Doubt,
        path::{ExecutionPath, Goal, PathStart, SearchResult},
        solver::{MAX_STEPS_PER_MODEL, Mode, Solver},
        survey::Survey,
        value::taint,
    },
};

/// A verdict, with addresses for its evidence.
#[derive(Debug, Clone)]
pub enum Proof {
    /// With the test that keeps control away, and whether that is known to be of the CPU's features.
    Fits(Option<(u64, bool)>),
    /// The last of `path` is the instruction.
    Fails {
        origin: PathStart,
        path: Vec<u64>,
    },
    Unproven {
        site: u64,
        at: u64,
        doubt: Doubt,
    },
    TooLarge,
}

impl Proof {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Fits(_) => Verdict::Fits,
            Self::Fails { .. } => Verdict::Fails,
            Self::Unproven { .. } | Self::TooLarge => Verdict::Unproven,
        }
    }
}

/// Judges the uses of one feature. Nothing is assumed about the others, so a check of another one proves nothing.
pub struct Prover<'p> {
    may: Solver<'p>,
    /// A cheaper may-analysis for large files, until it first proves nothing.
    shallow: Option<Solver<'p>>,
    must: Solver<'p>,
    /// A must-analysis that takes the file to have no check, for the functions that cannot learn of one.
    uninformed: Solver<'p>,
    informed: Option<Option<FxHashSet<FunctionId>>>,
    /// The last group failed. Its neighbours usually fail too, so the must-analysis is tried first.
    failed: bool,
    gate: Option<Option<u64>>,
}

impl<'p> Prover<'p> {
    pub fn new(map: &'p Map<'p>, survey: &'p Survey, feature: Feature) -> Self {
        let solver = |mode| Solver::new(map, survey, feature, mode);
        let uninformed = Solver { has_cpu_check: false, ..solver(Mode::Must) };
        Self {
            may: solver(Mode::May),
            shallow: (survey.has_cpu_check && !survey.is_small)
                .then(|| Solver { is_shallow: true, ..solver(Mode::May) }),
            must: solver(Mode::Must),
            uninformed,
            informed: None,
            failed: !survey.has_cpu_check,
            gate: None,
        }
    }

    /// Takes it that nothing outside the file calls these functions on such a CPU.
    pub fn without_roots(mut self, kernels: &BTreeSet<u64>) -> Self {
        for solver in
            [&mut self.may, &mut self.must, &mut self.uninformed].into_iter().chain(&mut self.shallow)
        {
            solver.kernels.clone_from(kernels);
        }
        self
    }

    pub fn answer(&mut self, function: u64) -> Option<Answer> {
        let (may, must) = (self.may.result_of(function)?, self.must.result_of(function)?);
        let known = may.known_bits();
        let is_understood = must.doubt.is_none() && must.known_bits() == known;
        may.has(taint::CHECK).then_some(Answer { feature: self.may.feature, known, is_understood })
    }

    /// The worst verdict among the groups.
    pub fn worst(&mut self, groups: &[Group]) -> Verdict {
        if self.must.survey.needed_at_start.has(self.must.feature) {
            return Verdict::Fails;
        }
        // Short functions are quick to judge, and those that are roots are the quickest to fail.
        let (map, survey) = (self.must.map, self.must.survey);
        let mut groups: Vec<_> = groups.iter().collect();
        groups.sort_by_cached_key(|group| {
            let function = map.function(group.function);
            (survey.root_at(function.range.start).is_none(), function.len())
        });
        let fits = |group: &&Group| {
            matches!(self.may.path_to(Goal::Sites(group.function)), Some(SearchResult::Blocked(_)))
        };
        let Some(first) = groups.iter().map(fits).position(|fits| !fits) else { return Verdict::Fits };
        // What is left to decide is only whether a model is listed as unproven or not at all.
        self.must.budget = MAX_STEPS_PER_MODEL;
        let fails = |group: &&Group| match self.must.path_to(Goal::Sites(group.function)) {
            Some(SearchResult::Found(ExecutionPath {
                origin: PathStart::Root(Root::Export), steps, ..
            })) => !survey.may_be_kernel(map, &steps),
            result => matches!(result, Some(SearchResult::Found(_))),
        };
        if groups[first..].iter().any(fails) && self.gate().is_none() {
            Verdict::Fails
        } else {
            Verdict::Unproven
        }
    }

    pub fn judge(&mut self, group: &Group) -> Proof {
        self.judge_goal(Goal::Sites(group.function), group.first)
    }

    pub fn judge_import(&mut self, import: u64) -> Proof {
        self.judge_goal(Goal::Import(import), import)
    }

    fn judge_goal(&mut self, goal: Goal, first: u64) -> Proof {
        let proof = self.prove(goal, first);
        if let Proof::Fails { origin, path } = &proof
            && let Some(at) = self.gate()
            && !origin.is_early()
        {
            return Proof::Unproven {
                site: path.last().copied().unwrap_or(at),
                at,
                doubt: Doubt::Constructor,
            };
        }
        proof
    }

    /// A constructor that may end the program on such a CPU, before anything else runs.
    fn gate(&mut self) -> Option<u64> {
        let Solver { map, survey, .. } = self.must;
        let constructors = map.image.roots.iter().skip_while(|root| root.0 < Root::Constructor);
        let constructors = constructors.take_while(|root| root.0 == Root::Constructor).map(|root| root.1);
        *self.gate.get_or_insert_with(|| {
            let mut checking =
                constructors.filter(|&it| map.function_at(it).is_some_and(|id| survey.is_near(id)));
            checking.find(|&it| {
                self.must.facts_from_outside(it).exit.as_ref().is_none_or(|exit| exit.choice.doubt.is_some())
            })
        })
    }

    fn prove(&mut self, goal: Goal, first: u64) -> Proof {
        let fails = |path: ExecutionPath| Proof::Fails { origin: path.origin, path: path.steps };
        if self.failed
            && let Some(SearchResult::Found(path)) = self.must.path_to(goal)
        {
            return fails(path);
        }
        match self.shallow.as_mut().and_then(|shallow| shallow.path_to(goal)) {
            Some(SearchResult::Blocked(guard)) => return Proof::Fits(guard),
            _ => self.shallow = None,
        }
        let map = self.must.map;
        let tried = std::mem::take(&mut self.failed);
        let possible = match self.may.path_to(goal) {
            Some(SearchResult::Blocked(guard)) => return Proof::Fits(guard),
            Some(SearchResult::Found(path)) => Some(path),
            None => None,
        };
        if !tried && let Some(SearchResult::Found(path)) = self.must.path_to(goal) {
            self.failed = true;
            return fails(path);
        }
        if let Some(informed) = self.informed.get_or_insert_with(|| self.may.informed())
            && let Some(SearchResult::Found(path)) = self.uninformed.path_to(goal)
            && matches!(path.origin, PathStart::Root(_))
            && path.steps.iter().all(|&pc| map.function_at(pc).is_some_and(|id| !informed.contains(&id)))
            // A pointer may have been handed to an informed function.
            && path.steps.iter().rev().skip(1).all(|&pc| map.is_direct_call(pc))
        {
            return fails(path);
        }
        possible.map_or(Proof::TooLarge, |path| {
            let site = path.steps.last().copied().unwrap_or(first);
            let (at, doubt) = path.doubt.unwrap_or((site, Doubt::Order));
            Proof::Unproven { site, at, doubt }
        })
    }
}
