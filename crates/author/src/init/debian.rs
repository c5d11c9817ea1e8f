//! `init debian:NAME`: the authors' archive, by the checksum in Debian's signed index.

use std::{cell::OnceCell, collections::BTreeMap, path::Path};

use loongsmith_base::{Cache, Result, Sha256};
use loongsmith_report::{Problem, listed};
use loongsmith_toolchain::{control, debian_sources, fetch_debian_source};

use serde::Deserialize;

use super::{origin::Origin, project::Project, suite::Suite, text::quoted};

/// `debian.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    archives: BTreeMap<String, String>,
    shared: BTreeMap<String, String>,
    system: BTreeMap<String, Vec<String>>,
    sources: BTreeMap<String, Known>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Known {
    /// Libraries that Debian builds it with, and that its authors' build does not need.
    without: Vec<String>,
    args: Vec<String>,
    suite: Option<String>,
    suite_packages: Vec<String>,
}

fn table() -> Table {
    toml::from_str(include_str!("debian.toml")).expect("it is valid")
}

/// Debian's index of source packages, which is fetched when it is first needed.
#[derive(Default)]
pub struct Sources(OnceCell<Result<String>>);

/// Whether the source has a directory or a header with the library's name.
fn is_bundled(project: &Project, package: &str) -> bool {
    let stem = package.trim_end_matches("-dev").trim_start_matches("lib");
    let names = [stem, stem.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c))];
    project.files().any(|path| {
        let is_its = |part: &str| names.contains(&part.trim_start_matches("lib"));
        let is_c = path.extension().is_some_and(|end| end == "h");
        is_c && path.with_extension("").iter().filter_map(|part| part.to_str()).any(is_its)
    })
}

/// Of all that Debian's packaging asks for, the tools that the authors' own build may run.
const TOOLS: [&str; 10] = [
    "autoconf-archive",
    "autopoint",
    "bison",
    "flex",
    "gettext",
    "gperf",
    "help2man",
    "python3",
    "re2c",
    "texinfo",
];

/// The toolchain's package for one entry of `Build-Depends`.
fn package(entry: &str) -> Option<String> {
    let first = entry.split('|').next()?.trim();
    let name = control::package_name(first);
    let architectures = first.split_once('[').and_then(|(_, rest)| rest.split(']').next());
    let is_ours = architectures.is_none_or(|list| {
        let names_us = ["linux-any", "loong64"].iter().any(|ours| list.contains(ours));
        names_us != list.contains('!')
    });
    let is_library =
        name.ends_with("-dev") && (name.starts_with("lib") || ["zlib1g-dev", "uuid-dev"].contains(&name));
    if !is_ours || first.contains("nocheck") || first.contains("<pkg.") || name.starts_with("librust-") {
        None
    } else if is_library && !first.contains(":native") && !name.starts_with("libpython") {
        Some(format!("{name}:loong64"))
    } else {
        TOOLS.contains(&name).then(|| name.to_owned())
    }
}

