//! What a default build gets to. A file is read if another names it, a variable counts if a command uses it, and a rule
//! runs if something wants its target.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    arch::{Arch, Named, path_suits, switch},
    pattern::is_name,
    script::{
        run::Run,
        step::{Script, ScriptStep, StepKind},
        text::{is_auxiliary, is_primary, stem_of_source, words},
    },
    tree::{File, FileId, SourceTree, language::Dialect, path},
    truth::Truth,
};

/// Targets that are wanted only by their whole name, and not by each path through a directory of that name.
#[rustfmt::skip]
const EXTRA_GOALS: &[&str] = &[
    "test", "tests", "check", "bench", "benchmark", "benchmarks", "example", "examples", "samples",
];

#[rustfmt::skip]
const GLOBAL_VARIABLES: &[&str] = &[
    "CFLAGS", "CXXFLAGS", "CPPFLAGS", "CCASFLAGS", "ASFLAGS", "LDFLAGS", "LIBS", "LDADD", "RUSTFLAGS", "CC", "CXX",
];

type Key = u32;

/// Holds as far as any of its names is wanted.
enum Need<'a> {
    Fixed(Truth),
    Any(Vec<Key>),
    /// Nothing names it, so it is there for the user to ask for.
    Unnamed(&'a str),
    /// The file is in the directory of this CPU. Another CPU reads it only if its path is spelt out.
    Chosen(&'a str, Option<Key>),
    /// Holds as far as each of these does.
    All(Vec<Need<'a>>),
}

impl Need<'_> {
    fn keys(&self) -> Vec<Key> {
        match self {
            Self::Fixed(_) | Self::Unnamed(_) => Vec::new(),
            Self::Any(keys) => keys.clone(),
            Self::Chosen(_, key) => Vec::from_iter(*key),
            Self::All(needs) => needs.iter().flat_map(Self::keys).collect(),
        }
    }

    fn met(&self, wanted: &[Truth], target: Arch) -> Truth {
        match self {
            Self::Fixed(truth) => *truth,
            Self::Any(keys) => keys.iter().map(|key| wanted[*key as usize]).max().unwrap_or(Truth::No),
            Self::Unnamed(name) if !path_suits(name, target) => Truth::No,
            Self::Unnamed(name) => switch(name, target).unwrap_or(Truth::Maybe).min(Truth::Maybe),
            Self::Chosen(directory, _) if path_suits(directory, target) => Truth::Yes,
            Self::Chosen(_, path) => path.map_or(Truth::No, |key| wanted[key as usize]),
            Self::All(needs) => needs.iter().map(|need| need.met(wanted, target)).min().unwrap_or(Truth::Yes),
        }
    }
}

struct Node<'a> {
    needs: Vec<Need<'a>>,
    names: Vec<Key>,
}

pub struct Graph<'a> {
    /// For each file what it takes to be read, and its steps.
    files: Vec<(Need<'a>, Vec<Node<'a>>)>,
    keys: FxHashMap<String, Key>,
}

/// The parts of words and paths. A source and its object are one name.
fn names(text: &str) -> impl Iterator<Item = String> {
    let parts = text
        .split(|c: char| !is_name(c) && !".+-".contains(c))
        .map(|part| part.trim_matches(['-', '.', '+']));
    parts
        .filter(|part| !part.is_empty())
        .map(|part| stem_of_source(part).map_or_else(|| part.to_owned(), |stem| format!("{stem}.o")))
}

/// `demo$(EXE)` is wanted by its `demo`, and not by all that speaks of `EXE`.
fn owner_names(owner: &str) -> Vec<String> {
    let spelt_out =
        |name: &String| !owner.contains(&format!("$({name})")) && !owner.contains(&format!("${{{name}}}"));
    let (plain, variables): (Vec<_>, Vec<_>) = names(owner).partition(spelt_out);
    if plain.is_empty() { variables } else { plain }
}

