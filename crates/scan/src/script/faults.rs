//! The faults of one build file.

use rustc_hash::FxHashSet;

use crate::{
    arch::{
        Arch::{Loong, X86},
        Both, Named, is_x86_file,
    },
    flow::{self, Chain},
    hit::{FaultKind, Hit},
    limit::Limit,
    rules::{
        arch_gate, arch_list, flags_above_cpu, mixed_worlds, old_emulator, page_size, wheel_tag, wrong_cpu,
        x86_only,
    },
    script::{
        build::Build,
        reachability::is_global,
        step::{Cond, Script, ScriptStep, StepKind},
        text::{is_conditional, is_primary, line_ends, stem_of_source, words},
    },
    tree::{FileId, SourceTree, language::Dialect, path},
    truth::Truth,
};

const FLAGS: Limit = Limit::new(64, "the flags of one statement after the first {}");
/// A flag that is set within this many steps of a compiler probe is taken to be for the probe.
const PROBE_WINDOW: usize = 5;
/// In the name of a command or a list before a flag, these show that the flag is tried or taken out.
#[rustfmt::skip]
const PROBE_WORDS: &[&str] = &[
    "check", "support", "try", "test_", "-option", "probe", "append_compile", "append_flag", "has_", "subst", "filter",
    "_ok",
];
const DROPPING: [&str; 7] =
    ["not building", "not support", "unsupported", "disabl", "skipping", "only support", "unknown"];

pub struct Judge<'a> {
    tree: &'a SourceTree,
    file: FileId,
    script: &'a Script,
    /// For each step, once its file or function is entered.
    within: Both<&'a [Truth]>,
    /// For each step, in a default build for LoongArch.
    reach: &'a [Truth],
    build: &'a Build,
    /// Whether it is part of the build, and not a script for some other chore, such as a job for one machine.
    builds: bool,
    sets_page_size: bool,
    names_loongarch: bool,
    pub hits: Vec<Hit>,
}

/// Each run of the parts of a path that names x86 or LoongArch, without a source's extension.
pub fn ported_paths(tree: &SourceTree) -> FxHashSet<&str> {
    let paths = tree.files.iter().map(|file| stem_of_source(&file.path).unwrap_or(&file.path));
    let paths = paths.filter(|path| ["x86", "amd64", "loongarch"].iter().any(|cpu| path.contains(cpu)));
    let with_dirs =
        paths.flat_map(|path| path::above(path).map(|dir| dir.trim_end_matches('/')).chain([path]));
    with_dirs.flat_map(path::tails).collect()
}

impl<'a> Judge<'a> {
    pub fn new(
        tree: &'a SourceTree,
        file: FileId,
        script: &'a Script,
        within: Both<&'a [Truth]>,
        reach: &'a [Truth],
        build: &'a Build,
    ) -> Self {
        let name = tree.files[file].name();
        let builds = !matches!(script.dialect, Dialect::Shell | Dialect::Python | Dialect::JavaScript)
            || is_primary(name)
            || name == "build.sh"
            || reach.iter().any(|reach| *reach >= Truth::Likely);
        let has = |word| script.steps.iter().any(|step| step.text.contains(word));
        let (sets_page_size, names_loongarch) = (has("lg-page"), has("loong"));
        Self {
            tree,
            file,
            script,
            within,
            reach,
            build,
            builds,
            sets_page_size,
            names_loongarch,
            hits: Vec::new(),
        }
    }

    pub fn all(&mut self) {
        let (steps, builds) = (&self.script.steps, self.builds);
        for (index, step) in steps.iter().enumerate() {
            match step.kind {
                // A script outside the build may be testing the CPU of another machine.
                StepKind::Stop if !builds && self.within[Loong][index] < Truth::Yes => {}
                StepKind::Stop if self.only_loongarch(index) => {
                    let kind = if builds { &arch_gate::STOPS } else { &arch_gate::SCRIPT_STOPS };
                    self.hits.push(kind.at(self.file, step.line, step.text.trim(), self.reach[index]));
                }
                StepKind::Set { .. } | StepKind::Run | StepKind::Decorate if self.reach[index].possible() => {
                    self.words(index)
                }
                _ => {}
            }
        }
        flow::chains(steps.iter().map(ScriptStep::control)).iter().for_each(|chain| self.chain(chain));
    }

