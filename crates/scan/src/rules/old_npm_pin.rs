use loongsmith_report::Rule;

use crate::{
    hit::{Hit, kinds},
    npm,
    pins::{self, Ecosystem, Pin},
    source::Source,
    tree::{Unread, language::Language},
};

pub const RULE: Rule = Rule {
    id: "old-npm-pin",
    summary: "An npm package from before its port to `loong64`.",
    docs: "
[The table](#dependencies-that-are-too-old) has the versions. They are read from the lock files of npm, Yarn and pnpm. A
requirement in `package.json` counts if no version that it allows is new enough.
",
};

kinds! {
    OLD: Error, "{} has no native code for loong64", "it stops with `Unsupported platform`, or cannot find its module",
        "update it, or name a later version under `overrides` in `package.json`";
}

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    let manifest = npm::Manifest::of(source)?;
    if manifest.is_none() && source.file.language != Language::NpmLock {
        return Ok(());
    }
    let mut names = Vec::from_iter(Pin::of(Ecosystem::Npm).map(|pin| pin.name));
    names.dedup();
    for name in names {
        let found = match &manifest {
            Some(manifest) => {
                Vec::from_iter(manifest.requirement(name).map(|text| (manifest.line(name), text)))
            }
            None => npm::locked(source, name),
        };
        for (line, text) in found {
            // To npm a bare version is exact.
            let is_exact = text.starts_with(|c: char| c.is_ascii_digit()) && text.matches('.').count() >= 2;
            let is_old = |pin: &Pin| match is_exact {
                true => {
                    pins::version(text).is_some_and(|version| pin.holds(&version))
                        && !text.contains(['|', 'x'])
                }
                false => text.parse().is_ok_and(|requirement| pin.holds_for(&requirement)),
            };
            let pin = Pin::find(source, Ecosystem::Npm, name, is_old);
            hits.extend(pin.map(|_| source.hit(&OLD, line, format!("{name} {text}"))));
        }
    }
    Ok(())
}
