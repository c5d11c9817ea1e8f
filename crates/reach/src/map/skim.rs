//! Passing over ordinary instructions without decoding them.

use crate::{
    insn::NOP,
    map::{
        kind::Kind,
        marks::{Mark, Marks},
    },
};

/// A row of instructions, none of which is [unusual](Kind::UNUSUAL).
pub struct Skimmed<'w> {
    start: u64,
    words: &'w [[u8; 4]],
    /// A bit for each word.
    branches: u64,
    calls: u64,
}

impl<'w> Skimmed<'w> {
    /// The longest such row from `start`, in which each word has the `wanted` ones of the `tested` marks.
    #[inline(always)]
    pub fn at(
        start: u64,
        words: &'w [[u8; 4]],
        marks: &[u8],
        tested: [Mark; 2],
        wanted: Option<Mark>,
    ) -> Self {
        let (tested, wanted) = (Marks::bit(tested[0]) | Marks::bit(tested[1]), wanted.map_or(0, Marks::bit));
        let (mut len, mut branches, mut calls) = (0, 0, 0);
        for (word, marks) in words.iter().zip(marks).take(u64::BITS as usize) {
            let kind = Kind::of(u32::from_le_bytes(*word));
            if kind.is(Kind::UNUSUAL) | (marks & tested != wanted) {
                break;
            }
            branches |= u64::from(kind.is(Kind::BRANCHES)) << len;
            calls |= u64::from(kind.is(Kind::CALLS)) << len;
            len += 1;
        }
        Self { start, words: &words[..len], branches, calls }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// The address of its last instruction that is not padding, and whether that is a call.
    pub fn last(&self) -> Option<(u64, bool)> {
        let index = self.words.iter().rposition(|&word| u32::from_le_bytes(word) != NOP)?;
        Some((self.start + 4 * index as u64, self.calls >> index & 1 == 1))
    }

    /// The address of each, and its target.
    #[inline(always)]
    pub fn branches(&self) -> impl Iterator<Item = (u64, u64)> {
        self.targets(self.branches, |word| {
            let far = (word << 27) as i32 >> 11 | (word >> 10 & 0xffff) as i32;
            if word >> 26 < 0x16 { far } else { (word << 6) as i32 >> 16 }
        })
    }

    #[inline(always)]
    pub fn calls(&self) -> impl Iterator<Item = (u64, u64)> {
        self.targets(self.calls, |word| (word << 22) as i32 >> 6 | (word >> 10 & 0xffff) as i32)
    }

    #[inline(always)]
    fn targets(&self, mut bits: u64, offset: impl Fn(u32) -> i32) -> impl Iterator<Item = (u64, u64)> {
        std::iter::from_fn(move || {
            let index = bits.trailing_zeros() as usize;
            let (word, pc) = (u32::from_le_bytes(*self.words.get(index)?), self.start + 4 * index as u64);
            bits &= bits - 1;
            Some((pc, pc.wrapping_add_signed(4 * i64::from(offset(word)))))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::insn::Insn;

    #[test]
    fn a_skimmed_word_decodes_to_the_same_flow() {
        const PC: u64 = 1 << 32;
        let (mut skimmed_words, operands) = (0, [0, 0x14c7, 0x7fff, 0x7c21, 0x0318]);
        for word in (0..1 << 17).flat_map(|top| operands.map(|low| top << 15 | low)) {
            let (words, insn) = ([u32::to_le_bytes(word)], Insn::decode(word, PC));
            let skimmed = Skimmed::at(PC, &words, &[0], [Mark::Code; 2], None);
            if skimmed.len() == 0 {
                continue;
            }
            skimmed_words += 1;
            let found = (Vec::from_iter(skimmed.branches()), Vec::from_iter(skimmed.calls()));
            let expected = match insn {
                Insn::Branch { target, .. } => (vec![(PC, target)], vec![]),
                Insn::Call { target } => (vec![], vec![(PC, target)]),
                Insn::Alu { .. } | Insn::ShiftAdd { .. } | Insn::Pick { .. } | Insn::Insert { .. } => {
                    (vec![], vec![])
                }
                Insn::Upper { .. } | Insn::Load { .. } | Insn::Store { .. } | Insn::Inert => (vec![], vec![]),
                _ => panic!("{word:#x} is {insn:?}"),
            };
            assert_eq!(found, expected, "{word:#x}");
        }
        assert!(skimmed_words > 100_000);
    }
}
