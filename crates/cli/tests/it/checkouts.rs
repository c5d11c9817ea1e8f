//! `exec` and `debug`, in a user's own directory.

use crate::{
    drivers::HALF,
    project::Project,
    support::{Ran, run},
};

/// It passes only on LoongArch, and only while `EXPECTED` is 42.
const TEST_C: &str = "#define EXPECTED 42\nint main(void) {\n#ifdef __loongarch__\nreturn EXPECTED != 42;\n#endif\nreturn 7;\n}\n";
const MAKEFILE: &str = "CC = gcc\nAR = ar rc\nt: libt.a\n\t$(CC) -o t libt.a\nlibt.a: t.o\n\t$(AR) $@ t.o\n\
                        check: t\n\ttest $$(uname -m) = loongarch64\n\t./t\n";

fn exec(project: &Project, options: &str, script: &str) -> Ran {
    run(project.command(&format!("exec {options}-- sh -ec")).arg(script))
}

/// The script passes, and fails once the test is wrong.
fn passes_and_fails(project: &Project, file: &str, script: &str) {
    exec(project, "", script).exits(0);
    project.replace(file, "EXPECTED 42", "EXPECTED 41");
    assert_ne!(exec(project, "", script).status, Some(0), "{script}");
}

#[test]
fn make_builds_in_place_and_does_only_what_is_left() {
    let project = Project::new();
    project.write("t.c", TEST_C);
    project.write("Makefile", MAKEFILE);
    project.run("exec -- make check").exits(0).prints("-c -o t.o");
    project.run("audit t").exits(0);
    assert!(!project.run("exec make check").exits(0).stdout.contains("t.o"));
    // The objects that are there are another C library's.
    project
        .run("exec --system debian -- make check")
        .exits(0)
        .prints("-c -o t.o")
        .reports("this build is in");
    passes_and_fails(&project, "t.c", "make check");
    project.run("exec -- no-such-program").exits(127).reports("--package");
    project.run("exec --system alpin -- true").exits(125);
}

#[test]
fn the_hosts_products_are_neither_tested_nor_touched() {
    let project = Project::new();
    project.write("t.c", TEST_C);
    project.write("Makefile", MAKEFILE);
    let state = "stat -c '%n %s %y' t t.o libt.a";
    let before = project.sh(&format!("git init -q; make -s t; {state}"));
    project.run("exec -- make check").exits(0).reports("was built for another machine");
    assert!(!project.run("exec -- make check").exits(0).stdout.contains("t.o"));
    passes_and_fails(&project, "t.c", "make check");
    assert_eq!(project.sh(state), before);
    assert!(!project.sh("git status --short").contains("loongsmith"));
}

#[test]
fn cmake_and_meson_make_cross_builds_beside_the_hosts() {
    let cmake = "cmake_minimum_required(VERSION 3.1)\nproject(t C)\nenable_testing()\nadd_executable(t t.c)\nadd_test(NAME t COMMAND t)\n\
                 if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL loongarch64)\nmessage(FATAL_ERROR host)\nendif()\n";
    let meson = "project('t', 'c')\nassert(host_machine.cpu_family() == 'loongarch64')\ntest('t', executable('t', 't.c'))\n";
    for (file, text, script) in [
        (
            "CMakeLists.txt",
            cmake,
            "cmake -B build; cmake --build build; ctest --test-dir build --no-tests=error",
        ),
        ("meson.build", meson, "meson setup build; meson test -C build"),
    ] {
        let project = Project::new();
        project.write("t.c", TEST_C);
        project.write(file, text);
        project.write("build/CMakeCache.txt", "the host's");
        passes_and_fails(&project, "t.c", script);
        assert_eq!(project.sh("ls build; cat build/*"), "CMakeCache.txt\nthe host's");
        run(project.command("exec -- make").current_dir(project.path("build")))
            .exits(125)
            .reports("another machine");
    }
}

