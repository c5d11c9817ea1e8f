//! Which file glibc's loader takes for a library's name.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use loongsmith_base::Result;
use loongsmith_elf::{FoundThrough, Ident, Loadability, SystemSearch};

use crate::view::SystemView;

pub const PATH_VARIABLE: &str = "LD_LIBRARY_PATH";
const PRELOAD_VARIABLE: &str = "LD_PRELOAD";
const PRELOAD_FILE: &str = "/etc/ld.so.preload";

/// A file that the loader looks at.
pub struct Candidate {
    /// Without links.
    pub file: PathBuf,
    /// What leads the loader to it.
    pub through: Through,
    pub loadability: Loadability,
}

#[derive(Clone, Copy)]
pub enum Through {
    /// A list of preloads, which comes before any search.
    Preload(&'static str),
    LibraryPath,
    System(FoundThrough),
    Sandbox,
}

impl fmt::Display for Through {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Preload(list) => f.write_str(list),
            Self::LibraryPath => f.write_str(PATH_VARIABLE),
            Self::System(through) => through.fmt(f),
            Self::Sandbox => f.write_str("the sandbox's path"),
        }
    }
}

impl Candidate {
    pub fn is_foreign(&self) -> bool {
        self.loadability == Loadability::Foreign
    }

    pub fn at(system: &SystemView, path: &Path, through: Through) -> Result<Option<Self>> {
        let Some(file) = system.resolve(path).filter(|file| system.on_disk(file).is_file()) else {
            return Ok(None);
        };
        let Some(head) = system.head(&file, Ident::SIZE)? else { return Ok(None) };
        let loadability = Loadability::of(&head, &system.architecture()?.unwrap_or_default());
        Ok(Some(Self { file, through, loadability }))
    }
}

/// Every file that could answer to `name`, in the loader's order. A program's own rpath is not known here.
pub fn candidates(system: &SystemView, name: &str) -> Result<Vec<Candidate>> {
    let mut found = Vec::new();
    let preloads =
        [(PRELOAD_VARIABLE, system.variable(PRELOAD_VARIABLE)), (PRELOAD_FILE, system.text(PRELOAD_FILE)?)];
    for (source, list) in preloads {
        let through = Through::Preload(source);
        for entry in list.unwrap_or_default().split([':', ' ', '\t', '\n']) {
            if entry.rsplit('/').next().is_some_and(|file| file.starts_with(name)) {
                let first = if entry.contains('/') {
                    Candidate::at(system, &absolute(system, entry), through)?
                } else {
                    search(system, entry)?.into_iter().find(|candidate| !candidate.is_foreign())
                };
                found.extend(first.map(|candidate| Candidate { through, ..candidate }));
            }
        }
    }
    found.extend(search(system, name)?);
    Ok(found)
}

pub fn path_directories(system: &SystemView) -> Vec<PathBuf> {
    let list = system.variable(PATH_VARIABLE).filter(|list| !list.is_empty());
    list.iter().flat_map(|list| list.split([':', ';'])).map(|dir| absolute(system, dir)).collect()
}

/// An empty entry means the current directory too.
fn absolute(system: &SystemView, path: &str) -> PathBuf {
    let here = if path.starts_with('/') { None } else { system.variable("PWD") };
    Path::new(here.as_deref().unwrap_or("/")).join(path)
}

fn search(system: &SystemView, name: &str) -> Result<Vec<Candidate>> {
    let uname = system.architecture()?.unwrap_or_else(|| Ident::LOONGARCH64.to_owned());
    let in_system = SystemSearch::of_glibc(system, &uname)?.candidates(name).into_iter();
    let on_path = path_directories(system).into_iter().map(|dir| (dir.join(name), Through::LibraryPath));
    let places = on_path.chain(in_system.map(|(path, through)| (path, Through::System(through))));
    let mut found: Vec<Candidate> = Vec::new();
    for (path, through) in places {
        if let Some(new) = Candidate::at(system, &path, through)?
            && found.iter().all(|old| old.file != new.file)
        {
            found.push(new);
        }
    }
    Ok(found)
}
