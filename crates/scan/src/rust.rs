//! Rust: which items a `cfg` leaves to LoongArch, and what is wrong with them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::{
    arch::{
        Arch::{Loong, X86},
        Both, Named,
    },
    c::lex::{Class, Lexer, Syntax, Token, closing},
    cfg::{NESTING, predicate},
    hit::{self, FaultKind, Hit, Lines},
    limit::Limit,
    rules::{arch_gate, missing_syscall, page_size, wrong_macro, x86_only},
    script::build::Build,
    tree::{FileId, SourceTree, path},
    truth::Truth,
};

const TOKENS: Limit = Limit::new(2000, "a Rust condition or `match` of more than {} tokens");

#[derive(Default)]
pub struct Outline {
    spots: Vec<(&'static FaultKind, u32, String, Truth)>,
    /// Each `mod name;` with its `path`, or with the names of its two possible files.
    modules: Vec<(Vec<String>, Truth)>,
    /// The sources and flags that a build script may give to a C compiler.
    texts: Vec<(String, u32, Both<Truth>)>,
}

struct Reader<'a> {
    tokens: &'a [Token<'a>],
    lines: Lines<'a>,
    /// For each token.
    reach: Vec<Both<Truth>>,
    outline: Outline,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let tokens: &Vec<_> = &Lexer::new(text.as_bytes(), Syntax::Rust).code().collect();
        let mut reader = Reader {
            tokens,
            lines: Lines::new(text.as_bytes()),
            reach: Vec::new(),
            outline: Self::default(),
        };
        reader.follow();
        (0..tokens.len()).for_each(|at| reader.look_at(at));
        reader.undefined_names();
        reader.outline
    }
}