fn named_by(step: &ScriptStep, dialect: Dialect, automake: bool) -> Vec<String> {
    let own = match &step.kind {
        StepKind::Set { name, .. } => name.as_str(),
        StepKind::Run | StepKind::Alias => "",
        _ => return Vec::new(),
    };
    let mut all: Vec<_> = names(&step.text).filter(|name| name != own).collect();
    if matches!(dialect, Dialect::Python | Dialect::Meson | Dialect::JavaScript) {
        let fields: Vec<_> = all
            .iter()
            .filter(|name| name.contains('.'))
            .flat_map(|name| name.split('.'))
            .filter(|it| *it != own)
            .map(str::to_owned)
            .collect();
        all.extend(fields);
    }
    if own.ends_with("_PROGRAMS") || own.ends_with("LIBRARIES") {
        all.extend(words(&step.text).map(|(_, path)| path.replace(|c| !is_name(c), "_")));
    }
    let enters = (dialect == Dialect::Make
        && (!automake
            || step.text.contains("MAKE")
            || !own.contains('_')
            || own.to_ascii_lowercase().contains("dir")))
        || ["subdir", "SUBDIR"].iter().any(|word| step.text.contains(word))
        || step.text.starts_with("foreach");
    // A `configure` further down is run by a build of any kind.
    if step.text.contains("/configure") || step.text.contains("AC_CONFIG_SUBDIRS") {
        all.extend(names(&step.text).map(|name| format!("configure/{name}")));
    }
    if matches!(dialect, Dialect::Npm | Dialect::JavaScript) {
        all.extend(names(&step.text).map(|name| format!("node/{}", name.trim_end_matches(".js"))));
    }
    for (at, path) in words(&step.text) {
        // To take a source or a header from a directory is not to run its makefile.
        let borrows = path.starts_with("-I")
            || path.rsplit_once('.').is_some_and(|(_, end)| {
                ["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "sh", "py"].contains(&end)
            });
        if enters && !borrows && !step.text[..at].ends_with("grep -v ") {
            all.extend(names(path).filter(|name| name != own).map(|name| format!("{dialect:?}/{name}")));
        }
        if EXTRA_GOALS.contains(&path) && path != own {
            all.push(format!("{path}:"));
        }
        let mut parts = path.rsplit('/');
        let pair = parts.next().zip(parts.next()).filter(|(_, directory)| Named::by(directory).any_cpu());
        all.extend(pair.map(|(name, directory)| format!("{directory}/{name}")));
    }
    all
}

impl<'a> Graph<'a> {
    pub fn new(tree: &'a SourceTree, scripts: &'a [(FileId, Script)]) -> Self {
        let mut graph = Self { files: Vec::new(), keys: FxHashMap::default() };
        let mut key = |name: String| {
            let next = graph.keys.len() as Key;
            *graph.keys.entry(name).or_insert(next)
        };
        let named: Vec<Vec<Vec<_>>> = (scripts.iter())
            .map(|(file, script)| {
                let automake = tree.files[*file].name().ends_with(".am");
                script
                    .steps
                    .iter()
                    .map(|step| named_by(step, script.dialect, automake).into_iter().map(&mut key).collect())
                    .collect()
            })
            .collect();
        let files = || scripts.iter().map(|(file, _)| &tree.files[*file]);
        let starts = || files().filter(|file| is_primary(file.name()));
        let rank = |file: &File| (is_auxiliary(file.dir()), depth(file));
        let top = starts().map(rank).min();
        let tops: FxHashSet<_> = starts().filter(|file| Some(rank(file)) == top).map(File::dir).collect();
        for ((file, script), named) in scripts.iter().zip(named) {
            let file = &tree.files[*file];
            let node = |(step, names): (&'a ScriptStep, _)| {
                let goal = |it: &String| {
                    if EXTRA_GOALS.contains(&it.as_str()) { vec![format!("{it}:")] } else { owner_names(it) }
                };
                let owners = (!step.owners.is_empty())
                    .then(|| graph.need(step.owners.iter().flat_map(goal), &step.owners[0]));
                let variable = if let StepKind::Set { name, .. } = &step.kind {
                    Some(graph.variable(name, file))
                } else {
                    None
                };
                Node { needs: owners.into_iter().chain(variable).collect(), names }
            };
            let nodes = script.steps.iter().zip(named).map(node).collect();
            let entry = graph.entry(file, script.dialect, tops.contains(file.dir()) || tree.files.len() == 1);
            graph.files.push((entry, nodes));
        }
        graph
    }

    fn need(&self, names: impl IntoIterator<Item = String>, shown: &'a str) -> Need<'a> {
        let keys: Vec<_> = names.into_iter().filter_map(|name| self.keys.get(&name).copied()).collect();
        if keys.is_empty() { Need::Unnamed(shown) } else { Need::Any(keys) }
    }

    fn entry(&self, file: &'a File, dialect: Dialect, at_top: bool) -> Need<'a> {
        let (name, stem) = (file.name(), file.name().split('.').next().unwrap_or_default());
        if dialect == Dialect::JavaScript {
            return self.need([format!("node/{}", name.trim_end_matches(".js"))], &file.path);
        }
        if (at_top && (is_primary(name) || name == "build.sh"))
            || (dialect == Dialect::Npm && !is_auxiliary(file.dir()))
            || name.ends_with(".m4")
            || name.starts_with("meson") && name != "meson.build"
        {
            Need::Fixed(Truth::Yes)
        } else if is_primary(name) {
            let directory = path::name(file.dir().trim_end_matches('/'));
            // make can enter such a directory only once it is configured.
            let by_others = ["configure", "Make"]
                .into_iter()
                .filter(|_| stem == "configure")
                .map(|by| format!("{by}/{directory}"));
            self.need(by_others.chain([format!("{dialect:?}/{directory}")]), &file.path)
        } else {
            let module =
                matches!(dialect, Dialect::CMake | Dialect::Python).then(|| stem.trim_start_matches("Find"));
            let named = self.need(
                [name, name.trim_end_matches(".in")].into_iter().chain(module).map(str::to_owned),
                &file.path,
            );
            let directory = path::name(file.dir().trim_end_matches('/'));
            match named {
                // `$(ARCH)/rules.mk` names one such file, and not that of each CPU.
                Need::Any(_) if Named::by(directory).any_cpu() => Need::All(vec![
                    named,
                    Need::Chosen(directory, self.keys.get(&format!("{directory}/{name}")).copied()),
                ]),
                // `Makefile.other` is there to be used instead of `Makefile`.
                Need::Unnamed(_) if at_top && stem == "Makefile" && Named::by(name) == Named::default() => {
                    Need::Fixed(Truth::Unlikely)
                }
                _ => named,
            }
        }
    }

    fn variable(&self, name: &'a str, file: &File) -> Need<'a> {
        let automake = file.name().ends_with(".am");
        let of_target = name.rsplit_once('_').filter(|(_, end)| {
            automake && (*end == "SOURCES" || end.ends_with("FLAGS") || end.ends_with("ADD"))
        });
        if name.starts_with("EXTRA_") && automake
            || name.starts_with("CMAKE_REQUIRED_")
            || name.ends_with("CLEANFILES")
            || name == "DIST_SUBDIRS"
        {
            Need::Fixed(Truth::No)
        } else if automake && (name.starts_with("check_") || name == "TESTS") {
            Need::Fixed(Truth::Maybe)
        } else if is_global(name)
            || (automake && (name.ends_with("_PROGRAMS") || name.ends_with("LIBRARIES") || name == "SUBDIRS"))
        {
            Need::Fixed(Truth::Yes)
        } else {
            let target =
                of_target.map(|(target, _)| target.trim_start_matches("nodist_").trim_start_matches("dist_"));
            let switched = name.split_once("-$(").map(|(list, _)| format!("{list}-y"));
            self.need(
                owner_names(name).into_iter().take(1).chain(target.map(str::to_owned)).chain(switched),
                name,
            )
        }
    }

    /// For each step of each file, whether the build gets to it and heeds it.
    pub fn propagate(&self, runs: &[Run], target: Arch) -> Vec<Vec<Truth>> {
        let mut wanted = vec![Truth::No; self.keys.len()];
        let mut reach: Vec<_> = runs.iter().map(|run| vec![Truth::No; run.reach.len()]).collect();
        // For each name, the files or single steps that wait for it. A name rises at most four times.
        let mut waiting = vec![Vec::new(); self.keys.len()];
        for (file, (entry, nodes)) in self.files.iter().enumerate() {
            entry.keys().into_iter().for_each(|key| waiting[key as usize].push((file, 0..nodes.len())));
            for (step, node) in nodes.iter().enumerate() {
                let keys = node.needs.iter().flat_map(Need::keys);
                keys.for_each(|key| waiting[key as usize].push((file, step..step + 1)));
            }
        }
        let mut work = Vec::from_iter(self.files.iter().map(|(_, nodes)| 0..nodes.len()).enumerate());
        while let Some((file, steps)) = work.pop() {
            let (entry, nodes) = &self.files[file];
            let entered = entry.met(&wanted, target);
            for step in steps {
                let (node, ceiling) = (&nodes[step], entered.min(runs[file].reach[step]));
                if ceiling <= reach[file][step] {
                    continue;
                }
                let now = node.needs.iter().fold(ceiling, |least, need| least.min(need.met(&wanted, target)));
                if now > std::mem::replace(&mut reach[file][step], now) {
                    for key in node.names.iter().map(|key| *key as usize) {
                        if now > wanted[key] {
                            wanted[key] = now;
                            work.extend(waiting[key].iter().cloned());
                        }
                    }
                }
            }
        }
        reach
    }
}

fn depth(file: &File) -> usize {
    file.path.matches('/').count()
}

/// Whether the tools give this variable to every compilation.
pub fn is_global(name: &str) -> bool {
    let name = name.trim_start_matches("AM_").trim_start_matches("CGO_");
    GLOBAL_VARIABLES.contains(&name)
        || (name.starts_with("CMAKE_") && (name.ends_with("_FLAGS") || name.ends_with("_FLAGS_RELEASE")))
}
