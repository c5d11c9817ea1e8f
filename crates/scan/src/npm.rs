//! `package.json`, and the lock files of npm, Yarn and pnpm.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::{
    hit::Lines,
    source::Source,
    tree::{Unread, language::Language},
};

pub struct Manifest<'a> {
    text: &'a str,
    pub json: Value,
}

impl<'a> Manifest<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Unread> {
        let json = serde_json::from_str(text).map_err(|_| Unread::Skipped("not a file that npm can read"))?;
        Ok(Self { text, json })
    }

    /// Nothing for a file of another kind.
    pub fn of(source: &'a Source) -> Result<Option<Self>, Unread> {
        (source.file.language == Language::NpmManifest).then(|| Self::parse(source.text())).transpose()
    }

    /// Of the first key of that name.
    pub fn line(&self, key: &str) -> u32 {
        Lines::new(self.text.as_bytes()).at(self.text.find(&format!("\"{key}\"")).unwrap_or(0))
    }

    /// The commands that `npm install` runs, each with its line.
    pub fn install_scripts(&self) -> impl Iterator<Item = (u32, &str)> {
        let script = |key| Some((self.line(key), self.json["scripts"][key].as_str()?));
        ["preinstall", "install", "postinstall"].into_iter().filter_map(script)
    }

    pub fn requirement(&self, name: &str) -> Option<&str> {
        ["dependencies", "devDependencies", "optionalDependencies"]
            .iter()
            .find_map(|key| self.json[key][name].as_str())
    }
}

/// The line and the version of each copy of a package that a lock file pins.
pub fn locked<'a>(source: &'a Source, name: &str) -> Vec<(u32, &'a str)> {
    let (mut found, mut is_its_entry) = (Vec::new(), false);
    for (number, line) in source.lines("#") {
        let key = line.trim_start_matches(['"', '\'', '/']).trim_end_matches([':', '{', '}', ' ', '"', '\'']);
        let rest = key.rsplit("node_modules/").next().and_then(|key| key.strip_prefix(name));
        if let Some(version) = line.trim_start_matches('"').strip_prefix("version").filter(|_| is_its_entry) {
            found.push((number, version.trim_matches([':', ' ', '"', ','])));
            is_its_entry = false;
        } else if line.ends_with([':', '{']) {
            // pnpm has the version in the key, and the others on a line below it.
            match rest.filter(|rest| rest.is_empty() || rest.starts_with(['@', '/'])) {
                Some(rest) if source.file.name().starts_with("pnpm") => {
                    found.extend(rest.get(1..).map(|it| (number, it)))
                }
                rest => is_its_entry = rest.is_some(),
            }
        }
    }
    found
}

/// Native code comes in one package for each platform, such as `@scope/core-linux-x64-gnu`.
#[derive(Default)]
pub struct Family<'a> {
    pub line: u32,
    /// What follows `linux-` in each name.
    pub platforms: Vec<&'a str>,
}

/// By what stands before `linux-`.
pub fn families<'a>(source: &'a Source) -> BTreeMap<&'a str, Family<'a>> {
    let mut families = FxHashMap::<_, Family>::default();
    for (number, line) in
        source.lines("#").filter(|(_, line)| line.contains("linux-") && !line.contains("://"))
    {
        for word in line.split(['"', '\'', ' ', ':']) {
            let name = word.rsplit("node_modules/").next().unwrap_or(word).trim_start_matches('/');
            let Some((family, rest)) = name.split_once("linux-").filter(|(family, _)| !family.is_empty())
            else {
                continue;
            };
            let family =
                families.entry(family).or_insert_with(|| Family { line: number, platforms: Vec::new() });
            family.platforms.extend(rest.split(['@', '/']).next());
        }
    }
    families.into_iter().collect()
}
