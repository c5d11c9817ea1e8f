//! The commands that need no toolchain and no network. Each test has an empty cache of its own.
#![allow(clippy::unwrap_used)]

#[allow(dead_code, reason = "the tests in `it` use the rest")]
#[path = "../it"]
mod shared {
    pub mod project;
    pub mod server;
    pub mod support;
    pub mod transcript;
}

use std::process::Command;

use shared::{
    project::{self, BUILD_HELLO, GREETS, LOCAL_SOURCE, Project},
    server,
    support::{self, loongsmith, run},
    transcript::Transcript,
};

const PATCH: &str = "Subject: Greet\n\n--- a/hello.c\n+++ b/hello.c\n@@ -1,2 +1,3 @@\n+/* ported */\n \
                     #include <stdio.h>\n int main(void) { return puts(\"hello\") < 0; }\n";

/// `words` are split at spaces.
fn command(project: &Project, words: &str) -> Command {
    let mut command = loongsmith(words.split_whitespace());
    command.current_dir(&project.dir).env("LOONGSMITH_HOME", project.path("cache"));
    command
}

fn snapshot(name: &str, project: &Project, commands: &[impl AsRef<str>]) {
    let mut transcript = Transcript::new(project);
    for words in commands {
        transcript.record(&mut command(project, words.as_ref()));
    }
    transcript.assert(name);
}

/// Each command as it is, and then with `--format json`.
fn in_both_formats(commands: &[&str]) -> Vec<String> {
    commands.iter().flat_map(|words| [words.to_string(), format!("{words} --format json")]).collect()
}

fn patched_hello() -> Project {
    let project = Project::hello();
    project.port("hello", &[LOCAL_SOURCE, "[[patch]]\nfile = 'greet.patch'\n", BUILD_HELLO, GREETS].concat());
    project.write("hello/greet.patch", PATCH);
    project
}

/// A static LoongArch program that runs one instruction, and then loops.
fn program(instruction: u32) -> Vec<u8> {
    const BASE: u64 = 0x1_2000_0000;
    const BRANCH_TO_SELF: u64 = 0x5000_0000;
    // Each field's value and size.
    let file_header = [
        (2, 2),
        (258, 2),
        (1, 4),
        (BASE + 120, 8),
        (64, 8),
        (0, 8),
        (0x43, 4),
        (64, 2),
        (56, 2),
        (1, 2),
        (0, 6),
    ];
    let load_segment = [(1, 4), (5, 4), (0, 8), (BASE, 8), (BASE, 8), (128, 8), (128, 8), (1 << 16, 8)];
    let code = [(instruction.into(), 4), (BRANCH_TO_SELF, 4)];
    let mut bytes = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    for (value, size) in [&file_header[..], &load_segment, &code].concat() {
        bytes.extend(&value.to_le_bytes()[..size]);
    }
    bytes
}

#[test]
fn help() {
    let project = Project::new();
    let mut commands = vec!["--help".to_owned()];
    commands
        .extend(support::subcommands(&mut command(&project, "")).iter().map(|name| format!("{name} --help")));
    snapshot("help", &project, &commands);
}

#[test]
fn the_gpu_models_faults_work_and_are_offered_nowhere() {
    let project = Project::new();
    let fault = regex::Regex::new(r"(-|-l |\\fB)fault\b|doorbell").unwrap();
    for kind in ["bash", "zsh", "fish", "elvish", "man"] {
        let text =
            run(&mut command(&project, &format!("completions {kind}"))).exits(0).prints("simulate").stdout;
        assert_eq!(fault.find(&text), None, "{kind}");
    }
    run(&mut command(&project, "doctor --for openmp-offload --simulate gfx803 --fault no-card"))
        .exits(1)
        .prints("the first stage that fails is `pci`");
}

#[test]
fn list() {
    snapshot("list", &Project::new(), &in_both_formats(&["list"]));
}