    /// Paths with LoongArch's name in them, which the tree has only with x86's.
    pub fn missing_files(&mut self, paths: &[(usize, String, Truth)], present: &FxHashSet<&str>) {
        let bare = |path| stem_of_source(path).unwrap_or(path);
        for (index, path, needed) in paths {
            let has = |cpu: &str| {
                let tail = bare(path)
                    .rsplit("./")
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches('/')
                    .replace("loongarch64", cpu);
                present.contains(tail.trim_end_matches('/'))
            };
            if !has("loongarch64") && !has("loongarch") && ["x86_64", "amd64", "x86"].into_iter().any(has) {
                let line = self.script.steps[*index].line;
                self.hits.push(arch_gate::NO_FILE.at(self.file, line, path, self.reach[*index].min(*needed)));
            }
        }
    }

    fn only_loongarch(&self, step: usize) -> bool {
        self.within[Loong][step].possible() && self.within[X86][step] < self.within[Loong][step]
    }

    /// Other scripts may well fetch tools for the machine that runs them.
    pub fn x86_files(&mut self, files: &[(usize, String)]) {
        let name = self.tree.files[self.file].name().to_ascii_lowercase();
        let is_for_any_cpu = ["install", "get", "download"].iter().any(|start| name.starts_with(start))
            || ["dockerfile", "containerfile"].iter().any(|word| name.contains(word))
            || self.script.dialect == Dialect::Npm
            || self.script.steps.iter().any(|step| step.text.contains("uname -m"));
        // What it is then taken for has been reported.
        if is_for_any_cpu
            && self
                .hits
                .iter()
                .all(|hit| *hit.kind != wrong_cpu::TAKEN_FOR_X86 && *hit.kind.rule != arch_gate::RULE)
        {
            for (index, name) in files {
                let line = self.script.steps[*index].line;
                self.hits.push(wrong_cpu::FETCHES_X86.at(
                    self.file,
                    line,
                    name,
                    self.reach[*index].min(self.within[Loong][*index]),
                ));
            }
        }
    }

    /// Reports each step of a choice by CPU in which an installer calls LoongArch by a name of x86.
    fn taken_for_x86(&mut self, chain: &Chain) -> bool {
        let before = self.hits.len();
        if matches!(self.script.dialect, Dialect::Shell | Dialect::JavaScript | Dialect::Python) {
            for index in chain
                .branches
                .iter()
                .cloned()
                .flatten()
                .filter(|step| self.within[Loong][*step] >= Truth::Likely)
            {
                let step = &self.script.steps[index];
                let name = match &step.kind {
                    StepKind::Set { value, .. } => value.as_str(),
                    StepKind::Say => {
                        step.text.split_once(' ').map_or("", |(_, said)| said.trim_matches([' ', '"', '\'']))
                    }
                    StepKind::Run => step
                        .text
                        .split(' ')
                        .map(path::name)
                        .find(|word| is_x86_file(word))
                        .unwrap_or_default(),
                    _ => continue,
                };
                let is_cpu = ["amd64", "x86_64", "x86-64", "x64", "386", "x86"]
                    .iter()
                    .any(|cpu| name.to_ascii_lowercase().contains(cpu));
                if is_cpu && !name.contains(' ') && !name.starts_with('$') && Named::by(name).is_only(X86) {
                    self.hits.push(wrong_cpu::TAKEN_FOR_X86.at(self.file, step.line, name, Truth::Yes));
                }
            }
        }
        self.hits.len() > before
    }

