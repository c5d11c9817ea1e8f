//! What wheels say of themselves, and whether a set of them installs on a LoongArch machine.
//!
//! pip evaluates environment markers for the machine that it runs on, whatever `--platform` says. So loongsmith
//! follows requirements here, and gives pip only `--no-deps`.

mod metadata;
mod name;
mod python;
mod requirements;

pub use metadata::{Error, Wheel, headers, parse_requirement};
pub use name::{Tags, WheelName, is_distribution, sdist_version};
pub use pep508_rs::{
    MarkerTree, PackageName, Requirement, VersionOrUrl,
    pep440_rs::{Version, VersionSpecifiers},
};
pub use python::Python;
pub use requirements::{Fault, Need, Unmet, faults, needs};
