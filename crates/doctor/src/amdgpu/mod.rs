//! The rungs of an AMD GPU, up to where a library takes over.

mod access;
mod kfd;
mod pci;
mod topology;

use crate::settings::Hardware;
use loongsmith_base::Result;

pub use self::{
    kfd::Served,
    topology::{Gpu, Topology},
};
use crate::{System, report::Climb};

pub fn climb(climb: &mut Climb, system: &System, served: Option<&Served>) -> Result<()> {
    let [pci, kfd, access] = Hardware::Amdgpu.rungs();
    climb.step(pci, || pci::examine(system))?;
    climb.step(kfd, || kfd::examine(system, served))?;
    climb.step(access, || access::examine(system))
}

/// Reads what each rung reads, whatever the others find.
pub fn survey(system: &System) -> Result<()> {
    pci::examine(system)?;
    kfd::examine(system, None)?;
    access::examine(system).map(drop)
}
