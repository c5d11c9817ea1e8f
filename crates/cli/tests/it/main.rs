//! Tests of the real binary.
#![allow(clippy::unwrap_used)]

mod cpu;
mod support;
