//! One boot of the vm: a file server and QEMU, each in a sandbox of its own.
//!
//! They talk to each other and to this process over sockets that have no name, so nothing is left to clean up.

use std::{
    ffi::OsStr,
    fs::File,
    io::{Seek, Write},
    net::Shutdown,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::net::{UnixListener, UnixStream},
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant, SystemTime},
};

use loongsmith_base::{Cache, Result, process};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Mount, Sandbox, View};

use super::{bus, guest::MERGED_USR_DIRS};
use crate::{
    helper::Helper,
    job::{Outcome, Task},
    local::TOOLS,
    streams::{self, BROKEN_PIPE, Event, Output, Stream, Streams, Tail},
};

pub(super) const QEMU: &str = "/usr/bin/qemu-system-loongarch64";
const SHARED: &str = "/guest";
const KERNEL: &str = "/loongsmith/vmlinuz";
/// With `-no-reboot`, a panic ends QEMU. The keyboard driver would cause one, and the certificates, which take a
/// third of the boot, only serve to check modules.
const KERNEL_COMMAND_LINE: &str = "console=ttyS0 quiet root=files rootfstype=virtiofs rw panic=-1 oops=panic \
                               initcall_blacklist=i8042_init,load_system_certificate_list";

/// A boot may take this many times the patience.
const MAX_BOOT_WAITS: u64 = 5;

/// The virtual computer.
pub(super) struct Hardware {
    pub(super) cache: Cache,
    /// A root with QEMU and virtiofsd.
    pub(super) qemu_root: PathBuf,
    pub(super) kernel: PathBuf,
    pub(super) tools: PathBuf,
    pub(super) cpu: String,
    pub(super) cores: u64,
    pub(super) gibibytes: u64,
    pub(super) patience: u64,
}

/// What the guest has and does.
pub(super) struct Workload<'a> {
    pub(super) task: &'a Task,
    pub(super) timeout: Option<Duration>,
    /// For BusyBox's shell.
    pub(super) script: Vec<u8>,
    pub(super) mounts: Vec<Mount>,
    /// Symbolic links at the top level, and their targets.
    pub(super) links: Vec<(PathBuf, PathBuf)>,
}

impl Workload<'_> {
    fn is_user_program(&self) -> bool {
        matches!(self.task, Task::Program { .. })
    }

    /// The user and group that the job runs as, which are those of the emulator's sandbox.
    fn ids(&self) -> (u32, u32) {
        if self.is_user_program() {
            (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw())
        } else {
            (1000, 1000)
        }
    }
}

impl Hardware {
    pub(super) fn run(&self, workload: &Workload) -> Result<Outcome> {
        let streams = Streams::new(self.patience);
        let (mut console, messages) = std::io::pipe()?;
        let console_reader = std::thread::spawn(move || {
            let (mut tail, mut buffer) = (Tail::default(), [0; 4096]);
            while let Some(bytes) = streams::read_some(&mut console, &mut buffer) {
                tail.add(bytes);
            }
            tail
        });
        let with_console = |mut command: Command| -> Result<Command> {
            command.stdin(Stdio::null()).stdout(messages.try_clone()?).stderr(messages.try_clone()?);
            Ok(command)
        };

        let (server_end, qemu_end) = self.file_socket()?;
        let mut script = memory_file()?;
        script.write_all(&workload.script)?;
        script.rewind()?;
        let server = with_console(self.file_server(workload, &server_end, &script))?;
        let server = Helper::spawn(server, vec![server_end.into(), script.into()])?;

        let mut sockets = vec![OwnedFd::from(qemu_end)];
        let mut port = || {
            let (ours, theirs) = UnixStream::pair()?;
            sockets.push(theirs.into());
            std::io::Result::Ok(ours)
        };
        let (monitor, control, out, err, input) = (port()?, port()?, port()?, port()?, port()?);
        let memory = memory_file()?;
        memory.set_len(self.gibibytes << 30)?;
        let ram = OwnedFd::from(memory.try_clone()?);
        let qemu = with_console(self.qemu(workload, &streams.token, &sockets, &ram)?)?;
        let qemu = Helper::spawn(qemu, sockets.into_iter().chain([ram]).collect())?;
        drop(messages);
        streams.watch(Stream::Control, control);
        streams.watch(Stream::Out, out);
        streams.watch(Stream::Err, err);

        let ending = match bus::start(&monitor, &memory, Duration::from_secs(self.patience * MAX_BOOT_WAITS))
        {
            Ok(()) => self.follow(workload, &streams, &input),
            Err(error) => Ok(Ending::NotStarted(error)),
        };
        if matches!(ending, Ok(Ending::Stopped | Ending::NotStarted(_))) {
            // QEMU closes its sockets before it has said why.
            std::thread::sleep(Duration::from_millis(200));
        }
        drop((qemu, server));
        // The pipe closes once both sandboxes are empty, so nothing writes to the job's directories after this.
        let console = console_reader.join().unwrap_or_default().text();
        match ending? {
            Ending::Finished(outcome) => Ok(outcome),
            Ending::Stopped => Err(stopped(&console)),
            Ending::NotStarted(error) => Err(Problem::new(format!("the vm does not start: {error}"))
                .note(process::last_lines(&console, 12))),
            Ending::Silent(what, waits) => {
                Err(Problem::new(format!("the vm {what} {} s", self.patience * waits))
                    .note(process::last_lines(&console, 12))
                    .help("if this machine is only slow, set `LOONGSMITH_PATIENCE` to more seconds"))
            }
        }
    }

