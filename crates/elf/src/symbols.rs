//! Symbols by name. Exported ones are looked up through the hash tables, so that the size of the symbol table does not matter.

use object::{
    LittleEndian as Le,
    elf::{self, Sym64},
    pod,
    read::elf::SectionHeader,
};

use crate::{
    error::Error,
    file::{Elf, Symbols, word},
};

/// Real chains have a few links; a damaged one may be a loop.
const MAX_CHAIN: usize = 1 << 20;

impl<'a> Elf<'a> {
    /// The full symbol table, which may be empty, and its strings.
    pub fn symbols(&self) -> Result<(Symbols<'a>, &'a [u8]), Error> {
        let table = self.sections.symbols(Le, self.bytes, elf::SHT_SYMTAB)?;
        if table.is_empty() {
            return Ok((table, &[]));
        }
        Ok((table, self.sections.section(table.string_section())?.data(Le, self.bytes)?))
    }

    /// How many dynamic symbols the hash tables reach. The file states the number nowhere else.
    pub fn dynamic_symbol_count(&self) -> Result<usize, Error> {
        let words = |address: u64| self.at_address(address).unwrap_or_default().as_chunks::<4>().0;
        let number = |word: &[u8; 4]| u32::from_le_bytes(*word) as usize;
        let gnu = |table: &[[u8; 4]]| {
            let [buckets, first, bloom, _] = table.first_chunk()?.each_ref().map(number);
            let (buckets, chains) = table.get(4 + 2 * bloom..)?.split_at_checked(buckets)?;
            let Some(last) = buckets.iter().map(number).max().filter(|&last| last >= first && last > 0)
            else {
                return Some(0);
            };
            Some(last + 1 + chains.get(last - first..)?.iter().position(|hash| number(hash) & 1 == 1)?)
        };
        let count = match (self.tag(elf::DT_GNU_HASH), self.tag(elf::DT_HASH)) {
            (Some(table), _) => gnu(words(table)),
            (None, Some(table)) => words(table).get(1).map(number),
            (None, None) => Some(0),
        };
        count.ok_or_else(|| Error::damaged("its symbol hash table is cut off"))
    }

    /// Whether the loader would find a definition of `name` in this file.
    pub fn exports(&self, name: &str) -> bool {
        let found = match (self.tag(elf::DT_GNU_HASH), self.tag(elf::DT_HASH)) {
            (Some(table), _) => self.search_gnu_hash(table, name),
            (None, Some(table)) => self.search_hash(table, name),
            (None, None) => None,
        };
        found == Some(true)
    }

    /// Whether `.symtab` has `name`. This one walks the table.
    pub fn has_symbol(&self, name: &str) -> bool {
        let Ok((symbols, _)) = self.symbols() else { return false };
        symbols.iter().any(|symbol| symbols.symbol_name(Le, symbol) == Ok(name.as_bytes()))
    }

    fn search_gnu_hash(&self, table: u64, name: &str) -> Option<bool> {
        let table = self.at_address(table)?;
        let (buckets, first_symbol, bloom_words) = (word(table, 0)?, word(table, 1)?, word(table, 2)?);
        let bucket_start = 4 + 2 * bloom_words as usize;
        let bucket = elf::gnu_hash(name.as_bytes()).checked_rem(buckets)?;
        let start = word(table, bucket_start + bucket as usize)? as usize;
        for index in (start..).take(MAX_CHAIN) {
            let link =
                word(table, bucket_start + buckets as usize + index.checked_sub(first_symbol as usize)?)?;
            let found = self.defines(index, name)?;
            if found || link & 1 == 1 {
                return Some(found);
            }
        }
        None
    }

    fn search_hash(&self, table: u64, name: &str) -> Option<bool> {
        let table = self.at_address(table)?;
        let buckets = word(table, 0)?;
        let first = word(table, 2 + elf::hash(name.as_bytes()).checked_rem(buckets)? as usize);
        let chain = std::iter::successors(first, |&index| word(table, 2 + buckets as usize + index as usize));
        let mut chain = chain.take_while(|&index| index != 0).take(MAX_CHAIN);
        Some(chain.any(|index| self.defines(index as usize, name) == Some(true)))
    }

    fn defines(&self, index: usize, name: &str) -> Option<bool> {
        let symbols = self.at_address(self.tag(elf::DT_SYMTAB)?)?;
        let (symbol, _) =
            pod::from_bytes::<Sym64<Le>>(symbols.get(index * size_of::<Sym64<Le>>()..)?).ok()?;
        let found = self.at_address(self.tag(elf::DT_STRTAB)?)?.get(symbol.st_name.get(Le) as usize..)?;
        let same_name = found.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.first() == Some(&0));
        Some(same_name && symbol.st_shndx.get(Le) != elf::SHN_UNDEF)
    }
}
