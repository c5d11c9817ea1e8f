//! What a command's exit status means.

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExitStatus {
    Success,
    /// The subject is at fault: a build, a check or an audit failed.
    Failure,
    /// The command could not do its job.
    Error,
    /// Nothing failed, but not everything could be shown to be good.
    Unproven,
    /// The status of a program that the command ran for the user.
    Forwarded(u8),
}

impl ExitStatus {
    pub const fn success_if(passed: bool) -> Self {
        if passed { Self::Success } else { Self::Failure }
    }

    pub const fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Failure => 1,
            Self::Error => 2,
            Self::Unproven => 3,
            Self::Forwarded(code) => code,
        }
    }
}
