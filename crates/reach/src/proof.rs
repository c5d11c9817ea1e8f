//! Can a CPU that lacks a feature reach an instruction of that feature? `docs/proof.md` has the assumptions.
//!
//! The code is run with partly known values, in which the feature's bits of HWCAP and `cpucfg` are clear. A check
//! then has only one outcome, however it is written. The search goes backwards from the instruction, so only the
//! functions on the ways to it are run.
//!
//! There are two questions. [`Mode::Every`] misses no way, and proves `fits` when it finds none. [`Mode::Sure`]
//! takes only the ways that no check can be hiding on, and proves `fails` when it finds one.

mod doubt;
mod extent;
mod facts;
mod habits;
mod imports;
mod ops;
mod run;
mod search;
mod state;
mod survey;
mod touches;
mod trail;
mod value;
mod variables;

use std::rc::Rc;

use loongsmith_target::Feature;
use rustc_hash::FxHashMap;

pub use self::{doubt::Doubt, survey::Survey, touches::Origin};
use self::{
    facts::Facts,
    habits::Habits,
    search::{Memory, Search, Way},
    state::{Context, Variable},
    value::{Sets, Value},
    variables::Assumed,
};
use crate::{
    Outcome,
    image::Root,
    map::{FunctionId, Group, Map},
};

/// The steps that a proof may take: so many for each instruction of the file, and so many in any case.
const STEPS_PER_INSTRUCTION: u64 = 24;
const STEPS: u64 = 4_000_000;
/// For one search that only serves the list of CPU models.
const STEPS_FOR_A_MODEL: u64 = 100_000;

/// A verdict, with addresses for its evidence.
#[derive(Debug, Clone)]
pub enum Proof {
    /// With the test that keeps control away, and whether that is known to be of the CPU's features.
    Fits(Option<(u64, bool)>),
    /// The last of `way` is the instruction.
    Fails {
        origin: Origin,
        way: Vec<u64>,
    },
    Unproven {
        site: u64,
        at: u64,
        doubt: Doubt,
    },
    TooLarge,
}

impl Proof {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Fits(_) => Outcome::Fits,
            Self::Fails { .. } => Outcome::Fails,
            Self::Unproven { .. } | Self::TooLarge => Outcome::Unproven,
        }
    }
}

/// Judges the uses of one feature. Nothing is assumed about the others, so a check of another one proves nothing.
pub struct Prover<'p> {
    every: Solver<'p>,
    sure: Solver<'p>,
    /// Failures come in crowds, and after one it saves time to look for the next first.
    failed: bool,
    gate: Option<Option<u64>>,
}

impl<'p> Prover<'p> {
    pub fn new(map: &'p Map<'p>, survey: &'p Survey, feature: Feature) -> Self {
        let solver = |mode| Solver::new(map, survey, feature, mode);
        Self { every: solver(Mode::Every), sure: solver(Mode::Sure), failed: !survey.asks, gate: None }
    }

    /// The worst outcome among the groups.
    pub fn worst(&mut self, groups: &[Group]) -> Outcome {
        if self.sure.survey.needed_at_start.has(self.sure.feature) {
            return Outcome::Fails;
        }
        // Short functions are quick to judge, and those that are roots are the quickest to fail.
        let (map, survey) = (self.sure.map, self.sure.survey);
        let mut groups: Vec<_> = groups.iter().collect();
        groups.sort_by_cached_key(|group| {
            let function = map.function(group.function);
            (survey.root_at(function.range.start).is_none(), function.len())
        });
        let fits =
            |group: &&Group| matches!(self.every.way_to_sites(group.function), Some(Search::Blocked(_)));
        let Some(first) = groups.iter().map(fits).position(|fits| !fits) else { return Outcome::Fits };
        // What is left to decide is only whether a model is listed as unproven or not at all.
        self.sure.budget = STEPS_FOR_A_MODEL;
        let fails = |group: &&Group| matches!(self.sure.way_to_sites(group.function), Some(Search::Found(_)));
        if groups[first..].iter().any(fails) && self.gate().is_none() {
            Outcome::Fails
        } else {
            Outcome::Unproven
        }
    }

    pub fn judge(&mut self, group: &Group) -> Proof {
        match self.prove(group) {
            Proof::Fails { origin, way } => match self.gate().filter(|_| !origin.is_early()) {
                Some(at) => {
                    Proof::Unproven { site: way.last().copied().unwrap_or(at), at, doubt: Doubt::Constructor }
                }
                None => Proof::Fails { origin, way },
            },
            other => other,
        }
    }

