use loongsmith_report::Rule;

pub const RULE: Rule = Rule {
    id: "arch-gate",
    summary: "A choice by architecture that has no way through for LoongArch.",
    docs: "
An `#if` chain, a `cfg`, a Go build constraint, a Bazel `select`, or a list of CPUs in a build file knows some
architectures and not this one. It is an error if the build then stops, or if a name that only the other branches define
is used. It is a warning if a feature or a memory fence is dropped, since the build then succeeds without it.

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

super::kinds! {
    STOPS: Error, "LoongArch runs into {}", "the build stops", BRANCH;
    SCRIPT_STOPS: Warning, "LoongArch runs into {}", "this script stops", BRANCH;
    UNDEFINED: Error, "only other architectures define {}", "the code that uses it does not compile or link", BRANCH;
    NO_MATCH: Error, "a `select` over {} has no default", "Bazel stops wherever this target is needed",
        "add a condition for `@platforms//cpu:loongarch64`, or `//conditions:default`";
    NO_FENCE: Warning, "x86 gets {}, and LoongArch nothing",
        "LoongArch orders memory more weakly than x86, so a device or a thread may see the writes out of order",
        "give LoongArch a fence: `atomic_thread_fence` between threads, `dbar 0` for a device";
    DROPS: Warning, "LoongArch is left out: {}", "the build succeeds, without that feature",
        "add `loongarch64` to the list, if the feature can work there";
}
