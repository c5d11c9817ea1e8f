//! Follows the steps of the build files for one target.

use rustc_hash::FxHashMap;

use crate::{
    arch::{Arch, Named, is_x86_file},
    by_dir::ByDir,
    flow::Flow,
    hit::{self, Hit},
    limit::Limit,
    pattern::{glob_matches, regex},
    rules::x86_only,
    script::{
        step::{Assignment, Cond, MatchKind, Script, ScriptStep, StepKind},
        text::{is_primary, stem_of_source, words},
        value::Text,
    },
    tree::{File, FileId, SourceTree, language::Dialect, path},
    truth::{Binding, Truth, VALUES},
};

/// One file's run.
#[derive(Default)]
pub struct Run {
    /// For each step, once the file or its function is entered.
    pub reach: Vec<Truth>,
    /// The value of each [`StepKind::Define`].
    pub defined: FxHashMap<usize, Text>,
    /// The paths in a step of a makefile that a variable completes with LoongArch's name, and whether they must exist.
    pub own_paths: Vec<(usize, String, Truth)>,
    /// The steps that download a file for x86, with its name.
    pub x86_files: Vec<(usize, String)>,
    pub variables: FxHashMap<String, Binding<Text>>,
    pub limits: Vec<Hit>,
}

/// For each variable, the files that set it, with what they leave in it.
type Exports<'a> = FxHashMap<&'a str, ByDir<(&'a File, Truth, Text)>>;

const ROUNDS: Limit = Limit::new(3, "a condition on a value that passes through more than {} build files");
const SETTERS: Limit = Limit::new(16, "a test of a variable that more than {} other build files set");

pub struct Runner<'a> {
    pub target: Arch,
    pub dialect: Dialect,
    file: &'a File,
    exports: &'a Exports<'a>,
    run: Run,
}

/// Files read variables that other files set, so all are run several times, each with the results of the round before.
pub fn all(tree: &SourceTree, scripts: &[(FileId, Script)], target: Arch) -> Vec<Run> {
    (1..=ROUNDS.most).fold(Vec::new(), |earlier: Vec<Run>, round| {
        let mut exports = Exports::default();
        for ((file, script), run) in scripts.iter().zip(&earlier) {
            let file = &tree.files[*file];
            let alone = matches!(
                script.dialect,
                Dialect::Python | Dialect::Shell | Dialect::JavaScript | Dialect::Npm
            ) && !file.name().starts_with("configure");
            if !alone && crate::arch::path_suits(&file.path, target) {
                for (name, binding) in &run.variables {
                    // Any file may include one that is there to be included.
                    let dir = if is_primary(file.name()) { file.dir() } else { "" };
                    exports
                        .entry(name)
                        .or_default()
                        .push(dir, (file, !binding.untouched, Text::likeliest(&binding.values)));
                }
            }
        }
        let run = |(number, (id, script)): (usize, &(FileId, Script))| {
            let file = &tree.files[*id];
            let runner =
                Runner { target, dialect: script.dialect, file, exports: &exports, run: Run::default() };
            let mut run = runner.follow(script);
            if round == ROUNDS.most && run.reach != earlier[number].reach {
                ROUNDS.note();
            }
            run.limits = hit::limits_reached(*id).collect();
            run
        };
        scripts.iter().enumerate().map(run).collect()
    })
}

