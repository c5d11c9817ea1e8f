//! A build that stops, or drops a feature, because it does not know the CPU.

use loongsmith_report::Finding;

use crate::{
    arch::{Arch, Named},
    explain::line::{Line, Sign, named},
    pattern::is_name,
    rules::arch_gate,
};

pub const SIGNS: &[Sign] = &[
    Sign { words: &["Not building", "not building"], recognise: dropped },
    Sign {
        words: &[
            "#error",
            "upport",
            "nknown",
            "ecogni",
            "UPPORT",
            "NKNOWN",
            "nhandled",
            "mplemented",
            "KeyError",
        ],
        recognise: stopped,
    },
];

const CPU: [&str; 9] =
    ["arch", "architecture", "architectures", "cpu", "cpus", "processor", "isa", "os.arch", "target_arch"];
/// These may also mean the system, or its settings.
const PLATFORM: [&str; 3] = ["platform", "platforms", "machine"];
const REFUSED: [&str; 6] =
    ["unsupported", "unknown", "unrecognized", "unrecognised", "unhandled", "unimplemented"];
/// What may stand between one of those and the CPU.
#[rustfmt::skip]
const QUALIFIERS: &[&str] = &["target", "host", "build", "system", "operating", "os", "linux", "or", "and", "hardware", "triple"];
/// A script that says one of these goes on.
const FALLBACKS: [&str; 8] = ["fall", "generic", "using ", "default", "disabl", "skip", "assum", "checking "];

/// Whether the words refuse a CPU. A path or a triple that happens to hold `unknown` or `loongarch64` does not.
fn refuses_cpu(said: &str, needs_name: bool) -> bool {
    let lower = said.to_lowercase();
    let words = lower
        .split([' ', '\t', ':', ',', '\'', '(', ')', '[', ']', '='])
        .map(|word| word.trim_end_matches(['.', '!']));
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    let is_loongarch =
        |word: &&str| word.contains("loong") && !word.trim_start_matches("linux/").contains(['/', '.']);
    let is_cpu = |word: &&str| CPU.contains(word) || is_loongarch(word);
    let is_subject =
        |word: &&str| is_cpu(word) || word.split('/').any(|part| PLATFORM.contains(&part) || part == "arch");
    let refuses = |at: usize| {
        let (before, after) = (&words[at.saturating_sub(6)..at], &words[at + 1..words.len().min(at + 7)]);
        let is_link = |word: &&&str| ["is", "not", "yet", "currently"].contains(word);
        let follows_subject = before.last().is_some_and(|word| is_link(&word))
            && before.iter().rfind(|word| !is_link(word)).is_some_and(is_subject);
        let is_refusal = if REFUSED.contains(&words[at]) {
            follows_subject || after.iter().find(|word| !QUALIFIERS.contains(word)).is_some_and(is_subject)
        } else {
            let is_verb =
                words[at].starts_with("support") || ["implemented", "recognized"].contains(&words[at]);
            let is_negated =
                before.iter().rev().take(3).any(|word| ["no", "not", "only", "t"].contains(word));
            let is_near = before.iter().chain(after).any(|word| is_cpu(word) && !word.contains("-linux"));
            is_verb && is_negated && (follows_subject || is_near || after.first().is_some_and(is_cpu))
        };
        is_refusal && (!needs_name || before.iter().chain(after).any(is_loongarch))
    };
    (0..words.len()).any(refuses) || matches!(words[..], [.., "keyerror", key] if is_loongarch(&key))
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

/// What a build file or a script says as it stops.
fn last_words<'a>(line: &Line<'a>) -> Option<&'a str> {
    match line.after("Problem encountered: ").or_else(|| line.after("Exception: ")) {
        Some(said) => Some(said),
        None if line.before.contains("CMake Error") => line.text.rsplit("  ").next(),
        None if line.before.contains("panicked at") => Some(line.text),
        None if line.has("KeyError") => line.since_any(&["KeyError"]),
        None if line.has("*** ") => {
            Some(line.after("*** ")?.trim_end_matches("Stop.").trim_end_matches([' ', '.']))
        }
        // A compiler's own complaint is not a project's gate.
        None if !line.in_file().is_empty()
            && !line.has_any(&["panicked at", "static assert", "static_assert"]) =>
        {
            None
        }
        None => line.error().or_else(|| line.after("panicked at ")).or_else(|| line.after("[ERROR] ")),
    }
}

fn stopped(line: &Line) -> Option<Finding> {
    // Clang repeats an `#error` on the next line.
    let directive = line.after("#error").filter(|_| line.has("error: ") || line.before.contains("error: "));
    let said = match (directive, last_words(line)) {
        (Some(said), _) => {
            let is_about_cpu = said.to_lowercase().split(|c| !is_name(c)).any(|word| {
                CPU.contains(&word)
                    || PLATFORM.contains(&word)
                    || word.starts_with("loong")
                    || ["x86", "x86_64"].contains(&word)
            });
            is_about_cpu.then_some(said)?
        }
        (None, Some(said)) => refuses_cpu(said, false).then_some(said)?,
        // An installer marks no line as its error.
        (None, None) => {
            let lower = line.text.to_lowercase();
            let goes_on = line.is_warning()
                || lower.contains("-- ")
                || FALLBACKS.iter().any(|word| lower.contains(word));
            (!goes_on && line.in_file().is_empty() && refuses_cpu(line.text, true)).then_some(line.text)?
        }
    };
    let message = format!("LoongArch runs into {}{}", named(said.trim().trim_matches('\'')), line.in_file());
    let otherwise = if line.in_file().is_empty() {
        "; if it only fetches prebuilt files and has none, build from source"
    } else {
        ""
    };
    Some(arch_gate::RULE.error(message).help(format!("{}{otherwise}", arch_gate::STOPS.help)))
}
