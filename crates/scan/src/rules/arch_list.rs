use loongsmith_report::Rule;

use crate::hit::kinds;

pub const RULE: Rule = Rule {
    id: "arch-list",
    summary: "A list of three or more families of CPU that lacks LoongArch, which gets a fallback or nothing.",
    docs: "
The build goes on, so this is a note: see whether the fallback is right and fast enough. It is a warning if the list
stands for \"64 bits\", since LoongArch64 is then taken for a 32-bit CPU.

```c
#if defined(__x86_64__) || defined(__aarch64__) || defined(__riscv)
#define NATIVE_UNWIND 1
#endif
```
",
};

/// Fewer families than this are an optimisation, not a list of what is supported.
pub const MIN_FAMILIES: u32 = 3;

kinds! {
    OMITS: Note, "a choice among {} does not name LoongArch", "LoongArch gets the fallback, or nothing",
        "add a branch for LoongArch, or silence this if the fallback is right";
    WORD_SIZE: Warning, "the word size is told from a list of CPUs: {}", "LoongArch64 is taken for a 32-bit CPU",
        "test `__LP64__` or `__SIZEOF_POINTER__` instead";
}
