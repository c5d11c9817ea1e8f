//! The interpreter that wheels are meant for.

use std::fmt;

use pep508_rs::{
    ExtraName, MarkerEnvironment, MarkerEnvironmentBuilder, MarkerTree, Requirement,
    pep440_rs::{Version, VersionSpecifiers},
};

/// Later than any real patch release.
const NEWEST_PATCH: u64 = 999;
/// The target's kernel is not known, so a marker holds if it does for the oldest or for a future one.
const KERNELS: [&str; 2] = ["4.19.0", "99.0.0"];

/// A series of CPython 3 on Linux for LoongArch64, by default at its newest patch release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Python {
    minor: u64,
    patch: u64,
}

impl Python {
    /// From `3.13` or `3.13.5`.
    pub fn from_version(version: &str) -> Option<Self> {
        Self::from_minor(version.strip_prefix("3.")?.split('.').next()?)
    }

    /// From a program's name or path, such as `python3.13`.
    pub fn from_program(path: &str) -> Option<Self> {
        Self::from_version(path.rsplit_once("python")?.1)
    }

    /// Letters after the number are ABI flags.
    pub(crate) fn from_minor(minor: &str) -> Option<Self> {
        let minor = minor.trim_end_matches(char::is_alphabetic).parse().ok()?;
        Some(Self { minor, patch: NEWEST_PATCH })
    }

    pub fn first_release(self) -> Self {
        Self { patch: 0, ..self }
    }

    pub fn full_version(self) -> Version {
        Version::new([3, self.minor, self.patch])
    }

    /// Like pip, this passes over a `Requires-Python` that is not valid.
    pub fn satisfies(self, requires_python: &str) -> bool {
        match requires_python.parse::<VersionSpecifiers>() {
            Ok(specifiers) => specifiers.contains(&self.full_version()),
            Err(_) => true,
        }
    }

    /// Whether the requirement's marker holds here, when these extras of its project are wanted.
    pub fn applies(self, requirement: &Requirement, extras: &[ExtraName]) -> bool {
        self.holds(&requirement.marker, extras)
    }

    pub fn holds(self, marker: &MarkerTree, extras: &[ExtraName]) -> bool {
        let (series, full) = (self.to_string(), self.full_version().to_string());
        KERNELS.into_iter().any(|platform_release| {
            let environment = MarkerEnvironment::try_from(MarkerEnvironmentBuilder {
                implementation_name: "cpython",
                implementation_version: &full,
                os_name: "posix",
                platform_machine: "loongarch64",
                platform_python_implementation: "CPython",
                platform_release,
                platform_system: "Linux",
                platform_version: "",
                python_full_version: &full,
                python_version: &series,
                sys_platform: "linux",
            });
            marker.evaluate(&environment.expect("numbers and dots are a version"), extras)
        })
    }

    pub(crate) fn supports_tag(self, python: &str, abi: &str, platform: &str) -> bool {
        let own = format!("cp3{}", self.minor);
        let is_earlier = |prefix| {
            python.strip_prefix(prefix).and_then(Self::from_minor).is_some_and(|its| its.minor <= self.minor)
        };
        let is_native = platform.ends_with("_loongarch64");
        match abi {
            "none" => {
                (is_native || platform == "any") && (python == "py3" || python == own || is_earlier("py3"))
            }
            "abi3" => is_native && is_earlier("cp3"),
            _ => is_native && python == own && abi.trim_end_matches(char::is_alphabetic) == own,
        }
    }
}

impl fmt::Display for Python {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "3.{}", self.minor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn python() -> Python {
        Python::from_program("python3.13").unwrap()
    }

    #[test]
    fn markers_describe_the_target() {
        for (marker, holds) in [
            ("platform_machine == 'loongarch64'", true),
            ("platform_machine != 'x86_64'", true),
            ("platform_machine in 'x86_64 aarch64'", false),
            ("python_version < '3.12'", false),
            ("python_version == '3.13' and sys_platform == 'linux'", true),
            ("python_version > '3.9'", true),
            ("python_full_version >= '3.13.2'", true),
            ("os_name == 'nt' or implementation_name == 'pypy'", false),
            ("platform_release >= '6'", true),
            ("platform_release < '5'", true),
            ("extra == 'test'", false),
        ] {
            assert_eq!(python().applies(&format!("a; {marker}").parse().unwrap(), &[]), holds, "{marker}");
        }
    }

    #[test]
    fn requires_python_is_held_against_the_newest_patch_release() {
        for (text, fits) in
            [(">=3.13.1", true), ("==3.13.*", true), (">=3.14", false), (">=3.9, <=3.13", false), ("", true)]
        {
            assert_eq!(python().satisfies(text), fits, "{text}");
        }
        assert!(!python().first_release().satisfies(">=3.13.1"));
    }
}
