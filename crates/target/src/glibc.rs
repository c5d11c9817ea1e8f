//! Releases of glibc.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a glibc version, such as 2.36")]
pub struct BadGlibcVersion(String);

/// A release of glibc. In JSON it is a string such as `"2.36"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct GlibcVersion {
    pub major: u32,
    pub minor: u32,
}

impl GlibcVersion {
    /// The vendor's last release.
    pub const LAST_OLD: Self = Self { major: 2, minor: 28 };
    /// The first upstream release for LoongArch.
    pub const FIRST_NEW: Self = Self { major: 2, minor: 36 };
}

impl FromStr for GlibcVersion {
    type Err = BadGlibcVersion;

    /// Reads `2.36`, also as `GLIBC_2.36`, `2_36` or `2.36-9`.
    fn from_str(text: &str) -> Result<Self, BadGlibcVersion> {
        let lower = text.trim().to_ascii_lowercase();
        let bare =
            lower.strip_prefix("glibc").map_or(&*lower, |rest| rest.trim_start_matches(['_', '-', ' ']));
        let mut numbers = bare.split(['.', '_', '-']).map(str::parse);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor))) => Ok(Self { major, minor }),
            _ => Err(BadGlibcVersion(text.to_owned())),
        }
    }
}

impl fmt::Display for GlibcVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl From<GlibcVersion> for String {
    fn from(version: GlibcVersion) -> Self {
        version.to_string()
    }
}

impl TryFrom<String> for GlibcVersion {
    type Error = BadGlibcVersion;

    fn try_from(text: String) -> Result<Self, BadGlibcVersion> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn glibc_versions_compare_as_numbers() {
        let version = |text: &str| text.parse::<GlibcVersion>();
        assert!(version("2.4").unwrap() < version("2.36").unwrap());
        for spelling in ["GLIBC_2.36", "2_36", " 2.36-9+deb12u1", "glibc 2.36"] {
            assert_eq!(version(spelling), Ok(GlibcVersion::FIRST_NEW));
        }
        assert!(version("2").is_err() && version("new").is_err());
    }
}
