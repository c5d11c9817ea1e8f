//! What the verdicts say, for libraries and objects, and what damage does to them.

use loongsmith_reach::{Elf, Reachability, examine};
use loongsmith_target::{Feature, Features};
use loongsmith_testkit::Lab;

const LIBRARY: &str = r#"#include "common.h"
namespace filter { APART static void blur(int) { USE_LASX; } }
extern "C" void unchecked(int n) { filter::blur(n); puts(""); }
APART static void wide(void) { USE_LASX; }
static int fast;
CONSTRUCTOR static void init(void) { fast = HWCAP & LASX; }
extern "C" void checked(void) { if (fast) wide(); }
extern "C" int ask_another_library(void);
extern "C" void delegated(void) { if (ask_another_library()) USE_LASX; }
__asm__(".text\n.type table, @object\ntable: .word 0x740b0000, 0x740b0000\n.size table, 8");
"#;

fn build() -> [Vec<u8>; 2] {
    let lab = Lab::new(&[]);
    lab.write("common.h", include_str!("programs/common.h"));
    lab.write("a.cc", LIBRARY);
    lab.sh("loongarch64-linux-gnu-g++ -O2 -g -fPIC -c a.cc; loongarch64-linux-gnu-gcc -shared a.o -o a.so");
    ["a.so", "a.o"].map(|name| std::fs::read(lab.path(name)).unwrap())
}

#[test]
fn each_verdict_has_its_evidence_and_data_is_not_counted() {
    for bytes in build() {
        let elf = Elf::parse(&bytes).unwrap();
        let code = examine(&elf).unwrap();
        assert_eq!(code.counts().get(Feature::Lasx), 3);
        let describe = |verdict: &Reachability| match verdict {
            Reachability::Fits { guard: text } | Reachability::Unproven { obstacle: text } => text.clone(),
            Reachability::Fails { root, path } => {
                path.iter().fold(root.clone(), |all, it| format!("{all} > {}", it.function_label()))
            }
        };
        let judgements = code.judge(Feature::Lsx.into()).unwrap();
        for (line, function, evidence) in [
            (2, "filter::blur(int)", "an exported function > unchecked > filter::blur(int)"),
            (4, "wide()", "behind the CPU check at `checked`+"),
            (9, "delegated", "on a function or variable of another file"),
        ] {
            let judged = judgements.iter().find(|it| it.used.place.function_label() == function).unwrap();
            let source = judged.used.source.as_ref().unwrap();
            assert_eq!(
                (judged.used.mnemonic, source.line, source.path.ends_with("a.cc")),
                ("xvadd.w", line, true)
            );
            assert!(describe(&judged.reachability).contains(evidence), "{judged:?}");
        }
    }
}

#[test]
fn damage_never_panics() {
    let mut state = 3u64;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 32) as usize
    };
    let mut judged = 0;
    for sound in build() {
        let used: Vec<_> =
            (0..sound.len()).filter(|&at| sound[at & !7..].iter().take(8).any(|&byte| byte != 0)).collect();
        for _ in 0..5000 {
            let mut bytes = sound.clone();
            for _ in 0..=random() % 12 {
                bytes[used[random() % used.len()]] = [random() as u8, 0xff][random() % 2];
            }
            judged +=
                usize::from(Elf::parse(&bytes).and_then(|elf| examine(&elf)?.judge(Features::NONE)).is_ok());
        }
    }
    assert!((1000..10_000).contains(&judged), "{judged}");
}

#[test]
fn a_relocation_at_the_end_of_the_address_space_is_damage() {
    let [mut library, _] = build();
    // The first `R_LARCH_RELATIVE`, which is type 3 with no symbol.
    let is_relative =
        |entry: &[[u8; 8]]| entry[1] == 3u64.to_le_bytes() && u64::from_le_bytes(entry[0]) > 0x4000;
    let at = library.as_chunks::<8>().0.windows(2).position(is_relative).unwrap() * 8;
    library[at..at + 8].copy_from_slice(&(u64::MAX - 7).to_le_bytes());
    let error = Elf::parse(&library).and_then(|elf| examine(&elf)?.judge(Features::NONE)).err().unwrap();
    assert!(error.to_string().contains("outside the address space"), "{error}");
}
