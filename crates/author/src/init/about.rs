//! A project's name, version and licence, from what it says of itself.

use super::{origin::Origin, project::Project};

/// Words that mark a licence's text or its notice, in lower case. The row whose first words come first in a file decides,
/// since the licences of bundled code follow the project's own.
const LICENCES: [(&str, &[&str]); 19] = [
    ("AGPL-3.0-only", &["gnu affero general public license version 3, 19"]),
    ("LGPL-3.0-only", &["gnu lesser general public license version 3, 29"]),
    ("LGPL-2.1-only", &["gnu lesser general public license version 2.1, feb"]),
    ("GPL-3.0-only", &["gnu general public license version 3, 29"]),
    ("GPL-2.0-only", &["gnu general public license version 2, june"]),
    (
        "LGPL-3.0-or-later",
        &["gnu lesser general public license as published by the free software foundation, either version 3"],
    ),
    (
        "LGPL-2.1-or-later",
        &[
            "gnu lesser general public license as published by the free software foundation; either version 2.1",
        ],
    ),
    (
        "GPL-3.0-or-later",
        &["gnu general public license as published by the free software foundation, either version 3"],
    ),
    (
        "GPL-2.0-or-later",
        &["gnu general public license as published by the free software foundation; either version 2"],
    ),
    ("blessing", &["disclaims copyright to this source code", "may you do good and not evil"]),
    ("MPL-2.0", &["mozilla public license version 2.0"]),
    ("Apache-2.0", &["apache license version 2.0"]),
    ("BSL-1.0", &["boost software license"]),
    ("BSD-3-Clause", &["redistributions in binary form", "endorse or promote"]),
    ("BSD-2-Clause", &["redistributions in binary form"]),
    ("MIT", &["permission is hereby granted, free of charge"]),
    ("ISC", &["permission to use, copy, modify, and", "provided that the above copyright"]),
    (
        "Zlib",
        &["altered source versions must be plainly marked", "this notice may not be removed or altered"],
    ),
    (
        "bzip2-1.0.6",
        &["altered source versions must be plainly marked", "the name of the author may not be used"],
    ),
];

#[derive(Clone)]
pub struct About {
    pub name: String,
    pub version: String,
    pub licence: String,
    /// Whether the source is the user's own directory.
    pub is_local: bool,
    pub notes: Vec<String>,
}

/// The word after `key`, which must come after `within`.
fn word_after(text: &str, within: &str, key: &str) -> Option<String> {
    let text = text.replace(" (", "(");
    let rest = &text[text.to_ascii_lowercase().find(within)?..];
    let rest = rest[..rest.find(')').unwrap_or(rest.len())].split_once(key)?.1;
    let rest = rest.trim_start_matches([' ', '\t', '\r', '\n', ':', '=', '\'', '"', '[']);
    Some(rest.split(|c: char| c.is_whitespace() || ",'\"]".contains(c)).next()?.to_owned())
}

impl Project<'_> {
    /// The values of one of the headers that a Python source distribution has.
    pub(super) fn headers(&self, name: &str) -> Vec<String> {
        loongsmith_wheel::headers(&self.text("PKG-INFO"), name)
    }

    /// One fact, from each file that may state it.
    fn stated(&self, key: &str, header: &str) -> impl Iterator<Item = String> {
        let tables = [
            ("pyproject.toml", &["project", key][..]),
            ("Cargo.toml", &["package", key]),
            ("Cargo.toml", &["workspace", "package", key]),
        ];
        let tables = tables.map(|(file, keys)| Some(self.toml(file, keys)?.as_str()?.to_owned()));
        let of_npm = self.json("package.json")[key].as_str().map(str::to_owned);
        self.headers(header).into_iter().chain(tables.into_iter().flatten()).chain(of_npm)
    }

    fn version(&self) -> Option<String> {
        let scripts = [
            ("meson.build", "project(", " version"),
            ("CMakeLists.txt", "project(", "VERSION"),
            ("configure", "\npackage_version=", "="),
        ];
        let scripts = scripts.map(|(file, within, key)| word_after(&self.text(file), within, key));
        let mut all = self.stated("version", "Version").chain(scripts.into_iter().flatten());
        all.find(|version| version.starts_with(|c: char| c.is_ascii_digit()))
    }

    /// The licence, and the file whose words suggest it.
    fn licence_by_text(&self) -> Option<(&'static str, String)> {
        let mut names: Vec<_> = self
            .0
            .read_dir()
            .ok()?
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        names.retain(|name| {
            ["licen", "copying", "copyright"].iter().any(|start| name.to_lowercase().starts_with(start))
        });
        names.sort();
        names.into_iter().find_map(|name| {
            let text = self.text(&name).to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
            let rows = LICENCES.iter().filter(|(_, marks)| marks.iter().all(|mark| text.contains(mark)));
            Some((rows.min_by_key(|(_, marks)| text.find(marks[0]))?.0, name))
        })
    }
}

/// The licence that a source states, or that its text suggests.
pub fn licence_of(tree: &std::path::Path) -> String {
    About::find(&Project(tree), &Origin::default()).licence
}

fn as_name(text: &str) -> Option<String> {
    let parts =
        text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').map(|part| part.trim_matches('.'));
    let name = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-").to_lowercase();
    (!name.is_empty()).then(|| name.chars().take(64).collect())
}

impl About {
    pub fn find(project: &Project, origin: &Origin) -> Self {
        let mut notes = Vec::new();
        let mut unknown = |key: &str, value: &str| {
            notes.push(format!("the source does not state its {key}: replace `{value}`"));
            value.to_owned()
        };
        let mut names = project.stated("name", "Name").chain([origin.name.clone()]);
        let name = names.find_map(|name| as_name(&name)).unwrap_or_else(|| unknown("name", "unnamed"));
        let version = project.version().or(origin.version.clone()).unwrap_or_else(|| unknown("version", "0"));
        let stated = project
            .stated("license", "License-Expression")
            .chain(project.headers("License"))
            .map(|text| text.replace('/', " OR "));
        let mut stated = stated.chain(word_after(&project.text("meson.build"), "project(", " license"));
        let licence =
            match (stated.find(|text| spdx::Expression::parse(text).is_ok()), project.licence_by_text()) {
                (Some(stated), _) => stated,
                (None, None) => unknown("licence", "NOASSERTION"),
                (None, Some((guess, file))) => {
                    notes.push(format!("the licence {guess} is a guess from `{file}`: check it"));
                    guess.to_owned()
                }
            };
        Self { name, version, licence, is_local: origin.is_local, notes }
    }
}
