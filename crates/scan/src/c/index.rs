//! Who defines each macro, and who includes each file.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{
    arch::Named,
    c::outline::{ItemKind, Outline},
    hit::{self, Hit},
    limit::Limit,
    source::Target,
    tree::{FileId, SourceTree, language::Language, path},
};

const DEFINERS: Limit = Limit::new(24, "a macro's definitions outside the {} nearest files");
const CANDIDATES: Limit = Limit::new(64, "an `#include` that may mean more than {} files");
pub const USERS: Limit =
    Limit::new(40, "the uses of a name outside the {} nearest files that include one another");
/// With it, SIMDe defines x86's own names. Its headers need not have `simde` in their paths.
const SIMDE_ALIASES: &str = "SIMDE_ENABLE_NATIVE_ALIASES";

pub struct Index<'a> {
    pub tree: &'a SourceTree,
    pub target: &'a Target,
    outlines: Vec<Option<&'a Outline>>,
    /// The headers and included sources that define each macro, and then the other sources. Like all these lists, sorted.
    definers: FxHashMap<&'a str, [Vec<FileId>; 2]>,
    /// For each file, the files and steps that include it.
    pub includers: Vec<Vec<(FileId, usize)>>,
    /// The files and steps that bring in SIMDe.
    pub simde: Vec<(FileId, usize)>,
    by_name: ByName<'a>,
}

/// By each way to spell the file in an `#include`.
type ByName<'a> = FxHashMap<&'a str, Vec<FileId>>;

pub fn by_name<'a>(tree: &'a SourceTree, files: &[FileId]) -> ByName<'a> {
    let mut by_name = ByName::with_capacity_and_hasher(4 * files.len(), Default::default());
    for &id in files {
        path::tails(made_path(tree, id)).for_each(|tail| by_name.entry(tail).or_default().push(id));
    }
    by_name
}

impl<'a> Index<'a> {
    pub fn new(
        tree: &'a SourceTree,
        target: &'a Target,
        all: &'a [(FileId, Outline)],
        by_name: ByName<'a>,
        limits: &mut Vec<Hit>,
    ) -> Self {
        let mut index = Self {
            tree,
            target,
            outlines: vec![None; tree.files.len()],
            definers: FxHashMap::default(),
            includers: vec![Vec::new(); tree.files.len()],
            simde: Vec::new(),
            by_name,
        };
        all.iter().for_each(|(id, outline)| index.outlines[*id] = Some(outline));
        let gather = |(id, outline): &'a (FileId, Outline)| {
            let (mut macros, mut simde) = (Vec::new(), Vec::new());
            for (number, step) in outline.steps.iter().enumerate() {
                match &step.kind {
                    ItemKind::Define { name, body: Some(_), .. } => {
                        simde.extend((**name == *SIMDE_ALIASES).then_some((*id, number)));
                        macros.push(&**name);
                    }
                    ItemKind::Include(path) if path.contains("simde") => simde.push((*id, number)),
                    _ => {}
                }
            }
            (Vec::from_iter(index.includes(*id)), macros, simde, Vec::from_iter(hit::limits_reached(*id)))
        };
        let gathered = Vec::from_par_iter(all.par_iter().map(gather));
        for (included, place) in gathered.iter().flat_map(|(includes, ..)| includes) {
            index.includers[*included].push(*place);
        }
        for ((id, _), (_, macros, simde, reached)) in all.iter().zip(gathered) {
            let is_private = tree.files[*id].language != Language::Header && index.includers[*id].is_empty();
            for name in macros {
                let definers = &mut index.definers.entry(name).or_default()[usize::from(is_private)];
                if definers.last() != Some(id) {
                    definers.push(*id);
                }
            }
            index.simde.extend(simde);
            limits.extend(reached);
        }
        index
    }

    /// Frees it on another thread, which takes long enough to matter in a large tree.
    pub fn discard(self) {
        let lists = Vec::from_iter(self.by_name.into_values().chain(self.definers.into_values().flatten()));
        let includers = self.includers;
        rayon::spawn(move || drop((lists, includers)));
    }

    /// Each file that this one includes, with the place.
    fn includes(&self, id: FileId) -> impl Iterator<Item = (FileId, (FileId, usize))> {
        self.outline(id).steps.iter().enumerate().flat_map(move |(number, step)| {
            let files =
                if let ItemKind::Include(path) = &step.kind { self.resolve(id, path) } else { Vec::new() };
            files.into_iter().map(move |file| (file, (id, number)))
        })
    }

    pub fn outline(&self, id: FileId) -> &'a Outline {
        static EMPTY: Outline = Outline { steps: Vec::new(), maps_memory: false };
        self.outlines[id].unwrap_or(&EMPTY)
    }

    /// The include paths are not known, so it is the nearest files whose paths end so.
    pub fn resolve(&self, from: FileId, path: &str) -> Vec<FileId> {
        let Some(named) = self.by_name.get(path::past_dots(path)) else { return Vec::new() };
        let is_other = |id: &FileId| *id != from;
        if named.len() == 1 {
            return named.iter().copied().filter(is_other).collect();
        }
        if let Some(beside) = self.tree.find(&[self.tree.files[from].dir(), path].concat()).filter(is_other) {
            return vec![beside];
        }
        let nearest = self.outwards(from, named).find(|files| files.iter().any(is_other)).unwrap_or_default();
        let mut found = Vec::from_iter(CANDIDATES.cut(nearest.iter().copied().filter(is_other)));
        // Of one file for each system, the build takes Linux's.
        let is_for_linux = |id: &FileId| Named::by(self.tree.files[*id].dir()).is_linux();
        if found.iter().any(is_for_linux) {
            found.retain(is_for_linux);
        }
        found
    }

    /// Those of `files` that are under the directory of `from`, and then under each directory above it.
    fn outwards<'f>(&self, from: FileId, files: &'f [FileId]) -> impl Iterator<Item = &'f [FileId]> {
        path::above(self.tree.files[from].dir()).map(move |dir| {
            let rest = &files[files.partition_point(|id| self.tree.files[*id].path.as_str() < dir)..];
            &rest[..rest.partition_point(|id| self.tree.files[*id].path.starts_with(dir))]
        })
    }

    pub fn is_macro(&self, name: &str) -> bool {
        self.definers.contains_key(name)
    }

    /// The other files whose definition `user` may see: headers, and the sources that include it.
    pub fn definers(&self, name: &str, user: FileId) -> Vec<FileId> {
        let Some([shared, private]) = self.definers.get(name) else { return Vec::new() };
        let includers = if private.is_empty() { &[][..] } else { &self.includers[user] };
        let includers =
            includers.iter().map(|(includer, _)| includer).filter(|id| private.binary_search(id).is_ok());
        let mut found = Vec::from_iter(DEFINERS.cut(includers.copied()));
        for &id in self.outwards(user, shared).flatten() {
            if id != user && !found.contains(&id) {
                if DEFINERS.stops(found.len() + 1) {
                    break;
                }
                found.push(id);
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The file, and then those that include it, nearest first.
    pub fn users(&self, id: FileId) -> Vec<FileId> {
        let (mut found, mut next) = (vec![id], 0);
        while let Some(&file) = found.get(next) {
            for (includer, _) in &self.includers[file] {
                if !found.contains(includer) {
                    if USERS.stops(found.len() + 1) {
                        return found;
                    }
                    found.push(*includer);
                }
            }
            next += 1;
        }
        found
    }
}

/// For a template, the path of what the build makes of it.
fn made_path(tree: &SourceTree, id: FileId) -> &str {
    tree.files[id].path.trim_end_matches(".in").trim_end_matches(".cmake")
}
