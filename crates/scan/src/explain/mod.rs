//! Why a build or a program failed, from its log.

mod compiler;
mod gate;
mod gpu;
mod line;
mod linker;
mod packages;
mod reader;
mod start;

use std::io::{self, Read};

use aho_corasick::AhoCorasick;
use loongsmith_report::{ExitStatus, Finding, Paint, counted};
use serde::Serialize;

use crate::{
    explain::{
        line::{Line, Sign},
        reader::Reader,
    },
    report::shortened,
};

/// The most findings of one rule. This bounds the memory.
const MAX_PER_RULE: usize = 20;

/// The first that recognises a line has it.
const SIGNS: [&[Sign]; 6] =
    [linker::SIGNS, compiler::SIGNS, packages::SIGNS, start::SIGNS, gpu::SIGNS, gate::SIGNS];

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The number of lines that were read.
    pub lines: u64,
    /// The worst first, and then in the log's order. `path` and `line` are the log's.
    pub findings: Vec<Finding>,
    /// The number of lines with further causes, past the most that are kept of one rule.
    pub left_out: u64,
}

/// Reads a log to its end, in constant memory. `name` is what the findings call it.
pub fn explain(log: impl Read, name: &str) -> io::Result<Explanation> {
    let signs = || SIGNS.into_iter().flatten();
    let any_sign = AhoCorasick::new(signs().flat_map(|sign| sign.words)).map_err(io::Error::other)?;
    let (mut reader, mut causes, mut left_out) = (Reader::new(log)?, Vec::<(Finding, u64)>::new(), 0);
    while reader.advance()? {
        if !any_sign.is_match(&reader.text) {
            continue;
        }
        let [text, before] = [&reader.text, &reader.before].map(|bytes| String::from_utf8_lossy(bytes));
        let line = Line { text: &text, before: &before };
        let mut concerned = signs().filter(|sign| line.has_any(sign.words));
        let Some(finding) = concerned.find_map(|sign| (sign.recognise)(&line)) else { continue };
        if let Some((_, repeats)) = causes.iter_mut().find(|(known, _)| known.message == finding.message) {
            *repeats += 1;
        } else if causes.iter().filter(|(known, _)| known.rule == finding.rule).count() == MAX_PER_RULE {
            left_out += 1;
        } else {
            let mut finding = finding.at(name).on_line(reader.number.try_into().unwrap_or(u32::MAX));
            finding.notes.insert(0, format!("{} | {}", reader.number, shortened(&text)));
            causes.push((finding, 0));
        }
    }
    causes.sort_by_key(|(finding, _)| std::cmp::Reverse(finding.severity));
    let findings = causes.into_iter().map(|(finding, repeats)| match repeats {
        0 => finding,
        _ => finding.note(format!("and {} like it", counted(repeats, "more line"))),
    });
    Ok(Explanation { lines: reader.number, findings: findings.collect(), left_out })
}

impl Explanation {
    pub fn text(&self, paint: Paint) -> String {
        let findings: String = self.findings.iter().map(|finding| finding.text(paint) + "\n").collect();
        let (causes, lines) = (counted(self.findings.len() as u64, "cause"), counted(self.lines, "line"));
        match (self.findings.len(), self.left_out) {
            (0, _) => format!("recognised nothing in {lines}: the cause is none that explain knows\n"),
            (_, 0) => format!("{findings}{causes} in {lines}\n"),
            (_, more) => {
                format!("{findings}{causes} in {lines}; {} left out\n", counted(more, "further line"))
            }
        }
    }

    /// 0 if a cause was found, and 1 if none was.
    pub fn exit_status(&self) -> ExitStatus {
        ExitStatus::success_if(!self.findings.is_empty())
    }
}
