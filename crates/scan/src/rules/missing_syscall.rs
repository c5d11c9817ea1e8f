use loongsmith_report::Rule;

use crate::hit::{FaultKind, kinds};

pub const RULE: Rule = Rule {
    id: "missing-syscall",
    summary: "A raw system call that LoongArch's kernel does not have.",
    docs: "
LoongArch has only the newer form of each call: `openat` and not `open`, `prlimit64` and not `getrlimit` or `setrlimit`,
`renameat2` and not `renameat`. `fstat` and `newfstatat` came back in Linux 6.11, so they compile with new headers and
fail with `ENOSYS` on older kernels: they are a warning. Go's `syscall.Dup2` is missing for the same reason.

```c
syscall(SYS_getrlimit, RLIMIT_STACK, &limit);
```
",
};

pub const HELP: &str = "call the C library's function, or the newer call: `statx`, `prlimit64`, `renameat2`, `openat`, `dup3`, `clone`";

kinds! {
    MISSING: Error, "LoongArch has no system call {}", "the name is undeclared, so the file does not compile", HELP;
    LATE: Warning, "LoongArch has {} only since Linux 6.11",
        "it does not compile with older headers, and fails with ENOSYS on older kernels",
        "call the C library's function, or `statx`";
}

/// What x86-64 has and LoongArch lacks. A test holds it to the kernel's headers.
#[rustfmt::skip]
const ABSENT: &[&str] = &[
    "_sysctl", "access", "afs_syscall", "alarm", "arch_prctl", "chmod", "chown", "creat", "create_module", "dup2",
    "epoll_create", "epoll_ctl_old", "epoll_wait", "epoll_wait_old", "eventfd", "fork", "futimesat", "get_kernel_syms",
    "get_thread_area", "getdents", "getpgrp", "getpmsg", "getrlimit", "inotify_init", "ioperm", "iopl", "lchown",
    "link", "lstat", "mkdir", "mknod", "modify_ldt", "open", "pause", "pipe", "poll", "putpmsg", "query_module",
    "readlink", "rename", "renameat", "rmdir", "security", "select", "set_thread_area", "setrlimit", "signalfd", "stat",
    "symlink", "sysfs", "time", "tuxcall", "unlink", "uprobe", "uretprobe", "uselib", "ustat", "utime", "utimes",
    "vfork", "vserver",
];

/// The call that `SYS_name` or `__NR_name` stands for.
pub fn call(name: &str) -> Option<&str> {
    name.strip_prefix("SYS_").or_else(|| name.strip_prefix("__NR_"))
}

pub fn kind(call: &str) -> Option<&'static FaultKind> {
    match call {
        "fstat" | "newfstatat" => Some(&LATE),
        _ => ABSENT.contains(&call).then_some(&MISSING),
    }
}
