//! Bazel: an analysis pass, then the build, with target and host actions on one LoongArch toolchain.

mod arguments;
mod downloads;
mod files;

use std::path::Path;

use loongsmith_base::{Result, redact, shell};
use loongsmith_toolchain::{Mount, Sandbox, View, wrappers};

use self::arguments::Invocation;
pub use self::downloads::{record as downloads, repositories};
use super::Context;
use crate::{
    Forge, Plan, environment,
    inputs::Inputs,
    port::{BazelSettings, Driver, Step},
    tree,
    workspace::PortDirs,
};

/// Debian's Bazel, for a step that names no `program`.
pub const PACKAGES: &[&str] = &["bazel-bootstrap"];

/// What the driver writes at the top of the Bazel workspace.
const GENERATED: &str = "loongsmith-bazel";

/// Copies the files that `cquery` lists. The output base may also hold those of earlier builds.
const INSTALL: &str = r#"mkdir -p "$folder"
grep . /tmp/bazel-outputs | while IFS= read -r file; do
    [ ! -e "$folder/${file##*/}" ] || { echo "error: two of Bazel's outputs are called ${file##*/}"; exit 1; }
    cp -RL "$file" "$folder/" && chmod -R u+w "$folder/${file##*/}"
done"#;

/// Where the sandbox has the folder that outlives a failed build: the output base and the downloads.
fn kept(plan: &Plan) -> String {
    environment::inside(&plan.name, "bazel")
}

impl Step {
    fn bazel_settings(&self) -> BazelSettings {
        self.bazel.clone().unwrap_or_default()
    }

    /// The packages that the step adds to the toolchain.
    pub(crate) fn packages(&self) -> &'static [&'static str] {
        if self.bazel_settings().program.is_some() { &[] } else { self.driver.packages() }
    }
}

impl Plan {
    /// Whether the kernel must be able to start LoongArch programs for the build to work.
    pub(crate) fn runs_target_programs(&self) -> bool {
        self.steps.iter().any(|step| step.driver == Driver::Bazel)
    }

    /// Lets later steps and checks follow `bazel-bin`.
    pub(crate) fn bazel_mount(&self, dirs: &PortDirs, writable: bool) -> Result<Option<Mount>> {
        if self.steps.iter().all(|step| step.driver != Driver::Bazel) {
            return Ok(None);
        }
        fs_err::create_dir_all(dirs.bazel())?;
        Ok(Some(Mount { host: dirs.bazel(), inside: kept(self).into(), writable }))
    }

    /// What each `bazel` step would run, worked out without a sandbox.
    fn invocations(&self, jobs: usize, offline: bool) -> Result<Vec<Invocation>> {
        let invocation = |step: &Step| {
            let mut sandbox = Sandbox::new(Path::new("/"), View::Closed);
            let variables = self.variables(jobs).into_iter().chain(wrappers::target_variables());
            variables.for_each(|(name, value)| sandbox.set(&name, value));
            sandbox.set("SRC", environment::inside(&self.name, "src"));
            sandbox.set("SOURCE_DATE_EPOCH", environment::EPOCH.to_string());
            step.set_variables(&mut sandbox)?;
            Invocation::new(self, step, &sandbox, jobs, offline)
        };
        self.steps.iter().filter(|step| step.driver == Driver::Bazel).map(invocation).collect()
    }

    /// The analysis and the build of each `bazel` step, as they may be shown.
    pub(crate) fn bazel_commands(&self, jobs: usize, offline: bool) -> Result<Vec<Vec<String>>> {
        let passes = self.invocations(jobs, offline)?.into_iter().flat_map(|one| [one.analysis, one.build]);
        Ok(passes.map(|words| words.iter().map(|word| redact::text(word)).collect()).collect())
    }

    pub(crate) fn bazel_remotes(&self) -> Result<Vec<String>> {
        let remotes = self.invocations(1, false)?.into_iter().flat_map(|one| one.remotes);
        Ok(remotes.map(|url| redact::text(&url)).collect())
    }
}

impl Forge {
    /// Writes the generated package and runs the analysis pass. `sandbox` is left ready for the build.
    pub(crate) fn analyse(
        &self,
        plan: &Plan,
        at: usize,
        inputs: &Inputs,
        sandbox: &mut Sandbox,
    ) -> Result<()> {
        let (dirs, step) = (self.workspace.port(&plan.name), &plan.steps[at]);
        let mut own = sandbox.clone();
        step.set_variables(&mut own)?;
        let invocation = Invocation::new(plan, step, &own, self.jobs, self.cache.offline)?;
        let identity = inputs.key_of(|name| {
            ["the toolchain", "dependency ", "an output of "].iter().any(|start| name.starts_with(start))
        });
        let generated = tree::inside(&dirs.tree(), Path::new(&*step.dir).join(GENERATED))?;
        files::write(&generated, &dirs.tools(), &invocation, &own, &identity)?;
        downloads::seed(&self.cache, &self.given, &dirs.bazel())?;

        sandbox.network |= !invocation.remotes.is_empty();
        own.network = sandbox.network;
        if step.bazel_settings().downloads && !self.cache.offline {
            downloads::open_network(&mut own);
        }
        own.dir = Some(Path::new(&environment::inside(&plan.name, "src")).join(&step.dir));
        let (title, log) = (format!("{}, analysis", step.title()), format!("step-{}-analysis", at + 1));
        self.run_logged(plan, &title, &log, &own, &with_server(&invocation, "", &invocation.analysis))
    }
}

/// The build pass.
pub fn command(step: &Step, sandbox: &Sandbox, context: &Context) -> Result<Vec<String>> {
    let invocation = Invocation::new(context.plan, step, sandbox, context.jobs, true)?;
    let install = step.bazel_settings().install.map(|folder| {
        let folder = environment::inside(&context.plan.name, &format!("prefix/{folder}"));
        let (query, folder) = (shell::join(&invocation.outputs), shell::quote(&folder));
        format!("{query} >/tmp/bazel-outputs\nfolder={folder}\n{INSTALL}")
    });
    Ok(with_server(&invocation, &install.unwrap_or_default(), &invocation.build))
}

/// Runs `words` and then the script. The sandbox would kill Bazel's server, which might lose the record of its work.
fn with_server(invocation: &Invocation, then: &str, words: &[String]) -> Vec<String> {
    let shutdown = shell::quote(&format!("{} shutdown || true", shell::join(&invocation.startup)));
    let script = format!("trap {shutdown} EXIT\n\"$@\"\n{then}");
    ["sh".to_owned(), "-euc".to_owned(), script, "bazel".to_owned()]
        .into_iter()
        .chain(words.iter().cloned())
        .collect()
}
