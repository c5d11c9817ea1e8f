//! What a caller can rely on in a function, from one look at each of its instructions.

use crate::{
    insn::{A0, A7, Insn, SP, ZERO, regs},
    map::{
        function::{FunctionId, RefKind},
        marks::Mark,
    },
    proof::{
        facts::{CallSummary, TEMPORARY},
        imports::{self, Role},
        solver::Solver,
    },
    signals::constant_before,
};

const SAVED: u32 = regs(22, 31);
const CLONE: i64 = 220;
const MAX_DEPTH: usize = 24;

impl Solver<'_> {
    pub(super) fn call_summary(&mut self, callee: u64) -> CallSummary {
        self.call_summary_at(callee, 0)
    }

    fn call_summary_at(&mut self, callee: u64, depth: usize) -> CallSummary {
        if let Some((import, _)) = self.map.image.import_at(callee) {
            let role = imports::role(import);
            return CallSummary {
                returns: role != Role::Stops,
                returns_twice: role == Role::ReturnsTwice,
                ..CallSummary::UNKNOWN
            };
        }
        if depth >= MAX_DEPTH || self.map.image.stub_slot(callee).is_some() {
            return CallSummary::UNKNOWN;
        }
        let Some(id) = self.map.code_at(callee) else { return CallSummary::UNKNOWN };
        if let Some(&summary) = self.summaries.get(&id) {
            return summary;
        }
        // A recursive call finds this entry, and stops there.
        self.summaries.insert(id, CallSummary::UNKNOWN);
        let summary = self.summarise(id, depth);
        self.summaries.insert(id, summary);
        summary
    }

    fn summarise(&mut self, id: FunctionId, depth: usize) -> CallSummary {
        let map = self.map;
        let function = map.function(id);
        let mut summary =
            CallSummary { writes: 0, reads_stack: false, returns: false, ..CallSummary::UNKNOWN };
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
                Insn::Store { value: Some(SP), at } if at.base == A0 => summary.returns_twice = true,
                Insn::Store { value: Some(reg), .. } | Insn::ToFloat { a: reg } if SAVED >> reg & 1 == 1 => {
                    saved |= 1 << reg;
                    reads &= !(1 << reg);
                }
                Insn::Load { at, .. } if at.base == SP => {
                    summary.reads_stack |= i64::from(at.offset) >= frame
                }
                Insn::Alu { rd: SP, a: SP, b: crate::insn::Operand::Imm(step @ ..0), .. } if frame == 0 => {
                    frame = -step
                }
                Insn::Alu { rd, a: SP, .. } => sp_copied |= rd != SP,
                Insn::Alu { b: crate::insn::Operand::Reg(SP), .. } | Insn::ShiftAdd { b: SP, .. } => {
                    sp_copied = true
                }
                Insn::Indirect { link, .. } if !map.is_named_target(id, pc) => {
                    summary.returns |= link == ZERO;
                    summary.writes |= if link == ZERO { 0 } else { TEMPORARY };
                    summary.jumps_indirectly |= link == ZERO && insn != Insn::RETURN;
                }
                Insn::Syscall => {
                    summary.writes |= regs(12, 20);
                    // As in `vfork`, whose child runs in the caller's frame.
                    summary.returns_twice |= constant_before(&map.image, pc, A7) == Some(CLONE);
                }
                _ => {}
            }
            if straight {
                summary.reads_beyond_arguments |= reads & !summary.writes & regs(A7 + 1, 31);
            }
            straight &= !insn.ends_flow();
            summary.writes |= 1 << insn.writes();
        }
        // The stack pointer may be scrambled before it is saved, but the other registers give it away.
        summary.returns_twice |= buffered & SAVED == SAVED;
        summary.reads_stack |= sp_copied || summary.jumps_indirectly;
        if summary.jumps_indirectly && map.cases(id).is_empty() {
            summary.writes |= TEMPORARY;
        }
        summary.writes &= !(saved | 1 << SP | 1);
        for reference in map.refs_from(id) {
            let jumps =
                reference.kind == RefKind::Jump || reference.kind == RefKind::AfterCall && !function.declared;
            if jumps || reference.kind == RefKind::Call && summary.writes & TEMPORARY != TEMPORARY {
                let callee = self.call_summary_at(reference.to, depth + 1);
                summary.writes |= callee.writes & (TEMPORARY | !saved);
                summary.jumps_indirectly |= callee.jumps_indirectly;
                summary.returns |= jumps && callee.returns;
                summary.returns_twice |= jumps && callee.returns_twice;
                summary.reads_stack |= jumps && callee.reads_stack;
            }
        }
        if function.is_go {
            (summary.writes, summary.reads_beyond_arguments) = (!(1 << SP | 1), 0);
        }
        summary
    }
}
