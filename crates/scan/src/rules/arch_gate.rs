use loongsmith_report::Rule;

use crate::{
    arch::Named,
    hit::{Hit, kinds},
    npm,
    source::Source,
    tree::Unread,
};

pub const RULE: Rule = Rule {
    id: "arch-gate",
    summary: "A choice by architecture that has no way through for LoongArch.",
    docs: "
An `#if` chain, a `cfg`, a Go build constraint, a Bazel `select`, or a list of CPUs in a build file, an installer or a `package.json` knows some
architectures and not this one. It is an error if the build then stops, if a name that only the other branches define is
used, if the build wants a file or directory that is named after the CPU, or if all that is not x86 is taken for another CPU.
It is a warning if a feature or a memory fence is dropped, since the build then succeeds without it.

```c
#if defined(__x86_64__)
#define WORD_BITS 64
#else
#error \"Unknown target CPU\"
#endif
```
",
};

const BRANCH: &str = "add a branch for LoongArch: `__loongarch_lp64` in C, `loongarch64` in build files and Rust, `loong64` in Go and Docker";

kinds! {
    STOPS: Error, "LoongArch runs into {}", "the build stops", BRANCH;
    SCRIPT_STOPS: Warning, "LoongArch runs into {}", "this script stops", BRANCH;
    UNDEFINED: Error, "only other architectures define {}", "the code that uses it does not compile or link", BRANCH;
    NO_FILE: Error, "only other architectures have a file such as {}", "the build stops",
        "write that file, or give other CPUs a portable one";
    FOREIGN: Error, "LoongArch is taken for another CPU, and gets {}", "the file does not compile", BRANCH;
    NO_MATCH: Error, "a `select` over {} has no default", "Bazel stops wherever this target is needed",
        "add a condition for `@platforms//cpu:loongarch64`, or `//conditions:default`";
    NOT_LISTED: Error, "the package is only for the CPUs {}", "npm refuses to install it", "add `loong64` to `cpu`, or remove that key";
    NO_FENCE: Warning, "x86 gets {}, and LoongArch nothing",
        "LoongArch orders memory more weakly than x86, so a device or a thread may see the writes out of order",
        "give LoongArch a fence: `atomic_thread_fence` between threads, `dbar 0` for a device";
    DROPS: Warning, "LoongArch is left out: {}", "the build succeeds, without that feature",
        "add `loongarch64` to the list, if the feature can work there";
}

#[rustfmt::skip]
pub const FOREIGN_HEADERS: &[&str] = &[
    "arm_neon.h", "arm_acle.h", "arm_sve.h", "altivec.h", "sys/platform/ppc.h",
];

pub fn is_foreign_flag(word: &str) -> bool {
    ["-march=armv", "-mfpu=neon", "-mcpu=power", "-mcpu=cortex", "-mfloat-abi=", "-maltivec", "-mvsx"]
        .iter()
        .any(|start| word.starts_with(start))
}

const FOREIGN_MNEMONICS: &[&str] = &[
    "yield", "wfe", "dmb", "dsb", "isb", "mrs", "mrc", "ldrex", "strex", "ldxr", "stxr", "mfspr", "mtspr",
    "mftb", "lwsync", "isync", "eieio", "lwarx", "ldarx", "stwcx.", "lwbrx", "stwbrx", "dcbf", "dcbz",
    "mulhdu", "brc", "bcr", "ipm", "lg", "lgr", "lghi", "lhi", "stg", "csg", "stck", "stckf", "stfle",
    "lpswe", ".insn",
];

/// The first instruction that is Arm's, PowerPC's or s390's.
pub fn foreign_assembly(text: &str) -> Option<&str> {
    let mut firsts = text
        .split(['\n', ';'])
        .filter_map(|statement| statement.split_whitespace().find(|word| !word.ends_with(':')));
    firsts.find(|word| FOREIGN_MNEMONICS.contains(word))
}

/// A package that is named for one CPU is part of a family, which is `no-prebuilt`'s business.
pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    let Some(manifest) = npm::Manifest::of(source)? else { return Ok(()) };
    let cpus =
        Vec::from_iter(manifest.json["cpu"].as_array().into_iter().flatten().filter_map(|cpu| cpu.as_str()));
    let is_allowed =
        cpus.contains(&"loong64") || cpus.iter().all(|cpu| cpu.starts_with('!') && *cpu != "!loong64");
    let named = Named::by(manifest.json["name"].as_str().unwrap_or_default()) | Named::by(source.file.dir());
    if !is_allowed && named == Named::default() {
        let line = manifest.line("cpu");
        hits.extend(cpus.into_iter().map(|cpu| source.hit(&NOT_LISTED, line, cpu)));
    }
    Ok(())
}
