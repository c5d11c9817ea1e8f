//! Signs that a file makes code as it runs, which no proof sees.

use crate::{
    binary::Binary,
    image::Image,
    insn::{A0, Insn, Op, Operand, ZERO},
};

const PROT_EXEC: i64 = 4;
/// A caller sets an argument this shortly before the call.
const MAX_DISTANCE: usize = 16;
/// Larger files are judged by their imports alone.
const MAX_CODE_BYTES: usize = 1 << 20;

/// Whether it asks `mmap` for memory that may be executed.
pub fn maps_code(elf: &Binary) -> bool {
    let Some(Ok(image)) = (elf.code_size() <= MAX_CODE_BYTES).then(|| Image::load(elf)) else { return false };
    let is_mmap =
        |target| image.import_at(image.past_stub(target)).is_some_and(|it| it.0.name.starts_with(b"mmap"));
    let calls_mmap = |pc| {
        let mut page = 0;
        let mut targets = image.insns_from(pc).take(MAX_DISTANCE).filter_map(|(_, insn)| match insn {
            Insn::Call { target } | Insn::Jump { target } => Some(target),
            Insn::Indirect { offset, .. } => Some(u64::wrapping_add_signed(page, offset.into())),
            Insn::Page { page: own, .. } => {
                page = own;
                None
            }
            _ => None,
        });
        targets.next().is_some_and(is_mmap)
    };
    let sets_protection = |insn| {
        matches!(insn, Insn::Alu { op: Op::Add | Op::Or, rd, a: ZERO, b: Operand::Imm(bits), .. }
            if rd == A0 + 2 && bits & !3 == PROT_EXEC)
    };
    let mut insns = elf.code.iter().flat_map(|span| image.insns_from(span.address));
    insns.any(|(pc, insn)| sets_protection(insn) && calls_mmap(pc))
}
