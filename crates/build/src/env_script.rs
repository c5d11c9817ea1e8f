//! `env.sh`, and the programs in `bin/` that take a user's own commands into the toolchain.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, files, shell};
use loongsmith_recipe::{Layer, Name};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Mount, TRIPLE, Toolchain, View, wrappers};
use serde::{Deserialize, Serialize};

use crate::{
    context::Context,
    edits::Watch,
    exports::{self, Export},
    fingerprint::checksum_of,
    job::prefix_mounts,
    package::Package,
    paths::{TOOLS, inside},
    sandbox,
    unit::Unit,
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

/// What one built port adds to the workspace's `env.sh` and `bin/`, also when a later run is about other ports.
#[derive(Serialize, Deserialize)]
struct Exported {
    variables: Vec<Export>,
    /// The script of each command.
    commands: BTreeMap<String, String>,
}

/// Records what a built port adds to the workspace's environment.
pub(crate) fn export(context: &Context, package: &Package) -> Result<()> {
    let Package { unit, dirs, record, .. } = package;
    let Some(exports) = &unit.exports else { return Ok(files::remove(&dirs.exported())?) };
    let toolchain = context.toolchain(unit, &[])?;
    let enter =
        enter_toolchain(context, &toolchain, &unit.after(&unit.depends), &dirs.tools(), &unit.link_flags)?;
    let built = shell::quote(shell::text(&dirs.built())?);
    let gone = shell::quote(&format!("error: {} is not built here: run `loongsmith build` again", unit.name));
    let mut commands = BTreeMap::new();
    for (name, path) in exports.commands(&record.artifacts)? {
        let program = shell::quote(&inside(&unit.name, &format!("prefix/{path}")));
        let script = format!(
            "#!/bin/sh\n{SIGNATURE}\n[ -f {built} ] || {{ echo {gone} >&2; exit 127; }}\nexec {enter} {program} \"$@\"\n"
        );
        commands.insert(name.to_owned(), script);
    }
    Ok(files::write_json(&dirs.exported(), &Exported { variables: exports.variables.clone(), commands })?)
}

/// The prefix and record of each of these ports that has one; without ports, of all in the workspace.
fn exported(context: &Context, ports: &[Name]) -> Vec<(PathBuf, Exported)> {
    let mut names: Vec<_> = ports.iter().map(Name::to_string).collect();
    if names.is_empty() {
        let entries = context.workspace.dir().join("ports").read_dir().into_iter().flatten().flatten();
        names.extend(entries.filter_map(|entry| entry.file_name().into_string().ok()));
        names.sort();
    }
    let dirs = names.iter().map(|name| context.workspace.port(name));
    dirs.filter_map(|dirs| Some((dirs.prefix(), files::read_json(&dirs.exported())?))).collect()
}

/// Writes `env.sh` and `bin/`. Without units they are the workspace's own; with built units, their headers, libraries
/// and packages are found too.
pub fn write_environment(context: &Context, units: &[Unit]) -> Result<Environment> {
    write(context, units, Layer::whole())
}

pub(crate) fn write(context: &Context, units: &[Unit], layers: BTreeSet<Layer>) -> Result<Environment> {
    let with_cxx = layers.contains(&Layer::Cxx);
    let (workspace, profile) = (&context.workspace, context.workspace.platform.profile);
    let names: Vec<_> = units.iter().map(|unit| unit.name.clone()).collect();
    let envs = workspace.dir().join("envs");
    let private = envs.join(checksum_of(&names).short());
    let public = if units.is_empty() { workspace.dir() } else { &private };
    let toolchain = context.with_layers(context.compilers_for_all(units)?, layers)?;
    let _envs = Watch::overwrite_some(context.cache(), &[envs], &|path| path.starts_with(&private))?;
    let tools = sandbox::write_tools(&private.join("tools"), &toolchain, profile)?;

    let link_flags: Vec<_> = units.iter().flat_map(|unit| unit.dependents_link_flags.clone()).collect();
    let enter = enter_toolchain(context, &toolchain, &names, &private.join("tools"), &link_flags)?;
    let (bin, exported) = (public.join("bin"), exported(context, &names));
    let mut scripts: BTreeMap<_, _> = exported.iter().flat_map(|(_, port)| port.commands.clone()).collect();
    for name in tools {
        let command = if name.contains("++") && !name.contains("filt") && !with_cxx {
            "echo 'error: the C++ runtime is not built yet: run `loongsmith env` for this workspace' >&2; exit 1".to_owned()
        } else {
            format!("exec {enter} {TOOLS}/target/{} \"$@\"", shell::quote(&name))
        };
        scripts.insert(name, format!("#!/bin/sh\n{SIGNATURE}\n{command}\n"));
    }
    let is_wanted = |path: &Path| scripts.keys().any(|name| bin.join(name) == path);
    let script = public.join("env.sh");
    let is_doomed = |path: &Path| path == script || is_wanted(path) || is_our_script(path);
    let _public = if units.is_empty() {
        Some(Watch::overwrite_some(context.cache(), &[bin.clone(), script.clone()], &is_doomed)?)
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
    let mut variables = wrappers::target_variables();
    variables.extend([
        ("PKG_CONFIG".to_owned(), format!("{TRIPLE}-pkg-config")),
        ("LOONGSMITH_PROFILE_FLAGS".to_owned(), profile.flags.join(" ")),
        ("LOONGSMITH_TARGET_ROOT".to_owned(), shell::text(&toolchain.sysroot().dir())?.to_owned()),
    ]);
    let ports = exported.into_iter().map(|(prefix, port)| (prefix, port.variables)).collect();
    let environment = Environment { bin, variables, ports };
    files::write(&script, environment.script()?)?;
    Ok(environment)
}

/// What goes in front of a command of the user's to run it in the toolchain, with these ports and the wrappers in `tools`.
fn enter_toolchain(
    context: &Context,
    toolchain: &Toolchain,
    ports: &[Name],
    tools: &Path,
    link_flags: &[String],
) -> Result<String> {
    let mut sandbox = toolchain.sandbox(View::User);
    sandbox.mounts.extend(prefix_mounts(&context.workspace, ports));
    sandbox.mounts.push(Mount::read_only(tools, TOOLS));
    sandbox::set_search_paths(&mut sandbox, toolchain, ports)?;
    sandbox.set(wrappers::LINK_FLAGS_VARIABLE, link_flags.join(" "));
    sandbox.set(wrappers::COPY_RUNTIME_VARIABLE, "1");
    sandbox.set("PATH", "/usr/bin:/bin");
    let argv = sandbox.launcher()?;
    Ok(shell::join(argv.iter().map(|argument| shell::text(Path::new(argument))).collect::<Result<Vec<_>>>()?))
}
