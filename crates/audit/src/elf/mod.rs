//! The facts of an ELF file that the rules need. Only headers and the dynamic section are read up front.

mod dynamic;
mod machine;
mod sections;
mod symbols;

use object::{
    LittleEndian as Le,
    elf::{self, FileHeader64, ProgramHeader64},
    read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable},
};

pub use self::{dynamic::Dynamic, machine::architecture};
use crate::{Kind, input::ReadError};

type Header = FileHeader64<Le>;
pub type Segment = ProgramHeader64<Le>;

/// A LoongArch64 ELF file, none of whose parts lies outside it.
pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub kind: Kind,
    pub flags: u32,
    pub segments: &'a [Segment],
    pub sections: SectionTable<'a, Header>,
    header: &'a Header,
    pub interpreter: Option<String>,
    pub dynamic: Dynamic,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ReadError> {
        let header = Header::parse(bytes).map_err(|_| ReadError::damaged("its ELF header is not valid"))?;
        let past_end =
            |what| ReadError::Damaged(format!("its {what} are not valid, or end past the end of the file"));
        let segments = header.program_headers(Le, bytes).map_err(|_| past_end("program headers"))?;
        let sections = header.sections(Le, bytes).map_err(|_| past_end("section headers"))?;
        let inside =
            |(offset, size): (u64, u64)| size == 0 || offset.saturating_add(size) <= bytes.len() as u64;
        if !sections.iter().filter_map(|section| section.file_range(Le)).all(inside) {
            return Err(past_end("sections"));
        }
        let kind = machine::kind(header.e_type(Le)).ok_or_else(|| match header.e_type(Le) {
            elf::ET_CORE => ReadError::Unsupported("a core dump".into()),
            other => ReadError::Damaged(format!("its ELF type is {other}")),
        })?;
        let flags = header.e_flags(Le);
        let mut file = Self {
            bytes,
            kind,
            flags,
            segments,
            sections,
            header,
            interpreter: None,
            dynamic: Dynamic::default(),
        };
        if file.is_debug_only() {
            return Ok(file);
        }
        // Only now, as `eu-strip` leaves a debug file the segments of the whole program.
        if !segments.iter().all(|segment| inside(segment.file_range(Le))) {
            return Err(past_end("segments"));
        }
        if let Some(path) = file.segment_data(elf::PT_INTERP) {
            file.interpreter = Some(string_at(path, 0)?);
        }
        file.dynamic = Dynamic::read(&file)?;
        let unmarked_program = file.interpreter.is_some() && file.dynamic.soname.is_none();
        if kind == Kind::Library && (file.dynamic.is_pie || unmarked_program) {
            file.kind = Kind::Executable;
        }
        Ok(file)
    }

    pub fn loads(&self) -> impl Iterator<Item = &'a Segment> + use<'a> {
        self.segments.iter().filter(|segment| segment.p_type(Le) == elf::PT_LOAD)
    }

    fn segment_data(&self, kind: u32) -> Option<&'a [u8]> {
        self.segments.iter().find(|segment| segment.p_type(Le) == kind)?.data(Le, self.bytes).ok()
    }

    /// The bytes from an address to the end of its segment, as the loader would see them.
    fn at_address(&self, address: u64) -> Option<&'a [u8]> {
        self.loads().find_map(|load| {
            let offset =
                address.checked_sub(load.p_vaddr(Le)).filter(|&offset| offset < load.p_filesz(Le))?;
            load.data(Le, self.bytes).ok()?.get(offset as usize..)
        })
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
        self.kind != Kind::Object || self.sections.iter().any(is_code)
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

fn is_code(section: &elf::SectionHeader64<Le>) -> bool {
    section.sh_flags(Le) & u64::from(elf::SHF_EXECINSTR) != 0 && section.sh_size(Le) > 0
}

fn word(words: &[u8], index: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*words.get(index.checked_mul(4)?..)?.first_chunk()?))
}

/// A name or a search path. Bazel's search paths are the longest that real files have.
fn string_at(table: &[u8], offset: u64) -> Result<String, ReadError> {
    let rest = table.get(offset as usize..).unwrap_or_default();
    let end = memchr::memchr(0, &rest[..rest.len().min(1 << 20)]);
    let end = end.ok_or_else(|| ReadError::damaged("a name for the loader has no end"))?;
    Ok(String::from_utf8_lossy(&rest[..end]).into_owned())
}
