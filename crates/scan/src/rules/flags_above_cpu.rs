use loongsmith_report::Rule;
use loongsmith_target::{Features, Profile};

use crate::{
    arch::{Arch, Named},
    hit::{FaultKind, Hit, kinds},
    source::{Source, words},
    tree::{Unread, language::Language},
};

pub const RULE: Rule = Rule {
    id: "flags-above-cpu",
    summary: "Code is built for, or chosen for, more than the user's CPU may have.",
    docs: "
`-march=native` means the build machine, and a cross compiler refuses it. `-march=la464` and `-mlasx` for a whole
program bring in LASX, which the 2K2000, 2K3000 and 3B6000M lack; that the compiler accepts a flag says nothing about the
CPU. Any other flag that goes beyond `la464-lsx`, such as `-mfrecipe`, is reported too.
`cpucfg` tells what the chip has, but only `getauxval(AT_HWCAP)` tells what the kernel allows. The program dies of
SIGILL, often in a library's constructor.

```cmake
check_c_compiler_flag(-mlasx HAVE_LASX)
if(HAVE_LASX)
  add_compile_options(-mlasx)
endif()
```
",
};

kinds! {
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

pub fn flag(word: &str) -> Option<&'static FaultKind> {
    match word {
        "-march=native" | "-mcpu=native" | "-mtune=native" => Some(&NATIVE),
        "target-cpu=native" | "-Ctarget-cpu=native" => Some(&NATIVE_IF_ACCEPTED),
        _ if word.starts_with("-m")
            && !Features::enabled_by(word).without(Profile::DEFAULT.features).is_empty() =>
        {
            Some(&WHOLE_PROGRAM)
        }
        _ => None,
    }
}

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    if source.file.language != Language::Settings || !source.file.path.contains(".cargo/") {
        return Ok(());
    }
    let mut applies = true;
    for (number, line) in source.lines("#") {
        if line.starts_with('[') {
            applies = Named::by(line).suits(Arch::Loong) != Some(false);
        }
        for word in words(line) {
            if applies && flag(word) == Some(&NATIVE_IF_ACCEPTED) {
                hits.push(source.hit(&NATIVE_IF_ACCEPTED, number, word));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_counts_if_it_goes_beyond_the_default_profile() {
        for word in ["-mlasx", "-march=la464", "-march=la64v1.1", "-mfrecipe"] {
            assert_eq!(flag(word), Some(&WHOLE_PROGRAM), "{word}");
        }
        assert_eq!(["-mlsx", "-mno-lasx", "-march=la64v1.0"].map(flag), [None; 3]);
    }
}
