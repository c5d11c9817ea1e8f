//! The dynamic section, found through the segments as the loader finds it, since section headers are optional.

use object::{
    LittleEndian as Le,
    elf::{self, Dyn64, Verdaux, Verdef, Vernaux, Verneed},
    pod::{self, Pod},
};

use super::{Elf, string_at};
use crate::input::ReadError;

/// Far more than any real file has of names for the loader, and of their bytes.
const MAX_NAMES: usize = 1 << 16;
const MAX_NAME_BYTES: usize = 16 << 20;

#[derive(Debug, Default)]
pub struct Dynamic {
    pub needed: Vec<String>,
    pub soname: Option<String>,
    /// The entries of `DT_RUNPATH`, or else of `DT_RPATH`.
    pub search_path: Vec<String>,
    /// It is a `DT_RPATH`, which also serves the libraries below this file.
    pub search_path_is_inherited: bool,
    pub version_needs: Vec<VersionNeed>,
    pub versions_defined: Vec<String>,
    pub is_pie: bool,
    pub(super) tables: Tables,
}

/// A symbol version without which the loader refuses the file.
#[derive(Debug, Clone)]
pub struct VersionNeed {
    pub library: String,
    pub version: String,
}

/// Addresses of what a symbol look-up reads.
#[derive(Debug, Default)]
pub(super) struct Tables {
    pub strings: Option<u64>,
    pub symbols: Option<u64>,
    pub gnu_hash: Option<u64>,
    pub hash: Option<u64>,
}

impl Dynamic {
    pub(super) fn read(file: &Elf) -> Result<Self, ReadError> {
        let Some(data) = file.segment_data(elf::PT_DYNAMIC) else { return Ok(Self::default()) };
        let (entries, _) =
            pod::slice_from_bytes::<Dyn64<Le>>(data, data.len() / size_of::<Dyn64<Le>>()).map_err(invalid)?;
        let end = entries.iter().position(|entry| entry.d_tag.get(Le) == 0).ok_or_else(|| invalid(()))?;
        let values = |tag: u32| {
            let tagged = entries[..end].iter().filter(move |entry| entry.d_tag.get(Le) == u64::from(tag));
            tagged.map(|entry| entry.d_val.get(Le))
        };
        let value = |tag: u32| values(tag).next_back();
        let table = |tag: u32| {
            value(tag).map(|address| file.at_address(address).ok_or_else(|| invalid(()))).transpose()
        };

        let mut names = Names { table: table(elf::DT_STRTAB)?.unwrap_or_default(), count: 0, bytes: 0 };
        let search_path =
            value(elf::DT_RUNPATH).or(value(elf::DT_RPATH)).map(|at| names.get(at)).transpose()?;
        let search_path = search_path.iter().filter(|path| !path.is_empty()).flat_map(|path| path.split(':'));
        Ok(Self {
            search_path: search_path.map(str::to_owned).collect(),
            search_path_is_inherited: value(elf::DT_RUNPATH).is_none(),
            needed: values(elf::DT_NEEDED).map(|at| names.get(at)).collect::<Result<_, _>>()?,
            soname: value(elf::DT_SONAME).map(|at| names.get(at)).transpose()?,
            version_needs: table(elf::DT_VERNEED)?.map_or(Ok(Vec::new()), |data| needs(data, &mut names))?,
            versions_defined: table(elf::DT_VERDEF)?
                .map_or(Ok(Vec::new()), |data| definitions(data, &mut names))?,
            is_pie: value(elf::DT_FLAGS_1).is_some_and(|flags| flags & u64::from(elf::DF_1_PIE) != 0),
            tables: Tables {
                strings: value(elf::DT_STRTAB),
                symbols: value(elf::DT_SYMTAB),
                gnu_hash: value(elf::DT_GNU_HASH),
                hash: value(elf::DT_HASH),
            },
        })
    }
}

fn invalid((): ()) -> ReadError {
    ReadError::damaged("its dynamic section is not valid")
}

/// The string table, with a bound on all that is copied out of it.
struct Names<'a> {
    table: &'a [u8],
    count: usize,
    bytes: usize,
}

impl Names<'_> {
    fn get(&mut self, offset: impl Into<u64>) -> Result<String, ReadError> {
        let name = string_at(self.table, offset.into())?;
        (self.count, self.bytes) = (self.count + 1, self.bytes + name.len());
        if self.count > MAX_NAMES || self.bytes > MAX_NAME_BYTES { Err(invalid(())) } else { Ok(name) }
    }
}

/// Calls `each` on every record of a list in which each gives the distance to the next, with the bytes from its start.
fn follow<'a, T: Pod>(
    mut data: &'a [u8],
    mut each: impl FnMut(&T, &'a [u8]) -> Result<u32, ReadError>,
) -> Result<(), ReadError> {
    loop {
        let (record, _) = pod::from_bytes::<T>(data).map_err(invalid)?;
        match each(record, data)? {
            0 => return Ok(()),
            distance => data = after(data, distance),
        }
    }
}

fn after(data: &[u8], distance: u32) -> &[u8] {
    data.get(distance as usize..).unwrap_or_default()
}

fn needs(data: &[u8], names: &mut Names) -> Result<Vec<VersionNeed>, ReadError> {
    let mut needs = Vec::new();
    follow(data, |file: &Verneed<Le>, data| {
        follow(after(data, file.vn_aux.get(Le)), |need: &Vernaux<Le>, _| {
            let (library, version) = (names.get(file.vn_file.get(Le))?, names.get(need.vna_name.get(Le))?);
            if need.vna_flags.get(Le) & elf::VER_FLG_WEAK == 0 {
                needs.push(VersionNeed { library, version });
            }
            Ok(need.vna_next.get(Le))
        })?;
        Ok(file.vn_next.get(Le))
    })?;
    Ok(needs)
}

fn definitions(data: &[u8], names: &mut Names) -> Result<Vec<String>, ReadError> {
    let mut versions = Vec::new();
    follow(data, |definition: &Verdef<Le>, data| {
        let (name, _) =
            pod::from_bytes::<Verdaux<Le>>(after(data, definition.vd_aux.get(Le))).map_err(invalid)?;
        versions.push(names.get(name.vda_name.get(Le))?);
        Ok(definition.vd_next.get(Le))
    })?;
    Ok(versions)
}
