//! What a program may assume of the machine's software.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    glibc::GlibcVersion,
    loader::{Libc, Loader},
    world::World,
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum System {
    /// The first upstream glibc, and so every new-world glibc system.
    #[default]
    #[serde(rename = "glibc-2.36")]
    Glibc236,
    /// Debian's libraries, or those of the user's own new-world toolchain.
    Debian,
    Musl,
    /// Only a kernel, of either world.
    Static,
    /// A vendor's kernel and glibc 2.28.
    OldWorld,
}

impl System {
    pub const ALL: [Self; 5] = [Self::Glibc236, Self::Debian, Self::Musl, Self::Static, Self::OldWorld];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Glibc236 => "glibc-2.36",
            Self::Debian => "debian",
            Self::Musl => "musl",
            Self::Static => "static",
            Self::OldWorld => "old-world",
        }
    }

    /// The system of a record that names only its world.
    pub const fn of(world: World) -> Self {
        match world {
            World::New => Self::Debian,
            World::Old => Self::OldWorld,
        }
    }

    /// The kernel interfaces that its programs run on.
    pub const fn worlds(self) -> &'static [World] {
        match self {
            Self::Glibc236 | Self::Debian | Self::Musl => &[World::New],
            Self::Static => &[World::New, World::Old],
            Self::OldWorld => &[World::Old],
        }
    }

    /// The first of [`Self::worlds`].
    pub const fn world(self) -> World {
        self.worlds()[0]
    }

    pub const fn libc(self) -> Libc {
        match self {
            Self::Glibc236 | Self::Debian | Self::OldWorld => Libc::Glibc,
            Self::Musl | Self::Static => Libc::Musl,
        }
    }

    /// The GNU triple, from which `configure` guesses what the C library does.
    pub const fn triple(self) -> &'static str {
        match self.libc() {
            Libc::Glibc => "loongarch64-linux-gnu",
            Libc::Musl => "loongarch64-linux-musl",
        }
    }

    pub const fn loader(self) -> Option<Loader> {
        match self {
            Self::Glibc236 | Self::Debian => Some(Loader::GLIBC),
            Self::Musl => Some(Loader::MUSL),
            Self::Static => None,
            Self::OldWorld => Some(Loader::OLD_WORLD),
        }
    }

    /// The newest glibc that its programs may need. Debian's moves, and the others have none.
    pub const fn glibc(self) -> Option<GlibcVersion> {
        match self {
            Self::Glibc236 => Some(GlibcVersion::FIRST_NEW),
            Self::OldWorld => Some(GlibcVersion::LAST_OLD),
            Self::Debian | Self::Musl | Self::Static => None,
        }
    }
}

impl fmt::Display for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
