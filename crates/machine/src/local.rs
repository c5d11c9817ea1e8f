//! The machines that run in the toolchain's sandbox: the emulator, and a LoongArch host.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use loongsmith_base::{Cache, Result, process};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Mount, Sandbox, Toolchain, View, host};
use signal_hook::consts::{SIGINT, SIGQUIT};

use crate::{
    job::{Job, JobResult, Outcome, Task},
    machine::{Machine, MachineInfo},
    program::{self, Program},
    supervisor::{self, Architecture, Supervisor},
};

/// Where the sandbox has the machine's own scripts.
pub(crate) const TOOLS: &str = "/loongsmith/machine";
pub(crate) const RUNNER: &str = "/loongsmith/machine/runner";
/// Where the current directory is when the root has a directory of its own at that path.
pub(crate) const HIDDEN_DIR: &str = "/loongsmith/here";
pub(crate) const HIDDEN_PROGRAM_DIR: &str = "/loongsmith/program";

/// What makes target programs run in a sandbox.
pub struct Local {
    pub(crate) cache: Cache,
    pub(crate) toolchain: Toolchain,
    pub(crate) info: MachineInfo,
    pub(crate) mounts: Vec<Mount>,
    pub(crate) env: Vec<(&'static str, OsString)>,
    pub(crate) binfmt: Option<PathBuf>,
    /// Whether the kernel starts target programs.
    pub(crate) direct: bool,
}

impl Local {
    /// Whether target programs start by name, and not only through the runner.
    pub fn starts_programs(&self) -> bool {
        self.direct
    }

    /// Lets target programs run in `sandbox`.
    pub fn equip(&self, sandbox: &mut Sandbox) {
        sandbox.mounts.extend(self.mounts.iter().cloned());
        sandbox.binfmt.clone_from(&self.binfmt);
        self.env.iter().for_each(|(name, value)| sandbox.set(name, value));
        sandbox.set("RUNNER", RUNNER);
        sandbox.set("BINFMT", if self.direct { "1" } else { "0" });
        sandbox.set("MACHINE", &self.info.name);
    }

    pub(crate) fn sandbox(&self, job: &Job, view: View) -> Sandbox {
        let mut sandbox = self.toolchain.sandbox(view);
        self.equip(&mut sandbox);
        job.add_to(&mut sandbox);
        sandbox
    }

    fn user_sandbox(&self, job: &Job) -> Result<Sandbox> {
        let mut sandbox = self.sandbox(job, View::User);
        let here = std::env::current_dir()?;
        if !sandbox.shows(&here) {
            sandbox.mounts.push(Mount::writable(here, HIDDEN_DIR));
            sandbox.dir = Some(HIDDEN_DIR.into());
        }
        Ok(sandbox)
    }

    /// Runs the job's program under the toolchain's gdb, and returns gdb's status.
    pub fn debug(&self, job: &Job, gdb_arguments: &[OsString]) -> Result<u8> {
        let Task::Program { program, arguments } = &job.task else {
            return Err(Problem::new("a script has no debugger"));
        };
        let mut sandbox = self.user_sandbox(job)?;
        let path = match program::identify(job, program)? {
            Program::Target(path) => reveal(&mut sandbox, path),
            Program::OnPath => return Err(program::not_found(program)),
            Program::Script(path) => {
                return Err(Problem::new(format!("`{}` is a script", path.display()))
                    .help("name the LoongArch program that it starts"));
            }
        };
        let mut command = sandbox.command(["/bin/sh", "-c", include_str!("gdb.sh"), "debug"])?;
        command.arg(self.toolchain.sysroot().dir_in_sandbox()).arg(gdb_arguments.len().to_string());
        run_attached(command.args(gdb_arguments).arg(path).args(arguments))
    }

    fn user_command(
        &self,
        job: &Job,
        name: &OsStr,
        arguments: &[OsString],
        supervisor: Option<&Supervisor>,
    ) -> Result<Command> {
        let mut sandbox = self.user_sandbox(job)?;
        let mut words: Vec<OsString> = match program::identify(job, name)? {
            Program::Target(path) => vec![RUNNER.into(), reveal(&mut sandbox, path).into()],
            Program::Script(path) => vec![reveal(&mut sandbox, path).into()],
            Program::OnPath => {
                let mut lookup = sandbox.command([
                    OsStr::new("sh"),
                    "-c".as_ref(),
                    r#"command -v -- "$0""#.as_ref(),
                    name,
                ])?;
                let found = process::output(&mut lookup)?;
                if !found.status.success() {
                    return Err(program::not_found(name));
                }
                if !host::IS_LOONGARCH {
                    let name = name.display();
                    self.cache.reporter.say(&format!("note: `{name}` is not from a port, so only the LoongArch programs that it starts are emulated"));
                }
                vec![name.into()]
            }
        };
        words.extend_from_slice(arguments);
        if host::IS_LOONGARCH && job.mounts.is_empty() {
            let words = &words[usize::from(words[0] == RUNNER)..];
            let mut command = Command::new(&words[0]);
            command.args(&words[1..]).envs(&job.env);
            return Ok(command);
        }
        sandbox.mounts.extend(supervisor.iter().flat_map(|it| it.mounts()));
        let wrapper = supervisor.iter().flat_map(|it| it.argv(0)).map(OsString::from);
        // `env`, which starts the command inside, would take a path with `=` in it for a variable.
        sandbox
            .command(wrapper.chain(["/bin/sh", "-c", r#"exec "$@""#, "sh"].map(OsString::from)).chain(words))
    }
}

/// The terminal sends these to the program too, and what they mean is for it to decide.
fn leave_interrupts_to_child() -> Result<()> {
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    Ok(())
}

/// Runs a command on the user's terminal, and returns its status.
pub fn run_attached(command: &mut Command) -> Result<u8> {
    leave_interrupts_to_child()?;
    Ok(process::shell_status(process::spawn(command)?.wait()?))
}

/// The path by which the sandbox finds a program that may lie where the root has files of its own.
pub(crate) fn reveal(sandbox: &mut Sandbox, path: PathBuf) -> PathBuf {
    let Ok(real) = path.canonicalize() else { return path };
    match (real.parent(), real.file_name()) {
        (Some(dir), Some(name)) if !sandbox.shows(&real) => {
            sandbox.mounts.push(Mount::read_only(dir, HIDDEN_PROGRAM_DIR));
            Path::new(HIDDEN_PROGRAM_DIR).join(name)
        }
        _ if sandbox.dir.is_some() => real,
        _ => path,
    }
}

impl Machine for Local {
    fn info(&self) -> &MachineInfo {
        &self.info
    }

    fn run(&self, job: &Job) -> Result<JobResult> {
        match &job.task {
            Task::Script { text, dir, log } => {
                let mut sandbox = self.sandbox(job, View::Closed);
                sandbox.dir = Some(dir.clone());
                supervisor::run_script(&self.cache, &self.toolchain, sandbox, text, log, job.timeout)
            }
            Task::Program { program, arguments } => {
                // A process has only one tracer, and on real hardware that is left to gdb or LeakSanitizer.
                let supervisor = (!host::IS_LOONGARCH)
                    .then(|| Supervisor::new(&self.cache, &self.toolchain, Architecture::Host))
                    .transpose()?;
                let mut command = self.user_command(job, program, arguments, supervisor.as_ref())?;
                leave_interrupts_to_child()?;
                let outcome = Outcome::of(&mut command, job.timeout)?;
                supervisor.map_or(Ok(JobResult { outcome, crashes: None }), |it| it.finish(outcome))
            }
        }
    }
}
