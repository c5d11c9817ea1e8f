//! Code that has been ported, and meets another toolchain than its porter's.

use loongsmith_report::{Finding, Severity};

use crate::{
    arch::{Arch, Named},
    explain::{
        compiler::like,
        line::{Line, Sign, named},
    },
    pattern::is_name,
    rules::unbuilt_source,
};

pub const SIGNS: &[Sign] = &[
    Sign {
        words: &["__m128", "__m256", "__vector(", "__lsx_", "__lasx_", "lsx", "lasx"],
        recognise: vectors,
    },
    Sign { words: &["undefined reference to", "undefined symbol"], recognise: unbuilt },
    Sign { words: &["movfcsr2gr", "movgr2fcsr"], recognise: control_register },
    Sign { words: &["unknown register name", "invalid register name"], recognise: register },
    Sign { words: &["no match insn: "], recognise: instruction },
    Sign {
        words: &["unrecognized", "unknown argument", "unknown target CPU", "bad value"],
        recognise: option,
    },
];

/// Mnemonics, each with the first binutils that has it, and what to write for an earlier one. `*` stands for any ending.
#[rustfmt::skip]
const LATE_MNEMONICS: [(&str, &str, &str); 7] = [
    ("ret", "2.40", "write `jr $ra`"),
    ("rdcntvl.w rdcntvh.w rdcntid.w", "2.40", "write `rdtimel.w` or `rdtimeh.w`"),
    ("pcalau12i", "2.40", "write `la.pcrel`"),
    ("v* xv*", "2.41", "leave the LSX and LASX files out of the build"),
    ("x86* arm* setx86* gcsr* hvcl movgr2scr movscr2gr", "2.41", "write the instruction as a `.word`"),
    ("call36 tail36", "2.42", "write `bl` or `b`"),
    ("sc.q llacq.* screl.* amcas* frecipe.* frsqrte.*", "2.42", "build for version 1.0 of the architecture"),
];

/// Options that only a compiler for LoongArch has, with the first GCC that has them.
#[rustfmt::skip]
const LATE_OPTIONS: [(&str, u32); 14] = [
    ("-mabi=lp64d", 12), ("-march=loongarch64", 12), ("-march=la464", 12), ("-mcmodel=extreme", 12), ("-mexplicit-relocs", 13),
    ("-mlsx", 14), ("-mlasx", 14), ("-mno-lsx", 14), ("-mno-lasx", 14), ("-msimd=lsx", 14), ("-msimd=lasx", 14),
    ("-march=la664", 14), ("-march=la64v1.0", 14), ("-march=la64v1.1", 14),
];

fn error(rule: &str, message: impl Into<String>) -> Finding {
    Finding::new(rule, Severity::Error, message)
}

fn vectors(line: &Line) -> Option<Finding> {
    let said = line.error()?;
    let is_vector = |name: &&str| {
        ["__m128", "__m256", "__vector("]
            .iter()
            .any(|start| name.trim_start_matches("const ").starts_with(start))
    };
    let intrinsic = said.split(|c| !is_name(c)).find(|word| {
        ["__lsx_", "__lasx_", "__builtin_lsx_", "__builtin_lasx_"].iter().any(|start| word.starts_with(start))
    });
    let mismatches =
        line.has_any(&["cannot convert", "incompatible type", "cannot initialize", "could not convert"]);
    if mismatches && (line.quoted().filter(is_vector).count() >= 2 || intrinsic.is_some()) {
        let finding = error(
            "vector-types",
            format!("an LSX or LASX value has another vector type than the code expects{}", line.in_file()),
        );
        return Some(finding.note("compilers differ in the types of the intrinsics, and in which vectors they convert unasked").help(
            "cast it, as in `(__m128i)value`, which changes no bits; `-flax-vector-conversions` covers only integer vectors in GCC",
        ));
    }
    if let Some(header) = ["lsxintrin.h", "lasxintrin.h"].into_iter().find(|header| said.contains(header)) {
        let finding = error("old-compiler", format!("the compiler has no `{header}`"));
        let is_missing = line.has_any(&["No such file", "file not found"]);
        return is_missing.then(|| {
            finding.help("use GCC 14 or Clang 18 or later for LoongArch, or turn the LSX and LASX code off")
        });
    }
    let is_off = line.has_any(&["declar", "target feature", "is not enabled", "instruction requires"]);
    let set = intrinsic.unwrap_or(said).to_ascii_lowercase();
    let set =
        ["lasx", "lsx"].into_iter().find(|name| set.split(['_', '\'', ' ']).any(|word| word == *name))?;
    (is_off && (intrinsic.is_some() || !line.has("declar"))).then(|| {
        error("vector-flags", format!("{} is used without `-m{set}`{}", set.to_uppercase(), line.in_file()))
            .help(format!("include `{set}intrin.h` and give that file `-m{set}`; call it only where the profile or `AT_HWCAP` has the feature"))
    })
}

