//! Faults that take the whole tree to see: what the system lacks, and what the build leaves out.

use crate::{
    arch::{Arch::Loong, Named},
    c::{Checker, functions::around, names::Role},
    hit::Hit,
    rules::{missing_function, unbuilt_source},
    script::build::Build,
    tree::{FileId, language::Language},
    truth::Truth,
};

impl Checker<'_> {
    /// Whether the project does without what the system lacks, or brings its own.
    pub(super) fn provides_for(&mut self, hit: &Hit, at: usize) -> bool {
        let name = &*hit.subject;
        if self.targets[Loong].within_at(hit.file, at) == Truth::Maybe {
            return true;
        }
        if *hit.kind == missing_function::HEADER {
            return !self.index.resolve(hit.file, name).is_empty();
        }
        if let Some(known) = self.uses.provided.get(name) {
            return *known;
        }
        let files = self.uses.mentioning(self.index, name);
        let is_provided = self.index.is_macro(name) || self.defined_in_code(&files, name);
        self.uses.provided.insert(name.into(), is_provided);
        is_provided
    }

    /// The calls into a source for LoongArch that no build file names, although they name those for other CPUs.
    pub(super) fn unbuilt_source(&mut self, file: FileId, build: &Build) {
        let (tree, entry) = (self.index.tree, &self.index.tree.files[file]);
        if entry.language != Language::Source
            || !self.index.includers[file].is_empty()
            || !Named::by(&entry.path).has(Loong)
            || !build.leaves_out(&entry.path)
        {
            return;
        }
        let own = self.uses.names(self.index, file);
        for function in own.functions.iter().filter(|it| it.exported && Named::by(&it.name).has(Loong)) {
            let mut others = self.uses.mentioning(self.index, &function.name);
            others.retain(|other| *other != file && !Named::by(&tree.files[*other].path).has(Loong));
            if self.defined_in_code(&others, &function.name) {
                continue;
            }
            for other in others {
                let names = self.uses.names(self.index, other);
                for (at, role) in self.uses.places(self.index, other, &function.name) {
                    if matches!(role, Role::InMacro(_))
                        || (role == Role::Uses && around(&names.functions, at).is_some())
                    {
                        let (line, reach) =
                            (self.uses.line(self.index, other, at), self.targets[Loong].reach_at(other, at));
                        self.hits.push(unbuilt_source::UNBUILT.at(other, line, &*function.name, reach));
                    }
                }
            }
        }
    }
}
