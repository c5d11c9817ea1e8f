//! What is known at one point in a function.

use crate::{
    insn::{A0, Reg, SP},
    proof::{
        doubt::Doubt,
        value::{Sets, Value, ValueKind, taint},
    },
};

pub const ARGUMENTS: usize = 8;
/// No part of the frame is exposed.
const NOTHING: i64 = i64::MAX;

/// A value on the stack. If it is narrower than a register, its upper bits mean nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Local {
    pub offset: i64,
    pub width: u8,
    pub value: Value,
}

impl Local {
    pub fn end(&self) -> i64 {
        self.offset + i64::from(self.width)
    }
}

/// The stack, by offsets from the stack pointer at the function's entry.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Frame {
    /// Sorted by offset, then by width.
    pub locals: Vec<Local>,
    /// From here upwards, unknown code may read and write at any time.
    pub exposed: i64,
}

impl Default for Frame {
    fn default() -> Self {
        Self { locals: Vec::new(), exposed: NOTHING }
    }
}

impl Frame {
    pub fn is_exposed(&self) -> bool {
        self.exposed != NOTHING
    }

    /// The part from `floor` upwards, with `by` added to every offset.
    pub fn moved(&self, floor: i64, by: i64) -> Self {
        let kept = self.locals.iter().filter(|local| local.offset >= floor);
        Self {
            locals: kept
                .map(|it| Local { offset: it.offset + by, value: moved(it.value, by), ..*it })
                .collect(),
            exposed: if self.exposed == NOTHING { NOTHING } else { self.exposed.max(floor) + by },
        }
    }
}

/// A value as a function sees it whose offsets are greater by `by`.
pub fn moved(value: Value, by: i64) -> Value {
    Value { bits: value.in_frame().map_or(value.bits, |offset| (offset + by) as u64), tag: 0, ..value }
}

/// A variable: its address and width.
pub type Variable = (u64, u8);

/// What a function is given.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Context {
    pub arguments: [Value; ARGUMENTS],
    /// The caller's frame, if the function has a pointer to it.
    pub frame: Option<Frame>,
    /// The variables that no longer have their first value. Sorted.
    pub written: Vec<Variable>,
}

impl Context {
    pub fn values(&self) -> impl Iterator<Item = Value> {
        let locals = self.frame.iter().flat_map(|frame| &frame.locals).map(|local| local.value);
        self.arguments.into_iter().chain(locals)
    }

    pub fn any() -> Self {
        let argument = Value { taint: taint::CALLER, ..Value::UNKNOWN };
        Self { arguments: [argument; ARGUMENTS], frame: None, written: Vec::new() }
    }
}

#[derive(Clone)]
pub struct State {
    pub regs: [Value; 32],
    pub frame: Frame,
    pub written: Vec<Variable>,
    /// The taint and doubt of the branches that led here. Where paths meet, the values that differ get them.
    pub control: Value,
}

impl State {
    pub fn at_entry(context: &Context, junk: Value) -> Self {
        let mut regs = [junk; 32];
        regs[0] = Value::constant(0);
        regs[SP as usize] = Value::frame(0);
        regs[A0 as usize..][..ARGUMENTS].copy_from_slice(&context.arguments);
        let frame = context.frame.clone().unwrap_or_default();
        Self { regs, frame, written: context.written.clone(), control: Value::UNKNOWN }
    }

    pub fn get(&self, reg: Reg) -> Value {
        self.regs[reg as usize]
    }

    pub fn set(&mut self, reg: Reg, value: Value) {
        if reg != 0 {
            self.regs[reg as usize] = value;
        }
    }

    pub fn note_written(&mut self, variable: Variable) {
        if let Err(index) = self.written.binary_search(&variable) {
            self.written.insert(index, variable);
        }
    }

    /// Gives what a test has shown about a register to every copy of it.
    pub fn refine(&mut self, reg: Reg, value: Value) {
        let tag = self.get(reg).tag;
        let value = Value { tag, ..value };
        self.set(reg, value);
        let locals = self.frame.locals.iter_mut().map(|local| &mut local.value);
        self.regs[1..]
            .iter_mut()
            .chain(locals)
            .filter(|it| tag != 0 && it.tag == tag)
            .for_each(|it| *it = value);
    }

    /// Makes room for another path to this point. Returns whether anything changed.
    pub fn absorb(&mut self, other: &Self, widen: bool, unknown: Value, sets: &mut Sets) -> bool {
        let control = self.control.after(&other.control);
        let mut changed = control != self.control || other.frame.exposed < self.frame.exposed;
        self.control = control;
        self.frame.exposed = self.frame.exposed.min(other.frame.exposed);
        let mut merge = |old: &mut Value, new: &Value| {
            if old == new {
                return;
            }
            let mut joined = sets.join(old, new);
            let shape = |it: &Value| (it.kind, it.known, it.bits, it.set);
            if shape(old) != shape(new) {
                joined.taint |= control.taint & taint::CALLER;
                joined.doubt = joined.doubt.or(control.doubt);
            }
            if widen && shape(&joined) != shape(old) {
                joined = sets.widen(old, &joined);
                joined.doubt = joined.doubt.or(control.has(taint::CHECK).then_some(Doubt::Arithmetic));
            }
            changed |= joined != *old;
            *old = joined;
        };
        self.regs.iter_mut().zip(&other.regs).for_each(|(old, new)| merge(old, new));

        // A local that only one path has is unknown, but may still hold its pointers.
        let key = |local: &Local| (local.offset, local.width);
        let locals = &mut self.frame.locals;
        if *locals != other.frame.locals {
            for new in other.frame.locals.iter().filter(|it| holds_pointer(&it.value)) {
                if let Err(index) = locals.binary_search_by_key(&key(new), key) {
                    locals.insert(index, Local { value: unknown, ..*new });
                }
            }
            for old in locals.iter_mut() {
                let new = other.frame.locals.binary_search_by_key(&key(old), key);
                merge(&mut old.value, new.map_or(&unknown, |index| &other.frame.locals[index].value));
            }
        }
        let before = self.written.len();
        self.written.retain(|variable| other.written.contains(variable));
        changed || self.written.len() != before
    }
}

/// It errs towards yes.
pub fn holds_pointer(value: &Value) -> bool {
    let listed = value.set != crate::proof::value::Set::EMPTY;
    listed
        || value.kind != ValueKind::Number
        || value.as_constant().is_some_and(crate::proof::value::is_pointer)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Assumed {
    pub first: Value,
    /// Everything that is ever stored in it. Other threads cannot add to that, so it holds among them too.
    pub later: Option<Value>,
    /// Something that is not followed can write to it.
    pub shared: bool,
    pub changes: u8,
}
