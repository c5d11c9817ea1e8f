use loongsmith_report::Rule;
use semver::Version;

use crate::{
    cargo::{self, Manifest},
    hit::{FaultKind, Hit, kinds},
    pins::{Ecosystem, Pin},
    source::Source,
    tree::{Unread, language::Language, path},
    truth::Truth,
};

pub const RULE: Rule = Rule {
    id: "old-rust-pin",
    summary: "A crate from before its port to LoongArch.",
    docs: "
[The table](#dependencies-that-are-too-old) has the versions. Its rows for musl count with such a `--system`, or if the tree's
settings name the target `loongarch64-unknown-linux-musl`.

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
    NO_MUSL: Error, "{} does not know LoongArch with musl", "it does not build for that target", HELP;
    INCOMPLETE: Warning, "{} knows LoongArch only in part", "crates that use it may not find the constants that they need", HELP;
}

pub fn kind(pin: &Pin) -> &'static FaultKind {
    match pin {
        _ if pin.is_incomplete => &INCOMPLETE,
        _ if pin.is_for_every_libc() => &OLD,
        _ => &NO_MUSL,
    }
}

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    match source.file.language {
        Language::CargoLock if !source.is_vendored() => check_lock(source, hits),
        Language::CargoManifest if !source.is_vendored() && !has_lock(source) => check_manifest(source, hits),
        _ => Ok(()),
    }
}

fn has_lock(manifest: &Source) -> bool {
    path::above(manifest.file.dir()).any(|dir| manifest.tree.find(&format!("{dir}Cargo.lock")).is_some())
}

fn check_lock(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    for locked in cargo::locked(source)? {
        if locked.is_published
            && let Some(pin) =
                Pin::find(source, Ecosystem::Rust, &locked.name, |pin| pin.holds(&locked.version))
        {
            // The fault of `nix` is in `ioctl`, a default feature since 0.24. It needs `memoffset` if it has its defaults.
            let may_lack_fault = locked.name == "nix"
                && locked.version >= Version::new(0, 24, 0)
                && !locked.dependencies.iter().any(|name| name.starts_with("memoffset"));
            let reach = if may_lack_fault { locked.reach.min(Truth::Maybe) } else { locked.reach };
            hits.push(kind(pin).at(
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
            && let Some(pin) =
                Pin::find(source, Ecosystem::Rust, &dependency.package, |pin| pin.holds_for(&requirement))
        {
            hits.push(kind(pin).at(
                source.id,
                *line,
                format!("{} {text}", dependency.package),
                dependency.reach,
            ));
        }
    }
    Ok(())
}
