//! Telling from a failed step's log that its source calls a function which the system's C library lacks.

use std::path::Path;

use loongsmith_target::{LibcSymbol, System};

use crate::log;

const MAX_SHOWN: usize = 5;

/// What GCC says before or after a name that nothing declares, and what the linker says.
const BEFORE: [&str; 2] = ["implicit declaration of function", "undefined reference to"];
const AFTER: [&str; 3] = [" was not declared in this scope", " has not been declared", " undeclared"];

fn name_in(line: &str) -> Option<&str> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let words = |text| str::split(text, move |c| !is_name(c)).filter(|word| !word.is_empty());
    let after = BEFORE.iter().find_map(|sign| words(line.split_once(sign)?.1).next());
    after.or_else(|| AFTER.iter().find_map(|sign| words(line.split_once(sign)?.0).next_back()))
}

/// A sentence for each such function.
pub fn find(log: &Path, system: System) -> Vec<String> {
    let mut found = Vec::new();
    for line in log::lines(log) {
        let lacking =
            name_in(&line).and_then(LibcSymbol::named).filter(|symbol| !symbol.can_be_called(system, None));
        if let Some(symbol) = lacking.filter(|symbol| !found.contains(symbol) && found.len() < MAX_SHOWN) {
            found.push(symbol);
        }
    }
    found.iter().map(|symbol| format!("the system {system} lacks a function: {symbol}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_found_in_each_tools_words() {
        for line in [
            "a.c:3:5: error: implicit declaration of function ‘strlcpy’; did you mean ‘strncpy’?",
            "a.cc:3:5: error: 'strlcpy' was not declared in this scope; did you mean 'strncpy'?",
            "a.cc:3:7: error: ‘::strlcpy’ has not been declared",
            "a.c:3:5: error: ‘strlcpy’ undeclared (first use in this function)",
            "a.c:(.text+0x10): undefined reference to `strlcpy'",
        ] {
            assert_eq!(name_in(line), Some("strlcpy"), "{line}");
        }
        assert_eq!(name_in("checking for strlcpy... no"), None);
    }
}