impl Reader<'_> {
    fn starts(&self, at: usize, words: &[&str]) -> bool {
        self.tokens
            .get(at..at + words.len())
            .is_some_and(|tokens| tokens.iter().zip(words).all(|(token, word)| token.is(word)))
    }

    fn spot(&mut self, kind: &'static FaultKind, at: usize, subject: &str, reach: Truth) {
        self.outline.spots.push((kind, self.lines.at(self.tokens[at].at), subject.to_owned(), reach));
    }

    /// Works out the reach of each token.
    fn follow(&mut self) {
        // The conditions that are in force, each with the token at which it ends.
        let mut open: Vec<(usize, Both<Truth>)> = Vec::new();
        // The end of the last branch of an `if`, and whether any branch so far is taken.
        let mut chains: FxHashMap<usize, Both<Truth>> = FxHashMap::default();
        for at in 0..self.tokens.len() {
            open.retain(|(end, _)| *end > at);
            if !NESTING.stops(open.len()) {
                let earlier = at
                    .checked_sub(1)
                    .filter(|at| self.tokens[*at].is("else"))
                    .and_then(|at| chains.get(&at).copied());
                if let Some((end, holds)) = self.condition(at).or_else(|| {
                    (earlier.is_some() && self.tokens[at].is("{"))
                        .then(|| (closing(self.tokens, at), Both::new(|_| Truth::Yes)))
                }) {
                    let earlier = earlier.unwrap_or_default();
                    if self.tokens[at].is("if") {
                        chains.insert(end, Both::new(|target| earlier[target].max(holds[target])));
                    }
                    open.push((end, Both::new(|target| holds[target].min(!earlier[target]))));
                }
            }
            self.reach.push(Both::new(|target| {
                open.iter().map(|(_, holds)| holds[target]).min().unwrap_or(Truth::Yes)
            }));
        }
    }

    /// The end and the truth of a condition that starts here.
    fn condition(&self, at: usize) -> Option<(usize, Both<Truth>)> {
        let cfg = |open: usize| {
            Both::new(|target| {
                predicate(&self.tokens[open + 1..closing(self.tokens, open).max(open + 2) - 1], target, 0)
            })
        };
        let block = |from: usize| {
            TOKENS
                .cut(from..self.tokens.len())
                .take_while(|at| !self.tokens[*at].is(";"))
                .find(|at| self.tokens[*at].is("{"))
        };
        if self.starts(at, &["#", "!", "[", "cfg", "("]) {
            let mut depth = 0;
            let leaves = |token: &Token| {
                depth += token.nesting();
                depth < 0
            };
            Some((
                self.tokens[at..].iter().position(leaves).map_or(self.tokens.len(), |end| at + end),
                cfg(at + 4),
            ))
        } else if self.starts(at, &["#", "[", "cfg", "("]) && !(at > 0 && self.tokens[at - 1].is("if")) {
            Some((self.item_end(closing(self.tokens, at + 1)), cfg(at + 3)))
        } else if self.starts(at, &["if", "#", "[", "cfg", "("]) {
            Some((closing(self.tokens, block(at)?), cfg(at + 4)))
        } else if self.starts(at, &["if"]) {
            // At run time, or in a build script: `if arch == "x86_64"`, `if cfg!(target_arch = "x86")`.
            let body = block(at)?;
            let test = &self.tokens[at + 1..body];
            let named = test
                .iter()
                .filter(|it| it.class == Class::Text)
                .fold(Named::default(), |all, it| all | Named::by(it.text()));
            let negated = test.windows(2).any(|pair| pair[0].is("!") && pair[1].is("="))
                || test.first()?.is("!")
                || test.iter().any(|it| it.is("not"));
            named.any_cpu().then(|| {
                (closing(self.tokens, body), Both::new(|target| Truth::from(named.has(target) != negated)))
            })
        } else {
            self.arm(at)
        }
    }

    /// An arm of a `match` on a CPU's name.
    fn arm(&self, at: usize) -> Option<(usize, Both<Truth>)> {
        let begins = at > 0 && ["{", ",", "}"].contains(&self.tokens[at - 1].text());
        let is_pattern = |token: &&Token| token.class == Class::Text || token.is("|");
        let length = if begins { self.tokens[at..].iter().take_while(is_pattern).count() } else { 0 };
        if begins && length > 0 && self.starts(at + length, &["=", ">"]) {
            let named = self.tokens[at..at + length]
                .iter()
                .fold(Named::default(), |all, it| all | Named::by(it.text()));
            return named
                .any_cpu()
                .then(|| (self.item_end(at), Both::new(|target| named.has(target).into())));
        }
        if !(begins && self.tokens[at].class == Class::Word && self.starts(at + 1, &["=", ">"])) {
            return None;
        }
        let (mut depth, mut named) = (0, Named::default());
        for (before, token) in TOKENS.cut(self.tokens[..at].iter().enumerate().rev()) {
            depth -= token.nesting();
            if depth < 0 {
                break;
            } else if depth == 0
                && token.class == Class::Text
                && ["=", "|"].contains(&self.tokens[before + 1].text())
            {
                named = named | Named::by(token.text());
            }
        }
        named.any_cpu().then(|| (self.item_end(at), Both::new(|target| (!named.has(target)).into())))
    }

    /// The end of the item, statement, field or arm that starts here.
    fn item_end(&self, start: usize) -> usize {
        let (mut at, mut is_item) = (start, false);
        while let Some(token) = self.tokens.get(at) {
            is_item |= ["fn", "impl", "struct", "enum", "trait", "type", "const", "static", "let"]
                .contains(&token.text());
            at = match token.nesting() {
                1 => closing(self.tokens, at),
                -1 => return at,
                _ => at + 1,
            };
            let goes_on = self.tokens.get(at).is_some_and(|next| ["else", ".", ";"].contains(&next.text()));
            if token.is(";") || (token.is(",") && !is_item) || (token.is("{") && !goes_on) {
                break;
            }
        }
        at
    }

    fn look_at(&mut self, at: usize) {
        let (token, reach) = (self.tokens[at], self.reach[at]);
        let inside =
            |open: usize| self.tokens.get(open + 1..closing(self.tokens, open) - 1).unwrap_or_default();
        let first_text =
            |open| inside(open).iter().find(|token| token.class == Class::Text).map_or("", Token::unquoted);
        let next = |offset: usize| self.tokens.get(at + offset).map_or("", Token::text);
        let is_macro = next(1) == "!" && ["(", "{", "["].contains(&next(2));
        match token.text() {
            "target_arch" if next(1) == "=" && ["\"loong64\"", "\"loongarch\""].contains(&next(2)) => {
                self.spot(&wrong_macro::RUST, at, self.tokens[at + 2].unquoted(), Truth::Yes);
            }
            "arch"
                if self.starts(at + 1, &[":", ":"])
                    && ["x86", "x86_64"].contains(&next(3))
                    && at > 2
                    && ["std", "core"].contains(&self.tokens[at - 3].text()) =>
            {
                self.spot(&x86_only::RUST, at, &format!("arch::{}", next(3)), reach[Loong]);
            }
            "is_x86_feature_detected" if is_macro => {
                self.spot(&x86_only::RUST, at, "is_x86_feature_detected!", reach[Loong])
            }
            "asm" | "global_asm" | "naked_asm" if is_macro => {
                let texts: Vec<_> =
                    inside(at + 2).iter().filter(|it| it.class == Class::Text).map(Token::unquoted).collect();
                if let Some(sign) = x86_only::in_assembly(&texts.join("\n")) {
                    self.spot(&x86_only::RUST, at, sign, reach[Loong]);
                }
            }
            name @ ("compile_error" | "panic" | "unimplemented" | "todo")
                if is_macro && reach[X86] < reach[Loong] =>
            {
                let kind = if name == "compile_error" { &arch_gate::STOPS } else { &arch_gate::SCRIPT_STOPS };
                self.spot(kind, at, &format!("{name}!(\"{}\")", first_text(at + 2)), reach[Loong]);
            }
            "mod" if next(2) == ";" => {
                let path = (at.saturating_sub(30)..at)
                    .rev()
                    .take_while(|at| ![";", "}"].contains(&self.tokens[*at].text()))
                    .find(|at| self.starts(*at, &["path", "="]));
                let files = path.map_or_else(
                    || vec![format!("{}.rs", next(1)), format!("{}/mod.rs", next(1))],
                    |at| vec![self.tokens[at + 2].unquoted().to_owned()],
                );
                self.outline.modules.push((files, reach[Loong]));
            }
            "const" | "static" if next(2) == ":" && next(4) == "=" && next(6) == ";" => {
                let small = self.tokens[at + 5]
                    .number()
                    .is_some_and(|value| page_size::values_of(next(1)).contains(&value));
                if small && self.tokens.iter().any(|token| page_size::maps_memory(token.text())) {
                    self.spot(&page_size::FIXED, at, next(1), reach[Loong]);
                }
            }
            name if token.class == Class::Word && at > 0 && self.tokens[at - 1].is(":") => {
                if let Some(kind) = name.strip_prefix("SYS_").and_then(missing_syscall::kind) {
                    self.spot(kind, at, name, reach[Loong]);
                }
            }
            _ if token.class == Class::Text
                && token.unquoted().contains(['.', '-'])
                && !token.text().contains(' ') =>
            {
                let line = self.lines.at(token.at);
                let tried = at > 1 && self.tokens[at - 2].text().contains("supported");
                if !tried {
                    self.outline.texts.push((token.unquoted().to_owned(), line, reach));
                }
            }
            _ => {}
        }
    }

    /// Items that x86-64 has and LoongArch lacks, and that code for LoongArch uses.
    fn undefined_names(&mut self) {
        let is_definition = |at: usize| {
            at > 0
                && ["fn", "const", "static", "type", "struct", "enum", "mod", "as", "let"]
                    .contains(&self.tokens[at - 1].text())
        };
        let mut items = BTreeMap::<_, (usize, Both<Truth>)>::new();
        for at in
            (0..self.tokens.len()).filter(|at| self.tokens[*at].class == Class::Word && is_definition(*at))
        {
            let (_, best) = items.entry(self.tokens[at].text()).or_insert((at, Both::default()));
            *best = Both::new(|target| best[target].max(self.reach[at][target]));
        }
        items.retain(|name, (_, best)| {
            best[Loong] == Truth::No
                && best[X86].possible()
                && ![
                    "fn", "mut", "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize",
                    "f32", "f64", "_",
                ]
                .contains(name)
        });
        if items.is_empty() {
            return;
        }
        let (mut used, mut in_use) = (BTreeMap::new(), false);
        for (at, token) in self.tokens.iter().enumerate() {
            in_use = token.is("use") || (in_use && !token.is(";"));
            let qualified = at > 0
                && [".", ":"].contains(&self.tokens[at - 1].text())
                && !(at > 2 && self.tokens[at - 3].is("self"));
            let is_path_or_call = self.starts(at + 1, &["("])
                || self.starts(at + 1, &[":", ":"])
                || token.text().starts_with(char::is_uppercase);
            if self.reach[at][Loong].possible() && items.contains_key(token.text()) {
                if in_use && !self.starts(at + 1, &[":"]) {
                    used.insert(token.text(), Truth::No);
                } else if !qualified && is_path_or_call {
                    used.entry(token.text()).or_insert(self.reach[at][Loong]);
                }
            }
        }
        for (name, reach) in used {
            self.spot(&arch_gate::UNDEFINED, items[name].0, name, reach);
        }
    }
}

