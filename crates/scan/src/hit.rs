//! One place where a rule applies, before places are grouped into findings.

use loongsmith_report::{Rule, Severity};

use crate::{limit, tree::FileId, truth::Truth};

/// One way in which a rule can apply.
#[derive(Debug, PartialEq, Eq)]
pub struct FaultKind {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// `{}` stands for the subjects.
    pub message: &'static str,
    pub consequence: &'static str,
    pub help: &'static str,
}

#[derive(Debug, Clone)]
pub struct Hit {
    pub kind: &'static FaultKind,
    pub file: FileId,
    /// From 1; 0 for the file as a whole.
    pub line: u32,
    pub subject: String,
    /// Whether a build for LoongArch gets there.
    pub reach: Truth,
}

impl FaultKind {
    pub fn at(&'static self, file: FileId, line: u32, subject: impl Into<String>, reach: Truth) -> Hit {
        Hit { kind: self, file, line, subject: subject.into(), reach }
    }
}

/// A hit of this kind is no finding. Its subject says what was left.
pub static LIMIT: FaultKind = FaultKind {
    rule: &Rule { id: "limit", summary: "", docs: "" },
    severity: Severity::Note,
    message: "",
    consequence: "",
    help: "",
};

/// The limits that this thread has reached since it last asked, all of them in its work on `file`.
pub fn limits_reached(file: FileId) -> impl Iterator<Item = Hit> {
    limit::take_noted().map(move |beyond| LIMIT.at(file, 0, beyond, Truth::Yes))
}

/// Turns offsets into line numbers, quickly if they rise.
pub struct Lines<'a> {
    text: &'a [u8],
    offset: usize,
    line: u32,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, offset: 0, line: 1 }
    }

    pub fn at(&mut self, offset: usize) -> u32 {
        let offset = offset.min(self.text.len());
        let between = &self.text[offset.min(self.offset)..offset.max(self.offset)];
        let breaks = memchr::memchr_iter(b'\n', between).count() as u32;
        self.line = if offset < self.offset { self.line - breaks } else { self.line + breaks };
        self.offset = offset;
        self.line
    }
}

/// Declares the kinds of a rule: `NAME: Severity, message, consequence, help;`.
macro_rules! kinds {
    ($($name:ident: $severity:ident, $message:literal, $consequence:expr, $help:expr;)*) => {$(
        pub static $name: crate::hit::FaultKind = crate::hit::FaultKind {
            rule: &RULE,
            severity: loongsmith_report::Severity::$severity,
            message: $message,
            consequence: $consequence,
            help: $help,
        };
    )*};
}

pub(crate) use kinds;
