//! Why an archive could not be read.

use std::{fmt, io};

use loongsmith_report::Problem;

/// The most that a stream may ask for as its dictionary. `xz -9` takes 64 MiB, and `zstd --long=30` all of it.
pub const MAX_WINDOW_LOG: u32 = 30;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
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
    #[error("it is no tar or zip archive, and no deb, rpm or cpio")]
    NotAnArchive,
}

impl Error {
    pub fn damaged(what: impl fmt::Display) -> Self {
        Self::Damaged(what.to_string())
    }

    /// Says which member it is about.
    pub fn in_member(self, name: &[u8]) -> Self {
        let name = String::from_utf8_lossy(name);
        match self {
            Self::Damaged(why) => Self::Damaged(format!("{why}, in `{name}`")),
            Self::Unsupported(what) => Self::Unsupported(format!("{what}, `{name}`")),
            other => other,
        }
    }

    /// Whether the rest of the file on disk is given up, and not just one member.
    pub fn ends_file(&self) -> bool {
        matches!(self, Self::TooManyMembers(_) | Self::TooManyBytes(_))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // Our own errors travel through the decompressors inside theirs.
        if let Some(ours) = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            ours.clone()
        } else if wants_too_much_memory(&error) {
            Self::TooLarge(1 << MAX_WINDOW_LOG)
        } else if error.raw_os_error().is_some() || error.kind() == io::ErrorKind::OutOfMemory {
            Self::System(error.to_string())
        } else {
            Self::damaged(error)
        }
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        // The `tar` crate quotes whatever it found in the place of a header.
        Self::failed(error.to_string().chars().take(300).collect::<String>())
    }
}

/// Whether a decoder refused a stream for its dictionary. The `zstd` crate keeps only the name of an error code.
fn wants_too_much_memory(error: &io::Error) -> bool {
    const ZSTD_WINDOW_TOO_LARGE: usize = 16;
    error.get_ref().is_some_and(|inner| {
        inner.downcast_ref() == Some(&liblzma::stream::Error::MemLimit)
            || inner.to_string() == zstd::zstd_safe::get_error_name(ZSTD_WINDOW_TOO_LARGE.wrapping_neg())
    })
}

/// A size in the largest unit that divides it.
pub fn byte_size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|&(shift, _)| bytes > 0 && bytes.trailing_zeros() >= shift) {
        Some((shift, unit)) => format!("{} {unit}", bytes >> shift),
        None => loongsmith_report::counted(bytes, "byte"),
    }
}
