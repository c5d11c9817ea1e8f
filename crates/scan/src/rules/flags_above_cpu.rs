use loongsmith_report::Rule;

use crate::hit::Kind;

pub const RULE: Rule = Rule {
    id: "flags-above-cpu",
    summary: "Code is built for, or chosen for, more than the user's CPU may have.",
    docs: "
`-march=native` means the build machine, and a cross compiler refuses it. `-march=la464` and `-mlasx` for a whole
program bring in LASX, which the 2K2000, 2K3000 and 3B6000M lack; that the compiler accepts a flag says nothing about the
CPU. `cpucfg` tells what the chip has, but only `getauxval(AT_HWCAP)` tells what the kernel allows. The program dies of
SIGILL, often in a library's constructor.

```cmake
check_c_compiler_flag(-mlasx HAVE_LASX)
if(HAVE_LASX)
  add_compile_options(-mlasx)
endif()
```
",
};

super::kinds! {
    NATIVE: Error, "{} means the build machine's CPU",
        "a cross compiler refuses it, and a native build stops with SIGILL on a lesser CPU",
        "remove the flag, and let the profile choose the CPU";
    NATIVE_IF_ACCEPTED: Warning, "{} means the build machine's CPU", "the program stops with SIGILL on a lesser CPU",
        "remove the flag, and let the profile choose the CPU";
    WHOLE_PROGRAM: Warning, "{} applies to the whole program", "it stops with SIGILL on a CPU without that feature",
        "let the profile choose the CPU, or give the flag only to files that run after a check of `getauxval(AT_HWCAP)`";
    CPUCFG: Warning, "SIMD is chosen by {} alone", "it stops with SIGILL where the kernel has SIMD switched off",
        "test `getauxval(AT_HWCAP)` for `HWCAP_LOONGARCH_LSX` or `HWCAP_LOONGARCH_LASX`";
}

pub fn flag(word: &str) -> Option<&'static Kind> {
    match word {
        "-march=native" | "-mcpu=native" | "-mtune=native" => Some(&NATIVE),
        "target-cpu=native" | "-Ctarget-cpu=native" => Some(&NATIVE_IF_ACCEPTED),
        "-mlasx" | "-msimd=lasx" | "-march=la464" | "-march=la664" | "-march=la64v1.1" => {
            Some(&WHOLE_PROGRAM)
        }
        _ => None,
    }
}
