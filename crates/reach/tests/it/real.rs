//! Debian's files that hold instructions above their baseline.

use loongsmith_reach::{Elf, Reachability, Verdict, examine};
use loongsmith_target::{Feature, Features, Opcode};
use loongsmith_testkit::{Lab, debian_package};

use crate::decoder::{assert_agreement, disassemble};

const LIBRARIES: &str = "usr/lib/loongarch64-linux-gnu";

/// Compares the decoder and the counts with objdump, and returns the file and its verdicts.
fn check(package: &str, path: &str, feature: Feature) -> (Vec<u8>, Vec<Reachability>) {
    let path = debian_package(&format!("{package}:loong64")).join(path);
    let listing = disassemble(&Lab::new(&[]), &format!("-d '{}'", path.display()));
    assert_agreement(&listing, &path);
    let bytes = std::fs::read(&path).unwrap();
    let elf = Elf::parse(&bytes).unwrap();
    let code = examine(&elf).unwrap();
    // objdump takes data for instructions too.
    let theirs =
        listing.iter().filter(|(word, _)| Opcode::of(*word).is_some_and(|it| it.needs.has(feature))).count()
            as u64;
    let ours = code.counts().get(feature);
    assert!(ours > 0 && (theirs * 99 / 100..=theirs).contains(&ours), "{ours} against {theirs}");
    let verdicts: Vec<_> =
        code.judge(Feature::Lsx.into()).unwrap().into_iter().map(|it| it.reachability).collect();
    assert!(
        !verdicts.is_empty() && !verdicts.iter().any(|it| matches!(it, Reachability::Fails { .. })),
        "{verdicts:?}"
    );
    drop(code);
    (bytes, verdicts)
}

/// `test` is the encoding of the check, without its registers. With that changed to `wrong`, the proof must fail.
fn proven(package: &str, path: &str, feature: Feature, (test, wrong): (u32, u32)) {
    let (mut bytes, verdicts) = check(package, path, feature);
    assert!(verdicts.iter().all(|it| matches!(it, Reachability::Fits { .. })), "{verdicts:?}");
    let operands = if test == SCQ_TO_LOWER.0 { 0x1f } else { 0x3ff };
    for word in
        bytes.as_chunks_mut::<4>().0.iter_mut().filter(|it| u32::from_le_bytes(**it) & !operands == test)
    {
        *word = (u32::from_le_bytes(*word) & operands | wrong).to_le_bytes();
    }
    let outcome = examine(&Elf::parse(&bytes).unwrap())
        .unwrap()
        .verdict(Features::ALL.without(feature.into()))
        .unwrap();
    assert_ne!(outcome, Verdict::Fits);
}

/// `andi` with 0x20, and with 0x10.
const LASX_TO_LSX: (u32, u32) = (0x0340_8000, 0x0340_4000);
/// `lu12i.w` of bit 30, and of bit 29.
const SCQ_TO_LOWER: (u32, u32) = (0x1480_0000, 0x1440_0000);

#[test]
fn glibc() {
    proven("libc6", &format!("{LIBRARIES}/libc.so.6"), Feature::Lasx, LASX_TO_LSX);
    proven("libc6", &format!("{LIBRARIES}/ld-linux-loongarch-lp64d.so.1"), Feature::Lasx, LASX_TO_LSX);
}

#[test]
fn static_programs() {
    proven("busybox-static", "usr/bin/busybox", Feature::Lasx, LASX_TO_LSX);
    proven("libc-bin", "usr/sbin/ldconfig", Feature::Lasx, LASX_TO_LSX);
}

#[test]
fn libatomic() {
    proven("libatomic1", &format!("{LIBRARIES}/libatomic.so.1"), Feature::Scq, SCQ_TO_LOWER);
}

#[test]
fn openssl() {
    proven("libssl3t64", &format!("{LIBRARIES}/libcrypto.so.3"), Feature::Lasx, LASX_TO_LSX);
}

#[test]
fn a_go_program() {
    proven("fzf", "usr/bin/fzf", Feature::Lasx, LASX_TO_LSX);
    // Its cryptography tests a copy of a copy of the runtime's flag.
    proven("age", "usr/bin/age-keygen", Feature::Lasx, LASX_TO_LSX);
}

#[test]
fn dav1d() {
    let (_, verdicts) = check("libdav1d7", &format!("{LIBRARIES}/libdav1d.so.7"), Feature::Lasx);
    assert_eq!(verdicts.iter().map(Reachability::verdict).max(), Some(Verdict::Unproven));
}
