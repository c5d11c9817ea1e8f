//! The user's own board, reached with their `ssh`. A job's files are copied into one temporary directory there.

mod connection;
mod transfer;

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    time::Duration,
};

use loongsmith_base::{Cache, Result, files, shell};
use loongsmith_report::Problem;
use loongsmith_target::{Cpu, Feature, Features, Loader, World};
use loongsmith_toolchain::{MOUNT_ROOT, Mount, Toolchain, check_package_name, host};

use crate::{
    job::{Job, JobResult, Outcome, Task},
    local::{HIDDEN_DIR, HIDDEN_PROGRAM_DIR, RUNNER, TOOLS},
    machine::{Machine, MachineConfig, MachineInfo, Target},
    native, probe,
    program::{self, Program},
    script::Script,
    supervisor::{Architecture, GRACE_SECONDS, Supervisor},
};
use connection::Connection;
use transfer::Transfer;

const SSH: host::Program = host::Program { name: "ssh", package: "openssh-client" };
const INSPECT_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Board {
    cache: Cache,
    /// It compiles the supervisor. Without one, crashes are not seen.
    toolchain: Option<Toolchain>,
    host: String,
    tools: PathBuf,
    info: MachineInfo,
}

pub(crate) fn open(config: &MachineConfig, host: &str) -> Result<Board> {
    let board = Board::open(config.cache, config.target, host, config.packages)?;
    Ok(Board { toolchain: Some(config.toolchain.clone()), ..board })
}

impl Board {
    /// A board has its own libraries, so a program of the user's runs there with no toolchain.
    pub fn open(cache: &Cache, target: &Target, host: &str, packages: &[String]) -> Result<Self> {
        if std::env::var_os(connection::COMMAND_VARIABLE).is_none() {
            host::need(cache, &[SSH])?;
        }
        let board = Self {
            cache: cache.clone(),
            toolchain: None,
            host: host.to_owned(),
            tools: native::tools(cache)?,
            info: MachineInfo::default(),
        };
        let (cpu, worlds, page_size) = board.inspect(packages)?;
        Ok(Self {
            info: native::check_fit(&format!("ssh:{host}"), &cpu, &worlds, page_size, target)?,
            ..board
        })
    }

    /// Finds the board's CPU, worlds and page size, and fails if it lacks one of the packages.
    fn inspect(&self, packages: &[String]) -> Result<(Cpu, Vec<World>, u64)> {
        packages.iter().try_for_each(|name| check_package_name(name)).map_err(Problem::new)?;
        let text = format!(
            "set -- {}\nprobes={}\nloaders={}\n{}",
            shell::join(packages),
            shell::quote(&probe::script()),
            shell::quote(&Loader::ALL.map(|loader| loader.path).join(" ")),
            include_str!("inspect.sh")
        );
        let scratch = self.cache.scratch()?;
        let (answers, log) = (scratch.path().join("answers"), scratch.path().join("log"));
        fs_err::create_dir(&answers)?;
        let outcome = self.run_under(
            &[],
            &Job {
                task: Task::Script { text, dir: HIDDEN_DIR.into(), log: log.clone() },
                mounts: vec![Mount::writable(&answers, HIDDEN_DIR)],
                env: [("TOOLS".to_owned(), TOOLS.to_owned())].into(),
                program_path: Vec::new(),
                library_path: Vec::new(),
                timeout: Some(INSPECT_TIMEOUT),
            },
        )?;
        let read = |file: &Path| files::read_lossy(file, 1 << 20).unwrap_or_default();
        let refuse = |why: &str| Problem::new(format!("the board `{}` {why}", self.host));
        if outcome != Outcome::Exited(0) {
            return Err(refuse("did not describe itself").note(loongsmith_report::printable(&read(&log))));
        }
        let [cpuinfo, ran, loaders, missing] =
            ["cpuinfo", "ran", "present", "missing"].map(|name| read(&answers.join(name)));
        let mut cpu = Cpu::from_text(&cpuinfo).ok_or_else(|| {
            refuse("has no LoongArch CPU in its /proc/cpuinfo")
                .help("name a LoongArch machine, or use `--on emulator`")
        })?;
        let probed = probe::read(&ran).ok_or_else(|| {
            refuse("does not run LoongArch programs from its temporary directory").help(
                "if that is mounted `noexec`, set `LOONGSMITH_SSH_DIR` to another directory on the board",
            )
        })?;
        cpu.features = actual_features(cpu.features, probed.runs);
        if !missing.is_empty() {
            let names: Vec<_> =
                packages.iter().filter(|name| missing.lines().any(|line| line == *name)).cloned().collect();
            let names = names.join(" ");
            return Err(
                refuse(&format!("lacks {names}")).help(format!("run `apt-get install {names}` there"))
            );
        }
        Ok((cpu, Loader::worlds(|loader| loaders.lines().any(|line| line == loader)), probed.page_size))
    }

    /// `wrapper` goes in front of a script.
    fn run_under(&self, wrapper: &[String], job: &Job) -> Result<Outcome> {
        let mut mounts = [&job.mounts[..], &[Mount::read_only(&self.tools, TOOLS)]].concat();
        let program = match &job.task {
            Task::Program { program, .. } => self.add_program(job, program, &mut mounts)?,
            Task::Script { .. } => OsString::new(),
        };
        Connection::run(&self.host, job, |job_dir| {
            Transfer::new(&self.cache, &mounts, &start_script(job, job_dir, wrapper, &program)?)
        })
    }

