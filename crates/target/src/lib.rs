//! LoongArch as data: features, profiles, CPU models, loaders and instruction decoding. Nothing here does I/O.

mod cpu;
mod decode;
mod distribution;
mod feature;
mod flags;
mod glibc;
mod loader;
mod mips;
mod model;
mod platform;
mod profile;
mod symbols;
mod system;
mod world;

pub use cpu::Cpu;
pub use decode::Opcode;
pub use distribution::{DISTRIBUTIONS, Distribution, PackageFormat, system_named};
pub use feature::{Feature, Features};
pub use flags::ENABLING_FLAGS;
pub use glibc::{BadGlibcVersion, GlibcVersion};
pub use loader::{LIBRARY_DIRS, Libc, Loader};
pub use mips::MipsLoongson;
pub use model::{MODELS, Model};
pub use platform::Platform;
pub use profile::{PROFILES, Profile, RELEASE_FLAGS};
pub use symbols::{LibcSymbol, OldSymbol, old_world_has, old_world_symbols};
pub use system::System;
pub use world::World;
