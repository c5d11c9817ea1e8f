//! The tokens of a shell script, and of Autoconf's macros among them.

use crate::{
    pattern::is_name,
    script::text::{closing, line_ends},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Word,
    Sign,
    /// `NAME(arguments)`.
    Macro,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub line: u32,
}

pub fn tokens(text: &str, mut line: u32, m4: bool) -> Vec<Token<'_>> {
    let (mut found, mut rest, mut document) = (Vec::new(), text, None::<String>);
    while let Some(first) = rest.chars().next() {
        let sign =
            ["&&", "||", ";;", ";", "|", "&", "(", ")", "\n"].into_iter().find(|sign| rest.starts_with(sign));
        let name = rest.split(|c| !is_name(c)).next().unwrap_or_default();
        let (class, length) = if first == '#' || (m4 && name == "dnl") {
            (None, rest.find('\n').unwrap_or(rest.len()))
        } else if rest.starts_with("\\\n") {
            (None, 2)
        } else if let Some(end) = document.take_if(|_| first == '\n') {
            let body = rest.split_inclusive('\n').take_while(|line| line.trim() != end);
            (Some(Class::Sign), rest.len().min(body.map(str::len).sum::<usize>() + end.len()))
        } else if let Some(sign) = sign {
            (Some(Class::Sign), sign.len())
        } else if first.is_whitespace() {
            (None, first.len_utf8())
        } else if m4
            && name.contains('_')
            && rest[name.len()..].starts_with('(')
            && !rest[name.len()..].starts_with("()")
        {
            (Some(Class::Macro), name.len() + macro_arguments(&rest[name.len()..]).1)
        } else {
            (Some(Class::Word), word(rest))
        };
        let length = (length..=rest.len()).find(|at| rest.is_char_boundary(*at)).unwrap_or(rest.len());
        let (piece, after) = rest.split_at(length);
        if class == Some(Class::Word)
            && let Some((_, end)) = piece
                .split_once("<<")
                .filter(|(before, end)| before.chars().all(is_name) && !end.starts_with('<'))
        {
            let end = Some(end.trim_start_matches('-'))
                .filter(|end| !end.is_empty())
                .or_else(|| after.split_whitespace().next());
            document = end.map(|end| end.replace(['"', '\'', '\\'], ""));
        }
        found.extend(class.map(|class| Token {
            class,
            text: if first == '\n' { "\n" } else { piece },
            line,
        }));
        line += line_ends(piece);
        rest = after;
    }
    found
}

/// The length of the word at the start.
fn word(text: &str) -> usize {
    let (bytes, mut at, mut quoted) = (text.as_bytes(), 0, false);
    while let Some(&byte) = bytes.get(at) {
        at += match byte {
            b'\\' => 2,
            b'"' => {
                quoted = !quoted;
                1
            }
            b'\'' if !quoted => memchr::memchr(byte, &bytes[at + 1..]).map_or(1, |end| end + 2),
            b'`' => memchr::memchr(byte, &bytes[at + 1..]).map_or(1, |end| end + 2),
            b'$' | b'=' if bytes.get(at + 1) == Some(&b'(') => closing(&text[at + 1..], *b"()") + 2,
            b'$' if bytes.get(at + 1) == Some(&b'{') => closing(&text[at + 1..], *b"{}") + 2,
            b'&' if text[..at].ends_with('>') => 1,
            b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' if !quoted => break,
            _ => 1,
        };
    }
    at.min(text.len())
}

/// From an opening bracket: each argument with its offset, and the length.
pub fn macro_arguments(text: &str) -> (Vec<(usize, &str)>, usize) {
    let (mut found, mut start, mut round, mut square) = (Vec::new(), 1, 0, 0);
    for (at, byte) in text.bytes().enumerate() {
        square += i32::from(byte == b'[') - i32::from(byte == b']');
        if square <= 0 {
            round += i32::from(byte == b'(') - i32::from(byte == b')');
            if round == 0 || (round == 1 && byte == b',') {
                found.push((start, &text[start..at]));
                start = at + 1;
            }
            if round == 0 {
                return (found, start);
            }
        }
    }
    (found, text.len())
}
