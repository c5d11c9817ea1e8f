//! What the build files say of the sources: which are compiled, and with what macros.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    arch::{Arch, Both, Named, path_suits},
    by_dir::ByDir,
    c::expr::{Macro, Value},
    flow::Control,
    pattern::{glob_matches, is_name},
    script::{
        run::Run,
        step::{Cond, Script, StepKind},
        text::{is_auxiliary, is_conditional, is_primary, stem_of_source, words},
        value::Text,
    },
    tree::{
        FileId, SourceTree,
        language::{Dialect, Language},
        path,
    },
    truth::Truth,
};

/// A word of a build file that stands for source files.
struct Mention {
    /// The build file's directory.
    from: String,
    /// The directories that the word spells out.
    dir: String,
    /// Whether a variable, or the like, stands before them.
    anywhere: bool,
    recursive: bool,
    reach: Both<Truth>,
    removes: bool,
}

/// By the directories that the word spells out.
type BySpelling<T> = FxHashMap<String, ByDir<T>>;

/// A macro that a build file defines.
struct Definition {
    /// The build file's directory.
    from: String,
    reach: Both<Truth>,
    value: Both<Text>,
}

#[derive(Default)]
pub struct Build {
    /// The directories of the builds that no other build encloses.
    projects: Vec<String>,
    /// For each directory that a build may start from, whether the default build gets there.
    entered: FxHashMap<String, Truth>,
    /// The paths of the tree's sources, without their extensions.
    present: FxHashSet<String>,
    /// By the source's name without its extension.
    sources: FxHashMap<String, BySpelling<Mention>>,
    /// The most that any mention of a source's name counts.
    wanted: FxHashMap<String, Truth>,
    /// Whether they name a source of another CPU in full.
    lists_ports: bool,
    /// Words without an extension, such as the programs of a list.
    stems: FxHashMap<String, ByDir<Mention>>,
    globs: BySpelling<(String, Mention)>,
    /// Words that name a CPU or a system.
    directories: FxHashMap<String, Both<Truth>>,
    /// For each directory, the CPUs that the directories in it are named for.
    ports: FxHashMap<String, Named>,
    macros: FxHashMap<String, ByDir<Definition>>,
    /// Whether a source that nothing names is probably not built.
    lists_sources: bool,
    has_sources: bool,
}

/// Each directory of a path that ends in `/`, after the path of its parent.
fn directories(dir: &str) -> impl Iterator<Item = (&str, &str)> {
    path::slashes(dir).map(|end| (path::dir(&dir[..end]), path::name(&dir[..end])))
}

