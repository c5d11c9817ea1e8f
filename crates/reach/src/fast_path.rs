//! A failure that shows without a map of the code, which for a large library saves nearly all the time.

use loongsmith_target::{Feature, Opcode};

use crate::{
    binary::{Addressing, Binary},
    image::Image,
    insn::Insn,
};

const MAX_INSTRUCTIONS: usize = 64;

/// Whether an exported function runs straight into an instruction of the feature, past no branch and no call.
pub fn is_needed_unconditionally(elf: &Binary, feature: Feature) -> bool {
    if elf.addressing != Addressing::Movable {
        return false;
    }
    let image = Image::bare(elf);
    if image.is_program() {
        return false;
    }
    let runs_into_it = |function: u64| {
        let straight = image.insns_from(function).take(MAX_INSTRUCTIONS).take_while(|(_, insn)| {
            !(insn.ends_flow() || insn.is_call() || insn.jumps_to().is_some() || *insn == Insn::Syscall)
        });
        straight.filter_map(|(pc, _)| Opcode::of(image.word_at(pc)?)).any(|opcode| opcode.needs.has(feature))
    };
    image.exported_functions().any(runs_into_it)
}
