//! Where a name is used or defined, which takes a second look at a few files.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{
    Checker,
    functions::{Function, around, functions},
    index::Index,
    lex::{Class, Lexer, Syntax, Token, closing},
    outline::What,
};
use crate::{
    arch::Target::Loong,
    pattern::among,
    tree::{FileId, Language},
    truth::Truth,
};

/// Of the files that include a header, only so many are searched.
const MAX_USERS: usize = 40;
/// In a larger tree, the calls between sources are not followed.
const MAX_FILES: usize = 1500;
/// Of macros that use macros.
const MAX_DEPTH: usize = 4;
const KEYWORDS: &str = "if else while for switch return do case sizeof catch defined asm __asm __asm__ __attribute__ volatile \
    __volatile__ __volatile operator const noexcept";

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
    /// What is defined outside functions, in order, but for methods, whose names other classes have too.
    pub globals: Vec<(usize, Box<str>)>,
}

#[derive(Default)]
pub struct Uses {
    texts: FxHashMap<FileId, Vec<u8>>,
    files: FxHashMap<FileId, Rc<Names>>,
    used: FxHashMap<(FileId, Box<str>, Use), Truth>,
    defined: FxHashMap<(FileId, Box<str>), bool>,
    simde: Option<bool>,
}

impl Uses {
    pub fn names(&mut self, index: &Index, file: FileId) -> Rc<Names> {
        Rc::clone(self.files.entry(file).or_insert_with(|| Rc::new(names(&index.tree.bytes(file)))))
    }

    /// Most files that are asked lack the name, and need not be taken apart.
    fn places(&mut self, index: &Index, file: FileId, name: &str) -> Vec<(usize, Role)> {
        if !self.files.contains_key(&file) {
            let text = self.texts.entry(file).or_insert_with(|| index.tree.bytes(file));
            if memchr::memmem::find(text, name.as_bytes()).is_none() {
                return Vec::new();
            }
        }
        self.names(index, file).places.get(name).cloned().unwrap_or_default()
    }

