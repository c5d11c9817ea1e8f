//! Checks a machine in stages, from the bottom up, and stops at the first that fails.
//!
//! Stages that only read go through a [`SystemView`], which may show this machine or a saved one. Stages that run
//! programs have a runner. The two are chosen apart, so the files that describe a device need not be those of the
//! machine that runs the probes.
//!
//! This crate exists for the `loongsmith` command, and its items follow that command's needs.

mod amdgpu;
mod assumptions;
mod capture;
mod device;
mod host;
mod installation;
mod library;
mod loader;
mod locate;
mod port;
mod probe;
mod report;
mod runner;
mod settings;
mod stage;
mod view;

pub use assumptions::examine_system;
pub use capture::{capture, check_destination};
pub use host::{Host, examine_host};
pub use locate::{Place, locate};
pub use port::examine_port;
pub use report::Report;
pub use runner::Stack;
pub use view::SystemView;
