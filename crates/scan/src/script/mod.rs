//! Build files. Each dialect is read into the same few kinds of step, which are then run for each target.

mod build;
mod cmake;
mod expand;
mod faults;
mod m4;
mod make;
mod python;
mod run;
mod shell;
mod shell_words;
mod spread;

pub use self::{
    build::Build,
    python::{literal, nesting, split, statements},
};
use crate::{
    arch::{Both, Named},
    flow::Control,
    hit::Hit,
    pattern::{among, is_name},
    rules::old_autotools,
    tree::{Dialect, FileId, Tree},
    truth::Truth,
};

/// Of conditions, blocks and substitutions. What lies deeper is unknown.
const MAX_DEPTH: usize = 40;
const CPU: &str = "${@cpu}";
const SYSTEM: &str = "${@system}";
const UNKNOWN: &str = "${@unknown}";

pub struct Script {
    dialect: Dialect,
    steps: Vec<Step>,
}

struct Step {
    line: u32,
    /// As written, without comments but with its line ends.
    text: String,
    /// The function, or the targets of the rule, that it is in.
    owners: Vec<String>,
    what: What,
}

/// In values and subjects, `${NAME}`, `$(NAME)` and `$NAME` are variables.
enum What {
    Control(Control<Cond>),
    Set {
        name: String,
        value: String,
        mode: Mode,
    },
    /// Sets a variable to true or false.
    Decide {
        name: String,
        test: Cond,
    },
    /// Defines a macro for the C sources.
    Define {
        name: String,
        value: String,
    },
    Run,
    /// Makes a variable another name for its owner.
    Alias,
    /// Gives flags to the files that it names, if they are compiled at all.
    Decorate,
    /// Takes files, flags or features out of a list.
    Remove,
    Say,
    Stop,
    /// Leaves the file or the function.
    Return,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Assign,
    Append,
    Default,
}

#[derive(Clone)]
enum Cond {
    Known(Truth),
    Not(Box<Cond>),
    All(Vec<Cond>),
    Any(Vec<Cond>),
    /// The text is not empty, `0`, `no` or the like.
    True(String),
    Filled(String),
    Test {
        subject: String,
        how: How,
        patterns: Vec<String>,
    },
    /// The compiler takes this flag or code.
    Probe(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum How {
    Equals,
    Among,
    Glob,
    Regex,
}

impl Cond {
    const UNKNOWN: Self = Self::Known(Truth::Maybe);

    fn test(subject: impl Into<String>, how: How, pattern: impl Into<String>) -> Self {
        Self::Test { subject: subject.into(), how, patterns: vec![pattern.into()] }
    }

    fn negated_if(self, negated: bool) -> Self {
        if negated { Self::Not(Box::new(self)) } else { self }
    }

    /// What its patterns name.
    fn named(&self) -> Named {
        match self {
            Self::Not(inner) => inner.named(),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().fold(Named::default(), |all, it| all | it.named())
            }
            Self::Test { subject, patterns, .. } => Named::by(&patterns.join(" ")) | Named::by(subject),
            Self::Known(_) | Self::True(_) | Self::Filled(_) | Self::Probe(_) => Named::default(),
        }
    }
}

impl Step {
    fn control(&self) -> Option<&Control<Cond>> {
        if let What::Control(control) = &self.what { Some(control) } else { None }
    }
}

/// What the readers of the dialects write to.
#[derive(Default)]
struct Steps {
    list: Vec<Step>,
    owners: Vec<String>,
}

impl Steps {
    fn push(&mut self, line: u32, text: &str, what: What) {
        self.list.push(Step { line, text: text.to_owned(), owners: self.owners.clone(), what });
    }

    fn control(&mut self, line: u32, control: Control<Cond>) {
        self.push(line, "", What::Control(control));
    }

    /// A project's own macro may leave the CPU's name in a variable that it is given.
    fn may_set<'a>(&mut self, line: u32, arguments: impl Iterator<Item = &'a str>) {
        let is_for_cpu = |name: &&str| name.chars().all(is_name) && stands_for_cpu(name);
        arguments.filter(is_for_cpu).for_each(|name| self.set(line, "", name, CPU, Mode::Default));
    }

