//! Why an ELF file could not be read.

/// The caller adds the file's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("cannot look inside {0}")]
    Unsupported(String),
    #[error("the ELF file is cut off or damaged: {0}")]
    Damaged(String),
}

impl Error {
    pub fn damaged(what: impl ToString) -> Self {
        Self::Damaged(what.to_string())
    }
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string().replacen("Invalid", "invalid", 1))
    }
}
