//! The symbols that the loader must find for a file, and those that it finds in one.

use std::{collections::BTreeSet, ops::Range};

use object::{
    LittleEndian as Le, U16,
    elf::{self, Rela64, Sym64},
};

use crate::{dynamic::VersionNeed, error::Error, file::Elf};

/// Names are told apart by so many bytes. Only C++ has longer ones.
const MAX_NAME: usize = 4096;

pub struct Import<'a> {
    pub name: &'a str,
    pub version: Option<&'a VersionNeed>,
}

pub struct Export<'a> {
    pub name: &'a [u8],
    pub version: Option<&'a str>,
    /// Whether it also serves an import that names no version.
    pub is_default: bool,
}

fn name_at(strings: &[u8], symbol: &Sym64<Le>) -> Option<Range<usize>> {
    let start = symbol.st_name.get(Le) as usize;
    let rest = strings.get(start..)?;
    let rest = &rest[..rest.len().min(MAX_NAME)];
    Some(start..start + memchr::memchr(0, rest).unwrap_or(rest.len()))
}

impl Elf<'_> {
    /// The symbols that the loader can find in it.
    pub fn exported(&self) -> Result<Vec<Export<'_>>, Error> {
        let (count @ 1.., Some(symbols)) = (self.dynamic_symbol_count()?, self.tag(elf::DT_SYMTAB)) else {
            return Ok(Vec::new());
        };
        let symbols = self.array::<Sym64<Le>>(symbols, count)?;
        let versions =
            self.tag(elf::DT_VERSYM).map(|table| self.array::<U16<Le>>(table, count)).transpose()?;
        let strings = self.tag(elf::DT_STRTAB).and_then(|table| self.at_address(table)).unwrap_or_default();
        let export = |(index, symbol): (usize, &Sym64<Le>)| {
            if symbol.st_shndx.get(Le) == elf::SHN_UNDEF || symbol.st_bind() == elf::STB_LOCAL {
                return None;
            }
            let entry = versions.map_or(elf::VER_NDX_GLOBAL, |versions| versions[index].get(Le));
            // The first definition is the file's own name, and the second its oldest version.
            let number = usize::from(entry & elf::VERSYM_VERSION);
            let version = (number > 1).then(|| self.dynamic.versions_defined.get(number - 1)).flatten();
            Some(Export {
                name: &strings[name_at(strings, symbol)?],
                version: version.map(String::as_str),
                is_default: entry & elf::VERSYM_HIDDEN == 0 || number <= 2,
            })
        };
        Ok(symbols.iter().enumerate().filter_map(export).collect())
    }

    /// The name and version of each versioned symbol that it defines. This needs its section headers.
    pub fn definitions(&self) -> Result<BTreeSet<(String, String)>, Error> {
        let symbols = self.sections.symbols(Le, self.bytes, elf::SHT_DYNSYM)?;
        let (versions, mut found) =
            (self.sections.versions(Le, self.bytes)?.unwrap_or_default(), BTreeSet::new());
        for (index, symbol) in
            symbols.enumerate().filter(|(_, symbol)| symbol.st_shndx.get(Le) != elf::SHN_UNDEF)
        {
            if let Some(version) = versions.version(versions.version_index(Le, index))? {
                let [name, version] =
                    [symbols.symbol_name(Le, symbol)?, version.name()].map(String::from_utf8_lossy);
                found.insert((name.into_owned(), version.into_owned()));
            }
        }
        Ok(found)
    }

    /// The undefined symbols of its relocations that are not weak. The hash tables need not cover them.
    pub fn imports(&self) -> Result<Vec<Import<'_>>, Error> {
        let mut indices = BTreeSet::new();
        for (table, size) in [(elf::DT_RELA, elf::DT_RELASZ), (elf::DT_JMPREL, elf::DT_PLTRELSZ)] {
            let (Some(table), Some(size @ 1..)) = (self.tag(table), self.tag(size)) else { continue };
            let relocations = self.array::<Rela64<Le>>(table, size as usize / size_of::<Rela64<Le>>())?;
            indices
                .extend(relocations.iter().map(|it| it.r_sym(Le, false) as usize).filter(|index| *index > 0));
        }
        let (Some(&last), Some(symbols)) = (indices.last(), self.tag(elf::DT_SYMTAB)) else {
            return Ok(Vec::new());
        };
        let symbols = self.array::<Sym64<Le>>(symbols, last + 1)?;
        let versions =
            self.tag(elf::DT_VERSYM).map(|table| self.array::<U16<Le>>(table, last + 1)).transpose()?;
        let strings = self.tag(elf::DT_STRTAB).and_then(|table| self.at_address(table)).unwrap_or_default();
        let import = |index: usize| {
            let symbol = &symbols[index];
            if symbol.st_shndx.get(Le) != elf::SHN_UNDEF || symbol.st_bind() == elf::STB_WEAK {
                return None;
            }
            let name = str::from_utf8(&strings[name_at(strings, symbol)?]).ok()?;
            let number = versions.map(|versions| versions[index].get(Le) & elf::VERSYM_VERSION);
            Some(Import {
                name,
                version: self.dynamic.version_needs.iter().find(|need| Some(need.index) == number),
            })
        };
        Ok(indices.into_iter().filter_map(import).collect())
    }
}
