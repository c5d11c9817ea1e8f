//! Why a command stopped.

use std::{fmt, io};

/// Who is at fault, which decides the exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    /// The thing under test: a build or a check failed.
    Subject,
    /// The command could not do its job.
    Circumstances,
}

/// An error with its evidence and its cure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub blame: Blame,
    pub message: String,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

impl Problem {
    /// The command could not do its job.
    pub fn new(message: impl Into<String>) -> Self {
        Self { blame: Blame::Circumstances, message: message.into(), notes: Vec::new(), help: None }
    }

    /// The subject is at fault.
    pub fn failed(message: impl Into<String>) -> Self {
        Self { blame: Blame::Subject, ..Self::new(message) }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.extend(Some(note.into()).filter(|note| !note.trim().is_empty()));
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Says what was being done when this happened.
    pub fn during(mut self, action: impl fmt::Display) -> Self {
        self.message = format!("{action}: {}", self.message);
        self
    }

    pub fn exit_status(&self) -> u8 {
        match self.blame {
            Blame::Subject => 1,
            Blame::Circumstances => 2,
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for note in &self.notes {
            write!(f, "\n   = {}", note.trim_end().replace('\n', "\n     "))?;
        }
        self.help.iter().try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

impl std::error::Error for Problem {}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        let problem = Self::new(error.to_string());
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                problem.help("free some disk space and run the command again")
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                problem.help("check that path's owner and permissions")
            }
            _ => problem,
        }
    }
}
