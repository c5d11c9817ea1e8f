//! Taking a line apart. Nothing is looked for at a line's start, where a timestamp or a job's name may stand.

use loongsmith_report::Finding;

use crate::{explain::seen::Seen, report::shortened};

pub struct Line<'a> {
    pub text: &'a str,
    /// The last line before it that is not blank.
    pub before: &'a str,
    /// Whether it is an error, or one of the few lines after one.
    pub follows_error: bool,
    pub seen: &'a Seen,
}

impl<'a> Line<'a> {
    pub fn has(&self, word: &str) -> bool {
        self.text.contains(word)
    }

    pub fn has_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.has(word))
    }

    pub fn after(&self, start: &str) -> Option<&'a str> {
        Some(self.text.split_once(start)?.1)
    }

    /// The text from the first of these words that it has.
    pub fn since_any(&self, words: &[&str]) -> Option<&'a str> {
        Some(&self.text[words.iter().find_map(|word| self.text.find(word))?..])
    }

    pub fn is_warning(&self) -> bool {
        self.has_any(&["arning:", "WARN", "npm warn"]) && self.error().is_none()
    }

    pub fn between(&self, start: &str, end: &str) -> Option<&'a str> {
        Some(self.after(start)?.split_once(end)?.0)
    }

    /// The word that ends where `end` begins.
    pub fn word_before(&self, end: &str) -> Option<&'a str> {
        word_before(self.text, end)
    }

    /// What stands in quotation marks.
    pub fn quoted(&self) -> impl Iterator<Item = &'a str> {
        self.text.split('\'').skip(1).step_by(2)
    }

    /// What a compiler's or a build tool's error says.
    pub fn error(&self) -> Option<&'a str> {
        ["error: ", "Error: ", "ERROR: "].into_iter().find_map(|mark| self.after(mark))
    }

    /// ` in FILE`, if the line or the one before has a diagnostic's `FILE:LINE:`.
    pub fn in_file(&self) -> String {
        let file = |word: &'a str| {
            let (file, rest) = word.split_once(':')?;
            let extension = file.rsplit_once('.')?.1;
            (rest.starts_with(|c: char| c.is_ascii_digit()) && extension.starts_with(char::is_alphabetic))
                .then_some(file)
        };
        let text = if self.error().is_none() && self.before.to_lowercase().contains("error") {
            self.before
        } else {
            self.text
        };
        text.split(' ').find_map(file).map(|file| format!(" in {}", named(file))).unwrap_or_default()
    }
}

pub fn word_before<'a>(text: &'a str, end: &str) -> Option<&'a str> {
    text.split_once(end)?
        .0
        .rsplit([' ', '\t'])
        .next()
        .map(|word| word.trim_matches('\''))
        .filter(|word| !word.is_empty())
}

/// The first word that names LoongArch, other than as a compiler's triple does in a path or a tool's name.
pub fn naming_loongarch(text: &str) -> Option<&str> {
    let is_triple = |word: &str| {
        let rests = word.match_indices("loongarch64-").map(|(at, cpu)| &word[at + cpu.len()..]);
        rests.into_iter().any(|rest| rest.contains("linux-") && (rest.contains('/') || rest.contains("gnu-")))
    };
    let mut words =
        text.split([' ', '\t', '\'', '(', ')', ',', '{', '}']).map(|word| word.trim_end_matches(['.', ':']));
    words.find(|word| (word.contains("loong64") || word.contains("loongarch")) && !is_triple(word))
}

/// A name from the log, for a message.
pub fn named(name: &str) -> String {
    format!("`{}`", shortened(name))
}

/// A line goes to `recognise` if it holds one of `words`.
pub struct Sign {
    pub words: &'static [&'static str],
    pub recognise: fn(&Line) -> Option<Finding>,
}
