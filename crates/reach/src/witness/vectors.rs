//! The floating-point and vector registers, as far as compilers use them to fill and copy structures.

use crate::{
    insn::Insn,
    proof::ops::extend,
    witness::{Run, memory::BYTES},
};

/// A register with `number` in each element of `width` bytes.
fn repeated(number: Option<u64>, width: usize) -> [Option<u8>; BYTES] {
    std::array::from_fn(|at| number.map(|it| it.to_le_bytes()[at % width]))
}

impl Run<'_> {
    pub(super) fn vector_step(&mut self, insn: Insn, word: u32, mnemonic: &str) -> Option<()> {
        let (name, size) = mnemonic.split_once('.').unwrap_or((mnemonic, ""));
        let width = ["b", "h", "w"].iter().position(|it| *it == size).map_or(8, |index| 1 << index);
        let (vd, mut result) = (word as usize & 31, [None; BYTES]);
        match (insn, name) {
            (Insn::Store { at, .. }, _) => {
                let (address, is_plain) =
                    (self.address(at)?, matches!(name, "vst" | "vstx" | "fst" | "fstx"));
                for index in 0..usize::from(at.width) {
                    let byte = self.vectors.0[vd].get(index).copied().flatten().filter(|_| is_plain);
                    self.memory.set_byte(address.wrapping_add(index as u64), byte);
                }
                return Some(());
            }
            (Insn::Load { at, .. }, "vld" | "vldx" | "fld" | "fldx") => {
                let address = self.address(at)?;
                (0..at.width).for_each(|it| {
                    result[usize::from(it)] = self.memory.byte(address.wrapping_add(it.into()))
                });
            }
            (Insn::ToFloat { a }, "vreplgr2vr") => result = repeated(self.regs[a as usize], width),
            (Insn::ToFloat { a }, "vinsgr2vr" | "movgr2fr") => {
                let element = if name == "movgr2fr" { 0 } else { (word >> 10) as usize % (BYTES / width) };
                result = self.vectors.0[vd];
                result[element * width..][..width]
                    .copy_from_slice(&repeated(self.regs[a as usize], width)[..width]);
            }
            // `vrepli`.
            (_, "vldi") if word >> 17 & 1 == 0 => {
                result = repeated(Some(extend(u64::from(word >> 5), 10, true)), 1 << (word >> 15 & 3));
            }
            // Barriers, `nop` and moves to a general register.
            (Insn::FromFloat { .. }, _) => return Some(()),
            _ if !name.starts_with(['v', 'x', 'f', 'm']) => return Some(()),
            _ => {}
        }
        self.vectors.0[vd] = result;
        Some(())
    }
}
