//! Releases: writing one with its records, and checking one against them.
//!
//! This crate exists for the `loongsmith` command, and its items follow that command's needs.

mod checksums;
mod claims;
mod contents;
mod destination;
mod here;
mod libraries;
mod manifest;
mod package;
mod rebuild;
mod records;
mod sbom;
mod verification;
mod verify;
mod wheels;
mod write;

pub use destination::Destination;
pub use here::System;
pub use manifest::{MAX_SIZE as MAX_MANIFEST_SIZE, Manifest, PackageFormat, PackageRecord, Release};
pub use package::Packaging;
pub use verification::Verification;
pub use verify::verify;
pub use write::{Extras, write};
