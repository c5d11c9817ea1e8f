//! The ladder: checks a machine from the bottom up, and stops at the first layer that fails.
//!
//! Rungs that only read go through a [`System`], which may be this machine or a saved one. Rungs that run programs
//! go to a [`Site`]. The two are chosen apart, so the files that describe a device need not be those of the machine
//! that runs the probes.
//!
//! This crate exists for the `loongsmith` command, and its items follow that command's needs.

mod amdgpu;
mod capture;
mod device;
mod host;
mod installation;
mod library;
mod loader;
mod port;
mod probe;
mod report;
mod settings;
mod site;
mod system;

pub use capture::{capture, check_destination};
pub use host::{Host, examine_host};
pub use installation::Installation;
pub use port::{Subject, examine_port};
pub use report::{Report, Rung, Status, Verdict};
pub use site::Site;
pub use system::System;
