//! `shell` and `patch`.

use crate::{project::Project, support::run};

const TREE: &str = "work/ports/hello/build";

/// `script` runs in the build's sandbox.
fn inside(project: &Project, script: &str) -> crate::support::Ran {
    run(project.command("shell ./hello -- sh -euc").arg(script))
}

#[test]
fn edits_become_numbered_patches_that_build() {
    let project = Project::hello();
    project.replace("hello/src/hello.c", "return", "\n#error unported\nreturn");
    project.run("patch ./hello").exits(2).says("has no build tree");
    project.run("build ./hello").exits(1).says("`loongsmith shell` enters it");
    inside(&project, "echo $PROFILE $(pwd -P); $CC -dumpmachine; exit 7")
        .exits(7)
        .says("la464-lsx /loongsmith/ports/hello/src\nloongarch64");
    project.run("patch ./hello").exits(2).says("nothing is edited");

    inside(&project, "sed -i /unported/d hello.c; rebuild; \"$RUNNER\" ./hello").exits(0).says("\nhello\n");
    let recipe = project.read("hello/port.toml");
    project.run("patch ./hello --dry-run").exits(0).says("-#error unported");
    assert_eq!(project.read("hello/port.toml"), recipe);
    project.run("patch ./hello -m 移植:../it").exits(0).says("patches/0001-移植-it.patch: hello.c");

    // From outside: a new file with CRLF and a space in its name, and a second edit of the same file.
    project.write(&format!("{TREE}/my word.h"), "#define WORD \"你好\"\r\n");
    project.replace(&format!("{TREE}/hello.c"), "<stdio.h>", "<stdio.h>\n#include \"my word.h\"");
    project.replace(&format!("{TREE}/hello.c"), "\"hello\"", "WORD");
    project.run("patch ./hello --file nothing.c").exits(2).says("not among the changed files");
    project.run("patch ./hello --file hello.c").exits(0).says("0002-").says("not saved yet: my word.h");
    let saved = project.run("patch ./hello --format json").exits(0).json();
    assert_eq!(saved["files"], serde_json::json!(["my word.h"]));
    assert_eq!(project.run("run --with ./hello --workspace fresh -- hello").exits(0).stdout, "你好\n");
    project.run("build ./hello").exits(0);
}

#[test]
fn unsaved_edits_go_only_at_the_users_word() {
    let project = Project::hello();
    project.run("test ./hello").exits(0);
    inside(&project, "echo '// mine' >>hello.c; echo idea >notes.txt").exits(0);
    project.write("hello/src/other.c", "");
    for command in ["build ./hello", "test ./hello", "release ./hello --out out", "clean", "clean hello"] {
        project.run(command).exits(2).says("edits that are not saved").says("hello.c, notes.txt");
    }
    inside(&project, "cat hello.c notes.txt").exits(0).says("// mine\nidea");
    project.run("patch ./hello --discard --dry-run").exits(0).says("would discard");
    project.run("build ./hello").exits(2);
    project.run("patch ./hello --discard").exits(0).says("discarded the edits in hello.c, notes.txt");
    project.run("test ./hello").exits(0);
    project.run("clean").exits(0);
}

#[test]
fn what_a_shell_installs_is_not_taken_for_the_build() {
    let project = Project::hello();
    project.run("test ./hello").exits(0);
    inside(&project, "echo 'int main(void) { return 1; }' | $CC -xc - -o \"$PREFIX/bin/hello\"").exits(0);
    project.run("test ./hello").exits(0).says("the output `bin/hello` was changed");
    project.run("shell ./hello --step 2").exits(2).says("has no step 2");
}

#[test]
fn a_person_gets_a_terminal() {
    let project = Project::hello();
    let typed = r#"printf 'tty; touch typed-here\nexit\n'"#;
    let screen = project.sh(&format!(
        r#"{typed} | TERM=xterm script -qec '"$LOONGSMITH" shell ./hello --workspace work' log"#
    ));
    assert!(screen.contains("`rebuild` runs it") && screen.contains("/dev/pts/"), "{screen}");
    assert!(project.path(TREE).join("typed-here").exists());
}

#[test]
fn changes_that_may_be_the_builds_are_copied_before_they_are_erased() {
    let project = Project::hello();
    // To the engine, this step is a user who edits while the build runs.
    let step = "[[step]]\ndriver = 'script'\n\
                run = 'echo // meanwhile | tee -a hello.c a.egg-info/SOURCES.txt; echo made >config.h'\n[[output]]";
    project.write("hello/src/a.egg-info/SOURCES.txt", "");
    project.replace("hello/port.toml", "[[output]]", step);
    project.run("build ./hello").exits(0);
    let mark = project.dir.display().to_string();
    for file in ["config.h", "build/notes.d", ".git/HEAD"] {
        project.write(&format!("{TREE}/{file}"), &mark);
    }
    let said = project.run("clean").exits(0).says("in case they hold edits of yours").stderr;
    let folder = std::path::Path::new(said.split('`').nth(1).unwrap());
    let read = |file| std::fs::read_to_string(folder.join(file)).unwrap();
    assert_eq!(["config.h", "build/notes.d", ".git/HEAD"].map(read), [&*mark; 3]);
    assert!(read("hello.c").ends_with("// meanwhile\n") && !folder.join("hello").exists());
    assert!(!folder.join("a.egg-info").exists());
    std::fs::remove_dir_all(folder).unwrap();
}
