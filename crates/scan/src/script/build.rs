//! What the build files say of the sources: which are compiled, and with what macros.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Cond, Script, What, expand::Text, is_conditional, is_primary, run::Run, spread::is_aside, words,
};
use crate::{
    arch::{Both, Named, Target, path_suits},
    c::{Macro, Value},
    flow::Control,
    pattern::{among, glob_matches, is_name},
    tree::{self, FileId, Language, Tree},
    truth::Truth,
};

/// A word of a build file that stands for source files.
struct Mention {
    /// The build file's folder.
    from: String,
    /// The folders that the word spells out.
    dir: String,
    /// Whether a variable, or the like, stands before them.
    anywhere: bool,
    recursive: bool,
    reach: Both<Truth>,
    removes: bool,
}

/// A macro that a build file defines.
struct Definition {
    /// The build file's folder.
    from: String,
    reach: Both<Truth>,
    value: Both<Text>,
}

#[derive(Default)]
pub struct Build {
    /// The folders of the builds that no other build encloses.
    projects: Vec<String>,
    /// For each folder that a build may start from, whether the default build gets there.
    entered: FxHashMap<String, Truth>,
    /// The paths of the tree's sources, without their extensions.
    present: FxHashSet<String>,
    /// By the source's name without its extension.
    sources: FxHashMap<String, Vec<Mention>>,
    /// Words without an extension, such as the programs of a list.
    stems: FxHashMap<String, Vec<Mention>>,
    globs: Vec<(String, Mention)>,
    /// Words that name a CPU or a system.
    folders: FxHashMap<String, Both<Truth>>,
    /// For each folder, the CPUs that the folders in it are named for.
    ports: FxHashMap<String, Named>,
    macros: FxHashMap<String, Vec<Definition>>,
    /// Whether a source that nothing names is probably not built.
    lists_sources: bool,
    has_sources: bool,
}

pub fn stem_of_source(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    among("c cc cpp cxx C s S sx asm nasm cu hip o lo obj c*", extension).then_some(stem)
}

/// Each folder of a path that ends in `/`, after the path of its parent.
fn folders(dir: &str) -> impl Iterator<Item = (&str, &str)> {
    dir.match_indices('/').map(|(end, _)| (tree::dir(&dir[..end]), tree::name(&dir[..end])))
}

impl Build {
    pub(super) fn new(
        tree: &Tree,
        scripts: &[(FileId, Script)],
        runs: &Both<Vec<Run>>,
        reach: &Both<Vec<Vec<Truth>>>,
    ) -> Self {
        let mut build = Self {
            has_sources: tree.files.iter().any(|file| file.language == Language::Source),
            ..Self::default()
        };
        let mut starts: Vec<_> =
            tree.files.iter().filter(|file| is_primary(file.name())).map(|file| file.dir()).collect();
        let sources = tree.files.iter().filter(|file| file.language == Language::Source);
        build.present = sources.filter_map(|file| stem_of_source(&file.path)).map(str::to_owned).collect();
        let mut dirs = Vec::from_iter(tree.files.iter().map(|file| file.dir()));
        dirs.dedup();
        for (parent, folder) in dirs.into_iter().flat_map(folders).filter(|(_, it)| Named::by(it).any_cpu()) {
            let ports = build.ports.entry(parent.to_owned()).or_default();
            *ports = *ports | Named::by(folder);
        }
        starts.sort_unstable();
        starts.dedup_by(|inner, outer| inner.starts_with(*outer));
        build.projects = starts.into_iter().map(str::to_owned).collect();
        for (number, (file, script)) in scripts.iter().enumerate() {
            let file = &tree.files[*file];
            if is_primary(file.name()) {
                build.lists_sources = true;
                let entered = build.entered.entry(file.dir().to_owned()).or_default();
                *entered = reach[Target::Loong][number].iter().copied().fold(*entered, Truth::max);
            }
            for (index, step) in script.steps.iter().enumerate() {
                let reach = Both::new(|target| reach[target][number][index]);
                match &step.what {
                    What::Set { .. } | What::Run => build.add_words(file.dir(), &step.text, reach, false),
                    What::Remove => build.add_words(file.dir(), &step.text, reach, true),
                    // A source that is compiled to see whether it compiles does not stop the build.
                    What::Control(Control::If(Cond::Probe(command))) if command.contains(" -c ") => {
                        build.add_words(file.dir(), command, Both::new(|_| Truth::Likely), true);
                    }
                    What::Define { name, .. } => {
                        build.add_macro(
                            file.dir(),
                            name,
                            reach,
                            Both::new(|target| runs[target][number].defined[&index].clone()),
                        );
                    }
                    _ => {}
                }
            }
            // A template turns variables into macros of the same names.
            if script.dialect == tree::Dialect::CMake {
                for name in runs[Target::Loong][number]
                    .variables
                    .keys()
                    .filter(|name| Named::by(name).any_cpu() || name.contains("HAVE_"))
                {
                    let value = |target: Target| {
                        runs[target][number]
                            .variables
                            .get(name)
                            .map_or(Truth::No, |it| Text::among(&it.values).truth().min(!it.untouched))
                    };
                    build.add_macro(file.dir(), name, Both::new(value), Both::new(|_| Truth::Yes.into()));
                }
            }
        }
        build
    }