    fn words(&mut self, index: usize) {
        let step = &self.script.steps[index];
        let (mut line, mut done, mut flags) = (step.line, 0, 0);
        for (at, whole) in words(&step.text) {
            let word = whole.split_once("=-").map_or(whole, |(name, _)| &whole[name.len() + 1..]);
            let word = word.rsplit('}').next().unwrap_or(word);
            // Judging a flag takes a look at the whole statement.
            flags += usize::from(
                x86_only::is_flag(word)
                    || flags_above_cpu::flag(word).is_some()
                    || word == mixed_worlds::OLD_ABI,
            );
            if FLAGS.stops(flags) {
                break;
            }
            let Some((kind, subject, reach)) = self.word(index, at, word) else { continue };
            line += line_ends(&step.text[done..at]);
            done = at;
            self.hits.push(kind.at(self.file, line, subject, reach.min(self.reach[index])));
        }
        let builds_jemalloc = step.text.contains("jemalloc")
            && (step.text.contains("configure") || step.text.contains("autogen.sh"));
        if builds_jemalloc && !self.sets_page_size {
            self.hits.push(page_size::JEMALLOC.at(self.file, step.line, "configure", self.reach[index]));
        }
    }

    fn word<'w>(
        &self,
        index: usize,
        at: usize,
        word: &'w str,
    ) -> Option<(&'static FaultKind, &'w str, Truth)> {
        let (step, mut reach) = (&self.script.steps[index], Truth::Yes);
        let kind = match word {
            "--with-lg-page=12" | "--with-lg-page=13" => &page_size::JEMALLOC,
            old_emulator::IMAGE if self.names_loongarch => {
                return Some((&old_emulator::NO_HANDLER, word, reach));
            }
            "max-page-size=4096" | "max-page-size=0x1000" => &page_size::SEGMENTS,
            // Unless LoongArch is singled out, it is a file or a branch for RISC-V or Arm.
            mixed_worlds::OLD_ABI
                if self.only_loongarch(index)
                    || Named::by(&[&*self.tree.files[self.file].path, &step.text].join(" ")).has(Loong) =>
            {
                return Some((&mixed_worlds::ABI_FLAG, word, reach));
            }
            _ if x86_only::is_flag(word) => &x86_only::FLAG,
            _ if arch_gate::is_foreign_flag(word) && self.only_loongarch(index) => &arch_gate::FOREIGN,
            _ => match flags_above_cpu::flag(word) {
                Some(kind) => kind,
                None => return wheel_tag::wrong(word).map(|tag| (&wheel_tag::UNKNOWN, tag, reach)),
            },
        };
        if *kind.rule == page_size::RULE {
            return Some((kind, word, reach));
        }
        if matches!(step.kind, StepKind::Decorate) {
            let stems = words(&step.text).filter_map(|(_, word)| stem_of_source(path::name(word)));
            reach = stems
                .map(|stem| self.build.wants(stem).unwrap_or(Truth::Maybe))
                .max()
                .unwrap_or(Truth::Maybe);
        }
        if *kind == flags_above_cpu::WHOLE_PROGRAM {
            let global = match &step.kind {
                StepKind::Set { name, .. } => is_global(name),
                _ => [
                    "add_compile_options",
                    "add_definitions",
                    "add_project_arguments",
                    "add_global_arguments",
                ]
                .iter()
                .any(|command| step.text.trim_start().to_ascii_lowercase().starts_with(command)),
            };
            return (global && !self.is_tried(index, at) && !step.text.contains("-mno-lasx"))
                .then_some((kind, word, reach));
        }
        match (self.builds, self.is_tried(index, at)) {
            (true, false) => Some((kind, word, reach)),
            (_, true) if *kind == flags_above_cpu::NATIVE && matches!(step.kind, StepKind::Run) => {
                Some((&flags_above_cpu::NATIVE_IF_ACCEPTED, word, reach))
            }
            _ => None,
        }
    }

    fn is_tried(&self, index: usize, at: usize) -> bool {
        let (steps, text) = (&self.script.steps, &self.script.steps[index].text);
        let before =
            String::from_utf8_lossy(&text.as_bytes()[at.saturating_sub(200)..at]).to_ascii_lowercase();
        let is_probe =
            |step: &ScriptStep| match (&step.kind, step.control().and_then(|control| control.condition())) {
                (StepKind::Decide { test, .. }, _) | (_, Some(test)) => matches!(test, Cond::Probe(_)),
                _ => false,
            };
        let set_for_a_test = matches!(steps[index].kind, StepKind::Set { .. })
            && steps[index..].iter().take(PROBE_WINDOW).any(is_probe)
            && steps[index.saturating_sub(PROBE_WINDOW)..index].iter().any(|step| {
                matches!(&step.kind, StepKind::Set { name, value, .. } if !is_global(name) && value.contains("FLAGS"))
            });
        let inline_choice =
            matches!(self.script.dialect, Dialect::Python | Dialect::Meson) && is_chosen(text, at);
        let candidate = ["for ", "foreach"].iter().any(|start| before.trim_start().starts_with(start));
        let is_probe_name = |name: &str| {
            let mut places = PROBE_WORDS.iter().flat_map(|word| name.match_indices(word));
            places.any(|(at, word)| word != "try" || !name[..at].ends_with(char::is_alphabetic))
        };
        let mut commands = words(&before).enumerate().filter(|(number, (start, word))| {
            *number < 2 || before[start + word.len()..].starts_with('(') || before[..*start].ends_with("$(")
        });
        // A generator expression, unless it only asks for the language, the compiler or the kind of build.
        let generated = self.script.dialect == Dialect::CMake
            && before.contains("$<")
            && ["bool:", "equal:", "if:", "not:", "debug", "clang", "intel"]
                .iter()
                .any(|it| before.contains(it));
        let is_probed = commands.any(|(_, (_, name))| is_probe_name(name) || name == "call")
            || before.contains("sed ")
            || generated
            || is_conditional(text, at);
        is_probed || set_for_a_test || inline_choice || candidate
    }

    fn chain(&mut self, chain: &Chain) {
        let steps = &self.script.steps;
        let tests = chain.branches.iter().filter_map(|branch| steps[branch.start].control()?.condition());
        let named = tests.fold(Named::default(), |all, test| all | test.named());
        if !named.omits_loongarch(1)
            || self.taken_for_x86(chain)
            || !named.omits_loongarch(2)
            || !self.reach[chain.end].possible()
        {
            return;
        }
        let own: Vec<_> =
            chain.branches.iter().cloned().flatten().filter(|step| self.only_loongarch(*step)).collect();
        if own.iter().any(|step| matches!(steps[*step].kind, StepKind::Stop)) {
            return;
        }
        let (line, before) = (steps[chain.branches[0].start].line, self.hits.len());
        for step in own.iter().map(|step| &steps[*step]).filter(|step| matches!(step.kind, StepKind::Say)) {
            if DROPPING.iter().any(|words| step.text.to_ascii_lowercase().contains(words)) {
                let said = step.text.split(['"', '\'', '[']).nth(1).unwrap_or(&step.text);
                self.hits.push(arch_gate::DROPS.at(
                    self.file,
                    line,
                    said.trim_end_matches([']', ')', ' ']),
                    self.reach[chain.end],
                ));
            }
        }
        if self.hits.len() == before && named.omits_loongarch(arch_list::MIN_FAMILIES) {
            self.hits.extend(
                named
                    .families()
                    .map(|family| arch_list::OMITS.at(self.file, line, family, self.reach[chain.end])),
            );
        }
    }
}

