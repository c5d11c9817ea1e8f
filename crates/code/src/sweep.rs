//! The one pass over all code that every file gets: which words need a feature?

use loongsmith_isa::{Feature, Opcode};
use rayon::prelude::*;

use crate::{Counts, elf::Elf};

/// Words filtered at once: one bit each in a `u64`.
const BLOCK: usize = 64;
/// Bytes given to a thread at once.
const PIECE: usize = 1 << 20;

/// Counts the words of the executable sections as if all were instructions.
pub fn count(elf: &Elf) -> Counts {
    let spans = elf.code.iter().map(|span| &elf.bytes[span.offset..][..span.size]);
    let pieces: Vec<_> = spans.flat_map(|bytes| bytes.chunks(PIECE)).collect();
    let add = |a: Counts, b: Counts| Counts(std::array::from_fn(|i| a.0[i] + b.0[i]));
    if pieces.iter().map(|piece| piece.len()).sum::<usize>() <= PIECE {
        return pieces.into_iter().map(count_piece).fold(Counts::default(), add);
    }
    pieces.into_par_iter().map(count_piece).reduce(Counts::default, add)
}

fn count_piece(bytes: &[u8]) -> Counts {
    let mut counts = Counts::default();
    each_optional(bytes, |_, opcode| {
        for (count, feature) in counts.0.iter_mut().zip(Feature::ALL) {
            *count += u64::from(opcode.needs.has(feature));
        }
    });
    counts
}

/// Calls `found` with the byte offset of each word that needs a feature.
#[allow(unsafe_code)]
pub fn each_optional(bytes: &[u8], found: impl FnMut(usize, &'static Opcode)) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(bytes: &[u8], found: impl FnMut(usize, &'static Opcode)) {
            scan(bytes, found);
        }
        // SAFETY: the CPU was just seen to have AVX2.
        return unsafe { with_avx2(bytes, found) };
    }
    scan(bytes, found);
}

#[inline(always)]
fn scan(bytes: &[u8], mut found: impl FnMut(usize, &'static Opcode)) {
    let (words, _) = bytes.as_chunks::<4>();
    let (blocks, rest) = words.as_chunks::<BLOCK>();
    let mut decode = |index: usize| match Opcode::of(u32::from_le_bytes(words[index])) {
        Some(opcode) if !opcode.needs.is_empty() => found(index * 4, opcode),
        _ => {}
    };
    for (number, block) in blocks.iter().enumerate() {
        let mut candidates = candidates(block);
        while candidates != 0 {
            decode(number * BLOCK + candidates.trailing_zeros() as usize);
            candidates &= candidates - 1;
        }
    }
    (words.len() - rest.len()..words.len()).for_each(decode);
}

/// One bit for each word that is worth decoding. The compiler turns the first loop into vector instructions.
#[inline(always)]
fn candidates(block: &[[u8; 4]; BLOCK]) -> u64 {
    let mut flags = [0u8; BLOCK];
    for (flag, word) in flags.iter_mut().zip(block) {
        *flag = u8::from(Opcode::may_need_feature(u32::from_le_bytes(*word)));
    }
    // The product gathers the low bits of eight bytes in its top byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks::<8>().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
}
