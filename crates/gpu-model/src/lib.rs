//! A software Radeon Pro WX 3200 and its kernel driver, under LoongArch programs that run unchanged.

// `preload` is set only when `card` becomes the LoongArch library.
#![allow(unexpected_cfgs)]

pub mod card;
mod library;
mod listing;
mod simulation;
mod tree;

pub use card::fault::{Fault, Faults};
pub use listing::compare_with_listing;
pub use simulation::{Gpu, Simulation};
