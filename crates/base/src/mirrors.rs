//! Where Debian's packages and sources come from.

use std::path::PathBuf;

const SNAPSHOT_ARCHIVE: &str = "https://snapshot.debian.org";

#[derive(Debug, Clone, Default)]
pub struct Mirrors {
    /// In place of the mirror that the host's apt uses.
    pub debian: Option<String>,
    /// In place of the host's copy of Debian's keys.
    pub keyring: Option<PathBuf>,
    /// The archive of all that has left the mirror, if it may be asked.
    pub snapshot: Option<String>,
}

impl Mirrors {
    pub const SNAPSHOT_VARIABLE: &str = "LOONGSMITH_DEBIAN_SNAPSHOT";

    pub(crate) fn from_environment() -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let url = |name| Some(variable(name)?.to_string_lossy().trim().to_owned());
        let snapshot = match url(Self::SNAPSHOT_VARIABLE) {
            None => Some(SNAPSHOT_ARCHIVE.to_owned()),
            Some(value) if value == "0" || value.eq_ignore_ascii_case("off") => None,
            own => own,
        };
        Self {
            debian: url("LOONGSMITH_DEBIAN_MIRROR"),
            keyring: variable("LOONGSMITH_DEBIAN_KEYRING").map(PathBuf::from),
            snapshot,
        }
    }
}