    pub fn asks_page_size(&mut self, index: &Index, file: FileId, at: usize) -> bool {
        const NEAR: usize = 300;
        let asking = ["_SC_PAGESIZE", "_SC_PAGE_SIZE", "getpagesize", "AT_PAGESZ"];
        asking
            .iter()
            .flat_map(|name| self.places(index, file, name))
            .any(|(offset, _)| offset.abs_diff(at) < NEAR)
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
        code.extend((!line_start).then_some(token));
    }
    names.functions = functions(&code);
    let mut in_typedef = false;
    for (at, token) in code.iter().enumerate() {
        in_typedef = token.is("typedef") || (in_typedef && !token.is(";"));
        if token.class == Class::Word && !among(KEYWORDS, token.text()) {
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
    names
}

fn is_prototype(code: &[Token], at: usize) -> bool {
    let typed = at > 0 && code[at - 1].word().is_some_and(|word| !among(KEYWORDS, word));
    typed && code.get(at + 1).is_some_and(|next| next.is("("))
}

fn is_definition(code: &[Token], at: usize, in_typedef: bool) -> bool {
    const LONGEST_HEAD: usize = 200;
    let (Some(before), Some(after)) = (at.checked_sub(1).map(|at| code[at]), code.get(at + 1)) else {
        return false;
    };
    let ends_template = before.is(">") && !(at > 1 && code[at - 2].is("-"));
    let typed =
        (before.class == Class::Word && !among(KEYWORDS, before.text())) || before.is("*") || ends_template;
    match after.text() {
        "(" => {
            let typed = typed || (before.is(":") && at > 1 && code[at - 2].is(":"));
            let head = &code[at + 1..code.len().min(at + LONGEST_HEAD)];
            let next = head[closing(head, 0)..].iter().find(|token| !among("const noexcept", token.text()));
            typed && next.is_some_and(|token| token.is("{"))
        }
        ";" | "[" | "__attribute__" if in_typedef => true,
        ";" => before.is("}") || (typed && !before.is("*")),
        // `char *name =`, but not `{ *name =`.
        "=" if before.is("*") => at > 1 && code[at - 2].word().is_some_and(|word| !among(KEYWORDS, word)),
        // A member of an `enum`, but not an assignment at the start of a block.
        "=" if before.is("{") => code[at.saturating_sub(4)..at].iter().any(|token| token.is("enum")),
        "=" | "," | "[" => (typed && !before.is("*")) || (after.is("=") && before.is(",")),
        _ => among("struct class union enum", before.text()) && after.is("{"),
    }
}

impl Checker<'_> {
    /// Whether code that LoongArch compiles uses a name that the file defines.
    pub(super) fn used(&mut self, file: FileId, name: &str, how: Use) -> Truth {
        self.used_within(file, name, how, 0)
    }

    /// Whether the assembler gets what stands at this byte. It does not see an inline function that nothing calls.
    pub(super) fn assembled(&mut self, file: FileId, at: usize) -> Truth {
        self.assembled_within(file, at, 0)
    }

    fn assembled_within(&mut self, file: FileId, at: usize, depth: usize) -> Truth {
        let names = self.uses.names(self.index, file);
        match around(&names.functions, at).filter(|function| function.inline && depth < MAX_DEPTH) {
            // Not all users are searched, and the tree's own users are unknown.
            Some(function) if !self.index.includers[file].is_empty() || self.is_source(file) => {
                self.used_within(file, &function.name, Use::Assembled, depth + 1).max(Truth::Maybe)
            }
            _ => Truth::Yes,
        }
    }

    /// Whether another source calls a function of this one, and nothing else may define it for LoongArch.
    pub(super) fn called_from_afar(&mut self, file: FileId, name: &str) -> Truth {
        let (files, own) = (&self.index.tree.files, self.uses.names(self.index, file));
        let is_exported = own.functions.iter().any(|function| function.exported && *function.name == *name);
        if !is_exported || !self.is_source(file) || files.len() > MAX_FILES {
            return Truth::No;
        }
        let mut called = Truth::No;
        for (other, entry) in files.iter().enumerate() {
            if !entry.language.is_c() {
                continue;
            }
            for (at, role) in self.uses.places(self.index, other, name) {
                let reach = self.targets[Loong].reach_at(other, at);
                if reach.possible() && (role == Role::Defines || entry.language == Language::Assembly) {
                    return Truth::No;
                }
                if role == Role::Uses && around(&self.uses.names(self.index, other).functions, at).is_some() {
                    let renamed = self.targets[Loong].defined(other, name);
                    called = called.max(reach.min(!renamed).min(self.assembled(other, at)));
                }
            }
        }
        called
    }

    fn is_source(&self, file: FileId) -> bool {
        self.index.tree.files[file].language == Language::Source
    }

    fn used_within(&mut self, file: FileId, name: &str, how: Use, depth: usize) -> Truth {
        if let Some(known) = self.uses.used.get(&(file, name.into(), how)) {
            return *known;
        }
        let mut best = Truth::No;
        self.uses.used.insert((file, name.into(), how), best);
        for user in self.index.users(file, MAX_USERS) {
            if best >= Truth::Likely || (how == Use::Mapping && !self.index.outline(user).maps_memory) {
                continue;
            }
            for (at, role) in &self.uses.places(self.index, user, name) {
                let reach = self.targets[Loong].reach_at(user, *at);
                best = best.max(match role {
                    Role::Uses if how == Use::Assembled && reach > best => {
                        reach.min(self.assembled_within(user, *at, depth))
                    }
                    Role::Uses => reach,
                    Role::InMacro(outer) if depth < MAX_DEPTH && reach > best => {
                        reach.min(self.used_within(user, outer, how, depth + 1))
                    }
                    _ => Truth::No,
                });
            }
        }
        self.uses.used.insert((file, name.into(), how), best);
        best
    }

    /// Whether LoongArch may get the name from the file or from a header near it.
    pub(super) fn project_defines(&mut self, file: FileId, name: &str) -> bool {
        if let Some(known) = self.uses.defined.get(&(file, name.into())) {
            return *known;
        }
        let defined = self.targets[Loong].defined(file, name).possible()
            || self.defined_in_code(&self.included(file), name);
        self.uses.defined.insert((file, name.into()), defined);
        defined
    }

    /// Whether the tree brings the x86 intrinsics to LoongArch.
    pub(super) fn has_simde(&mut self) -> bool {
        let (includes, loong) = (&self.index.simde, &mut self.targets[Loong]);
        *self
            .uses
            .simde
            .get_or_insert_with(|| includes.iter().any(|&(file, step)| loong.reach(file, step).possible()))
    }

    /// The file, and the nearest of those that it includes.
    pub(super) fn included(&self, file: FileId) -> Vec<FileId> {
        let (mut found, mut next) = (vec![file], 0);
        while let Some(&from) = found.get(next).filter(|_| found.len() < MAX_USERS) {
            for step in &self.index.outline(from).steps {
                let What::Include(path) = &step.what else { continue };
                let new: Vec<_> =
                    self.index.resolve(from, path).into_iter().filter(|it| !found.contains(it)).collect();
                found.extend(new);
            }
            next += 1;
        }
        found
    }

    pub(super) fn defined_in_code(&mut self, files: &[FileId], name: &str) -> bool {
        files.iter().any(|&file| {
            let places = self.uses.places(self.index, file, name);
            let mut definitions = places.iter().filter(|(_, role)| *role == Role::Defines);
            definitions.any(|(at, _)| self.targets[Loong].reach_at(file, *at).possible())
        })
    }
}