#[test]
fn cargo_runs_tests_and_doctests_and_leaves_the_hosts_build_alone() {
    let project = Project::new();
    project.write("Cargo.toml", "[package]\nname = 't'\nedition = '2021'\n[workspace]\n");
    project.write("build.rs", "fn main() { assert_ne!(std::env::consts::ARCH, \"loongarch64\") }");
    let source = "/// ```\n/// assert_eq!(t::arch(), \"loongarch64\");\n/// ```\npub fn arch() -> &'static str { std::env::consts::ARCH }\n\
                  #[test] fn right() { assert_eq!(\"EXPECTED 42\", format!(\"EXPECTED {}\", 6 * 7)) }\n";
    project.write("src/lib.rs", source);
    let state = "find target/debug -type f ! -name '.cargo*lock' -printf '%p %T@\\n' | sort";
    let before = project.sh(&format!("unset CARGO_TARGET_DIR; cargo build -q; {state}"));
    let ran = run(project.command("exec -- cargo test").env_remove("CARGO_TARGET_DIR")).exits(0);
    ran.prints("right ... ok").prints("arch (line 1) ... ok");
    assert_eq!(project.sh(state), before);
    passes_and_fails(&project, "src/lib.rs", "unset CARGO_TARGET_DIR; cargo test --lib");
}

#[test]
fn go_runs_its_tests() {
    let project = Project::new();
    project.write("go.mod", "module t\ngo 1.21\n");
    let source = "package t\nimport (\"runtime\"; \"testing\")\n\
                  func TestIt(t *testing.T) { if runtime.GOARCH != \"loong64\" || \"EXPECTED 42\"[10] != '2' { t.Fail() } }\n";
    project.write("t_test.go", source);
    passes_and_fails(&project, "t_test.go", "go test -vet=off ./...");
}

#[test]
fn gdb_stops_in_a_ports_library_and_shows_its_variables_and_source() {
    let project = Project::new();
    let library = "int half(void) {\n    volatile int found = 21;\n    return found;\n}\n";
    project.port_with("half", &HALF.replace("$CC", "$CC -g -O0"), &[("half.c", library)]);
    let program = "#include <stdio.h>\nint half(void);\n__attribute__((noinline)) int twice(double by) { return by * half(); }\n\
                   int main(int count, char **words) { printf(\"%s %d\\n\", words[1], twice(count + 0.5)); }\n";
    project.write("main.c", program);
    project.run("exec --with ./half -- gcc -g -Og main.c -lhalf -o main").exits(0);
    let mut debug = project.command("debug --with ./half --batch");
    for command in
        ["break twice", "break half.c:3", "run", "continue", "print found + 100", "backtrace", "continue"]
    {
        debug.args(["--ex", command]);
    }
    let ran = run(debug.args(["--", "./main", "it's 龙"])).exits(0);
    assert!(!ran.stderr.contains("rejected"), "{ran:?}");
    ran.prints("twice (by=2.5)")
        .prints("return found;")
        .prints("$1 = 121")
        .prints("in main (")
        .prints("it's 龙 52");
    project.run("debug -- /bin/true").exits(125).reports("not a LoongArch64 program");
}

#[test]
fn the_documented_ci_job_packages_a_good_project_and_fails_a_bad_one() {
    let page = include_str!("../../../../docs/checkouts.md");
    let step = page
        .split("name: Package and test\n        run: |\n")
        .nth(1)
        .unwrap()
        .split("      - ")
        .next()
        .unwrap();
    let project = Project::new();
    project.write("tool/t.c", TEST_C);
    project.write("tool/Makefile", format!("{MAKEFILE}install:\n\tinstall -D t $(PREFIX)/bin/t\n"));
    // Workspaces of the test's own, in place of the user's default ones.
    let loongsmith = r#"loongsmith() { own=$1; shift; "$LOONGSMITH" "$own" --workspace "../work-$#" "$@"; }"#;
    project.write("ci.sh", format!("{loongsmith}\ncd tool; RUNNER_TEMP=..\n{step}"));
    project.run("init tool").exits(0);
    assert_eq!(project.sh("sh -eu ci.sh >&2; find dist -path '*/packages/*' | wc -l; rm -r dist"), "4");
    project.sh("cd tool; rm t t.o libt.a");
    project.replace("tool/t.c", "EXPECTED 42", "EXPECTED 41");
    project.sh("if sh -eu ci.sh; then exit 1; fi; test ! -e dist/new-world");
}
