//! What the loader reads in a linked file: the dynamic symbols and the relocations.

use std::ops::Range;

use loongsmith_elf::Error;
use object::{
    LittleEndian as Le,
    elf::{self, Rela64, Sym64},
    read::elf::{SectionHeader, Sym},
};
use rustc_hash::FxHashMap;

use crate::{
    binary::{Addressing, Name},
    image::{Image, Import, Root, Slot},
};

const DT_RELRSZ: u32 = 35;
const DT_RELR: u32 = 36;

impl<'a> Image<'a> {
    /// Whether it is an executable, whose exports are not there to be called by anyone.
    pub fn is_program(&self) -> bool {
        self.elf.addressing == Addressing::Fixed || self.elf.dynamic.is_pie
    }

    /// Straight from the dynamic symbols. Damage is left for a full load to report.
    pub fn exported_functions(&self) -> impl Iterator<Item = u64> {
        let symbols = self.elf.array::<Sym64<Le>>(
            self.elf.tag(elf::DT_SYMTAB).unwrap_or(0),
            self.elf.dynamic_symbol_count().unwrap_or(0),
        );
        let exported =
            |it: &&Sym64<Le>| it.st_type() == elf::STT_FUNC && !it.is_undefined(Le) && !it.is_local();
        symbols.unwrap_or_default().iter().filter(exported).map(|symbol| symbol.st_value(Le))
    }

    pub(super) fn read_dynamic(&mut self) -> Result<(), Error> {
        let relocations = self.relocations()?;
        let named = relocations.iter().flat_map(|table| *table).map(|it| it.r_sym(Le, false) as usize);
        let count = named
            .max()
            .filter(|&last| last > 0)
            .map_or(0, |last| last + 1)
            .max(self.elf.dynamic_symbol_count()?);
        let symbols: &[Sym64<Le>] = self.elf.array(self.elf.tag(elf::DT_SYMTAB).unwrap_or(0), count)?;
        let strings = self.elf.tag(elf::DT_STRTAB).map_or(&[][..], |address| self.file_bytes_from(address));
        let needs = self.elf.file.dynamic.version_needs.iter();
        let needed: FxHashMap<_, _> = needs.map(|need| (need.index, need.version.as_bytes())).collect();
        let versions: &[object::U16<Le>] =
            self.elf.tag(elf::DT_VERSYM).map_or(Ok(&[][..]), |at| self.elf.array(at, count))?;

        let mut addresses = vec![0; symbols.len()];
        for (index, symbol) in symbols.iter().enumerate().skip(1) {
            let name = Name::at(strings, symbol.st_name(Le));
            if symbol.is_undefined(Le) {
                let version = versions.get(index).and_then(|it| needed.get(&(it.get(Le) & 0x7fff)));
                let import = Import { name: name.whole(), version: version.copied().unwrap_or_default() };
                addresses[index] = self.add_import(import);
            } else if !symbol.is_absolute(Le) {
                addresses[index] = symbol.st_value(Le);
                self.add_symbol(symbol, symbol.st_value(Le), name, !symbol.is_local());
            }
        }
        for (tag, root) in [(elf::DT_INIT, Root::Constructor), (elf::DT_FINI, Root::Destructor)] {
            self.roots.extend(self.elf.tag(tag).map(|address| (root, address)));
        }
        for relocation in relocations.into_iter().flatten() {
            let index = relocation.r_sym(Le, false) as usize;
            let indirect = symbols
                .get(index)
                .is_some_and(|it| it.st_type() == elf::STT_GNU_IFUNC && !it.is_undefined(Le));
            self.relocate(relocation, addresses.get(index).copied().unwrap_or(0), indirect);
        }
        self.read_packed_relocations()
    }

