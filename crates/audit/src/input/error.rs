//! Why an input could not be read.

use std::{fmt, io};

#[derive(Debug, Clone, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read it: {0}")]
    System(String),
    #[error("cut off or damaged: {0}")]
    Damaged(String),
    #[error("cannot look inside {0}")]
    Unsupported(String),
    #[error("archives are nested more than {0} deep")]
    TooDeep(usize),
    #[error("it needs more than the limit of {} in memory", byte_size(*.0))]
    TooLarge(u64),
    #[error("the input has more than the limit of {}", loongsmith_report::counted(*.0, "member"))]
    TooManyMembers(u64),
    #[error("the input unpacks to more than the limit of {}", byte_size(*.0))]
    TooManyBytes(u64),
    #[error("loongsmith met a fault of its own while it examined this file")]
    Bug,
}

impl ReadError {
    pub fn damaged(what: impl fmt::Display) -> Self {
        Self::Damaged(what.to_string())
    }

    /// Whether the rest of the file on disk is given up, and not just one member.
    pub fn ends_file(&self) -> bool {
        matches!(self, Self::TooManyMembers(_) | Self::TooManyBytes(_))
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        // Our own errors travel through the decompressors inside theirs.
        if let Some(ours) = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            ours.clone()
        } else if super::codec::wants_too_much_memory(&error) {
            Self::TooLarge(1 << super::codec::WINDOW_LOG)
        } else if error.raw_os_error().is_some() || error.kind() == io::ErrorKind::OutOfMemory {
            Self::System(error.to_string())
        } else {
            Self::damaged(error)
        }
    }
}

impl From<ReadError> for io::Error {
    fn from(error: ReadError) -> Self {
        Self::other(error)
    }
}

impl From<object::Error> for ReadError {
    fn from(error: object::Error) -> Self {
        Self::damaged(error)
    }
}

/// A size in the largest unit that divides it.
pub fn byte_size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|&(shift, _)| bytes > 0 && bytes.trailing_zeros() >= shift) {
        Some((shift, unit)) => format!("{} {unit}", bytes >> shift),
        None => loongsmith_report::counted(bytes, "byte"),
    }
}
