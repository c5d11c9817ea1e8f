//! The CPU profiles that software is built for.

use loongsmith_report::UnknownName;

use crate::feature::{Feature::*, Features};

/// What every build gets beside the profile's own flags.
pub const RELEASE_FLAGS: [&str; 4] = ["-O2", "-g0", "-fPIC", "-mcmodel=medium"];

/// A named set of CPU features with the compiler flags that stay within it. Profiles are sets, not a ladder.
#[derive(Debug, PartialEq, Eq)]
pub struct Profile {
    pub name: &'static str,
    pub features: Features,
    pub flags: &'static [&'static str],
}

const WITH_LSX: Features = Features::of(&[Ual, Lsx]);
const WITH_LASX: Features = Features::of(&[Ual, Lsx, Lasx]);

pub static PROFILES: [Profile; 6] = [
    // `-march=la464 -mlsx` alone still emits LASX.
    Profile {
        name: "la464-lsx",
        features: WITH_LSX,
        flags: &["-march=la464", "-mtune=la464", "-mlsx", "-mno-lasx"],
    },
    Profile { name: "la464-lasx", features: WITH_LASX, flags: &["-march=la464", "-mtune=la464", "-mlasx"] },
    Profile {
        name: "la664-lasx",
        features: WITH_LASX.with(Features::V1_1),
        flags: &["-march=la664", "-mtune=la664", "-mlasx"],
    },
    Profile { name: "la64v1.0", features: WITH_LSX, flags: &["-march=la64v1.0"] },
    Profile { name: "la64v1.1", features: WITH_LSX.with(Features::V1_1), flags: &["-march=la64v1.1"] },
    Profile {
        name: "generic",
        features: Features::NONE,
        flags: &["-march=loongarch64", "-msimd=none", "-mstrict-align"],
    },
];

impl Profile {
    pub const DEFAULT: &'static Self = &PROFILES[0];
    /// What runs on every chip.
    pub const GENERIC: &'static Self = &PROFILES[5];

    /// The profiles that `--profile all` stands for.
    pub fn main_three() -> &'static [Self] {
        &PROFILES[..3]
    }

    /// Looks a profile up, in any letter case.
    pub fn named(name: &str) -> Result<&'static Self, UnknownName> {
        PROFILES
            .iter()
            .find(|profile| profile.name.eq_ignore_ascii_case(name))
            .ok_or_else(|| UnknownName::new("profile", name, PROFILES.iter().map(|profile| profile.name)))
    }
}
