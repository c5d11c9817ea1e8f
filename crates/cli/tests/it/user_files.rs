//! The user's own files survive every command.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    process::Stdio,
    time::{Duration, Instant},
};

use crate::{project::Project, support::Ran};

const PORT: &str = "work/ports/hello";

/// Directories of copies in the cache.
pub struct Rescued(Vec<PathBuf>);

impl Rescued {
    /// The copy of this path of the port's or workspace's directory.
    pub fn join(&self, path: &str) -> PathBuf {
        let mut copies = self.0.iter().map(|dir| dir.join(path));
        copies.find(|copy| copy.symlink_metadata().is_ok()).unwrap_or_else(|| panic!("`{path}` is lost"))
    }

    fn read(&self, path: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.join(path)).unwrap()).into_owned()
    }

    fn has(&self, path: &str) -> bool {
        self.0.iter().any(|dir| dir.join(path).exists())
    }
}

/// The copies that a run told of.
pub fn rescued(ran: &Ran) -> Rescued {
    let notes = ran.stderr.lines().filter_map(|line| line.split_once("are copied to `"));
    Rescued(notes.map(|(_, dir)| PathBuf::from(dir.trim_end_matches('`'))).collect())
}

/// Text that no other test writes, since copies are named by their contents.
fn mark(project: &Project) -> String {
    project.write("mark", project.dir.display().to_string());
    project.read("mark")
}

/// Starts a build whose last step waits for `build/go`, and returns once it does.
fn start_waiting_build(project: &Project) -> std::process::Child {
    let step = "[[step]]\ndriver = 'script'\n\
                run = 'sleep 0.5; touch started; until [ -e go ]; do sleep 0.05; done'\n[[output]]";
    project.replace("hello/port.toml", "[[output]]", step);
    let mut child = project.command("build ./hello").stderr(Stdio::null()).spawn().unwrap();
    while !project.path(PORT).join("build/started").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    child
}

#[test]
fn every_kind_of_file_in_every_directory_is_saved() {
    const DIRS: &str = "build prefix patches port tools/target checks/greets results logs tmp";
    for command in ["test ./hello", "shell ./hello -- true", "clean"] {
        let project = Project::hello();
        let mark = mark(&project);
        project.run("test ./hello").exits(0);
        project.sh(&format!(
            r#"cd {PORT}; for dir in {DIRS}; do
                cat build/hello ../../../mark >$dir/vendor.so; cp ../../../mark $dir/"$(printf '\262\342').log"
                ln -s nowhere $dir/link; : >$dir/empty; mkdir $dir/hollow; mkfifo $dir/pipe
            done
            chmod 600 build/hello.c; chmod 700 prefix/bin; echo mine >>logs/step-1.log"#
        ));
        project.write("hello/src/other.c", "");
        let saved = rescued(&project.run(command).exits(0));
        let find = |path: &str| {
            let kept = project.path(PORT).join(path);
            if kept.symlink_metadata().is_ok() { kept } else { saved.join(path) }
        };
        for dir in DIRS.split(' ') {
            assert!(fs::read(find(&format!("{dir}/vendor.so"))).unwrap().ends_with(mark.as_bytes()));
            assert_eq!(fs::read_link(find(&format!("{dir}/link"))).unwrap(), PathBuf::from("nowhere"));
            assert!(find(&format!("{dir}/empty")).is_file() && find(&format!("{dir}/hollow")).is_dir());
            let mut siblings = find(&format!("{dir}/pipe")).parent().unwrap().read_dir().unwrap();
            assert!(siblings.any(|entry| entry.unwrap().file_name().to_str().is_none()), "{dir}");
        }
        let mode = |path| fs::metadata(saved.join(path)).unwrap().mode() & 0o777;
        assert_eq!([mode("build/hello.c"), mode("prefix/bin")], [0o600, 0o700]);
        assert!(saved.read("logs/step-1.log").ends_with("mine\n"));
        assert!(!saved.has("build/hello") && !saved.has("prefix/bin/hello"));
    }
}