    fn follow(&self, workload: &Workload, streams: &Streams, mut input: &UnixStream) -> Result<Ending> {
        let mut output = Output::of(workload.task)?;
        let (mut booted, mut deadline, mut status, mut open, mut waits) = (false, None, None, 2, 1);
        loop {
            match streams.next(deadline) {
                Event::Mark(Stream::Control, text) if text == "ready" => {
                    // The guest has no clock chip. Running a little ahead keeps new files out of its future.
                    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() + 2;
                    writeln!(input, "{now}")?;
                    streams::feed(workload.task, input.try_clone()?, |socket| {
                        drop(socket.shutdown(Shutdown::Write))
                    });
                    (booted, deadline) =
                        (true, workload.timeout.and_then(|limit| Instant::now().checked_add(limit)));
                }
                Event::Mark(_, text) if text == "end" => open -= 1,
                Event::Mark(_, text) => {
                    status = status.or(text.strip_prefix("status ").and_then(|number| number.parse().ok()));
                }
                Event::Data(stream, bytes) => {
                    if !output.write(stream, &bytes)? {
                        return Ok(Ending::Finished(BROKEN_PIPE));
                    }
                }
                Event::Closed(_) => return Ok(Ending::Stopped),
                Event::Late => return Ok(Ending::Finished(Outcome::TimedOut)),
                Event::Silent if booted => return Ok(Ending::Silent("hangs: it has not answered for", 1)),
                Event::Silent if waits < MAX_BOOT_WAITS => waits += 1,
                Event::Silent => return Ok(Ending::Silent("did not boot within", waits)),
            }
            if let (Some(status), 0) = (status, open) {
                return Ok(Ending::Finished(Outcome::Exited(status)));
            }
        }
    }

    /// A listening socket with one connection waiting, and no name left by which to make another.
    fn file_socket(&self) -> Result<(UnixListener, UnixStream)> {
        let scratch = self.cache.scratch()?;
        // A socket's path may have only about 100 bytes, which the cache's own may pass.
        let dir = fs_err::File::open(scratch.path())?;
        let path = format!("/proc/self/fd/{}/socket", dir.as_raw_fd());
        Ok((UnixListener::bind(&path)?, UnixStream::connect(&path)?))
    }

