//! `init`. The tutorial has a Python package from an index.

use crate::project::{HELLO_C, Project};

#[test]
fn each_build_system_is_detected_and_its_port_runs() {
    let project = Project::new();
    let systems = [
        (
            "cmake",
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 2.8)\r\nPROJECT (hi VERSION 2.5 LANGUAGES C)\r\nadd_executable(hi hi.c)\r\ninstall(TARGETS hi)\r\n",
        ),
        (
            "meson",
            "meson.build",
            "project('hi', 'c', meson_version: '>=1.0', version : '2.5')\nexecutable('hi', 'hi.c', install: true)\n",
        ),
        ("make", "Makefile", "CC = gcc\nall: hi\ninstall:\n\tinstall -D hi $(PREFIX)/bin/hi\n"),
    ];
    for (driver, file, text) in systems {
        let dir = if driver == "make" { "make/Hi-2.5".to_owned() } else { format!("{driver}/hi") };
        project.write(&format!("{dir}/{file}"), text);
        project.write(&format!("{dir}/hi.c"), HELLO_C);
        project.write(
            &format!("{dir}/License.md"),
            "\u{feff}Permission is hereby granted,\r\nfree of charge, to",
        );
        let made = project.run(&format!("init {dir} --format json")).exits(0).json();
        assert_eq!(
            ["name", "version", "licence", "driver"].map(|key| &made[key]),
            ["hi", "2.5", "MIT", driver]
        );
        assert_eq!(project.run(&format!("run --with {dir} -- hi")).exits(0).stdout, "hello\n");
    }
    let before = project.read("make/Hi-2.5/port.toml");
    project.run("init make/Hi-2.5").exits(2).says("is there already");
    assert_eq!(project.read("make/Hi-2.5/port.toml"), before);
}

