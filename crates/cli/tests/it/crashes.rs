//! No crash stays hidden from a check.

use std::{collections::BTreeSet, process::Command};

use loongsmith_testkit::Lab;
use serde_json::{Value, json};

use crate::{
    machines::{on_a_host_with, test_port},
    support::{Ran, run},
};

/// Each way's name, which `crashes.c` gets as its argument, its signal, and a command that ends with status 0.
const WAYS: [(&str, &str, &str); 16] = [
    ("pipe", "SIGILL", "CRASH | grep -x hello"),
    ("or-true", "SIGABRT", "CRASH || true"),
    ("negated", "SIGTRAP", "! CRASH"),
    ("substituted", "SIGBUS", "echo \"$(CRASH)\""),
    ("make", "SIGFPE", "printf 'all:\\n\\t-%s\\n' \"CRASH\" | make -k -f -"),
    ("python", "SIGSYS", "python3 -c 'import subprocess, sys; subprocess.run(sys.argv[1:])' CRASH"),
    ("silenced", "SIGSEGV", "(ulimit -c 0; cd /; env -i CRASH || :) >/dev/null 2>&1"),
    ("no-core", "SIGSEGV", "CRASH || true"),
    ("child", "SIGSEGV", "CRASH"),
    ("thread", "SIGSEGV", "CRASH || true"),
    ("handler", "SIGSEGV", "CRASH || true"),
    ("trap", "SIGSEGV", "(trap 'exit 0' EXIT; CRASH)"),
    ("condition", "SIGSEGV", "if CRASH; then exit 1; fi"),
    ("daemon", "SIGSEGV", "(setsid CRASH </dev/null >/dev/null 2>&1 &)"),
    ("after-the-end", "SIGSEGV", "(sleep 1; CRASH) &"),
    ("background", "SIGSEGV", "CRASH &"),
];

fn check(name: &str, more: &str, script: &str) -> String {
    format!(
        "[[check]]\nname = '{name}'\npackages = ['make', 'python3']\n{more}\n\
         setup = '$CC -w \"$PORT_DIR/checks/crashes.c\" -o crash'\nrun = '''\n{script}\n'''\n"
    )
}

fn test(lab: &Lab, on: &str, checks: &str) -> Command {
    lab.write("port/checks/crashes.c", include_str!("crashes.c"));
    let mut command = test_port(lab, on, checks);
    command.arg("--format=json");
    command
}

/// One check with all the ways, so that a vm boots once. `start` goes in front of the program.
fn all_ways(lab: &Lab, on: &str, start: &str) -> Command {
    let harmless = ["survives", "terminated", "status-139"].map(|way| (way, "", "CRASH || true"));
    let lines = harmless.iter().chain(&WAYS);
    let lines = lines.map(|(way, _, line)| line.replace("CRASH", &format!("{start} $CHECK_DIR/crash {way}")));
    test(lab, on, &check("hides", "", &Vec::from_iter(lines).join("\n")))
}

#[track_caller]
fn assert_all_are_seen(ran: Ran) {
    let result = &ran.exits(1).json()["results"][0]["checks"][0];
    let crashes = result["crashes"].as_array().unwrap();
    let seen = crashes.iter().map(|crash| json!([crash["program"], crash["arguments"], crash["signal"]]));
    let wanted = WAYS.map(|(way, signal, _)| json!(["/loongsmith/check/crash", [way], signal]).to_string());
    assert_eq!(seen.map(|crash| crash.to_string()).collect::<BTreeSet<_>>(), wanted.into(), "{result:#}");
    assert_eq!(crashes.len(), WAYS.len());
    let finding = &result["findings"][0];
    assert_eq!([&finding["rule"], &finding["function"]], ["illegal-instruction", "main"], "{result:#}");
    assert!(result["failure"].as_str().unwrap().contains("the script ended with status 0"), "{result:#}");
}

#[test]
fn the_emulator_sees_them_however_programs_start() {
    let lab = Lab::new(&[]);
    assert_all_are_seen(run(&mut all_ways(&lab, "emulator", "")));
    assert_all_are_seen(on_a_host_with(None, all_ways(&lab, "emulator", "$RUNNER")));
    let debians = lab.root().join("usr/bin/qemu-loongarch64");
    let mut command = all_ways(&lab, "emulator", "");
    command.env("LOONGSMITH_QEMU", &debians);
    assert_all_are_seen(on_a_host_with(Some(&debians), command));
}

