//! Tests of the real binary.
#![allow(clippy::unwrap_used)]

mod audit;
mod audit_inputs;
mod audit_rules;
mod audit_support;
mod cpu;
mod drivers;
mod machines;
mod ssh;
mod support;
mod vm;
