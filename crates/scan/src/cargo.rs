//! `Cargo.lock`: which of its crates a default build for LoongArch compiles.
//!
//! The lock file has the crates of all systems, features and tests. The tree's manifests tell what their own dependencies
//! are for; below those, a crate is taken to be needed unless it is named for another system.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    arch::{Named, Target::Loong},
    pattern::{among, strings},
    rules::old_rust_pin,
    rust,
    tree::{FileId, Language, Plain, Tree},
    truth::Truth,
};

/// Crates that need `libc` only on other CPUs or systems.
const NEEDS_NONE_HERE: &str = "cpufeatures hermit-abi android_system_properties core-foundation mach mach2 fsevent-sys kqueue \
    kqueue-sys security-framework errno-dragonfly num_threads redox_termios redox_users libredox";

#[derive(Default)]
pub struct Locked<'a> {
    pub name: &'a str,
    pub version: &'a str,
    /// That of its name.
    pub line: u32,
    source: &'a str,
    /// Each is a name, with a version if there are several.
    dependencies: Vec<&'a str>,
    pub reach: Truth,
}

impl Locked<'_> {
    /// A crate from a folder or from git may be the mended one.
    pub fn is_published(&self) -> bool {
        self.source.starts_with("registry+")
    }

    /// Whether its faulty part is compiled. Of `nix` that is `ioctl`, a feature since 0.24; `memoffset` shows the defaults.
    pub fn is_whole(&self) -> bool {
        self.name != "nix"
            || old_rust_pin::numbers(self.version) < [0, 24, 0]
            || self.dependencies.iter().any(|name| name.starts_with("memoffset"))
    }
}

pub fn locked<'a>(tree: &Tree, file: FileId, lines: &[(u32, &'a str)]) -> Vec<Locked<'a>> {
    let mut crates = Vec::<Locked>::new();
    for &(number, line) in lines {
        let value = strings(line).next().unwrap_or_default();
        match (line.split([' ', '=']).next().unwrap_or_default(), crates.last_mut()) {
            ("[metadata]" | "[[patch.unused]]", _) => break,
            ("name", _) => crates.push(Locked { name: value, line: number, ..Locked::default() }),
            ("version", Some(last)) => last.version = value,
            ("source", Some(last)) => last.source = value,
            (key, Some(last)) if key == "dependencies" || key.starts_with('"') => {
                last.dependencies.extend(strings(line))
            }
            _ => {}
        }
    }
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    crates.iter().enumerate().for_each(|(index, it)| by_name.entry(it.name).or_default().push(index));
    let manifests = manifests(tree, tree.files[file].dir());
    let is_own = |it: &Locked| it.source.is_empty();
    // Without the tree's own crates there is nothing to start from.
    let all = !crates.iter().any(is_own);
    let mut open =
        Vec::from_iter((0..crates.len()).filter(|it| all || is_own(&crates[*it])).map(|it| (it, Truth::Yes)));
    while let Some((index, reach)) = open.pop() {
        if reach <= crates[index].reach {
            continue;
        }
        crates[index].reach = reach;
        let user = &crates[index];
        let manifest = manifests.iter().find(|manifest| is_own(user) && manifest.name == user.name);
        for dependency in user.dependencies.iter().filter(|_| !among(NEEDS_NONE_HERE, user.name)) {
            let mut words = dependency.split(' ');
            let (name, version) = (words.next().unwrap_or_default(), words.next());
            let needed = match manifest {
                Some(manifest) => manifest.needs(name),
                None => Truth::from(Named::by(name).suits(Loong) != Some(false)).max(Truth::Maybe),
            };
            let same = by_name.get(name).into_iter().flatten();
            let meant = same.filter(|it| version.is_none_or(|version| crates[**it].version == version));
            open.extend(meant.map(|it| (*it, reach.min(needed))));
        }
    }
    crates
}

fn manifests(tree: &Tree, dir: &str) -> Vec<Manifest> {
    let is_own = |id: &FileId| {
        let file = &tree.files[*id];
        file.language == Language::Plain(Plain::CargoManifest)
            && file.path.strip_prefix(dir).is_some_and(|rest| !rest.contains("vendor/"))
    };
    (0..tree.files.len()).filter(is_own).map(|id| Manifest::of(&tree.text(id))).collect()
}

#[derive(Default)]
struct Manifest {
    name: String,
    dependencies: Vec<Dependency>,
    /// The default features, and all that they switch on.
    enabled: FxHashSet<String>,
}

struct Dependency {
    table: String,
    key: String,
    /// Its keys and values, without blanks.
    settings: String,
}

impl Manifest {
    fn of(text: &str) -> Self {
        let (mut manifest, mut features) = (Self::default(), FxHashMap::<_, Vec<String>>::default());
        let (mut table, mut lines) =
            (String::new(), text.lines().map(|line| line.split('#').next().unwrap_or(line)));
        while let Some(line) = lines.next() {
            let mut line = line.replace([' ', '\t'], "");
            if line.starts_with('[') {
                table = line.trim_matches(['[', ']']).to_owned();
                if let Some((table, key)) = table.rsplit_once("dependencies.") {
                    manifest.add(table, key, "");
                }
                continue;
            }
            if line.matches('[').count() > line.matches(']').count() {
                line.extend(lines.by_ref().take_while(|more| !more.trim_start().starts_with(']')));
            }
            let Some((key, value)) = line.split_once('=') else { continue };
            match (&*table, manifest.dependencies.last_mut()) {
                ("package", _) if key == "name" => manifest.name = strings(value).collect(),
                ("features", _) => {
                    drop(features.insert(key.replace('"', ""), strings(value).map(str::to_owned).collect()))
                }
                (_, Some(last)) if table.contains("dependencies.") => last.settings += &line,
                _ if table.ends_with("dependencies") => {
                    manifest.add(&table, key.split('.').next().unwrap_or(key), value)
                }
                _ => {}
            }
        }
        let mut open = vec!["default".to_owned()];
        while let Some(feature) = open.pop() {
            // `name?/feature` does not switch `name` on.
            let name = feature.trim_start_matches("dep:").split('/').next().unwrap_or_default();
            open.extend(features.remove(name).into_iter().flatten());
            manifest.enabled.insert(name.to_owned());
        }
        manifest
    }

    fn add(&mut self, table: &str, key: &str, settings: &str) {
        let [table, key, settings] = [table, key, settings].map(str::to_owned);
        self.dependencies.push(Dependency { table, key, settings });
    }

    fn needs(&self, name: &str) -> Truth {
        let renamed = format!("package=\"{name}\"");
        let own = self.dependencies.iter().filter(|it| !it.table.starts_with("workspace"));
        let needs = own.filter(|it| it.key == name || it.settings.contains(&renamed)).map(|it| {
            let unwanted = it.settings.contains("optional=true") && !self.enabled.contains(&it.key);
            let for_tests = it.table.contains("dev-") || it.table.contains("dev_");
            applies(&it.table).min(if unwanted || for_tests { Truth::Maybe } else { Truth::Yes })
        });
        needs.max().unwrap_or(Truth::Yes)
    }
}

/// Whether a table of dependencies is for LoongArch.
pub fn applies(table: &str) -> Truth {
    match table.find("cfg(").zip(table.rfind(')')).and_then(|(start, end)| table.get(start + 4..end)) {
        Some(condition) => rust::holds(&condition.replace('\\', "")),
        None => Truth::from(Named::by(table).suits(Loong) != Some(false)),
    }
}
