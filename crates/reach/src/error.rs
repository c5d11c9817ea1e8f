//! Why a file's machine code could not be read.

/// The file is not a sound LoongArch64 ELF file. The caller adds the file's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("not a 64-bit little-endian LoongArch ELF file")]
    Foreign,
    #[error("ELF type {0} is not an executable, a shared object or a relocatable object")]
    Kind(u16),
    #[error("the ELF file is cut off or damaged: {0}")]
    Damaged(String),
}

impl Error {
    pub(crate) fn damaged(what: &str) -> Self {
        Self::Damaged(what.to_owned())
    }
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string().replacen("Invalid", "invalid", 1))
    }
}
