//! The one pass over all code that every file gets: which words need a feature?

use loongsmith_target::{Feature, Opcode};
use rayon::prelude::*;

use crate::{binary::Binary, results::Counts, signals::SignalCall};

/// Words filtered at once: one bit each in a `u64`.
const BLOCK: usize = 64;
/// Bytes given to a thread at once.
const PIECE: usize = 1 << 20;

const SYSCALL: u32 = 0x002b_0000;
/// `ibar 0`, after which code that was just written may be run.
const IBAR: u32 = 0x3872_8000;

/// What the pass finds, taking every word of the executable sections for an instruction.
#[derive(Default)]
pub struct Sweep {
    pub counts: Counts,
    /// Some word is no instruction, so others may be data too.
    pub has_data: bool,
    pub has_ibar: bool,
    pub signal_calls: Vec<SignalCall>,
}

impl Sweep {
    pub fn of(elf: &Binary) -> Self {
        let pieces = elf.code.iter().flat_map(|span| {
            (span.address..).step_by(PIECE).zip(elf.bytes[span.offset..][..span.size].chunks(PIECE))
        });
        let sweep = |(address, bytes)| Self::of_piece(elf, address, bytes);
        if elf.code_size() <= PIECE {
            return pieces.map(sweep).fold(Self::default(), Self::followed_by);
        }
        pieces.collect::<Vec<_>>().into_par_iter().map(sweep).reduce(Self::default, Self::followed_by)
    }

    fn of_piece(elf: &Binary, address: u64, bytes: &[u8]) -> Self {
        let mut sweep = Self::default();
        let has_data = each_optional(bytes, |offset, opcode| {
            if opcode.bits == SYSCALL {
                sweep.signal_calls.extend(SignalCall::at(elf, address + offset as u64));
            }
            sweep.has_ibar |= opcode.bits == IBAR;
            for (count, feature) in sweep.counts.0.iter_mut().zip(Feature::ALL) {
                *count += u64::from(opcode.needs.has(feature));
            }
        });
        Self { has_data, ..sweep }
    }

    fn followed_by(self, next: Self) -> Self {
        Self {
            counts: Counts(std::array::from_fn(|i| self.counts.0[i] + next.counts.0[i])),
            has_data: self.has_data || next.has_data,
            has_ibar: self.has_ibar || next.has_ibar,
            signal_calls: [self.signal_calls, next.signal_calls].concat(),
        }
    }
}

/// Calls `found` with the byte offset of each word that needs a feature, of each system call and of each `ibar`.
/// Returns whether it met a word that is neither an instruction nor zero.
#[multiversion::multiversion(targets("x86_64+avx2"))]
pub fn each_optional<F: FnMut(usize, &'static Opcode)>(bytes: &[u8], mut found: F) -> bool {
    let (words, _) = bytes.as_chunks::<4>();
    let (blocks, rest) = words.as_chunks::<BLOCK>();
    let mut has_data = false;
    let mut decode = |index: usize| match Opcode::of(u32::from_le_bytes(words[index])) {
        Some(opcode) if !opcode.needs.is_empty() || [SYSCALL, IBAR].contains(&opcode.bits) => {
            found(index * 4, opcode)
        }
        Some(_) => {}
        None => has_data |= words[index] != [0; 4],
    };
    for (number, block) in blocks.iter().enumerate() {
        let mut candidates = candidates(block);
        while candidates != 0 {
            decode(number * BLOCK + candidates.trailing_zeros() as usize);
            candidates &= candidates - 1;
        }
    }
    (words.len() - rest.len()..words.len()).for_each(decode);
    has_data
}

/// One bit for each word that is worth decoding. The compiler turns the first loop into vector instructions.
#[inline(always)]
fn candidates(block: &[[u8; 4]; BLOCK]) -> u64 {
    let mut flags = [0u8; BLOCK];
    for (flag, word) in flags.iter_mut().zip(block) {
        *flag = {
            let word = u32::from_le_bytes(*word);
            // No instruction is as great as this, but half of all data is.
            u8::from(Opcode::may_need_feature(word) | (word >= 0x7800_0000) | (word == IBAR))
        };
    }
    // The product gathers the low bits of eight bytes in its top byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks::<8>().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
}