pub fn origin(cache: &Cache, sources: &Sources, wanted: &str, scratch: &Path) -> Result<Origin> {
    let index = sources.0.get_or_init(|| debian_sources(cache)).as_ref().map_err(Problem::clone)?;
    let by = |key, wanted: &str| {
        let current = control::stanzas(index).filter(|stanza| stanza.field("Extra-Source-Only") != "yes");
        current.filter(|stanza| stanza.list(key).any(|name| name == wanted)).last()
    };
    let stanza = by("Package", wanted).or_else(|| by("Binary", wanted)).ok_or_else(|| {
        Problem::new(format!("Debian has no package `{wanted}`"))
            .help("look for its name with `apt-cache search`")
    })?;
    let name = stanza.field("Package").to_owned();
    let rows = stanza.field("Checksums-Sha256").lines().map(str::trim);
    let files = rows.filter_map(|row| Some((row.split(' ').next()?, row.rsplit(' ').next()?)));
    let (parts, whole): (Vec<_>, Vec<_>) = files
        .filter(|(_, file)| super::origin::stem(file).is_some_and(|stem| !stem.ends_with(".debian")))
        .partition(|(_, file)| file.contains(".orig-"));
    let Some((checksum, file)) = whole.first() else {
        return Err(
            Problem::new(format!("Debian's `{name}` has no source archive")).help("give the authors' URL")
        );
    };
    let source_table = |checksum: &str, file: &str| {
        format!(
            "[[source]]\ndebian = {}\nfile = {}\nsha256 = {}\n",
            quoted(&name),
            quoted(file),
            quoted(checksum)
        )
    };
    let sha256 = Sha256::try_from((*checksum).to_owned()).map_err(Problem::new)?;
    let fetched = fetch_debian_source(cache, &name, file, &sha256).map_err(|problem| {
        problem.help("your mirror may lack sources: set `LOONGSMITH_DEBIAN_MIRROR`, or give the authors' URL")
    })?;
    let mut origin = Origin::unpacked(&fetched, file, scratch)?;
    origin.tables = source_table(checksum, file);
    for (checksum, file) in parts {
        let directory =
            file.split(".orig-").nth(1).and_then(|rest| rest.split(".tar").next()).unwrap_or_default();
        origin.tables += &format!("\n{}into = {}\n", source_table(checksum, file), quoted(directory));
    }
    let version = file.split_once('_').and_then(|(_, rest)| super::origin::stem(rest));
    origin.version = version.map(|version| version.trim_end_matches(".orig").to_owned());
    let entries = stanza.list("Build-Depends").chain(stanza.list("Build-Depends-Arch"));
    let (mut table, mut left_out) = (table(), Vec::new());
    let known = table.sources.remove(&name).unwrap_or_default();
    for package in entries.filter_map(package) {
        let Some(library) = package.strip_suffix(":loong64") else {
            origin.packages.push(package);
            continue;
        };
        let is_wanted = !table.system.values().flatten().chain(&known.without).any(|name| name == library);
        let shipped = |ports: &BTreeMap<String, String>| Some(format!("shipped:{}", ports.get(library)?));
        if !is_wanted {
            left_out.push(library.to_owned());
        } else if let Some(port) = shipped(&table.archives) {
            origin.build_depends.push(port);
        } else if let Some(port) = shipped(&table.shared) {
            origin.depends.push(port);
        } else {
            match by("Binary", library).filter(|_| !is_bundled(&Project(&origin.tree), library)) {
                Some(source) => drop(origin.libraries.insert(source.field("Package").to_owned())),
                None => left_out.push(library.to_owned()),
            }
        }
    }
    origin.notes.push("this is the authors' source, without Debian's patches".to_owned());
    if !left_out.is_empty() {
        let names = listed(&left_out, 8);
        origin
            .notes
            .push(format!("Debian also builds it with {names}, which it has a copy of or can do without"));
    }
    origin.args = known.args;
    origin.suite = known.suite.map(|script| Suite { script, counts: true, packages: known.suite_packages });
    origin.name = name;
    Ok(origin)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_names_only_shipped_ports() {
        let (table, shipped) = (super::table(), loongsmith_recipe::Port::shipped().unwrap());
        for name in table.archives.values().chain(table.shared.values()) {
            assert!(shipped.iter().any(|port| *port.recipe.name == **name), "{name}");
        }
    }

    #[test]
    fn only_libraries_and_generators_that_loongarch_needs_are_taken() {
        let entries = "debhelper-compat (= 13), libffi-dev (>= 3) | libffi7-dev, bison:native, libkvm-dev [kfreebsd-any], \
                       libcap-dev [linux-any], libnuma-dev [!armel], libx-dev [!loong64], libcmocka-dev <!nocheck>, librust-a-dev";
        let taken: Vec<_> = entries.split(',').filter_map(super::package).collect();
        assert_eq!(taken, ["libffi-dev:loong64", "bison", "libcap-dev:loong64", "libnuma-dev:loong64"]);
    }
}
