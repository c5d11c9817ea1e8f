//! Follows a value backwards through straight code and its callers, to the constant that it was.

use crate::{
    insn::{Insn, Op, Operand, Reg, SP, ZERO},
    map::{Map, function::RefKind},
};

const MAX_INSTRUCTIONS: u64 = 64;
const MAX_CALLS_DEEP: usize = 3;
const MAX_CALLERS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Register(Reg),
    /// By its offset from the stack pointer.
    Stack(i64),
}

impl Map<'_> {
    /// A small constant that some caller has a register hold at `pc`.
    pub fn constant_from_callers(&self, pc: u64, reg: Reg) -> Option<i64> {
        self.constant_in(Place::Register(reg), pc, 0)
    }

    fn constant_in(&self, mut place: Place, pc: u64, depth: usize) -> Option<i64> {
        let start = self.function(self.function_at(pc)?).range.start;
        for at in (1..=(pc - start) / 4).map(|back| pc - 4 * back) {
            let insn = self.image.insn_at(at);
            if insn.ends_flow() || insn.is_call() || pc - at > 4 * MAX_INSTRUCTIONS {
                return None;
            }
            place = match (place, insn) {
                (Place::Stack(offset), Insn::Store { value, at })
                    if (at.base, at.offset.into()) == (SP, offset) =>
                {
                    Place::Register(value?)
                }
                (
                    Place::Stack(offset),
                    Insn::Alu { op: Op::Add, rd: SP, a: SP, b: Operand::Imm(step), .. },
                ) => Place::Stack(offset + step),
                _ if place != Place::Register(insn.writes()) => place,
                (_, Insn::Load { at, .. }) if at.base == SP => Place::Stack(at.offset.into()),
                (_, Insn::Alu { a: a @ 1.., b: Operand::Reg(ZERO) | Operand::Imm(0), .. }) => {
                    Place::Register(a)
                }
                _ => return insn.constant().map(|(_, value)| value),
            };
        }
        let calls = self
            .refs_to(start..start + 1)
            .iter()
            .filter(|it| matches!(it.kind, RefKind::Call | RefKind::Jump));
        let mut calls = calls.take(if depth < MAX_CALLS_DEEP { MAX_CALLERS } else { 0 });
        calls.find_map(|call| self.constant_in(place, call.from, depth + 1))
    }
}
