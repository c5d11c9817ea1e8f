//! What the names of wheels and source distributions say.

use pep508_rs::{PackageName, pep440_rs::Version};

use crate::python::Python;

pub struct WheelName {
    pub project: PackageName,
    pub version: Version,
    pub tags: Tags,
}

/// Each is a list with dots between.
#[derive(Debug, Clone)]
pub struct Tags {
    python: String,
    pub(crate) abi: String,
    platform: String,
}

impl WheelName {
    pub fn parse(file: &str) -> Option<Self> {
        let parts: Vec<_> = file.strip_suffix(".whl")?.split('-').collect();
        let ([project, version, python, abi, platform] | [project, version, _, python, abi, platform]) =
            parts[..]
        else {
            return None;
        };
        let [python, abi, platform] = [python, abi, platform].map(str::to_ascii_lowercase);
        Some(Self {
            project: project.parse().ok()?,
            version: version.parse().ok()?,
            tags: Tags { python, abi, platform },
        })
    }
}

const SDIST_ENDINGS: [&str; 5] = [".tar.gz", ".zip", ".tar.bz2", ".tar.xz", ".tgz"];

/// The version of a source distribution, if the file is one of this project.
pub fn sdist_version(file: &str, project: &PackageName) -> Option<Version> {
    let stem = SDIST_ENDINGS.iter().find_map(|ending| file.strip_suffix(ending))?;
    let mut splits = stem.match_indices('-').map(|(at, _)| (&stem[..at], &stem[at + 1..]));
    splits.find(|(name, _)| name.parse().is_ok_and(|name: PackageName| name == *project))?.1.parse().ok()
}

pub fn is_distribution(file: &str) -> bool {
    SDIST_ENDINGS.iter().chain(&[".whl"]).any(|ending| file.ends_with(ending))
}

impl Tags {
    pub(crate) fn any(&self, holds: impl Fn(&str, &str, &str) -> bool) -> bool {
        self.python.split('.').any(|python| {
            self.abi
                .split('.')
                .any(|abi| self.platform.split('.').any(|platform| holds(python, abi, platform)))
        })
    }

    /// Whether this Python installs it on any machine.
    pub fn is_pure(&self, target: Python) -> bool {
        self.any(|python, abi, platform| platform == "any" && target.supports_tag(python, abi, platform))
    }

    /// Whether it is for some kinds of machine only.
    pub fn is_native(&self) -> bool {
        self.platform != "any"
    }

    /// Whether this Python would install it on Linux with glibc and that CPU.
    pub fn is_native_on(&self, cpu: &str, target: Python) -> bool {
        self.any(|python, abi, platform| {
            let is_glibc = platform.starts_with("manylinux") || platform.starts_with("linux");
            is_glibc && platform.ends_with(cpu) && target.supports_tag(python, abi, "linux_loongarch64")
        })
    }

    /// Whether it has programs for the build machine, as maturin's has, and no extension.
    pub fn is_build_tool(&self, target: Python) -> bool {
        self.abi == "none" && self.is_native_on(std::env::consts::ARCH, target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_pure_from_native_and_a_tool() {
        let python = Python::from_version("3.11").unwrap();
        let host = format!("manylinux_2_17_{}", std::env::consts::ARCH);
        for (tags, expected) in [
            ("py2.py3-none-any".to_owned(), [true, false, false]),
            ("py312-none-any".to_owned(), [false; 3]),
            (format!("cp38-abi3-{host}"), [false, true, false]),
            (format!("cp313-cp313-{host}"), [false; 3]),
            (format!("py3-none-{host}"), [false, true, true]),
            ("py3-none-macosx_11_0_x86_64".to_owned(), [false; 3]),
        ] {
            let found = WheelName::parse(&format!("a-1-{tags}.whl")).unwrap().tags;
            let is_native = found.is_native_on(std::env::consts::ARCH, python);
            assert_eq!([found.is_pure(python), is_native, found.is_build_tool(python)], expected, "{tags}");
        }
        let version = |file| sdist_version(file, &"zope-interface".parse().unwrap()).map(|it| it.to_string());
        assert_eq!(version("Zope.Interface-5.0-1.tar.gz").unwrap(), "5.0.post1");
        assert_eq!(version("zope-5.0.tar.gz"), None);
    }
}
