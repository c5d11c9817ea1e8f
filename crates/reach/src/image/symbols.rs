//! The symbol table.

use std::ops::Range;

use loongsmith_elf::ADDRESS_SPACE;
use object::{
    LittleEndian as Le, elf,
    read::elf::{SectionHeader, Sym},
};

use super::{Image, Root};
use crate::{
    Error,
    binary::{Addressing, Name},
};

#[derive(Debug, Clone, Copy)]
pub struct Symbol<'a> {
    pub address: u64,
    pub size: u64,
    pub name: Name<'a>,
    /// It says whether it is a function or data. Labels in assembly often do not.
    pub typed: bool,
    local: bool,
}

impl<'a> Symbol<'a> {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.size
    }

    /// The symbol in a sorted list that holds an address.
    pub fn around(symbols: &[Self], address: u64) -> Option<&Self> {
        let after = symbols.partition_point(|symbol| symbol.address <= address);
        symbols[..after].last().filter(|symbol| symbol.range().contains(&address))
    }
}

/// Sorts symbols and keeps the best of each address: typed, largest, global, with the fewest underscores.
pub fn settle(symbols: &mut Vec<Symbol>) {
    symbols.sort_by_key(|it| (it.address, !it.typed, !it.size, it.local, it.name.leading_underscores()));
    symbols.dedup_by_key(|symbol| symbol.address);
}

impl<'a> Image<'a> {
    pub(super) fn read_symbols(&mut self) -> Result<(), Error> {
        let (table, strings) = self.elf.symbols()?;
        let layout = super::Layout::of(&self.elf)?;
        for (index, symbol) in table.enumerate() {
            let address = match self.elf.addressing {
                Addressing::Object => {
                    layout.defined(&table, index).filter(|_| symbol.st_shndx(Le) != elf::SHN_ABS)
                }
                _ => {
                    Some(symbol.st_value(Le)).filter(|_| !symbol.is_undefined(Le) && !symbol.is_absolute(Le))
                }
            };
            let section = table.symbol_section(Le, symbol, index).ok().flatten();
            let section = section.and_then(|index| self.elf.sections.section(index).ok());
            let loaded = section.is_none_or(|it| it.sh_flags(Le) & u64::from(elf::SHF_ALLOC) != 0);
            if let Some(address) = address.filter(|_| loaded) {
                let seen_outside = self.elf.addressing == Addressing::Object && !symbol.is_local();
                self.add_symbol(symbol, address, Name::at(strings, symbol.st_name(Le)), seen_outside);
            }
        }
        Ok(())
    }

    pub(super) fn add_symbol(
        &mut self,
        raw: &elf::Sym64<Le>,
        address: u64,
        name: Name<'a>,
        seen_outside: bool,
    ) {
        let kind = raw.st_type();
        if address >= ADDRESS_SPACE || matches!(kind, elf::STT_SECTION | elf::STT_FILE | elf::STT_TLS) {
            return;
        }
        let (size, typed) = (raw.st_size(Le).min(ADDRESS_SPACE), kind != elf::STT_NOTYPE);
        let symbol = Symbol { address, size, name, typed, local: raw.is_local() };
        match kind {
            elf::STT_OBJECT | elf::STT_COMMON => self.objects.push(symbol),
            _ if !typed && name.starts_with(b".L") => {}
            _ if self.elf.span_at(address).is_some() => self.functions.push(symbol),
            // A function outside every code section means that the sections do not tell the truth.
            elf::STT_FUNC if size > 0 && seen_outside => self.unresolved = true,
            _ => {}
        }
        if kind == elf::STT_GNU_IFUNC && (seen_outside || self.elf.addressing == Addressing::Object) {
            self.roots.push((Root::Resolver, address));
        } else if seen_outside {
            let hidden = matches!(raw.st_visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL);
            self.roots.push((if hidden { Root::Hidden } else { Root::Export }, address));
            self.exports.push(symbol);
        }
    }
}
