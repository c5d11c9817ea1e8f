//! `env.sh`, and the programs in `bin/` that take a user's own commands into the toolchain.

use std::path::{Path, PathBuf};

use loongsmith_toolchain::{Mount, Result, TRIPLE, Toolchain, View, files, shell, wrappers};

use crate::{
    Forge, Plan,
    environment::{self, TOOLS},
    inputs,
};

/// The second line of every script that is written for the user. `clean` knows them by it.
pub const SIGNATURE: &str = "# Written by loongsmith.";

/// The variables with which a shell builds for the profile.
#[derive(Debug, Clone)]
pub struct Environment {
    /// To go in front of `PATH`.
    pub bin: PathBuf,
    pub variables: Vec<(String, String)>,
}

impl Environment {
    pub fn script(&self) -> Result<String> {
        let bin = shell::quote(shell::text(&self.bin)?);
        let exports: String = self
            .variables
            .iter()
            .map(|(name, value)| format!("export {name}={}\n", shell::quote(value)))
            .collect();
        Ok(format!("# shellcheck shell=sh\n{SIGNATURE}\nexport PATH={bin}:\"$PATH\"\n{exports}"))
    }
}

impl Forge {
    /// Writes `env.sh` and `bin/`. Without ports they are the workspace's own; with built ports, their headers,
    /// libraries and packages are found too.
    pub fn environment(&self, plans: &[Plan]) -> Result<Environment> {
        let names: Vec<_> = plans.iter().map(|plan| plan.name.clone()).collect();
        let private = self.workspace.dir().join("envs").join(inputs::digest(&names).short());
        let public = if plans.is_empty() { self.workspace.dir() } else { &private };
        let toolchain = self.toolchain_for_all(plans)?;
        let tools = environment::write_tools(&private.join("tools"), &toolchain, self.workspace.profile)?;

        let mut sandbox = toolchain.sandbox(View::User);
        sandbox.mounts.extend(
            self.prefix_mounts(&names).into_iter().chain([Mount::read_only(private.join("tools"), TOOLS)]),
        );
        environment::search(&mut sandbox, &toolchain, &names)?;
        let link_flags: Vec<_> = plans.iter().flat_map(Plan::dependents_link_flags).collect();
        sandbox.set(wrappers::LINK_FLAGS_VARIABLE, link_flags.join(" "));
        sandbox.set("PATH", "/usr/bin:/bin");
        let launcher = sandbox.launcher()?;
        let launcher = shell::join(
            launcher.iter().map(|word| shell::text(Path::new(word))).collect::<Result<Vec<_>>>()?,
        );
        for name in &tools {
            let script = format!(
                "#!/bin/sh\n{SIGNATURE}\nexec {launcher} {TOOLS}/target/{} \"$@\"\n",
                shell::quote(name)
            );
            files::write_script(&public.join("bin").join(name), script)?;
        }
        let environment = Environment { bin: public.join("bin"), variables: self.exports(&toolchain)? };
        files::write(&public.join("env.sh"), environment.script()?)?;
        Ok(environment)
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
