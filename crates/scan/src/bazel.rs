//! Bazel's `select`, and the flags and sources in and around it.

use crate::{
    arch::{Arch, Both, Named},
    hit::{FaultKind, Hit, Lines},
    limit::Limit,
    rules::{arch_gate, flags_above_cpu, x86_only},
    script::{
        build::Build,
        python::{literal, nesting, split, statements},
    },
    tree::{FileId, SourceTree},
    truth::Truth,
};

const NESTING: Limit = Limit::new(20, "a `select` that is nested more than {} deep");

#[derive(Default)]
pub struct Outline {
    spots: Vec<(&'static FaultKind, u32, String, Truth)>,
    /// Sources in the branches of a `select`, or in a rule with a name for one CPU.
    sources: Vec<(String, Both<Truth>)>,
}

struct Reader<'a> {
    text: &'a str,
    lines: Lines<'a>,
    outline: Outline,
}

impl Outline {
    /// Nothing for a file that chooses by no CPU and gives no flag.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let signs = ["x86", "k8", "amd64", "arm", "aarch64", "\"-m"];
        signs.iter().find(|sign| memchr::memmem::find(bytes, sign.as_bytes()).is_some())?;
        let text = &String::from_utf8_lossy(bytes);
        let mut reader = Reader { text, lines: Lines::new(text.as_bytes()), outline: Self::default() };
        for statement in statements(text) {
            let name = statement
                .tokens
                .windows(3)
                .find(|three| three[..2] == ["name", "="])
                .map_or(statement.tokens[0], |three| three[2]);
            // Only a rule's own attributes are sure to count: a variable or a macro may be used under any condition.
            let is_rule = statement.tokens[0].starts_with("cc_");
            let reach = Both::new(|target| match Named::by(name).suits(target) {
                Some(false) => Truth::No,
                _ if is_rule => Truth::Likely,
                _ => Truth::Unlikely,
            });
            reader.tokens(&statement.tokens, reach, 0);
        }
        Some(reader.outline)
    }
}

impl Reader<'_> {
    fn spot(&mut self, kind: &'static FaultKind, token: &str, subject: &str, reach: Truth) {
        let line = self.lines.at(token.as_ptr().addr() - self.text.as_ptr().addr());
        self.outline.spots.push((kind, line, subject.to_owned(), reach));
    }

    fn tokens(&mut self, mut tokens: &[&str], reach: Both<Truth>, depth: usize) {
        while let Some((&token, rest)) = tokens.split_first() {
            tokens = rest;
            if let Some(text) = literal(token) {
                let native = flags_above_cpu::flag(text).filter(|kind| **kind == flags_above_cpu::NATIVE);
                if let Some(kind) = x86_only::is_flag(text).then_some(&x86_only::FLAG).or(native) {
                    self.spot(kind, token, text, reach[Arch::Loong]);
                } else if reach[Arch::Loong] == Truth::No && text.contains('.') {
                    self.outline.sources.push((text.to_owned(), reach));
                }
            } else if rest.first() == Some(&"(")
                && (token.starts_with("select") || token.starts_with("if_"))
                && !NESTING.stops(depth + 1)
            {
                let mut open = 0;
                let inside = rest.iter().take_while(|token| {
                    open += nesting(token);
                    open > 0
                });
                let call;
                (call, tokens) = rest.split_at(inside.count());
                match call {
                    [_, "{", ..] => self.select(token, split(&call[1..], ",")[0], reach, depth + 1),
                    // A macro such as `if_linux_x86_64([…])`.
                    _ => self.tokens(
                        call,
                        Both::new(|target| branch(token, target).min(reach[target])),
                        depth + 1,
                    ),
                }
            }
        }
    }

    fn select(&mut self, keyword: &str, dictionary: &[&str], reach: Both<Truth>, depth: usize) {
        let entries = split(dictionary.get(1..dictionary.len() - 1).unwrap_or_default(), ",");
        let entries: Vec<_> = entries
            .into_iter()
            .filter_map(|entry| split(entry, ":").try_into().ok())
            .map(|[key, value]: [&[&str]; 2]| (key.concat(), value))
            .collect();
        let is_default = |key: &str| key.contains("conditions:default");
        let taken = Both::new(|target| {
            entries
                .iter()
                .filter(|(key, _)| !is_default(key))
                .map(|(key, _)| branch(key, target))
                .max()
                .unwrap_or(Truth::No)
        });
        for (key, value) in &entries {
            let holds = |target| if is_default(key) { !taken[target] } else { branch(key, target) };
            self.tokens(value, Both::new(|target| holds(target).min(reach[target])), depth);
        }
        if taken[Arch::Loong] == Truth::No
            && taken[Arch::X86] > Truth::No
            && !entries.iter().any(|(key, _)| is_default(key))
        {
            let named = entries
                .iter()
                .fold(Named::default(), |all, (key, _)| all | Named::by(&key.replace("k8", "x86")));
            let reach = if reach[Arch::Loong] == Truth::Unlikely { Truth::Maybe } else { reach[Arch::Loong] };
            named.families().for_each(|family| self.spot(&arch_gate::NO_MATCH, keyword, family, reach));
        }
    }
}

/// Whether a condition holds, by its name. Most of those that name no CPU are options that are off.
fn branch(label: &str, target: Arch) -> Truth {
    match Named::by(&label.replace("k8", "x86")).suits(target) {
        Some(suits) if !label.contains("not_") => Truth::from(suits).min(Truth::Likely),
        _ => Truth::Unlikely,
    }
}

pub fn check(tree: &SourceTree, outlines: &[(FileId, Outline)], build: &mut Build, hits: &mut Vec<Hit>) {
    if ["WORKSPACE", "WORKSPACE.bazel", "MODULE.bazel"].iter().any(|name| tree.find(name).is_some()) {
        build.compiles_what_is_unnamed();
    }
    for (file, outline) in outlines {
        hits.extend(
            outline.spots.iter().map(|(kind, line, subject, reach)| kind.at(*file, *line, subject, *reach)),
        );
        for (source, reach) in &outline.sources {
            build.add_words(tree.files[*file].dir(), source, *reach, false);
        }
    }
}
