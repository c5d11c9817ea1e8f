//! Links a relocatable object on its own, so that the analysis sees the same code as in a linked file.

use std::borrow::Cow;

use loongsmith_elf::{ADDRESS_SPACE, Error, Section, Symbols};
use object::{
    LittleEndian as Le, SectionIndex, SymbolIndex,
    elf::{self, Rela64},
    read::elf::{SectionHeader, Sym},
};
use rustc_hash::FxHashMap;

use crate::{
    binary::{Addressing, Binary, Name, OBJECT_BASE},
    image::{Image, Import, Part, Region, Slot},
};

/// Made-up addresses for a relocatable object. A section with content lies at its offset in the file; after the
/// file come the offset table, the imports, and everything that has no content.
pub struct Layout {
    sections: Vec<u64>,
    common: FxHashMap<SymbolIndex, u64>,
    got: u64,
    imports: u64,
    zeros: std::ops::Range<u64>,
}

/// Small enough that a `bl` still reaches a hundred thousand imports.
const IMPORT_STEP: u64 = 1024;

impl Layout {
    pub fn of(elf: &Binary) -> Result<Self, Error> {
        let (table, _) = elf.symbols()?;
        let got = (OBJECT_BASE + elf.bytes.len() as u64).next_multiple_of(0x1000);
        let imports = got + 8 * table.len() as u64;
        let start =
            imports + IMPORT_STEP * table.iter().filter(|symbol| symbol.is_undefined(Le)).count() as u64;
        let mut layout =
            Self { sections: Vec::new(), common: FxHashMap::default(), got, imports, zeros: start..start };
        if elf.addressing != Addressing::Object {
            return Ok(layout);
        }
        for (index, symbol) in table.enumerate().filter(|(_, symbol)| symbol.is_common(Le)) {
            let address = layout.reserve(symbol.st_size(Le))?;
            layout.common.insert(index, address);
        }
        for section in elf.sections.iter() {
            let address = match section.sh_type(Le) {
                _ if !is_loaded(section) => 0,
                elf::SHT_NOBITS => layout.reserve(section.sh_size(Le))?,
                _ => elf.section_address(section),
            };
            layout.sections.push(address);
        }
        Ok(layout)
    }

    fn reserve(&mut self, size: u64) -> Result<u64, Error> {
        let address = self.zeros.end.next_multiple_of(16);
        self.zeros.end = address.saturating_add(size);
        if self.zeros.end < ADDRESS_SPACE {
            Ok(address)
        } else {
            Err(Error::damaged("a section is larger than memory"))
        }
    }

    /// The address of a symbol that the object defines.
    pub fn defined(&self, table: &Symbols, index: SymbolIndex) -> Option<u64> {
        let symbol = table.symbol(index).ok()?;
        match table.symbol_section(Le, symbol, index).ok()? {
            Some(section) => Some(self.sections.get(section.0)?.wrapping_add(symbol.st_value(Le))),
            None if symbol.is_absolute(Le) => Some(symbol.st_value(Le)),
            None => self.common.get(&index).copied(),
        }
    }

    /// Applies the relocations of a section that is not loaded, such as debug data.
    pub fn relocate_unloaded(&self, elf: &Binary, section: SectionIndex, bytes: &mut [u8]) -> Option<()> {
        let (table, _) = elf.symbols().ok()?;
        let own =
            elf.sections.iter().find(|it| it.sh_type(Le) == elf::SHT_RELA && it.info_link(Le) == section)?;
        for relocation in own.data_as_array::<Rela64<Le>, _>(Le, elf.bytes).ok()? {
            let symbol = self.defined(&table, SymbolIndex(relocation.r_sym(Le, false) as usize)).unwrap_or(0);
            let place = bytes.get_mut(relocation.r_offset.get(Le) as usize..)?;
            apply(
                relocation.r_type(Le, false),
                place,
                0,
                symbol.wrapping_add_signed(relocation.r_addend.get(Le)),
            );
        }
        Some(())
    }
}

fn is_loaded(section: &Section) -> bool {
    section.sh_flags(Le) & u64::from(elf::SHF_ALLOC | elf::SHF_EXECINSTR) != 0
}

