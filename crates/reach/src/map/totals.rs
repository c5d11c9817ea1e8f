//! What the passes over all functions find.

use std::collections::BTreeSet;

use crate::map::function::{FunctionId, Ref};

#[derive(Default)]
pub struct References {
    /// Sorted by target, then by origin. It leaves out those to strings and other constants, which lead nowhere.
    pub all: Vec<Ref>,
    /// The functions that execute `cpucfg`.
    pub run_cpucfg: Vec<FunctionId>,
    /// Those that make the system call that installs a signal handler.
    pub set_handlers: Vec<FunctionId>,
    /// Some code names a file that tells the CPU's features.
    pub name_cpu_files: bool,
}

/// In bytes.
#[derive(Default)]
pub struct Steps {
    /// What is added to a pointer, if that is negative or more than fits in an instruction.
    pub moves: BTreeSet<i64>,
    /// Those of them whose result is returned or passed to a function, which may then step on to a field.
    pub handed_on: BTreeSet<i64>,
    /// The offset of each store from its pointer, with its width.
    pub stores: BTreeSet<(i64, u8)>,
    /// An address of the file that a function is called with, and a number that may be the length of what lies there.
    pub spans: BTreeSet<(u64, u64)>,
}
