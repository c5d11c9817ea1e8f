//! Bazel: an analysis pass, then the build, with target and host actions on one LoongArch toolchain.

mod arguments;
mod downloads;
mod files;
mod program;
mod settings;
mod stubs;

use std::path::Path;

use loongsmith_base::{Result, Sha256, redact, shell, tree};
use loongsmith_recipe::{Invalid, Step, invalid, reject_keys};
use loongsmith_toolchain::{Sandbox, View};

pub use self::settings::Bazel;
use self::{
    arguments::{GENERATED, Invocation, STATE_DIR},
    program::Conda,
};
use crate::{
    context::{BuildConfig, Context},
    driver::{
        interface::{Driver, Outline, Pass, StepContext},
        variables::apply_step,
    },
    licences::{Collector, has_licence_text},
    paths::inside,
    record::BuildRecord,
    sandbox::{Purpose, set_step_variables},
    source::download::Download,
    unit::Unit,
};

/// Any one of these makes a directory a repository.
const REPOSITORY_MARKERS: [&str; 4] = ["WORKSPACE", "WORKSPACE.bazel", "REPO.bazel", "MODULE.bazel"];

impl Bazel {
    /// What the step would run, worked out without a sandbox.
    fn planned(&self, config: &BuildConfig, unit: &Unit, step: &Step) -> Result<Invocation> {
        let mut sandbox = Sandbox::new(Path::new("/"), View::Closed);
        set_step_variables(&mut sandbox, unit, Purpose::TargetStep, config.jobs);
        apply_step(step, &mut sandbox)?;
        Invocation::new(self, config, unit, step, &sandbox)
    }
}

impl Driver for Bazel {
    fn validate(&self, step: &Step) -> std::result::Result<(), Invalid> {
        if self.targets.is_empty() {
            return invalid("a `bazel` step needs `targets`", "list the labels to build");
        }
        reject_keys(&[("host", step.host)], "this driver")
    }

