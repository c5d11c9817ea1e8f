//! Lets package managers work in a user namespace that has a single id.
//!
//! Any user can make such a namespace, with no `/etc/subuid` entry. A seccomp filter answers "done" to the calls that
//! would hand a file to another owner, so every file belongs to the user, who can also remove it again.

use std::{path::Path, process::Command};

use loongsmith_base::{Result, files, process};

#[cfg(target_arch = "x86_64")]
const IGNORED_CALLS: &[libc::c_long] =
    &[libc::SYS_fchown, libc::SYS_fchownat, libc::SYS_chown, libc::SYS_lchown];
#[cfg(not(target_arch = "x86_64"))]
const IGNORED_CALLS: &[libc::c_long] = &[libc::SYS_fchown, libc::SYS_fchownat];

/// The filter as classic BPF. It is a convenience, not a barrier, so it does not ask which ABI a call came by.
fn filter() -> Vec<u8> {
    let instruction = |code: u32, skip_if_false: u8, operand: u32| {
        [&(code as u16).to_ne_bytes()[..], &[0, skip_if_false], &operand.to_ne_bytes()].concat()
    };
    let mut program = instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0);
    for &call in IGNORED_CALLS {
        program.extend(instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, call as u32));
        program.extend(instruction(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO));
    }
    program.extend(instruction(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW));
    program
}

/// `bwrap` with no network and a clean environment. `root` is mounted as `/` with the option `bind`.
pub(crate) fn bwrap(scratch: &Path, bind: &str, root: &Path) -> Result<Command> {
    let file = scratch.join("filter");
    files::write(&file, filter())?;
    let mut command = Command::new("sh");
    command.args(["-c", r#"umask 022; exec bwrap --seccomp 3 "$@" 3<"$0""#]).arg(file);
    command.args(["--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"]);
    command.args(["--unshare-net", "--unshare-pid", "--die-with-parent", "--new-session", "--clearenv"]);
    command.args(["--setenv", "PATH", "/usr/sbin:/usr/bin:/sbin:/bin", "--setenv", "LC_ALL", "C.UTF-8"]);
    command.args(["--setenv", "DEBIAN_FRONTEND", "noninteractive"]);
    command
        .arg(bind)
        .arg(root)
        .args(["/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--chdir", "/"]);
    Ok(command)
}

/// A security module may let bubblewrap start, and deny its children the capabilities that mmdebstrap needs.
pub(crate) fn check_capabilities(scratch: &Path) -> Result<()> {
    let mut command = bwrap(scratch, "--ro-bind", Path::new("/"))?;
    command.args(["mount", "--rbind", "/dev", "/tmp"]);
    let failure = "this machine gives a sandbox no capabilities, and making the Debian root needs them";
    process::capture(&mut command, failure).map(drop).map_err(|problem| {
        problem.help(
            "if AppArmor has the profile `bwrap-userns-restrict`, unload it with `sudo apparmor_parser -R \
             /etc/apparmor.d/bwrap-userns-restrict` and set the sysctl `kernel.apparmor_restrict_unprivileged_userns` \
             to 0; or use your own compiler with `--toolchain`",
        )
    })
}
