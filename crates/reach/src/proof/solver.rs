//! The state of one analysis of one feature. The other files here add its steps.

use std::{collections::BTreeSet, rc::Rc};

use loongsmith_target::Feature;
use rustc_hash::FxHashMap;

use crate::{
    map::{Map, function::FunctionId},
    proof::{
        doubt::Doubt,
        facts::{CallSummary, Facts},
        path::{Goal, SearchCache, SearchResult},
        state::{Assumed, Context, Variable},
        survey::Survey,
        value::{Sets, Value},
    },
};

/// The steps that a proof may take: so many for each instruction of the file, and so many in any case.
pub const STEPS_PER_INSTRUCTION: u64 = 24;

pub const STEPS: u64 = 4_000_000;

/// For one search that only serves the list of CPU models.
pub const MAX_STEPS_PER_MODEL: u64 = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    May,
    Must,
}

/// The bits that are clear on a CPU without some feature.
#[derive(Clone, Copy)]
pub struct Absent {
    pub hwcap: u64,
    /// In word 2, which has all the features.
    pub cpucfg: u64,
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

pub struct Solver<'p> {
    pub map: &'p Map<'p>,
    pub survey: &'p Survey,
    pub feature: Feature,
    pub absent: Absent,
    pub mode: Mode,
    /// What is not understood may be the result of a CPU check.
    pub has_cpu_check: bool,
    /// The variables that only the writers and neighbours of other variables read are taken to hold anything.
    pub is_shallow: bool,
    /// Exported functions that do not count as roots.
    pub kernels: BTreeSet<u64>,
    pub sets: Sets,
    pub facts: FxHashMap<(u64, Rc<Context>), Rc<Facts>>,
    pub summaries: FxHashMap<FunctionId, CallSummary>,
    pub entries: FxHashMap<FunctionId, Rc<[u64]>>,
    /// The functions that are being run.
    pub stack: Vec<FunctionId>,
    pub variables: FxHashMap<Variable, Assumed>,
    /// The variables whose assumed values have yet to be checked against their writers.
    pub unchecked: Vec<Variable>,
    pub is_checking: bool,
    /// The work that had been done when the first function of `stack` began.
    pub outermost_began: u64,
    pub cache: SearchCache,
    pub any_context: Rc<Context>,
    pub work: u64,
    pub budget: u64,
}

impl<'p> Solver<'p> {
    pub fn new(map: &'p Map<'p>, survey: &'p Survey, feature: Feature, mode: Mode) -> Self {
        Self {
            map,
            survey,
            feature,
            absent: Absent::of(feature),
            mode,
            has_cpu_check: survey.has_cpu_check,
            is_shallow: false,
            kernels: BTreeSet::new(),
            sets: Sets::new(),
            facts: FxHashMap::default(),
            summaries: FxHashMap::default(),
            entries: FxHashMap::default(),
            stack: Vec::new(),
            variables: FxHashMap::default(),
            unchecked: Vec::new(),
            is_checking: false,
            outermost_began: 0,
            cache: SearchCache::default(),
            any_context: Rc::new(Context::any()),
            work: 0,
            budget: STEPS + STEPS_PER_INSTRUCTION * map.image.elf.code_size() as u64 / 4,
        }
    }

    /// The budget of one query for the accesses to an address, or for the values of variables.
    pub fn max_query_steps(&self) -> u64 {
        MAX_STEPS_PER_MODEL + self.map.image.elf.code_size() as u64 / 12
    }

    /// Once the budget is spent, every later result is incomplete.
    pub fn is_exhausted(&self) -> bool {
        self.work + self.sets.work > self.budget
    }

    /// `None` when the budget runs out.
    pub fn path_to(&mut self, goal: Goal) -> Option<SearchResult> {
        self.settled(|solver| solver.search_goal(goal))
    }

    /// What a function returns, whoever calls it.
    pub fn result_of(&mut self, function: u64) -> Option<Value> {
        self.settled(|solver| Some(solver.facts_from_outside(function).exit.as_ref()?.results[0]))?
    }

    /// Repeats a query until the values that it assumed for variables hold.
    fn settled<T>(&mut self, query: impl Fn(&mut Self) -> T) -> Option<T> {
        self.trim_cache();
        while !self.is_exhausted() {
            let result = query(self);
            if !self.check_variables() {
                return (!self.is_exhausted()).then_some(result);
            }
        }
        None
    }

    /// Keeps memory in bounds in a file with very many functions to judge.
    pub fn trim_cache(&mut self) {
        if self.facts.len() > 20_000 {
            self.facts.clear();
        }
    }

    pub fn hwcap(&self) -> Value {
        // Linux always sets the bit of `cpucfg`, and some runtimes look elsewhere if they find none set.
        const CPUCFG: u64 = 1;
        Value { bits: CPUCFG, ..Value::check(self.absent.hwcap | CPUCFG) }
    }

    pub fn cpucfg(&self, word: &Value) -> Value {
        match word.as_constant() {
            Some(2) => Value::check(self.absent.cpucfg),
            // Word 0 tells the model, from which a program can tell its features.
            Some(0) | None => Value::doubtful(Some(Doubt::Arithmetic)).after(word),
            Some(_) => Value::check(0),
        }
    }
}
