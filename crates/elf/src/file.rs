//! A LoongArch64 ELF file. Only the headers and the dynamic section are read up front.

use object::{
    LittleEndian as Le, Pod,
    elf::{self, Dyn64, FileHeader64, ProgramHeader64, SectionHeader64},
    pod,
    read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable, SymbolTable},
};

use crate::{
    dynamic::{self, Dynamic, string_at},
    error::Error,
    ident::{FileKind, Ident},
};

pub type Header = FileHeader64<Le>;
pub type Segment = ProgramHeader64<Le>;
pub type Section = SectionHeader64<Le>;
pub type Symbols<'a> = SymbolTable<'a, Header>;

/// No LoongArch CPU has more address bits, and below it sums of addresses and sizes cannot overflow.
pub const ADDRESS_SPACE: u64 = 1 << 48;

/// None of its parts lies outside the file, and its loadable segments are sorted and disjoint.
pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub header: &'a Header,
    pub kind: FileKind,
    pub flags: u32,
    pub segments: &'a [Segment],
    /// The `PT_LOAD` segments.
    pub loads: Vec<&'a Segment>,
    pub sections: SectionTable<'a, Header>,
    pub interpreter: Option<String>,
    pub dynamic: Dynamic,
    dynamic_entries: &'a [Dyn64<Le>],
}

