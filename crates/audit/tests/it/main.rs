//! Tests of the library. Each rule is tested through the command, in the `loongsmith` crate.
#![allow(clippy::unwrap_used)]

mod damage;
mod gpu;
mod reference;
