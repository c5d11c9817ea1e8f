//! Jump tables, known by their shape: entries that all lead into the code around the jump.

use crate::{
    image::Image,
    insn::{Insn, Op, Operand},
};

/// No compiler makes a larger table.
pub const MAX_ENTRIES: usize = 1 << 14;
/// How far the use of an address is followed.
const LOOK_AHEAD: usize = 24;

/// What straight-line code does with an address that it has just formed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    /// It loads from it and does nothing else with it.
    Read,
    /// It loads entries of this width from it and jumps to where one leads.
    Table(u8),
    Other,
}

/// Follows the address that the instruction at `pc` forms.
pub fn usage(image: &Image, pc: u64) -> Usage {
    // The registers that are derived from the address, and from what was loaded through it.
    let (mut address, mut content) = (1u32 << image.insn_at(pc).writes(), 0u32);
    let mut width = None;
    for (_, insn) in image.insns_from(pc + 4).take(LOOK_AHEAD) {
        let (reads, writes) = (insn.reads(), 1 << insn.writes() & !1);
        let (mut is_address, mut is_content) = (reads & address != 0, reads & content != 0);
        match insn {
            Insn::Load { at, .. } if is_address => {
                (width, is_address, is_content) = (Some(at.width), false, true)
            }
            Insn::Indirect { link: 0, .. } if is_content => return width.map_or(Usage::Other, Usage::Table),
            Insn::Alu { op: Op::Add | Op::Sub, .. } | Insn::ShiftAdd { .. } => {}
            Insn::Alu { op: Op::Or, b: Operand::Reg(0), .. } | Insn::Branch { .. } => {}
            _ if is_address => return Usage::Other,
            _ if insn.is_call() || insn.ends_flow() => break,
            _ => {}
        }
        address = address & !writes | if is_address { writes } else { 0 };
        content = content & !writes | if is_content { writes } else { 0 };
    }
    if width.is_some() { Usage::Read } else { Usage::Other }
}

/// Where the entries lead if they are `width` bytes wide and count from the start of the table.
pub fn relative_targets<'i>(image: &'i Image, table: u64, width: u8) -> impl Iterator<Item = u64> + use<'i> {
    let unused = 64 - 8 * u32::from(width.min(8));
    image.bytes_from(table).chunks_exact(width.into()).take(MAX_ENTRIES).map(move |entry| {
        let number = entry.iter().rev().fold(0, |number, &byte| number << 8 | i64::from(byte));
        table.wrapping_add_signed(number << unused >> unused)
    })
}