impl<'a> Image<'a> {
    pub(super) fn link_object(&mut self) -> Result<(), Error> {
        let layout = Layout::of(&self.elf)?;
        self.place_sections(&layout)?;
        (self.import_base, self.import_step) = (layout.imports, IMPORT_STEP);
        let (table, strings) = self.elf.symbols()?;
        let mut addresses = vec![0];
        for (index, symbol) in table.enumerate().skip(1) {
            let import = Import { name: Name::at(strings, symbol.st_name(Le)).short(), version: b"" };
            let defined = layout.defined(&table, index).unwrap_or(0);
            addresses.push(if symbol.is_undefined(Le) { self.add_import(import) } else { defined });
        }

        let mut bytes = self.elf.bytes.to_vec();
        let mut room = bytes.len() / size_of::<Rela64<Le>>();
        let damaged = || Error::damaged("a relocation names a symbol or a place that does not exist");
        for section in self.elf.sections.iter().filter(|section| section.sh_type(Le) == elf::SHT_RELA) {
            let target = self.elf.sections.section(section.info_link(Le))?;
            if !is_loaded(target) {
                continue;
            }
            let Some((start, size)) = target.file_range(Le) else { continue };
            let content = &mut bytes[start as usize..][..size as usize];
            let relocations: &[Rela64<Le>] = section.data_as_array(Le, self.elf.bytes)?;
            room =
                room.checked_sub(relocations.len()).ok_or_else(|| Error::damaged("its sections overlap"))?;
            for relocation in relocations {
                let (kind, index) = (relocation.r_type(Le, false), relocation.r_sym(Le, false) as usize);
                let place = content.get_mut(relocation.r_offset.get(Le) as usize..).ok_or_else(damaged)?;
                let pc = OBJECT_BASE + start + relocation.r_offset.get(Le);
                let symbol = *addresses.get(index).ok_or_else(damaged)?;
                let mut value = symbol.wrapping_add_signed(relocation.r_addend.get(Le));
                if matches!(kind, elf::R_LARCH_GOT_PC_HI20..=elf::R_LARCH_GOT64_HI12) {
                    value = layout.got + 8 * index as u64;
                    self.slots.push(Slot { address: value, target: symbol, in_got: true });
                } else if kind == elf::R_LARCH_64 {
                    self.slots.push(Slot { address: pc, target: value, in_got: false });
                } else if self.import_at(symbol).is_some() && self.elf.span_at(pc).is_none() {
                    self.filled.push(pc);
                }
                self.unresolved |= apply(kind, place, pc, value).is_none();
            }
        }
        self.bytes = Cow::Owned(bytes);
        Ok(())
    }

    fn place_sections(&mut self, layout: &Layout) -> Result<(), Error> {
        let zeros = |range| Region { range, offset: 0, file_size: 0, writable: true };
        self.regions = vec![zeros(layout.got..layout.imports), zeros(layout.zeros.clone())];
        for (section, &address) in self.elf.sections.iter().zip(&layout.sections) {
            if is_loaded(section) && section.sh_size(Le) > 0 {
                let range = address..address + section.sh_size(Le);
                self.parts.push(Part { name: self.elf.section_name(section), range: range.clone() });
                let Some((offset, file_size)) = section.file_range(Le) else { continue };
                let writable = section.sh_flags(Le) & u64::from(elf::SHF_WRITE) != 0;
                self.regions.push(Region { range, offset: offset as usize, file_size, writable });
            }
        }
        self.regions.retain(|region| !region.range.is_empty());
        self.regions.sort_by_key(|region| region.range.start);
        self.parts.sort_by_key(|part| part.range.start);
        let disjoint = self.parts.is_sorted_by(|a, b| a.range.end <= b.range.start);
        if disjoint { Ok(()) } else { Err(Error::damaged("its sections overlap")) }
    }
}

