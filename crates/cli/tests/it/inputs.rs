//! What a port asks of its user and of the machine, and what a check fetches.

use crate::{project::Project, support::run};

const RECIPE: &str = r#"
unbuilt = "nobody has tried"
[needs]
memory-gib = 1
[options]
archive = { default = "", local = true, help = "the vendor's archive" }
archive-sum = { default = "SUM" }
kit = { default = "", local = true, help = "the prepared folders" }
[[input]]
option = "archive"
file = "a.tar"
into = "vendor"
sha256-option = "archive-sum"
[[input]]
option = "kit"
folders = ["one", "two", "three"]
[[step]]
driver = "script"
run = 'cat vendor/a.tar one/REVISION >"$PREFIX/joined"'
[[output]]
path = "joined"
kind = "data"
"#;

fn project() -> Project {
    let project = Project::new();
    project.write("文件", "archive\n");
    project.port("p", &RECIPE.replace("SUM", project.sum("文件").as_str()));
    project.sh("for name in one two three; do mkdir -p kit/$name; echo r1 >kit/$name/REVISION; done");
    project
}

const BUILD: &str = "build ./p --set archive=文件 --set kit=kit";

#[test]
fn inputs_reach_the_tree() {
    let project = project();
    project.run(BUILD).exits(0).says("never been built: nobody has tried");
    assert_eq!(project.read("work/ports/p/prefix/joined"), "archive\nr1\n");
}

#[test]
fn all_that_is_missing_is_reported_at_once() {
    let project = project();
    let needs = "memory-gib = 1000000\ndisk-gib = 1000000000";
    project.replace("p/port.toml", "memory-gib = 1", needs);
    run(project.command(BUILD).env("LOONGSMITH_IGNORE_NEEDS", "1")).exits(0).says("warning: p: it needs");
    project.sh("rm -r work kit/two kit/three/REVISION; echo more >>文件");
    project
        .run(BUILD)
        .exits(2)
        .says("for 5 reasons")
        .says("1000000 GiB of memory and swap")
        .says("1000000000 GiB of free disk")
        .says("lacks the directories two")
        .says("must record a revision for three")
        .says(&format!("--set archive-sum={}", project.sum("文件")));
    project.run("build ./p --set kit=文件").exits(2).says("the vendor's archive").says("is not a directory");
    project.run("build ./p --dry-run").exits(0).says("missing  `--set kit=DIRECTORY` is not given");
    assert!(!project.path("work/ports").exists());
}

#[test]
fn every_download_that_fails_is_reported_before_a_dependency_is_built() {
    let project = Project::hello();
    let (url, sum) = (project.serve(), "0".repeat(64));
    let absent = format!(
        "[[source]]\nurl = '{url}/a.tar'\nsha256 = '{sum}'\n[[patch]]\nurl = '{url}/b.patch'\nsha256 = '{sum}'"
    );
    project.port("p", &format!("depends = ['../hello']\n[needs]\n{absent}"));
    project.run("build ./p").exits(2).says("for 2 reasons").says("/a.tar").says("/b.patch");
    assert!(!project.path("work/ports/hello").exists());
}

#[test]
fn mistakes_in_an_input_are_named() {
    for (old, new, message) in [
        ("option = \"kit\"", "option = \"kid\"", "did you mean"),
        ("option = \"kit\"", "option = \"archive\"", "two inputs take the option"),
        ("local = true, help = \"the prepared", "help = \"the prepared", "give it `local = true`"),
        ("file = \"a.tar\"", "", "only a `file` takes"),
        ("\"three\"", "\"../three\"", "is not a plain file name"),
        ("driver =", "when = { kit = 'a' }\ndriver =", "tests the local option"),
    ] {
        let project = project();
        project.replace("p/port.toml", old, new);
        project.run("build ./p --dry-run").exits(2).says(message);
    }
}

#[test]
fn a_check_has_downloads_and_packages_that_the_build_lacks() {
    let project = Project::hello();
    project.write("www/model", project.dir.to_str().unwrap());
    let file = format!("{{ url = '{}/model', sha256 = '{}' }}", project.serve(), project.sum("www/model"));
    let check = format!(
        "[[check]]\nname = 'more'\nfiles = [{file}]\nsetup-packages = ['libffi-dev:loong64']\n\
         setup = 'echo \"#include <ffi.h>\" | $CC -E - >/dev/null'\nrun = 'grep 项目 model'\n[[check]]"
    );
    project.replace("hello/port.toml", "[[check]]", &check);
    project.run("test ./hello").exits(0).says("pass  more");
    project.replace("hello/port.toml", "'libffi-dev:loong64'", "");
    project.run("test ./hello --system debian").exits(1).says("is up to date").says("ffi.h");
    project.replace("hello/port.toml", "{ url", "{ into = 'a', url");
    project.run("test ./hello").exits(2).says("a plain download");
}
