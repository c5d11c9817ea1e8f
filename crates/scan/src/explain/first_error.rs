//! The place in a long log at which it goes wrong, whatever the cause.

use std::{collections::VecDeque, io};

use aho_corasick::AhoCorasick;
use serde::Serialize;

use crate::explain::reader::Reader;

const MAX_SHOWN: usize = 6;
const MAX_SHOWN_BYTES: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// It says only that something else failed.
    Summary,
    /// It may be harmless.
    Hint,
    /// What the tool that really failed says.
    Error,
}

/// In any letter case.
#[rustfmt::skip]
const SIGNS: [(Rank, &[&str]); 3] = [
    (Rank::Error, &[
        "error:", "error[e", "error at ", "[error]", "exception:", "fatal:", "panicked at", "panic: ", "npm error", "npm err!",
        "undefined reference to", "multiple definition of", "relocation truncated", "cannot find -l", ": cannot find /",
        "no rule to make target", "missing separator", "no space left on device", "exec format error", "read-only file system",
        "illegal instruction", "segmentation fault", "could not resolve", "error while loading shared",
    ]),
    (Rank::Hint, &[
        ": not found", "command not found", "no such file or directory", "permission denied", "*** ", ": undefined: ",
        "syntax error", "curl: (", "fail:", "failed",
    ]),
    (Rank::Summary, &[
        "failed to run custom build command", "subprocess-exited-with-error", "could not compile", "ld returned",
        "linker command failed", "failed building wheel", "failed with exit", "process completed with exit", "npm error code",
        "npm err! code", "npm error path", "npm err! path", "failed: ",
    ]),
];
const HARMLESS: [&str; 4] = ["warning:", "(ignored)", "-- performing test", "checking "];

/// A few lines of a log.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Excerpt {
    /// The line of the error, or the log's last if none looks like one.
    pub line: u64,
    pub is_error: bool,
    pub text: Vec<String>,
}

pub struct FirstError {
    signs: AhoCorasick,
    /// For each sign.
    ranks: Vec<Option<Rank>>,
    best: Option<(Rank, Excerpt)>,
    /// The last lines that are not blank.
    end: VecDeque<Vec<u8>>,
    /// The number of the last line with an error.
    pub latest: Option<u64>,
}

impl FirstError {
    pub fn new() -> io::Result<Self> {
        let ranked = SIGNS.iter().flat_map(|(rank, signs)| signs.iter().map(|sign| (*sign, Some(*rank))));
        let (signs, ranks): (Vec<_>, _) = ranked.chain(HARMLESS.map(|sign| (sign, None))).unzip();
        let signs =
            AhoCorasick::builder().ascii_case_insensitive(true).build(signs).map_err(io::Error::other)?;
        Ok(Self { signs, ranks, best: None, end: VecDeque::new(), latest: None })
    }

    fn rank(&self, text: &[u8]) -> Option<Rank> {
        let mut found: Vec<_> = self.signs.find_overlapping_iter(text).collect();
        found.sort_by_key(aho_corasick::Match::start);
        let ranks = Vec::from_iter(found.iter().map(|found| self.ranks[found.pattern()]));
        // What comes first tells a warning that quotes an error from an error that quotes a warning.
        (*ranks.first()?)?;
        let is_summary = ranks.contains(&Some(Rank::Summary));
        let is_told = text.len() > 40 && found.iter().all(|found| found.len() <= "failed: ".len());
        if is_summary && !is_told { Some(Rank::Summary) } else { ranks.into_iter().max()? }
    }

    pub fn observe(&mut self, reader: &Reader) {
        if reader.shown.trim_ascii().is_empty() {
            return;
        }
        let rank = self.rank(&reader.text);
        if rank == Some(Rank::Error) {
            self.latest = Some(reader.number);
        }
        let shown = &reader.shown[..reader.shown.len().min(MAX_SHOWN_BYTES)];
        match (rank, &mut self.best) {
            (Some(rank), best) if best.as_ref().is_none_or(|(known, _)| rank > *known) => {
                // make and Python say what went wrong after they say where.
                let has = |word: &str| memchr::memmem::find(&reader.text, word.as_bytes()).is_some();
                let in_traceback =
                    self.end.iter().any(|line| memchr::memmem::find(line, b"  File \"").is_some());
                let lead = if has("*** ") || in_traceback { 3 } else { 0 };
                let earlier = self.end.iter().skip(self.end.len().saturating_sub(lead));
                let text = earlier.map(Vec::as_slice).chain([shown]).map(lossy).collect();
                *best = Some((rank, Excerpt { line: reader.number, is_error: true, text }));
            }
            (_, Some((_, excerpt))) if excerpt.text.len() < MAX_SHOWN => excerpt.text.push(lossy(shown)),
            _ => {}
        }
        let mut line =
            if self.end.len() < MAX_SHOWN { None } else { self.end.pop_front() }.unwrap_or_default();
        shown.clone_into(&mut line);
        self.end.push_back(line);
    }

    pub fn finish(self, lines: u64) -> Excerpt {
        let end =
            || Excerpt { line: lines, is_error: false, text: self.end.iter().map(|it| lossy(it)).collect() };
        self.best.map_or_else(end, |(_, excerpt)| excerpt)
    }
}

fn lossy(line: &[u8]) -> String {
    String::from_utf8_lossy(line).into_owned()
}
