//! A rule's result: place, cause and help.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How much a finding matters. The greater is the worse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// The name of a finding's rule. It cannot be compared with a string: [`Finding::is`] takes the rule itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleId(pub(crate) String);

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What a rule found. Its fields hold raw text: each renderer escapes them for its own medium.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: RuleId,
    pub severity: Severity,
    /// The file; `archive!member` for a member; empty when the finding is about no one file.
    pub path: String,
    /// The line in `path`, from 1.
    pub line: Option<u32>,
    pub message: String,
    /// What to do; empty when there is nothing to do.
    pub help: String,
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(flatten)]
    pub code: Option<CodePlace>,
}

/// A place in machine code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodePlace {
    pub function: String,
    /// Bytes from the function's start.
    pub offset: u64,
    pub address: u64,
    pub mnemonic: String,
    pub source: Option<SourceLine>,
}

/// Where debug data says that an instruction came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Finding {
    pub fn new(rule: &str, severity: Severity, message: impl Into<String>) -> Self {
        Self {
            rule: RuleId(rule.to_owned()),
            severity,
            path: String::new(),
            line: None,
            message: message.into(),
            help: String::new(),
            notes: Vec::new(),
            code: None,
        }
    }

    #[must_use]
    pub fn at(self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self }
    }

    #[must_use]
    pub fn on_line(self, line: u32) -> Self {
        Self { line: Some(line), ..self }
    }

    #[must_use]
    pub fn in_code(self, place: CodePlace) -> Self {
        Self { code: Some(place), ..self }
    }

    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    #[must_use]
    pub fn note(self, note: impl Into<String>) -> Self {
        self.notes([note.into()])
    }

    #[must_use]
    pub fn notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    /// The whole place in words; empty when there is none.
    pub fn place(&self) -> String {
        let mut place = self.path.clone();
        if let Some(line) = self.line {
            place += &format!(":{line}");
        }
        if let Some(CodePlace { function, offset, address, source, .. }) = &self.code {
            place += &format!(", `{function}`+{offset:#x} at {address:#x}");
            if let Some(source) = source {
                place += &format!(" ({source})");
            }
        }
        place
    }
}
