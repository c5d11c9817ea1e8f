//! Regular expressions and shell patterns, over ASCII.

use regex_automata::{meta::Regex, util::syntax};

use crate::limit::Limit;

const REGEX_BYTES: Limit = Limit::new(1 << 20, "a regular expression that takes more than {} bytes");

/// Nothing if the expression is malformed or very large.
pub fn regex(expression: &str) -> Option<Regex> {
    Regex::builder()
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .configure(Regex::config().utf8_empty(false).nfa_size_limit(Some(REGEX_BYTES.most)))
        .build(expression)
        .inspect_err(|error| {
            if error.size_limit().is_some() {
                REGEX_BYTES.note()
            }
        })
        .ok()
}

/// A pattern with `*`, `?` and `[…]`, which must cover the whole text.
pub fn glob_matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.as_bytes(), text.as_bytes());
    let mut retry = None;
    loop {
        let next = match (pattern, text.first()) {
            ([b'*', rest @ ..], _) => {
                (retry, pattern) = (Some((rest, text)), rest);
                continue;
            }
            ([], None) => return true,
            ([b'[', rest @ ..], Some(byte)) if rest.contains(&b']') => {
                let (set, rest) = rest.split_at(memchr::memchr(b']', rest).unwrap_or_default());
                let within = set.contains(byte)
                    || set.windows(3).any(|range| range[1] == b'-' && (range[0]..=range[2]).contains(byte));
                (within != matches!(set, [b'!' | b'^', ..])).then(|| &rest[1..])
            }
            ([wanted, rest @ ..], Some(byte)) => (*wanted == b'?' || wanted == byte).then_some(rest),
            _ => None,
        };
        match (next, retry) {
            (Some(rest), _) => (pattern, text) = (rest, &text[1..]),
            (None, Some((after_star, [_, rest @ ..]))) => {
                (retry, pattern, text) = (Some((after_star, rest)), after_star, rest);
            }
            (None, _) => return false,
        }
    }
}

/// What stands between quotation marks of either kind.
pub fn strings(text: &str) -> impl Iterator<Item = &str> {
    text.split(['"', '\'']).skip(1).step_by(2)
}

pub fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_pattern_covers_the_whole_text() {
        assert!(
            glob_matches("i[3-6]86-*", "i586-pc")
                && glob_matches("*64", "x64_64")
                && glob_matches("[!a]?", "bc")
        );
        assert!(
            !glob_matches("i[3-6]86", "i786")
                && !glob_matches("arm", "arm64")
                && !glob_matches("[!a]?", "ac")
        );
    }
}
