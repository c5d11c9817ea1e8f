//! Branches and jumps: where control can go, and what going there shows.

use std::rc::Rc;

use crate::{
    image::Image,
    insn::{Insn, RA, Reg, SP, Test, ZERO},
    map::marks::Mark,
    proof::{
        doubt::Doubt,
        heap,
        interpreter::{Interpreter, choice},
        ops::holds_raw,
        state::State,
        value::{self, Few, Value, taint},
    },
};

/// How far a computed jump is taken to go, in bytes, unless it lands on another label.
const AROUND_LABEL: u64 = 4096;

type Condition = (Test, Reg, Reg);

/// Whether a made-up address may stand for null, or for several others.
fn is_vague(image: &Image, address: u64) -> bool {
    image.import_at(address).is_some() || heap::call_of(address).is_some()
}

impl Interpreter<'_, '_> {
    pub(super) fn decide(&self, test: Test, a: &Value, b: &Value) -> Option<bool> {
        self.solver.sets.decide(test, a, b, &|address| is_vague(&self.solver.map.image, address))
    }

    pub(super) fn branch(
        &mut self,
        state: &mut State,
        condition: Condition,
        when: bool,
        target: u64,
    ) -> bool {
        let (a, b) = (state.get(condition.1), state.get(condition.2));
        if let Some(outcome) = self.decide(condition.0, &a, &b) {
            let check = (a.taint | b.taint) & taint::CHECK;
            self.found.decided.push((self.pc, check != 0));
            state.control.taint |= check;
            return outcome != when || self.jump(state, Value::constant(value::address(target)));
        }
        let choice = choice(&a, &b);
        state.control = state.control.after(&Value { taint: choice.taint & taint::CALLER, ..choice });
        let mut taken = state.clone();
        let jumps = self.assume(&mut taken, condition, when);
        let goes_on = self.assume(state, condition, !when);
        let mut next = Vec::with_capacity(2);
        if jumps {
            self.go(&taken, target);
            next.push(target);
        }
        if goes_on {
            next.push(self.pc + 4);
        }
        self.end_block(next, choice, false);
        goes_on
    }

    /// A branch on a floating-point or vector condition.
    pub(super) fn fork(&mut self, state: &mut State, target: u64) -> bool {
        let choice = self.unknown(Doubt::Float);
        state.control = state.control.after(&choice);
        self.go(state, target);
        self.end_block(vec![target, self.pc + 4], choice, false);
        true
    }

    /// Narrows the state to where the test comes out as `outcome`. Returns whether it can.
    fn assume(&mut self, state: &mut State, (test, a, b): Condition, outcome: bool) -> bool {
        let image = &self.solver.map.image;
        for (reg, other, swapped) in [(a, b, false), (b, a, true)] {
            if reg == ZERO {
                continue;
            }
            let Some(bound) = state.get(other).as_constant() else { continue };
            let possible = |member: u64| {
                let (a, b) = if swapped { (bound, member) } else { (member, bound) };
                holds_raw(test, a, b, &|address| is_vague(image, address)) != Some(!outcome)
            };
            let mut value = state.get(reg);
            // A variable that is seen not to have its first value has been written.
            if let Some(&variable) = self.fresh.get(&value.tag)
                && let Some((first, later)) = self.solver.first_and_later(variable, self.is_signed(value.tag))
                && !possible(first)
            {
                let Some(later) = later else { return false };
                state.note_written(variable);
                value = later;
            }
            if let Some(members) = self.solver.sets.members(&value) {
                let left = Few::of(members.iter().copied().filter(|&it| possible(it))).unwrap_or_default();
                if left.is_empty() {
                    return false;
                }
                value = self.solver.sets.one_of(&left).after(&value);
            } else if test == Test::Equal && outcome && value.is_blank() && !value::is_pointer(bound) {
                value = Value::constant(bound).after(&value);
            }
            if value.untagged() != state.get(reg).untagged() {
                state.refine(reg, value);
            }
        }
        true
    }

