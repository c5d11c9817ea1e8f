//! Tests of the real binary.
#![allow(clippy::unwrap_used)]

mod audit;
mod audit_inputs;
mod audit_rules;
mod audit_support;
mod bazel;
mod belongings;
mod build;
mod cargo;
mod checks;
mod confinement;
mod cpu;
mod doctor;
mod doctor_offload;
mod doctor_support;
mod drivers;
mod editing;
mod environment;
mod go;
mod hosts;
mod init;
mod inputs;
mod interruption;
mod launchers;
mod machines;
mod project;
mod release;
mod sources;
mod ssh;
mod staleness;
mod support;
mod tensorflow;
mod terminal;
mod tutorial;
mod vm;
mod wheels;
