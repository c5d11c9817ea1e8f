//! Which features the compilers' flags switch on and off.

use crate::feature::{
    Feature::{self, *},
    Features,
};

const LSX: Features = Features::of(&[Lsx]);
const LSX_AND_LASX: Features = Features::of(&[Lsx, Lasx]);

/// The flags of GCC and Clang that switch features on.
pub const ENABLING_FLAGS: [(&str, Features); 19] = [
    ("-march=loongarch64", Features::NONE),
    ("-march=la64v1.0", LSX),
    ("-march=la64v1.1", LSX.with(Features::V1_1)),
    ("-march=la264", LSX),
    ("-march=la364", LSX),
    ("-march=la464", LSX_AND_LASX),
    ("-march=la664", LSX_AND_LASX.with(Features::V1_1)),
    ("-mlsx", LSX),
    ("-msimd=lsx", LSX),
    ("-mlasx", LSX_AND_LASX),
    ("-msimd=lasx", LSX_AND_LASX),
    ("-mfrecipe", Features::of(&[Frecipe])),
    ("-mdiv32", Features::of(&[Div32])),
    ("-mlam-bh", Features::of(&[LamBh])),
    ("-mlamcas", Features::of(&[Lamcas])),
    ("-mld-seq-sa", Features::of(&[LdSeqSa])),
    ("-mscq", Features::of(&[Scq])),
    ("-mno-strict-align", Features::of(&[Ual])),
    ("-munaligned-access", Features::of(&[Ual])),
];

impl Features {
    /// What one flag switches on. It is empty for a flag that has nothing to do with features.
    pub fn enabled_by(flag: &str) -> Self {
        ENABLING_FLAGS.iter().find(|(name, _)| *name == flag).map_or(Self::NONE, |&(_, features)| features)
    }

    /// What a command line lets the compiler use. Unaligned access is the only feature that is on by default.
    pub fn of_flags(argv: &[&str]) -> Self {
        let is_on = |&feature: &Feature| match feature.deciding_flag(argv) {
            Some(flag) if feature == Ual && flag.starts_with("-march=") => true,
            Some(flag) => Self::enabled_by(flag).has(feature),
            None => feature == Ual,
        };
        Feature::ALL.into_iter().filter(is_on).collect()
    }
}

impl Feature {
    /// The flag of a command line that settles whether this feature is used. A flag of the feature's own wins over
    /// `-march`, in either order.
    pub fn deciding_flag<'a>(self, argv: &[&'a str]) -> Option<&'a str> {
        let is_arch = |flag: &&str| flag.starts_with("-march=");
        let is_own = |flag: &&str| {
            !is_arch(flag) && (Features::enabled_by(flag).has(self) || self.is_disabled_by(flag))
        };
        argv.iter().copied().rfind(is_own).or_else(|| argv.iter().copied().rfind(is_arch))
    }

    fn is_disabled_by(self, flag: &str) -> bool {
        match flag {
            "-mno-lsx" | "-msimd=none" => LSX_AND_LASX.has(self),
            "-msimd=lsx" => self == Lasx,
            "-mstrict-align" | "-mno-unaligned-access" => self == Ual,
            _ => flag.strip_prefix("-mno-") == Some(self.name()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PROFILES;

    #[test]
    fn each_profiles_flags_give_its_features() {
        for profile in &PROFILES {
            assert_eq!(Features::of_flags(profile.flags), profile.features, "{}", profile.name);
        }
    }

    #[test]
    fn a_features_own_flag_wins_over_the_architecture() {
        assert!(Features::of_flags(&["-march=la464", "-mlsx"]).has(Lasx));
        assert!(!Features::of_flags(&["-mno-div32", "-march=la664"]).has(Div32));
        assert_eq!(Div32.deciding_flag(&["-mno-div32", "-mdiv32", "-march=la464"]), Some("-mdiv32"));
        assert_eq!(Div32.deciding_flag(&["-march=la664", "-O2", "-march=native"]), Some("-march=native"));
    }
}
