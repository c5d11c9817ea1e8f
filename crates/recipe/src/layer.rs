//! `[system-layer]`: a port that is part of a system's sysroot.

use std::collections::BTreeSet;

use loongsmith_target::System;
use serde::{Deserialize, Serialize};

/// The parts of a sysroot, in the order of building.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layer {
    /// The compiler's arithmetic, which needs no C library.
    Libgcc,
    /// The C library's archives, where they are built apart.
    StaticLibc,
    Libc,
    Unwinder,
    /// Those of the kernel's that the C library does not bring.
    Headers,
    #[serde(rename = "c++")]
    Cxx,
    Rust,
    Go,
}

impl Layer {
    /// What a C program needs.
    pub const C: [Self; 4] = [Self::Libgcc, Self::Libc, Self::Unwinder, Self::Headers];

    /// What the compilers need for any program in C or C++.
    pub fn whole() -> BTreeSet<Self> {
        Self::C.into_iter().chain([Self::StaticLibc, Self::Cxx]).collect()
    }

    pub fn is_libc(self) -> bool {
        matches!(self, Self::StaticLibc | Self::Libc)
    }

    /// The layers that it is built against.
    pub fn below(self) -> BTreeSet<Self> {
        [Self::Libgcc, Self::Libc, Self::Unwinder].into_iter().filter(|layer| *layer < self).collect()
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SystemLayer {
    pub part: Layer,
    pub systems: Vec<System>,
}

/// What a port compiles with GCC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Language {
    #[serde(rename = "c", alias = "C")]
    C,
    #[serde(rename = "c++", alias = "C++")]
    Cxx,
}
