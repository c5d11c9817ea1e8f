//! Running a job again on the emulator, traced, to see where SIGILL stopped it.
//!
//! A trace takes a file descriptor and much time, so the run that counts has none.

mod trace;

use std::{
    cell::RefCell,
    ffi::{OsStr, OsString},
    fs::File,
    io::BufReader,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use loongsmith_base::{Result, files, process};
use loongsmith_toolchain::{MOUNT_ROOT, Mount, Sandbox, View};

use self::trace::{Fault, Place};
use crate::{
    emulator,
    job::{Job, JobResult, Outcome, Task},
    local::{Local, RUNNER},
    machine::{Machine, MachineConfig, MachineInfo},
    native::LOADERS,
    program::{self, Program},
};

const LONGEST: Duration = Duration::from_secs(600);
const MAX_TRAPS: usize = 5;
/// A larger current folder is not copied, and so cannot be written.
const MAX_FILES: usize = 5000;
const MAX_BYTES: u64 = 64 << 20;
/// Prints a file as the emulator finds it, and its real path on stderr.
const FETCH: &str =
    r#"f=$QEMU_LD_PREFIX/$0; [ -f "$f" ] || f=$0; [ -f "$f" ] && realpath "$f" >&2 && cat "$f""#;

/// An instruction that ended a process.
pub struct Trap {
    /// As it was started.
    pub program: PathBuf,
    /// In the process.
    pub address: u64,
    pub word: Option<u32>,
    /// Nothing for code that was made at run time, or whose file is gone.
    pub file: Option<TrapFile>,
}

pub struct TrapFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// As the file counts.
    pub address: u64,
}

/// The emulator, with a trace. A user's program gets no network, changes none of the user's files and prints nothing.
pub struct Replay {
    local: Local,
    scratch: tempfile::TempDir,
    limit: Duration,
    traps: RefCell<Vec<Trap>>,
}

impl Replay {
    /// `took` is the time of the run that failed.
    pub fn open(config: &MachineConfig, took: Duration) -> Result<Self> {
        let (mut local, scratch) = (emulator::open(config)?, config.cache.scratch()?);
        let (script, traces) = (scratch.path().join("emulator"), scratch.path().join("traces"));
        files::write_script(&script, include_str!("emulator.sh"))?;
        fs_err::create_dir(&traces)?;
        for mount in local.mounts.iter_mut().filter(|mount| mount.inside == Path::new(emulator::QEMU)) {
            mount.inside = "/loongsmith/traced-qemu".into();
        }
        local.mounts.extend([
            Mount::read_only(script, emulator::QEMU),
            Mount::writable(traces, "/loongsmith/traces"),
        ]);
        let limit = LONGEST.min(took * 3 + Duration::from_secs(30));
        Ok(Self { local, scratch, limit, traps: RefCell::default() })
    }

    pub fn traps(self) -> Vec<Trap> {
        self.traps.into_inner()
    }

