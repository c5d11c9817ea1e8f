//! What GCC, Clang and the assembler say.

use loongsmith_report::{Finding, Severity};

use crate::{
    explain::line::{Line, Sign, named},
    hit::FaultKind,
    rules::{arch_gate, flags_above_cpu, missing_syscall, mixed_worlds, wrong_macro, x86_only},
    tree::path,
};

pub const SIGNS: &[Sign] = &[
    Sign { words: &["error: "], recognise: option },
    Sign { words: &["error: ", "undefined reference to", "undefined symbol: "], recognise: name },
    Sign {
        words: &["No such file or directory", "file not found", "only meant to be used on x86"],
        recognise: header,
    },
    Sign {
        words: &["no match insn: ", "unknown register name", "impossible constraint"],
        recognise: assembly,
    },
    Sign { words: &["is not defined, evaluates to"], recognise: undefined_macro },
];

/// What `scan` would have said of the source.
pub fn like(kind: &FaultKind, subject: &str, place: &str) -> Finding {
    let message = kind.message.replace("{}", &named(subject));
    let place = if place.is_empty() { String::new() } else { format!(",{place}") };
    Finding::new(kind.rule.id, Severity::Error, message + &place).help(kind.help)
}

fn option(line: &Line) -> Option<Finding> {
    if line.has("is above the profile") {
        let message = format!("{} is above the profile", named(line.quoted().next()?));
        return Some(flags_above_cpu::RULE.error(message).help(flags_above_cpu::WHOLE_PROGRAM.help));
    }
    if !line.has_any(&["unrecognized", "unsupported", "cross compiler", "build machine"]) {
        return None;
    }
    line.quoted().find_map(|flag| {
        if flag.starts_with("-mcpu=") || arch_gate::is_foreign_flag(flag) {
            let finding = Finding::new(
                "foreign-flag",
                Severity::Error,
                format!("no compiler for LoongArch takes {}", named(flag)),
            );
            return Some(finding.help(
                "keep it for the CPUs that have it; LoongArch's own options are `-march=` and `-mtune=`",
            ));
        }
        let kind = match flag {
            mixed_worlds::OLD_ABI => &mixed_worlds::ABI_FLAG,
            _ if x86_only::is_flag(flag) => &x86_only::FLAG,
            _ => flags_above_cpu::flag(flag).filter(|kind| **kind == flags_above_cpu::NATIVE)?,
        };
        Some(like(kind, flag, ""))
    })
}

fn name(line: &Line) -> Option<Finding> {
    if !line.has_any(&["declar", "unknown type", "name a type", "undefined"]) {
        return None;
    }
    // A second name is the compiler's guess at what was meant.
    let name = line.after("undefined symbol: ").or_else(|| line.quoted().next())?;
    let kind = missing_syscall::call(name).and_then(missing_syscall::kind);
    // LoongArch's own headers have `__m128i` too, once `-mlsx` is given.
    let is_shared = name.starts_with("__m") && line.has_any(&["lsx", "lasx"]);
    Some(like(
        kind.or((x86_only::is_name(name) && !is_shared).then_some(&x86_only::NAME))?,
        name,
        &line.in_file(),
    ))
}

fn header(line: &Line) -> Option<Finding> {
    line.error()?;
    if line.has("only meant to be used on x86") {
        return Some(like(
            &x86_only::HEADER,
            line.word_before(".h:").map(|it| format!("{}.h", path::name(it)))?.as_str(),
            "",
        ));
    }
    let header = line.word_before(": No such file").or_else(|| line.word_before(" file not found"))?;
    x86_only::is_header(header).then(|| like(&x86_only::HEADER, header, &line.in_file()))
}

fn assembly(line: &Line) -> Option<Finding> {
    let said = line.error()?;
    if let Some(statement) = line.after("no match insn: ") {
        return Some(like(&x86_only::ASSEMBLY, x86_only::in_assembly(statement)?, ""));
    }
    if said.starts_with("impossible constraint") {
        let message =
            format!("assembly has a constraint that LoongArch lacks, such as x86's `=a`,{}", line.in_file());
        return Some(x86_only::RULE.warning(message.trim_end_matches(',')).help(x86_only::PORTABLE));
    }
    if !x86_only::has_register(said) {
        return None;
    }
    Some(like(&x86_only::ASSEMBLY, line.quoted().next()?, &line.in_file()))
}

fn undefined_macro(line: &Line) -> Option<Finding> {
    let name = line.quoted().next().filter(|name| wrong_macro::is_wrong(name))?;
    Some(Finding { severity: Severity::Warning, ..like(&wrong_macro::MACRO, name, &line.in_file()) })
}
