//! Why a command stopped.

use std::{fmt, io};

use crate::exit_status::ExitStatus;

/// An error with its evidence and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub status: ExitStatus,
    pub message: String,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

impl Problem {
    /// The command could not do its job.
    pub fn new(message: impl Into<String>) -> Self {
        Self { status: ExitStatus::Error, message: message.into(), notes: Vec::new(), help: None }
    }

    /// The subject is at fault.
    pub fn failed(message: impl Into<String>) -> Self {
        Self { status: ExitStatus::Failure, ..Self::new(message) }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        let note = note.into();
        if !note.trim().is_empty() {
            self.notes.push(note);
        }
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

    pub fn exit_status(&self) -> ExitStatus {
        self.status
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for note in &self.notes {
            write!(f, "\n   = {}", note.trim_end().replace('\n', "\n     "))?;
        }
        if let Some(help) = &self.help {
            write!(f, "\nhelp: {help}")?;
        }
        Ok(())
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
