//! Loads and stores: the frame, constants, and variables.

use crate::{
    insn::{Mem, Op, Reg, ZERO},
    proof::{
        doubt::Doubt,
        facts::{Act, MemoryAccess},
        heap::{self, Field},
        interpreter::Interpreter,
        state::{Local, State, holds_pointer},
        value::{self, Few, Value, ValueKind, taint},
    },
};

/// Where `__ifunc_arg_t` has HWCAP.
const RESOLVER_HWCAP: u64 = 8;
/// More locals than this are not worth their cost.
const MAX_LOCALS: usize = 96;

impl Interpreter<'_, '_> {
    /// A pointer plus the offset in an instruction.
    pub(super) fn displace(&mut self, base: Value, offset: i64) -> Value {
        let sets = &mut self.solver.sets;
        if base.is_blank() {
            return base;
        } else if base.is_exact() || base.kind != ValueKind::Number {
            return sets.alu(Op::Add, &base, &Value::constant(offset as u64), false);
        }
        // The offset may lead from one variable to the one that is really meant.
        let moved = sets.pointers(&base).map(|raw| value::displaced(raw, offset as u64));
        let pointers = if offset < 0 { moved.chain(sets.pointers(&base)).collect() } else { moved.collect() };
        Value { set: sets.intern(pointers), known: 0, bits: 0, ..base }
    }

    fn locate(&mut self, state: &State, mem: Mem) -> MemoryAccess {
        let base = state.get(mem.base);
        let at = match mem.index {
            ZERO => self.displace(base, mem.offset.into()),
            index => self.alu(Op::Add, base, state.get(index), false),
        };
        MemoryAccess { at: self.maybe_address(at), width: mem.width }
    }

    /// The addresses that an access can be at, if they are known.
    fn places(&self, access: &MemoryAccess) -> Option<Few> {
        if !access.at.is_exact() {
            return None;
        }
        let members = self.solver.sets.members(&access.at)?;
        // An access through a null pointer ends the program.
        let addresses = members.iter().filter(|&&it| it > 0xfff).map(|&it| value::as_address(it));
        Few::of(addresses.collect::<Option<Vec<_>>>()?).filter(|places| !places.is_empty())
    }

    /// `to_register` is false for floating-point and vector registers, which are not tracked.
    pub(super) fn load(&mut self, state: &mut State, mem: Mem, signed: bool, to_register: bool) -> Value {
        let access = self.locate(state, mem);
        let (at, width) = (access.at, access.width);
        let mut tracked = false;
        let value = match at.kind {
            ValueKind::Frame => self.load_local(state, at.bits as i64, width, to_register),
            ValueKind::InFrame => {
                self.escape_locals(state, at.bits as i64..i64::MAX);
                None
            }
            ValueKind::ResolverArgument => (at.bits == RESOLVER_HWCAP).then(|| self.solver.hwcap()),
            _ if !to_register => None,
            _ => self.places(&access).and_then(|places| {
                tracked = true;
                let mut all = None;
                for &address in &*places {
                    let (value, complete) = self.load_global(state, address, width, places.len() == 1);
                    tracked &= complete;
                    all = Some(all.map_or(value, |all| self.solver.sets.join(&all, &value)));
                }
                all
            }),
        };
        if self.solver.sets.has_address(&at) {
            self.record(Act::Load { access, tracked });
        }
        // What constant memory holds depends only on where it is read.
        let constant = self.solver.sets.has_address(&at)
            && self.solver.sets.addresses(&at).all(|it| self.solver.map.image.is_constant(it));
        let value = value.unwrap_or_else(|| {
            if constant && !at.has(taint::CHECK) { Value::UNKNOWN } else { self.unknown(Doubt::Memory) }
        });
        let value = self.solver.sets.pick(&value, 0, 8 * width.min(8), signed);
        if at.kind == ValueKind::Frame {
            return value;
        }
        // The tag changes when the load stops being from one variable, so that what followed from that is redone.
        if at.as_constant().is_none() {
            self.fresh.remove(&self.tag(false));
        }
        Value { tag: self.tag(!self.fresh.contains_key(&self.tag(false))), ..value.after(&at) }
    }

