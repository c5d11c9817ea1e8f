//! Where a name is used or defined, which takes a second look at a few files.

use crate::{
    arch::Arch::Loong,
    c::{
        Checker,
        functions::around,
        index::USERS,
        names::{Role, Use},
        outline::ItemKind,
    },
    limit::Limit,
    tree::{FileId, language::Language},
    truth::Truth,
};

const FILES: Limit = Limit::new(1500, "the calls between sources, in a tree of more than {} files");
const MACROS: Limit = Limit::new(4, "the uses of a name through more than {} macros or inline functions");

impl Checker<'_> {
    /// Whether code that LoongArch compiles uses a name that the file defines.
    pub(super) fn used(&mut self, file: FileId, name: &str, how: Use) -> Truth {
        self.used_within(file, name, how, 0)
    }

    /// Whether the assembler gets what stands at this byte. It does not see an inline function that nothing calls.
    pub(super) fn assembled(&mut self, file: FileId, at: usize) -> Truth {
        self.assembled_within(file, at, 0)
    }

    fn assembled_within(&mut self, file: FileId, at: usize, depth: usize) -> Truth {
        let names = self.uses.names(self.index, file);
        match around(&names.functions, at).filter(|function| function.inline && !MACROS.stops(depth + 1)) {
            // Not all users are searched, and the tree's own users are unknown.
            Some(function) if !self.index.includers[file].is_empty() || self.is_source(file) => {
                self.used_within(file, &function.name, Use::Assembled, depth + 1).max(Truth::Maybe)
            }
            _ => Truth::Yes,
        }
    }

    /// Whether another source calls a function of this one, and nothing else may define it for LoongArch.
    pub(super) fn called_from_other_source(&mut self, file: FileId, name: &str) -> Truth {
        let (files, own) = (&self.index.tree.files, self.uses.names(self.index, file));
        let is_exported = own.exported.contains(name);
        if !is_exported || !self.is_source(file) || FILES.stops(files.len()) {
            return Truth::No;
        }
        let mut called = Truth::No;
        for other in self.uses.mentioning(self.index, name) {
            let entry = &files[other];
            for (at, role) in self.uses.places(self.index, other, name) {
                let reach = self.targets[Loong].reach_at(other, at);
                if reach.possible() && (role == Role::Defines || entry.language == Language::Assembly) {
                    return Truth::No;
                }
                if role == Role::Uses && around(&self.uses.names(self.index, other).functions, at).is_some() {
                    let renamed = self.targets[Loong].defined(other, name);
                    called = called.max(reach.min(!renamed).min(self.assembled(other, at)));
                }
            }
        }
        called
    }

    fn is_source(&self, file: FileId) -> bool {
        self.index.tree.files[file].language == Language::Source
    }

    fn used_within(&mut self, file: FileId, name: &str, how: Use, depth: usize) -> Truth {
        if let Some(known) = self.uses.used.get(&(file, name.into(), how)) {
            return *known;
        }
        let mut best = Truth::No;
        self.uses.used.insert((file, name.into(), how), best);
        for user in self.index.users(file) {
            if best >= Truth::Likely || (how == Use::Mapping && !self.index.outline(user).maps_memory) {
                continue;
            }
            for (at, role) in &self.uses.places(self.index, user, name) {
                let reach = self.targets[Loong].reach_at(user, *at);
                best = best.max(match role {
                    Role::Uses if how == Use::Assembled && reach > best => {
                        reach.min(self.assembled_within(user, *at, depth))
                    }
                    Role::Uses => reach,
                    Role::InMacro(outer) if reach > best && !MACROS.stops(depth + 1) => {
                        reach.min(self.used_within(user, outer, how, depth + 1))
                    }
                    _ => Truth::No,
                });
            }
        }
        self.uses.used.insert((file, name.into(), how), best);
        best
    }

    /// Whether LoongArch may get the name from the file or from a header near it.
    pub(super) fn project_defines(&mut self, file: FileId, name: &str) -> bool {
        if let Some(known) = self.uses.defined.get(&(file, name.into())) {
            return *known;
        }
        let defined = self.targets[Loong].defined(file, name).possible() || {
            let included = self.uses.included.get(&file).cloned().unwrap_or_else(|| self.included(file));
            self.uses.included.insert(file, included.clone());
            self.defined_in_code(&included, name)
        };
        self.uses.defined.insert((file, name.into()), defined);
        defined
    }

    /// Whether the tree brings the x86 intrinsics to LoongArch.
    pub(super) fn has_simde(&mut self) -> bool {
        let (includes, loong) = (&self.index.simde, &mut self.targets[Loong]);
        *self
            .uses
            .simde
            .get_or_insert_with(|| includes.iter().any(|&(file, step)| loong.reach(file, step).possible()))
    }

    /// The file, and the nearest of those that it includes.
    pub(super) fn included(&self, file: FileId) -> Vec<FileId> {
        let (mut found, mut next) = (vec![file], 0);
        while let Some(&from) = found.get(next) {
            for step in &self.index.outline(from).steps {
                let ItemKind::Include(path) = &step.kind else { continue };
                for new in self.index.resolve(from, path) {
                    if !found.contains(&new) {
                        if USERS.stops(found.len() + 1) {
                            return found;
                        }
                        found.push(new);
                    }
                }
            }
            next += 1;
        }
        found
    }

    pub(super) fn defined_in_code(&mut self, files: &[FileId], name: &str) -> bool {
        files.iter().any(|&file| {
            let places = self.uses.places(self.index, file, name);
            let mut definitions = places.iter().filter(|(_, role)| *role == Role::Defines);
            definitions.any(|(at, _)| self.targets[Loong].reach_at(file, *at).possible())
        })
    }
}