impl Build {
    pub(super) fn new(
        tree: &SourceTree,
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
        for (parent, directory) in
            dirs.into_iter().flat_map(directories).filter(|(_, it)| Named::by(it).any_cpu())
        {
            let ports = build.ports.entry(parent.to_owned()).or_default();
            *ports = *ports | Named::by(directory);
        }
        starts.sort_unstable();
        starts.dedup_by(|inner, outer| inner.starts_with(*outer));
        build.projects = starts.into_iter().map(str::to_owned).collect();
        for (number, (file, script)) in scripts.iter().enumerate() {
            let file = &tree.files[*file];
            if script.dialect == Dialect::JavaScript {
                continue;
            }
            if is_primary(file.name()) {
                build.lists_sources = true;
                let entered = build.entered.entry(file.dir().to_owned()).or_default();
                *entered = reach[Arch::Loong][number].iter().copied().fold(*entered, Truth::max);
            }
            for (index, step) in script.steps.iter().enumerate() {
                let reach = Both::new(|target| reach[target][number][index]);
                match &step.kind {
                    StepKind::Set { .. } | StepKind::Run => {
                        build.add_words(file.dir(), &step.text, reach, false)
                    }
                    StepKind::Remove => build.add_words(file.dir(), &step.text, reach, true),
                    // A source that is compiled to see whether it compiles does not stop the build.
                    StepKind::Control(Control::If(Cond::Probe(command))) if command.contains(" -c ") => {
                        build.add_words(file.dir(), command, Both::new(|_| Truth::Likely), true);
                    }
                    StepKind::Define { name, .. } => {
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
            if script.dialect == Dialect::CMake {
                for name in runs[Arch::Loong][number]
                    .variables
                    .keys()
                    .filter(|name| Named::by(name).any_cpu() || name.contains("HAVE_"))
                {
                    let value = |target: Arch| {
                        runs[target][number]
                            .variables
                            .get(name)
                            .map_or(Truth::No, |it| Text::likeliest(&it.values).truth().min(!it.untouched))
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
        let (has_calls, has_subdirs) = (text.contains("$("), text.to_lowercase().contains("subdir"));
        let [first_sed, first_join] = ["sed ", "join("].map(|word| text.find(word).unwrap_or(text.len()));
        for (at, word) in words(text) {
            let ceiling = if has_calls && is_conditional(text, at) { Truth::Maybe } else { Truth::Yes };
            let reach = Both::new(|target| reach[target].min(ceiling));
            if let Some((_, definition)) =
                word.split_once("-D").filter(|(before, _)| before.is_empty() || before.ends_with('='))
            {
                let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
                self.add_macro(from, name, reach, Both::new(|_| Text::new(value, Truth::Yes)));
                continue;
            }
            let path = word.rsplit(['}', '=']).next().unwrap_or(word);
            let (dir, name) = (path::dir(path), path::name(path));
            for part in path.split('/').filter(|part| Named::by(part) != Named::default() && !removes) {
                let known = self.directories.entry(part.trim_start_matches("-I").to_owned()).or_default();
                // A bare name, as in a sample of settings or a script for `sed`, need not mean the directory.
                let is_path = path.contains('/') && at <= first_sed;
                let ceiling = if is_path || has_subdirs { Truth::Yes } else { Truth::Maybe };
                *known = Both::new(|target| known[target].max(reach[target].min(ceiling)));
            }
            let before = &text[..at + word.len() - path.len()];
            let after_variable =
                before.ends_with([')', '}']) || (name.contains('*') && first_join < before.len());
            let is_here = ["CURRENT_SOURCE_DIR}", "CURRENT_LIST_DIR}", "$(CURDIR)"]
                .iter()
                .any(|it| before.ends_with(it));
            let mention = || Mention {
                from: from.to_owned(),
                dir: path::past_dots(dir).trim_start_matches('/').trim_end_matches("**/").to_owned(),
                anywhere: recursive || dir.contains("..") || (after_variable && !is_here),
                recursive,
                reach,
                removes,
            };
            match stem_of_source(name) {
                Some(_) if name.contains('*') => {
                    let mention = mention();
                    self.globs.entry(mention.dir.clone()).or_default().push(from, (name.to_owned(), mention))
                }
                Some(stem) => {
                    let named = Named::by(path);
                    self.lists_ports |= named.any_cpu() && !named.has(Arch::Loong);
                    let wanted = self.wanted.entry(stem.to_owned()).or_default();
                    *wanted = reach[Arch::Loong].max(*wanted);
                    let by_spelling = self.sources.entry(stem.to_owned()).or_default();
                    let mention = mention();
                    by_spelling.entry(mention.dir.clone()).or_default().push(from, mention);
                }
                None if name.len() > 2
                    && name != "test"
                    && name.chars().all(|c| is_name(c) || c == '-')
                    && name.contains(char::is_lowercase) =>
                {
                    self.stems.entry(name.to_owned()).or_default().push(from, mention());
                }
                None => {}
            }
        }
    }

    fn add_macro(&mut self, from: &str, name: &str, reach: Both<Truth>, value: Both<Text>) {
        self.macros
            .entry(name.to_owned())
            .or_default()
            .push(from, Definition { from: from.to_owned(), reach, value });
    }

    /// The macro as the file at `path` gets it. What one of several builds defines, the others may not.
    pub fn defines(&self, name: &str, path: &str, target: Arch) -> Option<Macro> {
        let is_foreign = |from: &str| {
            let project = self.projects[..self.projects.partition_point(|project| **project <= *from)]
                .last()
                .filter(|project| from.starts_with(*project));
            self.projects.len() > 1 && project.is_some_and(|project| !path.starts_with(project))
        };
        let case = |it: &Definition| {
            (
                it.reach[target].min(if is_foreign(&it.from) { Truth::Maybe } else { Truth::Yes }),
                it.value[target].clone(),
            )
        };
        let cases: Vec<_> = self.macros.get(name)?.near(path::dir(path)).into_iter().map(case).collect();
        let (defined, text) = (cases.iter().map(|(truth, _)| *truth).max()?, Text::likeliest(&cases));
        let value = text
            .text
            .parse()
            .map_or_else(|_| text.truth().into(), |number| Value { number, sure: text.sure });
        Some(Macro { defined: defined.min(Truth::Likely), value })
    }

    /// Whether a path's directories are in use, but for those that `beside` has too. Only one named for another CPU or system
    /// may not be.
    pub fn enters(&self, dir: &str, beside: &str, target: Arch) -> Truth {
        let own =
            directories(dir).filter(|(_, directory)| !beside.split('/').any(|shared| shared == *directory));
        let foreign = own.filter(|(_, directory)| Named::by(directory).suits(target) == Some(false));
        let entered = foreign.map(|(parent, directory)| {
            // Among directories for so many CPUs, the build surely chooses by the CPU.
            let ports = self.ports.get(parent).copied().unwrap_or_default();
            let is_chosen = ports.has(target) || ports.families().count() >= 3;
            let named = self.directories.get(directory).map_or(Truth::No, |reach| reach[target]);
            if is_chosen { named.min(Truth::Maybe) } else { named }
        });
        entered.min().unwrap_or(Truth::Yes)
    }

    /// Whether a `config.sub` in this directory is run. It belongs to the nearest `configure` above it.
    pub(super) fn configures(&self, tree: &SourceTree, dir: &str) -> Truth {
        let has_script = |dir: &&str| {
            ["configure", "configure.ac", "configure.in"]
                .iter()
                .any(|name| tree.find(&format!("{dir}{name}")).is_some())
        };
        match path::above(dir).find(has_script) {
            Some(dir) if tree.any_system.contains(dir) => Truth::Maybe,
            Some(dir) => self.entered.get(dir).map_or(Truth::Yes, |entered| Truth::Maybe.max(*entered)),
            None => Truth::Yes,
        }
    }

    /// For a header that nothing includes.
    pub fn ships(&self, path: &str, target: Arch) -> Truth {
        Truth::from(path_suits(path, target)).min(if self.has_sources { Truth::Maybe } else { Truth::Likely })
    }

    /// The most that any mention of a source's name counts.
    pub(super) fn wants(&self, stem: &str) -> Option<Truth> {
        self.wanted.get(stem).copied()
    }

    /// Whether the build files name the sources of other CPUs, and in no way this one.
    pub fn leaves_out(&self, path: &str) -> bool {
        let stem = stem_of_source(path::name(path)).unwrap_or_default();
        let is_named = self.wanted.contains_key(stem)
            || self.stems.contains_key(stem)
            || !self.globbing(path).is_empty();
        self.lists_sources && self.lists_ports && !is_named
    }

    fn globbing(&self, path: &str) -> Vec<&Mention> {
        let (dir, name) = (path::dir(path), path::name(path));
        // Each directory has the empty spelling among its tails, and one look-up of it is enough.
        let spellings = path::above(dir).flat_map(path::tails);
        let mut spelt = Vec::from_iter(
            spellings
                .filter(|spelt| !spelt.is_empty())
                .chain([""])
                .filter_map(|spelt| self.globs.get_key_value(spelt)),
        );
        spelt.sort_unstable_by_key(|it| it.0);
        spelt.dedup_by_key(|it| it.0);
        let globs = spelt.into_iter().flat_map(|(_, globs)| globs.above(dir));
        let mentions = globs.filter(|(pattern, _)| glob_matches(pattern, name)).map(|(_, mention)| mention);
        let fits = |it: &&Mention| match (it.recursive, it.anywhere) {
            (true, _) => true,
            (false, true) => dir.ends_with(&it.dir),
            (false, false) => dir[it.from.len()..] == it.dir,
        };
        mentions.filter(fits).collect()
    }

    pub fn compiles(&self, path: &str, target: Arch, included: bool) -> Truth {
        let (dir, name) = (path::dir(path), path::name(path));
        let stem = name.split('.').next().unwrap_or(name);
        let stem = stem_of_source(name).unwrap_or(stem);
        // `a.o` is made from the `a.c` beside the build file if there is one, and not from another further down.
        let is_taken = |mention: &Mention| {
            let meant = [&*mention.from, &mention.dir].concat();
            !mention.anywhere && meant != dir && self.present.contains(&(meant + stem))
        };
        let below = |mention: &&Mention| dir.starts_with(&mention.from);
        let spelt = path::tails(dir).filter_map(|spelt| self.sources.get(stem)?.get(spelt));
        let named = Vec::from_iter(spelt.flat_map(|mentions| mentions.near(dir)).filter(|it| !is_taken(it)));
        let globbed = self.globbing(path);
        let (named, globbed) = (|| named.iter().copied(), || globbed.iter().copied());
        let strongest = |mentions: &mut dyn Iterator<Item = &Mention>, removes| {
            mentions.filter(|mention| mention.removes == removes).map(|mention| mention.reach[target]).max()
        };
        let suits = path_suits(path, target);
        // A name that is for another CPU is usually filtered out of a glob in some way.
        let by_glob = globbed().filter(|it| !it.removes).map(|it| {
            // A glob whose directory is a variable is unlikely to mean tests or examples.
            let is_guess = it.dir.is_empty() && is_auxiliary(&dir[it.from.len()..]);
            it.reach[target].min(if suits && !is_guess { Truth::Yes } else { Truth::Maybe })
        });
        let by_glob = by_glob.max();
        let wanted = (strongest(&mut named().filter(below), false)
            .or_else(|| strongest(&mut named(), false))
            .max(by_glob))
        .or_else(|| {
            if included {
                None
            } else {
                strongest(&mut self.stems.get(stem).into_iter().flat_map(|it| it.above(dir)), false)
            }
        });
        let unnamed = match (included || !suits, self.lists_sources) {
            (true, _) => Truth::No,
            (false, true) => Truth::Maybe,
            (false, false) => Truth::Likely,
        };
        // Where one of a tree's builds keeps such a file for its own CPU, the others most likely do too.
        let is_kept = !suits
            && named().any(|it| !it.removes && it.reach[target] < it.reach[Arch::X86].min(Truth::Maybe));
        let wanted = wanted.map(|truth| if is_kept { truth.min(Truth::Maybe) } else { truth });
        let removed = strongest(&mut named().chain(globbed()), true).unwrap_or(Truth::No);
        wanted.unwrap_or(unnamed).min(!removed).min(self.enters(dir, "", target))
    }
}
