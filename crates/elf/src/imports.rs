//! The symbols that the loader must find for a file, and those that it finds in one.

use std::collections::BTreeSet;

use object::{
    LittleEndian as Le, U16,
    elf::{self, Rela64, Sym64},
};

use crate::{dynamic::VersionNeed, error::Error, file::Elf};

/// Longer names are C++'s, and none of the C library's.
const MAX_NAME: usize = 256;

pub struct Import<'a> {
    pub name: &'a str,
    pub version: Option<&'a VersionNeed>,
}

impl Elf<'_> {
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
            let rest = strings.get(symbol.st_name.get(Le) as usize..)?;
            let name =
                str::from_utf8(&rest[..rest.iter().take(MAX_NAME).position(|byte| *byte == 0)?]).ok()?;
            let number = versions.map(|versions| versions[index].get(Le) & elf::VERSYM_VERSION);
            Some(Import {
                name,
                version: self.dynamic.version_needs.iter().find(|need| Some(need.index) == number),
            })
        };
        Ok(indices.into_iter().filter_map(import).collect())
    }
}
