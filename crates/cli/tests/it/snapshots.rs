//! The whole output of the commands that need a toolchain. `tests/fast` has the others.

use crate::{project::Project, transcript::Transcript};

/// From a first build to a verified release, then a failed check and a patch. `format` follows each command.
fn session(name: &str, format: &str) {
    let project = Project::hello();
    // Whatever is made once for a cache would show in the first run.
    project.run("test ./hello --workspace warm").exits(0);
    let mut transcript = Transcript::new(&project)
        .filter(r"QEMU \d[\w.]*", "QEMU [VERSION]")
        .filter(r#"(glibc |"glibc": ")2\.\d+"#, "${1}[VERSION]")
        .filter(r"\d+ files match", "[NUMBER] files match");
    let mut run = |words: &str| transcript.record(&mut project.command(&format!("{words}{format}")));
    run("build ./hello");
    run("test ./hello");
    run("release ./hello --out out");
    run("verify out");
    project.replace("hello/port.toml", "grep -x hello", "grep -x bye");
    run("test ./hello");
    project.replace("work/ports/hello/build/hello.c", "\"hello\"", "\"bye\"");
    run("patch ./hello --dry-run");
    run("patch ./hello -m Part");
    run("patch ./hello --discard");
    transcript.assert(name);
}

#[test]
fn text() {
    session("build_text", "");
}

#[test]
fn json() {
    session("build_json", " --format json");
}