    /// virtiofsd, in a sandbox whose directory `SHARED` is the guest's `/`. The host enforces what is read-only.
    fn file_server(&self, workload: &Workload, socket: &UnixListener, script: &File) -> Command {
        let shared = |path: &Path| Path::new(SHARED).join(path.strip_prefix("/").unwrap_or(path));
        let (user, group) = workload.ids();
        let mut command = Command::new("bwrap");
        command.args(["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--clearenv"]);
        // As root, virtiofsd would insist on capabilities. So it never is, and translates the guest's user.
        command.args(["--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"]);
        command
            .args(["--proc", "/proc", "--dev", "/dev", "--ro-bind"])
            .arg(self.qemu_root.join("usr"))
            .arg("/usr");
        for name in MERGED_USR_DIRS {
            for top in ["", SHARED] {
                command.args(["--symlink", &format!("usr/{name}"), &format!("{top}/{name}")]);
            }
        }
        for (link, target) in &workload.links {
            command.arg("--symlink").arg(target).arg(shared(link));
        }
        let tools = Mount::read_only(&self.tools, TOOLS);
        for Mount { host, inside, writable } in workload.mounts.iter().chain([&tools]) {
            command.arg(if *writable { "--bind" } else { "--ro-bind" }).arg(host).arg(shared(inside));
        }
        for name in ["dev", "proc", "sys"] {
            command.arg("--dir").arg(shared(name.as_ref()));
        }
        if !workload.is_user_program() {
            command.arg("--dir").arg(shared("tmp".as_ref()));
        }
        command.args(["--file", &script.as_raw_fd().to_string(), &format!("{SHARED}/loongsmith/job")]);
        command.args(["--remount-ro", "/", "/usr/libexec/virtiofsd", "--shared-dir", SHARED]);
        command.args(["--sandbox=none", "--seccomp=none", "--inode-file-handles=never", "--log-level=error"]);
        command.args([
            format!("--translate-uid=map:{user}:1000:1"),
            format!("--translate-gid=map:{group}:1000:1"),
        ]);
        // Otherwise each start of a program reads it and its libraries again, and QEMU translates them again.
        command.arg("--cache=always");
        command.arg(format!("--fd={}", socket.as_raw_fd()));
        command
    }

    /// The sockets lead to the file server, the monitor, and the guest's four ports.
    fn qemu(&self, workload: &Workload, token: &str, sockets: &[OwnedFd], ram: &OwnedFd) -> Result<Command> {
        let mut sandbox = Sandbox::new(&self.qemu_root, View::Closed);
        sandbox.mounts.push(Mount::read_only(&self.kernel, KERNEL));
        let mut command = sandbox.command([OsStr::new(QEMU)])?;
        let memory = format!("{}G", self.gibibytes);
        command.args(["-nodefaults", "-no-user-config", "-display", "none", "-nic", "none", "-no-reboot"]);
        command.args(["-M", "virt,memory-backend=ram", "-cpu", &self.cpu, "-smp", &self.cores.to_string()]);
        let file = format!("/proc/self/fd/{}", ram.as_raw_fd());
        command.args(["-m", &memory, "-object"]);
        command.arg(format!("memory-backend-file,id=ram,size={memory},share=on,mem-path={file}"));
        command.args(["-S", "-serial", "stdio", "-device"]);
        command.arg(format!("virtio-serial-pci,max_ports=5,{}", bus::address(0)));
        for (number, socket) in sockets.iter().enumerate() {
            command.args(["-chardev", &format!("socket,id=s{number},fd={}", socket.as_raw_fd())]);
            match number {
                0 => command.args([
                    "-device",
                    &format!("vhost-user-fs-pci,chardev=s0,tag=files,{}", bus::address(1)),
                ]),
                1 => command.args(["-qmp", "chardev:s1"]),
                _ => {
                    command.args(["-device", &format!("virtserialport,chardev=s{number},nr={}", number - 1)])
                }
            };
        }
        let ((user, group), tmp) = (workload.ids(), if workload.is_user_program() { "host" } else { "own" });
        command.args(["-kernel", KERNEL, "-append"]);
        command.arg(format!(
            "{KERNEL_COMMAND_LINE} init={TOOLS}/init token={token} user={user} group={group} tmp={tmp}"
        ));
        Ok(command)
    }
}

enum Ending {
    Finished(Outcome),
    NotStarted(std::io::Error),
    Stopped,
    /// The error's wording, and how many times the patience ran out.
    Silent(&'static str, u64),
}

fn memory_file() -> std::io::Result<File> {
    Ok(rustix::fs::memfd_create("loongsmith-vm", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

fn stopped(console: &str) -> Problem {
    let lines: Vec<_> = console.lines().collect();
    match lines.iter().position(|line| line.contains("Kernel panic")) {
        Some(at) => Problem::new("the vm's kernel panicked")
            .note(lines[at.saturating_sub(8)..=at].join("\n"))
            .help("if it ran out of memory, set `LOONGSMITH_VM_MEMORY` to more GiB"),
        None => {
            Problem::new("the vm stopped before the job had ended").note(process::last_lines(console, 12))
        }
    }
}
