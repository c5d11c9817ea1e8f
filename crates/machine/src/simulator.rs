//! A software model of a device, which a caller can put into a machine.

use std::fmt;

use loongsmith_base::Result;

use crate::{
    kind::MachineKind,
    machine::{Machine, MachineConfig},
};

pub trait Simulator: fmt::Display + fmt::Debug {
    /// That machine, with the device in it.
    fn open(&self, on: &MachineKind, config: &MachineConfig) -> Result<Box<dyn Machine>>;

    /// Whether the device is broken on purpose, so that a result on it says nothing of the program.
    fn has_faults(&self) -> bool;
}
