//! What the machine that runs loongsmith is and has.

use std::{
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use loongsmith_base::{Cache, Result, process};
use loongsmith_report::Problem;
use loongsmith_target::Cpu;

/// Whether target programs run here as they are.
pub const IS_LOONGARCH: bool = cfg!(target_arch = "loongarch64");

/// Debian's name for this machine's architecture.
pub(crate) const DEBIAN_ARCHITECTURE: &str = match std::env::consts::ARCH.as_bytes() {
    b"x86_64" => "amd64",
    b"aarch64" => "arm64",
    b"loongarch64" => "loong64",
    _ => std::env::consts::ARCH,
};

/// A program, and the Debian package that has it.
#[derive(Debug, Clone, Copy)]
pub struct Program {
    pub name: &'static str,
    pub package: &'static str,
}

pub const BWRAP: Program = Program { name: "bwrap", package: "bubblewrap" };
pub const CURL: Program = Program { name: "curl", package: "curl" };
pub const GIT: Program = Program { name: "git", package: "git" };
pub const MMDEBSTRAP: Program = Program { name: "mmdebstrap", package: "mmdebstrap" };

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Looks a program up on `PATH`.
pub fn find(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|dir| dir.join(name)).find(|file| is_executable(file))
}

/// Makes sure that the programs are there. Missing ones are installed only if the user agrees.
pub fn need(cache: &Cache, programs: &[Program]) -> Result<()> {
    let missing: Vec<_> = programs.iter().filter(|program| find(program.name).is_none()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let packages: Vec<_> = missing.iter().map(|program| program.package).collect();
    let list = packages.join(" ");
    let problem = Problem::new(format!("this machine lacks {}", packages.join(" and ")));
    if find("apt-get").is_none() {
        return Err(problem.help(format!("install with your package manager: {list}")));
    }
    let is_root = rustix::process::geteuid().is_root();
    let manually = format!("run `apt-get install {list}` as root");
    if cache.offline || !(is_root || find("sudo").is_some()) {
        return Err(problem.help(manually));
    }
    if !cache.reporter.agrees(&format!("install {list} on this machine with apt-get?")) {
        return Err(problem.help(format!("{manually}, or pass `--yes` to let loongsmith do that")));
    }
    let apt = |arguments: &[&str]| -> Result<bool> {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=600"]);
        command.args(arguments).stdin(Stdio::null()).stdout(std::io::stderr());
        Ok(process::spawn(&mut command)?.wait()?.success())
    };
    // One unreachable repository fails the update, which need not stop the installation.
    apt(&["update"])?;
    let installed = apt(&[&["install", "--yes", "--no-install-recommends"], &packages[..]].concat())?;
    if installed && missing.iter().all(|program| find(program.name).is_some()) {
        return Ok(());
    }
    Err(problem.note("apt-get did not put it on `PATH`").help(manually))
}

pub fn page_size() -> u64 {
    rustix::param::page_size() as u64
}

/// This machine's CPU.
pub fn cpu() -> Result<Cpu> {
    let described = IS_LOONGARCH.then(|| fs_err::read_to_string("/proc/cpuinfo")).transpose()?;
    let mut cpu = described.as_deref().and_then(Cpu::from_text).ok_or_else(|| {
        let what = if IS_LOONGARCH { "not described in /proc/cpuinfo" } else { std::env::consts::ARCH };
        Problem::new(format!("this machine has no known LoongArch CPU: it is {what}")).help(
            "name a model, such as `3A6000`, or a file with the output of `lscpu` on the LoongArch machine",
        )
    })?;
    if let Some(word) = cpucfg_word_2() {
        cpu.apply_cpucfg2(word);
    }
    Ok(cpu)
}

#[cfg(target_arch = "loongarch64")]
#[allow(unsafe_code)]
fn cpucfg_word_2() -> Option<u64> {
    let word;
    // SAFETY: every LoongArch CPU has `cpucfg`. It needs no privilege and only writes its result register.
    unsafe { std::arch::asm!("cpucfg {}, {}", out(reg) word, in(reg) 2_u64, options(nomem, nostack)) };
    Some(word)
}

#[cfg(not(target_arch = "loongarch64"))]
fn cpucfg_word_2() -> Option<u64> {
    None
}
