//! One Debian package, and its name.

use loongsmith_base::Sha256;
use serde::{Deserialize, Serialize};

/// One `.deb`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub architecture: String,
    pub version: String,
    pub sha256: Sha256,
    pub size: u64,
    /// Its path on a mirror.
    pub pool: String,
}

/// Accepts `NAME` and `NAME:ARCHITECTURE`, and nothing that apt would read as a pattern or an option.
pub fn check_package_name(text: &str) -> Result<(), String> {
    let (name, architecture) = text.split_once(':').unwrap_or((text, "any"));
    let is_name = |text: &str, others: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || others.contains(c))
    };
    if architecture == "loongarch64" {
        Err(format!("Debian calls the architecture `loong64`: write `{name}:loong64`"))
    } else if is_name(name, "+-.") && !name.ends_with('-') && is_name(architecture, "") {
        Ok(())
    } else {
        Err(format!("`{text}` is not a Debian package name such as `cmake` or `libffi-dev:loong64`"))
    }
}

/// A name for exactly these files.
pub(crate) fn identify<'a>(packages: impl IntoIterator<Item = &'a Package>) -> Sha256 {
    Sha256::of(packages.into_iter().map(|package| package.sha256.as_str()).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::check_package_name;

    #[test]
    fn only_plain_names_reach_apt() {
        for good in ["g++-15", "libffi-dev:loong64", "python3.13"] {
            assert_eq!(check_package_name(good), Ok(()));
        }
        for bad in ["", "-o", "?essential", "lib*", "make-", "a b", "a:", "a=1", "a:loongarch64"] {
            assert!(check_package_name(bad).is_err(), "{bad}");
        }
    }
}
