//! The stages of an AMD GPU, up to where a library takes over.

mod access;
pub mod kfd;
mod pci;
pub mod topology;

use loongsmith_base::Result;

use crate::{report::Stages, settings::Hardware, view::SystemView};

pub fn examine(stages: &mut Stages, system: &SystemView, built_for: Option<&kfd::BuiltFor>) -> Result<()> {
    let [pci, kfd, access] = Hardware::Amdgpu.stages();
    stages.run(pci, || pci::examine(system))?;
    stages.run(kfd, || kfd::examine(system, built_for))?;
    stages.run(access, || access::examine(system))
}

/// Reads what each stage reads, whatever the others find.
pub fn read_all(system: &SystemView) -> Result<()> {
    pci::examine(system)?;
    kfd::examine(system, None)?;
    access::examine(system).map(drop)
}
