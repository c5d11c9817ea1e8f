//! Releases: writing one with its records, and checking one.

mod claims;
mod contents;
mod here;
mod libraries;
mod licences;
mod manifest;
mod rebuild;
mod records;
mod sbom;
mod sums;
mod verification;
mod verify;
mod wheels;
mod write;

pub use here::System;
pub use manifest::{Manifest, Release};
pub use verification::Verification;
pub use verify::verify;
pub use write::check_destination;