    fn set(&mut self, line: u32, text: &str, name: &str, value: &str, mode: Mode) {
        self.push(line, text, What::Set { name: name.to_owned(), value: value.to_owned(), mode });
    }
}

impl Script {
    /// Nothing for Python that neither builds nor asks for the CPU, which is nearly all of it.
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
        let (text, mut steps) = (String::from_utf8_lossy(bytes).replace('\r', ""), Steps::default());
        match dialect {
            Dialect::CMake => cmake::read(&text, &mut steps),
            Dialect::Make => make::read(&text, name.ends_with(".am"), &mut steps),
            Dialect::Meson | Dialect::Python => python::read(&text, dialect == Dialect::Meson, &mut steps),
            Dialect::Shell | Dialect::Autoconf => {
                shell::read(&text, 1, dialect == Dialect::Autoconf, 0, &mut steps)
            }
        }
        Some(Self { dialect, steps: steps.list })
    }
}

/// Reports the faults of the build files, and returns what they say of the sources.
pub fn check(tree: &Tree, scripts: &[(FileId, Script)], hits: &mut Vec<Hit>) -> Build {
    let runs = Both::new(|target| run::all(tree, scripts, target));
    let graph = spread::Graph::new(tree, scripts);
    let reach = Both::new(|target| graph.spread(&runs[target], target));
    let build = Build::new(tree, scripts, &runs, &reach);
    for (number, (file, script)) in scripts.iter().enumerate() {
        let within = Both::new(|target| &runs[target][number].reach[..]);
        let reach = &reach[crate::arch::Target::Loong][number];
        let mut judge = faults::Judge { tree, file: *file, script, within, reach, build: &build, hits };
        judge.all();
        judge.missing_files(&runs[crate::arch::Target::Loong][number].own_paths);
    }
    for hit in hits.iter_mut().filter(|hit| *hit.kind.rule == old_autotools::RULE) {
        hit.reach = hit.reach.min(build.configures(tree, tree.files[hit.file].dir()));
    }
    build
}

fn stands_for_cpu(variable: &str) -> bool {
    let lower = variable.to_ascii_lowercase();
    lower
        .split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| among("arch architecture cpu machine processor", word))
}

/// The file that a build of its folder starts from.
fn is_primary(name: &str) -> bool {
    let names = "CMakeLists.txt Makefile makefile GNUmakefile Makefile.am Makefile.in configure configure.ac configure.in \
                 meson.build setup.py SConstruct wscript";
    among(names, name)
}

/// Names, flags and paths, each with its offset.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let pieces = text.split(|c: char| c.is_whitespace() || "\"'`(),;[]<>|\\:".contains(c));
    pieces
        .filter(|word| !word.is_empty())
        .map(move |word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}

/// Whether this place is in a call of make's whose result need not have it.
fn is_conditional(text: &str, at: usize) -> bool {
    const NEAR: usize = 400;
    let (before, mut open) = (&text.as_bytes()[at.saturating_sub(NEAR)..at], Vec::new());
    for (index, byte) in before.iter().enumerate() {
        match byte {
            b'(' => open.push(&before[index.saturating_sub(1)..]),
            b')' => drop(open.pop()),
            _ => {}
        }
    }
    let starts = |call: &[u8], words: &str| call.starts_with(words.as_bytes());
    let lists = |call: &[u8]| starts(call, "$(shell find") || starts(call, "$(shell ls");
    open.iter().any(|call| {
        ["$(if ", "$(and ", "$(or ", "$(shell "].iter().any(|it| starts(call, it)) && !lists(call)
    })
}

/// The index of the bracket that closes the one at the start of `text`, or its length.
fn closing(text: &str, [open, close]: [u8; 2]) -> usize {
    let mut depth = 0;
    let closes = |byte: u8| {
        depth += i32::from(byte == open) - i32::from(byte == close);
        depth <= 0
    };
    text.bytes().position(closes).unwrap_or(text.len())
}

/// Splits at the commas that no bracket encloses.
fn arguments(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let splits = |c: char| {
        depth += i32::from("({".contains(c)) - i32::from(")}".contains(c));
        c == ',' && depth <= 0
    };
    text.split(splits).collect()
}

fn line_ends(text: &str) -> u32 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32
}
