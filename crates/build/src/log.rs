//! Finding the line of a long log that matters.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use loongsmith_report::Finding;
use loongsmith_scan::Explanation;

const MAX_LINE_LENGTH: u64 = 2000;
const MAX_SHOWN: usize = 6;

/// What `explain` makes of the log, without the header, which holds the step's script.
fn explanation(log: &Path) -> Option<Explanation> {
    let mut reader = BufReader::new(fs_err::File::open(log).ok()?);
    while reader.fill_buf().ok()?.starts_with(HEADER.as_bytes()) {
        reader.skip_until(b'\n').ok()?;
    }
    loongsmith_scan::explain(reader, "").ok()
}

/// The first real error with the lines around it, or else the log's end.
pub fn first_error(log: &Path) -> String {
    explanation(log).map(|explanation| explanation.first_error.text.join("\n")).unwrap_or_default()
}

/// `words` are in lower case.
pub fn mentions(log: &Path, words: &str) -> bool {
    lines(log).any(|line| line.to_lowercase().contains(words))
}

/// The causes that have to do with LoongArch.
pub fn causes(log: &Path) -> Vec<String> {
    let findings = explanation(log).into_iter().flat_map(|explanation| explanation.findings);
    let describe =
        |finding: Finding| format!("cause [{}]: {}\nhelp: {}", finding.rule, finding.message, finding.help);
    findings.take(MAX_SHOWN).map(describe).collect()
}

pub fn last_lines(log: &Path) -> String {
    let mut end = VecDeque::new();
    for line in lines(log) {
        end.push_back(line);
        if end.len() > 2 * MAX_SHOWN {
            end.pop_front();
        }
    }
    Vec::from(end).join("\n")
}

/// The log's lines that are not blank and not the header that loongsmith wrote. A very long line comes in pieces.
pub fn lines(log: &Path) -> impl Iterator<Item = String> {
    let mut reader = fs_err::File::open(log).ok().map(BufReader::new);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        let read = reader.as_mut()?.take(MAX_LINE_LENGTH).read_until(b'\n', &mut line).ok()?;
        (read > 0).then(|| String::from_utf8_lossy(&line).trim_end().to_owned())
    })
    .filter(|line| !line.is_empty() && !line.starts_with(HEADER))
}

/// Begins each line that loongsmith itself writes into a log.
pub const HEADER: &str = "## ";

pub fn header(text: &str) -> String {
    text.lines().map(|line| format!("{HEADER}{line}\n")).collect()
}
