//! The dynamic section, found through the segments as the loader finds it, since section headers are optional.

use loongsmith_target::{GlibcVersion, Loader};
use object::{
    LittleEndian as Le,
    elf::{self, Dyn64, Verdaux, Verdef, Vernaux, Verneed},
    pod::{self, Pod},
};

use crate::error::Error;

/// Far more than any real file has of names for the loader, and of their bytes.
const MAX_NAMES: usize = 1 << 16;
const MAX_NAME_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Default)]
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
}

/// A symbol version that a file asks of a library.
#[derive(Debug, Clone)]
pub struct VersionNeed {
    pub library: String,
    pub version: String,
    /// What `DT_VERSYM` calls it.
    pub index: u16,
    /// The loader takes a library that lacks it.
    pub is_weak: bool,
}

/// The libraries of glibc. Others, such as libgcc and libxcrypt, borrow glibc's names for versions of their own.
#[rustfmt::skip]
const GLIBC_LIBRARIES: &[&str] = &[
    "libc", "libm", "libpthread", "libdl", "librt", "libutil", "libresolv", "libanl", "libnsl", "libmvec",
    "libBrokenLocale",
];

impl Dynamic {
    pub(crate) fn read<'a>(
        entries: &[Dyn64<Le>],
        at_address: impl Fn(u64) -> Option<&'a [u8]>,
    ) -> Result<Self, Error> {
        let value = |tag: u32| values(entries, tag).next_back();
        let table =
            |tag: u32| value(tag).map(|address| at_address(address).ok_or_else(|| invalid(()))).transpose();

        let mut names = StringTable { table: table(elf::DT_STRTAB)?.unwrap_or_default(), count: 0, bytes: 0 };
        let search_path =
            value(elf::DT_RUNPATH).or(value(elf::DT_RPATH)).map(|at| names.get(at)).transpose()?;
        let search_path = search_path.iter().filter(|path| !path.is_empty()).flat_map(|path| path.split(':'));
        Ok(Self {
            search_path: search_path.map(str::to_owned).collect(),
            search_path_is_inherited: value(elf::DT_RUNPATH).is_none(),
            needed: values(entries, elf::DT_NEEDED).map(|at| names.get(at)).collect::<Result<_, _>>()?,
            soname: value(elf::DT_SONAME).map(|at| names.get(at)).transpose()?,
            version_needs: table(elf::DT_VERNEED)?.map_or(Ok(Vec::new()), |data| needs(data, &mut names))?,
            versions_defined: table(elf::DT_VERDEF)?
                .map_or(Ok(Vec::new()), |data| definitions(data, &mut names))?,
            is_pie: value(elf::DT_FLAGS_1).is_some_and(|flags| flags & u64::from(elf::DF_1_PIE) != 0),
        })
    }

    /// The versions without which the loader refuses the file.
    pub fn required_versions(&self) -> impl Iterator<Item = &VersionNeed> {
        self.version_needs.iter().filter(|need| !need.is_weak)
    }

    /// The versions that the file requires of glibc's own libraries, each with its name.
    pub fn glibc_versions(&self) -> impl Iterator<Item = (GlibcVersion, &str)> {
        self.required_versions().filter_map(|need| {
            let stem = need.library.rsplit('/').next()?.split_once(".so")?.0;
            let version = match need.version.strip_prefix("GLIBC_")? {
                "ABI_DT_RELR" => GlibcVersion::FIRST_NEW,
                number => number.parse().ok()?,
            };
            (GLIBC_LIBRARIES.contains(&stem) || Loader::named(&need.library).is_some())
                .then_some((version, &*need.version))
        })
    }
}

/// For an entry of a search path that starts at `$ORIGIN`, the rest of it, as a relative path.
pub fn origin_relative(entry: &str) -> Option<&str> {
    let rest = entry.strip_prefix("$ORIGIN").or(entry.strip_prefix("${ORIGIN}"))?;
    Some(rest.trim_start_matches('/'))
}

/// The entries at the start of `data`, up to `DT_NULL`.
pub(crate) fn entries(data: &[u8]) -> Result<&[Dyn64<Le>], Error> {
    let (entries, _) =
        pod::slice_from_bytes::<Dyn64<Le>>(data, data.len() / size_of::<Dyn64<Le>>()).map_err(invalid)?;
    let end = entries
        .iter()
        .take(MAX_NAMES)
        .position(|entry| entry.d_tag.get(Le) == 0)
        .ok_or_else(|| invalid(()))?;
    Ok(&entries[..end])
}

pub(crate) fn values(entries: &[Dyn64<Le>], tag: u32) -> impl DoubleEndedIterator<Item = u64> {
    entries.iter().filter(move |entry| entry.d_tag.get(Le) == u64::from(tag)).map(|entry| entry.d_val.get(Le))
}

/// A name or a search path. Bazel's search paths are the longest that real files have.
pub(crate) fn string_at(table: &[u8], offset: u64) -> Result<String, Error> {
    let rest = table.get(offset as usize..).unwrap_or_default();
    let end = memchr::memchr(0, &rest[..rest.len().min(1 << 20)]);
    let end = end.ok_or_else(|| Error::damaged("a name for the loader has no end"))?;
    Ok(String::from_utf8_lossy(&rest[..end]).into_owned())
}

fn invalid((): ()) -> Error {
    Error::damaged("its dynamic section is not valid")
}

/// It bounds all that is copied out of it.
struct StringTable<'a> {
    table: &'a [u8],
    count: usize,
    bytes: usize,
}

impl StringTable<'_> {
    fn get(&mut self, offset: impl Into<u64>) -> Result<String, Error> {
        let name = string_at(self.table, offset.into())?;
        (self.count, self.bytes) = (self.count + 1, self.bytes + name.len());
        if self.count > MAX_NAMES || self.bytes > MAX_NAME_BYTES { Err(invalid(())) } else { Ok(name) }
    }
}

/// Calls `each` on every record of a list in which each gives the distance to the next, with the bytes from its start.
fn follow<'a, T: Pod>(
    mut data: &'a [u8],
    mut each: impl FnMut(&T, &'a [u8]) -> Result<u32, Error>,
) -> Result<(), Error> {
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

fn needs(data: &[u8], names: &mut StringTable) -> Result<Vec<VersionNeed>, Error> {
    let mut needs = Vec::new();
    follow(data, |file: &Verneed<Le>, data| {
        follow(after(data, file.vn_aux.get(Le)), |need: &Vernaux<Le>, _| {
            let (library, version) = (names.get(file.vn_file.get(Le))?, names.get(need.vna_name.get(Le))?);
            let is_weak = need.vna_flags.get(Le) & elf::VER_FLG_WEAK != 0;
            needs.push(VersionNeed { library, version, index: need.vna_other.get(Le), is_weak });
            Ok(need.vna_next.get(Le))
        })?;
        Ok(file.vn_next.get(Le))
    })?;
    Ok(needs)
}

fn definitions(data: &[u8], names: &mut StringTable) -> Result<Vec<String>, Error> {
    let mut versions = Vec::new();
    follow(data, |definition: &Verdef<Le>, data| {
        let (name, _) =
            pod::from_bytes::<Verdaux<Le>>(after(data, definition.vd_aux.get(Le))).map_err(invalid)?;
        versions.push(names.get(name.vda_name.get(Le))?);
        Ok(definition.vd_next.get(Le))
    })?;
    Ok(versions)
}