    /// Whether the load that gave a tag extends the sign.
    fn is_signed(&self, tag: u32) -> bool {
        let load = self.solver.map.image.insn_at(self.function.range.start + u64::from(tag) - 1);
        matches!(load, Insn::Load { signed: true, .. })
    }

    fn go(&mut self, state: &State, target: u64) {
        if self.function.range.contains(&target) {
            self.arrive(target, state);
        } else {
            self.leave(state.clone(), Value::constant(value::address(target)));
        }
    }

    pub(super) fn indirect(&mut self, state: &mut State, link: Reg, base: Reg, offset: i32) -> bool {
        let mut target = state.get(base);
        if (link, base) == (ZERO, RA) && self.solver.sets.pointers(&target).next().is_none() {
            self.give_back(state.clone());
            return false;
        }
        if offset != 0 || target.as_constant().and_then(value::as_page).is_some() {
            target = self.displace(target, offset.into());
        }
        if link == ZERO { self.jump(state, target) } else { self.call(state, target) }
    }

    /// Always returns false, as the next instruction does not follow.
    pub(super) fn jump(&mut self, state: &mut State, target: Value) -> bool {
        let range = &self.function.range;
        let members = if target.is_exact() { self.solver.sets.members(&target) } else { None };
        let addresses =
            members.and_then(|all| all.iter().map(|&it| value::as_address(it)).collect::<Option<Vec<_>>>());
        let choice = if target.as_constant().is_some() { Value::UNKNOWN } else { target };
        state.control = state.control.after(&Value { taint: choice.taint & taint::CALLER, ..choice });
        let (mut next, leaves) = match addresses {
            Some(all) => (
                all.iter().copied().filter(|it| range.contains(it)).collect(),
                !all.iter().all(|it| range.contains(it)),
            ),
            None => self.unknown_targets(&target, state.get(SP).untagged() != Value::frame(0)),
        };
        next.retain(|target: &u64| target.is_multiple_of(4));
        for &target in &next {
            self.arrive(target, state);
        }
        if leaves {
            self.leave(state.clone(), target);
        }
        self.end_block(next, choice, leaves);
        false
    }

    /// Where in the function a jump can lead, and whether it can lead out of it.
    fn unknown_targets(&mut self, target: &Value, in_frame: bool) -> (Vec<u64>, bool) {
        let (map, range) = (self.solver.map, self.function.range.clone());
        let cases = self.cases.get_or_insert_with(|| Rc::from(map.cases(self.id)));
        let mut next = cases.to_vec();
        let origins: Vec<_> = self.solver.sets.addresses(target).collect();
        // A label plus a number can be any instruction around it.
        if let Some(&label) =
            origins.iter().filter(|&&it| range.contains(&it) && map.marks.has(it, Mark::Code)).min()
        {
            next.extend(map.marks.each(range.clone(), Mark::Leader));
            next.extend(
                (range.start.max(label.saturating_sub(AROUND_LABEL))..range.end.min(label + AROUND_LABEL))
                    .step_by(4),
            );
            next.retain(|&it| map.marks.has(it, Mark::Code));
            next.sort_unstable();
            next.dedup();
        }
        self.solver.work += next.len() as u64;
        let stays = |&origin: &u64| {
            range.contains(&origin) && origin != range.start || map.is_local_table(self.id, origin)
        };
        let leaves = next.is_empty() || origins.is_empty() && !in_frame || !origins.iter().all(stays);
        (next, leaves)
    }

    pub(super) fn run_off_the_end(&mut self, state: State) {
        let end = self.function.range.end;
        let after_call = self.solver.map.ends_in_call(self.id);
        // A compiler ends a function with a call only if that never returns.
        if !(after_call && self.function.declared) && self.solver.map.code_at(end).is_some() {
            let doubt = after_call.then_some(Doubt::MayNotReturn);
            self.leave(state, Value { doubt, ..Value::constant(value::address(end)) });
        }
        if self.block_start < end {
            self.end_block(Vec::new(), Value::UNKNOWN, true);
        }
    }
}
