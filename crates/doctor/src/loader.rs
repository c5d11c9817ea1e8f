//! Which file glibc's loader takes for a library's name.

use std::path::{Path, PathBuf};

use loongsmith_base::Result;

use crate::System;

pub const PATH_VARIABLE: &str = "LD_LIBRARY_PATH";
const PRELOAD_VARIABLE: &str = "LD_PRELOAD";
const PRELOAD_FILE: &str = "/etc/ld.so.preload";
const CACHE: &str = "/etc/ld.so.cache";
const CACHE_MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const CACHE_HEADER: usize = 48;
const CACHE_ENTRY: usize = 24;
const ELF_HEADER: u64 = 64;
const MACHINES: [(&str, u16); 3] = [("loongarch64", 258), ("x86_64", 62), ("aarch64", 183)];

/// A file that the loader looks at.
pub struct Candidate {
    /// Without links.
    pub file: PathBuf,
    /// What leads the loader to it.
    pub through: &'static str,
    /// Whether it is for another architecture, so that the loader passes over it.
    pub is_foreign: bool,
    /// Whether it is no ELF file at all, at which the loader gives up.
    pub is_damaged: bool,
}

impl Candidate {
    /// No search path comes before it.
    pub fn is_preloaded(&self) -> bool {
        [PRELOAD_VARIABLE, PRELOAD_FILE].contains(&self.through)
    }
    pub fn at(system: &System, path: &Path, through: &'static str) -> Result<Option<Self>> {
        let Some(file) = system.resolve(path).filter(|file| system.on_disk(file).is_file()) else {
            return Ok(None);
        };
        let Some(header) = system.start(&file, ELF_HEADER)? else { return Ok(None) };
        let architecture = system.architecture()?;
        let machine = MACHINES.iter().find(|(name, _)| Some(*name) == architecture.as_deref());
        let is_damaged = !header.starts_with(b"\x7fELF") || header.len() < 20;
        let is_foreign = !is_damaged
            && machine.is_some_and(|(_, number)| header[4] != 2 || header[18..20] != number.to_le_bytes());
        Ok(Some(Self { file, through, is_foreign, is_damaged }))
    }
}

/// Every file that could answer to `name`, in the loader's order. A program's own rpath is not known here.
pub fn candidates(system: &System, name: &str) -> Result<Vec<Candidate>> {
    let mut found = Vec::new();
    let preloads =
        [(PRELOAD_VARIABLE, system.variable(PRELOAD_VARIABLE)), (PRELOAD_FILE, system.text(PRELOAD_FILE)?)];
    for (through, list) in preloads {
        for entry in list.unwrap_or_default().split([':', ' ', '\t', '\n']) {
            if entry.rsplit('/').next().is_some_and(|file| file.starts_with(name)) {
                let first = match entry.contains('/') {
                    true => Candidate::at(system, &absolute(system, entry), through)?,
                    false => search(system, entry)?.into_iter().find(|candidate| !candidate.is_foreign),
                };
                found.extend(first.map(|candidate| Candidate { through, ..candidate }));
            }
        }
    }
    found.extend(search(system, name)?);
    Ok(found)
}

pub fn path_folders(system: &System) -> Vec<PathBuf> {
    let list = system.variable(PATH_VARIABLE).filter(|list| !list.is_empty());
    list.iter().flat_map(|list| list.split([':', ';'])).map(|dir| absolute(system, dir)).collect()
}

/// An empty entry means the current folder too.
fn absolute(system: &System, path: &str) -> PathBuf {
    let here = Some(path).filter(|path| !path.starts_with('/')).and_then(|_| system.variable("PWD"));
    Path::new(here.as_deref().unwrap_or("/")).join(path)
}

fn search(system: &System, name: &str) -> Result<Vec<Candidate>> {
    let mut places: Vec<_> = path_folders(system).iter().map(|dir| (dir.join(name), PATH_VARIABLE)).collect();
    match system.bytes(CACHE)? {
        Some(cache) => places.extend(cached(&cache, name).into_iter().map(|path| (path, CACHE))),
        // A tree that was put together by hand stands for a machine on which `ldconfig` has run.
        None if system.is_saved() => {
            places.extend(configured(system)?.iter().map(|dir| (dir.join(name), "/etc/ld.so.conf")));
        }
        None => {}
    }
    let multiarch = format!("lib/{}-linux-gnu", system.architecture()?.as_deref().unwrap_or("loongarch64"));
    for dir in [&*multiarch, "lib64", "lib"] {
        places.extend(["/", "/usr"].map(|top| (Path::new(top).join(dir).join(name), "the system's folders")));
    }
    let mut found: Vec<Candidate> = Vec::new();
    for (path, through) in places {
        let is_new = |new: &Candidate| found.iter().all(|old| old.file != new.file);
        let candidate = Candidate::at(system, &path, through)?.filter(is_new);
        found.extend(candidate);
    }
    Ok(found)
}

/// The paths that the cache has for a name. The loader ignores a cache that it cannot read.
fn cached(cache: &[u8], name: &str) -> Vec<PathBuf> {
    const MAX_PATHS: usize = 64;
    // Older systems put a table of another format first.
    let start = cache.windows(CACHE_MAGIC.len()).position(|window| window == CACHE_MAGIC);
    let cache = start.map_or(&[][..], |start| &cache[start..]);
    let word = |bytes: &[u8], at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let string = |at: usize, most: usize| {
        let rest = cache.get(at..)?;
        str::from_utf8(&rest[..rest.iter().take(most + 1).position(|&byte| byte == 0)?]).ok()
    };
    let entries = cache.get(CACHE_HEADER..).unwrap_or_default().chunks_exact(CACHE_ENTRY);
    let entries = entries.take(word(cache, CACHE_MAGIC.len()).unwrap_or(0));
    let named = entries.filter(|entry| word(entry, 4).and_then(|at| string(at, name.len())) == Some(name));
    named.take(MAX_PATHS).filter_map(|entry| string(word(entry, 8)?, 4096)).map(PathBuf::from).collect()
}

fn configured(system: &System) -> Result<Vec<PathBuf>> {
    const PARTS: &str = "/etc/ld.so.conf.d";
    let parts = system.list(PARTS)?.into_iter().filter(|name| name.ends_with(".conf"));
    let mut folders = Vec::new();
    for file in parts.map(|name| format!("{PARTS}/{name}")).chain(["/etc/ld.so.conf".to_owned()]) {
        let text = system.text(file)?.unwrap_or_default();
        let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        folders.extend(lines.filter(|line| line.starts_with('/')).map(PathBuf::from));
    }
    Ok(folders)
}
