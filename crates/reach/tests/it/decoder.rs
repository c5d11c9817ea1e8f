//! The decoder against GNU objdump.

use std::{collections::BTreeSet, path::Path};

use loongsmith_target::{Feature, Opcode};
use loongsmith_testkit::Lab;

/// The words of `objdump -d` or `-D` with their mnemonics.
pub fn disassemble(lab: &Lab, arguments: &str) -> Vec<(u32, Option<String>)> {
    let listing = lab.sh(&format!("loongarch64-linux-gnu-objdump -z -M no-aliases {arguments} | cut -sf2,3"));
    let parse = |line: &str| {
        let (word, mnemonic) = line.split_once('\t').unwrap_or_else(|| panic!("{line}"));
        let mnemonic = Some(mnemonic.trim()).filter(|it| *it != ".word" && !it.starts_with("0x"));
        (u32::from_str_radix(word.trim(), 16).unwrap(), mnemonic.map(str::to_owned))
    };
    // It dumps a symbol that is marked as data without mnemonics.
    listing.lines().filter(|line| line.contains('\t')).map(parse).collect()
}

pub fn assert_agreement(listing: &[(u32, Option<String>)], what: &Path) {
    let ours = |word: u32| Opcode::of(word).map(|opcode| opcode.mnemonic);
    let differing = listing.iter().filter(|(word, theirs)| ours(*word) != theirs.as_deref());
    let differing: Vec<_> = differing
        .take(10)
        .map(|(word, theirs)| format!("{word:08x}: {:?}, not {theirs:?}", ours(*word)))
        .collect();
    assert!(differing.is_empty(), "{}: {differing:#?}", what.display());
}

fn compare(words: &[u32]) {
    let lab = Lab::new(&[]);
    let path = lab.write("words", words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    let listing = disassemble(&lab, "-D -b binary -m Loongarch64 words");
    assert_eq!(listing.len(), words.len());
    assert_agreement(&listing, &path);
}

fn seeded_words() -> impl Iterator<Item = u32> {
    let next = |state: &u64| {
        Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407))
    };
    std::iter::successors(Some(3), next).map(|state| (state >> 32) as u32)
}

/// Flipping each fixed bit finds the opcodes that objdump knows and the tables lack.
#[test]
fn every_opcode_and_its_neighbours() {
    let mut random = seeded_words();
    let mut words = Vec::new();
    for opcode in Opcode::all() {
        for operands in [0, u32::MAX, random.next().unwrap()] {
            let word = opcode.bits | operands & !opcode.mask;
            words.extend((0..32).map(|bit| word ^ 1 << bit).chain([word]));
        }
    }
    compare(&words);
}

/// Every opcode is told by the bits above its two lowest register fields, or has a neighbour that is.
#[test]
fn all_two_million_prefixes_with_random_operands() {
    let words: Vec<_> =
        (0..1 << 21).zip(seeded_words()).map(|(prefix, random)| prefix << 10 | random & 0x3ff).collect();
    compare(&words);
}

#[test]
fn random_words() {
    compare(&seeded_words().take(1_000_000).collect::<Vec<_>>());
}

#[test]
fn vector_features_follow_the_register_files() {
    let lab = Lab::new(&[]);
    lab.write("words", Opcode::all().iter().flat_map(|it| it.bits.to_le_bytes()).collect::<Vec<_>>());
    let listing = lab
        .sh("loongarch64-linux-gnu-objdump -z -M no-aliases -D -b binary -m Loongarch64 words | cut -sf3,4");
    for (feature, register) in [(Feature::Lsx, "$vr"), (Feature::Lasx, "$xr")] {
        let theirs = listing.lines().filter(|line| line.contains(register));
        let theirs: BTreeSet<_> = theirs.filter_map(|line| line.split_whitespace().next()).collect();
        assert_eq!(
            Opcode::all()
                .iter()
                .filter(|it| it.needs.has(feature))
                .map(|it| it.mnemonic)
                .collect::<BTreeSet<_>>(),
            theirs
        );
    }
}