/// Whether an expression of Python or Meson has this place in a conditional, or in a table's entry that is not Linux's.
fn is_chosen(text: &str, at: usize) -> bool {
    // For each open bracket: whether it is a table, and where its present element starts.
    let mut open = vec![(false, 0)];
    let mut quote = None;
    for (end, c) in text.char_indices().chain([(text.len(), ',')]) {
        match c {
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() => {}
            '"' | '\'' => quote = Some(c),
            '(' | '[' | '{' => open.push((c == '{', end + 1)),
            ',' | ')' | ']' | '}' => {
                let Some((is_table, start)) = open.pop() else { break };
                if c == ',' {
                    open.push((is_table, end + 1));
                }
                if !(start..end).contains(&at) {
                    continue;
                }
                let key =
                    text[start..at].split(':').next().unwrap_or_default().trim().trim_matches(['"', '\'']);
                let is_default = Named::by(key).is_linux() || key == "gcc" || key.ends_with("_args");
                let tokens = crate::script::python::statements(&text[start..end]);
                let tokens = Vec::from_iter(tokens.iter().flat_map(|it| it.tokens.iter().copied()));
                if (is_table && !is_default)
                    || ["if", "?"].iter().any(|sign| crate::script::python::split(&tokens, sign).len() > 1)
                {
                    return true;
                }
            }
            _ => {}
        }
    }
    false
}
