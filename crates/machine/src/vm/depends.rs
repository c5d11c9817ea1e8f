//! What packages need on a system that is all loong64.
//!
//! The cache's apt cannot say: its own architecture is the host's, so it fills dependencies with host programs, and
//! finds no answer at all for a set such as `gcc` with `git`. Nothing is configured, so conflicts do not matter here.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    path::PathBuf,
};

use loongsmith_base::{Cache, Result, Sha256, files};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Package, check_package_name};

/// These packages and all that they depend on, as `NAME:ARCHITECTURE`.
pub(super) fn closure(cache: &Cache, names: &[&str]) -> Result<Vec<String>> {
    names.iter().try_for_each(|name| check_package_name(name)).map_err(Problem::new)?;
    let index = index(cache)?;
    let stamp = fs_err::metadata(&index).map(|file| (file.len(), file.modified().ok()))?;
    let key = Sha256::of(format!("closure {stamp:?} {names:?}"));
    let answer = cache.area("machines")?.join(format!("{}.json", key.short()));
    if let Some(known) = files::read_json(&answer) {
        return Ok(known);
    }
    let found = walk(&fs_err::read_to_string(index)?, names)?;
    files::write_json(&answer, &found)?;
    Ok(found)
}

/// Exactly these packages, named as [`closure`] names them.
pub(super) fn packages(
    cache: &Cache,
    names: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Vec<Package>> {
    let names: Vec<_> = names.into_iter().collect();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    Package::named(cache, &names.iter().map(AsRef::as_ref).collect::<Vec<_>>())
}

fn index(cache: &Cache) -> Result<PathBuf> {
    // Any question makes apt fetch the index.
    packages(cache, ["busybox-static:loong64"])?;
    let lists = cache.dir().join("debian/forky/lists");
    let mut files = fs_err::read_dir(&lists)?.flatten().map(|entry| entry.path());
    files.find(|file| file.to_string_lossy().ends_with("_binary-loong64_Packages")).ok_or_else(|| {
        Problem::new(format!("`{}` has no index of loong64 packages", lists.display()))
            .help("run `loongsmith clean --all`")
    })
}

/// The name in `libc6:any (>= 2.38)`.
fn name_in(relation: &str) -> &str {
    relation.trim().split([' ', ':', '(']).next().unwrap_or_default()
}

fn walk(index: &str, names: &[&str]) -> Result<Vec<String>> {
    let (mut needs, mut providers) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    let (mut architectures, mut package) = (HashMap::new(), "");
    for (field, value) in index.lines().filter_map(|line| line.split_once(": ")) {
        match field {
            "Package" => {
                package = value;
                needs.insert(package, Vec::new());
            }
            "Architecture" => drop(architectures.insert(package, value)),
            "Depends" | "Pre-Depends" => needs.entry(package).or_default().extend(value.split(',')),
            "Provides" => {
                value.split(',').for_each(|name| providers.entry(name_in(name)).or_default().push(package));
            }
            _ => {}
        }
    }
    let (mut chosen, mut open) = (BTreeSet::new(), names.iter().copied().collect::<VecDeque<_>>());
    while let Some(relation) = open.pop_front() {
        let stands_for = |name| match needs.contains_key(name) {
            true => vec![name],
            false => providers.get(name).cloned().unwrap_or_default(),
        };
        let candidates: Vec<_> = relation.split('|').map(name_in).flat_map(stands_for).collect();
        let Some(&first) = candidates.first() else {
            return Err(Problem::new(format!("Debian forky has no `{}` for loong64", relation.trim()))
                .help("check the names in the check's `packages`"));
        };
        if !candidates.iter().any(|name| chosen.contains(name)) {
            chosen.insert(first);
            open.extend(&needs[first]);
        }
    }
    Ok(chosen
        .into_iter()
        .map(|name| format!("{name}:{}", architectures.get(name).unwrap_or(&"all")))
        .collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn alternatives_and_virtual_packages_prefer_what_is_chosen() {
        let index = "Package: a\nArchitecture: loong64\nPre-Depends: awk\nDepends: gone | b:any (>= 1), c | mawk\n\nPackage: b\nDepends: a\n\n\
                     Package: c\n\nPackage: gawk\nProvides: awk\n\nPackage: mawk\nProvides: awk (= 1)\n";
        assert_eq!(super::walk(index, &["a", "mawk"]).unwrap(), ["a:loong64", "b:all", "mawk:all"]);
        assert_eq!(super::walk(index, &["a"]).unwrap(), ["a:loong64", "b:all", "c:all", "gawk:all"]);
        assert!(super::walk(index, &["gone"]).unwrap_err().message.contains("no `gone`"));
    }
}
