//! Tests of the library. `crates/cli/tests` has those of the commands.
#![allow(clippy::unwrap_used)]

mod cases;
mod compilers;
mod damage;
mod explain;
mod limits;
mod other_failures;
mod reference;
mod reports;
