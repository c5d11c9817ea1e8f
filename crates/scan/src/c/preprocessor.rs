//! Which lines of which files one target compiles. Only what a finding depends on is worked out.
//!
//! There are no translation units here: a macro that a file does not define is what the tree's headers make of it, or else
//! what the build files do.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    arch::{Arch, Named, path_suits, switch},
    c::{
        branches::Branches,
        expr::{Macro, Value, evaluate},
        index::Index,
        outline::ItemKind,
        predefined,
    },
    flow::Flow,
    limit::Limit,
    script::build::Build,
    tree::{FileId, language::Language},
    truth::{Binding, Truth, VALUES},
};

const INCLUDES: Limit =
    Limit::new(24, "whether a file is compiled that is included through more than {} others");
const FILES: Limit = Limit::new(48, "a macro whose value leads through more than {} files and macros");
const MACROS: Limit = Limit::new(72, "a macro that is nested more than {} deep");
const EXPANSIONS: Limit = Limit::new(2000, "an `#if` that expands more than {} macros");

#[derive(Default)]
struct State<'a> {
    /// For each step so far.
    reach: Vec<Truth>,
    /// The definitions, by their steps.
    macros: FxHashMap<&'a str, Binding<usize>>,
}

pub struct Preprocessor<'a> {
    index: &'a Index<'a>,
    build: &'a Build,
    target: Arch,
    states: FxHashMap<FileId, State<'a>>,
    compiled: FxHashMap<FileId, Truth>,
    settled: FxHashSet<FileId>,
    /// The file that was asked for from outside, while it is being worked out.
    settling: Option<FileId>,
    depth: usize,
    fuel: usize,
}

impl<'a> Preprocessor<'a> {
    pub fn new(index: &'a Index<'a>, build: &'a Build, target: Arch) -> Self {
        Self {
            index,
            build,
            target,
            states: FxHashMap::default(),
            compiled: FxHashMap::default(),
            settled: FxHashSet::default(),
            settling: None,
            depth: 0,
            fuel: EXPANSIONS.most,
        }
    }

    /// Whether a step is reached once its file is. For a directive, that is the line after it.
    pub fn within(&mut self, file: FileId, step: usize) -> Truth {
        self.run(file);
        self.states.get(&file).and_then(|state| state.reach.get(step)).copied().unwrap_or(Truth::Maybe)
    }

    pub fn reach(&mut self, file: FileId, step: usize) -> Truth {
        match self.within(file, step) {
            Truth::No => Truth::No,
            within => within.min(self.compiled(file)),
        }
    }

    /// The last step at or before a byte of the file.
    fn step_at(&self, file: FileId, offset: usize) -> Option<usize> {
        self.index.outline(file).steps.partition_point(|step| step.at <= offset).checked_sub(1)
    }

    pub fn within_at(&mut self, file: FileId, offset: usize) -> Truth {
        self.step_at(file, offset).map_or(Truth::Yes, |step| self.within(file, step))
    }

    /// [`Self::reach`] for a byte of the file.
    pub fn reach_at(&mut self, file: FileId, offset: usize) -> Truth {
        match self.step_at(file, offset) {
            Some(step) => self.reach(file, step),
            None => self.compiled(file),
        }
    }

    pub fn compiled(&mut self, file: FileId) -> Truth {
        // An answer that was found on the way to another may rest on a file that was still being worked out.
        let ask_again = self.depth == 0 && self.settled.insert(file);
        if let Some(known) = self.compiled.get(&file).filter(|known| **known >= Truth::Likely || !ask_again) {
            return *known;
        }
        let (entry, includers) = (&self.index.tree.files[file], &self.index.includers[file]);
        let mut truth = match entry.language {
            Language::Header if includers.is_empty() => self.build.ships(&entry.path, self.target),
            Language::Header => Truth::No,
            _ => self.build.compiles(&entry.path, self.target, !includers.is_empty()),
        };
        if INCLUDES.stops(self.depth + 1) {
            return truth.max(Truth::Maybe);
        }
        // Recorded first, so that a cycle of includes does not count as being compiled.
        self.compiled.insert(file, truth);
        if ask_again {
            self.settling = Some(file);
        }
        self.depth += 1;
        for &(includer, step) in includers {
            if truth < Truth::Likely {
                truth = truth.max(self.reach(includer, step).min(self.chosen(file, includer, step)));
            }
        }
        self.depth -= 1;
        self.settling.take_if(|_| ask_again);
        self.compiled.insert(file, truth);
        truth
    }

