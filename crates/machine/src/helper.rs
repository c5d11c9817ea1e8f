//! Programs that serve one run, and must not outlive it.

use std::{
    os::{
        fd::{AsFd, OwnedFd},
        unix::process::CommandExt,
    },
    process::{Child, Command},
};

use loongsmith_base::{Result, process};
use rustix::{
    io::{FdFlags, fcntl_setfd},
    process::{Signal, set_parent_process_death_signal},
};

/// A child that is killed when this is dropped, or when the thread that started it dies.
pub(crate) struct Helper(pub(crate) Child);

impl Helper {
    /// The child gets `passed` under the numbers that they have here, and this process keeps none of them.
    #[allow(unsafe_code)]
    pub(crate) fn spawn(mut command: Command, passed: Vec<OwnedFd>) -> Result<Self> {
        let prepare = move || {
            passed.iter().try_for_each(|fd| fcntl_setfd(fd.as_fd(), FdFlags::empty()))?;
            Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
        };
        // SAFETY: between fork and exec the closure only makes system calls. It takes no lock and does not allocate.
        unsafe { command.pre_exec(prepare) };
        process::spawn(&mut command).map(Self)
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
