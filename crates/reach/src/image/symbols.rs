//! The symbol table.

use loongsmith_elf::{ADDRESS_SPACE, Error};
use object::{
    LittleEndian as Le, elf,
    read::elf::{SectionHeader, Sym},
};

use crate::{
    binary::{Addressing, Name},
    image::{Image, Root, Symbol, object_file::Layout},
};

impl<'a> Image<'a> {
    pub(super) fn read_symbols(&mut self) -> Result<(), Error> {
        let (table, strings) = self.elf.symbols()?;
        let layout = Layout::of(&self.elf)?;
        for (index, symbol) in table.enumerate() {
            let address = match self.elf.addressing {
                _ if symbol.is_absolute(Le) => None,
                Addressing::Object => layout.defined(&table, index),
                _ if symbol.is_undefined(Le) => None,
                _ => Some(symbol.st_value(Le)),
            };
            let section = table.symbol_section(Le, symbol, index).ok().flatten();
            let section = section.and_then(|index| self.elf.sections.section(index).ok());
            let loaded = section.is_none_or(|it| it.sh_flags(Le) & u64::from(elf::SHF_ALLOC) != 0);
            if let Some(address) = address
                && loaded
            {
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
