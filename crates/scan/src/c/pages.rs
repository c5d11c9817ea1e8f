//! 4096 where it stands for the size of a page.

use crate::{
    c::lex::{Class, Lexer, Syntax, Token},
    hit::FaultKind,
    rules::page_size,
};

/// How far back the start of a statement is looked for, in tokens.
const MAX_LOOK_BACK: usize = 60;

/// Kind, offset and subject; and the name that must be used in code that maps memory, if this file does not itself.
type Spot<'a> = (&'static FaultKind, usize, &'a str, Option<&'a str>);

pub fn spots(text: &[u8], maps_memory: bool) -> Vec<Spot<'_>> {
    let speaks_of_pages =
        ["PAGE", "Page", "page"].iter().any(|word| memchr::memmem::find(text, word.as_bytes()).is_some());
    if !maps_memory && !speaks_of_pages {
        return Vec::new();
    }
    let (mut spots, mut statement, mut directive) = (Vec::new(), Vec::new(), false);
    for token in Lexer::new(text, Syntax::C) {
        match (token.class, token.bytes) {
            (Class::LineEnd, _) if !directive => {}
            (Class::LineEnd, _) | (_, b";" | b"{" | b"}" | b"#") => {
                directive = token.is("#") || (directive && token.class != Class::LineEnd);
                spots.extend((0..statement.len()).filter_map(|index| spot(&statement, index, maps_memory)));
                statement.clear();
            }
            _ => statement.push(token),
        }
    }
    spots
}

fn spot<'a>(statement: &[Token<'a>], index: usize, maps_memory: bool) -> Option<Spot<'a>> {
    let token = statement[index];
    let (value, before) = match (token.number()?, &statement[index.saturating_sub(MAX_LOOK_BACK)..index]) {
        (1024, [before @ .., four, times]) if four.number() == Some(4) && times.is("*") => (4096, before),
        (12, [before @ .., one, a, b]) if one.number() == Some(1) && a.is("<") && b.is("<") => (4096, before),
        (value @ (12 | 4095 | 4096), before) => (value, before),
        _ => return None,
    };
    let after = statement.get(index + 1);
    if after.is_some_and(|next| next.is("*") || next.is("<"))
        || before.last().is_some_and(|last| last.is("*"))
    {
        return None;
    }
    let mut earlier =
        before.iter().rev().filter(|token| !["(", ")", "=", "~", ":", "return"].contains(&token.text()));
    let compares = matches!(before, [.., a, b] if b.is("=") && ["=", "!", "<", ">"].contains(&a.text()));
    if let Some(name) = earlier.next().and_then(Token::word)
        && !compares
        && page_size::values_of(name).contains(&value)
    {
        return Some((&page_size::FIXED, token.at, name, (!maps_memory).then_some(name)));
    }
    if value == 12 {
        return None;
    }
    let masks = before.iter().rev().find(|token| !token.is("(")).is_some_and(|sign| sign.is("~"));
    let (kind, subject) = match (maps_memory, call(before)) {
        (true, _) if masks => (&page_size::FIXED, token.text()),
        // A length is rounded up by the kernel.
        (_, Some((name, argument))) if page_size::maps_memory(name) && argument != 1 => {
            (&page_size::FIXED, name)
        }
        (true, Some((name, 1..))) if aligns(name) => (&page_size::FIXED, name),
        (false, Some((name, 1..))) if aligns(name) => (&page_size::PERHAPS, name),
        (true, Some((name, _))) if name.eq_ignore_ascii_case("max") => (&page_size::PERHAPS, name),
        _ => return None,
    };
    Some((kind, token.at, subject, None))
}

fn aligns(function: &str) -> bool {
    let lower = function.to_ascii_lowercase();
    ["align", "round", "multiple"].iter().any(|word| lower.contains(word))
}

/// The innermost call that is still open, and the number of its present argument.
fn call<'a>(before: &[Token<'a>]) -> Option<(&'a str, usize)> {
    let (mut depth, mut argument) = (0, 0);
    for pair in before.windows(2).rev() {
        depth -= pair[1].nesting();
        argument += usize::from(depth == 0 && pair[1].is(","));
        if depth < 0 {
            match pair[0].word() {
                Some(name) if pair[1].is("(") => return Some((name, argument)),
                _ => (depth, argument) = (0, 0),
            }
        }
    }
    None
}
