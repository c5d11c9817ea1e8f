//! Why an input could not be examined.

use loongsmith_archive::Error;

#[derive(Debug, Clone, thiserror::Error)]
pub enum ReadError {
    /// An ELF file can be unreadable for the same causes as an archive.
    #[error(transparent)]
    Input(#[from] Error),
    #[error("loongsmith met a fault of its own while it examined this file")]
    Bug,
}

impl From<object::Error> for ReadError {
    fn from(error: object::Error) -> Self {
        Error::damaged(error).into()
    }
}

impl From<loongsmith_elf::Error> for ReadError {
    fn from(error: loongsmith_elf::Error) -> Self {
        Self::Input(match error {
            loongsmith_elf::Error::Damaged(what) => Error::Damaged(what),
            loongsmith_elf::Error::Unsupported(what) => Error::Unsupported(what),
        })
    }
}
