//! The decoder's text against llvm-objdump's.

use std::collections::{BTreeMap, BTreeSet};

use loongsmith_gpu_model::{card::isa::Instruction, compare_with_listing};

use crate::harness::{Random, lab};

const SCALARS: &[u32] = &[0, 0, 4, 8, 20, 100, 106, 126, 102, 5, 124, 107];
const SCALAR_SOURCES: &[u32] =
    &[0, 4, 12, 106, 126, 124, 128, 135, 192, 193, 208, 240, 243, 247, 248, 253, 255];
const SOURCES: &[u32] = &[0, 0, 0, 6, 106, 124, 129, 200, 242, 245, 248, 256, 259, 300, 509];
const SHORT_SOURCES: &[u32] = &[6, 106, 130, 193, 241, 248, 255, 256, 263, 400];
const VECTORS: &[u32] = &[0, 0, 2, 9, 200];
const MOSTLY_CLEAR: &[u32] = &[0, 0, 0, 0, 0, 1];
const NUMBERS: &[u32] = &[0, 0, 1, 2, 0x7f, 0x70, 0x101, 0xf7f, 0x901, 0xf801, 0x2a41];
const LITERALS: &[u32] = &[0x1234_5678, 0x3e80_4321, 0xdead_beef];
const PARTS: &[u32] = &[0, 1, 2, 3, 4, 5, 6];
const PATTERNS: &[u32] = &[0x1b, 0x103, 0x111, 0x12f, 0x130, 0x134, 0x138, 0x13c, 0x140, 0x141, 0x142, 0x143];

