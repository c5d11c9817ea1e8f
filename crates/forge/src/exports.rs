//! The variables and commands of a port's `[environment]`, for shells and for jobs.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, files, shell};
use loongsmith_report::Problem;
use serde::{Deserialize, Serialize};

use crate::{
    Built, Forge, Place, Plan, environment,
    outputs::{Artifact, Body},
    port::Kind,
    workspace::SIGNATURE,
};

const PREFIX: &str = "${PREFIX}";

/// One variable. Its value may hold `${PREFIX}`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Export {
    pub name: String,
    pub value: String,
    pub keep: bool,
}

/// What one built port adds to the workspace's `env.sh` and `bin/`, also when a later run is about other ports.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exported {
    pub variables: Vec<Export>,
    /// The text of each command's launcher.
    pub commands: BTreeMap<String, String>,
}

/// The workspace that the first of these ports with such a variable gets from it.
pub fn workspace_from_variable(ports: &[PathBuf]) -> Option<PathBuf> {
    // A port that cannot be read is reported when it is planned.
    let named = |given: &PathBuf| {
        let port = Place::find(given, Path::new(".")).and_then(Place::load).ok()?;
        std::env::var_os(&*port.recipe.environment?.workspace?).filter(|value| !value.is_empty())
    };
    ports.iter().find_map(named).map(PathBuf::from)
}

/// The lines that put a prefix and its variables into a shell. `prefix` is a word of that shell.
pub fn shell_lines(prefix: &str, variables: &[Export]) -> Vec<String> {
    let search = |(name, dir): (&str, &str)| format!("export {name}={prefix}/{dir}\"${{{name}:+:${name}}}\"");
    let assignment = |Export { name, value, keep }: &Export| {
        let quoted = |part: &str| if part.is_empty() { String::new() } else { shell::quote(part) };
        let value = value.split(PREFIX).map(quoted).collect::<Vec<_>>().join(prefix);
        match keep {
            true => format!("[ -n \"${{{name}-}}\" ] || {name}={value}; export {name}"),
            false => format!("export {name}={value}"),
        }
    };
    let paths = [("PATH", "bin"), ("LD_LIBRARY_PATH", "lib")].map(search);
    paths.into_iter().chain(variables.iter().map(assignment)).collect()
}

impl Plan {
    /// Its variables as a job in the sandbox has them.
    pub(crate) fn exported(&self) -> impl Iterator<Item = (String, String)> {
        let prefix = environment::inside(&self.name, "prefix");
        self.exports.iter().map(move |export| (export.name.clone(), export.value.replace(PREFIX, &prefix)))
    }

    /// The same for a program of the user's, whose own settings count where the port says `keep`.
    pub(crate) fn exported_for_user(&self) -> impl Iterator<Item = (String, String)> {
        self.exports.iter().zip(self.exported()).map(|(export, (name, value))| {
            let own = std::env::var(&name).ok().filter(|own| export.keep && !own.is_empty());
            (name, own.unwrap_or(value))
        })
    }

    /// The name and text of the script that goes into the prefix.
    pub(crate) fn environment_script(&self) -> Option<(&str, String)> {
        let name = self.port.recipe.environment.as_ref()?.script.as_deref()?;
        let lines = shell_lines("\"$loongsmith_prefix\"", &self.exports).join("\n    ");
        let text = format!(
            include_str!("prefix-env.sh.in"),
            port = self.name,
            script = shell::quote(name),
            lines = lines
        );
        Some((name, text))
    }

    /// The outputs that `commands` names, by their file names.
    fn commands<'a>(&self, artifacts: &'a [Artifact]) -> Result<BTreeMap<&'a str, &'a str>> {
        let mut commands = BTreeMap::new();
        for pattern in self.port.recipe.environment.iter().flat_map(|settings| &settings.commands) {
            let runs_here = |artifact: &&Artifact| {
                artifact.kind != Kind::Target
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
                .help("mend `commands` under `[environment]`, or give that output `kind = \"host\"`"));
            }
            commands.extend(paths.into_iter().map(|path| (path.rsplit('/').next().unwrap_or(path), path)));
        }
        Ok(commands)
    }
}

impl Forge {
    /// Records what a built port adds to the workspace's environment.
    pub(crate) fn export(&self, plan: &Plan, built: &Built) -> Result<()> {
        let dirs = self.workspace.port(&plan.name);
        if plan.port.recipe.environment.is_none() {
            return Ok(files::remove(&dirs.exported())?);
        }
        let ports = [&plan.depends[..], std::slice::from_ref(&plan.name)].concat();
        let launcher = self.launcher(&self.toolchain(plan, &[])?, &ports, &dirs.tools(), &plan.link_flags)?;
        let mut commands = BTreeMap::new();
        for (name, path) in plan.commands(&built.made.artifacts)? {
            let record = shell::quote(shell::text(&dirs.built())?);
            let gone = shell::quote(&format!(
                "error: {} is not built here: run `loongsmith build` again",
                plan.name
            ));
            let program = shell::quote(&environment::inside(&plan.name, &format!("prefix/{path}")));
            let script = format!(
                "#!/bin/sh\n{SIGNATURE}\n[ -f {record} ] || {{ echo {gone} >&2; exit 127; }}\nexec {launcher} {program} \"$@\"\n"
            );
            commands.insert(name.to_owned(), script);
        }
        Ok(files::write_json(&dirs.exported(), &Exported { variables: plan.exports.clone(), commands })?)
    }

    /// The prefix and record of each of these ports that has one; without ports, of all in the workspace.
    pub(crate) fn exported(&self, plans: &[Plan]) -> Vec<(PathBuf, Exported)> {
        let mut names: Vec<_> = plans.iter().map(|plan| plan.name.to_string()).collect();
        if names.is_empty() {
            let entries = self.workspace.dir().join("ports").read_dir().into_iter().flatten().flatten();
            names.extend(entries.filter_map(|entry| entry.file_name().into_string().ok()));
            names.sort();
        }
        let dirs = names.iter().map(|name| self.workspace.port(name));
        dirs.filter_map(|dirs| Some((dirs.prefix(), files::read_json(&dirs.exported())?))).collect()
    }
}
