//! How far the code steps from the pointers that it is given: forwards to a field, or back as `container_of` does.

use std::{hint::select_unpredictable, ops::Range};

use crate::{
    image::Image,
    insn::{A0, Insn, NOP, Op, Operand, SP, ZERO},
    map::{Map, kind::Kind, totals::Steps},
    proof::ops::compute,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Base {
    Number,
    /// Any pointer.
    Unknown,
    /// The start of the file.
    Own,
    Stack,
}

/// What a register holds: a base, plus a number.
type Held = (Base, i64);

const UNKNOWN: Held = (Base::Unknown, 0);

/// An offset from here up takes several instructions.
pub const LONG: u64 = 2048;
/// The proof takes any pointer this near a variable to lead to it, so these stores need no list.
const NEAR: Range<i64> = 0..256;

impl Map<'_> {
    pub fn steps(&self) -> &Steps {
        self.steps.get_or_init(|| Steps::of(&self.image))
    }
}

impl Steps {
    /// It takes every word for an instruction, and so needs no map. Data can only add steps.
    pub fn of(image: &Image) -> Self {
        let mut steps = Self::default();
        image.elf.code.iter().for_each(|span| steps.add(image, span.address));
        steps
    }

    fn add(&mut self, image: &Image, start: u64) {
        let mut held = [UNKNOWN; 32];
        for (pc, word) in image.addressed_words(start) {
            (held[ZERO as usize], held[SP as usize]) = ((Base::Number, 0), (Base::Stack, 0));
            if skip(&mut held, word) {
                continue;
            }
            let insn = Insn::decode_inline(word, pc);
            held[insn.writes() as usize] = self.step(&held, &insn);
            if insn.ends_flow() || insn.is_call() {
                self.note_arguments(image, &held);
                // What follows is reached from elsewhere. Only the saved registers stay what they were.
                held[..22].fill(UNKNOWN);
            }
        }
    }

    /// Returns what the instruction writes.
    #[inline(always)]
    fn step(&mut self, held: &[Held; 32], insn: &Insn) -> Held {
        use Base::{Number, Own, Stack, Unknown};
        let operand = |b| match b {
            Operand::Imm(number) => (Number, number),
            Operand::Reg(b) => held[b as usize],
        };
        match *insn {
            Insn::Address { target: address, .. } | Insn::Page { page: address, .. } => (Own, address as i64),
            Insn::Upper { a, keep, bits, .. } => match held[a as usize] {
                (Number, a) => (Number, (a as u64 & keep | bits) as i64),
                _ => UNKNOWN,
            },
            Insn::Alu { op, a, b, word, .. } => match (op, held[a as usize], operand(b)) {
                (_, (Number, a), (Number, b)) => {
                    compute(op, a as u64, b as u64, word).map_or(UNKNOWN, |it| (Number, it as i64))
                }
                (Op::Or, copied, (Number, 0)) => copied,
                (Op::Add, (base @ (Own | Stack), a), (Number, b)) => (base, a.wrapping_add(b)),
                // A size less something is still about that size.
                (Op::Sub, size @ (Number, 1..), (Unknown, _)) => size,
                (Op::Add | Op::Sub, (Unknown, a), (Number, b)) | (Op::Add, (Number, b), (Unknown, a))
                    if !word =>
                {
                    let offset = if op == Op::Add { a.wrapping_add(b) } else { a.wrapping_sub(b) };
                    if !(0..LONG as i64).contains(&offset) {
                        self.moves.insert(offset);
                    }
                    (Unknown, offset)
                }
                _ => UNKNOWN,
            },
            Insn::Store { at, .. } | Insn::Atomic { at, .. } => {
                if let ((Unknown, base), (Number, index)) = (held[at.base as usize], held[at.index as usize])
                {
                    let offset = base.wrapping_add(index).wrapping_add(at.offset.into());
                    if !NEAR.contains(&offset) {
                        self.stores.insert((offset, at.width));
                    }
                }
                UNKNOWN
            }
            _ => UNKNOWN,
        }
    }

