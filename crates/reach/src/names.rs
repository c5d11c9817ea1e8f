//! Turns addresses into function names and source lines.

use std::{borrow::Cow, io::Read, sync::Arc};

use gimli::{EndianArcSlice, LittleEndian};
use loongsmith_elf::SectionContent;

use crate::{
    binary::{Addressing, Binary},
    image::object_file::Layout,
    map::Map,
    results::{CodeLocation, Inlined, SourceLine},
};

/// Debug data that unpacks to more than this many times the file's size is left alone.
const MAX_GROWTH: u64 = 32;
const MAX_NAME_BYTES: usize = 4096;

impl Map<'_> {
    pub fn place(&self, address: u64) -> CodeLocation {
        let function = self.function_at(address).map(|id| self.function(id));
        let elf = &self.image.elf;
        let base = match elf.span_at(address) {
            Some(span) if elf.addressing == Addressing::Object => span.address,
            _ => 0,
        };
        CodeLocation {
            function: function
                .and_then(|it| it.name)
                .map(|name| demangle(name.whole()))
                .filter(|name| !name.is_empty()),
            address: address - base,
            offset: function.map_or(0, |function| address - function.range.start),
        }
    }
}

pub fn demangle(name: &[u8]) -> String {
    let mut text = Limited(String::new());
    let plain = String::from_utf8_lossy(name);
    let done = match rustc_demangle::try_demangle(&plain) {
        Ok(rust) => std::fmt::write(&mut text, format_args!("{rust:#}")).is_ok(),
        Err(_) if name.starts_with(b"_Z") => cpp_demangle::Symbol::new(name)
            .is_ok_and(|symbol| symbol.structured_demangle(&mut text, &Default::default()).is_ok()),
        Err(_) => false,
    };
    if done { text.0 } else { plain.into_owned() }
}

/// A short mangled name can stand for an endless one.
struct Limited(String);

impl std::fmt::Write for Limited {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_NAME_BYTES { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// The line tables. Damaged ones yield no line, as they do not change how the program runs.
pub struct Lines(Option<addr2line::Context<EndianArcSlice<LittleEndian>>>);

impl Lines {
    pub fn read(elf: &Binary) -> Self {
        use gimli::SectionId::*;
        let needed = [
            DebugAbbrev,
            DebugAddr,
            DebugAranges,
            DebugInfo,
            DebugLine,
            DebugLineStr,
            DebugRanges,
            DebugRngLists,
            DebugStr,
            DebugStrOffsets,
        ];
        let load = |id: gimli::SectionId| {
            let bytes = needed.contains(&id).then(|| debug_section(elf, id.name())).flatten();
            Ok::<_, gimli::Error>(EndianArcSlice::new(Arc::from(bytes.unwrap_or_default()), LittleEndian))
        };
        Self(gimli::Dwarf::load(load).and_then(addr2line::Context::from_dwarf).ok())
    }

    pub fn at(&self, address: u64) -> Option<SourceLine> {
        source_line(&self.0.as_ref()?.find_location(address).ok()??)
    }

    pub fn inlined_at(&self, address: u64) -> Option<Vec<Inlined>> {
        let mut frames = self.0.as_ref()?.find_frames(address).skip_all_loads().ok()?;
        let (mut inner, mut inlined) = (frames.next().ok()??, Vec::new());
        while let Some(outer) = frames.next().ok()? {
            inlined.push(Inlined {
                function: demangle(inner.function?.name.bytes()),
                source: inner.location.as_ref().and_then(source_line),
                call: outer.location.as_ref().and_then(source_line),
            });
            inner = outer;
        }
        Some(inlined)
    }
}

fn source_line(location: &addr2line::Location) -> Option<SourceLine> {
    Some(SourceLine { path: location.file?.to_owned(), line: location.line? })
}

pub fn debug_section<'a>(elf: &Binary<'a>, name: &str) -> Option<Cow<'a, [u8]>> {
    let (index, content) = elf.section_content(name).ok()??;
    let mut bytes = match content {
        SectionContent::Plain(bytes) => Cow::Borrowed(bytes),
        SectionContent::Compressed { reader, .. } => {
            let mut unpacked = Vec::new();
            reader.take(MAX_GROWTH * elf.bytes.len() as u64).read_to_end(&mut unpacked).ok()?;
            Cow::Owned(unpacked)
        }
    };
    if elf.addressing == Addressing::Object {
        Layout::of(elf).ok()?.relocate_unloaded(elf, index, bytes.to_mut());
    }
    Some(bytes)
}
