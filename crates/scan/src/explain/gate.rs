//! A build that stops, or drops a feature, because it does not know the CPU.

use loongsmith_report::Finding;

use crate::{
    arch::{Arch, Named},
    explain::line::{Line, Sign, named},
    rules::arch_gate,
};

pub const SIGNS: &[Sign] = &[
    Sign { words: &["Not building", "not building"], recognise: dropped },
    Sign { words: &["#error", "upport", "nknown", "ecogni", "UPPORT", "NKNOWN"], recognise: stopped },
    Sign { words: &["build constraints exclude all Go files"], recognise: no_go_files },
];

fn has_word(text: &str, words: &[&str]) -> bool {
    text.to_lowercase().split(|c: char| !c.is_ascii_alphanumeric()).any(|word| words.contains(&word))
}

fn dropped(line: &Line) -> Option<Finding> {
    let said = &line.text[line.text.find("ot building")?.saturating_sub(1)..];
    let named_cpus = Named::by(said);
    (named_cpus.any_cpu() && !named_cpus.has(Arch::Loong)).then(|| {
        let what = said.split(':').next().unwrap_or(said);
        let finding = arch_gate::RULE.warning(format!("LoongArch is left out: {}", named(what)));
        finding.note(arch_gate::DROPS.consequence).help(arch_gate::DROPS.help)
    })
}

fn stopped(line: &Line) -> Option<Finding> {
    let is_directive = line.has("#error") && (line.has("error: ") || line.before.contains("error: "));
    let said = match line.after("#error") {
        Some(said) if is_directive => said,
        _ if line.before.contains("CMake Error") => line.text.rsplit("  ").next()?,
        // A compiler's own complaint is not a project's gate, and Clang repeats an `#error` on the next line.
        _ if line.has_any(&[
            "configure: error: ",
            "Problem encountered: ",
            "RuntimeError: ",
            "Exception: ",
        ]) =>
        {
            line.after("Problem encountered: ")
                .or_else(|| line.error())
                .or_else(|| line.after("Exception: "))?
        }
        _ if line.has("*** ") => line.after("*** ")?.trim_end_matches("Stop.").trim_end_matches([' ', '.']),
        _ if line.error().is_none() || !line.in_file().is_empty() || line.has("'-") => return None,
        _ => line.error()?,
    };
    let said = said.trim().trim_matches('\'');
    let about_cpu =
        has_word(said, &["arch", "architecture", "architectures", "cpu", "processor", "platform", "machine"])
            || Named::by(said).has(Arch::Loong);
    let refuses = has_word(said, &["unsupported", "unknown", "unrecognized", "unrecognised"])
        || (has_word(said, &["support", "supported", "supports"]) && has_word(said, &["no", "not", "only"]));
    let message = format!("LoongArch runs into {}{}", named(said), line.in_file());
    (about_cpu && (refuses || is_directive))
        .then(|| arch_gate::RULE.error(message).help(arch_gate::STOPS.help))
}

fn no_go_files(line: &Line) -> Option<Finding> {
    let message = format!("no file of {} is for this target", named(line.after("Go files in ")?));
    Some(
        arch_gate::RULE
            .warning(message)
            .note("a package that needs cgo says the same without `CGO_ENABLED=1`")
            .help(arch_gate::STOPS.help),
    )
}
