//! `Cargo.toml` and `Cargo.lock`: which crates a default build for LoongArch compiles.
//!
//! The lock file has the crates of all systems, features and tests. The tree's manifests tell what their own dependencies
//! are for; below those, a crate is taken to be needed unless it is named for another system.

use loongsmith_base::text;
use rustc_hash::{FxHashMap, FxHashSet};
use semver::Version;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::{
    arch::{Arch, Named},
    cfg,
    hit::Lines,
    source::Source,
    tree::{Unread, language::Language},
    truth::Truth,
};

/// Crates that need `libc` only on other CPUs or systems.
#[rustfmt::skip]
const NEEDS_NONE_HERE: &[&str] = &[
    "cpufeatures", "hermit-abi", "android_system_properties", "core-foundation", "mach", "mach2", "fsevent-sys",
    "kqueue", "kqueue-sys", "security-framework", "errno-dragonfly", "num_threads", "redox_termios", "redox_users",
    "libredox",
];

const INVALID: Unread = Unread::Skipped("not a file that Cargo can read");

type Value<'a> = Spanned<DeValue<'a>>;

fn parse(bytes: &[u8]) -> Result<(Value<'_>, Lines<'_>), Unread> {
    let text = text::strict(bytes).map_err(|_| INVALID)?;
    let table = DeTable::parse(text).map_err(|_| INVALID)?;
    Ok((Spanned::new(table.span(), DeValue::Table(table.into_inner())), Lines::new(text.as_bytes())))
}

fn string<'v>(table: &'v Value, key: &str) -> Option<&'v str> {
    table.get_ref().get(key)?.get_ref().as_str()
}

fn entries<'v, 'a>(
    table: &'v Value<'a>,
    key: &str,
) -> impl Iterator<Item = (&'v str, &'v Value<'a>)> + use<'v, 'a> {
    let inner = table.get_ref().get(key).and_then(|inner| inner.get_ref().as_table());
    inner.into_iter().flatten().map(|(key, value)| (key.get_ref().as_ref(), value))
}

fn elements<'v, 'a>(array: Option<&'v Value<'a>>) -> &'v [Value<'a>] {
    array.and_then(|array| array.get_ref().as_array()).map_or(&[], |array| array)
}

fn strings<'v>(array: Option<&'v Value>) -> impl Iterator<Item = &'v str> {
    elements(array).iter().filter_map(|element| element.get_ref().as_str())
}

/// A package of a lock file.
pub struct Locked {
    pub name: String,
    pub name_line: u32,
    pub version: Version,
    pub version_line: u32,
    /// It is from a registry. One from a directory or from git may have been patched.
    pub is_published: bool,
    is_own: bool,
    /// Each is a name, with a version if there are several.
    pub dependencies: Vec<String>,
    pub reach: Truth,
}

impl Locked {
    fn of(package: &Value, lines: &mut Lines) -> Option<Self> {
        let mut line_of = |key| Some(lines.at(package.get_ref().get(key)?.span().start));
        let source = string(package, "source");
        Some(Self {
            name: string(package, "name")?.to_owned(),
            name_line: line_of("name")?,
            version: string(package, "version")?.parse().ok()?,
            version_line: line_of("version")?,
            is_published: source
                .is_some_and(|source| source.starts_with("registry+") || source.starts_with("sparse+")),
            is_own: source.is_none(),
            dependencies: strings(package.get_ref().get("dependencies")).map(str::to_owned).collect(),
            reach: Truth::No,
        })
    }
}

pub fn locked(lock: &Source) -> Result<Vec<Locked>, Unread> {
    let (top, mut lines) = parse(lock.bytes)?;
    // Before 2017 the tree's own crate had a table to itself.
    let packages = top.get_ref().get("root").into_iter().chain(elements(top.get_ref().get("package")));
    let mut crates =
        packages.map(|package| Locked::of(package, &mut lines)).collect::<Option<Vec<_>>>().ok_or(INVALID)?;
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for (index, locked) in crates.iter().enumerate() {
        by_name.entry(locked.name.clone()).or_default().push(index);
    }
    let manifests = manifests(lock);
    // Without the tree's own crates there is nothing to start from, so all count.
    let has_own = crates.iter().any(|locked| locked.is_own);
    let starts = (0..crates.len()).filter(|&index| crates[index].is_own || !has_own);
    let mut open: Vec<_> = starts.map(|index| (index, Truth::Yes)).collect();
    while let Some((index, reach)) = open.pop() {
        if reach <= crates[index].reach {
            continue;
        }
        crates[index].reach = reach;
        let user = &crates[index];
        if NEEDS_NONE_HERE.contains(&user.name.as_str()) {
            continue;
        }
        let manifest = manifests.iter().find(|manifest| user.is_own && manifest.name == user.name);
        for dependency in &user.dependencies {
            let mut words = dependency.split(' ');
            let (name, version) =
                (words.next().unwrap_or_default(), words.next().and_then(|it| Version::parse(it).ok()));
            let needed = match manifest {
                Some(manifest) => manifest.needs(name),
                None => applies(name).max(Truth::Maybe),
            };
            let same = by_name.get(name).into_iter().flatten();
            let meant =
                same.filter(|it| version.as_ref().is_none_or(|version| crates[**it].version == *version));
            open.extend(meant.map(|it| (*it, reach.min(needed))));
        }
    }
    Ok(crates)
}

