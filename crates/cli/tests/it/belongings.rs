//! The user's own files survive every command.

use crate::project::Project;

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
