//! How far the code steps from the pointers that it is given: forwards to a field, or back as `container_of` does.

use std::ops::Range;

use rayon::prelude::*;

use crate::{
    insn::{A0, Insn, Op, Operand, SP, ZERO},
    map::{Map, function::FunctionId, totals::Steps},
    proof::ops::compute,
};

#[derive(Clone, Copy)]
enum Held {
    Number(i64),
    /// Some pointer, plus this.
    Moved(i64),
    /// An address in the file.
    Own(u64),
    Stack,
}

/// An offset from here up takes several instructions.
pub const LONG: u64 = 2048;
/// The proof takes any pointer this near a variable to lead to it, so these stores need no list.
const NEAR: Range<i64> = 0..256;

impl Steps {
    fn note_spans(&mut self, held: &[Held; 32]) {
        let arguments = &held[A0 as usize..][..4];
        for (index, pointer) in arguments.iter().enumerate() {
            for length in &arguments[index + 1..] {
                if let (&Held::Own(start), &Held::Number(length)) = (pointer, length)
                    && length >= NEAR.end
                {
                    self.spans.insert((start, length as u64));
                }
            }
        }
    }
}

impl Map<'_> {
    pub fn steps(&self) -> &Steps {
        if self.steps.get().is_none() {
            let functions = (0..self.functions.len() as FunctionId).into_par_iter().with_min_len(512);
            let found = functions.fold(Steps::default, |found, id| self.add_steps(id, found));
            let _ = self.steps.set(found.reduce(Steps::default, |mut all, mut more| {
                all.moves.append(&mut more.moves);
                all.stores.append(&mut more.stores);
                all.spans.append(&mut more.spans);
                all
            }));
        }
        self.steps.wait()
    }

    fn add_steps(&self, id: FunctionId, mut found: Steps) -> Steps {
        let (mut held, function) = ([Held::Moved(0); 32], self.function(id));
        for (pc, word) in self.image.addressed_words(function.range.start).take(function.len() as usize) {
            let insn = Insn::decode_inline(word, pc);
            (held[ZERO as usize], held[SP as usize]) = (Held::Number(0), Held::Stack);
            let operand = |b| match b {
                Operand::Imm(number) => Held::Number(number),
                Operand::Reg(b) => held[b as usize],
            };
            held[insn.writes() as usize] = match insn {
                Insn::Address { target: address, .. } | Insn::Page { page: address, .. } => {
                    Held::Own(address)
                }
                Insn::Upper { a, keep, bits, .. } => match held[a as usize] {
                    Held::Number(a) => Held::Number((a as u64 & keep | bits) as i64),
                    _ => Held::Moved(0),
                },
                Insn::Alu { op, a, b, word, .. } => match (op, held[a as usize], operand(b)) {
                    (_, Held::Number(a), Held::Number(b)) => compute(op, a as u64, b as u64, word)
                        .map_or(Held::Moved(0), |it| Held::Number(it as i64)),
                    (Op::Or, copied, Held::Number(0)) => copied,
                    (Op::Add, Held::Own(a), Held::Number(b)) => Held::Own(a.wrapping_add_signed(b)),
                    (Op::Add, Held::Stack, Held::Number(_)) => Held::Stack,
                    // A size less something is still about that size.
                    (Op::Sub, size @ Held::Number(1..), Held::Moved(_)) => size,
                    (Op::Add | Op::Sub, Held::Moved(a), Held::Number(b))
                    | (Op::Add, Held::Number(b), Held::Moved(a))
                        if !word =>
                    {
                        let offset = if op == Op::Add { a.wrapping_add(b) } else { a.wrapping_sub(b) };
                        if !(0..LONG as i64).contains(&offset) {
                            found.moves.insert(offset);
                        }
                        Held::Moved(offset)
                    }
                    _ => Held::Moved(0),
                },
                Insn::Store { at, .. } | Insn::Atomic { at, .. } => {
                    if let (Held::Moved(base), Held::Number(index)) =
                        (held[at.base as usize], held[at.index as usize])
                    {
                        let offset = base.wrapping_add(index).wrapping_add(at.offset.into());
                        if !NEAR.contains(&offset) {
                            found.stores.insert((offset, at.width));
                        }
                    }
                    Held::Moved(0)
                }
                _ => Held::Moved(0),
            };
            if insn.ends_flow() || insn.is_call() {
                found.note_spans(&held);
                // What follows is reached from elsewhere. Only the saved registers stay what they were.
                held[..22].fill(Held::Moved(0));
            }
        }
        found
    }
}