/// A manifest that cannot be read is left out, so all of its dependencies count.
fn manifests(lock: &Source) -> Vec<Manifest> {
    let own = lock.tree.files.iter().enumerate().filter(|(_, file)| {
        file.language == Language::CargoManifest
            && file.path.strip_prefix(lock.file.dir()).is_some_and(|rest| !rest.contains("vendor/"))
    });
    own.filter_map(|(id, _)| Manifest::parse(&lock.tree.bytes(id)).ok()).collect()
}

pub struct Manifest {
    name: String,
    pub dependencies: Vec<Dependency>,
}

pub struct Dependency {
    /// The crate's own name, whatever the manifest calls it.
    pub package: String,
    /// With its line.
    pub requirement: Option<(String, u32)>,
    /// Whether a default build for LoongArch compiles it.
    pub reach: Truth,
    /// It is in `[workspace.dependencies]`, for the members to refer to.
    is_shared: bool,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self, Unread> {
        let (top, mut lines) = parse(bytes)?;
        let enabled = default_features(&top);
        let mut scopes = vec![(&top, Truth::Yes, false)];
        scopes.extend(top.get_ref().get("workspace").map(|workspace| (workspace, Truth::Yes, true)));
        scopes.extend(entries(&top, "target").map(|(target, scope)| (scope, applies(target), false)));
        let mut dependencies = Vec::new();
        for (scope, applies, is_shared) in scopes {
            for table in [
                "dependencies",
                "build-dependencies",
                "build_dependencies",
                "dev-dependencies",
                "dev_dependencies",
            ] {
                for (key, value) in entries(scope, table) {
                    let is_optional =
                        value.get_ref().get("optional").and_then(|it| it.get_ref().as_bool()) == Some(true);
                    let is_extra = table.starts_with("dev") || (is_optional && !enabled.contains(key));
                    let version = value.get_ref().get("version").unwrap_or(value);
                    dependencies.push(Dependency {
                        package: string(value, "package").unwrap_or(key).to_owned(),
                        requirement: version
                            .get_ref()
                            .as_str()
                            .map(|text| (text.to_owned(), lines.at(version.span().start))),
                        reach: if is_extra { applies.min(Truth::Maybe) } else { applies },
                        is_shared,
                    });
                }
            }
        }
        let name = top.get_ref().get("package").and_then(|package| string(package, "name"));
        Ok(Self { name: name.unwrap_or_default().to_owned(), dependencies })
    }

    fn needs(&self, package: &str) -> Truth {
        let named = self.dependencies.iter().filter(|it| !it.is_shared && it.package == package);
        named.map(|dependency| dependency.reach).max().unwrap_or(Truth::Yes)
    }
}

/// The default features, and all that they switch on.
fn default_features<'v>(manifest: &'v Value) -> FxHashSet<&'v str> {
    let mut features: FxHashMap<_, _> = entries(manifest, "features").collect();
    let (mut enabled, mut open) = (FxHashSet::default(), vec!["default"]);
    while let Some(feature) = open.pop() {
        // `name?/feature` does not switch `name` on.
        let name = feature.trim_start_matches("dep:").split('/').next().unwrap_or_default();
        open.extend(strings(features.remove(name)));
        enabled.insert(name);
    }
    enabled
}

/// Whether a `cfg(…)`, a triple or a crate's name allows LoongArch.
fn applies(target: &str) -> Truth {
    match target.trim().strip_prefix("cfg(").and_then(|rest| rest.strip_suffix(')')) {
        Some(condition) => cfg::holds(condition),
        None => Truth::from(Named::by(target).suits(Arch::Loong) != Some(false)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_dependency_is_read_with_its_line() {
        for (text, line, reach) in [
            ("[dependencies]\nnix = '0.20'", 2, Truth::Yes),
            ("[dependencies]\r\n\"nix\".version = '0.20' # old", 2, Truth::Yes),
            ("dependencies = { x = { package = 'nix', version = '0.20' } }", 1, Truth::Yes),
            ("[dependencies.nix]\noptional = true\nversion = '0.20'", 3, Truth::Maybe),
            (
                "features.default = ['nix/fs']\ndependencies.nix = { version = '0.20', optional = true }",
                2,
                Truth::Yes,
            ),
            ("[target.'cfg(windows)'.build-dependencies]\nnix = '0.20'", 2, Truth::No),
        ] {
            let [found] = &Manifest::parse(text.as_bytes()).unwrap().dependencies[..] else {
                panic!("{text}")
            };
            assert_eq!(
                (&*found.package, &found.requirement, found.reach),
                ("nix", &Some(("0.20".into(), line)), reach),
                "{text}"
            );
        }
        assert!(Manifest::parse(b"[dependencies\nnix = '0.20'").is_err());
    }
}
