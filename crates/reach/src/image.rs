//! A file as the loader would lay it out: memory, the pointers in it, imports, and the ways in.

mod dynamic;
pub mod object_file;
mod symbols;

use std::{borrow::Cow, ops::Range};

use loongsmith_elf::Error;
use object::{
    LittleEndian as Le, elf,
    read::elf::{ProgramHeader, SectionHeader},
};

use crate::{
    binary::{Addressing, Binary, Name},
    insn::Insn,
    ranges::containing,
};

/// A stretch of memory. Past `file_size` it holds zeros.
#[derive(Debug, Clone)]
pub struct Region {
    pub range: Range<u64>,
    offset: usize,
    file_size: u64,
    pub writable: bool,
}

/// A section, or a segment where the file has no sections.
#[derive(Debug, Clone)]
pub struct Part<'a> {
    pub name: &'a [u8],
    pub range: Range<u64>,
}

/// A pointer in the file's data. Packed, since a browser has a million of them.
#[derive(Debug, Clone, Copy)]
#[repr(Rust, packed)]
pub struct Slot {
    pub address: u64,
    pub target: u64,
    /// It is an entry of the global offset table, which only code that names the entry reads.
    pub in_got: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Import<'a> {
    pub name: &'a [u8],
    pub version: &'a [u8],
}

/// Why something outside the file runs or reads an address in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Entry,
    Constructor,
    Destructor,
    Resolver,
    Export,
    /// A symbol of a relocatable object that only the other objects of the same link can use.
    Hidden,
}

pub struct Image<'a> {
    pub elf: Binary<'a>,
    /// The file; for a relocatable object, a copy with the relocations applied.
    bytes: Cow<'a, [u8]>,
    /// Each of these is sorted by address.
    regions: Vec<Region>,
    pub parts: Vec<Part<'a>>,
    pub slots: Vec<Slot>,
    pub functions: Vec<Symbol<'a>>,
    pub objects: Vec<Symbol<'a>>,
    pub roots: Vec<(Root, u64)>,
    pub exports: Vec<Symbol<'a>>,
    /// Imports get made-up addresses, `import_step` apart.
    imports: Vec<Import<'a>>,
    import_base: u64,
    import_step: u64,
    /// Memory that the loader fills with something other than a known address.
    filled: Vec<u64>,
    /// Memory that is read-only once the loader is done.
    relro: Range<u64>,
    /// Read-only memory with neither code nor pointers, such as strings.
    plain: Vec<Range<u64>>,
    /// No entry of the procedure linkage table lies outside this.
    stubs: Range<u64>,
    /// It has relocations that change its code in ways that were not worked out.
    pub unresolved: bool,
}

impl<'a> Image<'a> {
    pub fn load(elf: &Binary<'a>) -> Result<Self, Error> {
        let mut image = Self::bare(elf);
        image.read_symbols()?;
        if elf.addressing == Addressing::Object {
            image.link_object()?;
        } else {
            image.read_dynamic()?;
            image.find_fixed_pointers();
        }
        if image.slots.iter().any(|slot| slot.address >= loongsmith_elf::ADDRESS_SPACE) {
            return Err(Error::damaged("a relocation lies outside the address space"));
        }
        image.settle();
        (image.plain, image.stubs) = (image.find_plain(), image.find_stubs());
        Ok(image)
    }

    /// A linked file's memory, without its relocations and symbols.
    pub fn bare(elf: &Binary<'a>) -> Self {
        let regions: Vec<_> = (elf.loads.iter())
            .filter(|load| load.p_memsz(Le) > 0)
            .map(|load| Region {
                range: load.p_vaddr(Le)..load.p_vaddr(Le) + load.p_memsz(Le),
                offset: load.p_offset(Le) as usize,
                file_size: load.p_filesz(Le),
                writable: load.p_flags(Le) & elf::PF_W != 0,
            })
            .collect();
        let relro = elf.segment(elf::PT_GNU_RELRO);
        let mut image = Self {
            elf: elf.clone(),
            bytes: Cow::Borrowed(elf.bytes),
            import_base: 1 << 50,
            import_step: 1 << 20,
            relro: relro.map_or(0..0, |it| it.p_vaddr(Le)..it.p_vaddr(Le).saturating_add(it.p_memsz(Le))),
            regions,
            parts: Vec::new(),
            slots: Vec::new(),
            functions: Vec::new(),
            objects: Vec::new(),
            roots: Vec::new(),
            exports: Vec::new(),
            imports: Vec::new(),
            filled: Vec::new(),
            plain: Vec::new(),
            stubs: 0..u64::MAX,
            unresolved: false,
        };
        if elf.addressing != Addressing::Object {
            image.find_parts();
            if elf.entry != 0 && elf.span_at(elf.entry).is_some() {
                image.roots.push((Root::Entry, elf.entry));
            }
        }
        image
    }

