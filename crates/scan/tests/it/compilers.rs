//! What scan believes of the targets, held to the real compilers.
#![cfg(target_arch = "x86_64")]

use std::collections::BTreeSet;

use loongsmith_testkit::Lab;
use proptest::{prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner};

use crate::cases::found;

/// The lines of `a.c` that LoongArch's preprocessor keeps, by the numbers after `line`.
fn kept(lab: &Lab) -> BTreeSet<usize> {
    let output = lab.sh("loongarch64-linux-gnu-gcc -E -P a.c");
    output.split_whitespace().filter_map(|word| word.strip_prefix("line")?.parse().ok()).collect()
}

/// The lines of `a.c` with a finding of this rule.
fn reported(lab: &Lab, rule: &str) -> BTreeSet<usize> {
    let found = found(lab.dir(), None);
    found.iter().filter_map(|it| it.strip_prefix("a.c:")?.strip_suffix(rule)?.trim().parse().ok()).collect()
}

fn condition() -> impl Strategy<Value = String> {
    let names = "__x86_64__ __i386__ __aarch64__ __riscv __loongarch__ __loongarch_lp64 __loongarch_grlen __SSE2__ __linux__ \
                 _WIN32 __APPLE__ __LP64__ __SIZEOF_POINTER__ __BYTE_ORDER__ __clang__ _MSC_VER OWN_A OWN_B";
    let name = || select(Vec::from_iter(names.split(' ')));
    let leaf = prop_oneof![
        name().prop_map(|name| format!("defined({name})")),
        name().prop_map(str::to_owned),
        select(&["0", "1", "8", "0x40", "1234L"][..]).prop_map(str::to_owned),
    ];
    leaf.prop_recursive(3, 12, 2, |inner| {
        let sign = select(&["&&", "||", "&&", "||", "==", "!=", ">=", "<", "+", "*", "&"][..]);
        prop_oneof![
            inner.clone().prop_map(|one| format!("!({one})")),
            (inner.clone(), sign, inner).prop_map(|(left, sign, right)| format!("{left} {sign} {right}")),
        ]
    })
}

#[test]
fn random_conditions_take_the_branches_that_gcc_takes() {
    let (lab, mut runner) = (Lab::new(&[]), TestRunner::deterministic());
    let mut next = || condition().new_tree(&mut runner).unwrap().current();
    lab.write(
        "own.h",
        "#ifdef __x86_64__\n#define OWN_A 1\n#else\n#define OWN_B (__SIZEOF_POINTER__ * 8)\n#endif\n",
    );
    let mut lines = vec!["#include \"own.h\"".to_owned()];
    for _ in 0..200 {
        let [outer, inner, other] = [next(), next(), next()];
        for directive in [
            format!("#if {outer}"),
            format!("#if {inner}"),
            "#endif".into(),
            format!("#elif {other}"),
            "#else".into(),
            "#endif".into(),
        ] {
            lines.push(directive);
            lines.push(format!("line{} _mm_pause();", lines.len() + 1));
        }
    }
    lab.write("a.c", lines.join("\n"));
    let (kept, reported) = (kept(&lab), reported(&lab, "error x86-only"));
    let first =
        kept.symmetric_difference(&reported).next().map(|line| &lines[line.saturating_sub(10)..*line]);
    assert!(kept.len() > 400 && first.is_none(), "{first:#?}");
}

#[test]
fn the_missing_system_calls_are_those_that_the_kernel_headers_lack() {
    let lab = Lab::new(&[]);
    let calls = |cc: &str| -> BTreeSet<String> {
        let macros = lab.sh(&format!("echo '#include <asm/unistd.h>' | {cc} -E -dM -"));
        macros
            .split(' ')
            .filter(|word| word.starts_with("__NR_") && !word.contains('\n'))
            .map(str::to_owned)
            .collect()
    };
    let (all, own) = (Vec::from_iter(calls("gcc")), calls("loongarch64-linux-gnu-gcc"));
    lab.write("a.c", all.join("\n"));
    let missing = |line: &usize| own.contains(&all[line - 1]).then(|| all[line - 1].clone());
    let reported = reported(&lab, "error missing-syscall");
    assert_eq!(reported.iter().filter_map(missing).collect::<Vec<_>>(), [""; 0]);
    for name in ["open", "getrlimit", "setrlimit", "renameat", "fork", "dup2", "epoll_wait"] {
        assert!(reported.iter().any(|line| all[line - 1] == format!("__NR_{name}")), "{name}");
    }
}