    /// For a build system that names its sources in ways that are not followed.
    pub fn compiles_what_is_unnamed(&mut self) {
        self.lists_sources = false;
    }

    pub fn add_words(&mut self, from: &str, text: &str, reach: Both<Truth>, removes: bool) {
        let recursive = ["GLOB_RECURSE", "find ", "**"].iter().any(|sign| text.contains(sign));
        let has_calls = text.contains("$(");
        for (at, word) in words(text) {
            let most = if has_calls && is_conditional(text, at) { Truth::Maybe } else { Truth::Yes };
            let reach = Both::new(|target| reach[target].min(most));
            if let Some((_, definition)) =
                word.split_once("-D").filter(|(before, _)| before.is_empty() || before.ends_with('='))
            {
                let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
                self.add_macro(from, name, reach, Both::new(|_| Text::new(value, Truth::Yes)));
                continue;
            }
            let path = word.rsplit(['}', '=']).next().unwrap_or(word);
            let (dir, name) = (tree::dir(path), tree::name(path));
            for part in path.split('/').filter(|part| Named::by(part) != Named::default() && !removes) {
                let known = self.folders.entry(part.trim_start_matches("-I").to_owned()).or_default();
                // A bare name, as in a sample of settings or a script for `sed`, need not mean the folder.
                let is_path = path.contains('/') && !text[..at].contains("sed ");
                let most =
                    if is_path || text.to_lowercase().contains("subdir") { Truth::Yes } else { Truth::Maybe };
                *known = Both::new(|target| known[target].max(reach[target].min(most)));
            }
            let before = &text[..at + word.len() - path.len()];
            let after_variable =
                before.ends_with([')', '}']) || (name.contains('*') && before.contains("join("));
            let is_here = ["CURRENT_SOURCE_DIR}", "CURRENT_LIST_DIR}", "$(CURDIR)"]
                .iter()
                .any(|it| before.ends_with(it));
            let mention = || Mention {
                from: from.to_owned(),
                dir: dir
                    .rsplit("./")
                    .next()
                    .unwrap_or(dir)
                    .trim_start_matches('/')
                    .trim_end_matches("**/")
                    .to_owned(),
                anywhere: recursive || dir.contains("..") || (after_variable && !is_here),
                recursive,
                reach,
                removes,
            };
            match stem_of_source(name) {
                Some(_) if name.contains('*') => self.globs.push((name.to_owned(), mention())),
                Some(stem) => self.sources.entry(stem.to_owned()).or_default().push(mention()),
                None if name.len() > 2
                    && name != "test"
                    && name.chars().all(|c| is_name(c) || c == '-')
                    && name.contains(char::is_lowercase) =>
                {
                    self.stems.entry(name.to_owned()).or_default().push(mention());
                }
                None => {}
            }
        }
    }

    fn add_macro(&mut self, from: &str, name: &str, reach: Both<Truth>, value: Both<Text>) {
        self.macros.entry(name.to_owned()).or_default().push(Definition {
            from: from.to_owned(),
            reach,
            value,
        });
    }

    /// The macro as the file at `path` gets it. What one of several builds defines, the others may not.
    pub fn defines(&self, name: &str, path: &str, target: Target) -> Option<Macro> {
        let is_foreign = |from: &str| {
            let project = self.projects.iter().find(|project| from.starts_with(*project));
            self.projects.len() > 1 && project.is_some_and(|project| !path.starts_with(project))
        };
        let case = |it: &Definition| {
            (
                it.reach[target].min(if is_foreign(&it.from) { Truth::Maybe } else { Truth::Yes }),
                it.value[target].clone(),
            )
        };
        let cases: Vec<_> = self.macros.get(name)?.iter().map(case).collect();
        let (defined, text) = (cases.iter().map(|(truth, _)| *truth).max()?, Text::among(&cases));
        let value = text
            .text
            .parse()
            .map_or_else(|_| text.truth().into(), |number| Value { number, sure: text.sure });
        Some(Macro { defined: defined.min(Truth::Likely), value })
    }

