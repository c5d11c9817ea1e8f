//! Where the code of an ELF file lies. Nothing here reads more than the headers.

use std::ops::{Deref, Range};

use loongsmith_elf::{ADDRESS_SPACE, Elf, Error, Header, Section};
use object::{
    LittleEndian as Le, elf,
    read::elf::{FileHeader, ProgramHeader, SectionHeader},
};

use crate::ranges::containing;

/// Where a relocatable object is imagined to be loaded, each section at its offset in the file.
pub const OBJECT_BASE: u64 = 0x1_0000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Addressing {
    /// An executable with fixed addresses, in which any number may be a pointer.
    Fixed,
    /// A shared object or a position-independent executable.
    Movable,
    Object,
}

/// A stretch of executable bytes.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub address: u64,
    pub offset: usize,
    /// A multiple of four.
    pub size: usize,
}

impl Span {
    fn range(&self) -> Range<u64> {
        self.address..self.end()
    }

    pub fn end(&self) -> u64 {
        self.address + self.size as u64
    }
}

/// A name in a string table. Its end is looked for only when needed, and only so far.
#[derive(Debug, Clone, Copy, Default)]
pub struct Name<'a>(&'a [u8]);

impl<'a> Name<'a> {
    pub fn at(table: &'a [u8], offset: u32) -> Self {
        Self(table.get(offset as usize..).unwrap_or_default())
    }

    /// Enough of it to tell it from every name that the analysis knows.
    pub fn short(self) -> &'a [u8] {
        self.at_most(128)
    }

    pub fn whole(self) -> &'a [u8] {
        self.at_most(4096)
    }

    fn at_most(self, len: usize) -> &'a [u8] {
        &self.0[..self.0.iter().take(len).take_while(|&&byte| byte != 0).count()]
    }

    pub fn starts_with(self, prefix: &[u8]) -> bool {
        self.0.starts_with(prefix)
    }

    pub fn leading_underscores(self) -> usize {
        self.0.iter().take(4).take_while(|&&byte| byte == b'_').count()
    }
}

#[derive(Clone)]
pub struct Binary<'a> {
    pub file: &'a Elf<'a>,
    pub addressing: Addressing,
    pub entry: u64,
    section_names: &'a [u8],
    /// Sorted and disjoint.
    pub code: Vec<Span>,
    /// The code was taken from the segments, so it may include headers and constants.
    pub by_segments: bool,
}

impl<'a> Deref for Binary<'a> {
    type Target = Elf<'a>;

    fn deref(&self) -> &Elf<'a> {
        self.file
    }
}

impl<'a> Binary<'a> {
    pub fn new(file: &'a Elf<'a>) -> Result<Self, Error> {
        let Elf { header, bytes, sections, .. } = *file;
        let addressing = match header.e_type(Le) {
            elf::ET_EXEC => Addressing::Fixed,
            elf::ET_DYN => Addressing::Movable,
            _ => Addressing::Object,
        };
        let names = header.section_strings_index(Le, bytes).and_then(|index| sections.section(index));
        let section_names = names.and_then(|section| section.data(Le, bytes)).unwrap_or_default();
        let entry = header.e_entry(Le);
        let mut binary =
            Self { file, addressing, entry, section_names, code: Vec::new(), by_segments: false };
        if !file.is_debug_only() {
            binary.find_code()?;
        }
        Ok(binary)
    }

    pub fn code_size(&self) -> usize {
        self.code.iter().map(|span| span.size).sum()
    }

    /// The size of the file header and the program headers that follow it.
    pub fn headers_size(&self) -> usize {
        let follow = self.header.e_phoff(Le) == size_of::<Header>() as u64;
        size_of::<Header>() + if follow { size_of_val(self.segments) } else { 0 }
    }

    pub fn section_name(&self, section: &Section) -> &'a [u8] {
        Name::at(self.section_names, section.sh_name(Le)).short()
    }

    pub fn section_address(&self, section: &Section) -> u64 {
        match self.addressing {
            Addressing::Object => OBJECT_BASE.wrapping_add(section.sh_offset(Le)),
            _ => section.sh_addr(Le),
        }
    }

    #[inline]
    pub fn span_at(&self, address: u64) -> Option<&Span> {
        containing(&self.code, address, Span::range)
    }

    /// The word as the file holds it, which in a relocatable object lacks its relocation.
    pub fn word_at(&self, address: u64) -> Option<u32> {
        let span = self.span_at(address)?;
        let offset = span.offset + ((address - span.address) as usize & !3);
        Some(u32::from_le_bytes(*self.bytes[offset..].first_chunk()?))
    }

    fn find_code(&mut self) -> Result<(), Error> {
        let span = |address: u64, (offset, size): (u64, u64)| {
            let skip = address.wrapping_neg() % 4;
            let size = size.saturating_sub(skip) as usize & !3;
            (size > 0).then(|| Span {
                address: address.wrapping_add(skip),
                offset: (offset + skip) as usize,
                size,
            })
        };
        let executable = |section: &&Section| section.sh_flags(Le) & u64::from(elf::SHF_EXECINSTR) != 0;
        let sections = self.file.sections.iter().filter(executable);
        self.code = sections.filter_map(|s| span(self.section_address(s), s.file_range(Le)?)).collect();
        self.code.sort_unstable_by_key(|span| span.address);
        let disjoint = self.code.last().is_none_or(|last| last.address < ADDRESS_SPACE)
            && self.code.is_sorted_by(|a, b| a.end() <= b.address);
        if self.addressing == Addressing::Object {
            return if disjoint { Ok(()) } else { Err(Error::damaged("its code sections overlap")) };
        }

        // The loader never reads the section headers, so they count only where they agree with the segments.
        let loads = self.loads.iter().filter(|load| load.p_flags(Le) & elf::PF_X != 0);
        let segments: Vec<_> = loads.filter_map(|load| span(load.p_vaddr(Le), load.file_range(Le))).collect();
        if !(disjoint && self.sections_explain(&segments)) {
            if segments.is_empty() && !self.code.is_empty() {
                return Err(Error::damaged("its code is in no executable segment"));
            }
            (self.code, self.by_segments) = (segments, true);
        }
        Ok(())
    }

    /// Whether the code sections lie where the executable segments put them, and leave no code out.
    fn sections_explain(&self, segments: &[Span]) -> bool {
        let segment_at = |address| containing(segments, address, Span::range);
        let mapped = |span: &Span| {
            segment_at(span.address).is_some_and(|segment| {
                span.end() <= segment.end()
                    && span.offset == segment.offset + (span.address - segment.address) as usize
            })
        };
        let entry_in_code =
            self.entry == 0 || segment_at(self.entry).is_none() || self.span_at(self.entry).is_some();
        self.code.iter().all(mapped) && entry_in_code && (segments.is_empty() || !self.code.is_empty())
    }
}
