//! Build files. Each dialect is read into the same few kinds of step, which are then run for each target.

pub mod build;
mod cmake;
mod expand;
mod faults;
mod javascript;
mod m4;
mod make;
pub mod python;
mod reachability;
mod run;
mod shell;
mod shell_words;
pub mod step;
mod text;
mod value;

use crate::{
    arch::{Arch, Both},
    hit::{self, Hit},
    rules::old_autotools,
    script::{
        build::Build,
        step::{Script, Steps},
    },
    tree::{FileId, SourceTree, language::Dialect},
};

impl Script {
    /// Nothing for Python or JavaScript that neither builds nor asks for the CPU, which is nearly all of it.
    pub fn of(dialect: Dialect, name: &str, bytes: &[u8]) -> Option<Self> {
        let has = |word: &str| memchr::memmem::find(bytes, word.as_bytes()).is_some();
        if dialect == Dialect::Python
            && name.ends_with(".py")
            && !name.starts_with("setup")
            && !has("machine()")
            && !has("compile_args")
        {
            return None;
        }
        if dialect == Dialect::JavaScript && !javascript::asks_for_cpu(bytes) {
            return None;
        }
        let (text, mut steps) = (String::from_utf8_lossy(bytes).replace('\r', ""), Steps::default());
        match dialect {
            Dialect::CMake => cmake::read(&text, &mut steps),
            Dialect::Make => make::read(&text, name.ends_with(".am"), &mut steps),
            Dialect::Meson | Dialect::Python => python::read(&text, dialect == Dialect::Meson, &mut steps),
            Dialect::JavaScript => javascript::read(&text, &mut steps),
            Dialect::Npm => {
                let manifest = crate::npm::Manifest::parse(&text).ok()?;
                manifest
                    .install_scripts()
                    .for_each(|(line, script)| shell::read(script, line, None, 0, &mut steps));
            }
            Dialect::Shell => shell::read(&text, 1, None, 0, &mut steps),
            Dialect::Autoconf => shell::read(&text, 1, Some(m4::call), 0, &mut steps),
        }
        Some(Self { dialect, steps: steps.list })
    }
}

/// Reports the faults of the build files, and returns what they say of the sources.
pub fn check(tree: &SourceTree, scripts: &[(FileId, Script)], hits: &mut Vec<Hit>) -> Build {
    let runs = Both::new(|target| run::all(tree, scripts, target));
    let graph = reachability::Graph::new(tree, scripts);
    let reach = Both::new(|target| graph.propagate(&runs[target], target));
    let build = Build::new(tree, scripts, &runs, &reach);
    let ported_paths = std::cell::LazyCell::new(|| faults::ported_paths(tree));
    for (number, (file, script)) in scripts.iter().enumerate() {
        let (run, reach) = (&runs[Arch::Loong][number], &reach[Arch::Loong][number]);
        let within = Both::new(|target| &runs[target][number].reach[..]);
        let mut judge = faults::Judge::new(tree, *file, script, within, reach, &build);
        judge.all();
        judge.x86_files(&run.x86_files);
        if !run.own_paths.is_empty() {
            judge.missing_files(&run.own_paths, &ported_paths);
        }
        hits.extend(
            judge.hits.into_iter().chain(run.limits.iter().cloned()).chain(hit::limits_reached(*file)),
        );
    }
    for hit in hits.iter_mut().filter(|hit| *hit.kind.rule == old_autotools::RULE) {
        hit.reach = hit.reach.min(build.configures(tree, tree.files[hit.file].dir()));
    }
    build
}
