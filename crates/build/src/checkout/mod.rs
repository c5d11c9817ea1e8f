//! `exec`: a user's own build tool in their own checkout, with the platform's compilers and machine in place.

mod enter;
mod mirror;
mod products;

pub use enter::{Command, exec};