    fn find_parts(&mut self) {
        let flags = |section: &loongsmith_elf::Section| section.sh_flags(Le) as u32;
        let loaded = self
            .elf
            .sections
            .iter()
            .filter(|it| flags(it) & (elf::SHF_ALLOC | elf::SHF_TLS) == elf::SHF_ALLOC);
        self.parts = (loaded.filter(|section| section.sh_size(Le) > 0))
            .map(|section| Part {
                name: self.elf.section_name(section),
                range: section.sh_addr(Le)..section.sh_addr(Le).saturating_add(section.sh_size(Le)),
            })
            .collect();
        self.parts.sort_by_key(|part| part.range.start);
        if self.elf.by_segments || !self.parts.is_sorted_by(|a, b| a.range.end <= b.range.start) {
            self.parts.clear();
        }
    }

    /// In an executable with fixed addresses, every doubleword that could be a pointer counts as one.
    fn find_fixed_pointers(&mut self) {
        const TABLES: [&[u8]; 7] =
            [b".gopclntab", b".dynsym", b".dynamic", b".rela", b".eh_frame", b".got.plt", b".go.module"];
        if self.elf.addressing != Addressing::Fixed {
            return;
        }
        let extent = self.regions.first().map_or(0, |it| it.range.start)
            ..self.regions.last().map_or(0, |it| it.range.end);
        // A packed structure can hold a pointer anywhere. At low addresses too many numbers would look like one.
        let step = if extent.start >> 32 == 0 { 8 } else { 1 };
        let mut found = Vec::new();
        for region in &self.regions {
            let start = region.range.start.next_multiple_of(step as u64);
            let headers = if region.offset == 0 { self.elf.headers_size() } else { 0 };
            let bytes = self.bytes_from(start);
            for offset in (headers.next_multiple_of(8)..bytes.len().saturating_sub(7)).step_by(step) {
                let target = bytes[offset..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
                if extent.contains(&target) {
                    found.push(Slot { address: start + offset as u64, target, in_got: false });
                }
            }
        }
        found.retain(|slot| {
            let name = self.part_at(slot.address).map_or(&[][..], |part| part.name);
            self.region_at(slot.target).is_some() && !TABLES.iter().any(|table| name.starts_with(table))
        });
        self.slots.append(&mut found);
    }

    fn settle(&mut self) {
        // The sort is stable, so a relocation wins over what the file holds in its place.
        self.slots.sort_by_key(|slot| slot.address);
        self.slots.dedup_by_key(|slot| slot.address);
        self.filled.sort_unstable();
        let mut slots = std::mem::take(&mut self.slots);
        slots.retain(|slot| self.filled.binary_search(&{ slot.address }).is_err());
        for slot in &mut slots {
            match self.part_at(slot.address).map_or(&[][..], |part| part.name) {
                b".got" | b".got.plt" => slot.in_got = true,
                name => self.roots.extend(root_by_section(name).map(|root| (root, slot.target))),
            }
        }
        self.slots = slots;
        for (root, array) in self.arrays() {
            let targets: Vec<_> = self.slots_in(array).iter().map(|slot| (root, slot.target)).collect();
            self.roots.extend(targets);
        }
        self.roots.sort_unstable();
        self.roots.dedup();
        dedup_symbols(&mut self.functions);
        dedup_symbols(&mut self.objects);
    }

    fn find_plain(&self) -> Vec<Range<u64>> {
        let mut plain = Vec::new();
        let regions = self.regions.iter().filter(|region| !region.writable).map(|region| &region.range);
        for &Range { mut start, end } in regions.filter(|&range| self.slots_in(range.clone()).is_empty()) {
            let spans = &self.elf.code[self.elf.code.partition_point(|span| span.end() <= start)..];
            for span in spans.iter().take_while(|span| span.address < end) {
                plain.push(start..span.address);
                start = span.end();
            }
            plain.push(start..end);
        }
        plain.retain(|range| !range.is_empty());
        plain
    }

    fn find_stubs(&self) -> Range<u64> {
        /// `jirl` through `$t3`, without its link register.
        const JUMP: u32 = 0x4c00_01e0;
        const BLOCK: usize = 64;
        let is_jump = |word: &[u8; 4]| u32::from_le_bytes(*word) & !31 == JUMP;
        let mut stubs = self.elf.code.iter().flat_map(|span| {
            let blocks = (span.address..).step_by(4 * BLOCK).zip(self.words_from(span.address).chunks(BLOCK));
            let blocks =
                blocks.filter(|(_, block)| block.iter().fold(false, |any, word| any | is_jump(word)));
            let words = blocks.flat_map(|(address, block)| (address..).step_by(4).zip(block));
            let starts = words.filter(|(_, word)| is_jump(word)).map(|(pc, _)| pc.wrapping_sub(8));
            starts.filter(|&start| self.stub_slot(start).is_some())
        });
        stubs.next().map_or(0..0, |first| first..stubs.last().unwrap_or(first) + 4)
    }

    #[inline]
    pub fn is_plain(&self, start: u64, len: u64) -> bool {
        containing(&self.plain, start, Range::clone).is_some_and(|plain| len <= plain.end - start)
    }

    pub fn region_at(&self, address: u64) -> Option<&Region> {
        containing(&self.regions, address, |region| region.range.clone())
    }

    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    pub fn part_at(&self, address: u64) -> Option<&Part<'a>> {
        containing(&self.parts, address, |part| part.range.clone())
    }

