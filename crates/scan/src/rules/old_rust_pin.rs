use loongsmith_report::Rule;

use crate::hit::Kind;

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
that is off need the crate, and for a `nix` from 0.24 on that is used without its default features.
",
};

pub const CURE: &str =
    "run `cargo update` for it; if that is not enough, update what `cargo tree --invert` shows to need it";

super::kinds! {
    OLD: Error, "{} does not know LoongArch", "it does not build", CURE;
    INCOMPLETE: Warning, "{} knows LoongArch only in part", "crates that use it may not find the constants that they need", CURE;
}

pub static FLOORS: [(&str, [u64; 3], &Kind); 6] = [
    ("libc", [0, 2, 125], &OLD),
    ("libc", [0, 2, 144], &INCOMPLETE),
    ("linux-raw-sys", [0, 3, 2], &OLD),
    ("nix", [0, 27, 0], &OLD),
    ("ring", [0, 17, 0], &OLD),
    ("target-lexicon", [0, 12, 7], &OLD),
];

pub fn numbers(version: &str) -> [u64; 3] {
    let mut parts = version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok());
    [(); 3].map(|()| parts.next().unwrap_or_default())
}

pub fn kind(name: &str, version: [u64; 3]) -> Option<&'static Kind> {
    FLOORS.iter().find(|(known, floor, _)| *known == name && version < *floor).map(|(.., kind)| *kind)
}