    fn packages(&self) -> Vec<&'static str> {
        if self.settings.program.is_some() { Vec::new() } else { vec!["bazel-bootstrap"] }
    }

    fn needs_binfmt(&self) -> Option<&'static str> {
        Some("Bazel builds its own tools for LoongArch too")
    }

    fn state_dir(&self) -> Option<&'static str> {
        Some(STATE_DIR)
    }

    fn unusable_inputs(&self, unit: &Unit) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        for (name, source) in self.settings.overrides(unit) {
            let Some(files) = &source.files else { continue };
            if unit.patches.iter().any(|patch| patch.dir == source.into) {
                continue;
            }
            if !REPOSITORY_MARKERS.iter().any(|marker| files.0.contains_key(Path::new(marker))) {
                faults.push(format!(
                    "the override `{name}` is not a Bazel repository: add an empty `WORKSPACE` to it"
                ));
            }
            // The generated toolchain names `@platforms//cpu:loongarch64`.
            if name == "platforms" {
                let cpus = files.file(Path::new("cpu/BUILD"))?.or(files.file(Path::new("cpu/BUILD.bazel"))?);
                if !cpus.is_some_and(|text| String::from_utf8_lossy(&text).contains("\"loongarch64\"")) {
                    faults.push("the override `platforms` has no `cpu:loongarch64`: use a copy that has, such as Debian's".to_owned());
                }
            }
        }
        for (name, port) in self.settings.wheels.iter().filter(|(_, port)| !unit.depends.contains(port)) {
            faults.push(format!(
                "the repository `{name}` takes the wheel of `{port}`: add that port to `depends`"
            ));
        }
        Ok(faults)
    }

    fn unusable_tool(&self, context: &Context, unit: &Unit, step: &Step) -> Result<Option<String>> {
        let Invocation { version, startup, .. } = self.planned(&context.config, unit, step)?;
        let conda = Conda::of(&self.settings, unit);
        Ok(version.and_then(|wanted| program::wrong_version(context, unit, conda, &startup[0], &wanted)))
    }

    fn outline(&self, config: &BuildConfig, unit: &Unit, step: &Step) -> Result<Outline> {
        let Invocation { analysis, build, remotes, .. } = self.planned(config, unit, step)?;
        Ok(Outline {
            summary: shell::join(&self.targets),
            commands: vec![analysis, build],
            needs_network: !remotes.is_empty(),
            resolved: vec![("bazel", serde_json::to_value(&self.settings).map_err(std::io::Error::from)?)],
        })
    }

    fn command(&self, step: &StepContext, sandbox: &mut Sandbox, _: Vec<String>) -> Result<Vec<String>> {
        let invocation = Invocation::new(self, &step.context.config, step.unit, step.step, sandbox)?;
        sandbox.network |= !invocation.remotes.is_empty();
        let mut lines = with_server(&invocation);
        if let Some(dir) = &self.settings.install {
            lines.push(format!("{} >/tmp/bazel-outputs", shell::join(&invocation.outputs)));
            lines.push(format!("into={}", shell::quote(&inside(&step.unit.name, &format!("prefix/{dir}")))));
            lines.push(include_str!("install.sh").to_owned());
        }
        Ok(step.shell(&lines, invocation.build))
    }

    fn first_pass(
        &self,
        step: &StepContext,
        sandbox: &Sandbox,
        environment: &Sha256,
    ) -> Result<Option<Pass>> {
        let (cache, dirs, mut sandbox) = (step.context.cache(), step.dirs(), sandbox.clone());
        let invocation = Invocation::new(self, &step.context.config, step.unit, step.step, &sandbox)?;
        let generated = tree::inside(&dirs.tree(), Path::new(&*step.step.dir).join(GENERATED))?;
        files::write(&generated, step, &invocation, &sandbox, environment)?;
        downloads::seed(cache, &step.unit.pins.downloads, &dirs.state())?;
        if self.settings.downloads && !cache.offline {
            downloads::open_network(&mut sandbox);
        }
        Ok(Some(Pass {
            name: "analysis",
            sandbox,
            argv: step.shell(&with_server(&invocation), invocation.analysis),
        }))
    }

    fn record(&self, step: &StepContext, record: &mut BuildRecord) -> Result<()> {
        let remotes = self.planned(&step.context.config, step.unit, step.step)?.remotes;
        record.remotes.extend(remotes.iter().map(|url| redact::text(url)));
        for download in downloads::import(step.context.cache(), &step.dirs().state())? {
            if !record.downloads.contains(&download) {
                record.downloads.push(download);
            }
        }
        // Bazel gives each file a seed of its own.
        for (flags, count) in std::mem::take(&mut record.flags_passed) {
            let flags: Vec<_> =
                flags.split_whitespace().filter(|flag| !flag.starts_with("-frandom-seed=")).collect();
            *record.flags_passed.entry(flags.join(" ")).or_default() += count;
        }
        Ok(())
    }

    fn collect_licences(
        &self,
        context: &Context,
        unit: &Unit,
        _: &[Download],
        collector: &mut Collector,
    ) -> Result<()> {
        if !self.settings.downloads {
            return Ok(());
        }
        let external = tree::inside(
            &context.dirs(unit).state(),
            Path::new(unit.platform.profile.name).join("external"),
        )?;
        for entry in walkdir::WalkDir::new(external)
            .min_depth(1)
            .max_depth(1)
            .sort_by_file_name()
            .into_iter()
            .flatten()
        {
            // Overrides are links. Many repositories are generated and have no text, so none counts as missing.
            if entry.file_type().is_dir() && has_licence_text(entry.path()) {
                let (name, into) = (entry.file_name(), Path::new("bazel").join(&unit.name));
                collector.package(
                    format!("the Bazel repository {}", name.display()),
                    entry.path(),
                    &into.join(name),
                )?;
            }
        }
        Ok(())
    }
}

/// The lines that run `"$@"`, and in the end stop Bazel's server. Killed with the sandbox, it might forget its work.
fn with_server(invocation: &Invocation) -> Vec<String> {
    let shutdown = format!("{} shutdown || true", shell::join(&invocation.startup));
    // Bazel takes a file of its own for damaged unless its time is about ten years ahead.
    let touch = |dir| format!("find {} -exec touch -hd '10 years' {{}} +", shell::quote(dir));
    let run = [format!("trap {} EXIT", shell::quote(&shutdown)), "\"$@\"".to_owned()];
    invocation.install_base.as_deref().map(touch).into_iter().chain(run).collect()
}