impl<'a> Elf<'a> {
    /// Reads an executable, a shared object or a relocatable object. The bytes need no alignment.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let ident = Ident::parse(bytes)?;
        if !ident.is_loongarch64() {
            return Err(Error::Unsupported(format!("a file for {}", ident.architecture())));
        }
        let header = Header::parse(bytes).ok().filter(|header| header.is_little_endian());
        let header = header.ok_or_else(|| Error::damaged("its ELF header is not valid"))?;
        let past_end =
            |what| Error::Damaged(format!("its {what} are not valid, or end past the end of the file"));
        let segments = header.program_headers(Le, bytes).map_err(|_| past_end("program headers"))?;
        let sections = header.sections(Le, bytes).map_err(|_| past_end("section headers"))?;
        let inside = |(offset, size): (u64, u64)| offset.saturating_add(size) <= bytes.len() as u64;
        if !sections.iter().filter_map(|section| section.file_range(Le)).all(inside) {
            return Err(past_end("sections"));
        }
        match (ident.kind, header.e_type(Le)) {
            (_, elf::ET_CORE) => return Err(Error::Unsupported("a core dump".into())),
            (FileKind::Other, other) => return Err(Error::Damaged(format!("its ELF type is {other}"))),
            _ => {}
        }
        let mut file = Self {
            bytes,
            header,
            kind: ident.kind,
            flags: header.e_flags(Le),
            segments,
            loads: Vec::new(),
            sections,
            interpreter: None,
            dynamic: Dynamic::default(),
            dynamic_entries: &[],
        };
        // `eu-strip` leaves a debug file the segments of the whole program, which the file no longer holds.
        if file.is_debug_only() {
            return Ok(file);
        }
        if !segments.iter().all(|segment| segment.p_filesz(Le) == 0 || inside(segment.file_range(Le))) {
            return Err(past_end("segments"));
        }
        file.loads = segments.iter().filter(|segment| segment.p_type(Le) == elf::PT_LOAD).collect();
        file.validate_loads()?;
        // The kernel takes the first interpreter, by its offset. The loader takes the last dynamic segment, by its address.
        if let Some(path) = segments.iter().find(|segment| segment.p_type(Le) == elf::PT_INTERP) {
            file.interpreter = Some(string_at(path.data(Le, bytes).unwrap_or_default(), 0)?);
        }
        if let Some(segment) = file.segment(elf::PT_DYNAMIC) {
            file.dynamic_entries =
                dynamic::entries(file.at_address(segment.p_vaddr(Le)).unwrap_or_default())?;
            file.dynamic = Dynamic::read(file.dynamic_entries, |address| file.at_address(address))?;
        }
        let is_unmarked_program = file.interpreter.is_some() && file.dynamic.soname.is_none();
        if file.kind == FileKind::Library && (file.dynamic.is_pie || is_unmarked_program) {
            file.kind = FileKind::Executable;
        }
        Ok(file)
    }

    fn validate_loads(&self) -> Result<(), Error> {
        let mut end = 0;
        for load in &self.loads {
            let start = load.p_vaddr(Le);
            if start < end || load.p_filesz(Le) > load.p_memsz(Le) {
                return Err(Error::damaged("its segments overlap or are out of order"));
            }
            end = start.saturating_add(load.p_memsz(Le));
        }
        // Neighbouring segments may share a page of the file, but no linker maps the whole of it twice over.
        if self.loads.iter().map(|load| load.p_filesz(Le)).sum::<u64>() > 2 * self.bytes.len() as u64 {
            return Err(Error::damaged("its segments overlap in the file"));
        }
        if end > ADDRESS_SPACE {
            return Err(Error::damaged("a segment lies outside a program's address space"));
        }
        match self.kind {
            FileKind::Object if self.sections.is_empty() => Err(Error::damaged("it has no sections")),
            FileKind::Executable | FileKind::Library if end == 0 => {
                Err(Error::damaged("it has no segment to load"))
            }
            _ => Ok(()),
        }
    }

    /// The last segment of a type, which is the one that the loader uses.
    pub fn segment(&self, p_type: u32) -> Option<&'a Segment> {
        self.segments.iter().rfind(|segment| segment.p_type(Le) == p_type)
    }

    /// The value of an entry of the dynamic section.
    pub fn tag(&self, tag: u32) -> Option<u64> {
        dynamic::values(self.dynamic_entries, tag).next_back()
    }

    /// Where the loader puts the byte at this offset of the file.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.loads.iter().find_map(|load| {
            let within =
                offset.checked_sub(load.p_offset(Le)).filter(|within| *within < load.p_filesz(Le))?;
            load.p_vaddr(Le).checked_add(within)
        })
    }

    /// The file's bytes from an address to the end of its segment.
    pub fn at_address(&self, address: u64) -> Option<&'a [u8]> {
        let load = self.loads[..self.loads.partition_point(|load| load.p_vaddr(Le) <= address)].last()?;
        let rest = load.data(Le, self.bytes).ok()?.get((address - load.p_vaddr(Le)) as usize..)?;
        (!rest.is_empty()).then_some(rest)
    }

    /// A table that the loader reads.
    pub fn array<T: Pod>(&self, address: u64, count: usize) -> Result<&'a [T], Error> {
        let (array, _) = pod::slice_from_bytes(self.at_address(address).unwrap_or_default(), count)
            .map_err(|()| Error::damaged("a table of the loader's lies outside the file"))?;
        Ok(array)
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.sections.section_by_name(Le, name.as_bytes()).is_some()
    }

    /// Whether it is what `objcopy --only-keep-debug` leaves: the headers of a program without its code.
    pub fn is_debug_only(&self) -> bool {
        let code = || self.sections.iter().filter(|section| is_code(section));
        code().next().is_some()
            && code().all(|section| section.sh_type(Le) == elf::SHT_NOBITS)
            && [".debug_info", ".zdebug_info", ".symtab"].iter().any(|name| self.has_section(name))
            && self.sections.iter().all(|section| section.sh_type(Le) != elf::SHT_DYNAMIC)
    }

    /// What follows everything that the headers account for.
    pub fn appended(&self) -> &'a [u8] {
        let sections = self.sections.iter().filter_map(|section| section.file_range(Le));
        let segments = self.segments.iter().map(|segment| segment.file_range(Le));
        let tables = [
            (self.header.e_phoff(Le), size_of_val(self.segments) as u64),
            (self.header.e_shoff(Le), size_of_val(self.sections.iter().as_slice()) as u64),
        ];
        let parts = sections.chain(segments).chain(tables).filter(|&(_, size)| size > 0);
        let end = parts.map(|(offset, size)| offset.saturating_add(size)).max();
        end.and_then(|end| self.bytes.get(end as usize..)).unwrap_or_default()
    }

    pub fn has_code(&self) -> bool {
        self.kind != FileKind::Object || self.sections.iter().any(is_code)
    }

    /// Whether a note of this name is loaded with the file.
    pub fn has_note(&self, name: &str) -> bool {
        self.segments.iter().filter_map(|segment| segment.notes(Le, self.bytes).ok()?).any(|mut notes| {
            std::iter::from_fn(|| notes.next().ok()?).any(|note| note.name() == name.as_bytes())
        })
    }

    /// The oldest kernel that the GNU ABI note names.
    pub fn kernel_note(&self) -> Option<[u32; 3]> {
        self.segments.iter().find_map(|segment| {
            let mut notes = segment.notes(Le, self.bytes).ok()??;
            while let Ok(Some(note)) = notes.next() {
                if note.name() == elf::ELF_NOTE_GNU && note.n_type(Le) == elf::NT_GNU_ABI_TAG {
                    return Some([word(note.desc(), 1)?, word(note.desc(), 2)?, word(note.desc(), 3)?]);
                }
            }
            None
        })
    }
}

fn is_code(section: &Section) -> bool {
    section.sh_flags(Le) & u64::from(elf::SHF_EXECINSTR) != 0 && section.sh_size(Le) > 0
}

pub(crate) fn word(words: &[u8], index: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*words.get(index.checked_mul(4)?..)?.first_chunk()?))
}
