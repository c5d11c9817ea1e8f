//! What a port adds to its user's shell, and options that are lists.

use crate::{
    project::{BUILD_HELLO, HELLO_C, LOCAL_SOURCE, Project},
    support::{loongsmith, run},
};

/// It gathers `hello`, and has a command for each of its colours. Only the toolchain has the compiler that they ask.
const KIT: &str = r#"
depends = ["../hello"]
[options.colours]
default = "red"
choices = ["red", "green", "blue"]
list = true
env = "KIT_COLOURS"
[environment]
workspace = "KIT_WORKSPACE"
commands = ["bin/kit-*"]
script = "env.sh"
variables = [
    { name = "KIT_DATA", value = "${PREFIX}/it's $HOME" },
    { name = "KIT_SIZE", value = 64, keep = true, when = { colours = "red" } },
]
[[step]]
driver = "script"
run = '''
cp -R "$DEP_HELLO/bin" "$PREFIX"
for colour in $OPT_COLOURS; do
    printf '#!/bin/sh\necho %s "$1" $(loongarch64-linux-gnu-gcc-15 -dumpmachine)\n' "$colour" >"$PREFIX/bin/kit-$colour"
    chmod +x "$PREFIX/bin/kit-$colour"
done
'''
[[output]]
path = "bin/hello"
[[output]]
path = "{bin,env.sh}"
kind = "host"
[[check]]
name = "has-variables"
run = '''[ "$KIT_SIZE,$KIT_DATA" = "64,$PREFIX/it's \$HOME" ]'''
"#;

fn project() -> Project {
    let project = Project::new();
    project.write("hello/src/hello.c", HELLO_C);
    project.port("hello", &[LOCAL_SOURCE, BUILD_HELLO].concat());
    project.port("kit", KIT);
    project
}

#[test]
fn a_port_reaches_the_shell_from_a_workspace_and_from_a_release() {
    let project = project();
    let said = project.sh(
        r#"KIT_WORKSPACE=work KIT_COLOURS='Blue, red;blue' "$LOONGSMITH" release ./kit --out 'the release' 2>&1
        "$LOONGSMITH" verify 'the release' 2>&1"#,
    );
    assert!(!said.contains("recorded no compilation"), "{said}");
    // Another port's build leaves the kit in the workspace's environment.
    project.run("build ./hello").exits(0);
    let show = r#"echo "$KIT_SIZE|$KIT_DATA|$LD_LIBRARY_PATH""#;
    let dir = project.dir.canonicalize().unwrap();
    let shown =
        |size: u8, prefix: &str| format!("{size}|{0}/{prefix}/it's $HOME|{0}/{prefix}/lib", dir.display());
    assert_eq!(
        project.sh(&format!("unset LD_LIBRARY_PATH; . work/env.sh; kit-blue 'a b'; {show}")),
        format!("blue a b loongarch64-linux-gnu\n{}", shown(64, "work/ports/kit/prefix"))
    );
    project.write("show.sh", format!("unset LD_LIBRARY_PATH; KIT_DATA=mine KIT_SIZE=8; . \"$1\"; {show}"));
    project.sh("mv 'the release' 发布");
    assert_eq!(project.sh("bash -eu show.sh 发布/env.sh"), shown(8, "发布"));
    assert_eq!(project.sh("cd 发布; dash -eu ../show.sh ./env.sh"), shown(8, "发布"));
    assert!(project.sh("! dash -eu show.sh 发布/env.sh 2>&1").contains("from its own folder"));

    project.write(
        "size.c",
        "#include <stdio.h>\n#include <stdlib.h>\nint main(void) { puts(getenv(\"KIT_SIZE\")); }\n",
    );
    project.sh(". work/env.sh; $CC size.c -o size");
    assert_eq!(project.run("run --with ./kit -- ./size").exits(0).stdout, "64\n");
    assert_eq!(
        run(project.command("run --with ./kit -- ./size").env("KIT_SIZE", "8")).exits(0).stdout,
        "8\n"
    );

    project.run("build ./kit --set colours=green").exits(0);
    assert_eq!(project.sh(". work/env.sh; cd work/bin; echo kit-* ${KIT_SIZE-none}"), "kit-green none");
    run(loongsmith(["clean", "./kit"]).current_dir(&project.dir).env("KIT_WORKSPACE", "work")).exits(0);
    assert!(project.sh("! work/bin/kit-green 2>&1").contains("kit is not built here"));
}

#[test]
fn mistakes_are_named() {
    let project = project();
    project.run("build ./kit --set colours=red,gren").exits(2).says("`gren`").says("`green`");
    project.replace("kit/port.toml", "bin/kit-*", "bin/hello");
    project.run("build ./kit").exits(1).says("no output is a program for the build machine at `bin/hello`");
    project.replace("kit/port.toml", "{ colours = \"red\" }", "{ colours = \"pink\" }");
    project.run("build ./kit").exits(2).says("`pink`");
    project.replace("kit/port.toml", "name = \"KIT_DATA\"", "name = \"PATH\"");
    project.run("build ./kit").exits(2).says("may not replace `PATH`");
}

#[test]
fn gathered_code_that_was_changed_is_doubted() {
    let project = project();
    project.replace("kit/port.toml", "for colour", "$STRIP \"$PREFIX/bin/hello\"\nfor colour");
    project.run("build ./kit").exits(0).says("recorded no compilation");
}

#[test]
fn a_source_can_be_another_version_that_was_never_built() {
    let project = Project::hello();
    let other = "[options.new]\ndefault = 'no'\n[[source]]\npath = 'src'\ninto = 'new'\nwhen = { new = 'yes' }\n\
                 version = '2.0'\nunbuilt = 'nobody has it'\n[[source]]";
    project.replace("hello/port.toml", "[[source]]", other);
    project
        .run("build ./hello -n --set new=yes")
        .exits(0)
        .says("hello 2.0")
        .says("never been built: nobody has it");
    assert!(!project.run("build ./hello -n").exits(0).says("hello 1.0").stdout.contains("never"));
}

#[test]
fn a_workspace_that_no_search_path_can_hold_builds_but_has_no_environment() {
    let project = Project::hello();
    for dir in ["a:b", "a;b", "$ORIGIN", "${LIB}"] {
        project.run(&format!("env --workspace {dir}")).exits(2).says("a search path cannot hold");
    }
    project.run("test ./hello --workspace a:b").exits(0);
    assert!(project.sh("! sh -c '. ./a:b/env.sh' 2>&1").contains("a search path cannot hold"));
    let compiler = project.sh(r#"eval "$("$LOONGSMITH" env --workspace '$5 *')"; $CC -dumpmachine"#);
    assert_eq!(compiler, "loongarch64-linux-gnu");
}
