//! What is known of projects beyond what they publish. `projects.toml` has ours, and users add theirs.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, files};
use loongsmith_build::python::wheels::AbsentExtension;
use loongsmith_recipe::{NonEmpty, PortPath};
use loongsmith_report::Problem;
use loongsmith_wheel::{PackageName, Python, Version, VersionSpecifiers};
use serde::{Deserialize, Serialize};

const MAX_FILE_SIZE: u64 = 1 << 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Project {
    /// Ports, as a command would name them.
    pub libraries: Vec<PathBuf>,
    /// Debian packages for the build machine.
    pub packages: Vec<String>,
    /// The backend's settings.
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub absent: Vec<AbsentExtension>,
    pub allow_unproven: Option<NonEmpty>,
    /// Python that uses its native code, and raises if that goes wrong.
    pub check: Option<String>,
    /// The text of each patch, under the versions that it is for.
    patches: BTreeMap<String, String>,
}

impl Project {
    pub(crate) fn patches(&self, version: &Version) -> Result<Vec<&String>> {
        let mut chosen = Vec::new();
        for (versions, text) in &self.patches {
            let range: VersionSpecifiers = versions.parse().map_err(|_| {
                Problem::new(format!("`{versions}` under `patches` is no range of versions"))
                    .help("write it as in a requirement, such as `>=1.2,<2`")
            })?;
            chosen.extend(range.contains(version).then_some(text));
        }
        Ok(chosen)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Table {
    pythons: BTreeMap<String, PathBuf>,
    /// The port that has a header or a program, for the help of a build that missed it.
    pub(crate) provides: BTreeMap<String, String>,
    projects: BTreeMap<PackageName, Project>,
}

impl Table {
    /// Ours, with the user's laid over it. A project's entry replaces an earlier one whole.
    pub fn read(files: &[PathBuf]) -> Result<Self> {
        let mut table = Self::default();
        table.add(include_str!("projects.toml"), None)?;
        for file in files {
            let (text, dir) =
                (files::read_text(file, MAX_FILE_SIZE)?, std::path::absolute(file)?.with_file_name(""));
            table
                .add(&text, Some(&dir))
                .map_err(|problem| problem.during(format!("`{}`", file.display())))?;
        }
        Ok(table)
    }

    fn add(&mut self, text: &str, dir: Option<&Path>) -> Result<()> {
        let mut more: Self = toml::from_str(text).map_err(|error| {
            Problem::new("this is not a table of projects")
                .note(error.to_string())
                .help("see docs/wheelhouses.md")
        })?;
        more.projects.values().try_for_each(|project| project.patches(&Version::new([0])).map(drop))?;
        let libraries = more.projects.values_mut().flat_map(|project| &mut project.libraries);
        for port in libraries.chain(more.pythons.values_mut()) {
            *port = match dir.map(|dir| PortPath::find(port, dir)).transpose()? {
                Some(PortPath::Directory(dir)) => dir,
                Some(PortPath::Shipped(name)) => PortPath::argument_for(name),
                None => PortPath::argument_for(&port.to_string_lossy()),
            };
        }
        self.pythons.extend(more.pythons);
        self.provides.extend(more.provides);
        self.projects.extend(more.projects);
        Ok(())
    }

    /// The series that `version` names, and the port of its interpreter.
    pub fn python(&self, version: &str) -> Result<(Python, PathBuf)> {
        let python = Python::from_version(version.trim());
        python.and_then(|python| Some((python, self.pythons.get(&python.to_string())?.clone()))).ok_or_else(
            || {
                let known = Vec::from_iter(self.pythons.keys().map(String::as_str));
                Problem::new(format!("there is no port of Python `{version}`")).help(format!(
                    "give `--python` {}, or name your own port under `[pythons]` in a table",
                    known.join(" or ")
                ))
            },
        )
    }

    pub(crate) fn project(&self, name: &PackageName) -> Project {
        self.projects.get(name).cloned().unwrap_or_default()
    }

    /// The user's own ports among those that it names.
    pub(crate) fn own_ports(&self) -> Vec<PathBuf> {
        let all = self.projects.values().flat_map(|project| &project.libraries).chain(self.pythons.values());
        all.filter(|port| port.is_absolute()).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_port_of_our_table_is_shipped() {
        let table = Table::read(&[]).unwrap();
        let libraries = table.projects.values().flat_map(|project| project.libraries.clone());
        let providers = table.provides.values().map(|name| PortPath::argument_for(name));
        for port in libraries.chain(table.pythons.values().cloned()).chain(providers) {
            assert!(matches!(PortPath::find(&port, Path::new("/")), Ok(PortPath::Shipped(_))), "{port:?}");
        }
    }

    #[test]
    fn a_users_entry_replaces_ours_and_a_slip_is_refused() {
        let mut table = Table::read(&[]).unwrap();
        table.add("[projects.PyYAML]\r\nlibraries = ['ZLIB']", Some(Path::new("/"))).unwrap();
        assert_eq!(table.project(&"pyyaml".parse().unwrap()).libraries, [Path::new("shipped:zlib")]);
        for text in [
            "[projects.a]\nlibrary = []",
            "[projects.a]\nlibraries = ['zlip']",
            "[projects.a]\npatches.new = ''",
        ] {
            assert!(table.add(text, Some(Path::new("/"))).is_err(), "{text}");
        }
    }
}
