//! The values of global variables.
//!
//! A variable is first assumed to keep its initial value. Then its writers are run under that assumption, and what
//! they can store is added, until nothing changes. So a variable that its own writer reads needs no special care.

use crate::{
    insn::Insn,
    map::function::FunctionId,
    proof::{
        doubt::Doubt,
        facts::{Act, MemoryAccess},
        heap,
        path::{AccessKind, CallPath, Pointee, SearchResult},
        solver::{Mode, Solver},
        state::{Assumed, Variable},
        value::{self, Value, taint},
    },
};

/// A variable whose value has not converged after so many rounds is taken to hold anything.
const MAX_CHANGES: u8 = 6;
/// The writers of one variable read others, and so on through the file. The first ones met matter most.
const MAX_VARIABLES: usize = 24;
/// A store that takes longer to rule out is taken to happen.
const MAX_STEPS_TO_STORE: u64 = 20_000;
const MAX_CALL_PATH: usize = 4;
const MAX_CALLERS: usize = 16;

/// What one instruction can store, and in which function it is.
struct Stored {
    value: Value,
    entry: u64,
}

impl Solver<'_> {
    pub(super) fn is_worth_tracking(&self, address: u64) -> bool {
        heap::call_of(address).is_some()
            || self.survey.is_worth_tracking(address)
                && self.map.image.region_at(address).is_some_and(|it| it.writable)
    }

    /// What memory holds when the program starts.
    pub(super) fn first_value(&self, (address, width): Variable) -> Option<Value> {
        let image = &self.map.image;
        if heap::call_of(address).is_some() {
            return heap::field(self.map, (address, width)).map(|_| Value::constant(0));
        }
        match image.slot_at(address).filter(|slot| width == 8 && slot.target != 0) {
            Some(slot) => Some(Value::constant(value::address(slot.target))),
            None => image.number_at(address, width).map(Value::constant),
        }
    }

    pub(super) fn assume_variable(&mut self, variable: Variable, reader: FunctionId) -> Option<Assumed> {
        // Most of the functions that are run to find a variable's writers only name its neighbours.
        let matters = !self.is_checking
            || self.survey.is_small
            || self.survey.is_near(reader) && !self.is_shallow
            || self.map.function(reader).is_go;
        let has_room =
            self.variables.len() < if self.survey.is_small { 8 * MAX_VARIABLES } else { MAX_VARIABLES };
        if !self.variables.contains_key(&variable)
            && self.is_worth_tracking(variable.0)
            && has_room
            && matters
        {
            let first = self.first_value(variable)?;
            self.variables.insert(variable, Assumed { first, later: None, shared: false, changes: 0 });
            self.unchecked.push(variable);
        }
        self.variables.get(&variable).copied()
    }

    /// `written` says that the variable no longer has its first value.
    pub(super) fn current_value(&mut self, assumed: &Assumed, written: bool) -> Value {
        match assumed.later {
            _ if assumed.shared => Value::doubtful(self.has_cpu_check.then_some(Doubt::SharedVariable)),
            None => assumed.first,
            // A must-path does not rest on reading a variable before the program has set it up, if it is sure to.
            Some(later)
                if written || self.mode == Mode::Must && self.has_cpu_check && later.doubt.is_none() =>
            {
                later
            }
            Some(later) => {
                let either = self.sets.join(&assumed.first, &later);
                let order = (self.has_cpu_check && either.untagged() != later).then_some(Doubt::Order);
                Value { taint: either.taint | taint::CALLER, doubt: either.doubt.or(order), ..either }
            }
        }
    }

    /// The variable's first value and its later ones, as a load extends them.
    pub(super) fn first_and_later(
        &mut self,
        variable: Variable,
        signed: bool,
    ) -> Option<(u64, Option<Value>)> {
        let assumed = *self.variables.get(&variable).filter(|it| !it.shared)?;
        let mut extended = |value: Value| self.sets.pick(&value, 0, 8 * variable.1, signed);
        Some((extended(assumed.first).as_constant()?, assumed.later.map(extended)))
    }

    /// Corrects the new assumptions until they hold. Returns whether any was wrong.
    pub(super) fn check_variables(&mut self) -> bool {
        let mut corrected = false;
        self.is_checking = true;
        let limit = self.work + 2 * self.max_query_steps();
        loop {
            let mut wrong = Vec::new();
            let mut next = 0;
            while let Some(&variable) = self.unchecked.get(next)
                && !self.is_exhausted()
            {
                let old = self.variables[&variable];
                // The first is the one that the search itself met first.
                let gives_up = self.work > limit && next > 0;
                let new =
                    if gives_up { Assumed { shared: true, ..old } } else { self.recompute(variable, old) };
                if new != old {
                    wrong.push((variable, new));
                }
                next += 1;
            }
            if wrong.is_empty() || self.is_exhausted() {
                self.unchecked.clear();
                self.is_checking = false;
                return corrected;
            }
            corrected = true;
            self.work += self.facts.len() as u64 / 4;
            self.facts.retain(|_, facts| {
                wrong.iter().all(|(variable, _)| facts.variables.binary_search(variable).is_err())
            });
            self.cache = Default::default();
            self.variables.extend(wrong);
        }
    }

    fn recompute(&mut self, variable: Variable, old: Assumed) -> Assumed {
        if old.shared {
            return old;
        }
        if !self.survey.is_small && self.is_given_anything(variable) {
            return Assumed { shared: true, ..old };
        }
        let accesses = self.accesses(Pointee::Data(variable.0, variable.1), 0);
        let mut stores = Vec::new();
        for access in accesses.iter() {
            match access.kind {
                AccessKind::Load { .. } | AccessKind::Call => {}
                AccessKind::Store => self.stored_by(access.call_path.clone(), variable, &old, &mut stores),
                AccessKind::Lost { .. } if !self.is_reached(&access.call_path, false) => {}
                AccessKind::Lost { .. } | AccessKind::Outside(_) => return Assumed { shared: true, ..old },
            }
        }
        let mut later = old.later;
        for stored in &stores {
            later = Some(later.map_or(stored.value, |later| self.sets.join(&later, &stored.value)));
        }
        // One store may undo another on such a CPU.
        let shape = |it: &Stored| (it.value.known, it.value.bits, it.value.set);
        let differ = stores.iter().any(|it| shape(it) != shape(&stores[0]));
        let entangled = stores.iter().any(|it| it.entry != stores[0].entry || it.value.has(taint::CHECK));
        if let Some(later) = later.as_mut()
            && self.has_cpu_check
            && differ
            && entangled
        {
            later.doubt = later.doubt.or(Some(Doubt::Order));
        }
        if let Some((before, after)) = old.later.zip(later).filter(|(a, b)| a != b && old.changes >= 2) {
            later = Some(Value {
                doubt: after.doubt.or(self.has_cpu_check.then_some(Doubt::Variable)),
                ..self.sets.widen(&before, &after)
            });
        }
        let changes = old.changes + u8::from(later != old.later);
        Assumed { later, changes, shared: changes > MAX_CHANGES, ..old }
    }

    /// Whether an instruction that names the variable stores an unknown value in it, so that looking for the
    /// other writers is of no use.
    fn is_given_anything(&mut self, (address, width): Variable) -> bool {
        let map = self.map;
        let stores = map
            .refs_to(address..address + 1)
            .iter()
            .filter(|it| matches!(map.image.insn_at(it.from), Insn::Store { .. }));
        stores.take(8).any(|store| {
            let facts = self.facts_from_outside(map.function(store.owner).range.start);
            facts.events_at(store.from).any(|act| {
                matches!(act, Act::Store { access, value } if access.width == width && value.is_blank() && !value.has(taint::INHERITED))
            })
        })
    }

    fn is_reached(&mut self, call_path: &CallPath, must: bool) -> bool {
        let result = self.search(std::slice::from_ref(call_path), must, MAX_STEPS_TO_STORE);
        matches!(result, SearchResult::Found(_))
    }

    /// Adds what the store at the end of a call path can leave in the variable.
    fn stored_by(
        &mut self,
        call_path: CallPath,
        variable: Variable,
        old: &Assumed,
        stores: &mut Vec<Stored>,
    ) {
        let Ok(followed) = self.follow(&call_path) else { return };
        let Some(facts) = followed.facts.last() else { return };
        for act in facts.events_at(followed.end) {
            let Act::Store { access, value } = act else { continue };
            if (value.has(taint::CALLER) || access.at.has(taint::CALLER)) && call_path.len() < MAX_CALL_PATH {
                let callers = self.accesses(Pointee::Code(call_path[0].entry), 0);
                if callers.len() <= MAX_CALLERS
                    && callers.iter().all(|caller| caller.kind == AccessKind::Call)
                {
                    for caller in callers.iter() {
                        self.stored_by([&caller.call_path[..], &call_path].concat(), variable, old, stores);
                    }
                    continue;
                }
            }
            let Some(mut value) = self.after_store(variable, old, access, value) else { continue };
            // What a check gives does no harm, so it is not worth a search to rule the store out.
            let is_result = value.has(taint::CHECK) && !value.is_exact() && value.doubt.is_none();
            if !is_result && !self.is_reached(&call_path, false) {
                continue;
            }
            if self.mode == Mode::Must && !self.is_reached(&call_path, true) {
                value.doubt = value.doubt.or(Some(Doubt::Variable));
            }
            value.taint &= taint::CHECK | taint::DISTANCE;
            stores.push(Stored { value: value.untagged(), entry: facts.entry });
        }
    }

    /// The variable's content after a store, or `None` if that misses it.
    fn after_store(
        &mut self,
        (start, width): Variable,
        old: &Assumed,
        access: &MemoryAccess,
        value: &Value,
    ) -> Option<Value> {
        let before = old.later.map_or(old.first, |later| self.sets.join(&old.first, &later));
        if !access.at.is_exact() || access.width > 8 {
            return Some(
                self.sets.derived(value, &Value::doubtful(self.has_cpu_check.then_some(Doubt::Variable))),
            );
        }
        let mut all = None;
        for at in self.sets.addresses(&access.at).collect::<Vec<_>>() {
            let (low, high) =
                (at.max(start), at.saturating_add(access.width.into()).min(start + u64::from(width)));
            let Some(len) = high.checked_sub(low).filter(|&len| len > 0).map(|len| 8 * len as u8) else {
                continue;
            };
            let part = self.sets.pick(value, 8 * (low - at) as u8, len, false);
            let whole = if len == 8 * width {
                part
            } else {
                self.sets.insert(&before, &part, 8 * (low - start) as u8, len)
            };
            all = Some(all.map_or(whole, |all| self.sets.join(&all, &whole)));
        }
        all
    }
}