    /// The section around an address, or else the segment.
    pub fn surroundings(&self, address: u64) -> Range<u64> {
        let part = self.part_at(address).map(|part| &part.range);
        part.or(self.region_at(address).map(|region| &region.range)).cloned().unwrap_or(address..address)
    }

    /// The file's bytes from an address to the end of its region.
    pub fn bytes_from(&self, address: u64) -> &[u8] {
        self.file_range_from(address).and_then(|range| self.bytes.get(range)).unwrap_or_default()
    }

    fn file_range_from(&self, address: u64) -> Option<Range<usize>> {
        let region = self.region_at(address)?;
        let skip = address - region.range.start;
        (skip < region.file_size)
            .then(|| region.offset + skip as usize..region.offset + region.file_size as usize)
    }

    /// The number that memory holds at first, unless the loader puts an address there.
    pub fn number_at(&self, address: u64, width: u8) -> Option<u64> {
        let touching = address.saturating_sub(7)..address.saturating_add(width.into());
        let next_filled = self.filled.get(self.filled.partition_point(|&at| at < touching.start));
        if next_filled.is_some_and(|at| touching.contains(at))
            || self.elf.addressing != Addressing::Fixed && !self.slots_in(touching).is_empty()
        {
            return None;
        }
        self.region_at(address)?;
        let bytes = self.bytes_from(address).iter().take(width.into());
        Some(bytes.rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// The indexes in `slots` of those that start in `range`.
    pub fn slot_indexes(&self, range: Range<u64>) -> Range<usize> {
        let first = self.slots.partition_point(|slot| slot.address < range.start);
        first..first + self.slots[first..].partition_point(|slot| slot.address < range.end)
    }

    pub fn slots_in(&self, range: Range<u64>) -> &[Slot] {
        &self.slots[self.slot_indexes(range)]
    }

    pub fn slot_at(&self, address: u64) -> Option<&Slot> {
        self.slots.binary_search_by_key(&address, |slot| slot.address).ok().map(|index| &self.slots[index])
    }

    /// Whether the program cannot change this memory. Start-up code writes numbers into the part that becomes
    /// read-only, so there only the pointers count.
    pub fn is_constant(&self, address: u64) -> bool {
        let fixed_pointer = |slot: &Slot| {
            slot.in_got
                || self.relro.contains(&address)
                || self.part_at(address).is_some_and(|part| part.name.starts_with(b".data.rel.ro"))
        };
        self.region_at(address).is_some_and(|it| !it.writable)
            || self.slot_at(address).is_some_and(fixed_pointer)
    }

    /// The import that an address belongs to, and the offset in it.
    pub fn import_at(&self, address: u64) -> Option<(&Import<'a>, u64)> {
        let distance = address.checked_sub(self.import_base)?;
        Some((self.imports.get((distance / self.import_step) as usize)?, distance % self.import_step))
    }

    /// Each import with its address.
    pub fn imports(&self) -> impl Iterator<Item = (u64, &Import<'a>)> {
        (self.import_base..).step_by(self.import_step as usize).zip(&self.imports)
    }

    fn add_import(&mut self, import: Import<'a>) -> u64 {
        self.imports.push(import);
        self.import_base + (self.imports.len() as u64 - 1) * self.import_step
    }

    /// The code from an address to the end of its span.
    #[inline]
    pub fn words_from(&self, address: u64) -> &[[u8; 4]] {
        match self.elf.span_at(address) {
            Some(span) if address.is_multiple_of(4) => {
                self.bytes[span.offset..][(address - span.address) as usize..span.size].as_chunks().0
            }
            _ => &[],
        }
    }

    /// The instructions from an address to the end of its span.
    #[inline]
    pub fn insns_from(&self, address: u64) -> impl Iterator<Item = (u64, Insn)> + use<'_> {
        self.addressed_words(address).map(|(pc, word)| (pc, Insn::decode(word, pc)))
    }

    /// Like [`Self::insns_from`], for the loops over all code. They decode in place, because copying an
    /// instruction that was just written field by field stalls the CPU.
    #[inline]
    pub fn addressed_words(&self, address: u64) -> impl Iterator<Item = (u64, u32)> + use<'_> {
        let words = self.words_from(address).iter().enumerate();
        words.map(move |(index, &word)| (address + index as u64 * 4, u32::from_le_bytes(word)))
    }

