//! The optional parts of the architecture, and sets of them.

use std::{fmt, str::FromStr};

use loongsmith_report::UnknownName;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Something that one LoongArch64 CPU has and another lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Feature {
    /// 128-bit vectors.
    Lsx,
    /// 256-bit vectors.
    Lasx,
    /// Approximate reciprocals and reciprocal square roots.
    Frecipe,
    /// Atomic swap and add of bytes and halfwords.
    LamBh,
    /// Atomic compare-and-swap.
    Lamcas,
    /// `llacq` and `screl`.
    LlacqScrel,
    /// `sc.q`.
    Scq,
    /// Binary translation.
    Lbt,
    /// Virtualisation.
    Lvz,
    /// 32-bit division that ignores the upper halves of its operands.
    Div32,
    /// Loads of one address stay in order without a barrier.
    LdSeqSa,
    /// Unaligned access in hardware.
    Ual,
}

impl Feature {
    pub const ALL: [Self; 12] = [
        Self::Lsx,
        Self::Lasx,
        Self::Frecipe,
        Self::LamBh,
        Self::Lamcas,
        Self::LlacqScrel,
        Self::Scq,
        Self::Lbt,
        Self::Lvz,
        Self::Div32,
        Self::LdSeqSa,
        Self::Ual,
    ];

    /// The spelling in options and in JSON.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Lsx => "lsx",
            Self::Lasx => "lasx",
            Self::Frecipe => "frecipe",
            Self::LamBh => "lam-bh",
            Self::Lamcas => "lamcas",
            Self::LlacqScrel => "llacq-screl",
            Self::Scq => "scq",
            Self::Lbt => "lbt",
            Self::Lvz => "lvz",
            Self::Div32 => "div32",
            Self::LdSeqSa => "ld-seq-sa",
            Self::Ual => "ual",
        }
    }

    /// Its bits in `getauxval(AT_HWCAP)`, as in Linux's `asm/hwcap.h`; 0 if it has none.
    pub const fn hwcap_bits(self) -> u64 {
        match self {
            Self::Ual => 1 << 2,
            Self::Lsx => 1 << 4,
            Self::Lasx => 1 << 5,
            Self::Lvz => 1 << 9,
            Self::Lbt => 7 << 10,
            Self::Scq => 1 << 15,
            Self::LamBh => 1 << 16,
            Self::Frecipe | Self::Lamcas | Self::LlacqScrel | Self::Div32 | Self::LdSeqSa => 0,
        }
    }

    /// Its bits in word 2 of `cpucfg`; 0 if that word does not have it.
    pub const fn cpucfg2_bits(self) -> u64 {
        match self {
            Self::Lsx => 1 << 6,
            Self::Lasx => 1 << 7,
            Self::Lvz => 1 << 10,
            Self::Lbt => 7 << 18,
            Self::Frecipe => 1 << 25,
            Self::Div32 => 1 << 26,
            Self::LamBh => 1 << 27,
            Self::Lamcas => 1 << 28,
            Self::LlacqScrel => 1 << 29,
            Self::Scq => 1 << 30,
            Self::LdSeqSa | Self::Ual => 0,
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Feature {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let plain = name.to_ascii_lowercase().replace(['_', '/'], "-");
        Self::ALL
            .into_iter()
            .find(|feature| feature.name() == plain)
            .ok_or_else(|| UnknownName::new("feature", name, Self::ALL))
    }
}

impl Serialize for Feature {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Feature {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// A set of features. In JSON it is a list of names.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Features(u16);

impl Features {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self::of(&Feature::ALL);
    /// What version 1.1 of the architecture adds.
    pub const V1_1: Self = {
        use Feature::*;
        Self::of(&[Frecipe, LamBh, Lamcas, LlacqScrel, Scq, Div32, LdSeqSa])
    };
    /// The features that have instructions of their own. Machine code does not show the others.
    pub const ENCODED: Self = Self::ALL.without(Self::of(&[Feature::Div32, Feature::LdSeqSa, Feature::Ual]));

    pub const fn of(features: &[Feature]) -> Self {
        let (mut bits, mut i) = (0, 0);
        while i < features.len() {
            bits |= 1 << features[i] as u16;
            i += 1;
        }
        Self(bits)
    }

    pub const fn has(self, feature: Feature) -> bool {
        self.0 & (1 << feature as u16) != 0
    }

    pub const fn includes(self, other: Self) -> bool {
        other.without(self).is_empty()
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub const fn common(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.into_iter().filter(move |&feature| self.has(feature))
    }
}

impl From<Feature> for Features {
    fn from(feature: Feature) -> Self {
        Self::of(&[feature])
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        features.into_iter().fold(Self::NONE, |set, feature| set.with(feature.into()))
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.iter().map(Feature::name).collect();
        f.pad(&if names.is_empty() { "none".to_owned() } else { names.join(", ") })
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl Serialize for Features {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Features {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Vec::<Feature>::deserialize(deserializer)?.into_iter().collect())
    }
}
