//! The faults of one build file.

use crate::{
    arch::{
        Arch::{Loong, X86},
        Both, Named,
    },
    flow::{self, Chain},
    hit::{FaultKind, Hit},
    rules::{
        arch_gate, arch_list, flags_above_cpu, mixed_worlds, old_emulator, page_size, wheel_tag, x86_only,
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
    pub tree: &'a SourceTree,
    pub file: FileId,
    pub script: &'a Script,
    /// For each step, once its file or function is entered.
    pub within: Both<&'a [Truth]>,
    /// For each step, in a default build for LoongArch.
    pub reach: &'a [Truth],
    pub build: &'a Build,
    pub hits: &'a mut Vec<Hit>,
}

impl Judge<'_> {
    pub fn all(&mut self) {
        let (steps, builds) = (&self.script.steps, self.builds());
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
    pub fn missing_files(&mut self, paths: &[(usize, String, Truth)]) {
        let bare = |path| stem_of_source(path).unwrap_or(path);
        for (index, path, needed) in paths {
            let has = |cpu: &str| {
                let tail = bare(path)
                    .rsplit("./")
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches('/')
                    .replace("loongarch64", cpu);
                let directory = format!("{}/", tail.trim_end_matches('/'));
                self.tree
                    .files
                    .iter()
                    .any(|file| bare(&file.path).ends_with(&tail) || file.path.contains(&directory))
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

    /// Whether it is part of the build, and not a script for some other chore, such as a job for one machine.
    fn builds(&self) -> bool {
        let name = self.tree.files[self.file].name();
        !matches!(self.script.dialect, Dialect::Shell | Dialect::Python)
            || is_primary(name)
            || name == "build.sh"
            || self.reach.iter().any(|reach| *reach >= Truth::Likely)
    }

    fn words(&mut self, index: usize) {
        let step = &self.script.steps[index];
        let (mut line, mut done) = (step.line, 0);
        for (at, whole) in words(&step.text) {
            let word = whole.split_once("=-").map_or(whole, |(name, _)| &whole[name.len() + 1..]);
            let word = word.rsplit('}').next().unwrap_or(word);
            let Some((kind, subject, reach)) = self.word(index, at, word) else { continue };
            line += line_ends(&step.text[done..at]);
            done = at;
            self.hits.push(kind.at(self.file, line, subject, reach.min(self.reach[index])));
        }
        let builds_jemalloc = step.text.contains("jemalloc")
            && (step.text.contains("configure") || step.text.contains("autogen.sh"));
        if builds_jemalloc && !self.script.steps.iter().any(|step| step.text.contains("lg-page")) {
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
            old_emulator::IMAGE if self.script.steps.iter().any(|step| step.text.contains("loong")) => {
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
        match (self.builds(), self.is_tried(index, at)) {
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
        if !named.omits_loongarch(2) || !self.reach[chain.end].possible() {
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