    /// `x86/atomic.h` is not what `"atomic.h"` means, unless the build has that directory on its path.
    fn chosen(&self, file: FileId, includer: FileId, step: usize) -> Truth {
        let ItemKind::Include(spelt) = &self.index.outline(includer).steps[step].kind else {
            return Truth::Yes;
        };
        let (path, from) = (&self.index.tree.files[file].path, self.index.tree.files[includer].dir());
        let unspoken = path.strip_suffix(spelt.trim_start_matches(['.', '/'])).unwrap_or_default();
        let entered = self.build.enters(unspoken, from, self.target);
        let is_one_of_several =
            !Named::by(unspoken).any_cpu() && self.index.resolve(includer, spelt).len() > 1;
        if is_one_of_several { entered.min(Truth::Maybe) } else { entered }
    }

    fn run(&mut self, file: FileId) {
        if self.states.contains_key(&file) || FILES.stops(self.depth + 1) {
            return;
        }
        self.states.insert(file, State::default());
        self.depth += 1;
        let (outline, mut flow, fuel) = (self.index.outline(file), Flow::default(), self.fuel);
        let mut branches = Branches::default();
        for (number, step) in outline.steps.iter().enumerate() {
            if let Some(control) = step.control() {
                self.fuel = EXPANSIONS.most;
                flow.step(control, |test| match number {
                    0 if outline.has_include_guard() => Truth::Yes,
                    _ => self.holds(file, test),
                });
            }
            let state = self.states.entry(file).or_default();
            state.reach.push(flow.reach());
            if let ItemKind::Define { name, .. } = &step.kind {
                state.macros.entry(name).or_default().assign(flow.reach(), number);
            }
            for name in branches.step(&step.kind, flow.reach()) {
                let binding = state.macros.entry(name).or_default();
                binding.untouched = binding.untouched.min(!flow.reach());
            }
        }
        (self.depth, self.fuel) = (self.depth - 1, fuel);
    }

    /// In a list of CPUs, a reserved name that nothing here defines is one more of them.
    fn holds(&mut self, file: FileId, test: &str) -> Truth {
        let truth = self.evaluate(file, test).truth();
        if truth != Truth::Maybe || !Named::by(test).omits_loongarch(1) {
            return truth;
        }
        let target = self.target;
        let look_up = &mut |name: &str| match self.look_up(file, name) {
            found if found.defined != Truth::Maybe || !name.starts_with('_') || name.ends_with("_SOURCE") => {
                found
            }
            found if !self.index.definers(name, file).is_empty() => found,
            _ => Truth::Unlikely.into(),
        };
        evaluate(test, target, look_up).truth()
    }

    fn evaluate(&mut self, file: FileId, text: &str) -> Value {
        evaluate(text, self.target, &mut |name| self.look_up(file, name))
    }

    /// Whether the name is a macro at the end of the file.
    pub fn defined(&mut self, file: FileId, name: &str) -> Truth {
        self.run(file);
        self.fuel = EXPANSIONS.most;
        self.look_up(file, name).defined
    }

    fn look_up(&mut self, file: FileId, name: &str) -> Macro {
        let of_libc = predefined::of_libc(name, self.index.target).filter(|_| self.target == Arch::Loong);
        if let Some(certain) = of_libc.or_else(|| predefined::certain(name, self.target)) {
            return certain;
        }
        if EXPANSIONS.stops(EXPANSIONS.most - self.fuel + 1) || MACROS.stops(self.depth + 1) {
            return Truth::Maybe.into();
        }
        (self.fuel, self.depth) = (self.fuel - 1, self.depth + 1);
        let (mut cases, untouched) = self.own_cases(file, name);
        if untouched > Truth::No {
            cases.push((untouched, self.outside(file, name)));
        }
        self.depth -= 1;
        merge(&cases)
    }

