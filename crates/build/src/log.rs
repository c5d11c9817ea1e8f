//! Finding the line of a long log that matters.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use loongsmith_report::{Finding, Severity};

const MAX_LINE_LENGTH: u64 = 2000;
const MAX_SHOWN: usize = 6;

/// What the tool that really failed says.
const CAUSES: [&str; 14] = [
    "error:",
    "error[e",
    "error at ",
    "undefined reference to",
    "multiple definition of",
    "relocation truncated",
    "cannot find -l",
    ": cannot find /",
    "no rule to make target",
    "no space left on device",
    "exec format error",
    "read-only file system",
    "traceback (most recent",
    "illegal instruction",
];

/// What only counts if nothing better comes before make gives up.
const HINTS: [&str; 4] = [": not found", "no such file or directory", "permission denied", "*** "];

/// The first real error with the lines after it, or else the log's end.
pub fn first_error(log: &Path) -> String {
    let (mut cause, mut hint, mut end) = (Vec::new(), Vec::new(), VecDeque::new());
    for line in lines(log) {
        let lower = line.to_lowercase();
        let matches = |signs: &[&str]| {
            !lower.contains("warning:")
                && !lower.contains("(ignored)")
                && signs.iter().any(|sign| lower.contains(sign))
        };
        if !cause.is_empty() || matches(&CAUSES) {
            cause.push(line.clone());
            if cause.len() == MAX_SHOWN {
                break;
            }
        }
        if hint.is_empty() && matches(&HINTS) {
            // make's own complaint follows that of the command that failed.
            hint.extend(
                end.iter().skip(end.len().saturating_sub(2)).filter(|_| lower.contains("*** ")).cloned(),
            );
            hint.push(line.clone());
        }
        end.push_back(line);
        if end.len() > 2 * MAX_SHOWN {
            end.pop_front();
        }
    }
    // Python says what went wrong last.
    if cause.first().is_some_and(|line| line.starts_with("Traceback")) {
        return last_lines(log);
    }
    [cause, hint, end.into()].into_iter().find(|lines| !lines.is_empty()).unwrap_or_default().join("\n")
}

/// `words` are in lower case.
pub fn mentions(log: &Path, words: &str) -> bool {
    lines(log).any(|line| line.to_lowercase().contains(words))
}

/// What `explain` makes of the log, without its mere guesses.
pub fn causes(log: &Path) -> Vec<String> {
    let explanation = fs_err::File::open(log).and_then(|file| loongsmith_scan::explain(file, ""));
    let findings = explanation.into_iter().flat_map(|explanation| explanation.findings);
    let describe =
        |finding: Finding| format!("cause [{}]: {}\nhelp: {}", finding.rule, finding.message, finding.help);
    findings.filter(|finding| finding.severity > Severity::Note).take(MAX_SHOWN).map(describe).collect()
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
