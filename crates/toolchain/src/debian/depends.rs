//! What packages need on a system that is all loong64.
//!
//! The cache's apt cannot say: its own architecture is the host's, so it fills dependencies with host programs, and
//! finds no answer at all for a set such as `gcc` with `git`. Nothing is configured, so conflicts do not matter here.

use std::collections::{BTreeMap, HashMap, VecDeque};

use crate::debian::control::{self, package_name};

/// These packages and all that they depend on, as `NAME:ARCHITECTURE`. The error is a relation that nothing satisfies.
pub(super) fn closure<'a>(index: &'a str, names: &[&'a str]) -> Result<Vec<String>, &'a str> {
    let (mut packages, mut providers) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    for stanza in control::stanzas(index) {
        let name = stanza.field("Package");
        packages.insert(name, stanza);
        for provided in stanza.list("Provides") {
            providers.entry(package_name(provided)).or_default().push(name);
        }
    }
    let (mut chosen, mut pending) = (BTreeMap::new(), VecDeque::from_iter(names.iter().copied()));
    while let Some(relation) = pending.pop_front() {
        let mut candidates = Vec::new();
        for name in relation.split('|').map(package_name) {
            if packages.contains_key(name) {
                candidates.push(name);
            } else if let Some(providers) = providers.get(name) {
                candidates.extend(providers);
            }
        }
        let first = *candidates.first().ok_or(relation)?;
        if !candidates.iter().any(|name| chosen.contains_key(name)) {
            let stanza = packages[first];
            chosen.insert(first, stanza.field("Architecture"));
            pending.extend(stanza.list("Depends").chain(stanza.list("Pre-Depends")));
        }
    }
    Ok(chosen.into_iter().map(|(name, architecture)| format!("{name}:{architecture}")).collect())
}

#[cfg(test)]
mod tests {
    use super::closure;

    #[test]
    fn alternatives_and_virtual_packages_prefer_what_is_chosen() {
        let stanzas = [
            "a\nArchitecture: loong64\nPre-Depends: awk\nDepends: gone | b:any (>= 1), c | mawk",
            "b\nDepends: a",
            "c",
            "gawk\nProvides: awk",
            "mawk\nProvides: awk (= 1)",
        ];
        let index = stanzas.map(|fields| format!("Package: {fields}\nArchitecture: all\n\n")).concat();
        assert_eq!(closure(&index, &["a", "mawk"]).unwrap(), ["a:loong64", "b:all", "mawk:all"]);
        assert_eq!(closure(&index, &["a"]).unwrap(), ["a:loong64", "b:all", "c:all", "gawk:all"]);
        assert_eq!(closure(&index, &["gone"]), Err("gone"));
    }
}
