//! What the engine asks of a driver.

use std::path::Path;

use loongsmith_base::{Result, Sha256, shell};
use loongsmith_recipe::{Invalid, Layer, Step};
use loongsmith_target::Platform;
use loongsmith_toolchain::{Sandbox, Toolchain};

use crate::{
    context::{BuildConfig, Context},
    licences::Collector,
    record::BuildRecord,
    source::download::Download,
    unit::Unit,
    workspace::PortDirs,
};

/// A driver is the step's own settings: a struct that serde reads, with `deny_unknown_fields`, from the keys that not
/// every step has. Only [`Self::command`] must be written. The methods are in the order in which they are called.
pub trait Driver {
    /// Rules that span several keys.
    fn validate(&self, _step: &Step) -> std::result::Result<(), Invalid> {
        Ok(())
    }

    /// The Debian packages that it adds to the toolchain.
    fn packages(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// The part of the system's sysroot that it needs beside C's, if the system has such a part.
    fn layer(&self, _platform: Platform) -> Option<Layer> {
        None
    }

    /// Why the step cannot be built for this platform, and what to do instead.
    fn refuse(&self, _step: &Step, _platform: Platform) -> Option<&'static str> {
        None
    }

    /// Why the kernel must be able to start LoongArch programs by name, if it must.
    fn needs_binfmt(&self) -> Option<&'static str> {
        None
    }

    /// The name of a directory beside `src` and `prefix` that outlives the build, if it keeps one.
    fn state_dir(&self) -> Option<&'static str> {
        None
    }

    /// What is wrong with the unit's local sources, where the tool would find that out only late.
    fn unusable_inputs(&self, _unit: &Unit) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// What can be said of the step with no toolchain and no sandbox.
    fn outline(&self, _config: &BuildConfig, _unit: &Unit, step: &Step) -> Result<Outline> {
        Ok(Outline { summary: shell::join(&step.args), ..Outline::default() })
    }

    /// Why the tool that the user named cannot do the step. This is asked before any port is built.
    fn unusable_tool(&self, _context: &Context, _unit: &Unit, _step: &Step) -> Result<Option<String>> {
        Ok(None)
    }

    /// Brings what the step needs into the store, such as the crates of a lock file. The patched sources exist by now.
    /// A step itself has no network.
    fn fetch(&self, _step: &StepContext) -> Result<Vec<Download>> {
        Ok(Vec::new())
    }

    /// Fills the step's `/tmp`, completes its sandbox, and returns its argv. `args` are the step's, expanded.
    fn command(&self, step: &StepContext, sandbox: &mut Sandbox, args: Vec<String>) -> Result<Vec<String>>;

    /// A command to run before that one. `environment` changes with the toolchain and the dependencies.
    fn first_pass(
        &self,
        _step: &StepContext,
        _sandbox: &Sandbox,
        _environment: &Sha256,
    ) -> Result<Option<Pass>> {
        Ok(None)
    }

    /// Fails if the command ended with status 0 and yet did not do its job.
    fn check_result(&self, _step: &StepContext, _log: &Path) -> Result<()> {
        Ok(())
    }

    /// Adds to the record of the finished build. It is called for a step that was reused, too.
    fn record(&self, _step: &StepContext, _record: &mut BuildRecord) -> Result<()> {
        Ok(())
    }

    /// Adds the licence texts of what it fetched. `downloads` are all of the build's.
    fn collect_licences(
        &self,
        _context: &Context,
        _unit: &Unit,
        _downloads: &[Download],
        _collector: &mut Collector,
    ) -> Result<()> {
        Ok(())
    }
}

#[derive(Default)]
pub struct Outline {
    /// What a dry run shows after the step's title.
    pub summary: String,
    /// The commands in full, if they follow from the unit alone.
    pub commands: Vec<Vec<String>>,
    pub needs_network: bool,
    /// Keys that a dry run shows with their defaults filled in, and not as they were written.
    pub resolved: Vec<(&'static str, serde_json::Value)>,
}

pub struct Pass {
    /// For its title and its log.
    pub name: &'static str,
    pub sandbox: Sandbox,
    pub argv: Vec<String>,
}

/// One step of a build.
pub struct StepContext<'a> {
    pub context: &'a Context,
    pub unit: &'a Unit,
    pub step: &'a Step,
    pub toolchain: &'a Toolchain,
    /// What [`Driver::fetch`] returned.
    pub downloads: &'a [Download],
}

impl StepContext<'_> {
    /// The host's paths of the port's directories. The sandbox has `temporary()` as `/tmp`.
    pub fn dirs(&self) -> PortDirs {
        self.context.dirs(self.unit)
    }

    pub fn jobs(&self) -> usize {
        self.context.config.jobs
    }

    /// The argv that runs these lines in a shell, with `args` as `"$@"`.
    pub fn shell(&self, lines: &[String], args: Vec<String>) -> Vec<String> {
        [vec!["sh".into(), "-euc".into(), lines.join("\n"), self.step.title()], args].concat()
    }
}
