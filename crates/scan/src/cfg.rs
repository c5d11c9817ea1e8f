//! Rust's `cfg` predicates.

use crate::{
    arch::{
        Arch::{self, Loong},
        Named,
    },
    c::lex::{Lexer, Syntax, Token},
    limit::Limit,
    truth::Truth,
};

pub const NESTING: Limit = Limit::new(64, "Rust conditions or modules that are nested more than {} deep");

/// Whether what stands in a `cfg(…)` holds for LoongArch.
pub fn holds(condition: &str) -> Truth {
    predicate(&Vec::from_iter(Lexer::new(condition.as_bytes(), Syntax::Rust).code()), Loong, 0)
}

pub fn predicate(tokens: &[Token], target: Arch, depth: usize) -> Truth {
    let parts = |inner: &'_ [Token]| {
        let mut open = 0;
        let splits = |token: &Token| {
            open += token.nesting();
            open == 0 && token.is(",")
        };
        inner
            .split(splits)
            .filter(|part| !part.is_empty())
            .map(|part| predicate(part, target, depth + 1))
            .collect::<Vec<_>>()
    };
    match tokens {
        _ if NESTING.stops(depth) => Truth::Maybe,
        [name, open, inner @ .., _] if open.is("(") => match name.text() {
            "any" => parts(inner).into_iter().max().unwrap_or(Truth::No),
            "all" => parts(inner).into_iter().min().unwrap_or(Truth::Yes),
            "not" => !parts(inner).into_iter().min().unwrap_or(Truth::Maybe),
            _ => Truth::Maybe,
        },
        [key, _, value] => match (key.text(), value.unquoted()) {
            ("target_arch", cpu) => (cpu == if target == Loong { "loongarch64" } else { "x86_64" }).into(),
            ("target_feature", feature) => Truth::from(Named::by(feature).has(target)).min(Truth::Maybe),
            (
                "target_os"
                | "target_family"
                | "target_endian"
                | "target_pointer_width"
                | "target_env"
                | "target_vendor",
                value,
            ) => ["linux", "unix", "little", "64", "gnu", "unknown"].contains(&value).into(),
            (_, value) => crate::arch::switch(value, target).unwrap_or(Truth::Maybe),
        },
        [name] => match name.text() {
            "unix" => Truth::Yes,
            "windows" | "doc" | "docsrs" | "miri" | "doctest" => Truth::No,
            name => crate::arch::switch(name, target).unwrap_or(Truth::Maybe),
        },
        _ => Truth::Maybe,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_predicate_is_judged_for_loongarch_linux() {
        assert_eq!(holds(r#"all(unix, not(target_arch = "x86_64"),)"#), Truth::Yes);
        assert_eq!(holds(r#"any(windows, target_pointer_width = "32")"#), Truth::No);
        assert_eq!(holds(r#"all(unix, feature = "extra")"#), Truth::Maybe);
    }
}
