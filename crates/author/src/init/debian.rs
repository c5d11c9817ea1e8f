//! `init debian:NAME`: the authors' archive, by the checksum in Debian's signed index.

use std::path::Path;

use loongsmith_base::{Cache, Result, Sha256};
use loongsmith_report::{Problem, listed};
use loongsmith_toolchain::{control, debian_sources, fetch_debian_source};

use super::{draft::quoted, origin::Origin};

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

pub fn origin(cache: &Cache, wanted: &str, scratch: &Path) -> Result<Origin> {
    let index = debian_sources(cache)?;
    let current = || control::stanzas(&index).filter(|stanza| stanza.field("Extra-Source-Only") != "yes");
    let by = |key| current().filter(|stanza| stanza.list(key).any(|name| name == wanted)).last();
    let stanza = by("Package").or_else(|| by("Binary")).ok_or_else(|| {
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
    let table = |checksum: &str, file: &str| {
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
    origin.tables = table(checksum, file);
    for (checksum, file) in parts {
        let directory =
            file.split(".orig-").nth(1).and_then(|rest| rest.split(".tar").next()).unwrap_or_default();
        origin.tables += &format!("\n{}into = {}\n", table(checksum, file), quoted(directory));
    }
    let version = file.split_once('_').and_then(|(_, rest)| super::origin::stem(rest));
    origin.version = version.map(|version| version.trim_end_matches(".orig").to_owned());
    let entries = stanza.list("Build-Depends").chain(stanza.list("Build-Depends-Arch"));
    origin.packages = entries.filter_map(package).collect();
    origin.notes.push("this is the authors' source, without Debian's patches".to_owned());
    if !origin.packages.is_empty() {
        origin.notes.push(format!(
            "Debian builds it with {}: remove what you do not want",
            listed(&origin.packages, 4)
        ));
    }
    origin.name = name;
    Ok(origin)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_libraries_and_generators_that_loongarch_needs_are_taken() {
        let entries = "debhelper-compat (= 13), libffi-dev (>= 3) | libffi7-dev, bison:native, libkvm-dev [kfreebsd-any], \
                       libcap-dev [linux-any], libnuma-dev [!armel], libx-dev [!loong64], libcmocka-dev <!nocheck>, librust-a-dev";
        let taken: Vec<_> = entries.split(',').filter_map(super::package).collect();
        assert_eq!(taken, ["libffi-dev:loong64", "bison", "libcap-dev:loong64", "libnuma-dev:loong64"]);
    }
}