    /// What the file has made of a macro so far, and whether it has left it alone.
    fn own_cases(&mut self, file: FileId, name: &str) -> (Vec<(Truth, Macro)>, Truth) {
        let binding =
            self.states.get(&file).and_then(|state| state.macros.get(name)).cloned().unwrap_or_default();
        if binding.has_lost {
            VALUES.note();
        }
        let case = |(truth, step): (Truth, usize)| {
            let value = match &self.index.outline(file).steps[step].kind {
                ItemKind::Define { body: None, .. } => return (truth, Truth::No.into()),
                ItemKind::Define { body: Some(body), function: false, .. }
                    if truth.possible() && **body != *name =>
                {
                    self.evaluate(file, if body.is_empty() { "1" } else { body })
                }
                _ => Value::UNKNOWN,
            };
            (truth, Macro { defined: Truth::Yes, value })
        };
        (binding.values.into_iter().map(case).collect(), binding.untouched)
    }

    /// The macro as other files, the build or the system leave it.
    fn outside(&mut self, file: FileId, name: &str) -> Macro {
        let (definers, mut cases, mut defined) = (self.index.definers(name, file), Vec::new(), Truth::No);
        for &definer in &definers {
            self.run(definer);
            let done = self.states.get(&definer).map_or(0, |state| state.reach.len());
            let later = &self.index.outline(definer).steps[done..];
            let (mut own, untouched) = self.own_cases(definer, name);
            let stays = own.iter().all(|(_, case)| case.defined == Truth::Yes);
            own.retain(|(_, case)| case.defined == Truth::Yes);
            if own.is_empty()
                && later.iter().any(
                    |step| matches!(&step.kind, ItemKind::Define { name: other, .. } if **other == *name),
                )
            {
                own.push((Truth::Maybe, Truth::Maybe.into()));
            }
            let seen = if own.is_empty() { Truth::No } else { self.seen(definer) };
            defined = defined.max(seen.min(!untouched).min(stays.into()));
            cases.extend(own.into_iter().map(|(truth, case)| (truth.min(seen), case)));
        }
        let system = predefined::of_system(name, self.target);
        let is_reserved = system.is_some() && name.starts_with("__");
        let built = if is_reserved {
            None
        } else {
            self.build.defines(name, &self.index.tree.files[file].path, self.target)
        };
        cases.extend(built.map(|built| (built.defined, Macro { defined: Truth::Yes, value: built.value })));
        let defined = cases.iter().map(|(truth, _)| *truth).fold(defined, Truth::max);
        let is_own = self.states.get(&file).is_some_and(|state| state.macros.contains_key(name));
        let otherwise = system.unwrap_or_else(|| match switch(name, self.target) {
            _ if built.is_some() || !definers.is_empty() => Truth::No,
            Some(truth) => truth,
            None if is_probed(name) && !is_own => Truth::Maybe,
            None => Truth::Unlikely,
        });
        cases.push((!defined, otherwise.into()));
        merge(&cases)
    }

    /// Whether a header's definitions count. They do unless it is known not to be compiled.
    fn seen(&mut self, definer: FileId) -> Truth {
        let is_settled = self.settled.contains(&definer) && self.settling != Some(definer);
        let asked = self.compiled.contains_key(&definer) && self.depth > 0 && !is_settled;
        match self.index.includers[definer].len() {
            0 if !path_suits(&self.index.tree.files[definer].path, self.target) => Truth::No,
            // Only a header with few includers is checked: one with many is slow to check, and nearly always compiled.
            1..=4 if !asked || !path_suits(&self.index.tree.files[definer].path, self.target) => {
                Some(self.compiled(definer)).filter(|truth| !truth.possible()).unwrap_or(Truth::Likely)
            }
            _ => Truth::Likely,
        }
    }
}

/// Names that a configure step or a system header usually defines.
fn is_probed(name: &str) -> bool {
    name.starts_with('_')
        || name
            .split('_')
            .any(|word| ["HAVE", "HAS", "SIZEOF", "VERSION", "MAX", "ORDER", "ENDIAN"].contains(&word))
}

fn merge(cases: &[(Truth, Macro)]) -> Macro {
    let defined = Truth::over(cases.iter().map(|(truth, case)| (*truth, case.defined)));
    let Some((_, best)) = cases.iter().max_by_key(|(truth, _)| *truth) else { return defined.into() };
    let same = |value: Value| if value.number == best.value.number { value.sure } else { !value.sure };
    let sure = Truth::over(cases.iter().map(|(truth, case)| (*truth, same(case.value)))).max(Truth::Maybe);
    Macro { defined, value: Value { number: best.value.number, sure } }
}
