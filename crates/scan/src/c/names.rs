//! Where one file defines, declares and uses each name.

use std::rc::Rc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    c::{
        functions::{Function, around, functions},
        index::Index,
        lex::{Class, Lexer, Syntax, Token, closing},
    },
    tree::FileId,
    truth::Truth,
};

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "if", "else", "while", "for", "switch", "return", "do", "case", "sizeof", "catch", "defined", "asm", "__asm",
    "__asm__", "__attribute__", "volatile", "__volatile__", "__volatile", "operator", "const", "noexcept",
];

/// After so many searches of a text, taking it apart is cheaper.
const MAX_SEARCHES: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    /// As a function, a type, a constant or a variable.
    Defines,
    /// As a function without its body.
    Declares,
    Uses,
    /// In the body of this macro.
    InMacro(Rc<str>),
}

/// Which uses of a name count.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Use {
    Any,
    /// Those in a file that maps memory.
    Mapping,
    /// Those for which code is made.
    Assembled,
}

#[derive(Default)]
pub struct Names {
    pub places: FxHashMap<Box<str>, Vec<(usize, Role)>>,
    pub functions: Vec<Function>,
    /// The functions that other sources can call.
    pub exported: FxHashSet<Rc<str>>,
    /// What is defined outside functions, in order, but for methods, whose names other classes have too.
    pub globals: Vec<(usize, Box<str>)>,
}

#[derive(Default)]
pub struct Uses {
    /// With the number of times that each was searched in vain.
    texts: FxHashMap<FileId, (Vec<u8>, usize)>,
    line_ends: FxHashMap<FileId, Vec<usize>>,
    /// The number of times that the whole tree was searched for a name, and then the files of every name.
    searches: usize,
    by_word: FxHashMap<Box<str>, Vec<FileId>>,
    pub included: FxHashMap<FileId, Vec<FileId>>,
    pub provided: FxHashMap<Box<str>, bool>,
    pub files: FxHashMap<FileId, Rc<Names>>,
    pub used: FxHashMap<(FileId, Box<str>, Use), Truth>,
    pub defined: FxHashMap<(FileId, Box<str>), bool>,
    pub simde: Option<bool>,
}

impl Uses {
    pub fn names(&mut self, index: &Index, file: FileId) -> Rc<Names> {
        Rc::clone(self.files.entry(file).or_insert_with(|| Rc::new(names(&index.tree.bytes(file)))))
    }

    /// Most files that are asked lack the name, and need not be taken apart.
    fn may_have(&mut self, index: &Index, file: FileId, name: &str) -> bool {
        self.files.contains_key(&file) || {
            let (text, searches) = self.texts.entry(file).or_insert_with(|| (index.tree.bytes(file), 0));
            *searches += 1;
            *searches > MAX_SEARCHES || memchr::memmem::find(text, name.as_bytes()).is_some()
        }
    }

    pub fn places(&mut self, index: &Index, file: FileId, name: &str) -> Vec<(usize, Role)> {
        if !self.may_have(index, file, name) {
            return Vec::new();
        }
        self.names(index, file).places.get(name).cloned().unwrap_or_default()
    }

    /// The files of C or assembly that may have the name.
    pub fn mentioning(&mut self, index: &Index, name: &str) -> Vec<FileId> {
        let tree = index.tree;
        let files = (0..tree.files.len()).into_par_iter().filter(|id| tree.files[*id].language.is_c());
        self.searches += 1;
        if self.searches <= MAX_SEARCHES / 4 {
            return files
                .filter(|id| memchr::memmem::find(&tree.bytes(*id), name.as_bytes()).is_some())
                .collect();
        }
        if self.by_word.is_empty() {
            let words = |id| {
                let text = tree.bytes(id);
                let words =
                    FxHashSet::from_iter(Lexer::new(&text, Syntax::C).filter_map(|token| token.word()));
                (id, Vec::from_iter(words.into_iter().map(Box::<str>::from)))
            };
            for (id, words) in Vec::from_par_iter(files.map(words)) {
                words.into_iter().for_each(|word| self.by_word.entry(word).or_default().push(id));
            }
        }
        self.by_word.get(name).cloned().unwrap_or_default()
    }

    pub fn line(&mut self, index: &Index, file: FileId, at: usize) -> u32 {
        let ends = self
            .line_ends
            .entry(file)
            .or_insert_with(|| memchr::memchr_iter(b'\n', &index.tree.bytes(file)).collect());
        ends.partition_point(|end| *end < at) as u32 + 1
    }

