//! Speed, measured against a peer in the same run. Each module prints its own figures.

mod audit;
mod build;
mod cache;
mod emulator;
mod exec;
mod scan;
mod scan_accuracy;
mod vectors;
mod vm;
mod wheel;
mod wheelhouse;

use crate::Task;

pub const BENCHMARKS: &[(&str, Task)] = &[
    ("audit", audit::run),
    ("audit-wheel", wheel::run),
    ("build", build::run),
    ("cache", cache::run),
    ("emulator", emulator::run),
    ("exec", exec::run),
    ("wheels", wheelhouse::run),
    ("scan", scan::tree),
    ("scan-growth", scan::growth),
    ("explain", scan::log),
    ("scan-accuracy", scan_accuracy::run),
    ("eigen", vectors::eigen),
    ("openblas", vectors::blas),
    ("tflite", vectors::lite),
    ("tensorflow-core", vectors::tensorflow),
    ("vm", vm::run),
];
