//! C, C++ and assembly.

mod across;
mod branches;
mod chains;
pub mod expr;
mod functions;
pub mod index;
pub mod lex;
mod names;
pub mod outline;
mod pages;
mod predefined;
mod preprocessor;
mod uses;

use rayon::prelude::*;

use crate::{
    arch::{
        Arch::{Loong, X86},
        Both, Named,
    },
    c::{
        index::Index,
        names::{Use, Uses},
        outline::{Item, ItemKind, Outline},
        preprocessor::Preprocessor,
    },
    hit::{self, FaultKind, Hit},
    rules::{arch_gate, flags_above_cpu, missing_function, missing_syscall, page_size, x86_only},
    script::build::Build,
    tree::{FileId, language::Language},
    truth::Truth,
};

struct Checker<'a> {
    index: &'a Index<'a>,
    targets: Both<Preprocessor<'a>>,
    uses: Uses,
    hits: &'a mut Vec<Hit>,
}

/// `unjudged` are the hits of the rules' own checks, which know nothing of `#if`. They are sorted by file.
pub fn check(
    index: &Index,
    outlines: &[(FileId, Outline)],
    build: &Build,
    unjudged: Vec<Hit>,
    hits: &mut Vec<Hit>,
) {
    let tree = index.tree;
    let targets = Both::new(|target| Preprocessor::new(index, build, target));
    let mut checker = Checker { index, targets, uses: Uses::default(), hits };
    for hits in unjudged.chunk_by(|a, b| a.file == b.file) {
        let text = tree.bytes(hits[0].file);
        let line_ends: Vec<_> = memchr::memchr_iter(b'\n', &text).collect();
        for hit in hits {
            let start = line_ends.get((hit.line as usize).wrapping_sub(2)).map_or(0, |end| end + 1);
            let reach = hit.reach.min(checker.targets[Loong].reach_at(hit.file, start));
            if *hit.kind == hit::LIMIT {
                checker.hits.push(hit.clone());
            } else if reach.possible()
                && !(*hit.kind.rule == missing_function::RULE && checker.provides_for(hit, start))
            {
                checker.hits.push(Hit { reach, ..hit.clone() });
            }
        }
        checker.hits.extend(hit::limits_reached(hits[0].file));
    }
    let go_files = tree.files.iter().filter(|file| file.language == Language::Go);
    let go_packages = rustc_hash::FxHashSet::from_iter(go_files.map(|file| file.dir()));
    // Most files have nothing to judge, which the other threads can find out.
    let may_have_fault = |(file, outline): &&(FileId, Outline)| {
        let is_suspect = |step: &Item| {
            matches!(step.kind, ItemKind::Error(_) | ItemKind::Spot { .. }) || step.named().any_cpu()
        };
        outline.steps.iter().any(is_suspect) || Named::by(&tree.files[*file].path).has(Loong)
    };
    for (file, outline) in Vec::from_par_iter(outlines.par_iter().filter(may_have_fault)) {
        // The Go tool chooses a package's assembly, and the Go reader follows it.
        if tree.files[*file].path.ends_with(".s") && go_packages.contains(tree.files[*file].dir()) {
            continue;
        }
        for (number, step) in outline.steps.iter().enumerate() {
            let (kind, subject, reach) = match &step.kind {
                ItemKind::Error(text) => (&arch_gate::STOPS, text, checker.only_loongarch(*file, number)),
                ItemKind::Spot { kind, subject, within } if **kind == arch_gate::FOREIGN => {
                    let reach = checker.only_loongarch(*file, number);
                    (*kind, subject, reach.min(checker.spot(*file, number, kind, subject, within.as_deref())))
                }
                ItemKind::Spot { kind, subject, within } => {
                    (*kind, subject, checker.spot(*file, number, kind, subject, within.as_deref()))
                }
                _ => continue,
            };
            checker.hits.push(kind.at(*file, step.line, subject.replace("\\\n", " "), reach));
        }
        checker.chains(*file);
        checker.unbuilt_source(*file, build);
        checker.hits.extend(hit::limits_reached(*file));
    }
}

impl Checker<'_> {
    /// Whether LoongArch gets to a step that x86-64 does not.
    fn only_loongarch(&mut self, file: FileId, step: usize) -> Truth {
        let reach = self.targets[Loong].reach(file, step);
        if !reach.possible() {
            return Truth::No;
        }
        let differs = self.targets[X86].within(file, step) < self.targets[Loong].within(file, step);
        if differs || self.targets[X86].compiled(file) < reach.min(Truth::Maybe) { reach } else { Truth::No }
    }

    fn spot(
        &mut self,
        file: FileId,
        step: usize,
        kind: &'static FaultKind,
        subject: &str,
        within: Option<&str>,
    ) -> Truth {
        let mut reach = self.targets[Loong].reach(file, step);
        if !reach.possible() {
            return reach;
        }
        let is_header = subject.ends_with(".h");
        if is_header
            && self
                .index
                .resolve(file, subject)
                .iter()
                .any(|own| self.targets[Loong].compiled(*own).possible())
        {
            return Truth::No;
        }
        if *kind == missing_syscall::LATE {
            // Behind a test for the name, there is another way for kernels that lack it.
            if self.targets[Loong].within(file, step) == Truth::Maybe {
                return Truth::No;
            }
        } else if *kind == x86_only::NAME || *kind.rule == missing_syscall::RULE {
            let emulated = subject.trim_start_matches('_').starts_with(['m', 'M']) && self.has_simde();
            if emulated || self.project_defines(file, subject) {
                return Truth::No;
            }
        }
        if *kind.rule == page_size::RULE {
            // Where the system is asked first, a constant is what is left if that fails.
            if self.uses.asks_page_size(self.index, file, self.index.outline(file).steps[step].at) {
                return Truth::No;
            }
        } else if *kind == flags_above_cpu::CPUCFG {
            return reach;
        }
        let is_assembly = !is_header && [&x86_only::ASSEMBLY, &arch_gate::FOREIGN].contains(&kind);
        if let Some(name) = within {
            let how = if is_assembly {
                Use::Assembled
            } else if *kind == page_size::FIXED {
                Use::Mapping
            } else {
                Use::Any
            };
            reach = reach.min(self.used(file, name, how));
        } else if is_assembly {
            reach = reach.min(self.assembled(file, self.index.outline(file).steps[step].at));
        }
        reach
    }
}
