//! Tests of the real binary.
#![allow(clippy::unwrap_used)]

mod audit;
mod audit_inputs;
mod audit_rules;
mod audit_support;
mod cpu;
mod machines;
mod ssh;
mod drivers;
mod support;
mod vm;