    /// Gives a closed sandbox the user's variables and files, read-only, and a copy of the current folder.
    fn imitate_user(&self, job: &Job) -> Result<Sandbox> {
        let (user, here) = (self.local.sandbox(job, View::User), std::env::current_dir()?);
        let mut sandbox = self.local.sandbox(job, View::Closed);
        let own = ["/dev", "/proc", "/sys", "/run", MOUNT_ROOT].map(Path::new);
        let top = fs_err::read_dir("/")?.flatten().map(|entry| entry.path()).chain(["/usr/local".into()]);
        let shown = top.filter(|path| {
            user.shows(path) && !own.contains(&&**path) && path.is_dir() && !path.is_symlink()
        });
        sandbox.mounts.extend(shown.map(|path| Mount::read_only(&path, &path)));
        let copy = self.scratch.path().join("here");
        if is_small(&here)
            && process::output(Command::new("cp").arg("-a").arg(&here).arg(&copy))?.status.success()
        {
            sandbox.mounts.push(Mount::writable(copy, &here));
        }
        sandbox
            .env
            .extend(std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value))));
        sandbox.env.extend(user.env);
        sandbox.set("TMPDIR", "/dev/shm");
        sandbox.dir = Some(here);
        Ok(sandbox)
    }

    fn collect(&self, sandbox: &Sandbox) -> Result<()> {
        let entries = fs_err::read_dir(self.scratch.path().join("traces"))?.flatten();
        // The job could write here too, so only plain files are read.
        let is_plain = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_file());
        let mut traces: Vec<_> = entries.map(|entry| entry.path()).collect();
        traces.retain(|path| {
            path.extension() == Some("trace".as_ref())
                && is_plain(path)
                && is_plain(&path.with_extension("program"))
        });
        traces.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
        let faults = traces
            .iter()
            .filter_map(|path| Some((path, trace::fatal_fault(BufReader::new(File::open(path).ok()?))?)));
        for (path, Fault { address, word, place }) in faults.take(MAX_TRAPS) {
            let described = fs_err::read(path.with_extension("program"))?;
            let mut parts = described.split(|byte| *byte == 0).map(|part| Path::new(OsStr::from_bytes(part)));
            let (Some(dir), Some(program)) = (parts.next(), parts.next()) else { continue };
            let file = match &place {
                Place::File(path, _) => Some(dir.join(path)),
                Place::Program(_) => Some(dir.join(program)),
                Place::Loader(_) => Some(LOADERS[0].1.into()),
                Place::Unknown => None,
            };
            let file = file.and_then(|file| fetch(sandbox, &file, &place));
            self.traps.borrow_mut().push(Trap { program: program.to_owned(), address, word, file });
        }
        Ok(())
    }
}

fn fetch(sandbox: &Sandbox, file: &Path, place: &Place) -> Option<TrapFile> {
    let mut command =
        sandbox.command([OsStr::new("sh"), "-c".as_ref(), FETCH.as_ref(), file.as_ref()]).ok()?;
    let found = process::output(&mut command).ok().filter(|output| output.status.success())?;
    let path = found.stderr.trim_ascii_end().rsplit(|byte| *byte == b'\n').next()?;
    Some(TrapFile {
        path: OsStr::from_bytes(path).into(),
        address: place.address_in(&found.stdout)?,
        bytes: found.stdout,
    })
}

fn is_small(dir: &Path) -> bool {
    let entries = walkdir::WalkDir::new(dir).into_iter().flatten().take(MAX_FILES);
    let sizes: Vec<_> = entries.map(|entry| entry.metadata().map_or(0, |found| found.len())).collect();
    sizes.len() < MAX_FILES && sizes.iter().fold(0, |sum: u64, size| sum.saturating_add(*size)) <= MAX_BYTES
}

impl Machine for Replay {
    fn info(&self) -> &MachineInfo {
        &self.local.info
    }

    fn run(&self, job: &Job) -> Result<JobResult> {
        let Task::Program { program, arguments } = &job.task else {
            let outcome = self.local.run(&Job { timeout: Some(self.limit), ..job.clone() })?;
            self.collect(&self.local.sandbox(job, View::Closed))?;
            return Ok(outcome);
        };
        let sandbox = self.imitate_user(job)?;
        let start: Vec<OsString> = match program::identify(job, program)? {
            Program::Target(path) => vec![RUNNER.into(), path.into()],
            Program::Script(path) => vec![path.into()],
            Program::OnPath => vec![program.clone()],
        };
        let mut command = sandbox.command(start.iter().chain(arguments))?;
        // Only a file can be read a second time.
        let input =
            Some(Path::new("/proc/self/fd/0")).filter(|it| it.is_file()).and_then(|it| File::open(it).ok());
        command
            .stdin(input.map_or_else(Stdio::null, Stdio::from))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let outcome = Outcome::of(&mut command, Some(self.limit))?;
        self.collect(&sandbox)?;
        Ok(JobResult { outcome, crashes: None })
    }
}
