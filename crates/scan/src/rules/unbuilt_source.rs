use loongsmith_report::Rule;

use crate::hit::kinds;

pub const RULE: Rule = Rule {
    id: "unbuilt-source",
    summary: "LoongArch's code calls a function whose source the build leaves out.",
    docs: "
A project that copies a library into its tree often writes its own list of the library's files, with those for x86 and Arm.
The library's own `#ifdef __loongarch_sx` then calls into `loongarch/`, which nothing compiles. A shared library still links,
and fails when it is loaded. It is a warning if the call depends on `-mlsx`, which GCC implies from version 14 on.
",
};

kinds! {
    UNBUILT: Error, "the LoongArch source that defines {} is left out of the build", "the symbol is undefined when the code is linked or loaded",
        "add that source to the build for LoongArch, as those of the other CPUs are; or switch off the code that calls it";
}
