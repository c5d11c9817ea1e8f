//! `env.sh`, and the programs in `bin/` that take a user's own commands into the toolchain.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, files, shell};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Mount, TRIPLE, Toolchain, View, wrappers};

use crate::{
    Forge, Plan,
    edits::Watch,
    environment::{self, TOOLS},
    exports::{self, Export},
    inputs,
    port::Name,
    workspace::{SIGNATURE, is_our_script},
};

/// Search paths have no escape for their separators, nor for the names that the loader expands.
const NOT_IN_SEARCH_PATHS: [&str; 6] = [":", ";", "$ORIGIN", "$LIB", "$PLATFORM", "${"];

/// Fails if a workspace's directories cannot go into `PATH` and `LD_LIBRARY_PATH`.
pub fn check_search_path(dir: &Path) -> Result<()> {
    let text = shell::text(dir)?;
    match NOT_IN_SEARCH_PATHS.iter().find(|part| text.contains(**part)) {
        Some(part) => {
            Err(Problem::new(format!("a search path cannot hold `{text}`, because of its `{part}`"))
                .help("name another directory with `--workspace`"))
        }
        None => Ok(()),
    }
}

/// The variables with which a shell builds for the profile.
#[derive(Debug, Clone)]
pub struct Environment {
    /// To go in front of `PATH`.
    pub bin: PathBuf,
    pub variables: Vec<(String, String)>,
    /// The prefix and variables of each port that has an `[environment]`.
    pub ports: Vec<(PathBuf, Vec<Export>)>,
}

impl Environment {
    pub fn script(&self) -> Result<String> {
        let header = format!("# shellcheck shell=sh\n{SIGNATURE}\n");
        // Builds work in such a workspace, since they see fixed paths. Only this script cannot.
        if let Err(problem) = check_search_path(&self.bin) {
            return Ok(format!("{header}printf '%s\\n' {} >&2\nfalse\n", shell::quote(&problem.to_string())));
        }
        let bin = shell::quote(shell::text(&self.bin)?);
        let exports: String = self
            .variables
            .iter()
            .map(|(name, value)| format!("export {name}={}\n", shell::quote(value)))
            .collect();
        let mut ports = String::new();
        for (prefix, variables) in &self.ports {
            ports +=
                &(exports::shell_lines(&shell::quote(shell::text(prefix)?), variables).join("\n") + "\n");
        }
        // The ports come first, so that their commands' launchers end up in front of them.
        Ok(format!("{header}{ports}export PATH={bin}:\"$PATH\"\n{exports}"))
    }
}

impl Forge {
    /// Writes `env.sh` and `bin/`. Without ports they are the workspace's own; with built ports, their headers,
    /// libraries and packages are found too.
    pub fn environment(&self, plans: &[Plan]) -> Result<Environment> {
        let names: Vec<_> = plans.iter().map(|plan| plan.name.clone()).collect();
        let envs = self.workspace.dir().join("envs");
        let private = envs.join(inputs::digest(&names).short());
        let public = if plans.is_empty() { self.workspace.dir() } else { &private };
        let toolchain = self.toolchain_for_all(plans)?;
        let is_private = |path: &Path| path.starts_with(&private);
        let _envs = Watch::overwrite_some(&self.cache, &[envs], &is_private)?;
        let tools = environment::write_tools(&private.join("tools"), &toolchain, self.workspace.profile)?;

        let link_flags: Vec<_> = plans.iter().flat_map(Plan::dependents_link_flags).collect();
        let launcher = self.launcher(&toolchain, &names, &private.join("tools"), &link_flags)?;
        let (bin, exported) = (public.join("bin"), self.exported(plans));
        let mut scripts: BTreeMap<_, _> =
            exported.iter().flat_map(|(_, port)| port.commands.clone()).collect();
        for name in tools {
            let script = format!(
                "#!/bin/sh\n{SIGNATURE}\nexec {launcher} {TOOLS}/target/{} \"$@\"\n",
                shell::quote(&name)
            );
            scripts.insert(name, script);
        }
        let is_wanted = |path: &Path| scripts.keys().any(|name| bin.join(name) == path);
        let script = public.join("env.sh");
        let doomed = |path: &Path| path == script || is_wanted(path) || is_our_script(path);
        let _public = if plans.is_empty() {
            Some(Watch::overwrite_some(&self.cache, &[bin.clone(), script.clone()], &doomed)?)
        } else {
            None
        };
        for (name, text) in &scripts {
            files::write_script(&bin.join(name), text)?;
        }
        for entry in fs_err::read_dir(&bin)?.flatten() {
            if !is_wanted(&entry.path()) && is_our_script(&entry.path()) {
                files::remove(&entry.path())?;
            }
        }
        let ports = exported.into_iter().map(|(prefix, port)| (prefix, port.variables)).collect();
        let environment = Environment { bin, variables: self.exports(&toolchain)?, ports };
        files::write(&script, environment.script()?)?;
        Ok(environment)
    }

    /// The words that take a command of the user's into the toolchain, with these ports and the wrappers in `tools`.
    pub(crate) fn launcher(
        &self,
        toolchain: &Toolchain,
        ports: &[Name],
        tools: &Path,
        link_flags: &[String],
    ) -> Result<String> {
        let mut sandbox = toolchain.sandbox(View::User);
        sandbox.mounts.extend(self.prefix_mounts(ports).into_iter().chain([Mount::read_only(tools, TOOLS)]));
        environment::search(&mut sandbox, toolchain, ports)?;
        sandbox.set(wrappers::LINK_FLAGS_VARIABLE, link_flags.join(" "));
        sandbox.set("PATH", "/usr/bin:/bin");
        let words = sandbox.launcher()?;
        Ok(shell::join(words.iter().map(|word| shell::text(Path::new(word))).collect::<Result<Vec<_>>>()?))
    }

    fn exports(&self, toolchain: &Toolchain) -> Result<Vec<(String, String)>> {
        let own = [
            ("PKG_CONFIG", format!("{TRIPLE}-pkg-config")),
            ("LOONGSMITH_PROFILE_FLAGS", self.workspace.profile.flags.join(" ")),
            ("LOONGSMITH_TARGET_ROOT", shell::text(&toolchain.target_root()?)?.to_owned()),
        ];
        Ok(wrappers::target_variables()
            .into_iter()
            .chain(own.map(|(name, value)| (name.to_owned(), value)))
            .collect())
    }
}
