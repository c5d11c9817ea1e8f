//! A board: OpenSSH's sshd on loopback, in a sandbox that runs LoongArch programs on the emulator.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::{Shutdown, TcpListener, TcpStream},
    os::fd::OwnedFd,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use loongsmith_testkit::Lab;
use loongsmith_toolchain::{Mount, Sandbox, View};

use crate::{
    machines::*,
    support::{Ran, run},
};

const SETTINGS: &str = "HostKey /tmp/key\nAuthorizedKeysFile /tmp/key.pub\nStrictModes no\nUsePAM no\nLogLevel ERROR\n\
                        ForceCommand echo a login script talks; exec sh -c \"$SSH_ORIGINAL_COMMAND\"\n";

/// One sshd for each connection, as under inetd. Its sandbox outlives it, so what it leaves behind can be seen.
struct Board {
    lab: Lab,
    port: u16,
    connections: Arc<Mutex<Vec<(TcpStream, Child)>>>,
}

impl Board {
    /// `cpu` is for QEMU, and `cpuinfo` is what the board says of itself.
    fn new(cpu: &str, cpuinfo: &str) -> Self {
        let lab = Lab::new(&["openssh-server"]);
        lab.write("sshd_config", SETTINGS);
        lab.write("cpuinfo", cpuinfo);
        script(
            &lab,
            "handler",
            &format!(r#"p=$1 n=$2; shift 2; exec qemu-loongarch64 -cpu {cpu} -0 "$n" "$p" "$@""#),
        );
        lab.sh("ssh-keygen -q -t ed25519 -N '' -f key; mkdir \"the job's\"; echo \"board $(cat key.pub)\" >known");
        let mut sandbox = Sandbox::new(lab.root(), View::Closed);
        sandbox.mounts =
            vec![Mount::writable(lab.dir(), "/tmp"), Mount::read_only(lab.path("cpuinfo"), "/proc/cpuinfo")];
        (sandbox.network, sandbox.binfmt) = (true, Some("/tmp/handler".into()));

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let board = Self { lab, port: listener.local_addr().unwrap().port(), connections: Arc::default() };
        let connections = board.connections.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let end = || OwnedFd::from(socket.try_clone().unwrap());
                let mut sshd = sandbox
                    .command(["sh", "-c", "/usr/sbin/sshd -ief /tmp/sshd_config; exec sleep 600"])
                    .unwrap();
                let child = sshd.stdin(end()).stdout(end()).stderr(Stdio::null()).spawn().unwrap();
                connections.lock().unwrap().push((socket, child));
            }
        });
        board
    }

    fn model(name: &str, flags: &str, cpu: &str) -> Self {
        Self::new(cpu, &format!("Model Name\t: Loongson-{name}\nFeatures\t: cpucfg lam ual fpu {flags}\n"))
    }

    fn plain() -> Self {
        Self::model("3A5000", "lsx lasx", "la464")
    }

    /// Points the command at this board.
    fn serve<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let dir = self.lab.dir().display();
        let ssh = format!(
            "ssh -F none -p {} -l builder -i '{dir}/key' -o 'UserKnownHostsFile {dir}/known' -o 'HostKeyAlias board' \
             -o BatchMode=yes -o IdentitiesOnly=yes -o IdentityAgent=none",
            self.port
        );
        command.env("LOONGSMITH_SSH", ssh).env("LOONGSMITH_SSH_DIR", "/tmp/the job's")
    }

    fn run(&self, lab: &Lab, words: &str) -> Command {
        let mut command = run_in(lab, &format!("--on ssh:127.0.0.1 {words}"));
        self.serve(&mut command);
        command
    }

    fn leftovers(&self) -> Vec<PathBuf> {
        fs::read_dir(self.lab.path("the job's")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        for (_, child) in self.connections.lock().unwrap().iter_mut() {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}

#[test]
fn arguments_input_output_and_files_arrive_unchanged_and_nothing_stays() {
    let (board, lab) = (Board::plain(), lab());
    assert_all_arrives(&lab, &mut unprivileged(&board.run(&lab, "-q --")));
    // QEMU's user mode, which stands in for the board's kernel, has no ptrace.
    let tested = run(board.serve(&mut test_port(&lab, "ssh:127.0.0.1", TWO_CHECKS)));
    assert_one_of_two_checks_passes(tested.says("processes could not be traced"));
    // 255 is also how ssh itself fails.
    run(board.run(&lab, "-- sh -c").arg("exit 255")).exits(255);
    let ran = run(&mut board.run(&lab, "-q --with ./port --workspace workspace -- probe talk x")).exits(7);
    assert_eq!(ran.stdout, "[x]");
    run(&mut board.run(&lab, "-- no-such-program")).exits(OWN_ERROR).says("no program called");
    run(&mut board.run(&lab, "--timeout 1 -- ./a.out hang")).exits(OWN_ERROR).says("within 1 s");
    assert_eq!(board.leftovers(), [""; 0].map(PathBuf::from));
}

#[test]
fn only_what_the_job_changed_comes_back_and_never_through_a_link() {
    let (board, lab) = (Board::plain(), lab());
    lab.sh("mkdir -p here/.git outside; cd here; echo old | tee kept changed removed >.git/HEAD; ln -s ../outside link");
    let text = "echo new >changed; rm removed link; mkdir link .git; echo new | tee link/file >.git/HEAD; chmod 0 link";
    let before = fs::metadata(lab.path("here/kept")).unwrap().modified().unwrap();
    run(board.run(&lab, "-- sh -ec").arg(text).current_dir(lab.path("here"))).exits(0);
    assert_eq!(
        lab.sh("cd here; cat changed link/file removed .git/HEAD; ls ../outside"),
        "new\nnew\nold\nold\n"
    );
    assert_eq!(fs::metadata(lab.path("here/kept")).unwrap().modified().unwrap(), before);

    run(board.run(&lab, "-- ../a.out lasx").current_dir(lab.path("here"))).exits(0);
    fs::File::create(lab.path("large")).unwrap().set_len(300 << 20).unwrap();
    run(&mut board.run(&lab, "-- ./a.out lsx")).exits(OWN_ERROR).says("more than 256 MiB");
}

#[test]
fn the_boards_cpu_world_and_packages_are_checked() {
    let (board, lab) = (Board::plain(), lab());
    run(&mut board.run(&lab, "-- ./a.out lasx"))
        .exits(0)
        .says("the profile was not enforced: this 3A5000 also runs lasx");
    run(&mut board.run(&lab, "--profile la664-lasx -- ./a.out lsx"))
        .exits(OWN_ERROR)
        .says("it lacks frecipe");
    script(&lab, "loongarch64-linux-gnu-gcc", "exit 1");
    run(&mut board.run(&lab, "--world old -- ./a.out lsx")).exits(OWN_ERROR).says("no loader for old-world");
    let checks = "[[check]]\nname = 'a'\npackages = ['python3', 'libc6', 'cmake']\nrun = 'true'";
    run(board.serve(&mut test_port(&lab, "ssh:127.0.0.1", checks)))
        .exits(2)
        .says("`127.0.0.1` lacks cmake\n");

    // What runs counts, not what the name promises.
    let narrow = Board::model("3A6000", "lsx lasx", "max,lasx=off");
    run(&mut narrow.run(&lab, "--profile la664-lasx -- ./a.out lsx"))
        .exits(OWN_ERROR)
        .says("it lacks lasx\n");
    run(&mut narrow.run(&lab, "--profile la64v1.1 -- ./a.out lamcas")).exits(0);
    let other = Board::new("max", "model name : Some x86\nflags : fpu sse2\n");
    run(&mut other.run(&lab, "-- ./a.out lsx")).exits(OWN_ERROR).says("has no LoongArch CPU");
}

#[test]
fn a_dropped_connection_is_an_error_and_the_board_cleans_up() {
    let (board, lab) = (Board::plain(), lab());
    script(&lab, "job", "flock /tmp/lock sh -c 'echo begun; sleep 600' & wait");
    let mut child =
        board.run(&lab, "-- ./job").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let lock = fs::File::open(board.lab.path("lock")).unwrap();
    assert_eq!((&*first, board.leftovers().len(), lock.try_lock().is_ok()), ("begun", 1, false));

    board.connections.lock().unwrap().last().unwrap().0.shutdown(Shutdown::Both).unwrap();
    Ran::from(child.wait_with_output().unwrap()).exits(OWN_ERROR).says("was lost before the job had ended");
    let began = Instant::now();
    while !board.leftovers().is_empty() || lock.try_lock().is_err() {
        assert!(began.elapsed() < Duration::from_secs(60), "the job or its files are still on the board");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn a_board_that_refuses_or_stays_silent_is_an_error() {
    let (mut board, lab) = (Board::plain(), lab());
    board.lab.write("key.pub", "");
    run(&mut board.run(&lab, "-- ./a.out lsx"))
        .exits(OWN_ERROR)
        .says("cannot be used")
        .says("Permission denied");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    board.port = silent.local_addr().unwrap().port();
    run(board.run(&lab, "-- ./a.out lsx").env("LOONGSMITH_PATIENCE", "5"))
        .exits(OWN_ERROR)
        .says("not answered for 5 s");
}

#[test]
fn doctor_tries_a_systems_assumptions_on_the_board() {
    let board = Board::plain();
    let doctor = |system| {
        let project = crate::project::Project::new();
        run(board.serve(&mut project.command(&format!("doctor --on ssh:127.0.0.1 --system {system}"))))
    };
    // The board's QEMU is Debian's, which cannot unwind through a signal frame. The other stages still run.
    let ran = doctor("glibc-2.36").exits(1).prints("`libc.so.6` has GLIBC_2.36").prints("pass     signals");
    ran.prints("pass     kernel").prints("the probe `exceptions` fails").prints("pass     arithmetic");
    doctor("uos-20").exits(1).prints("has no loader for old-world programs");
}
