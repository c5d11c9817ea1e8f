//! LoongArch as data: features, profiles, CPU models and instruction decoding. Nothing here does I/O.

mod cpu;
mod decode;
mod feature;
mod model;
mod profile;
mod world;

pub use cpu::Cpu;
pub use decode::Opcode;
pub use feature::{Feature, Features};
pub use model::{MODELS, Model};
pub use profile::{PROFILES, Profile, RELEASE_FLAGS};
pub use world::World;
