use loongsmith_report::Rule;
use semver::{Op, Version, VersionReq};

use crate::{
    cargo::{self, Manifest},
    hit::{FaultKind, Hit, kinds},
    source::Source,
    tree::{Unread, language::Language},
    truth::Truth,
};

pub const RULE: Rule = Rule {
    id: "old-rust-pin",
    summary: "A crate from before its port to LoongArch.",
    docs: "
| Crate | First version that knows LoongArch |
|---|---|
| `libc` | 0.2.125; a warning below 0.2.144, while its constants were incomplete |
| `linux-raw-sys` | 0.3.2 |
| `nix` | 0.27 |
| `ring` | 0.17 |
| `target-lexicon` | 0.12.7 |

Versions are read from `Cargo.lock`. Without one, a requirement in `Cargo.toml` counts if no version that it allows is new
enough. Crates that the tree vendors are judged by the tree's own lock file. It is a warning if only tests or a feature
that is off need the crate, and for a `nix` from 0.24 on that is used without its default features. A file that Cargo
would refuse is listed as not checked.
",
};

pub const HELP: &str =
    "run `cargo update` for it; if that is not enough, update what `cargo tree --invert` shows to need it";

kinds! {
    OLD: Error, "{} does not know LoongArch", "it does not build", HELP;
    INCOMPLETE: Warning, "{} knows LoongArch only in part", "crates that use it may not find the constants that they need", HELP;
}

/// Each crate with the first version that does not have the fault.
pub static FLOORS: [(&str, Version, &FaultKind); 6] = [
    ("libc", Version::new(0, 2, 125), &OLD),
    ("libc", Version::new(0, 2, 144), &INCOMPLETE),
    ("linux-raw-sys", Version::new(0, 3, 2), &OLD),
    ("nix", Version::new(0, 27, 0), &OLD),
    ("ring", Version::new(0, 17, 0), &OLD),
    ("target-lexicon", Version::new(0, 12, 7), &OLD),
];

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    match source.file.language {
        Language::CargoLock if !source.is_vendored() => check_lock(source, hits),
        Language::CargoManifest if !source.is_vendored() && !has_lock(source) => check_manifest(source, hits),
        _ => Ok(()),
    }
}

fn has_lock(manifest: &Source) -> bool {
    let dir = manifest.file.dir();
    let mut above = dir.match_indices('/').map(|(at, _)| &dir[..=at]).chain([""]);
    above.any(|dir| manifest.tree.find(&format!("{dir}Cargo.lock")).is_some())
}

fn fault(name: &str, is_below: impl Fn(&Version) -> bool) -> Option<&'static FaultKind> {
    FLOORS.iter().find(|(known, floor, _)| *known == name && is_below(floor)).map(|(.., kind)| *kind)
}

fn check_lock(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    for locked in cargo::locked(source)? {
        if locked.is_published
            && let Some(kind) = fault(&locked.name, |floor| locked.version < *floor)
        {
            // The fault of `nix` is in `ioctl`, a default feature since 0.24. It needs `memoffset` if it has its defaults.
            let may_lack_fault = locked.name == "nix"
                && locked.version >= Version::new(0, 24, 0)
                && !locked.dependencies.iter().any(|name| name.starts_with("memoffset"));
            let reach = if may_lack_fault { locked.reach.min(Truth::Maybe) } else { locked.reach };
            hits.push(kind.at(
                source.id,
                locked.version_line,
                format!("{} {}", locked.name, locked.version),
                reach,
            ));
        }
    }
    Ok(())
}

fn check_manifest(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    for dependency in Manifest::parse(source.bytes)?.dependencies {
        if let Some((text, line)) = &dependency.requirement
            && let Ok(requirement) = text.parse()
            && let Some(kind) = fault(&dependency.package, |floor| allows_only_below(&requirement, floor))
        {
            hits.push(kind.at(source.id, *line, format!("{} {text}", dependency.package), dependency.reach));
        }
    }
    Ok(())
}

fn allows_only_below(requirement: &VersionReq, floor: &Version) -> bool {
    requirement.comparators.iter().any(|bound| match bound.op {
        Op::Greater | Op::GreaterEq => false,
        Op::Less => !bound.matches(floor),
        _ => {
            !bound.matches(floor)
                && Version::new(bound.major, bound.minor.unwrap_or(0), bound.patch.unwrap_or(0)) < *floor
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_requirement_is_old_if_it_allows_nothing_from_the_floor_on() {
        let is_old = |text: &str| allows_only_below(&text.parse().unwrap(), &Version::new(0, 2, 125));
        for text in ["0.1", "=0.2.124", "~0.1.5", "0.1.*", ">=0.2.1, <0.2.125", "<=0.2.100"] {
            assert!(is_old(text), "{text}");
        }
        for text in ["0.2", "0", "*", "=0.2", "0.2.126", "1", ">0.2", ">=0.1", "<0.3"] {
            assert!(!is_old(text), "{text}");
        }
    }
}
