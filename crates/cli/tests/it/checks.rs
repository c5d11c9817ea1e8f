//! `test`: what counts as a pass, and how it is reported.

use crate::project::{BUILD_HELLO, LOCAL_SOURCE, Project};

fn with_checks(checks: &[(&str, &str)]) -> Project {
    let project = Project::hello();
    let checks: String =
        checks.iter().map(|(name, rest)| format!("[[check]]\nname = '{name}'\n{rest}\n")).collect();
    project.port("hello", &[LOCAL_SOURCE, BUILD_HELLO, &checks].concat());
    project
}

#[test]
fn each_way_of_failing_fails_and_does_not_hide_the_rest() {
    let lasx = "setup = '''echo 'int main(void) { __asm__(\"xvadd.w $xr0, $xr0, $xr0\"); }' | $CC -xc - -o a\n'''\nrun = '$RUNNER ./a'";
    let failing = [
        ("status", "run = 'echo why; exit 3'", "ended with status 3"),
        ("setup", "setup = 'false'\nrun = 'true'", "in `setup`"),
        ("slow", "timeout = 1\nrun = 'sleep 600'", "did not end within 1 s"),
        ("line", "run = 'echo pass a >>$RESULTS; echo fail a >>$RESULTS'", "failed: a"),
        ("misspelt", "run = 'echo failed a >>$RESULTS'", "is not pass, fail"),
        ("few", "min-passed = 2\nrun = 'echo pass a >>$RESULTS; echo pass a >>$RESULTS'", "1 tests passed"),
        ("lasx", lasx, "SIGILL"),
        ("meddling", "run = 'touch $PREFIX/bin/hello'", "status 1"),
    ];
    let checks: Vec<_> =
        failing.iter().map(|(name, rest, _)| (*name, *rest)).chain([("good", "run = 'true'")]).collect();
    let project = with_checks(&checks);
    let json = project.run("test ./hello --format json").exits(1).json();
    let results = &json["results"][0]["checks"];
    for (at, (name, _, reason)) in failing.iter().enumerate() {
        assert!(
            results[at]["status"] == "fail" && results[at]["failure"].as_str().unwrap().contains(reason),
            "{name}: {}",
            results[at]
        );
    }
    assert_eq!(results[failing.len()]["status"], "pass");
    project.run("test ./hello --check good").exits(0).says("1 passed, 0 failed");
    project.run("test ./hello --check lasx --profile la464-lasx --workspace wide").exits(0);
    project
        .run("test ./hello --check lasx --profile la464-lasx --workspace wide --cpu 2K3000")
        .exits(1)
        .says("SIGILL");
    project.run("test ./hello --check goood").exits(2).says("did you mean `good`?");
}

#[test]
fn nothing_checked_is_no_pass() {
    with_checks(&[]).run("test ./hello").exits(2).says("has no check");
    with_checks(&[("idle", "run = 'echo skip a >>$RESULTS'")])
        .run("test ./hello")
        .exits(2)
        .says("nothing was checked");
}

#[test]
fn retries_exclusions_and_failures_reach_the_report_and_junit() {
    let suite = "exclude = [{ test = 'x', reason = 'needs <hardware>' }]\n\
                 run = '''test \"$EXCLUDED\" = x; printf 'retry a\\npass a\\nskip b\\nfail c&\"\\033[2J\\n' >>$RESULTS\n'''";
    let project = with_checks(&[("suite", suite)]);
    let ran = project
        .run("test ./hello --junit report.xml")
        .exits(1)
        .says("retried a: 2 tries")
        .says("excluded x: needs <hardware>");
    assert!(!ran.stdout.contains('\x1b'));
    let lab = loongsmith_testkit::Lab::new(&[]);
    let count = || {
        lab.write("report.xml", project.read("report.xml"));
        lab.sh("python3 -c 'import xml.etree.ElementTree as x; print(*(len(x.parse(\"report.xml\").findall(\".//\" + t)) for t in (\"testcase\", \"failure\", \"skipped\", \"error\")))'")
    };
    assert_eq!(count(), "5 2 2 0\n");
    project.write("hello/src/hello.c", "not C");
    project.run("test ./hello --junit report.xml").exits(1);
    assert_eq!(count(), "1 0 0 1\n");
}

#[test]
fn the_documented_port_passes_and_fails_a_program_that_crashes_after_its_output() {
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/port-format.md")).unwrap();
    let project = Project::hello();
    project
        .write("hello/port.toml", page.split("```").find_map(|block| block.strip_prefix("toml\n")).unwrap());
    project.write("hello/src/Makefile", "hello:\n");
    project.run("test ./hello").exits(0);
    project.replace(
        "hello/src/hello.c",
        "return puts(\"hello\") < 0;",
        "puts(\"hello\"); fflush(0); __builtin_trap();",
    );
    project.run("test ./hello").exits(1).says("FAIL  greets");
}