    /// Whether a path's folders are in use, but for those that `beside` has too. Only one named for another CPU or system
    /// may not be.
    pub fn enters(&self, dir: &str, beside: &str, target: Target) -> Truth {
        let own = folders(dir).filter(|(_, folder)| !beside.split('/').any(|shared| shared == *folder));
        let foreign = own.filter(|(_, folder)| Named::by(folder).suits(target) == Some(false));
        let entered = foreign.map(|(parent, folder)| {
            // Among folders for so many CPUs, the build surely chooses by the CPU.
            let ports = self.ports.get(parent).copied().unwrap_or_default();
            let is_chosen = ports.has(target) || ports.families().count() >= 3;
            let named = self.folders.get(folder).map_or(Truth::No, |reach| reach[target]);
            if is_chosen { named.min(Truth::Maybe) } else { named }
        });
        entered.min().unwrap_or(Truth::Yes)
    }

    /// Whether a `config.sub` in this folder is run. It belongs to the nearest `configure` above it.
    pub(super) fn configures(&self, tree: &Tree, dir: &str) -> Truth {
        let mut above = dir.rmatch_indices('/').map(|(at, _)| &dir[..=at]).chain([""]);
        let has_script = |dir: &&str| {
            ["configure", "configure.ac", "configure.in"]
                .iter()
                .any(|name| tree.find(&format!("{dir}{name}")).is_some())
        };
        match above.find(has_script) {
            Some(dir) if tree.any_system.iter().any(|other| other == dir) => Truth::Maybe,
            Some(dir) => self.entered.get(dir).map_or(Truth::Yes, |entered| Truth::Maybe.max(*entered)),
            None => Truth::Yes,
        }
    }

    /// For a header that nothing includes.
    pub fn ships(&self, path: &str, target: Target) -> Truth {
        Truth::from(path_suits(path, target)).min(if self.has_sources { Truth::Maybe } else { Truth::Likely })
    }

    /// The most that any mention of a source's name counts.
    pub(super) fn wants(&self, stem: &str) -> Option<Truth> {
        self.sources.get(stem)?.iter().map(|mention| mention.reach[Target::Loong]).max()
    }

    pub fn compiles(&self, path: &str, target: Target, included: bool) -> Truth {
        let (dir, name) = (tree::dir(path), tree::name(path));
        let stem = name.split('.').next().unwrap_or(name);
        let stem = stem_of_source(name).unwrap_or(stem);
        // `a.o` is made from the `a.c` beside the build file if there is one, and not from another further down.
        let is_taken = |mention: &Mention| {
            let meant = [&*mention.from, &mention.dir].concat();
            !mention.anywhere && meant != dir && self.present.contains(&(meant + stem))
        };
        let fits = |mention: &&Mention| dir.ends_with(&mention.dir) && !is_taken(mention);
        let below = |mention: &&Mention| dir.starts_with(&mention.from);
        let named = || self.sources.get(stem).into_iter().flatten().filter(fits);
        let globbed = || {
            let globs = self
                .globs
                .iter()
                .filter(|(pattern, _)| glob_matches(pattern, name))
                .map(|(_, mention)| mention);
            globs.filter(below).filter(|it| match (it.recursive, it.anywhere) {
                (true, _) => dir.contains(&it.dir),
                (false, true) => dir.ends_with(&it.dir),
                (false, false) => dir[it.from.len()..] == it.dir,
            })
        };
        let most = |mentions: &mut dyn Iterator<Item = &Mention>, removes| {
            mentions.filter(|mention| mention.removes == removes).map(|mention| mention.reach[target]).max()
        };
        let suits = path_suits(path, target);
        // A name that is for another CPU is usually filtered out of a glob in some way.
        let by_glob = globbed().filter(|it| !it.removes).map(|it| {
            // A folder that only a variable names is not that of the tests.
            let is_guess = it.dir.is_empty() && is_aside(&dir[it.from.len()..]);
            it.reach[target].min(if suits && !is_guess { Truth::Yes } else { Truth::Maybe })
        });
        let by_glob = by_glob.max();
        let wanted = (most(&mut named().filter(below), false)
            .or_else(|| most(&mut named(), false))
            .max(by_glob))
        .or_else(|| {
            most(&mut self.stems.get(stem).into_iter().flatten().filter(below).filter(|_| !included), false)
        });
        let unnamed = match (included || !suits, self.lists_sources) {
            (true, _) => Truth::No,
            (false, true) => Truth::Maybe,
            (false, false) => Truth::Likely,
        };
        // Where one of a tree's builds keeps such a file for its own CPU, the others most likely do too.
        let is_kept = !suits
            && named().any(|it| !it.removes && it.reach[target] < it.reach[Target::X86].min(Truth::Maybe));
        let wanted = wanted.map(|truth| if is_kept { truth.min(Truth::Maybe) } else { truth });
        let removed = most(&mut named().chain(globbed()), true).unwrap_or(Truth::No);
        wanted.unwrap_or(unnamed).min(!removed).min(self.enters(dir, "", target))
    }
}
