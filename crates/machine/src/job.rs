//! What a machine is asked to run.

use std::{collections::BTreeMap, ffi::OsString, path::PathBuf, process::Command, time::Duration};

use loongsmith_base::{Result, process};
use loongsmith_toolchain::{Mount, Sandbox};

use crate::crash::Death;

#[derive(Debug, Clone)]
pub struct Job {
    pub task: Task,
    /// What the job writes into a writable mount is in the host's directory afterwards.
    pub mounts: Vec<Mount>,
    pub env: BTreeMap<String, String>,
    /// Directories in the mounts to put in front of `PATH`.
    pub program_path: Vec<PathBuf>,
    /// Directories in the mounts to put in front of `LD_LIBRARY_PATH`.
    pub library_path: Vec<PathBuf>,
    pub timeout: Option<Duration>,
}

impl Job {
    /// Gives the sandbox this job's mounts and variables.
    pub(crate) fn add_to(&self, sandbox: &mut Sandbox) {
        sandbox.mounts.extend(self.mounts.iter().cloned());
        sandbox.set_all(&self.env);
        for (name, dirs) in [("PATH", &self.program_path), ("LD_LIBRARY_PATH", &self.library_path)] {
            for dir in dirs.iter().rev() {
                sandbox.prepend(name, dir);
            }
        }
    }
}

#[derive(Debug, Clone)]
pub enum Task {
    /// A program of the user's, in the current directory, with the user's stdin, stdout and stderr.
    Program { program: OsString, arguments: Vec<OsString> },
    /// A script for `sh -eu`, in a directory of the mounts. It has no input, and its output is appended to a host file.
    Script { text: String, dir: PathBuf, log: PathBuf },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// The status as a shell shows it: 128 and the signal's number for a program that was killed.
    Exited(u8),
    TimedOut,
}

impl Outcome {
    /// Runs the command, and kills it after `timeout`.
    pub(crate) fn of(command: &mut Command, timeout: Option<Duration>) -> Result<Self> {
        let status = process::wait(&mut process::spawn(command)?, timeout)?;
        Ok(status.map_or(Self::TimedOut, |status| Self::Exited(process::shell_status(status))))
    }
}

#[derive(Debug, Clone)]
pub struct JobResult {
    pub outcome: Outcome,
    /// Each of the job's processes that died of a fault. `None` means that the machine could not see them.
    pub crashes: Option<Vec<Death>>,
}
