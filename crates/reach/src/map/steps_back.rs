//! How far the code steps back from the pointers that it is given, as `container_of` does.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::{
    insn::{Insn, Op, Operand, SP, ZERO},
    map::{Map, function::FunctionId},
    proof::ops::compute,
};

#[derive(Clone, Copy)]
enum Held {
    Number(i64),
    /// Some pointer, plus this.
    Moved(i64),
    /// An address in the file or on the stack.
    Own,
}

impl Map<'_> {
    /// In bytes, sorted.
    pub fn steps_back(&self) -> &[u64] {
        if self.steps_back.get().is_none() {
            let functions = (0..self.functions.len() as FunctionId).into_par_iter().with_min_len(512);
            let found = functions.fold(BTreeSet::new, |found, id| self.add_steps_back(id, found));
            let all = found.reduce(BTreeSet::new, |a, b| &a | &b);
            let _ = self.steps_back.set(all.into_iter().collect());
        }
        self.steps_back.wait()
    }

    fn add_steps_back(&self, id: FunctionId, mut found: BTreeSet<u64>) -> BTreeSet<u64> {
        let mut held = [Held::Moved(0); 32];
        let mut note = |offset: i64| found.extend((offset < 0).then_some(offset.unsigned_abs()));
        for (_, insn) in self.image.insns_in(self.function(id).range.clone()) {
            (held[ZERO as usize], held[SP as usize]) = (Held::Number(0), Held::Own);
            let operand = |b| match b {
                Operand::Imm(number) => Held::Number(number),
                Operand::Reg(b) => held[b as usize],
            };
            held[insn.writes() as usize] = match insn {
                Insn::Address { .. } | Insn::Page { .. } => Held::Own,
                Insn::Upper { a, keep, bits, .. } => match held[a as usize] {
                    Held::Number(a) => Held::Number((a as u64 & keep | bits) as i64),
                    _ => Held::Moved(0),
                },
                Insn::Alu { op, a, b, word, .. } => match (op, held[a as usize], operand(b)) {
                    (_, Held::Number(a), Held::Number(b)) => compute(op, a as u64, b as u64, word)
                        .map_or(Held::Moved(0), |it| Held::Number(it as i64)),
                    (Op::Add | Op::Or, Held::Own, Held::Number(_)) => Held::Own,
                    (Op::Or, moved, Held::Number(0)) => moved,
                    (Op::Add | Op::Sub, Held::Moved(a), Held::Number(b))
                    | (Op::Add, Held::Number(b), Held::Moved(a))
                        if !word =>
                    {
                        let offset = if op == Op::Add { a.wrapping_add(b) } else { a.wrapping_sub(b) };
                        note(offset);
                        Held::Moved(offset)
                    }
                    _ => Held::Moved(0),
                },
                Insn::Store { at, .. } | Insn::Atomic { at, .. } => {
                    if let (Held::Moved(base), Held::Number(index)) =
                        (held[at.base as usize], held[at.index as usize])
                    {
                        note(base.wrapping_add(index).wrapping_add(at.offset.into()));
                    }
                    Held::Moved(0)
                }
                _ => Held::Moved(0),
            };
            // What follows is reached from elsewhere. Only the frame pointer stays what it was.
            if insn.ends_flow() || insn.is_call() {
                held[..22].fill(Held::Moved(0));
            }
        }
        found
    }
}
