//! Reading Debian's control files, such as the `Packages` and `Sources` indexes.

/// The fields of one package.
#[derive(Debug, Clone, Copy)]
pub struct Stanza<'a>(&'a str);

pub fn stanzas(text: &str) -> impl Iterator<Item = Stanza<'_>> {
    text.split("\n\n").filter(|stanza| !stanza.trim().is_empty()).map(Stanza)
}

impl<'a> Stanza<'a> {
    /// A field's value, with the lines that continue it. A field that is absent is empty.
    pub fn field(self, name: &str) -> &'a str {
        let mut rest = self.0;
        loop {
            if let Some(value) = rest.strip_prefix(name).and_then(|rest| rest.strip_prefix(':')) {
                let mut breaks = value.match_indices('\n').map(|(at, _)| at);
                let end = breaks.find(|at| !value[at + 1..].starts_with([' ', '\t']));
                return value[..end.unwrap_or(value.len())].trim();
            }
            let Some((_, next)) = rest.split_once('\n') else { return "" };
            rest = next;
        }
    }

    /// The entries of a field such as `Depends`, which commas separate.
    pub fn list(self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.field(name).split(',').map(str::trim).filter(|entry| !entry.is_empty())
    }
}

/// The name in a relation such as `libc6:any (>= 2.38)`.
pub fn package_name(relation: &str) -> &str {
    relation.trim().split([' ', '\n', ':', '(']).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_has_its_continuation_lines_and_no_namesake() {
        let text =
            "Package-List:\n Package: x\nPackage: a\nDepends: b (>= 1),\n c:any,\nSize: 1\n\nPackage: d\n\n";
        let [a, d] = stanzas(text).collect::<Vec<_>>()[..] else { panic!() };
        assert_eq!(
            [a.field("Package"), a.field("Size"), d.field("Package"), d.field("Size")],
            ["a", "1", "d", ""]
        );
        assert_eq!(Vec::from_iter(a.list("Depends").map(package_name)), ["b", "c"]);
    }
}
