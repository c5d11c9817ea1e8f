//! Loongson's CPU models.

use loongsmith_report::UnknownName;

use crate::{
    feature::{Feature::*, Features},
    profile::{PROFILES, Profile},
};

/// One chip.
#[derive(Debug, PartialEq, Eq)]
pub struct Model {
    pub name: &'static str,
    pub core: &'static str,
    /// What the chip is known to have.
    pub features: Features,
    /// What public sources leave open or disagree on. Nothing may rely on these.
    pub uncertain: Features,
    /// The profile to build for. It may use less than the chip has.
    pub profile: &'static Profile,
}

/// No profile uses these two, and they are on record only for the LA464 and LA664 cores.
const SYSTEM: Features = Features::of(&[Lbt, Lvz]);
const LA464: Features = Features::of(&[Ual, Lsx, Lasx]).with(SYSTEM);
const UNRECORDED: Features = Features::V1_1.with(SYSTEM);

const fn la464(name: &'static str, profile: &'static Profile) -> Model {
    Model { name, core: "LA464", features: LA464, uncertain: Features::NONE, profile }
}

const fn la664(name: &'static str) -> Model {
    let features = LA464.with(Features::V1_1);
    Model { name, core: "LA664", features, uncertain: Features::NONE, profile: &PROFILES[2] }
}

const fn small(
    name: &'static str,
    core: &'static str,
    features: Features,
    profile: &'static Profile,
) -> Model {
    Model { name, core, features, uncertain: UNRECORDED.without(features), profile }
}

/// This core is made with and without LSX, and for some chips the sources disagree.
const fn la264(name: &'static str, disputed: Features) -> Model {
    Model { uncertain: UNRECORDED.with(disputed), ..small(name, "LA264", Features::NONE, &PROFILES[5]) }
}

pub static MODELS: [Model; 15] = [
    la464("3A5000", &PROFILES[0]),
    la464("3B5000", &PROFILES[0]),
    la464("3C5000", &PROFILES[1]),
    la464("3D5000", &PROFILES[1]),
    la664("3A6000"),
    la664("3B6000"),
    la664("3C6000"),
    small("2K3000", "LA364E", Features::of(&[Ual, Lsx, Scq]), &PROFILES[3]),
    small("3B6000M", "LA364E", Features::of(&[Ual, Lsx, Scq]), &PROFILES[3]),
    small("2K2000", "LA364", Features::of(&[Ual, Lsx]), &PROFILES[3]),
    la264("2K1500", Features::of(&[Lsx])),
    la264("2K1000LA", Features::of(&[Lsx])),
    la264("2K0500", Features::NONE),
    la264("2K0301", Features::NONE),
    la264("2K0300", Features::NONE),
];

impl Model {
    /// Finds the chip in a name such as `3a5000`, `Loongson-3A6000-HV` or `LS3B6000M`.
    pub fn named(name: &str) -> Result<&'static Self, UnknownName> {
        let upper = name.to_ascii_uppercase();
        let names_chip = |model: &&Self| {
            upper.match_indices(model.name).any(|(at, _)| {
                let digit = |c: char| c.is_ascii_digit();
                !upper[..at].ends_with(digit) && !upper[at + model.name.len()..].starts_with(digit)
            })
        };
        // Most suffixes are harmless, but a 3B6000M is not a 3B6000: the longest name wins.
        MODELS
            .iter()
            .filter(names_chip)
            .max_by_key(|model| model.name.len())
            .ok_or_else(|| UnknownName::new("CPU model", name, MODELS.iter().map(|model| model.name)))
    }
}