#[test]
fn the_vm_sees_them() {
    assert_all_are_seen(run(&mut all_ways(&Lab::new(&[]), "vm", "")));
}

#[test]
fn only_declared_crashes_pass_and_releases_show_them() {
    let lab = Lab::new(&[]);
    let declared =
        "expected-crashes = [{ program = 'cra*', signal = 'SIGABRT', reason = 'tests assertions' }]";
    let checks = [
        check("declared", declared, "for try in 1 2; do $RUNNER ./crash or-true || true; done"),
        check("other-signal", declared, "$RUNNER ./crash plain || true"),
        check("status-still-counts", declared, "$RUNNER ./crash or-true"),
        check("in-setup", "", "true").replace("-o crash", "-o crash; $RUNNER ./crash plain || true"),
        check("leaves-a-server", "timeout = 3", "sleep 600 &"),
    ];
    let json = run(&mut test(&lab, "emulator", &checks.concat())).exits(1).json();
    let results = json["results"][0]["checks"].as_array().unwrap();
    let statuses: Vec<&Value> = results.iter().map(|result| &result["status"]).collect();
    assert_eq!(statuses, ["pass", "fail", "fail", "fail", "pass"]);
    assert!(results[3]["failure"].as_str().unwrap().starts_with("in `setup`, `./crash` died of SIGSEGV"));

    // In the first workspace the other checks' failures would stop the release.
    let lab = Lab::new(&[]);
    test(&lab, "emulator", &checks[0]);
    let mut release = crate::support::loongsmith(["release", "./port", "--workspace=workspace", "--out=out"]);
    run(release.current_dir(lab.dir()))
        .exits(0)
        .says("expected SIGABRT of `cra*`, 2 times: tests assertions");
    let manifest: Value = serde_json::from_str(&lab.sh("cat out/loongsmith-release.json")).unwrap();
    assert_eq!(
        manifest["ports"][0]["checks"][0]["expected_crashes"],
        json!([{ "program": "cra*", "signal": "SIGABRT", "reason": "tests assertions", "count": 2 }])
    );
    run(crate::support::loongsmith(["verify", "out"]).current_dir(lab.dir())).exits(0);

    run(&mut test(&lab, "emulator", &checks[0].replace("SIGABRT", "SIGKILL")))
        .exits(2)
        .says("unknown fault signal `SIGKILL`");
}

#[test]
fn a_result_says_when_crashes_could_not_be_seen() {
    let lab = Lab::new(&[]);
    let mut command = test_port(&lab, "emulator", "[[check]]\nname = 'a'\nrun = 'true'");
    run(command.env("LOONGSMITH_SUPERVISOR", "off")).exits(0).says("processes could not be traced");

    let said = "only where a hidden crash could not be seen: a";
    let mut release = crate::support::loongsmith(["release", "./port", "--workspace=workspace", "--out=out"]);
    run(release.current_dir(lab.dir()).env("LOONGSMITH_SUPERVISOR", "off")).exits(0).says(said);
    run(crate::support::loongsmith(["verify", "out"]).current_dir(lab.dir())).exits(0).says(said);
}

#[test]
fn a_pass_that_cannot_see_a_crash_does_not_clear_it() {
    let lab = Lab::new(&[]);
    run(&mut test(&lab, "emulator", &check("hides", "", "$RUNNER ./crash plain | cat"))).exits(1);
    let mut release = crate::support::loongsmith(["release", "./port", "--workspace=workspace", "--out=out"]);
    run(release.current_dir(lab.dir()).env("LOONGSMITH_SUPERVISOR", "off"))
        .exits(1)
        .says("`./crash` died of SIGSEGV");
}

#[test]
fn a_probe_of_doctor_cannot_hide_one() {
    let lab = Lab::new(&[]);
    let rung = "[[doctor.rung]]\nname = 'hides'\nrun = '$RUNNER ./crash plain | cat'\n\
                setup = '$CC -w \"$PORT_DIR/checks/crashes.c\" -o crash'\n";
    run(&mut test(&lab, "emulator", &format!("[[check]]\nname = 'a'\nrun = 'true'\n{rung}"))).exits(0);
    let mut doctor =
        crate::support::loongsmith(["doctor", "--for=./port", "--workspace=workspace", "--on=emulator"]);
    run(doctor.current_dir(lab.dir())).exits(1).says("`./crash` died of SIGSEGV, though the script ended");
    run(doctor.env("LOONGSMITH_SUPERVISOR", "off")).says("processes could not be traced");
}
