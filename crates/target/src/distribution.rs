//! The distributions that Loongson machines run. Each name is an alias of the system to build for.

use loongsmith_report::UnknownName;
use serde::Serialize;

use crate::{glibc::GlibcVersion, system::System};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PackageFormat {
    Deb,
    Rpm,
    Apk,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Distribution {
    pub name: &'static str,
    pub title: &'static str,
    pub system: System,
    pub glibc: Option<GlibcVersion>,
    /// The package format and its name for the CPU, where a source says.
    pub packages: Option<(PackageFormat, &'static str)>,
}

const fn row(
    name: &'static str,
    title: &'static str,
    system: System,
    glibc_minor: Option<u32>,
    packages: Option<(PackageFormat, &'static str)>,
) -> Distribution {
    let glibc = match glibc_minor {
        Some(minor) => Some(GlibcVersion { major: 2, minor }),
        None => None,
    };
    Distribution { name, title, system, glibc, packages }
}

#[rustfmt::skip]
pub static DISTRIBUTIONS: [Distribution; 11] = {
    use {PackageFormat::*, System::*};
    [
        row("uos-20", "UOS 20", OldWorld, Some(28), Some((Deb, "loongarch64"))),
        row("kylin-v10", "Kylin V10", OldWorld, Some(28), Some((Deb, "loongarch64"))),
        row("loongnix-20", "Loongnix 20", OldWorld, Some(28), Some((Deb, "loongarch64"))),
        // Its kernel is of the new world, but its glibc's symbol versions are nobody else's.
        row("openeuler-22.03", "openEuler 22.03", Static, Some(34), Some((Rpm, "loongarch64"))),
        row("openeuler-24.03", "openEuler 24.03", Glibc236, Some(38), Some((Rpm, "loongarch64"))),
        row("deepin-23", "deepin 23", Glibc236, Some(38), Some((Deb, "loong64"))),
        row("kylin-v11", "Kylin V11", Glibc236, Some(38), None),
        row("loongnix-server-23", "Loongnix Server 23", Glibc236, Some(38), Some((Rpm, "loongarch64"))),
        row("aosc", "AOSC OS", Glibc236, None, Some((Deb, "loongarch64"))),
        row("debian-14", "Debian 14", Debian, Some(43), Some((Deb, "loong64"))),
        row("alpine", "Alpine 3.21 and later", Musl, None, Some((Apk, "loongarch64"))),
    ]
};

impl Distribution {
    /// In any letter case, and with a space or `_` for `-`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.trim().replace([' ', '_'], "-");
        DISTRIBUTIONS.iter().find(|distribution| distribution.name.eq_ignore_ascii_case(&name))
    }

    /// Those on which a program that fits `system` starts.
    pub fn running(system: System) -> impl Iterator<Item = &'static Self> {
        DISTRIBUTIONS.iter().filter(move |distribution| match (system, distribution.system) {
            (System::Static, _) | (System::Glibc236, System::Debian) => true,
            (wanted, own) => wanted == own,
        })
    }
}

/// The system that a user's word stands for: its own name, or a distribution's.
pub fn system_named(name: &str) -> Result<System, UnknownName> {
    let plain = name.trim().replace([' ', '_'], "-");
    let own = System::ALL.into_iter().find(|system| system.name().eq_ignore_ascii_case(&plain));
    own.or(Distribution::named(name).map(|distribution| distribution.system)).ok_or_else(|| {
        let aliases = DISTRIBUTIONS.iter().map(|distribution| distribution.name);
        UnknownName::new("system", name, System::ALL.map(System::name).into_iter().chain(aliases))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alias_names_a_system_whose_programs_start_there() {
        for distribution in &DISTRIBUTIONS {
            let system = system_named(distribution.name).unwrap();
            assert!(Distribution::running(system).any(|other| other == distribution));
            assert!(system.glibc() <= distribution.glibc || distribution.glibc.is_none());
        }
        assert_eq!(system_named(" Kylin V10"), Ok(System::OldWorld));
        assert_eq!(system_named("GLIBC_2.36"), Ok(System::Glibc236));
        assert!(system_named("alpin").unwrap_err().help().contains("alpine"));
    }

    #[test]
    fn only_a_static_program_starts_everywhere() {
        let names = |system| Vec::from_iter(Distribution::running(system).map(|it| it.name));
        assert_eq!(names(System::Debian), ["debian-14"]);
        assert_eq!(names(System::Musl), ["alpine"]);
        assert!(
            names(System::Glibc236).contains(&"debian-14") && !names(System::Glibc236).contains(&"uos-20")
        );
        assert_eq!(names(System::Static).len(), DISTRIBUTIONS.len());
    }
}
