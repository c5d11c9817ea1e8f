//! Seeing every crash of a job, whatever its shell or a parent does with the status.
//!
//! The same small tracer, `supervisor.c`, runs on every machine. Under the emulator it traces QEMU, which dies of the
//! signal that its program died of.

mod report;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use loongsmith_base::{Cache, Result, Sha256, files, process};
use loongsmith_toolchain::{Mount, Sandbox, Toolchain, View, host};

use crate::{
    job::{JobResult, Outcome},
    settings, snapshot,
};
use report::Report;

const SOURCE: &str = include_str!("supervisor.c");
const PROGRAM_DIR: &str = "/loongsmith/supervisor";
const REPORT_DIR: &str = "/loongsmith/crashes";
/// It must run on the least of CPUs, whatever the compiler's default is.
const FREESTANDING: [&str; 7] = [
    "-static",
    "-nostdlib",
    "-ffreestanding",
    "-fno-stack-protector",
    "-fno-pie",
    "-march=loongarch64",
    "-mstrict-align",
];
/// The seconds that a script's background processes get to end, or to crash, after the script has ended.
pub(crate) const GRACE_SECONDS: u32 = 5;

/// What a machine's kernel runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Architecture {
    Host,
    LoongArch,
}

/// The supervisor of one job.
pub(crate) struct Supervisor {
    /// The directory with the program. Without it the job runs unsupervised.
    program: Option<PathBuf>,
    reports: Arc<tempfile::TempDir>,
}

impl Supervisor {
    pub(crate) fn new(cache: &Cache, toolchain: &Toolchain, architecture: Architecture) -> Result<Self> {
        let program = if settings::is_on("LOONGSMITH_SUPERVISOR")? {
            match compile(cache, toolchain, architecture) {
                // The user's own toolchain need not have a compiler for the host.
                Err(_) if !toolchain.is_managed() => None,
                result => result?,
            }
        } else {
            None
        };
        Ok(Self { program, reports: cache.scratch()?.into() })
    }

    pub(crate) fn mounts(&self) -> Vec<Mount> {
        let Some(program) = &self.program else { return Vec::new() };
        vec![Mount::read_only(program, PROGRAM_DIR), Mount::writable(self.reports.path(), REPORT_DIR)]
    }

    /// What goes in front of a command, whose program must be an absolute path.
    pub(crate) fn argv(&self, grace_seconds: u32) -> Vec<String> {
        if self.program.is_none() {
            return Vec::new();
        }
        vec![format!("{PROGRAM_DIR}/supervisor"), REPORT_DIR.to_owned(), grace_seconds.to_string()]
    }

    pub(crate) fn finish(self, outcome: Outcome) -> Result<JobResult> {
        let bytes = snapshot::read_plain(&self.reports, "report").unwrap_or_default();
        let report = Report::parse(&bytes, &self.reports);
        let outcome = match (outcome, report.status) {
            // The time ran out in the grace period.
            (Outcome::TimedOut, Some(status)) => Outcome::Exited(status),
            _ => outcome,
        };
        Ok(JobResult { outcome, crashes: report.traced.then_some(report.crashes) })
    }
}

fn compile(cache: &Cache, toolchain: &Toolchain, architecture: Architecture) -> Result<Option<PathBuf>> {
    let (compiler, flags) = if architecture == Architecture::LoongArch || host::IS_LOONGARCH {
        (toolchain.tool("gcc"), &FREESTANDING[..])
    } else {
        (toolchain.host_tool("gcc"), &[][..])
    };
    let Some(compiler) = compiler else { return Ok(None) };
    let key = Sha256::of(format!("{compiler:?} {flags:?} {SOURCE}"));
    let dir = cache.make_once("machines", key.short(), |dir| {
        files::write(&dir.join("supervisor.c"), SOURCE)?;
        let mut sandbox = toolchain.sandbox(View::Closed);
        sandbox.mounts.push(Mount::writable(dir, PROGRAM_DIR));
        sandbox.dir = Some(PROGRAM_DIR.into());
        let mut command = sandbox.command([&compiler])?;
        command.args(flags).args(["-O1", "supervisor.c", "-o", "supervisor"]);
        process::capture(&mut command, "cannot compile the supervisor").map(drop)
    });
    dir.map(Some)
}

/// Runs a script for `sh -eu` in one of the toolchain's sandboxes, and appends its output to `log`.
pub fn run_script(
    cache: &Cache,
    toolchain: &Toolchain,
    mut sandbox: Sandbox,
    script: &str,
    log: &Path,
    timeout: Option<Duration>,
) -> Result<JobResult> {
    let supervisor = Supervisor::new(cache, toolchain, Architecture::Host)?;
    sandbox.mounts.extend(supervisor.mounts());
    let mut command = sandbox.command(supervisor.argv(GRACE_SECONDS))?;
    process::log_to(command.args(["/bin/sh", "-euc", script]), log)?;
    supervisor.finish(Outcome::of(&mut command, timeout)?)
}
