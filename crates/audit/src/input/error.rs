//! Why an input could not be examined.

use loongsmith_archive::byte_size;

#[derive(Debug, Clone, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Archive(#[from] loongsmith_archive::Error),
    #[error("cut off or damaged: {0}")]
    Damaged(String),
    #[error("cannot look inside {0}")]
    Unsupported(String),
    #[error("it needs more than the limit of {} in memory", byte_size(*.0))]
    TooLarge(u64),
    #[error("loongsmith met a fault of its own while it examined this file")]
    Bug,
}

impl ReadError {
    pub fn damaged(what: impl std::fmt::Display) -> Self {
        Self::Damaged(what.to_string())
    }
}

impl From<std::io::Error> for ReadError {
    fn from(error: std::io::Error) -> Self {
        Self::Archive(error.into())
    }
}

impl From<object::Error> for ReadError {
    fn from(error: object::Error) -> Self {
        Self::damaged(error)
    }
}

impl From<loongsmith_elf::Error> for ReadError {
    fn from(error: loongsmith_elf::Error) -> Self {
        match error {
            loongsmith_elf::Error::Damaged(what) => Self::Damaged(what),
            loongsmith_elf::Error::Unsupported(what) => Self::Unsupported(what),
        }
    }
}