    #[inline(always)]
    fn note_arguments(&mut self, image: &Image, held: &[Held; 32]) {
        let arguments = &held[A0 as usize..][..4];
        let is_length = |&(base, number): &Held| (base == Base::Number) & (number >= NEAR.end);
        let is_moved = |&(base, number): &Held| (base == Base::Unknown) & (number as u64 >= LONG);
        if !arguments.iter().fold(false, |any, argument| any | is_length(argument) | is_moved(argument)) {
            return;
        }
        // A field's offset is aligned, and most counts are not.
        self.handed_on.extend(arguments.iter().filter(|it| is_moved(it) && it.1 % 4 == 0).map(|it| it.1));
        for (index, &(base, start)) in arguments.iter().enumerate() {
            let start = start as u64;
            if base == Base::Own && !image.is_plain(start, 1) {
                let lengths = arguments[index + 1..].iter().filter(|it| is_length(it));
                self.spans.extend(lengths.map(|&(_, length)| (start, length as u64)));
            }
        }
    }
}

/// Takes in a common instruction that makes no step worth a note, and returns whether it was one. It has only one branch.
#[inline(always)]
fn skip(held: &mut [Held; 32], word: u32) -> bool {
    let (kind, register) = (Kind::of(word), |low: u32| (word >> low & 31) as usize);
    let ((base, number), second) = (held[register(5)], held[register(10)].0);
    // `move` is `or` with zero, and `li.w` is `addi.w` to zero.
    let (moves, loads_number) = (word >> 10 == 0x540, word & 0xffc0_03e0 == 0x0280_0000);
    let offset =
        select_unpredictable(kind.is(Kind::SCALED), (word << 8) as i32 >> 18 << 2, (word << 10) as i32 >> 20);
    let sum = number.wrapping_add(select_unpredictable(moves, 0, offset).into());
    let limit = select_unpredictable(kind.is(Kind::STORES), NEAR.end as u64, LONG);
    let steps_far = kind.is(Kind::STORES | Kind::ADDS) & (base == Base::Unknown) & (sum as u64 >= limit);
    let copies = kind.is(Kind::ADDS) | moves | loads_number;
    let is_known =
        (base != Base::Unknown) | (number != 0) | kind.is(Kind::ON_REGISTERS) & (second == Base::Number);
    let computes = kind.is(Kind::COMPUTES) & is_known & !copies & (word != NOP);
    if kind.is(Kind::UNUSUAL | Kind::CALLS | Kind::UPPER) | steps_far | computes {
        return false;
    }
    let written = select_unpredictable(kind.is(Kind::COMPUTES | Kind::ADDS | Kind::LOADS), register(0), 0);
    held[written] = (select_unpredictable(copies, base, Base::Unknown), select_unpredictable(copies, sum, 0));
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skipped_word_makes_no_step_and_leaves_the_same_values() {
        let mut skipped = 0;
        for first in
            [(Base::Unknown, 0), (Base::Unknown, 200), (Base::Unknown, -8), (Base::Number, 3), (Base::Own, 9)]
        {
            let operands = [0x14c7, 0x00c7, 0x7cc7, 0x1407];
            for word in (0..1 << 16).flat_map(|top| operands.map(|low| top << 15 | low)) {
                let mut held = [UNKNOWN; 32];
                (held[0], held[6], held[7], held[31]) =
                    ((Base::Number, 0), first, (Base::Own, 1), (Base::Number, 5));
                let (mut expected, mut steps) = (held, Steps::default());
                if skip(&mut held, word) {
                    let insn = Insn::decode(word, 0);
                    expected[insn.writes() as usize] = steps.step(&expected, &insn);
                    assert_eq!(held[1..], expected[1..], "{word:#x} of {first:?}");
                    assert!(steps.moves.is_empty() && steps.stores.is_empty(), "{word:#x} of {first:?}");
                    skipped += 1;
                }
            }
        }
        assert!(skipped > 100_000);
    }
}
