//! `shell` and `patch`.

use crate::{project::Project, support::run, user_files::rescued};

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
    project.run("release ./hello --out out").exits(0).says("hello.c changed during the build");
    project.run("verify out").exits(0).says("not checked: hello: hello.c changed during the build");
    let mark = project.dir.display().to_string();
    for file in ["config.h", "build/notes.d", ".git/HEAD"] {
        project.write(&format!("{TREE}/{file}"), &mark);
    }
    let dir = rescued(&project.run("clean").exits(0)).join("build");
    let read = |file| std::fs::read_to_string(dir.join(file)).unwrap();
    assert_eq!(["config.h", "build/notes.d", ".git/HEAD"].map(read), [&*mark; 3]);
    assert!(read("hello.c").ends_with("// meanwhile\n") && !dir.join("hello").exists());
    assert!(!dir.join("a.egg-info").exists());
}

#[test]
fn a_file_that_appears_during_a_build_can_be_saved_and_is_not_lost() {
    let project = Project::hello();
    let mark = project.dir.display().to_string();
    project.write("hello/src/mark", &mark);
    project.replace(
        "hello/port.toml",
        "[[output]]",
        "[[step]]\ndriver = 'script'\nrun = 'cp mark compat.h; cp mark trace.log; head -c 9 /dev/zero | cat - mark >photo.png'\n[[output]]",
    );
    project.run("build ./hello").exits(0);
    project.run("patch ./hello --file compat.h --dry-run").exits(0).says("+++ b/compat.h");
    project.run("patch ./hello --file ../built.json").exits(2).says("not among the changed files");
    let dir = rescued(&project.run("clean").exits(0));
    assert_eq!(std::fs::read_to_string(dir.join("build/compat.h")).unwrap(), mark);
    assert!(dir.join("build/trace.log").exists() && dir.join("build/photo.png").exists());
}

#[test]
fn what_rebuild_writes_is_no_edit() {
    let project = Project::hello();
    project.write("hello/src/version.h", "old\n");
    let step = "[[step]]\ndriver = 'script'\nrun = 'test -e ok; echo new | tee config.h version.h >>hello.c'\n[[output]]";
    project.replace("hello/port.toml", "[[output]]", step);
    project.run("build ./hello").exits(1);
    inside(&project, "echo 1 >ok; echo '// mine' >>hello.c; rebuild; rebuild").exits(0);
    let patch = project.run("patch ./hello --dry-run --format json").exits(0).json();
    assert_eq!(patch["files"], serde_json::json!(["hello.c", "ok"]));
}

#[test]
fn a_mode_and_a_name_in_gbk_go_into_the_patch() {
    let project = Project::hello();
    project.sh(r#"cd hello/src; echo true >run.sh; echo a >"$(printf '\262\342').txt"; echo b >"$(printf '\271\244').txt""#);
    inside(&project, r#"chmod +x run.sh; rm "$(printf '\262\342').txt""#).exits(0);
    project.run("patch ./hello -m both").exits(0);
    assert_eq!(project.sh("cd work/ports/hello/source; ./run.sh; cat *.txt"), "b");
}

#[test]
fn edits_of_the_patched_sources_are_sent_to_the_build_tree() {
    let project = Project::hello();
    project.run("build ./hello").exits(0);
    project.replace("work/ports/hello/source/hello.c", "hello", "other");
    project.run("patch ./hello --dry-run").exits(2).says("copy the files that you changed to");
    project.sh(&format!("cp work/ports/hello/source/hello.c {TREE}"));
    project.run("patch ./hello").exits(0).says("hello.c");
}