/// The lowest bit of a field among an instruction's 64, and values for it.
type Field = (u32, &'static [u32]);

/// An encoding's own bits, the place and number of its opcodes, and its fields.
type Encoding = (u32, u32, u32, Vec<Field>);

fn encodings() -> Vec<Encoding> {
    let flags = |places: &[u32]| Vec::from_iter(places.iter().map(|place| (*place, MOSTLY_CLEAR)));
    let mut all = vec![
        (0x8000_0000, 23, 96, vec![(0, SCALAR_SOURCES), (8, SCALAR_SOURCES), (16, SCALARS), (32, LITERALS)]),
        (0xb000_0000, 23, 29, vec![(0, NUMBERS), (16, SCALARS), (32, LITERALS)]),
        (0xbe80_0000, 8, 64, vec![(0, SCALAR_SOURCES), (16, SCALARS), (32, LITERALS)]),
        (0xbf00_0000, 16, 32, vec![(0, SCALAR_SOURCES), (8, SCALAR_SOURCES), (32, LITERALS)]),
        (0xbf80_0000, 16, 32, vec![(0, NUMBERS)]),
        (
            0xc000_0000,
            18,
            64,
            vec![
                (0, &[0, 0, 2, 3]),
                (6, &[0, 16, 32]),
                (16, MOSTLY_CLEAR),
                (17, &[0, 1]),
                (32, &[0, 0, 8, 84]),
            ],
        ),
        (
            0xd000_0000,
            16,
            0x2a0,
            [
                vec![(0, &[2, 8, 106][..]), (32, SOURCES), (41, SOURCES), (50, SOURCES)],
                flags(&[8, 9, 15, 59, 61, 62]),
            ]
            .concat(),
        ),
        (
            0xd000_0000,
            16,
            0x2a0,
            vec![(0, &[2, 8]), (32, &[6, 259]), (41, &[0, 6, 259]), (50, &[0, 0, 6, 259])],
        ),
        (
            0xd800_0000,
            17,
            256,
            vec![(0, NUMBERS), (32, VECTORS), (40, VECTORS), (48, VECTORS), (56, VECTORS)],
        ),
        (
            0xdc00_0000,
            18,
            128,
            vec![(16, &[0, 1]), (17, MOSTLY_CLEAR), (32, VECTORS), (40, VECTORS), (56, VECTORS)],
        ),
        (
            0xe000_0000,
            18,
            128,
            [
                vec![
                    (0, &[0, 0, 4095][..]),
                    (32, VECTORS),
                    (40, VECTORS),
                    (48, &[0, 0, 2]),
                    (56, &[0, 0, 33, 128]),
                ],
                flags(&[12, 13, 14, 17]),
            ]
            .concat(),
        ),
    ];
    for (bits, place, count, own) in [
        (0, 25, 62, &[(9, VECTORS), (17, VECTORS)][..]),
        (0x7e00_0000, 9, 128, &[(17, VECTORS)]),
        (0x7c00_0000, 17, 256, &[(9, VECTORS)]),
    ] {
        let results: &[Field] = if bits == 0x7c00_0000 { &[] } else { &[(40, PARTS), (43, &[0, 1, 2])] };
        let second: &[Field] = if bits == 0x7e00_0000 { &[] } else { &[(56, PARTS)] };
        let parts =
            [&[(0, &[249][..]), (32, VECTORS), (48, PARTS)], results, second, &flags(&[45, 51, 52, 53])]
                .concat();
        let shuffles =
            [&[(0, &[250][..]), (32, VECTORS), (40, PATTERNS), (56, &[0xff, 0xa3])], &flags(&[51, 52])[..]]
                .concat();
        for fields in [vec![(0, SHORT_SOURCES), (32, LITERALS)], parts, shuffles] {
            all.push((bits, place, count, [own, &fields].concat()));
        }
    }
    all
}

/// LLVM refuses an instruction with bits in a field that it does not use, which the card ignores. So not every sample
/// counts, but every mnemonic must have one that does.
#[test]
fn every_instruction_reads_as_llvm_reads_it() {
    let (mut random, mut samples) = (Random(803), BTreeMap::new());
    for (bits, place, count, fields) in encodings() {
        for opcode in 0..count {
            let tries = if bits >> 28 == 0xb || bits >> 27 == 0x1b || bits >> 26 == 0x38 { 120 } else { 16 };
            for _ in 0..tries {
                let fill = |all, (lowest, values): &Field| all | u64::from(random.pick(values)) << lowest;
                let both = fields.iter().fold(u64::from(bits | opcode << place), fill);
                if let Some(instruction) = Instruction::decode(both as u32, (both >> 32) as u32) {
                    let kept =
                        if instruction.length == 8 { both } else { both & 0xffff_ffff | 0xbf80_0000 << 32 };
                    samples.insert(kept, instruction.to_string());
                }
            }
        }
    }
    // Two `s_nop` after each bring LLVM back in step.
    let source: String =
        samples.keys().map(|both| format!(".quad {both:#x}, 0xbf800000bf800000\n")).collect();
    let lab = lab();
    lab.write("all.s", source);
    let listing = lab.sh("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx803 -filetype=obj all.s -o all.o; llvm-objdump-22 -d all.o");
    let starts_a_sample =
        |line: &&str| line.split_once("// ").is_some_and(|(_, place)| place.as_bytes()[11] == b'0');
    let accepted: Vec<_> = listing
        .lines()
        .filter(starts_a_sample)
        .filter(|line| !line.contains(".long") && !line.contains("/*"))
        .collect();
    let (agreed, differences) = compare_with_listing(&accepted.join("\n"));
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));

    let mnemonic = |text: &str| {
        text.split_whitespace()
            .next()
            .unwrap()
            .trim_end_matches("_dpp")
            .trim_end_matches("_sdwa")
            .trim_end_matches("_e32")
            .trim_end_matches("_e64")
            .to_owned()
    };
    let seen: BTreeSet<_> = accepted.iter().map(|line| mnemonic(line)).collect();
    let ours: BTreeSet<_> = samples.values().map(|text| mnemonic(text)).collect();
    assert_eq!(Vec::from_iter(ours.difference(&seen)), [""; 0], "LLVM knows none of these");
    println!("{agreed} samples of {} mnemonics agree", ours.len());
    assert!(agreed > 10_000 && ours.len() > 600);
}

#[test]
fn a_listing_that_differs_is_reported() {
    let line =
        |text: &str, words: &str| compare_with_listing(&format!("\t{text} // 000000001000: {words}\n"));
    assert_eq!(line("s_mov_b32 s0, 42", "BE8000AA"), (1, vec![]));
    assert_eq!(line("s_mov_b32 s0, 43", "BE8000AA").1.len(), 1);
    assert_eq!(line("s_mov_b32 s0, 42", "BE8000AA 00000000").1.len(), 1);
    assert_eq!(line("s_rfe_b64 s[0:1]", "BE801F00").1.len(), 1);
}