fn unbuilt(line: &Line) -> Option<Finding> {
    let symbol = match line.after("undefined symbol: ") {
        Some(rest) => rest.split([' ', ',']).next()?,
        None => line.quoted().last()?,
    };
    let is_intrinsic = symbol.starts_with("__lsx_") || symbol.starts_with("__lasx_");
    (Named::by(symbol).has(Arch::Loong) && !symbol.contains(['/', '.']) && !is_intrinsic)
        .then(|| like(&unbuilt_source::UNBUILT, symbol, ""))
}

/// Clang quotes the statement a few lines below its error.
fn control_register(line: &Line) -> Option<Finding> {
    let statement = line.since_any(&["movfcsr2gr", "movgr2fcsr"]).filter(|_| line.follows_error)?;
    let finding = if statement.contains("$fcsr") && line.has("no match insn") {
        error("register-name", "this assembler knows no `$fcsr` registers")
            .help("use binutils 2.41 or later; earlier ones take `$r0` to `$r3` there")
    } else if ["$r0", "$r1", "$r2", "$r3", "$zero"].iter().any(|name| statement.contains(name))
        && !statement.contains("$fcsr")
    {
        error("register-name", "a floating-point control register is written as a general one").help(
            "write `$fcsr0` to `$fcsr3` for `$r0` to `$r3`, as Clang needs and binutils takes from 2.41",
        )
    } else {
        return None;
    };
    Some(finding)
}

fn register(line: &Line) -> Option<Finding> {
    line.error()?;
    let name = line.quoted().next()?;
    let help = match name.trim_start_matches('$').trim_end_matches(|c: char| c.is_ascii_digit()) {
        "vr" | "xr" => "name the register that it overlaps, such as `$f0` for `$vr0` and `$xr0`",
        "fcsr" => "leave it out of the clobbers, and make the statement `volatile`",
        "v" | "fv" if name.starts_with('$') => {
            "write `$a0` and `$a1` for `$v0` and `$v1`, and `$fa0` for `$fv0`"
        }
        "a" | "t" | "s" | "fa" | "ft" | "fs" | "fcc" if !name.starts_with('$') => {
            "write it with `$`, as in `$a0`"
        }
        _ => return None,
    };
    Some(
        error(
            "register-name",
            format!("this compiler does not know the register {}{}", named(name), line.in_file()),
        )
        .help(help),
    )
}

fn instruction(line: &Line) -> Option<Finding> {
    let statement = line.after("no match insn: ")?;
    let mnemonic = statement.split_whitespace().next()?;
    let is_listed =
        |list: &str| list.split(' ').any(|pattern| crate::pattern::glob_matches(pattern, mnemonic));
    let (_, version, otherwise) = LATE_MNEMONICS.iter().find(|(list, ..)| is_listed(list))?;
    // x86 and Arm have such mnemonics too, with other operands.
    let is_own = match mnemonic {
        "ret" => statement.trim() == mnemonic,
        "pcalau12i" => statement.contains('%'),
        _ => {
            !mnemonic.trim_start_matches('x').starts_with('v')
                || statement.contains("$vr")
                || statement.contains("$xr")
        }
    };
    is_own.then(|| {
        error("old-assembler", format!("the assembler does not know {}", named(mnemonic)))
            .note("if it is new enough, the statement's operands are wrong")
            .help(format!("use binutils {version} or later, or {otherwise}"))
    })
}

fn option(line: &Line) -> Option<Finding> {
    let is_named = |option: &str| {
        line.quoted().any(|word| word == option || option.strip_prefix("-march=") == Some(word))
    };
    let (option, gcc) = LATE_OPTIONS
        .iter()
        .find(|(option, _)| is_named(option))
        .filter(|_| line.error().is_some() && line.has("-m"))?;
    let finding = error("old-compiler", format!("the compiler does not know `{option}`"));
    Some(
        finding
            .note("it is too old, or is the build machine's own")
            .help(format!("use GCC {gcc} or later for LoongArch, or leave the option out")),
    )
}