    /// Adds the mounts that a program of the user's needs, and returns its name on the board.
    fn add_program(&self, job: &Job, name: &OsStr, mounts: &mut Vec<Mount>) -> Result<OsString> {
        let here = std::env::current_dir()?;
        let program = program::identify(job, name)?;
        transfer::check_size(&here)?;
        mounts.push(Mount::writable(&here, HIDDEN_DIR));
        let (Program::Target(path) | Program::Script(path)) = program else { return Ok(name.into()) };
        let is_in_a_port = path.as_os_str() != name;
        if is_in_a_port {
            return Ok(path.into());
        }
        let real = fs_err::canonicalize(&path)?;
        // Where it can, it keeps its name and its neighbours, which `$ORIGIN` may lead to.
        Ok(match real.strip_prefix(&here) {
            Ok(_) if path.is_relative() && real == here.join(&path) => path,
            Ok(below) if real.file_name() == path.file_name() => Path::new(HIDDEN_DIR).join(below),
            _ => {
                let inside = Path::new(HIDDEN_PROGRAM_DIR).join(path.file_name().unwrap_or_default());
                mounts.push(Mount::read_only(real, &inside));
                inside
            }
        }
        .into())
    }
}

/// The kernel lists few of the v1.1 features in cpuinfo, so the probes decide each feature that has one.
fn actual_features(described: Features, runs: Features) -> Features {
    // The kernel makes up for a CPU without unaligned access.
    let tried = probe::features().without(Feature::Ual.into());
    let features = described.without(tried).with(runs.common(tried));
    // These two have no instruction to try, and have always come with the rest of v1.1.
    let unseen = Features::of(&[Feature::Div32, Feature::LdSeqSa]);
    if features.with(unseen).includes(Features::V1_1) {
        features.with(unseen)
    } else {
        features.without(unseen)
    }
}

/// A path of the mounts as the board has it. Other text stays as it is.
fn on_board(job_dir: &Path, text: impl AsRef<OsStr>) -> OsString {
    let text = text.as_ref();
    if Path::new(text).starts_with(MOUNT_ROOT) {
        [job_dir.as_os_str(), text].join("".as_ref())
    } else {
        text.to_owned()
    }
}

/// The script that starts the job in `directory`. `program` is what [`Board::add_program`] returned.
fn start_script(job: &Job, job_dir: &Path, wrapper: &[String], program: &OsStr) -> Result<Vec<u8>> {
    if job_dir.to_string_lossy().contains([':', ';']) {
        return Err(Problem::new(format!(
            "the board's directory `{}` cannot be on a search path",
            job_dir.display()
        ))
        .help("set `LOONGSMITH_SSH_DIR` to a directory without `:` or `;`"));
    }
    let mut script = Script::default();
    script.code("set -e\n");
    for (variable, dirs) in [("PATH", &job.program_path), ("LD_LIBRARY_PATH", &job.library_path)] {
        for dir in dirs.iter().rev() {
            script.code("dir=$(printf %s").args([on_board(job_dir, dir)]);
            script.code(&format!(")\nexport {variable}=\"$dir${{{variable}:+:${variable}}}\"\n"));
        }
    }
    let own = [("RUNNER", RUNNER), ("BINFMT", "1"), ("MACHINE", "ssh")];
    let variables = own.into_iter().chain(job.env.iter().map(|(name, value)| (&**name, &**value)));
    let variables = variables.map(|(name, value)| (name, on_board(job_dir, value)));
    match &job.task {
        Task::Script { text, dir, .. } => {
            script.code("mkdir tmp\ntmp=$PWD/tmp\ncd").args([on_board(job_dir, dir)]);
            script.code("\nexec").args(wrapper.iter().map(|argument| on_board(job_dir, argument)));
            script.code(
                " /usr/bin/env -i -- PATH=\"$PATH\" ${LD_LIBRARY_PATH:+\"LD_LIBRARY_PATH=$LD_LIBRARY_PATH\"}",
            );
            script.code(r#" HOME="$tmp" TMPDIR="$tmp" LC_ALL=C.UTF-8 TZ=UTC"#).variables(variables);
            script.args(["/bin/sh", "-euc", text]).code(" 2>&1\n");
        }
        Task::Program { program: typed, arguments } => {
            let program = on_board(job_dir, program);
            if !typed.as_encoded_bytes().contains(&b'/') {
                script.code("command -v --").args([&program]).code(" >/dev/null || exec true >missing\n");
            }
            script
                .code("cd")
                .args([on_board(job_dir, HIDDEN_DIR)])
                .code("\nexec env --")
                .variables(variables);
            script.args(["/bin/sh", "-c", r#"exec "$@""#, "sh"]).args([program]).args(arguments).code("\n");
        }
    }
    Ok(script.0)
}

impl Machine for Board {
    fn info(&self) -> &MachineInfo {
        &self.info
    }

    fn run(&self, job: &Job) -> Result<JobResult> {
        let Some(toolchain) = &self.toolchain else {
            return Ok(JobResult { outcome: self.run_under(&[], job)?, crashes: None });
        };
        let supervisor = Supervisor::new(&self.cache, toolchain, Architecture::LoongArch)?;
        let mut job = job.clone();
        job.mounts.extend(supervisor.mounts());
        let outcome = self.run_under(&supervisor.argv(GRACE_SECONDS), &job)?;
        supervisor.finish(outcome)
    }
}
