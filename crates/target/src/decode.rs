//! Which instruction a word is, and which features it needs.
//!
//! The tables in `decode/` were found by asking GNU objdump about single words. A line holds a word, the mask
//! of its fixed bits, and mnemonics. Each further mnemonic adds the mask's lowest bit to the word, and `-` skips
//! one. A heading in brackets names the features that the lines below it need.

use std::sync::LazyLock;

use crate::feature::{Feature, Features};

const TABLES: [&str; 3] =
    [include_str!("decode/scalar.txt"), include_str!("decode/lsx.txt"), include_str!("decode/lasx.txt")];

/// Most opcodes are told apart by the bits above this one.
const PREFIX_SHIFT: u32 = 15;
/// No instruction has the top bit set.
const PREFIXES: usize = 1 << (31 - PREFIX_SHIFT);

/// One instruction of LoongArch64, without its operands.
#[derive(Debug, PartialEq, Eq)]
pub struct Opcode {
    /// As `objdump -M no-aliases` spells it.
    pub mnemonic: &'static str,
    /// Empty for the base instruction set. The vector forms of `frecipe` and `frsqrte` need two features.
    pub needs: Features,
    /// The instruction with every operand zero.
    pub bits: u32,
    /// The bits that are not operands.
    pub mask: u32,
}

impl Opcode {
    /// Every opcode.
    pub fn all() -> &'static [Self] {
        &DECODER.opcodes
    }

    /// The instruction that `word` encodes, if any.
    #[inline]
    pub fn of(word: u32) -> Option<&'static Self> {
        let decoder = &*DECODER;
        let &(first, end) = decoder.by_prefix.get((word >> PREFIX_SHIFT) as usize)?;
        let candidates = &decoder.opcodes[first.into()..end.into()];
        // Backwards, because `csrrd` is a special case of `csrxchg` and sorts after it.
        candidates.iter().rev().find(|opcode| word & opcode.mask == opcode.bits)
    }

    /// False for nearly all base instructions, and for none that needs a feature.
    ///
    /// It has no branch and no table, so a loop over it compiles to vector instructions.
    #[inline(always)]
    pub fn may_need_feature(word: u32) -> bool {
        let high = (word >> 16) as u16;
        let within = |first: u16, last: u16| high.wrapping_sub(first) <= last - first;
        (high == 0x0000)
            | (high == 0x001a)
            | within(0x0029, 0x002b)
            | within(0x0030, 0x003f)
            | within(0x004c, 0x005f)
            | within(0x0114, 0x0115)
            | within(0x0500, 0x0dff)
            | within(0x2c00, 0x33ff)
            | within(0x3840, 0x385f)
            | within(0x4800, 0x4bff)
            | within(0x7000, 0x77ff)
    }
}

struct Decoder {
    /// Sorted by `bits`, then by `mask`.
    opcodes: Vec<Opcode>,
    /// The stretch of `opcodes` that holds every match of a prefix.
    by_prefix: Vec<(u16, u16)>,
}

static DECODER: LazyLock<Decoder> = LazyLock::new(|| {
    let mut opcodes = read_tables();
    opcodes.sort_unstable_by_key(|opcode| (opcode.bits, opcode.mask));
    let mut by_prefix = vec![(0, 0); PREFIXES];
    for (index, opcode) in (0..).zip(&opcodes) {
        let (first, last) = (opcode.bits >> PREFIX_SHIFT, (opcode.bits | !opcode.mask) >> PREFIX_SHIFT);
        for prefix in (first..=last).filter(|prefix| prefix & (opcode.mask >> PREFIX_SHIFT) == first) {
            let stretch = &mut by_prefix[prefix as usize];
            *stretch = (if stretch.1 == 0 { index } else { stretch.0 }, index + 1);
        }
    }
    Decoder { opcodes, by_prefix }
});

fn read_tables() -> Vec<Opcode> {
    let mut opcodes = Vec::new();
    let mut needs = Features::NONE;
    for line in TABLES.iter().flat_map(|table| table.lines()).filter(|line| !line.is_empty()) {
        if let Some(heading) = line.strip_prefix('[') {
            let names = heading.trim_end_matches(']').split('+').filter(|&name| name != "base");
            needs = names.map(|name| name.parse::<Feature>().expect("a heading names features")).collect();
            continue;
        }
        let mut fields = line.split(' ');
        let mut hex = || u32::from_str_radix(fields.next()?, 16).ok();
        let (first, mask) = hex().zip(hex()).expect("a line starts with a word and a mask");
        for (step, mnemonic) in (0..).zip(fields).filter(|&(_, mnemonic)| mnemonic != "-") {
            opcodes.push(Opcode { mnemonic, needs, bits: first + (step << mask.trailing_zeros()), mask });
        }
    }
    opcodes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_opcode_decodes_to_itself_and_passes_the_filter() {
        for opcode in Opcode::all() {
            assert_eq!(Opcode::of(opcode.bits | !opcode.mask), Some(opcode));
            let highs = (opcode.bits >> 16..=(opcode.bits | !opcode.mask) >> 16).map(|high| high << 16);
            let passes = highs.into_iter().all(Opcode::may_need_feature);
            assert!(passes || opcode.needs.is_empty(), "the filter drops {}", opcode.mnemonic);
        }
    }

    #[test]
    fn version_1_1_adds_33_encodings() {
        let added = Opcode::all().iter().filter(|opcode| !opcode.needs.common(Features::V1_1).is_empty());
        assert_eq!(added.count(), 33);
    }
}
