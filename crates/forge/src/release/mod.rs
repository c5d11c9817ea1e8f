//! Releases: writing one with its records, and checking one.

mod here;
mod licences;
mod manifest;
mod rebuild;
mod records;
mod sbom;
mod sums;
mod verify;
mod wheels;
mod write;

pub use manifest::Manifest;
pub use verify::{Release, Verification};
pub use write::check_destination;

/// The folder of all that is not an artifact, the manifest or the sums.
const RECORDS: &str = "records";
const PORTS: &str = "records/ports";
const INPUTS: &str = "records/inputs";
