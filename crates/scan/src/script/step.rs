//! The steps that every dialect is read into.

use crate::{
    arch::Named, flow::Control, limit::Limit, pattern::is_name, script::text::stands_for_cpu,
    tree::language::Dialect, truth::Truth,
};

pub const NESTING: Limit =
    Limit::new(40, "conditions, blocks or substitutions that are nested more than {} deep");

pub const CPU: &str = "${@cpu}";

pub const SYSTEM: &str = "${@system}";

pub const UNKNOWN: &str = "${@unknown}";

pub struct Script {
    pub dialect: Dialect,
    pub steps: Vec<ScriptStep>,
}

pub struct ScriptStep {
    pub line: u32,
    /// As written, without comments but with its line ends.
    pub text: String,
    /// The function, or the targets of the rule, that it is in.
    pub owners: Vec<String>,
    pub kind: StepKind,
}

/// In values and subjects, `${NAME}`, `$(NAME)` and `$NAME` are variables.
pub enum StepKind {
    Control(Control<Cond>),
    Set {
        name: String,
        value: String,
        mode: Assignment,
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
pub enum Assignment {
    Assign,
    Append,
    Default,
}

#[derive(Clone)]
pub enum Cond {
    Known(Truth),
    Not(Box<Cond>),
    All(Vec<Cond>),
    Any(Vec<Cond>),
    /// The text is not empty, `0`, `no` or the like.
    True(String),
    Filled(String),
    Test {
        subject: String,
        kind: MatchKind,
        patterns: Vec<String>,
    },
    /// The compiler takes this flag or code.
    Probe(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MatchKind {
    Equals,
    InList,
    Glob,
    Regex,
}

impl Cond {
    pub const UNKNOWN: Self = Self::Known(Truth::Maybe);

    pub fn test(subject: impl Into<String>, kind: MatchKind, pattern: impl Into<String>) -> Self {
        Self::Test { subject: subject.into(), kind, patterns: vec![pattern.into()] }
    }

    pub fn negated_if(self, negated: bool) -> Self {
        if negated { Self::Not(Box::new(self)) } else { self }
    }

    /// What its patterns name.
    pub fn named(&self) -> Named {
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

impl ScriptStep {
    pub fn control(&self) -> Option<&Control<Cond>> {
        if let StepKind::Control(control) = &self.kind { Some(control) } else { None }
    }
}

/// What the readers of the dialects write to.
#[derive(Default)]
pub struct Steps {
    pub list: Vec<ScriptStep>,
    pub owners: Vec<String>,
}

impl Steps {
    pub fn push(&mut self, line: u32, text: &str, kind: StepKind) {
        self.list.push(ScriptStep { line, text: text.to_owned(), owners: self.owners.clone(), kind });
    }

    pub fn control(&mut self, line: u32, control: Control<Cond>) {
        self.push(line, "", StepKind::Control(control));
    }

    /// A project's own macro may leave the CPU's name in a variable that it is given.
    pub fn may_set<'a>(&mut self, line: u32, arguments: impl Iterator<Item = &'a str>) {
        let is_for_cpu = |name: &&str| name.chars().all(is_name) && stands_for_cpu(name);
        arguments.filter(is_for_cpu).for_each(|name| self.set(line, "", name, CPU, Assignment::Default));
    }

    pub fn set(&mut self, line: u32, text: &str, name: &str, value: &str, mode: Assignment) {
        self.push(line, text, StepKind::Set { name: name.to_owned(), value: value.to_owned(), mode });
    }
}
