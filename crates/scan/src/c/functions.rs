//! Where the bodies of a file's functions are.

use std::{ops::Range, rc::Rc};

use crate::c::lex::{Token, closing};

/// How far before a function's body its name is looked for.
const MAX_HEAD_TOKENS: usize = 200;

pub struct Function {
    /// The bytes of its parameters and its body.
    pub bytes: Range<usize>,
    pub name: Rc<str>,
    /// Code is made for it only where it is used.
    pub inline: bool,
    /// Other sources can call it.
    pub exported: bool,
    /// It is written inside its class.
    pub member: bool,
}

/// In order. `code` has no directives, so branches with unequal braces can hide the functions after them.
pub fn functions(code: &[Token]) -> Vec<Function> {
    let (mut found, mut start, mut at, mut class_end) = (Vec::new(), 0, 0, 0);
    while let Some(token) = code.get(at) {
        if token.is("{") {
            let head = &code[start.max(at.saturating_sub(MAX_HEAD_TOKENS))..at];
            let last =
                head.iter().rev().find(|token| !["const", "noexcept", "override"].contains(&token.text()));
            if let Some(name) = name(head)
                && last.is_some_and(|token| token.is(")"))
            {
                at = closing(code, at) - 1;
                let has = |words: &[&str]| head[..name].iter().any(|token| words.contains(&token.text()));
                let inline =
                    head[..name].iter().any(|token| token.text().to_ascii_lowercase().contains("inline"));
                let member = at < class_end;
                found.push(Function {
                    bytes: head[name + 1].at..code[at].at,
                    name: head[name].text().into(),
                    inline: inline || member || has(&["template"]),
                    exported: !inline && !member && !has(&["static", "template", ":"]),
                    member,
                });
            } else if at >= class_end && head.iter().any(|token| ["class", "struct"].contains(&token.text()))
            {
                class_end = closing(code, at);
            }
        }
        at += 1;
        if [";", "{", "}"].contains(&token.text()) {
            start = at;
        }
    }
    found
}

/// The index of the word before the last brackets.
fn name(head: &[Token]) -> Option<usize> {
    let mut depth = 0;
    let open = head.iter().rposition(|token| {
        depth += token.nesting();
        depth == 0 && token.is("(")
    })?;
    open.checked_sub(1).filter(|name| head[*name].word().is_some())
}

pub fn around(functions: &[Function], at: usize) -> Option<&Function> {
    functions.get(functions.partition_point(|it| it.bytes.end < at)).filter(|it| it.bytes.contains(&at))
}