    /// Also returns whether the value shows every pointer that is there.
    fn load_global(&mut self, state: &State, address: u64, width: u8, only: bool) -> (Value, bool) {
        let (survey, image) = (self.solver.survey, &self.solver.map.image);
        if survey.hwcap_copies.contains(&address) {
            return (self.solver.hwcap(), true);
        } else if let Some((import, _)) = image.import_at(address) {
            return (self.result_of(import), true);
        } else if image.is_constant(address) {
            let value = self.solver.first_value((address, width));
            return (value.unwrap_or(self.unknown(Doubt::Memory)), value.is_some());
        }
        let variable = (address, width);
        let Some(assumed) = self.solver.assume_variable(variable, self.id) else {
            return (self.unknown(Doubt::Variable), false);
        };
        self.variables.push(variable);
        let field = heap::field(self.solver.map, variable);
        let written = state.written.contains(&variable) || field == Some(Field::Initialised);
        if only && !written && field.is_none() {
            self.fresh.insert(self.tag(false), variable);
        } else {
            self.fresh.remove(&self.tag(false));
        }
        let mut value = self.solver.current_value(&assumed, written);
        if self.solver.has_cpu_check && survey.may_be_flag(address) {
            value.taint |= taint::FLAG;
        }
        (value, !assumed.shared)
    }

    fn load_local(&mut self, state: &mut State, offset: i64, width: u8, to_register: bool) -> Option<Value> {
        let end = offset + i64::from(width);
        let mut overlapping = state.frame.locals.iter().filter(|it| it.offset < end && offset < it.end());
        let (first, second) = (overlapping.next().copied(), overlapping.next());
        match first {
            Some(local)
                if to_register
                    && second.is_none()
                    && local.offset <= offset
                    && end <= local.end()
                    && !self.is_exposed(state, &local) =>
            {
                let low = 8 * (offset - local.offset) as u8;
                Some(if low == 0 {
                    local.value
                } else {
                    self.solver.sets.pick(&local.value, low, 8 * width, false)
                })
            }
            Some(_) => {
                self.escape_locals(state, offset..end);
                None
            }
            // An argument on the stack.
            None if offset >= 0 => Some(Value { taint: taint::CALLER, ..self.unknown(Doubt::Argument) }),
            None => None,
        }
    }

    pub(super) fn store(&mut self, state: &mut State, mem: Mem, value: Value) {
        let access = self.locate(state, mem);
        let at = access.at;
        match at.kind {
            ValueKind::Frame => return self.store_local(state, at.bits as i64, access.width, value),
            ValueKind::InFrame => self.blur_locals(state, at.bits as i64..i64::MAX),
            _ => {}
        }
        let places = self.places(&access);
        if let Some(&[address]) = places.as_deref()
            && self.solver.is_worth_tracking(address)
            && heap::call_of(address).is_none()
        {
            state.note_written((address, access.width));
        }
        if places.is_none() || value.in_frame().is_some() {
            self.escape(state, value);
        }
        if self.solver.sets.has_address(&at) {
            let mut value = value.untagged();
            if !matches!(value.kind, ValueKind::Number | ValueKind::OneOf) {
                value = Value { kind: ValueKind::Number, bits: 0, ..value };
            }
            value.taint |= state.control.taint & taint::CHECK;
            self.record(Act::Store { access, value });
        }
    }

    fn store_local(&mut self, state: &mut State, offset: i64, width: u8, value: Value) {
        let end = offset + i64::from(width);
        let locals = &mut state.frame.locals;
        let mut remains = Vec::new();
        locals.retain(|old| {
            let apart = old.end() <= offset || end <= old.offset;
            if !apart && (old.offset < offset || end < old.end()) {
                remains.push(*old);
            }
            apart
        });
        for old in remains {
            self.keep_uncovered(state, old, offset..end);
        }
        let exposed = self.is_exposed(state, &Local { offset, width, value });
        let locals = &mut state.frame.locals;
        if exposed || locals.len() >= MAX_LOCALS {
            self.escape(state, value);
        } else if width <= 8 && (!value.has(taint::JUNK) || holds_pointer(&value)) {
            locals.insert(locals.partition_point(|it| it.offset < offset), Local { offset, width, value });
        }
    }

