//! The emulator, and what every machine must do alike.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    process::Command,
};

use loongsmith_testkit::Lab;

use crate::support::{BINARY, Ran, loongsmith, run};

pub const SIGILL: i32 = 132;
pub const OWN_ERROR: i32 = 125;

/// A folder with `machines.c` built as `a.out`.
pub fn lab() -> Lab {
    let lab = Lab::new(&[]);
    lab.write("a.c", include_str!("machines.c"));
    lab.sh("loongarch64-linux-gnu-gcc a.c");
    lab
}

/// `loongsmith run` in the lab, with words that hold no spaces.
pub fn run_in(lab: &Lab, words: &str) -> Command {
    let mut command = loongsmith(["run"].into_iter().chain(words.split(' ')));
    command.current_dir(lab.dir());
    command
}

/// The command, started by `unshare` with these arguments.
pub fn unshared(arguments: &[&str], inner: &Command) -> Command {
    let mut command = crate::support::command("unshare");
    command.args(arguments).arg(BINARY).args(inner.get_args()).current_dir(inner.get_current_dir().unwrap());
    command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

/// As a user without any privilege, even when the tests run as root. ssh wants one that has a name.
pub fn unprivileged(inner: &Command) -> Command {
    unshared(&["--map-user=1", "--map-group=1"], inner)
}

pub fn script(lab: &Lab, name: &str, text: &str) {
    let path = lab.write(name, format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Runs `a.out talk` through `command`, which ends just before the program's name.
#[track_caller]
pub fn assert_all_arrives(lab: &Lab, command: &mut Command) {
    let texts = [
        "",
        "two words",
        "it's",
        "\"q\"",
        "$(id) `id` $HOME",
        "*",
        "a\\",
        "line\nend\n",
        "龙芯",
        "-n",
        "a=b",
    ];
    let arguments: Vec<_> =
        texts.iter().map(|text| text.as_bytes()).chain([&b"\xff\x1e"[..], b"/loongsmith/here"]).collect();
    // Every byte value, and more than any pipe on the way holds.
    let input: Vec<u8> = (0..300_000_u32).map(|at| (at + at / 256) as u8).collect();
    lab.write("输入 file", "from the folder");
    fs::copy(lab.path("a.out"), lab.path("my 'a=b' 程序")).unwrap();
    command.args(["./my 'a=b' 程序", "talk"]).args(arguments.iter().map(|bytes| OsStr::from_bytes(bytes)));
    let output = command.stdin(fs::File::open(lab.write("input", &input)).unwrap()).output().unwrap();

    // A first use reports its steps before the program starts.
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(
        (output.status.code(), stderr.rsplit('\n').next()),
        (Some(7), Some("said on stderr")),
        "{stderr}"
    );
    let said: Vec<u8> = arguments.iter().flat_map(|bytes| [b"[", *bytes, b"]"].concat()).collect();
    assert_eq!(output.stdout[..said.len()].escape_ascii().to_string(), said.escape_ascii().to_string());
    assert!(output.stdout[said.len()..] == input, "the input came back changed");
    assert_eq!(fs::read_to_string(lab.path("made")).unwrap(), "from the folder");
}

/// `loongsmith test` of a port with `machines.c` as `bin/probe`, and these checks.
pub fn test_port(lab: &Lab, on: &str, checks: &str) -> Command {
    lab.write("port/src/a.c", include_str!("machines.c"));
    let recipe = "format = 1\nname = 'probe'\nversion = '1'\nlicence = 'MIT'\nsource = [{ path = 'src' }]\n\
                  step = [{ driver = 'script', run = '$CC -DAUDITED a.c' }]\noutput = [{ path = 'bin/probe', from = 'a.out' }]\n";
    lab.write("port/port.toml", format!("{recipe}{checks}"));
    let mut command = loongsmith(["test", "./port", "--workspace", "workspace", "--on", on]);
    command.current_dir(lab.dir());
    command
}

/// A check that needs its files and variables on the machine, and its results back. The second one must fail.
pub const TWO_CHECKS: &str = r#"
[[check]]
name = "good"
setup = 'printf "it is" >"输入 file"'
run = '''
"$RUNNER" "$PREFIX/bin/probe" talk "a 'b'" >said 2>/dev/null || [ $? = 7 ]
[ "$(cat said made)" = "[a 'b']it is" ] && [ "$PWD" = "$CHECK_DIR" ] && [ -f "$PORT_DIR/port.toml" ]
echo "pass on-$MACHINE" >>"$RESULTS"
'''
min-passed = 1

[[check]]
name = "bad"
run = 'echo "the reason" >&2; echo "fail the-test" >>"$RESULTS"'
"#;

#[track_caller]
pub fn assert_one_of_two_checks_passes(ran: Ran) {
    ran.exits(1).says("1 passed, 1 failed").says("the reason").says("the-test");
}

/// The command in a user namespace with a binfmt table of its own, which hides the host's and stands for it.
pub fn on_a_host_with(handler: Option<&std::path::Path>, mut inner: Command) -> Ran {
    let magic = r"\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x02\x01";
    let mask = r"\xff\xff\xff\xff\xff\xff\xff\x00\x00\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff";
    let rule = handler.map_or(String::new(), |path| format!(":test:M::{magic}:{mask}:{}:F", path.display()));
    let setup = r#"d=/proc/sys/fs/binfmt_misc; mount -t binfmt_misc none $d; [ -z "$0" ] || printf %s "$0" >$d/register; exec "$@""#;
    inner.env("LOONGSMITH_BINFMT", "off");
    run(&mut unshared(&["--map-root-user", "--mount", "sh", "-ec", setup, &rule], &inner))
}

#[test]
fn arguments_input_output_and_files_arrive_unchanged() {
    let lab = lab();
    assert_all_arrives(&lab, &mut unprivileged(&run_in(&lab, "-q --")));
    assert_all_arrives(&lab, run_in(&lab, "-q --").env("LOONGSMITH_BINFMT", "off"));
    assert_one_of_two_checks_passes(run(&mut test_port(&lab, "emulator", TWO_CHECKS)));
}

#[test]
fn programs_that_target_programs_start_stay_on_the_cpu() {
    let lab = lab();
    script(&lab, "script", r#"./a.out "$1""#);
    for starter in ["./a.out start ./a.out", "./a.out start-bare ./a.out", "./a.out start-bare ./script"] {
        run(&mut run_in(&lab, &format!("-- {starter} lsx"))).exits(0);
        run(&mut run_in(&lab, &format!("-- {starter} lasx"))).exits(SIGILL);
    }
}

#[test]
fn without_a_private_binfmt_the_hosts_handler_serves_or_else_the_runner() {
    let lab = lab();
    script(&lab, "script", r#"./a.out "$1""#);
    let nested = |feature| run_in(&lab, &format!("-- ./script {feature}"));
    let qemu = lab.root().join("usr/bin/qemu-loongarch64");
    on_a_host_with(Some(&qemu), nested("lsx")).exits(0).says("it has 4 KiB pages and also allows scq");
    on_a_host_with(Some(&qemu), nested("lasx")).exits(SIGILL);

    let child = || run_in(&lab, "-- ./a.out start-bare ./a.out lasx");
    on_a_host_with(Some(&qemu), child()).exits(SIGILL);
    on_a_host_with(None, child()).exits(SIGILL).says("only through `$RUNNER`");
    let mut with_debians = child();
    with_debians.env("LOONGSMITH_QEMU", &qemu);
    on_a_host_with(None, with_debians).exits(99).says("they cannot start other LoongArch programs");
    assert_one_of_two_checks_passes(on_a_host_with(None, test_port(&lab, "emulator", TWO_CHECKS)));

    let any_cpu = r#"#include <unistd.h>
        int main(int count, char **words) { return execve("/usr/bin/qemu-loongarch64", words, 0); }"#;
    lab.write("handler.c", any_cpu);
    lab.sh("gcc -w -static handler.c -o handler");
    on_a_host_with(Some(&lab.path("handler")), nested("lasx")).exits(0).says("the profile is not enforced");
}

#[test]
fn it_says_what_it_cannot_represent() {
    let lab = lab();
    assert!(!run(&mut run_in(&lab, "-- ./a.out lsx")).exits(0).stderr.contains("note:"));
    run(&mut run_in(&lab, "--profile=generic --system=debian -- ./a.out pages"))
        .exits(SIGILL)
        .says("C library cannot represent generic");

    // In older releases `max` is only `la464`.
    script(
        &lab,
        "old-qemu",
        r#"[ "$1" != -cpu ] || { shift 2; set -- -cpu la464 "$@"; }; exec qemu-loongarch64 "$@""#,
    );
    run(run_in(&lab, "--profile=la664-lasx -- ./a.out lsx").env("LOONGSMITH_QEMU", lab.path("old-qemu")))
        .exits(OWN_ERROR)
        .says("cannot represent la664-lasx: it does not run frecipe, lam-bh, lamcas, llacq-screl");
}

#[test]
fn what_cannot_run_is_refused_by_name() {
    let lab = lab();
    lab.sh("echo 'int main(void) {}' | gcc -xc - -o host; cp a.out plain; chmod -x plain");
    for (words, message) in [
        ("-- ./host", "`./host` is not a LoongArch64 program"),
        ("-- ./plain", "chmod +x"),
        ("-- ./a.c", "neither a program nor a script"),
        ("-- ./gone", "does not exist"),
        ("-- a.out", "write `./a.out`"),
        ("--on native -- ./a.out", "needs a LoongArch machine"),
        ("--on ssh:-oProxyCommand=x -- ./a.out", "ssh:HOST"),
        ("--on ssh: -- ./a.out", "ssh:HOST"),
        ("--timeout 1 -- ./a.out hang", "did not end within 1 s"),
    ] {
        run(&mut run_in(&lab, words)).exits(OWN_ERROR).says(message);
    }
}