    /// A constructor that may end the program on such a CPU, before anything else runs.
    fn gate(&mut self) -> Option<u64> {
        let Solver { map, survey, .. } = self.sure;
        let constructors = map.image.roots.iter().skip_while(|root| root.0 < Root::Constructor);
        let constructors = constructors.take_while(|root| root.0 == Root::Constructor).map(|root| root.1);
        *self.gate.get_or_insert_with(|| {
            let mut checking =
                constructors.filter(|&it| map.function_at(it).is_some_and(|id| survey.is_near(id)));
            checking.find(|&it| {
                self.sure.facts_from_outside(it).exit.as_ref().is_none_or(|exit| exit.choice.doubt.is_some())
            })
        })
    }

    fn prove(&mut self, group: &Group) -> Proof {
        let fails = |way: Way| Proof::Fails { origin: way.origin, way: way.steps };
        if self.failed
            && let Some(Search::Found(way)) = self.sure.way_to_sites(group.function)
        {
            return fails(way);
        }
        let tried = std::mem::take(&mut self.failed);
        let possible = match self.every.way_to_sites(group.function) {
            Some(Search::Blocked(guard)) => return Proof::Fits(guard),
            Some(Search::Found(way)) => Some(way),
            None => None,
        };
        if !tried && let Some(Search::Found(way)) = self.sure.way_to_sites(group.function) {
            self.failed = true;
            return fails(way);
        }
        possible.map_or(Proof::TooLarge, |way| {
            let site = way.steps.last().copied().unwrap_or(group.first);
            let (at, doubt) = way.doubt.unwrap_or((site, Doubt::Order));
            Proof::Unproven { site, at, doubt }
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Mode {
    Every,
    Sure,
}

/// The bits that are clear on a CPU without some feature.
#[derive(Clone, Copy)]
struct Absent {
    hwcap: u64,
    /// In word 2, which has all the features.
    cpucfg: u64,
}

impl Absent {
    fn of(feature: Feature) -> Self {
        // A CPU without LSX has no LASX either.
        let implied = if feature == Feature::Lsx { Feature::Lasx } else { feature };
        Self {
            hwcap: feature.hwcap_bits() | implied.hwcap_bits(),
            cpucfg: feature.cpucfg2_bits() | implied.cpucfg2_bits(),
        }
    }
}

struct Solver<'p> {
    map: &'p Map<'p>,
    survey: &'p Survey,
    feature: Feature,
    absent: Absent,
    mode: Mode,
    sets: Sets,
    facts: FxHashMap<(u64, Rc<Context>), Rc<Facts>>,
    habits: FxHashMap<FunctionId, Habits>,
    /// The functions that are being run.
    stack: Vec<FunctionId>,
    variables: FxHashMap<Variable, Assumed>,
    /// The variables whose assumed values have yet to be checked against their writers.
    unchecked: Vec<Variable>,
    is_checking: bool,
    /// The work that had been done when the first function of `stack` began.
    outermost_began: u64,
    memory: Memory,
    any_context: Rc<Context>,
    work: u64,
    budget: u64,
}

impl<'p> Solver<'p> {
    fn new(map: &'p Map<'p>, survey: &'p Survey, feature: Feature, mode: Mode) -> Self {
        Self {
            map,
            survey,
            feature,
            absent: Absent::of(feature),
            mode,
            sets: Sets::new(),
            facts: FxHashMap::default(),
            habits: FxHashMap::default(),
            stack: Vec::new(),
            variables: FxHashMap::default(),
            unchecked: Vec::new(),
            is_checking: false,
            outermost_began: 0,
            memory: Memory::default(),
            any_context: Rc::new(Context::any()),
            work: 0,
            budget: STEPS + STEPS_PER_INSTRUCTION * map.image.elf.code_size() as u64 / 4,
        }
    }

    /// What one question on the side may take: who touches an address, or what the variables hold.
    fn steps_for_a_question(&self) -> u64 {
        STEPS_FOR_A_MODEL + self.map.image.elf.code_size() as u64 / 12
    }

    /// From now on all results are incomplete.
    fn is_exhausted(&self) -> bool {
        self.work + self.sets.work > self.budget
    }

    /// `None` when the budget runs out.
    fn way_to_sites(&mut self, function: FunctionId) -> Option<Search> {
        self.forget_if_crowded();
        while !self.is_exhausted() {
            let search = self.search_sites(function);
            if !self.check_variables() {
                return Some(search).filter(|_| !self.is_exhausted());
            }
        }
        None
    }

    /// Keeps memory in bounds in a file with very many functions to judge.
    fn forget_if_crowded(&mut self) {
        if self.facts.len() > 20_000 {
            self.facts.clear();
        }
    }

    fn hwcap(&self) -> Value {
        Value::check(self.absent.hwcap)
    }

    fn cpucfg(&self, word: &Value) -> Value {
        match word.as_constant() {
            Some(2) => Value::check(self.absent.cpucfg),
            // Word 0 tells the model, from which a program can tell its features.
            Some(0) | None => Value::doubtful(Some(Doubt::Arithmetic)).after(word),
            Some(_) => Value::check(0),
        }
    }
}
