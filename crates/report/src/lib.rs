//! Findings and their renderers.

mod escape;
mod problem;

pub use escape::printable;
pub use problem::{Blame, Problem};