    pub fn asks_page_size(&mut self, index: &Index, file: FileId, at: usize) -> bool {
        const NEAR: usize = 300;
        let asking = ["_SC_PAGESIZE", "_SC_PAGE_SIZE", "getpagesize", "AT_PAGESZ"];
        asking.iter().any(|name| {
            if !self.may_have(index, file, name) {
                return false;
            }
            let names = self.names(index, file);
            let places = names.places.get(*name).map_or(&[][..], Vec::as_slice);
            let next = places.partition_point(|(offset, _)| offset + NEAR <= at);
            places.get(next).is_some_and(|(offset, _)| offset.abs_diff(at) < NEAR)
        })
    }
}

fn names(text: &[u8]) -> Names {
    let (mut names, mut code) = (Names::default(), Vec::new());
    let mut add =
        |token: &Token, role| names.places.entry(token.text().into()).or_default().push((token.at, role));
    let (mut lexer, mut line_start) = (Lexer::new(text, Syntax::C), true);
    while let Some(token) = lexer.next() {
        if line_start && token.is("#") {
            let line: Vec<_> = lexer.by_ref().take_while(|token| token.class != Class::LineEnd).collect();
            if let [define, name, body @ ..] = &line[..]
                && define.is("define")
            {
                let role = Role::InMacro(name.text().into());
                body.iter()
                    .filter(|token| token.class == Class::Word)
                    .for_each(|token| add(token, role.clone()));
            }
            continue;
        }
        line_start = token.class == Class::LineEnd;
        if !line_start {
            code.push(token);
        }
    }
    names.functions = functions(&code);
    names.exported = names.functions.iter().filter(|it| it.exported).map(|it| Rc::clone(&it.name)).collect();
    let mut in_typedef = false;
    for (at, token) in code.iter().enumerate() {
        in_typedef = token.is("typedef") || (in_typedef && !token.is(";"));
        if token.class == Class::Word && !KEYWORDS.contains(&token.text()) {
            let role = if is_definition(&code, at, in_typedef) {
                let next = code[at + 1].at;
                if around(&names.functions, next).is_none_or(|it| it.bytes.start == next && !it.member) {
                    names.globals.push((token.at, token.text().into()));
                }
                Role::Defines
            } else if is_prototype(&code, at) && around(&names.functions, token.at).is_none() {
                Role::Declares
            } else {
                Role::Uses
            };
            add(token, role);
        }
    }
    names.places.values_mut().for_each(|places| places.sort_by_key(|(at, _)| *at));
    names
}

fn is_prototype(code: &[Token], at: usize) -> bool {
    let typed = at > 0 && code[at - 1].word().is_some_and(|word| !KEYWORDS.contains(&word));
    typed && code.get(at + 1).is_some_and(|next| next.is("("))
}

fn is_definition(code: &[Token], at: usize, in_typedef: bool) -> bool {
    const MAX_HEAD_TOKENS: usize = 200;
    let (Some(before), Some(after)) = (at.checked_sub(1).map(|at| code[at]), code.get(at + 1)) else {
        return false;
    };
    let ends_template = before.is(">") && !(at > 1 && code[at - 2].is("-"));
    let typed = (before.class == Class::Word && !KEYWORDS.contains(&before.text()))
        || before.is("*")
        || ends_template;
    match after.text() {
        "(" => {
            let typed = typed || (before.is(":") && at > 1 && code[at - 2].is(":"));
            let head = &code[at + 1..code.len().min(at + MAX_HEAD_TOKENS)];
            let next =
                head[closing(head, 0)..].iter().find(|token| !["const", "noexcept"].contains(&token.text()));
            typed && next.is_some_and(|token| token.is("{"))
        }
        ";" | "[" | "__attribute__" if in_typedef => true,
        ";" => before.is("}") || (typed && !before.is("*")),
        // `char *name =`, but not `{ *name =`.
        "=" if before.is("*") => at > 1 && code[at - 2].word().is_some_and(|word| !KEYWORDS.contains(&word)),
        // A member of an `enum`, but not an assignment at the start of a block.
        "=" if before.is("{") => code[at.saturating_sub(4)..at].iter().any(|token| token.is("enum")),
        "=" | "," | "[" => (typed && !before.is("*")) || (after.is("=") && before.is(",")),
        _ => ["struct", "class", "union", "enum"].contains(&before.text()) && after.is("{"),
    }
}
