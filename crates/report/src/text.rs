//! Findings for a terminal, and numbers and lists for messages.

use std::fmt;

use crate::{
    escape::printable,
    finding::{Finding, Severity},
};

/// Whether text carries ANSI colours.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Paint {
    Plain,
    Colour,
}

/// What a piece of text or a table cell means to the reader.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Doubtful,
    Bad,
    Neutral,
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Note => Self::Neutral,
            Severity::Warning => Self::Doubtful,
            Severity::Error => Self::Bad,
        }
    }
}

impl Paint {
    pub fn apply(self, tone: Tone, text: &str) -> String {
        let colour = match tone {
            Tone::Good => 32,
            Tone::Doubtful => 33,
            Tone::Bad => 31,
            Tone::Neutral => 36,
        };
        match self {
            Self::Plain => text.to_owned(),
            Self::Colour => format!("\x1b[1;{colour}m{text}\x1b[0m"),
        }
    }
}

impl Finding {
    /// The finding in the manner of a compiler's diagnostic, with a final newline.
    pub fn text(&self, paint: Paint) -> String {
        let head = format!("{}[{}]", self.severity.name(), one_line(&self.rule.0));
        let mut text = format!("{}: {}\n", paint.apply(self.severity.into(), &head), hanging(&self.message));
        let place = self.place();
        if !place.is_empty() {
            text += &format!("  {} {}\n", paint.apply(Tone::Neutral, "-->"), one_line(&place));
        }
        for note in &self.notes {
            text += &format!("   {} {}\n", paint.apply(Tone::Neutral, "="), hanging(note));
        }
        if !self.help.is_empty() {
            text += &format!("{}: {}\n", paint.apply(Tone::Neutral, "help"), hanging(&self.help));
        }
        text
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text(Paint::Plain).trim_end())
    }
}

/// Indents further lines, so that text from a file cannot pose as a line of the report.
fn hanging(text: &str) -> String {
    printable(text.trim_end()).replace('\n', "\n     ")
}

/// [`printable`], with newlines spelled out too.
pub fn one_line(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

/// `20966` as `20,966`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 file`, `2 files`, for a noun whose plural adds `s`.
pub fn counted(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(number))
}

/// The first `max` items, and how many are left: `a, b and 7 more`.
pub fn listed<T: fmt::Display>(items: impl IntoIterator<Item = T>, max: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(max).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        left => format!("{} and {} more", shown.join(", "), grouped(left as u64)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_reads_like_a_diagnostic() {
        let finding = Finding::new("old-pin", Severity::Warning, "nix is too old")
            .at("Cargo.lock")
            .on_line(7)
            .note("0.20 is pinned")
            .help("update it");
        assert_eq!(
            finding.text(Paint::Plain),
            "warning[old-pin]: nix is too old\n  --> Cargo.lock:7\n   = 0.20 is pinned\nhelp: update it\n"
        );
        assert!(finding.text(Paint::Colour).starts_with("\x1b[1;33mwarning[old-pin]\x1b[0m: nix"));
    }

    #[test]
    fn text_from_a_file_neither_steers_the_terminal_nor_starts_a_line() {
        let finding = Finding::new("r", Severity::Note, "a\nfits: b\x1b[2J").at("c\nfits: d");
        assert_eq!(finding.to_string(), "note[r]: a\n     fits: b\\u{1b}[2J\n  --> c\\nfits: d");
    }

    #[test]
    fn numbers_and_lists_read_as_words() {
        assert_eq!([0, 999, 1000, 1_234_567].map(grouped), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!([counted(1, "file"), counted(2, "file")], ["1 file", "2 files"]);
        assert_eq!([counted(1, "patch"), counted(0, "patch")], ["1 patch", "0 patches"]);
        assert_eq!([listed(1..=2, 2), listed(1..=5, 2)], ["1, 2", "1, 2 and 3 more"]);
    }
}
