//! The headers of an ELF file, checked, and where its code lies. Nothing here reads more than the headers.

use object::{
    LittleEndian as Le,
    elf::{self, FileHeader64, ProgramHeader64, SectionHeader64},
    read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable, SymbolTable},
};

use crate::Error;

pub type Header = FileHeader64<Le>;
pub type Section = SectionHeader64<Le>;
pub type Symbols<'a> = SymbolTable<'a, Header>;

/// No LoongArch CPU has more address bits, and below it sums of addresses and sizes cannot overflow.
pub const ADDRESS_LIMIT: u64 = 1 << 48;
/// Where a relocatable object is imagined to be loaded, each section at its offset in the file.
pub const OBJECT_BASE: u64 = 0x1_0000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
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
pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub kind: Kind,
    pub entry: u64,
    pub segments: &'a [ProgramHeader64<Le>],
    pub sections: SectionTable<'a, Header>,
    section_names: &'a [u8],
    /// Sorted and disjoint.
    pub code: Vec<Span>,
    /// The code was taken from the segments, so it may include headers and constants.
    pub by_segments: bool,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        if !bytes.starts_with(b"\x7fELF\x02\x01") {
            return Err(Error::Foreign);
        }
        let header = Header::parse(bytes)?;
        if header.e_machine(Le) != elf::EM_LOONGARCH {
            return Err(Error::Foreign);
        }
        let kind = match header.e_type(Le) {
            elf::ET_EXEC => Kind::Fixed,
            elf::ET_DYN => Kind::Movable,
            elf::ET_REL => Kind::Object,
            other => return Err(Error::Kind(other)),
        };
        let (segments, sections) = (header.program_headers(Le, bytes)?, header.sections(Le, bytes)?);
        let entry = header.e_entry(Le);
        let names = header.section_strings_index(Le, bytes).and_then(|index| sections.section(index));
        let section_names = names.and_then(|section| section.data(Le, bytes)).unwrap_or_default();
        let code = Vec::new();
        let mut file =
            Self { bytes, kind, entry, segments, sections, section_names, code, by_segments: false };
        file.check_extents()?;
        file.find_code()?;
        Ok(file)
    }

    pub fn loads(&self) -> impl Iterator<Item = &'a ProgramHeader64<Le>> {
        self.segments.iter().filter(|segment| segment.p_type(Le) == elf::PT_LOAD)
    }

    pub fn code_size(&self) -> usize {
        self.code.iter().map(|span| span.size).sum()
    }

    pub fn segment(&self, kind: u32) -> Option<&'a ProgramHeader64<Le>> {
        self.segments.iter().rfind(|segment| segment.p_type(Le) == kind)
    }

    /// The size of the file header and the program headers that follow it.
    pub fn headers_size(&self) -> usize {
        let follow = Header::parse(self.bytes).is_ok_and(|it| it.e_phoff(Le) == size_of::<Header>() as u64);
        size_of::<Header>() + if follow { size_of_val(self.segments) } else { 0 }
    }

    pub fn section_name(&self, section: &Section) -> &'a [u8] {
        Name::at(self.section_names, section.sh_name(Le)).short()
    }

    /// The full symbol table, which may be empty, and its strings.
    pub fn symbols(&self) -> Result<(Symbols<'a>, &'a [u8]), Error> {
        let table = self.sections.symbols(Le, self.bytes, elf::SHT_SYMTAB)?;
        if table.is_empty() {
            return Ok((table, &[]));
        }
        Ok((table, self.sections.section(table.string_section())?.data(Le, self.bytes)?))
    }

    pub fn section_address(&self, section: &Section) -> u64 {
        match self.kind {
            Kind::Object => OBJECT_BASE.wrapping_add(section.sh_offset(Le)),
            _ => section.sh_addr(Le),
        }
    }

    #[inline]
    pub fn span_at(&self, address: u64) -> Option<&Span> {
        let after = self.code.partition_point(|span| span.address <= address);
        self.code[..after].last().filter(|span| address < span.end())
    }

    /// The word as the file holds it, which in a relocatable object lacks its relocation.
    pub fn word_at(&self, address: u64) -> Option<u32> {
        let span = self.span_at(address)?;
        let offset = span.offset + ((address - span.address) as usize & !3);
        Some(u32::from_le_bytes(*self.bytes[offset..].first_chunk()?))
    }

    fn check_extents(&self) -> Result<(), Error> {
        let in_file = |(offset, size): (u64, u64)| offset.saturating_add(size) <= self.bytes.len() as u64;
        if !self.sections.iter().filter_map(|section| section.file_range(Le)).all(in_file) {
            return Err(Error::damaged("a section ends past the end of the file"));
        }
        if !self.loads().all(|load| load.p_filesz(Le) == 0 || in_file(load.file_range(Le))) {
            return Err(Error::damaged("a segment ends past the end of the file"));
        }
        let mut end = 0;
        for load in self.loads() {
            let start = load.p_vaddr(Le);
            if start < end || load.p_filesz(Le) > load.p_memsz(Le) {
                return Err(Error::damaged("its segments overlap or are out of order"));
            }
            end = start.saturating_add(load.p_memsz(Le));
        }
        // Neighbouring segments may share a page of the file, but no linker maps the whole of it twice over.
        if self.loads().map(|load| load.p_filesz(Le)).sum::<u64>() > 2 * self.bytes.len() as u64 {
            return Err(Error::damaged("its segments overlap in the file"));
        }
        if end > ADDRESS_LIMIT {
            return Err(Error::damaged("a segment lies outside a program's address space"));
        }
        match self.kind {
            Kind::Object if self.sections.is_empty() => Err(Error::damaged("it has no sections")),
            Kind::Fixed | Kind::Movable if end == 0 => Err(Error::damaged("it has no segment to load")),
            _ => Ok(()),
        }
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
        let sections = self.sections.iter().filter(executable);
        self.code = sections.filter_map(|s| span(self.section_address(s), s.file_range(Le)?)).collect();
        self.code.sort_unstable_by_key(|span| span.address);
        let disjoint = self.code.last().is_none_or(|last| last.address < ADDRESS_LIMIT)
            && self.code.is_sorted_by(|a, b| a.end() <= b.address);
        if self.kind == Kind::Object {
            return if disjoint { Ok(()) } else { Err(Error::damaged("its code sections overlap")) };
        }

        // The loader never reads the section headers, so they count only where they agree with the segments.
        let loads = self.loads().filter(|load| load.p_flags(Le) & elf::PF_X != 0);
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
        let segment_at = |address: u64| {
            let after = segments.partition_point(|segment| segment.address <= address);
            segments[..after].last().filter(|segment| address < segment.end())
        };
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
