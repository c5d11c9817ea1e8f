//! What `run` says of a crash: the signal, the instruction, and the calls that led to it.

use loongsmith_testkit::Lab;

use crate::{
    machines::{run_in, script, unprivileged},
    support::run,
};

const SOURCE: &str = include_str!("backtraces.c");
const PLUGIN: &str = "static int *volatile nowhere;
    __attribute__((noipa)) static void hidden(void) { *nowhere = 1; }
    void entry(void) { hidden(); nowhere = 0; }";

/// A command, and what its finding must say, in order. `@name` stands for the line that the comment `name` marks.
type Case = (&'static str, &'static [&'static str]);

const SIGNALS: [Case; 6] = [
    (
        "./debug plain",
        &[
            "error[crash]: SIGSEGV: at `st",
            "whose base address is 0x18",
            "#0 `poke`, inlined (@poke)",
            "#0 `store`+",
            " in debug (@store)",
            "#1 `outer`+",
            " in debug (@outer)",
            "#2 `main`+",
            "`__libc_start_main`+",
            "`_start`+",
        ],
    ),
    ("./debug abort", &["SIGABRT: the signal was sent", "`abort`+", " in libc.so.6", "`outer`+", "`main`+"]),
    ("./debug trap", &["SIGTRAP: at `break`", "#0 `outer`+", "#1 `main`+"]),
    ("./debug divide", &["SIGFPE: at `break`", "#0 `outer`+", "#1 `main`+"]),
    ("./debug bus", &["SIGBUS: at `ld", "#0 `outer`+", "#1 `main`+"]),
    ("./debug bound", &[": at `asrtgt.d`", "#0 `outer`+", "#1 `main`+"]),
];
const PLACES: [Case; 9] = [
    ("./debug thread", &["#0 `store`+", "#1 `outer`+", "#2 `worker`+", " in libc.so.6"]),
    ("./debug beside-threads", &["#0 `store`+", "#1 `outer`+", "#2 `main`+"]),
    ("./debug library", &["#0 `sub_", " in libplugin.so", "#1 `entry`+", "#2 `outer`+", "#3 `main`+"]),
    (
        "./debug handler",
        &["SIGSEGV: at `st", ", `store`+", "`raise_again`+", "handle a signal", "`store`+", "`main`+"],
    ),
    ("./debug lasx-handler", &["SIGILL: `xvadd.w` needs lasx", ", `outer`+", "handle a signal", "`main`+"]),
    ("./debug null-call", &["SIGSEGV: there is no code at 0x18", "#0 0x18", "#1 `outer`+", "#2 `main`+"]),
    ("./static plain", &["#0 `store`+", "#1 `outer`+", "#2 `main`+", "`_start`+", "compile with `-g`"]),
    ("./stripped plain", &["#0 `sub_", "#1 `sub_", " in stripped", "`__libc_start_main`+", "do not strip"]),
    ("./debug-frame plain", &["#0 `store`+", "#1 `outer`+", "#2 `main`+"]),
];
const CUT_SHORT: [Case; 5] = [
    (
        "./debug overflow",
        &["the stack has overflowed", "#63 `recurse`+", "stops here: it has more than 64 frames"],
    ),
    (
        "./debug no-table",
        &[
            "#0 `bare`",
            "#1 `outer`+",
            "a guess from `$ra`",
            "stops here: for frame #0, the function has no unwind",
        ],
    ),
    (
        "./debug generated",
        &["`xvadd.w` needs lasx", "#1 `outer`+", "stops here: for frame #0, that code is in no"],
    ),
    ("./debug deleted", &["#0 0x", " in libplugin.so (deleted)", "stops here: that file is deleted"]),
    ("./debug undumpable", &["SIGSEGV, from an instruction that was not found", "there is no backtrace"]),
];

fn lab() -> Lab {
    let lab = Lab::new(&[]);
    lab.write("a.c", SOURCE);
    lab.write("plugin.c", PLUGIN);
    lab.sh("cc='loongarch64-linux-gnu-gcc -O1 -w'; $cc -s -shared -fPIC plugin.c -o libplugin.so
            $cc -g a.c -o debug; $cc -s a.c -o stripped; $cc -static a.c -o static 2>/dev/null
            $cc -g -fno-asynchronous-unwind-tables -fno-unwind-tables a.c -o debug-frame");
    lab
}

#[track_caller]
fn assert_says(lab: &Lab, finding: &str, (command, wanted): &Case) {
    let mut rest = finding;
    for text in *wanted {
        let mut text = (*text).to_owned();
        for mark in ["poke", "store", "outer"] {
            let line = SOURCE.lines().position(|line| line.ends_with(&format!("/* {mark} */"))).unwrap() + 1;
            text = text.replace(&format!("@{mark}"), &format!("{}:{line}", lab.path("a.c").display()));
        }
        rest = rest.split_once(&text).unwrap_or_else(|| panic!("`{command}` lacks `{text}`:\n{finding}")).1;
    }
    let is_cut_short = wanted.iter().any(|text| text.contains("stops here"));
    assert_eq!(finding.contains("stops here"), is_cut_short, "{command}:\n{finding}");
}

#[test]
fn the_emulator_gives_the_calls_or_says_why_not() {
    let lab = lab();
    for case in SIGNALS.iter().chain(&PLACES).chain(&CUT_SHORT) {
        // Root may read the memory of any process.
        let ran = run(&mut unprivileged(&run_in(&lab, &format!("-q -- {}", case.0))));
        assert!(ran.status > Some(128), "{}: {}", case.0, ran.stderr);
        assert_says(&lab, &ran.stderr, case);
    }
    assert_eq!(lab.sh("find . -name '*core*'"), "");
}

#[test]
fn so_does_debians_qemu() {
    let lab = lab();
    let debians = lab.root().join("usr/bin/qemu-loongarch64");
    for case in [&SIGNALS[0], &PLACES[0], &PLACES[3]] {
        let ran = run(run_in(&lab, &format!("-q -- {}", case.0)).env("LOONGSMITH_QEMU", &debians));
        assert_says(&lab, &ran.exits(139).stderr, case);
    }
}

/// One script for several cases, so that a vm boots once. The programs are gone before the findings are made.
#[track_caller]
fn assert_hidden_ones_are_explained(on: &str, cases: &[&Case]) {
    let lab = lab();
    let lines: Vec<_> = cases.iter().map(|(command, _)| format!("$RUNNER {command} | cat")).collect();
    script(&lab, "hides", &format!("{}\nrm debug libplugin.so", lines.join("\n")));
    let ran = run(&mut run_in(&lab, &format!("-q --on {on} -- ./hides"))).exits(0);
    let findings: Vec<_> = ran.stderr.split("error[").skip(1).collect();
    assert_eq!(findings.len(), cases.len(), "{}", ran.stderr);
    for (finding, case) in findings.iter().zip(cases) {
        assert_says(&lab, &format!("error[{finding}"), case);
    }
}

#[test]
fn a_pipe_hides_no_backtrace() {
    assert_hidden_ones_are_explained("emulator", &[&SIGNALS[0], &SIGNALS[1], &PLACES[2]]);
}

#[test]
fn the_vm_gives_the_same_calls() {
    assert_hidden_ones_are_explained("vm", &[&SIGNALS[1], &PLACES[0], &PLACES[2], &PLACES[4], &CUT_SHORT[0]]);
}