/// Writes one relocation. `None` means that the code there is now not what a linker would make.
fn apply(kind: u32, place: &mut [u8], pc: u64, value: u64) -> Option<()> {
    let distance = value.wrapping_sub(pc);
    let reaches = |bits: u32| (distance.wrapping_add(1 << (bits - 1)) >> bits == 0).then_some(distance >> 2);
    let pages = (value.wrapping_add(0x800) >> 12).wrapping_sub(pc >> 12);
    match kind {
        elf::R_LARCH_32 => update(place, 4, |_| value),
        elf::R_LARCH_64 => update(place, 8, |_| value),
        elf::R_LARCH_32_PCREL => update(place, 4, |_| distance),
        elf::R_LARCH_64_PCREL => update(place, 8, |_| distance),
        elf::R_LARCH_ADD8..=elf::R_LARCH_SUB64 => {
            let number = (kind - elf::R_LARCH_ADD8) as usize;
            let change = if number < 5 { value } else { value.wrapping_neg() };
            update(place, [1, 2, 3, 4, 8][number % 5], |old| old.wrapping_add(change))
        }
        elf::R_LARCH_ADD_ULEB128 => add_to_uleb128(place, value),
        elf::R_LARCH_SUB_ULEB128 => add_to_uleb128(place, value.wrapping_neg()),
        elf::R_LARCH_B16 => set(place, 10, 16, reaches(18)?),
        elf::R_LARCH_B21 => set(place, 10, 16, reaches(23)?).and(set(place, 0, 5, distance >> 18)),
        elf::R_LARCH_B26 => set(place, 10, 16, reaches(28)?).and(set(place, 0, 10, distance >> 18)),
        elf::R_LARCH_PCREL20_S2 => set(place, 5, 20, reaches(22)?),
        elf::R_LARCH_CALL36 => {
            set(place, 5, 20, distance.wrapping_add(0x2_0000) >> 18)?;
            set(place.get_mut(4..)?, 10, 16, distance >> 2)
        }
        elf::R_LARCH_PCALA_HI20 | elf::R_LARCH_GOT_PC_HI20 => reaches(31).and(set(place, 5, 20, pages)),
        // The older form of a medium-model call puts the low part in a `jirl`.
        elf::R_LARCH_PCALA_LO12 if place.get(3)? >> 2 == 0x13 => {
            set(place, 10, 16, ((value << 52) as i64 >> 54) as u64)
        }
        elf::R_LARCH_PCALA_LO12 | elf::R_LARCH_GOT_PC_LO12 => set(place, 10, 12, value),
        // In the extreme model the upper parts undo the sign of the low part.
        elf::R_LARCH_PCALA64_LO20 | elf::R_LARCH_GOT64_PC_LO20 => {
            set(place, 5, 20, (value >> 11 & 1).wrapping_neg())
        }
        elf::R_LARCH_PCALA64_HI12 | elf::R_LARCH_GOT64_PC_HI12 => {
            set(place, 10, 12, (value >> 11 & 1).wrapping_neg())
        }
        // An offset in thread-local storage is some number that is not known yet: `rdtime.d rd, $zero` yields one.
        elf::R_LARCH_TLS_LE_HI20..=elf::R_LARCH_TLS_GD_HI20 | 111..=119 | 121 | 124..=126 => {
            update(place, 4, |old| 0x6800 | old & 0x1f)
        }
        // Hints, unwind steps, and the rest of the sequences for thread-local storage.
        0 | 8 | 9 | 20 | 21 | 57 | 58 | 100..=102 | 104..=106 | 120 | 122 | 123 => Some(()),
        _ => None,
    }
}

fn update(place: &mut [u8], width: usize, change: impl FnOnce(u64) -> u64) -> Option<()> {
    let place = place.get_mut(..width)?;
    let old = place.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
    place.copy_from_slice(&change(old).to_le_bytes()[..width]);
    Some(())
}

/// Sets a field of an instruction.
fn set(place: &mut [u8], low: u32, len: u32, value: u64) -> Option<()> {
    let mask = ((1 << len) - 1) << low;
    update(place, 4, |old| old & !mask | value << low & mask)
}

fn add_to_uleb128(place: &mut [u8], change: u64) -> Option<()> {
    let len = place.iter().take(9).position(|byte| byte & 0x80 == 0)? + 1;
    let old = place[..len].iter().rev().fold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f));
    for (index, byte) in place[..len].iter_mut().enumerate() {
        *byte = *byte & 0x80 | (old.wrapping_add(change) >> (7 * index)) as u8 & 0x7f;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_relocated_only_within_its_reach() {
        let mut call = 0x5400_0000_u32.to_le_bytes();
        assert_eq!(apply(elf::R_LARCH_B26, &mut call, 0x10_0000, 0x40), Some(()));
        assert_eq!(
            crate::insn::Insn::decode(u32::from_le_bytes(call), 0x10_0000),
            crate::insn::Insn::Call { target: 0x40 }
        );
        assert_eq!(apply(elf::R_LARCH_B26, &mut call, 0, 128 << 20), None);
    }
}