#[test]
fn an_archive_and_a_tag_are_pinned() {
    let project = Project::new();
    project.write("hi-1.2/hi.c", HELLO_C);
    project.write("hi-1.2/Makefile", "all: hi\n");
    project.sh("mkdir www; tar -czf www/v1.2.tar.gz hi-1.2; echo '<html>' >www/page; cd hi-1.2; git init -q; git add .
        git -c user.name=a -c user.email=a@b commit -qm a; git -c user.name=a -c user.email=a@b tag -am a v1.2
        git clone -q --bare . ../www/hi.git; git -C ../www/hi.git update-server-info");
    let url = project.serve();
    project
        .run(&format!("init {}/v1.2.tar.gz", url.replace("//", "//me:secret@")))
        .exits(0)
        .says("hi 1.2, NOASSERTION");
    let recipe = project.read("hi/port.toml");
    assert!(
        recipe.contains(project.sum("www/v1.2.tar.gz").as_str()) && !recipe.contains("secret"),
        "{recipe}"
    );
    project.run("run --with ./hi -- hi").exits(0).says("hello\n");

    project.run(&format!("init {url}/hi.git#v1.2 --out tagged")).exits(0).says("hi 1.2");
    assert!(project.read("tagged/port.toml").contains(&project.sh("git -C hi-1.2 rev-parse HEAD")));
    project.run("prepare ./tagged --offline").exits(0);
    project.run("init www/v1.2.tar.gz --out saved").exits(0);
    project.run("init hi-1.2 --out ports/beside").exits(0);
    project.run("prepare ports/beside").exits(0);

    project.run(&format!("init {url}/hi.git#v9 --out no")).exits(2).says("no tag or branch `v9`");
    project.run(&format!("init {url}/gone.tar.gz --out no")).exits(2).says("cannot download");
    project.run(&format!("init {url}/page --out no")).says("give the URL of an archive");
    project.run("init www/page --out no").exits(2).says("`www/page` cannot be unpacked");
    project.run("init www --out no").exits(2).says("no build system");
    project.run("init www --driver cmak").exits(2).says("cmake");
    project.run("init pypi:a/b").exits(2).says("is not a Python project");
    project.run("init nowhere").exits(2).says("there is no directory or archive");
    assert!(!project.path("no").exists() && !project.path("www/port.toml").exists());
}

#[test]
fn a_debian_package_is_pinned_by_its_index() {
    let project = Project::new();
    project.run("init debian:Hello").exits(0).says("GPL-3.0-only, with the autotools driver");
    project.run("prepare ./hello --offline").exits(0);
}

fn outputs(recipe: &str) -> Vec<&str> {
    recipe.lines().filter_map(|line| line.strip_prefix("path = \"bin/")?.strip_suffix('"')).collect()
}

#[test]
fn a_cargo_workspace_gets_an_output_for_each_program() {
    let project = Project::new();
    let shared = "[workspace.package]\nversion = '2.1.0'\nlicense = 'MIT'\n";
    project.write("w/Cargo.toml", format!("[workspace]\nmembers = ['crates/*']\n{shared}"));
    project.write("w/crates/a/Cargo.toml", "[package]\nname = 'first'\nversion.workspace = true\n");
    for file in ["crates/a/src/main.rs", "crates/a/src/bin/second.rs", "crates/a/fuzz/src/main.rs"] {
        project.write(&format!("w/{file}"), "");
    }
    project.write("w/crates/a/fuzz/Cargo.toml", "[package]\nname = 'no-member'\n[workspace]\n");
    project.run("init w").exits(0).says("w 2.1.0, MIT").says("cargo generate-lockfile");
    assert_eq!(outputs(&project.read("w/port.toml")), ["first", "second"]);
    assert!(!project.path("w/Cargo.lock").exists());
}

#[test]
fn a_cargo_package_has_the_programs_that_cargo_builds() {
    let project = Project::new();
    let bin = |name: &str, feature: &str| {
        format!("[[bin]]\nname = '{name}'\npath = 'tool.rs'\nrequired-features = ['{feature}']\n")
    };
    let package = "\u{feff}[package]\r\nname = 'app'\r\nversion.workspace = true\r\nedition = '2021'\n\
                   [workspace.package]\nversion = '3.0.0'\n[features]\ndefault = ['a']\na = ['cli']\ncli = []\ngui = []\n";
    project.write("app/Cargo.toml", [package, &bin("tool", "cli"), &bin("window", "gui")].concat());
    project.write("app/src/main.rs", "");
    project.run("init app").exits(0).says("app 3.0.0").says("`window` is left out");
    assert_eq!(outputs(&project.read("app/port.toml")), ["app", "tool"]);

    project.write("gated/Cargo.toml", [package, &bin("window", "gui")].concat());
    project.run("init gated").exits(0);
    let recipe = project.read("gated/port.toml");
    assert!(outputs(&recipe) == ["window"] && recipe.contains("--features=gui"), "{recipe}");

    project.write("broken/Cargo.toml", "[package\n");
    project.run("init broken").exits(2).says("cargo cannot read Cargo.toml");
}

#[test]
fn a_bare_project_table_is_a_python_package_unless_there_is_another_build_system() {
    let project = Project::new();
    for dir in ["python", "native"] {
        project.write(&format!("{dir}/pyproject.toml"), "[project]\nname = 'hi'\nversion = '1.0'\n");
    }
    project.write("native/CMakeLists.txt", "");
    project.run("init python").exits(0).says("with the wheel driver");
    project.run("init native").exits(0).says("with the cmake driver");
}

#[test]
fn the_projects_own_suite_is_the_check_and_can_fail() {
    let project = Project::new();
    let cmake = "cmake_minimum_required(VERSION 3.5)\nproject(t C)\ninclude(CTest)\nadd_executable(t t.c)\ninstall(TARGETS t)\nadd_test (NAME t COMMAND t)\n";
    let make = "CC= gcc\nAR= ar rc\nTOP= /usr/local\nt: t.o\n\t$(AR) t.a t.o\n\t$(CC) -o t t.a\nall test: t\n\t./t\ninstall:\n\tinstall -D t $(TOP)/bin/t\n";
    for (dir, files) in [
        ("cmake", &[("CMakeLists.txt", cmake)][..]),
        (
            "meson",
            &[("meson.build", "project('t', 'c')\ntest('t', executable('t', 't.c', install: true))\n")],
        ),
        ("make", &[("Makefile", make)]),
        (
            "auto",
            &[
                (
                    "configure.ac",
                    "AC_INIT(t, 1)\nAM_INIT_AUTOMAKE(foreign)\nAC_PROG_CC\nAC_CONFIG_FILES(Makefile)\nAC_OUTPUT\n",
                ),
                ("Makefile.am", "bin_PROGRAMS = t\nTESTS = t\n"),
            ],
        ),
    ] {
        files.iter().for_each(|(name, text)| drop(project.write(&format!("{dir}/{name}"), text)));
        // It passes with the default page size alone.
        project.write(
            &format!("{dir}/t.c"),
            "#include <unistd.h>\nint main(void) { return getpagesize() != 16384; }\n",
        );
        project.run(&format!("init {dir}")).exits(0);
        project.run(&format!("test ./{dir}")).exits(0).prints("pass  suite");
        project.run(&format!("test ./{dir} --page-size 64k")).exits(1).prints("is up to date");
        project.run(&format!("test ./{dir} --on vm")).exits(2).reports("runs where the port is built");
    }
}

#[test]
fn a_debian_sources_libraries_become_ports_and_a_crate_is_pinned() {
    let project = Project::new();
    project.run("init debian:jq").exits(0).prints("the library libonig");
    let plan = project.run("build ./jq --dry-run --format json").exits(0).json();
    assert_eq!(
        [&plan["results"][0]["system"], &plan["results"][0]["plans"][0]["port"]],
        ["glibc-2.36", "libonig"]
    );

    project.run("init crates:itoa@1.0.9").exits(0).prints("itoa 1.0.9, MIT OR Apache-2.0");
    project.run("test ./itoa").exits(0).prints("pass  suite");
    project.run("init crates:--help").exits(2).reports("is not a package's name");
}

#[test]
fn the_projects_own_licence_outranks_that_of_bundled_code() {
    let project = Project::new();
    project.write("a/Makefile", "");
    let own = "under the terms of the GNU Lesser General Public License as published\nby the Free Software Foundation, either version 3";
    project.write("a/LICENSE", format!("{own}\n\nAltered source versions must be plainly marked. This notice may not be removed or altered"));
    project.run("init a").exits(0).prints("LGPL-3.0-or-later");
}