#[test]
fn ordinary_work_saves_nothing_even_in_a_copy_of_the_workspace() {
    let project = Project::hello();
    let quiet = |command: &str| assert!(rescued(&project.run(command).exits(0)).0.is_empty(), "{command}");
    quiet("test ./hello");
    project.sh("cp -a work copy; rm -r work; mv copy work");
    project.run("build ./hello").exits(0).says("is up to date");
    project.write("hello/src/other.c", "");
    for command in
        ["test ./hello", "env ./hello", "shell ./hello -- rebuild", "release ./hello --out out", "clean"]
    {
        quiet(command);
    }
    assert!(!project.path("work").exists());
}

#[test]
fn an_edit_that_keeps_the_size_and_time_is_seen() {
    let project = Project::hello();
    project.run("build ./hello").exits(0);
    project.sh(&format!(
        "cd {PORT}/build; sed s/hello/howdy/ hello.c >../new; touch -r hello.c ../new; cp -p ../new hello.c"
    ));
    project.run("build ./hello").exits(2).says("edits that are not saved");
}

#[test]
fn the_workspaces_own_scripts_are_saved_before_they_are_replaced() {
    for command in ["build ./hello", "clean"] {
        let project = Project::hello();
        let mark = mark(&project);
        project.run("env ./hello").exits(0);
        let private = project.sh("cd work; cp bin/loongarch64-linux-gnu-gcc bin/my-gcc; echo mine >bin/mine
            for file in env.sh bin/*-gcc envs/*/tools/target/*-gcc; do cat ../mark >>$file; done
            cd envs; ls -d */tools/target/loongarch64-linux-gnu-gcc");
        let saved = rescued(&project.run(command).exits(0));
        for file in ["env.sh", "bin/my-gcc", "bin/loongarch64-linux-gnu-gcc"] {
            assert!(saved.read(file).ends_with(&mark), "{command}: {file}");
        }
        for file in private.lines().map(|file| format!("envs/{file}")) {
            assert!(saved.has(&file) || project.read(&format!("work/{file}")).ends_with(&mark));
        }
        assert!(project.read("work/bin/mine") == "mine\n" && !saved.has("bin/mine"));
    }
}

#[test]
fn discarding_saves_what_it_does_not_name() {
    let project = Project::hello();
    let mark = mark(&project);
    project.run("build ./hello").exits(0);
    project.sh(&format!("cp mark {PORT}/build/new.d; echo // >>{PORT}/build/hello.c"));
    assert_eq!(rescued(&project.run("patch ./hello --discard").exits(0)).read("build/new.d"), mark);
}

#[test]
fn edits_outlive_damaged_and_missing_records() {
    // The second is a workspace from before there were snapshots.
    let damages = [
        (": >baseline.json", true),
        ("rm -r .loongsmith-snapshots", true),
        ("truncate -s 9 .loongsmith-snapshots/*", true),
        ("rm baseline.json", false),
        ("rm -r .loongsmith-snapshots *.json", false),
    ];
    for (damage, can_patch) in damages {
        let project = Project::hello();
        let mark = mark(&project);
        project.run("build ./hello").exits(0);
        project.sh(&format!(
            r#"cd {PORT}; echo "// $(cat ../../../mark)" >>build/hello.c
            for dir in build source prefix logs; do cp ../../../mark $dir/mine.log; done; {damage}"#
        ));
        let mut said = String::new();
        if can_patch {
            project.run("build ./hello").exits(2).says("edits that are not saved");
            said = project.run("patch ./hello -m mine").exits(0).stderr;
            assert!(project.read("hello/patches/0001-mine.patch").contains(&mark), "{damage}");
        }
        let mut ran = project.run("build ./hello").exits(0);
        ran.stderr += &said;
        let saved = rescued(&ran);
        assert!(can_patch || saved.read("build/hello.c").contains(&mark), "{damage}");
        for dir in ["build", "prefix", "logs"] {
            assert_eq!(saved.read(&format!("{dir}/mine.log")), mark, "{damage}");
        }
        assert_eq!(project.read(&format!("{PORT}/edited-1/mine.log")), mark);
        assert!(!can_patch || !saved.has("build/hello"), "{damage}");
    }
}

#[test]
fn edits_after_a_signal_are_edits() {
    for signal in ["INT", "KILL"] {
        let project = Project::hello();
        let (mark, mut child) = (mark(&project), start_waiting_build(&project));
        project.sh(&format!("kill -{signal} {}", child.id()));
        child.wait().unwrap();
        let killed = Instant::now();
        project.sh(&format!(
            "echo // >>{PORT}/build/hello.c; for file in build/compat.h build/la.pc prefix/x.log; do cp mark {PORT}/$file; done"
        ));
        let patch = project.run("patch ./hello --dry-run --format json").exits(0).json();
        assert_eq!(patch["files"], serde_json::json!(["compat.h", "hello.c"]));
        // Until then a change may be the dying build's, which is saved but stops nothing.
        std::thread::sleep(Duration::from_millis(2100).saturating_sub(killed.elapsed()));
        project.sh(&format!("echo // >>{PORT}/build/hello.c"));
        project.run("clean").exits(2).says("edits that are not saved");
        project.run("patch ./hello").exits(0);
        let saved = rescued(&project.run("clean").exits(0));
        assert_eq!([saved.read("build/la.pc"), saved.read("prefix/x.log")], [&*mark; 2]);
        assert!(!saved.has("build/hello"));
    }
}

#[test]
fn files_that_are_written_beside_a_running_build_are_saved() {
    let project = Project::hello();
    let (mark, mut child) = (mark(&project), start_waiting_build(&project));
    let files = ["build/notes.txt", "prefix/run.sh", "logs/notes.txt", "port/x.log", "tools/x.log"];
    project.sh(&format!(
        "for file in {}; do cp mark {PORT}/$file; done; touch {PORT}/build/go",
        files.join(" ")
    ));
    assert_eq!(child.wait().unwrap().code(), Some(1), "no output declares run.sh");
    let saved = rescued(&project.run("clean").exits(0));
    assert_eq!(files.map(|file| saved.read(file)), [&*mark; 5]);
}

#[test]
fn links_and_empty_large_or_moved_files_beside_a_running_build_are_saved() {
    let project = Project::hello();
    project.sh("cp /bin/true tool; echo 'generated by me' >notes.d");
    let (_, mut child) = (mark(&project), start_waiting_build(&project));
    project.sh(&format!(
        "cp mark dump; truncate -s 17M dump; cp dump {PORT}/build/; mv tool notes.d {PORT}/build/
         cd {PORT}/build; ln -s nowhere link; ln -s hello alias; touch empty go"
    ));
    assert!(child.wait().unwrap().success());
    let saved = rescued(&project.run("clean").exits(0));
    for name in ["dump", "tool", "notes.d", "link", "empty"] {
        assert!(saved.join(&format!("build/{name}")).symlink_metadata().is_ok());
    }
    assert!(!saved.has("build/hello") && saved.0.iter().all(|dir| !dir.join("build/alias").is_symlink()));
}

/// The archives that a run told of.
fn archives(ran: &Ran) -> Vec<String> {
    let notes = ran.stderr.lines().filter_map(|line| line.split_once("is kept in `"));
    notes.map(|(_, archive)| archive.trim_end_matches('`').to_owned()).collect()
}

#[test]
fn text_that_looks_generated_beside_a_running_build_is_archived() {
    const FILES: &str = "build/notes.d build/build-x/notes build/config.h tmp/notes logs/mine.log";
    for command in ["build ./hello", "clean"] {
        let project = Project::hello();
        let (mark, mut child) = (mark(&project), start_waiting_build(&project));
        project.sh(&format!(
            r#"cd {PORT}; mkdir build/build-x; ln -s "$PWD" build/build-x/link
            for file in {FILES}; do echo "Generated by $(cat ../../../mark)" >$file; done; touch build/go"#
        ));
        assert!(child.wait().unwrap().success());
        project.replace("hello/port.toml", "sleep 0.5;", "touch go;");
        let archive = archives(&project.run(command).exits(0)).concat();
        project.sh(&format!("mkdir kept; tar -C kept -xf '{archive}'"));
        for file in FILES.split(' ') {
            assert_eq!(project.read(&format!("kept/{file}")), format!("Generated by {mark}\n"), "{command}");
        }
        assert!(project.path("kept/build/build-x/link").is_symlink());
        for own in ["build/hello", "build/hello.c", "logs/step-1.log"] {
            assert!(!project.path("kept").join(own).exists(), "{own}");
        }
    }
}

#[test]
fn generated_text_is_archived_once_while_its_archive_exists() {
    let project = Project::hello();
    project.write("hello/src/mark", mark(&project));
    let step = "[[step]]\ndriver = 'script'\nrun = 'cp mark rules.d'\n[[output]]";
    project.replace("hello/port.toml", "[[output]]", step);
    let build_and_clean = || {
        project.run("build ./hello").exits(0);
        archives(&project.run("clean").exits(0))
    };
    let first = build_and_clean();
    assert!(build_and_clean().is_empty());
    fs::remove_file(&first[0]).unwrap();
    assert_eq!(build_and_clean(), first);
}

#[test]
fn clean_all_saves_edits_and_keeps_what_was_saved() {
    let project = Project::hello();
    project.sh(r#"export LOONGSMITH_HOME="$PWD/cache"
        "$LOONGSMITH" prepare ./hello; echo mine >"$(echo cache/workspaces/*/ports/hello/tmp)/notes"
        "$LOONGSMITH" clean --all; "$LOONGSMITH" clean --all"#);
    assert_eq!(project.sh("ls cache/workspaces; cat cache/rescued/*/tmp/notes"), "mine");
}

#[test]
fn edits_in_the_patched_tree_are_neither_taken_for_built_nor_lost() {
    let (project, file) = (Project::hello(), "work/ports/hello/source/hello.c");
    project.run("build ./hello").exits(0);
    project.write(file, "first");
    project.run("build ./hello").exits(0).says("are not built or tested");
    project.write("hello/bad.patch", "--- a/hello.c\n+++ b/hello.c\n@@ -1 +1 @@\n-a\n+b\n");
    project.replace("hello/port.toml", "[[step]]", "[[patch]]\nfile = 'bad.patch'\n[[step]]");
    project.run("prepare ./hello").exits(1).says("yours is kept in").says("refresh it against");
    project.run("prepare ./hello").exits(1);
    project.write(file, "second");
    project.run("prepare ./hello").exits(1);
    project.write(file, "third");
    project.run("clean").exits(0).says("edited-3");
    assert_eq!(
        project.sh("cd work/ports/hello; ls | xargs; cat */hello.c"),
        "edited-1 edited-2 edited-3\nfirstsecondthird"
    );
}

#[test]
fn a_port_or_source_inside_the_workspace_is_not_erased() {
    let project = Project::hello();
    project.run("release ./hello --out work/ports/hello/build/dist").exits(2).says("that builds erase");
    project.run("prepare ./hello").exits(0);
    project.replace("hello/port.toml", "path = 'src'", "path = '../work/ports/hello/source'");
    project.run("build ./hello").exits(2).says("that builds erase");
    project.port("mine", "");
    project.write("mine/patches/a.patch", "work");
    project.sh("mv mine work/ports");
    project.run("prepare work/ports/mine").exits(2).says("that builds erase");
    project.run("clean").exits(0).says("kept work/ports/mine");
    assert_eq!(project.read("work/ports/mine/patches/a.patch"), "work");
}

#[test]
fn a_junit_report_goes_through_a_link_or_a_pipe_and_does_not_replace_it() {
    let project = Project::hello();
    project.sh("ln -s report link; $LOONGSMITH test ./hello --workspace work --junit link; test -L link; grep greets report");
    let piped =
        "mkfifo pipe; timeout 60 cat pipe >read & $LOONGSMITH test ./hello --workspace work --junit pipe >log
        wait; test -p pipe; grep -c -e '<?xml' -e 'did not finish' read";
    assert_eq!(project.sh(piped), "1");
}

#[test]
fn a_local_source_with_a_windows_path_stays_out_of_a_release() {
    let project = Project::hello();
    project.replace("hello/port.toml", "path = 'src'", r"path = '.\src'");
    project.run("release ./hello --out out").exits(0);
    assert_eq!(project.sh("ls out/records/ports/hello"), "port.toml");
}