    fn relocate(&mut self, relocation: &Rela64<Le>, symbol: u64, indirect: bool) {
        let (address, kind) = (relocation.r_offset.get(Le), relocation.r_type(Le, false));
        let target = symbol.wrapping_add_signed(relocation.r_addend.get(Le));
        match kind {
            elf::R_LARCH_NONE => return,
            elf::R_LARCH_RELATIVE | elf::R_LARCH_64 | elf::R_LARCH_JUMP_SLOT if !indirect => {
                return self.slots.push(Slot { address, target, in_got: kind == elf::R_LARCH_JUMP_SLOT });
            }
            elf::R_LARCH_IRELATIVE | elf::R_LARCH_64 | elf::R_LARCH_JUMP_SLOT => {
                self.roots.push((Root::Resolver, target));
            }
            // The kinds for thread-local storage.
            6..=11 | 13 | 14 => {}
            _ => self.unresolved = true,
        }
        self.filled.push(address);
    }

    fn relocations(&self) -> Result<Vec<&'a [Rela64<Le>]>, Error> {
        let table =
            |address: u64, size: u64| self.elf.array(address, size as usize / size_of::<Rela64<Le>>());
        if self.elf.segment(elf::PT_DYNAMIC).is_some() {
            let tags = [(elf::DT_RELA, elf::DT_RELASZ), (elf::DT_JMPREL, elf::DT_PLTRELSZ)].into_iter();
            return tags
                .filter_map(|(start, size)| Some(table(self.elf.tag(start)?, self.elf.tag(size)?)))
                .collect();
        }
        // A static program applies its own, from the one table that the linker leaves in it.
        let loaded = |it: &&loongsmith_elf::Section| it.sh_type(Le) == elf::SHT_RELA && it.sh_addr(Le) != 0;
        self.elf
            .sections
            .iter()
            .filter(loaded)
            .take(2)
            .map(|it| table(it.sh_addr(Le), it.sh_size(Le)))
            .collect()
    }

    fn read_packed_relocations(&mut self) -> Result<(), Error> {
        let (Some(start), Some(size)) = (self.elf.tag(DT_RELR), self.elf.tag(DT_RELRSZ)) else {
            return Ok(());
        };
        let mut next = 0u64;
        for entry in
            self.elf.array::<object::U64<Le>>(start, size as usize / 8)?.iter().map(|entry| entry.get(Le))
        {
            // An even entry is an address; an odd one is a bitmap of the 63 doublewords that follow.
            let (first, bitmap, len) = if entry & 1 == 0 { (entry, 1, 1) } else { (next, entry >> 1, 63) };
            for address in
                (0..len).filter(|bit| bitmap >> bit & 1 == 1).map(|bit| first.wrapping_add(bit * 8))
            {
                let has_room = self.slots.len() < self.bytes.len() / 4;
                let (Some(target), true) = (self.bytes_from(address).first_chunk(), has_room) else {
                    return Err(Error::damaged("a relocation lies outside the file's data"));
                };
                self.slots.push(Slot { address, target: u64::from_le_bytes(*target), in_got: false });
            }
            next = first.wrapping_add(len * 8);
        }
        Ok(())
    }

    /// The arrays of functions that the loader calls.
    pub(super) fn arrays(&self) -> Vec<(Root, Range<u64>)> {
        let arrays = [
            (Root::Constructor, elf::DT_PREINIT_ARRAY, elf::DT_PREINIT_ARRAYSZ),
            (Root::Constructor, elf::DT_INIT_ARRAY, elf::DT_INIT_ARRAYSZ),
            (Root::Destructor, elf::DT_FINI_ARRAY, elf::DT_FINI_ARRAYSZ),
        ];
        let range =
            |start, size| Some(self.elf.tag(start)?..self.elf.tag(start)?.checked_add(self.elf.tag(size)?)?);
        arrays.into_iter().filter_map(|(root, start, size)| Some((root, range(start, size)?))).collect()
    }

    /// In the order in which they run.
    pub fn constructors(&self) -> Vec<u64> {
        let arrays = self.arrays().into_iter().filter(|(root, _)| *root == Root::Constructor);
        let listed = arrays.flat_map(|(_, array)| self.slots_in(array)).map(|slot| slot.target);
        self.elf.tag(elf::DT_INIT).into_iter().chain(listed).collect()
    }

    pub(crate) fn file_bytes_from(&self, address: u64) -> &'a [u8] {
        self.file_range_from(address).and_then(|range| self.elf.bytes.get(range)).unwrap_or_default()
    }
}
