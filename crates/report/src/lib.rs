//! Findings and their renderers.

mod escape;

pub use escape::printable;
