//! Python on the target: finding its interpreter, judging wheels, and installing them for checks and `run`.
//!
//! The interpreter is a port like any other. The engine knows it by its `bin/python3`, and expects pip among its packages.

pub(crate) mod environment;
pub mod interpreter;
pub mod wheels;

pub use environment::{unmet_requirements, wheels_in};
