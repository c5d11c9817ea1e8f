//! A release's artifacts as the target installs them: a .deb, an .rpm, an OCI image or a tarball.

mod check;
mod deb;
mod job;
mod libraries;
mod oci;
mod packaging;
mod payload;
mod rpm;

pub use self::{check::check, packaging::Packaging};
