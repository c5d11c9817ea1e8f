//! The variables and commands of a port's `[environment]`, for shells and for jobs.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, shell};
use loongsmith_recipe::{FileName, Name, OutputKind, Pattern, PortPath};
use loongsmith_report::Problem;
use serde::{Deserialize, Serialize};

use crate::{
    outputs::{Artifact, Body},
    paths::inside,
};

const PREFIX: &str = "${PREFIX}";

/// One variable. Its value may hold `${PREFIX}`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Export {
    pub name: String,
    pub value: String,
    pub keep: bool,
}

/// A port's `[environment]`, with its conditions decided.
#[derive(Debug, Clone)]
pub struct Exports {
    pub port: Name,
    pub variables: Vec<Export>,
    pub commands: Vec<Pattern>,
    pub script: Option<FileName>,
}

/// The directory that the user named, or else what one of the ports' own variables names.
pub fn chosen_workspace(named: Option<&Path>, ports: &[PathBuf]) -> Option<PathBuf> {
    // A port that cannot be read is reported when it is planned.
    let from_variable = |given: &PathBuf| {
        let port = PortPath::find(given, Path::new(".")).and_then(PortPath::load).ok()?;
        std::env::var_os(&*port.recipe.environment?.workspace?).filter(|value| !value.is_empty())
    };
    named.map(Path::to_owned).or_else(|| ports.iter().find_map(from_variable).map(PathBuf::from))
}

/// The lines that put a prefix and its variables into a shell. `prefix` is a word of that shell.
pub fn shell_lines(prefix: &str, variables: &[Export]) -> Vec<String> {
    let search = |(name, dir): (&str, &str)| format!("export {name}={prefix}/{dir}\"${{{name}:+:${name}}}\"");
    let assignment = |Export { name, value, keep }: &Export| {
        let quoted = |part: &str| if part.is_empty() { String::new() } else { shell::quote(part) };
        let value = value.split(PREFIX).map(quoted).collect::<Vec<_>>().join(prefix);
        if *keep {
            format!("[ -n \"${{{name}-}}\" ] || {name}={value}; export {name}")
        } else {
            format!("export {name}={value}")
        }
    };
    let paths = [("PATH", "bin"), ("LD_LIBRARY_PATH", "lib")].map(search);
    paths.into_iter().chain(variables.iter().map(assignment)).collect()
}

impl Exports {
    /// Its variables as a job in the sandbox has them.
    pub fn in_sandbox(&self) -> impl Iterator<Item = (String, String)> {
        let prefix = inside(&self.port, "prefix");
        self.variables.iter().map(move |export| (export.name.clone(), export.value.replace(PREFIX, &prefix)))
    }

    /// The same for a program of the user's, whose own settings count where the port says `keep`.
    pub fn for_user(&self) -> impl Iterator<Item = (String, String)> {
        self.variables.iter().zip(self.in_sandbox()).map(|(export, (name, value))| {
            let own = std::env::var(&name).ok().filter(|own| export.keep && !own.is_empty());
            (name, own.unwrap_or(value))
        })
    }

    /// The name and text of the script that goes into the prefix. It is an artifact, so any change to the text would
    /// make the rebuild of an earlier release differ.
    pub fn script(&self) -> Option<(&str, String)> {
        let name = self.script.as_deref()?;
        let lines = shell_lines("\"$loongsmith_prefix\"", &self.variables).join("\n    ");
        let text = format!(
            include_str!("prefix-env.sh.in"),
            port = self.port,
            script = shell::quote(name),
            lines = lines
        );
        Some((name, text))
    }

    /// The outputs that `commands` names, by their file names.
    pub fn commands<'a>(&self, artifacts: &'a [Artifact]) -> Result<BTreeMap<&'a str, &'a str>> {
        let mut commands = BTreeMap::new();
        for pattern in &self.commands {
            let runs_here = |artifact: &&Artifact| {
                artifact.kind != OutputKind::Target
                    && !matches!(artifact.body, Body::File { executable: false, .. })
            };
            let matching =
                artifacts.iter().filter(|artifact| pattern.matches(&artifact.path)).filter(runs_here);
            let paths: Vec<_> = matching.map(|artifact| &*artifact.path).collect();
            if paths.is_empty() {
                return Err(Problem::failed(format!(
                    "no output is a program for the build machine at `{}`",
                    pattern.text()
                ))
                .help("fix `commands` under `[environment]`, or give that output `kind = \"host\"`"));
            }
            commands.extend(paths.into_iter().map(|path| (path.rsplit('/').next().unwrap_or(path), path)));
        }
        Ok(commands)
    }
}
