//! AMDGPU images: the containers that clang embeds them in, and what each says of itself.

mod bundle;
mod bytes;
mod code_object;
pub mod image;
pub mod inventory;
mod offload;
mod processors;

use loongsmith_elf::Elf;
use object::{LittleEndian as Le, read::elf::SectionHeader};

use crate::{gpu::inventory::Inventory, input::error::ReadError};

/// The images in the sections of a host file.
pub fn inventory(elf: &Elf) -> Result<Inventory, ReadError> {
    let mut inventory = Inventory::default();
    if elf.sections.is_empty() {
        offload::search(elf.bytes, &mut inventory);
    }
    for section in elf.sections.iter() {
        let name = elf.sections.section_name(Le, section).unwrap_or_default();
        let read = match name {
            b".llvm.offloading" | b".llvm.offloading.relocatable" => offload::read,
            b".hip_fatbin" => bundle::read,
            _ => continue,
        };
        inventory.section = Some(String::from_utf8_lossy(name).into_owned());
        let result = read(section.data(Le, elf.bytes)?, &mut inventory);
        inventory.record(result);
        if inventory.is_full() {
            break;
        }
    }
    Ok(inventory)
}