    pub fn insns_in(&self, range: Range<u64>) -> impl Iterator<Item = (u64, Insn)> + use<'_> {
        self.insns_from(range.start).take((range.end.saturating_sub(range.start) / 4) as usize)
    }

    pub fn word_at(&self, address: u64) -> Option<u32> {
        self.words_from(address).first().map(|&word| u32::from_le_bytes(word))
    }

    pub fn insn_at(&self, address: u64) -> Insn {
        self.word_at(address).map_or(Insn::Invalid, |word| Insn::decode(word, address))
    }

    /// Where a call really goes, past an entry of the procedure linkage table.
    #[inline]
    pub fn past_stub(&self, target: u64) -> u64 {
        self.stub_slot(target).and_then(|slot| self.slot_at(slot)).map_or(target, |slot| slot.target)
    }

    /// The address that an entry of the procedure linkage table loads and jumps to.
    #[inline]
    pub fn stub_slot(&self, stub: u64) -> Option<u64> {
        self.stubs.contains(&stub).then(|| self.decode_stub(stub))?
    }

    fn decode_stub(&self, stub: u64) -> Option<u64> {
        const T3: u8 = 15;
        self.word_at(stub).filter(|word| word & 0x1f == u32::from(T3))?;
        let mut insns = self.insns_from(stub).map(|(_, insn)| insn);
        let Insn::Page { rd: T3, page } = insns.next()? else { return None };
        let Insn::Load { rd: Some(T3), at, .. } = insns.next()? else { return None };
        let Insn::Indirect { base: T3, offset: 0, link } = insns.next()? else { return None };
        let slot = page.wrapping_add_signed(at.offset.into());
        let by_loader =
            self.slot_at(slot).is_some_and(|slot| slot.in_got) || self.filled.binary_search(&slot).is_ok();
        (at.base == T3 && at.index == 0 && at.width == 8 && link != crate::insn::RA && by_loader)
            .then_some(slot)
    }
}

fn root_by_section(name: &[u8]) -> Option<Root> {
    let any = |names: &[&[u8]]| names.iter().any(|prefix| name.starts_with(prefix));
    if any(&[b".init_array", b".preinit_array", b".ctors"]) {
        Some(Root::Constructor)
    } else {
        any(&[b".fini_array", b".dtors"]).then_some(Root::Destructor)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Symbol<'a> {
    pub address: u64,
    pub size: u64,
    pub name: Name<'a>,
    /// It says whether it is a function or data. Labels in assembly often do not.
    pub typed: bool,
    pub local: bool,
}

impl<'a> Symbol<'a> {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.size
    }
}

/// Sorts symbols and keeps the best of each address: typed, largest, global, with the fewest underscores.
fn dedup_symbols(symbols: &mut Vec<Symbol>) {
    symbols.sort_by_key(|it| (it.address, !it.typed, !it.size, it.local, it.name.leading_underscores()));
    symbols.dedup_by_key(|symbol| symbol.address);
}