impl Runner<'_> {
    fn follow(mut self, script: &Script) -> Run {
        let mut flow = Flow::default();
        // Whether the file, and the present function, have not yet been left.
        let (mut in_file, mut in_function) = (Truth::Yes, Truth::Yes);
        for (index, step) in script.steps.iter().enumerate() {
            if step.owners.is_empty() || (index > 0 && script.steps[index - 1].owners != step.owners) {
                in_function = Truth::Yes;
            }
            if let StepKind::Control(control) = &step.kind {
                flow.step(control, |test| self.holds(test));
            }
            let reach = flow.reach().min(in_file).min(in_function);
            let reach = reach.min(self.is_switched_on(&step.kind));
            self.run.reach.push(reach);
            if matches!(self.dialect, Dialect::Make | Dialect::CMake)
                && matches!(step.kind, StepKind::Set { .. } | StepKind::Run)
                && reach.possible()
            {
                self.note_own_paths(index, &step.text);
            }
            if self.target == Arch::Loong
                && matches!(self.dialect, Dialect::Shell | Dialect::Npm)
                && reach.possible()
            {
                self.note_x86_files(index, step);
            }
            match &step.kind {
                StepKind::Set { name, value, mode } => self.set(name, value, *mode, reach),
                StepKind::Decide { name, test } => {
                    let truth = match self.holds(test) {
                        Truth::Maybe => crate::arch::switch(name, self.target).unwrap_or(Truth::Maybe),
                        truth => truth,
                    };
                    self.run.variables.entry(name.clone()).or_default().assign(reach, truth.into());
                }
                StepKind::Define { value, .. } => {
                    self.run.defined.insert(index, self.expand(value));
                }
                StepKind::Return if reach >= Truth::Likely && step.owners.is_empty() => in_file = !reach,
                StepKind::Return if reach >= Truth::Likely => in_function = !reach,
                _ => {}
            }
        }
        self.run
    }

    /// `obj-$(CONFIG_FAST) += fast.o` adds to a list that counts only if the switch is `y`.
    fn is_switched_on(&self, kind: &StepKind) -> Truth {
        let StepKind::Set { name, .. } = kind else { return Truth::Yes };
        let switch =
            name.split_once('-').filter(|(_, switch)| switch.starts_with("$(") && switch.ends_with(')'));
        switch.map_or(Truth::Yes, |(_, switch)| self.expand(switch).truth().max(Truth::Maybe))
    }

    fn note_x86_files(&mut self, index: usize, step: &ScriptStep) {
        let fetches =
            step.text.split(' ').take(3).any(|word| ["curl", "wget", "ADD", "FROM"].contains(&word));
        if fetches && matches!(step.kind, StepKind::Run) {
            let words =
                step.text.split_whitespace().map(|word| self.expand(word.trim_matches(['"', '\''])).text);
            let is_x86 = |word: &String| {
                (word.contains("://") && is_x86_file(path::name(word))) || word == "--platform=linux/amd64"
            };
            let found = Vec::from_iter(
                words.filter(is_x86).map(|url| (index, url.rsplit(['=', '/']).take(1).collect())),
            );
            self.run.x86_files.extend(found);
        }
    }

    fn note_own_paths(&mut self, index: usize, text: &str) {
        let may_lack =
            ["-include", "sinclude"].iter().any(|word| text.starts_with(word)) || text.contains("wildcard");
        if self.target != Arch::Loong || may_lack {
            return;
        }
        let names_paths =
            ["include ", "add_subdirectory", "SUBDIRS"].iter().any(|start| text.starts_with(start));
        for (before, word) in [""].into_iter().chain(text.split_whitespace()).zip(text.split_whitespace()) {
            let (word, searched) =
                word.strip_prefix("-I").map_or((word, false), |directory| (directory, true));
            let needed = !searched && (names_paths || before == "-C" || stem_of_source(word).is_some());
            if !word.contains('$') || !(needed || searched) {
                continue;
            }
            // A leading variable such as `$(srcdir)` only says where the tree is.
            let is_root = |part: &&str| part.starts_with('$') && part.to_ascii_lowercase().contains("dir");
            let path = self.expand(&Vec::from_iter(word.split('/').skip_while(is_root)).join("/"));
            if path.sure >= Truth::Likely && path.text.contains("loongarch64") && !path.text.contains(' ') {
                // Makefiles cut the CPU out of the triple in ways that are not followed.
                let path = path.text.replace("-unknown-linux-gnu", "");
                self.run.own_paths.push((index, path, if needed { Truth::Yes } else { Truth::Maybe }));
            }
        }
    }

    fn set(&mut self, name: &str, value: &str, mode: Assignment, mut reach: Truth) {
        let mut value = match mode {
            _ if reach == Truth::No => Text::unknown(),
            Assignment::Append => self.expand(&format!("${{{name}}} {value}")),
            Assignment::Assign | Assignment::Default => self.expand(value),
        };
        let binding = self.run.variables.entry(name.to_owned()).or_default();
        if mode == Assignment::Default {
            reach = reach.min(binding.untouched);
            value.sure = value.sure.softened();
        }
        binding.assign(reach, value);
    }

    pub fn variable(&self, name: &str) -> Text {
        let binding = self.run.variables.get(name);
        let mut cases = binding.map(|binding| binding.values.clone()).unwrap_or_default();
        let untouched = binding.map_or(Truth::Yes, |binding| binding.untouched);
        if untouched > Truth::No {
            cases.push((
                untouched,
                self.built_in(name).unwrap_or_else(|| self.imported(name, binding.is_some())),
            ));
        }
        let value = Text::likeliest(&cases);
        Text { cut: value.cut.or(binding.is_some_and(|it| it.has_lost).then_some(VALUES)), ..value }
    }

    /// From the directories above, and from the files that are there to be included.
    fn imported(&self, name: &str, set_here: bool) -> Text {
        let exports = self.exports.get(name).into_iter().flat_map(|exports| exports.above(self.file.dir()));
        let mut exports = exports.filter(|(from, ..)| from.path != self.file.path);
        let mut cases = Vec::from_iter(
            exports.by_ref().take(SETTERS.most).map(|(_, truth, value)| (*truth, value.clone())),
        );
        let set = cases.iter().map(|(truth, _)| *truth).max();
        let otherwise =
            if set.is_some() || set_here { Text::new("", Truth::Likely) } else { self.unset(name) };
        cases.push((!set.unwrap_or(Truth::No), otherwise));
        let value = Text::likeliest(&cases);
        Text { cut: value.cut.or(exports.next().map(|_| SETTERS)), ..value }
    }

    fn tested(&self, text: &str) -> Text {
        let value = self.expand(text);
        value.cut.into_iter().for_each(Limit::note);
        value
    }

    fn holds(&self, test: &Cond) -> Truth {
        match test {
            Cond::Known(truth) => *truth,
            Cond::Not(inner) => !self.holds(inner),
            Cond::All(parts) => parts.iter().map(|part| self.holds(part)).min().unwrap_or(Truth::Yes),
            Cond::Any(parts) => parts.iter().map(|part| self.holds(part)).max().unwrap_or(Truth::No),
            Cond::True(text) => match self.tested(text) {
                value if value.text == "auto" => Truth::Maybe,
                value => value.truth(),
            },
            Cond::Filled(text) => match self.tested(text) {
                value if value.text.trim().is_empty() => !value.sure,
                value => value.sure,
            },
            Cond::Test { subject, kind, patterns } => {
                let subject = self.tested(subject);
                patterns
                    .iter()
                    .map(|pattern| self.matches(&subject, *kind, &self.tested(pattern)))
                    .max()
                    .unwrap_or(Truth::No)
            }
            Cond::Probe(text) => self.probe(&format!("{text} {}", self.expand(text).text)),
        }
    }

    fn matches(&self, subject: &Text, kind: MatchKind, pattern: &Text) -> Truth {
        let (text, wanted) =
            (subject.text.trim().to_ascii_lowercase(), pattern.text.trim().to_ascii_lowercase());
        let by_name = Named::by(&wanted).suits(self.target);
        let same = |a: &str, b: &str| {
            a == b || (["1", "yes", "true", "on"].contains(&a) && ["1", "yes", "true", "on"].contains(&b))
        };
        let literally = match kind {
            MatchKind::Glob if wanted == "*" => return Truth::Yes,
            // Whatever is compared with a CPU's name is the CPU.
            _ if subject.sure == Truth::Maybe => {
                return by_name.map_or(Truth::Maybe, |suits| Truth::from(suits).softened());
            }
            MatchKind::Equals => same(&text, &wanted),
            MatchKind::InList if self.dialect == Dialect::JavaScript => {
                wanted.split(';').any(|word| word == text)
            }
            MatchKind::InList => wanted.split([' ', ';']).any(|word| word == text),
            MatchKind::Glob => {
                same(&text, &wanted) || glob_matches(&wanted.replace("[[", "[").replace("]]", "]"), &text)
            }
            MatchKind::Regex if wanted.chars().all(crate::pattern::is_name) => text.contains(&wanted),
            MatchKind::Regex if !Named::by(&text).any_cpu() && by_name == Some(false) => false,
            MatchKind::Regex => match regex(&wanted.replace("\\\\", "\\")) {
                Some(regex) => regex.is_match(&text),
                None => return Truth::Maybe,
            },
        };
        // `amd64` and `x86_64` are one CPU: the tool that maps one to the other has not been run.
        let holds = literally
            || (by_name == Some(true)
                && self.dialect != Dialect::JavaScript
                && Named::by(&text).has(self.target)
                && Named::by(&wanted).has(self.target)
                && !is_narrow(&wanted));
        let sure = subject.sure.min(pattern.sure);
        if holds { sure } else { !sure }
    }

    fn probe(&self, text: &str) -> Truth {
        let x86 = words(text).any(|(_, word)| {
            x86_only::is_flag(word)
                || x86_only::is_header(word)
                || x86_only::is_name(word)
                || word == "cpuid"
                || word == "rdtsc"
        });
        let vector =
            words(text).any(|(_, word)| ["-mlsx", "-mlasx", "lsxintrin.h", "lasxintrin.h"].contains(&word));
        match (x86, vector) {
            (true, false) => Truth::from(self.target == Arch::X86).min(Truth::Likely),
            (false, true) => Truth::from(self.target == Arch::Loong).min(Truth::Likely),
            _ if text.contains("cpuinfo") && Named::by(text).suits(self.target) == Some(false) => Truth::No,
            _ if words(text).any(|(_, word)| word.starts_with("-std=")) && !text.contains("-m") => {
                Truth::Likely
            }
            _ => Truth::Maybe,
        }
    }
}

/// Whether a pattern names only the 32-bit members of a family, such as `i?86` or `loongarch32`.
fn is_narrow(pattern: &str) -> bool {
    !pattern.contains("64")
        && (pattern.contains("32") || (pattern.contains("86") && !pattern.contains("x86")))
}