pub fn check(tree: &SourceTree, outlines: &[(FileId, Outline)], build: &mut Build, hits: &mut Vec<Hit>) {
    let mut parents = FxHashMap::<FileId, Vec<(FileId, Truth)>>::default();
    for (file, outline) in outlines {
        let entry = &tree.files[*file];
        let own = format!("{}/", entry.path.trim_end_matches(".rs"));
        for (names, reach) in &outline.modules {
            let paths = names.iter().flat_map(|name| [&*own, entry.dir()].map(|dir| format!("{dir}{name}")));
            if let Some(child) = paths.filter_map(|path| tree.find(&path)).find(|child| child != file) {
                parents.entry(child).or_default().push((*file, *reach));
            }
        }
    }
    let mut known = FxHashMap::default();
    for (file, outline) in outlines {
        let (entry, compiled) = (&tree.files[*file], compiled(tree, *file, &parents, &mut known, 0));
        hits.extend(hit::limits_reached(*file));
        let builds = entry.name() == "build.rs";
        for (kind, line, subject, reach) in &outline.spots {
            let kind = if builds && **kind == arch_gate::SCRIPT_STOPS { &arch_gate::STOPS } else { kind };
            hits.push(kind.at(*file, *line, subject, compiled.min(*reach)));
        }
        if !builds {
            continue;
        }
        for (text, line, reach) in &outline.texts {
            build.add_words(entry.dir(), text, *reach, false);
            if x86_only::is_flag(text) {
                hits.push(x86_only::FLAG.at(*file, *line, text, reach[Loong].min(compiled)));
            }
        }
    }
}

fn compiled(
    tree: &SourceTree,
    file: FileId,
    parents: &FxHashMap<FileId, Vec<(FileId, Truth)>>,
    known: &mut FxHashMap<FileId, Truth>,
    depth: usize,
) -> Truth {
    if let Some(truth) = known.get(&file) {
        return *truth;
    }
    let path = &tree.files[file].path;
    known.insert(file, Truth::Maybe);
    let truth = match parents.get(&file) {
        Some(own) if !NESTING.stops(depth) => own
            .iter()
            .map(|(parent, reach)| compiled(tree, *parent, parents, known, depth + 1).min(*reach))
            .max()
            .unwrap_or_default(),
        _ if !crate::arch::path_suits(path, Loong) => Truth::No,
        _ if ["lib.rs", "main.rs", "build.rs"].contains(&path::name(path))
            || path.contains("src/bin/")
            || tree.files.len() == 1 =>
        {
            Truth::Likely
        }
        _ => Truth::Maybe,
    };
    known.insert(file, truth);
    truth
}
