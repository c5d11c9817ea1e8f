//! Why a build or a program failed, from its log.

mod chinese;
mod compiler;
mod first_error;
mod foreign;
mod gate;
mod gpu;
mod line;
mod linker;
mod packages;
mod ported;
mod prebuilt;
mod reader;
mod seen;
mod start;

use std::io::{self, Read};

use aho_corasick::AhoCorasick;
use loongsmith_report::{ExitStatus, Finding, Paint, Severity, counted, one_line};
use serde::Serialize;

use crate::{
    explain::{
        first_error::FirstError,
        line::{Line, Sign},
        reader::Reader,
        seen::Seen,
    },
    report::shortened,
};

pub use first_error::Excerpt;

/// The most findings of one rule. This bounds the memory.
const MAX_PER_RULE: usize = 20;

/// A compiler's error, its notes and the code that it quotes take at most so many lines.
const MAX_DIAGNOSTIC_LINES: u64 = 5;
/// The files on which `configure`, CMake, Meson and Cargo try the compiler. Their errors are answers.
const PROBES: [&str; 6] =
    ["conftest", "CMakeTmp", "CMakeScratch", "meson-private/tmp", "flag_check", "cmTC_"];

/// The first that recognises a line has it.
const SIGNS: [&[Sign]; 9] = [
    linker::SIGNS,
    ported::SIGNS,
    compiler::SIGNS,
    foreign::SIGNS,
    prebuilt::SIGNS,
    packages::SIGNS,
    start::SIGNS,
    gpu::SIGNS,
    gate::SIGNS,
];

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The number of lines that were read.
    pub lines: u64,
    /// The worst first, and then in the log's order. `path` and `line` are the log's.
    pub findings: Vec<Finding>,
    /// The number of lines with further causes, past the most that are kept of one rule.
    pub left_out: u64,
    pub first_error: Excerpt,
    /// Why the log could not be read to its end.
    pub damage: Option<String>,
}

/// Reads a log to its end, in constant memory. `name` is what the findings call it.
pub fn explain(log: impl Read, name: &str) -> io::Result<Explanation> {
    let signs = || SIGNS.into_iter().flatten();
    let words = signs().flat_map(|sign| sign.words).chain(seen::WORDS);
    let any_sign = AhoCorasick::new(words).map_err(io::Error::other)?;
    let (mut reader, mut causes, mut left_out) = (Reader::new(log)?, Vec::<(Finding, u64)>::new(), 0);
    let (mut first_error, mut seen) = (FirstError::new()?, Seen::default());
    while reader.advance() {
        first_error.observe(&reader);
        if !any_sign.is_match(&reader.text) {
            continue;
        }
        let [text, before] = [&reader.text, &reader.before].map(|bytes| String::from_utf8_lossy(bytes));
        seen.observe(&text);
        let follows_error = first_error.latest.is_some_and(|at| reader.number - at < MAX_DIAGNOSTIC_LINES);
        let line = Line { text: &text, before: &before, follows_error, seen: &seen };
        if line.has_any(&PROBES) || (line.in_file().is_empty() && PROBES.iter().any(|it| before.contains(it)))
        {
            continue;
        }
        let mut concerned = signs().filter(|sign| line.has_any(sign.words));
        let Some(finding) = concerned.find_map(|sign| (sign.recognise)(&line)) else { continue };
        if let Some((_, repeats)) = causes.iter_mut().find(|(known, _)| known.message == finding.message) {
            *repeats += 1;
        } else if causes.iter().filter(|(known, _)| known.rule == finding.rule).count() == MAX_PER_RULE {
            left_out += 1;
        } else {
            let mut finding = finding.at(name).on_line(reader.number.try_into().unwrap_or(u32::MAX));
            let shown = shortened(&String::from_utf8_lossy(&reader.shown));
            finding.notes.insert(0, format!("{} | {shown}", reader.number));
            causes.push((finding, 0));
        }
    }
    causes.sort_by_key(|(finding, _)| std::cmp::Reverse(finding.severity));
    let findings = causes.into_iter().map(|(finding, repeats)| match repeats {
        0 => finding,
        _ => finding.note(format!("and {} like it", counted(repeats, "more line"))),
    });
    let (findings, lines) = (findings.collect(), reader.number);
    match reader.damage {
        Some(error) if lines == 0 => Err(error),
        damage => {
            let (first_error, damage) = (first_error.finish(lines), damage.map(|error| error.to_string()));
            Ok(Explanation { lines, findings, left_out, first_error, damage })
        }
    }
}

impl Explanation {
    pub fn text(&self, paint: Paint) -> String {
        let mut text: String = self.findings.iter().map(|finding| finding.text(paint) + "\n").collect();
        if self.findings.iter().all(|finding| finding.severity < Severity::Error) {
            text += &match self.first_error {
                Excerpt { is_error: true, line, .. } => format!("the first error is on line {line}:\n"),
                _ => "no line looks like an error; the log ends with:\n".to_owned(),
            };
            text.extend(self.first_error.text.iter().map(|line| format!("  | {}\n", one_line(line))));
            text += "\n";
        }
        let (causes, lines) = (counted(self.findings.len() as u64, "cause"), counted(self.lines, "line"));
        if let Some(damage) = &self.damage {
            text += &format!(
                "not checked: what follows line {}, where the log is damaged: {}\n",
                self.lines,
                one_line(damage)
            );
        }
        text + &match (self.findings.len(), self.left_out) {
            (0, _) => {
                format!("recognised nothing in {lines}: it shows no cause that has to do with LoongArch\n")
            }
            (_, 0) => format!("{causes} in {lines}\n"),
            (_, more) => format!("{causes} in {lines}; {} left out\n", counted(more, "further line")),
        }
    }

    /// 0 if a cause was found, 1 if there is none, and 2 if it may be in a part that could not be read.
    pub fn exit_status(&self) -> ExitStatus {
        match self.damage {
            Some(_) if self.findings.is_empty() => ExitStatus::Error,
            _ => ExitStatus::success_if(!self.findings.is_empty()),
        }
    }
}
