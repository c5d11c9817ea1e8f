//! Who defines each macro, and who includes each file.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{
    arch::Named,
    c::outline::{ItemKind, Outline},
    tree::{FileId, SourceTree, path},
};

/// Of the files that define a macro, only so many of the nearest are asked.
const MAX_DEFINERS: usize = 24;
/// With it, SIMDe defines x86's own names. Its headers need not have `simde` in their paths.
const SIMDE_ALIASES: &str = "SIMDE_ENABLE_NATIVE_ALIASES";

pub struct Index<'a> {
    pub tree: &'a SourceTree,
    outlines: Vec<Option<&'a Outline>>,
    definers: FxHashMap<&'a str, Vec<FileId>>,
    /// For each file, the files and steps that include it.
    pub includers: Vec<Vec<(FileId, usize)>>,
    /// The files and steps that bring in SIMDe.
    pub simde: Vec<(FileId, usize)>,
    by_name: FxHashMap<&'a str, Vec<FileId>>,
}

impl<'a> Index<'a> {
    pub fn new(tree: &'a SourceTree, all: &'a [(FileId, Outline)]) -> Self {
        let mut index = Self {
            tree,
            outlines: vec![None; tree.files.len()],
            definers: FxHashMap::default(),
            includers: vec![Vec::new(); tree.files.len()],
            simde: Vec::new(),
            by_name: FxHashMap::default(),
        };
        for (id, outline) in all {
            index.outlines[*id] = Some(outline);
            index.by_name.entry(path::name(made_path(tree, *id))).or_default().push(*id);
        }
        for (id, outline) in all {
            for (number, step) in outline.steps.iter().enumerate() {
                match &step.kind {
                    ItemKind::Define { name, body: Some(_), .. } => {
                        if **name == *SIMDE_ALIASES {
                            index.simde.push((*id, number));
                        }
                        let definers = index.definers.entry(name).or_default();
                        if definers.last() != Some(id) {
                            definers.push(*id);
                        }
                    }
                    ItemKind::Include(path) if path.contains("simde") => index.simde.push((*id, number)),
                    _ => {}
                }
            }
        }
        let includes: Vec<_> = all.par_iter().flat_map_iter(|(id, _)| index.includes(*id)).collect();
        for (included, place) in includes {
            index.includers[included].push(place);
        }
        index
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
        let Some(named) = self.by_name.get(path::name(path)) else { return Vec::new() };
        let tail = path.rsplit_once("./").map_or(path, |(_, tail)| tail);
        let fits = |id: &FileId| {
            *id != from
                && made_path(self.tree, *id)
                    .strip_suffix(tail)
                    .is_some_and(|it| it.is_empty() || it.ends_with('/'))
        };
        let mut found: Vec<_> = named.iter().copied().filter(fits).collect();
        if found.len() > 1 {
            let beside = [self.tree.files[from].dir(), path].concat();
            let rank = |id: &FileId| (self.tree.files[*id].path == beside, self.nearness(from, *id));
            let best = found.iter().map(rank).max();
            found.retain(|id| Some(rank(id)) == best);
            // Of one file for each system, the build takes Linux's.
            let is_for_linux = |id: &FileId| Named::by(self.tree.files[*id].dir()).is_linux();
            if found.iter().any(is_for_linux) {
                found.retain(is_for_linux);
            }
        }
        found
    }

    fn nearness(&self, a: FileId, b: FileId) -> usize {
        let shared =
            self.tree.files[a].path.bytes().zip(self.tree.files[b].path.bytes()).take_while(|(a, b)| a == b);
        shared.filter(|(byte, _)| *byte == b'/').count()
    }

    /// The other files whose definition `user` may see: headers, and the sources that include it.
    pub fn definers(&self, name: &str, user: FileId) -> Vec<FileId> {
        let visible = |id: &FileId| {
            *id != user
                && (self.tree.files[*id].language == crate::tree::language::Language::Header
                    || !self.includers[*id].is_empty()
                    || self.includers[user].iter().any(|(includer, _)| includer == id))
        };
        let mut found: Vec<_> =
            self.definers.get(name).into_iter().flatten().copied().filter(visible).collect();
        if found.len() > MAX_DEFINERS {
            found.sort_by_cached_key(|id| std::cmp::Reverse(self.nearness(user, *id)));
            found.truncate(MAX_DEFINERS);
        }
        found
    }

    /// The file, and then those that include it, nearest first.
    pub fn users(&self, id: FileId, max: usize) -> Vec<FileId> {
        let (mut found, mut next) = (vec![id], 0);
        while let Some(&file) = found.get(next) {
            for (includer, _) in &self.includers[file] {
                if found.len() < max && !found.contains(includer) {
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
