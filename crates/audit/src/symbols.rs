//! What is kept of a file's dynamic symbols, so that its imports can be looked up once all files have been read.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use loongsmith_elf::{Elf, Error};

#[derive(Default)]
pub struct Symbols {
    pub imports: Vec<Imported>,
    /// Sorted. A whole system's names would take more memory than its largest file.
    definitions: Vec<u64>,
}

/// An import that is not weak.
pub struct Imported {
    pub name: Box<str>,
    /// An index into the file's needed versions.
    pub version: Option<usize>,
}

/// Which imports of a name a definition serves.
#[derive(Hash)]
enum Serves<'a> {
    Unversioned,
    Version(&'a str),
    AnyVersion,
}

fn key(name: &[u8], serves: Serves) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one((name, serves))
}

impl Symbols {
    /// A file that is audited alone is asked for no definition.
    pub fn read(elf: &Elf, is_alone: bool) -> Result<Self, Error> {
        let position = |index| elf.dynamic.version_needs.iter().position(|need| need.index == index);
        let imports = elf.imports()?.into_iter().map(|import| Imported {
            name: import.name.into(),
            version: import.version.and_then(|need| position(need.index)),
        });
        let mut definitions = Vec::new();
        for export in if is_alone { Vec::new() } else { elf.exported()? } {
            definitions.push(key(export.name, export.version.map_or(Serves::AnyVersion, Serves::Version)));
            definitions.extend(export.is_default.then(|| key(export.name, Serves::Unversioned)));
        }
        definitions.sort_unstable();
        definitions.shrink_to_fit();
        Ok(Self { imports: imports.collect(), definitions })
    }

    pub fn imports(&self, name: &str) -> bool {
        self.imports.iter().any(|import| *import.name == *name)
    }

    pub fn defines(&self, wanted: &Wanted) -> bool {
        wanted.0.iter().any(|key| self.definitions.binary_search(key).is_ok())
    }
}

/// An import, ready to be looked up in many files.
pub struct Wanted([u64; 2]);

impl Wanted {
    pub fn new(name: &str, version: Option<&str>) -> Self {
        let key = |serves| key(name.as_bytes(), serves);
        Self(version.map_or_else(
            || [key(Serves::Unversioned); 2],
            |it| [key(Serves::Version(it)), key(Serves::AnyVersion)],
        ))
    }
}
