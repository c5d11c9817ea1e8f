//! What a caller can rely on in a function, from one look at each of its instructions.

use super::{
    Solver,
    imports::{self, Role},
};
use crate::{
    insn::{A0, A7, Insn, RA, SP, ZERO, regs},
    map::{FunctionId, Mark, RefKind},
};

/// The registers that the calling convention lets a function change.
pub const TEMPORARY: u32 = 1 << RA | regs(A0, 21);
const SAVED: u32 = regs(22, 31);
const DEEPEST: usize = 24;

#[derive(Debug, Clone, Copy)]
pub struct Habits {
    /// The registers that may differ after the call. A compiler keeps values in the others.
    pub writes: u32,
    /// Registers that it takes input in, although the calling convention passes none there.
    pub reads_beyond_arguments: u32,
    /// It may read arguments from the stack.
    pub reads_stack: bool,
    pub returns: bool,
    /// It has a jump that may be to a case or to another function, so it may or may not write its results.
    pub jumps_indirectly: bool,
    /// It saves the stack pointer, as `setjmp` does.
    pub returns_twice: bool,
}

impl Habits {
    pub const UNKNOWN: Self = Self {
        writes: TEMPORARY,
        reads_beyond_arguments: 0,
        reads_stack: true,
        returns: true,
        jumps_indirectly: false,
        returns_twice: false,
    };
}

impl Solver<'_> {
    pub(super) fn habits(&mut self, callee: u64) -> Habits {
        self.habits_at(callee, 0)
    }

    fn habits_at(&mut self, callee: u64, depth: usize) -> Habits {
        if let Some((import, _)) = self.map.image.import_at(callee) {
            let role = imports::role(import);
            return Habits {
                returns: role != Role::Stops,
                returns_twice: role == Role::ReturnsTwice,
                ..Habits::UNKNOWN
            };
        }
        let in_file = self
            .map
            .code_at(callee)
            .filter(|_| depth < DEEPEST && self.map.image.stub_slot(callee).is_none());
        let Some(id) = in_file else { return Habits::UNKNOWN };
        if let Some(&habits) = self.habits.get(&id) {
            return habits;
        }
        // What a function that calls itself finds.
        self.habits.insert(id, Habits::UNKNOWN);
        let habits = self.read_habits(id, depth);
        self.habits.insert(id, habits);
        habits
    }

    fn read_habits(&mut self, id: FunctionId, depth: usize) -> Habits {
        let map = self.map;
        let function = map.function(id);
        let mut habits = Habits { writes: 0, reads_stack: false, returns: false, ..Habits::UNKNOWN };
        let (mut saved, mut frame, mut straight, mut sp_copied) = (0, 0, true, false);
        let mut buffered = 0;
        let first = map.marks.index(function.range.start).unwrap_or_default();
        self.work += function.len() / 4;
        for (index, (pc, insn)) in (first..).zip(map.image.insns_in(function.range.clone())) {
            if !map.marks.word_has(index, Mark::Code) {
                continue;
            }
            let mut reads = insn.reads();
            if let Insn::Store { value: Some(reg), at } = insn {
                buffered |= u32::from(at.base == A0) << reg;
            }
            match insn {
                Insn::Store { value: Some(SP), at } if at.base == A0 => habits.returns_twice = true,
                Insn::Store { value: Some(reg), .. } | Insn::ToFloat { a: reg } if SAVED >> reg & 1 == 1 => {
                    saved |= 1 << reg;
                    reads &= !(1 << reg);
                }
                Insn::Load { at, .. } if at.base == SP => habits.reads_stack |= i64::from(at.offset) >= frame,
                Insn::Alu { rd: SP, a: SP, b: crate::insn::Operand::Imm(step @ ..0), .. } if frame == 0 => {
                    frame = -step
                }
                Insn::Alu { rd, a: SP, .. } => sp_copied |= rd != SP,
                Insn::Alu { b: crate::insn::Operand::Reg(SP), .. } | Insn::ShiftAdd { b: SP, .. } => {
                    sp_copied = true
                }
                Insn::Indirect { link, .. } if !map.is_named_target(id, pc) => {
                    habits.returns |= link == ZERO;
                    habits.writes |= if link == ZERO { 0 } else { TEMPORARY };
                    habits.jumps_indirectly |= link == ZERO && insn != Insn::RETURN;
                }
                Insn::Syscall => habits.writes |= regs(12, 20),
                _ => {}
            }
            if straight {
                habits.reads_beyond_arguments |= reads & !habits.writes & regs(A7 + 1, 31);
            }
            straight &= !insn.ends_flow();
            habits.writes |= 1 << insn.writes();
        }
        // The stack pointer may be scrambled before it is saved, but the other registers give it away.
        habits.returns_twice |= buffered & SAVED == SAVED;
        habits.reads_stack |= sp_copied || habits.jumps_indirectly;
        if habits.jumps_indirectly && map.cases(id).is_empty() {
            habits.writes |= TEMPORARY;
        }
        habits.writes &= !(saved | 1 << SP | 1);
        for reference in map.refs_from(id) {
            let jumps =
                reference.kind == RefKind::Jump || reference.kind == RefKind::AfterCall && !function.declared;
            if jumps || reference.kind == RefKind::Call && habits.writes & TEMPORARY != TEMPORARY {
                let callee = self.habits_at(reference.to, depth + 1);
                habits.writes |= callee.writes & (TEMPORARY | !saved);
                habits.jumps_indirectly |= callee.jumps_indirectly;
                habits.returns |= jumps && callee.returns;
                habits.returns_twice |= jumps && callee.returns_twice;
                habits.reads_stack |= jumps && callee.reads_stack;
            }
        }
        if function.is_go {
            (habits.writes, habits.reads_beyond_arguments) = (!(1 << SP | 1), 0);
        }
        habits
    }
}