    /// Keeps the bytes of a local that a narrower store leaves alone.
    fn keep_uncovered(&mut self, state: &mut State, old: Local, covered: std::ops::Range<i64>) {
        if holds_pointer(&old.value) && old.value.kind != ValueKind::OneOf
            || self.solver.sets.has_address(&old.value)
        {
            return self.escape(state, old.value);
        }
        for offset in (old.offset..old.end()).filter(|offset| !covered.contains(offset)) {
            let value =
                self.solver.sets.pick(&old.value, 8 * (offset - old.offset) as u8, 8, false).untagged();
            let locals = &mut state.frame.locals;
            locals.insert(locals.partition_point(|it| it.offset < offset), Local { offset, width: 1, value });
            locals.dedup_by(|second, first| {
                let same = (first.offset, first.width) == (second.offset, second.width);
                first.value =
                    if same { self.solver.sets.derived(&first.value, &second.value) } else { first.value };
                same
            });
        }
    }

    pub(super) fn atomic(
        &mut self,
        state: &mut State,
        mem: Mem,
        value: Reg,
        op: Option<Op>,
        status: bool,
    ) -> Value {
        let (old, operand) = (self.load(state, mem, true, mem.width <= 8).untagged(), state.get(value));
        self.fresh.remove(&self.tag(false));
        let new = op.map_or(operand, |op| self.alu(op, old, operand, false));
        // `sc` and `amcas` may store nothing.
        let new = if op.is_none() { self.solver.sets.join(&old, &new) } else { new };
        self.store(state, mem, new.untagged());
        if status { Value::UNKNOWN } else { old }
    }

    /// Unknown code gets hold of a value.
    pub(super) fn escape(&mut self, state: &mut State, value: Value) {
        if self.solver.sets.has_address(&value) {
            self.record(Act::Escape { value, called: false });
        }
        if let Some(offset) = value.in_frame().filter(|&offset| offset < state.frame.exposed) {
            state.frame.exposed = offset;
            let locals = std::mem::take(&mut state.frame.locals).into_iter();
            let (lost, kept): (Vec<_>, _) = locals.partition(|local| self.is_exposed(state, local));
            state.frame.locals = kept;
            lost.into_iter().for_each(|local| self.escape(state, local.value));
        }
    }

    /// A pointer into a structure also leads to the fields below it. But compilers keep their spilled registers
    /// down there, and to lose the pointers to data among those would spoil too much.
    fn is_exposed(&self, state: &State, local: &Local) -> bool {
        let to_data = |address| self.solver.map.code_at(address).is_none();
        let is_spill = || {
            holds_pointer(&local.value)
                && local.width == 8
                && self.solver.sets.addresses(&local.value).all(to_data)
                && (local.value.kind != ValueKind::OneOf
                    || self.solver.sets.pointers(&local.value).next().is_some())
        };
        local.end() > state.frame.exposed || state.frame.is_exposed() && !is_spill()
    }

    /// Unknown code reads a part of the frame.
    pub(super) fn escape_locals(&mut self, state: &mut State, range: std::ops::Range<i64>) {
        let read = state.frame.locals.iter().filter(|it| it.offset < range.end && range.start < it.end());
        for value in read.map(|local| local.value).filter(holds_pointer).collect::<Vec<_>>() {
            self.escape(state, value);
        }
    }

    /// Unknown code may have written to a part of the frame.
    pub(super) fn blur_locals(&mut self, state: &mut State, range: std::ops::Range<i64>) {
        let unknown = self.unknown(Doubt::Memory);
        state.frame.locals.retain_mut(|local| {
            if local.offset < range.end && range.start < local.end() {
                local.value = self.solver.sets.derived(&local.value, &unknown);
                return holds_pointer(&local.value);
            }
            true
        });
    }
}