#[test]
fn cpu() {
    let project = Project::new();
    project
        .write("cpuinfo", "Model Name\t: Loongson-3A5000\nFeatures\t: cpucfg lam ual fpu lsx lasx crc32\n");
    snapshot("cpu", &project, &in_both_formats(&["cpu 3A6000", "cpu cpuinfo"]));
}

#[test]
fn audit() {
    let project = Project::new();
    project.write("nop", program(0x0340_0000));
    project.write("xvadd", program(0x740a_0000));
    snapshot("audit", &project, &in_both_formats(&["audit nop", "audit xvadd"]));
}

#[test]
fn scan_and_explain() {
    let project = Project::hello();
    project.write(
        "x86/cpu.c",
        "#if defined __x86_64__\nint bits = 64;\n#else\n#error unsupported architecture\n#endif\n",
    );
    project.write(
        "build.log",
        "checking build system type...\nconfigure: error: cannot guess build type; you must specify one\n",
    );
    snapshot("scan", &project, &in_both_formats(&["scan hello/src", "scan x86", "explain build.log"]));
}

#[test]
fn dry_run() {
    let commands =
        ["build ./hello --dry-run", "test ./hello --dry-run --profile la464-lsx,la664-lasx --workspace work"];
    snapshot(
        "dry_run",
        &patched_hello(),
        &[commands[0], &format!("{} --format json", commands[0]), commands[1]],
    );
}

#[test]
fn prepare_and_clean() {
    let project = patched_hello();
    let mut commands =
        in_both_formats(&["prepare ./hello --workspace work", "clean --dry-run --workspace work"]);
    commands.extend(["clean --workspace work"; 2].map(str::to_owned));
    snapshot("prepare", &project, &commands);
}

#[test]
fn verify() {
    let project = Project::new();
    let release = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1");
    project.sh(&format!("cp -r '{release}' good; cp -r good bad; echo changed >>bad/share/note"));
    snapshot("verify", &project, &in_both_formats(&["verify good", "verify bad"]));
}

#[test]
fn errors() {
    let project = patched_hello();
    project.port("typo", "[[step]]\ndriver = 'cmak'\n");
    project.write("hello/src/hello.c", "int main(void) {}\n");
    project.write("full/notes.txt", "");
    let commands = [
        "biuld",
        "build",
        "build ./hello --profile la464-lsz",
        "build ./nowhere",
        "build ./typo",
        "build ./hello --set size=1",
        "build ./hello --workspace full",
        "prepare ./hello --workspace work --format json",
        "test ./hello --check greet",
        "test ./hello --simulate gfx803 --on ssh:board",
        "release ./hello --out full",
        "release ./hello --out new --simulate gfx803 --fault no-card",
        "run --timeout 0 true",
        "patch ./hello --workspace work",
        "verify full",
        "clean --workspace full",
        "audit nothing",
    ];
    snapshot("errors", &project, &commands);
}

#[test]
fn secrets_are_hidden_in_both_formats() {
    let project = Project::hello();
    let step = "[options.token]\ndefault = ''\n[[step]]\ndriver = 'make'\nargs = ['KEY=${OPT_TOKEN}']\n";
    project.port("hello", &[LOCAL_SOURCE, step, BUILD_HELLO].concat());
    for words in in_both_formats(&["build ./hello --dry-run --set token=hunter2 --profile all"]) {
        let ran = run(&mut command(&project, &words)).exits(0).prints("***");
        assert!(!format!("{ran:?}").contains("hunter2"), "{ran:#?}");
    }
}

#[test]
fn doctor_does_not_pass_a_host_whose_toolchain_it_has_not_tried() {
    let project = Project::new();
    project.write("m/proc/sys/kernel/arch", "x86_64\n");
    let sandbox = r#"{"name": "namespaces", "status": "pass", "evidence": [], "findings": []}"#;
    project.write(
        "m/loongsmith-machine.json",
        format!(r#"{{"page_size": 4096, "trials": {{"namespaces": {sandbox}}}}}"#),
    );
    snapshot("doctor", &project, &in_both_formats(&["doctor --root m"]));
}
