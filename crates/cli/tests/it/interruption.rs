//! Runs that are cut short or overlap, and `clean`.

use std::{
    process::{Child, Stdio},
    time::{Duration, Instant},
};

use crate::{
    project::{BUILD_HELLO, GREETS, HELLO_C, LOCAL_SOURCE, Project},
    support::{Ran, run},
};

/// Each step leaves a half-made file for a while, which make would take for finished.
fn slow_port() -> Project {
    let project = Project::new();
    project.write("hello/src/hello.c", HELLO_C.replace("hello", "unpatched"));
    project.write(
        "hello/src/Makefile",
        "one two:\n\techo half >$@; head -c 200000 /dev/zero >$@.big; sleep 0.1; echo whole >>$@\n",
    );
    let [first, second] = [0, 1].map(|at| HELLO_C.lines().nth(at).unwrap());
    let patch = format!(
        "--- a/hello.c\n+++ b/hello.c\n@@ -1,2 +1,2 @@\n {first}\n-{}\n+{second}\n",
        second.replace("hello", "unpatched")
    );
    project.write("hello/greet.patch", patch);
    let steps = "[[patch]]\nfile = 'greet.patch'\n[[step]]\nname = 'one'\ndriver = 'make'\nargs = ['one']\n[[step]]\nname = 'two'\ndriver = 'make'\nargs = ['two']\n\
                 [[output]]\npath = 'one'\nfrom = 'one'\nkind = 'data'\n[[output]]\npath = 'two'\nfrom = 'two'\nkind = 'data'\n";
    project.port("hello", &[LOCAL_SOURCE, steps, BUILD_HELLO, GREETS].concat());
    project
}

#[track_caller]
fn assert_whole(project: &Project, release: &str) {
    assert_eq!(
        project.read(&format!("{release}/one")) + &project.read(&format!("{release}/two")),
        "half\nwhole\n".repeat(2)
    );
    project.run(&format!("verify {release}")).exits(0);
}

fn start(project: &Project, words: &str) -> Child {
    project.command(words).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn after_a_signal_at_any_moment_the_next_run_ends_right() {
    let project = slow_port();
    project.run("build ./hello --workspace warm").exits(0);
    let began = Instant::now();
    project.run("release ./hello --out first").exits(0);
    let (whole, mut cut_short) = (began.elapsed(), 0);
    for moment in 0..12 {
        let words = format!("release ./hello --workspace work{moment} --out out{moment}");
        let child = start(&project, &words);
        std::thread::sleep(whole * moment / 12 + Duration::from_millis(5));
        project.sh(&format!("kill -{} {}", if moment % 3 == 0 { "INT" } else { "KILL" }, child.id()));
        cut_short += usize::from(!child.wait_with_output().unwrap().status.success());
        if !project.path(&format!("out{moment}")).exists() {
            project.run(&words).exits(0);
        }
        assert_whole(&project, &format!("out{moment}"));
    }
    assert!(cut_short >= 2, "only {cut_short} runs were cut short");
}

#[test]
fn a_killed_run_takes_its_build_with_it() {
    let project = Project::new();
    project.port("p", "[[step]]\ndriver = 'script'\nrun = 'flock $PREFIX sh -c \"touch $PREFIX/out; sleep 600\"'\n[[output]]\npath = 'out'\nkind = 'data'\n");
    let mut child = start(&project, "build ./p");
    while !project.path("work/ports/p/prefix/out").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    project.sh("flock -w 60 work/ports/p/prefix true");
    project.run("build ./p --dry-run").exits(0).says("the last build did not finish");
}

#[test]
fn after_a_full_disk_at_any_step_the_next_run_ends_right() {
    let project = slow_port();
    project.run("build ./hello").exits(0);
    project.write(
        "fill.sh",
        r#"mkdir disk
        for size in 4 12 24 40 100 200 400 600 800 1000 1200 1300 1400; do
            mount -t tmpfs -o size=${size}k none disk
            status=0; "$LOONGSMITH" release ./hello --workspace disk/work --out disk/out >log 2>&1 || status=$?
            if [ $status != 0 ]; then
                echo full
                [ $status = 2 ] && grep -q 'free some' log && [ ! -e disk/out ] || { echo "$size KiB: $status"; cat log; exit 1; }
                mount -o remount,size=20m disk
                "$LOONGSMITH" release ./hello --workspace disk/work --out disk/out >&2
            fi
            cp -a disk/out out$size; umount disk
        done"#,
    );
    assert!(project.sh("unshare --user --map-root-user --mount sh -eu fill.sh").lines().count() >= 10);
    project.sh("ls -d out*").lines().for_each(|release| assert_whole(&project, release));
}

#[test]
fn runs_at_once_take_turns_and_build_once() {
    let project = slow_port();
    let children: Vec<_> =
        (0..3).map(|at| start(&project, &format!("release ./hello --out out{at}"))).collect();
    let runs: Vec<_> =
        children.into_iter().map(|child| Ran::from(child.wait_with_output().unwrap()).exits(0)).collect();
    assert_eq!(runs.iter().filter(|ran| ran.stdout.contains("is built")).count(), 1);
    (0..3).for_each(|at| assert_whole(&project, &format!("out{at}")));
}

#[test]
fn clean_removes_only_what_loongsmith_made() {
    let project = Project::hello();
    project.run("test ./hello").exits(0);
    project.run("clean --dry-run").exits(0).says("would remove");
    project.run("clean other").exits(0).says("nothing to remove");
    project.run("build ./hello").exits(0).says("is up to date");
    for mine in ["work/notes.txt", "work/bin/mine", "work/ports/hello/todo"] {
        project.write(mine, "mine");
    }
    project.sh("ln -s \"$PWD/hello\" work/ports/hello/build/link");
    project.run("clean").exits(0).says("kept work/notes.txt");
    let left = project.sh("find work hello -type f | LC_ALL=C sort | xargs");
    assert_eq!(
        left,
        "hello/port.toml hello/src/hello.c work/bin/mine work/loongsmith-workspace.json work/notes.txt work/ports/hello/todo"
    );
    project.run("clean --workspace hello").exits(2).says("not a loongsmith workspace");

    project.run("build ./hello --workspace group --profile all").exits(0);
    project.run("clean --workspace group").exits(0);
    assert!(!project.path("group").exists());
}

#[test]
fn clean_all_empties_a_cache_and_no_other_folder() {
    let project = Project::hello();
    let in_cache = |words: &[&str]| {
        run(crate::support::loongsmith(words).current_dir(&project.dir).env("LOONGSMITH_HOME", "cache"))
    };
    project.write("cache/store/mine", "mine");
    in_cache(&["clean", "--all"]).exits(0).says("nothing to remove");
    in_cache(&["prepare", "./hello"]).exits(2).says("is not a loongsmith cache");
    project.sh("rm -r cache");
    in_cache(&["prepare", "./hello"]).exits(0);
    project.write("cache/mine", "mine");
    in_cache(&["clean", "--all"]).exits(0);
    assert_eq!(project.sh("find cache -type f | sort | xargs"), "cache/loongsmith-cache cache/mine");
}
