//! The drivers that configure, on small projects, and the limit on jobs.

use crate::{
    project::Project,
    support::{loongsmith, run},
};

/// A library that needs a dependency's answer, and a program that needs the library.
const SOURCES: [(&str, &str); 2] = [
    ("twice.c", "#include <half.h>\nint twice(void) { return 2 * half(); }\n"),
    (
        "main.c",
        "#include <stdio.h>\nint twice(void);\nint main(void) { printf(\"%d %d\\n\", twice(), PROBED); }\n",
    ),
];

pub const HALF: &str = r#"
[[step]]
driver = "script"
run = '''
mkdir -p "$PREFIX/lib/pkgconfig" "$PREFIX/include"
$CC -shared -Wl,-soname,libhalf.so half.c -o "$PREFIX/lib/libhalf.so"
echo 'int half(void);' >"$PREFIX/include/half.h"
printf 'Name: half\nDescription: half\nVersion: 1\nLibs: -L%s/lib -lhalf\n' "$PREFIX" >"$PREFIX/lib/pkgconfig/half.pc"
'''
[[output]]
path = "lib"
[[output]]
path = "include"
kind = "data"
"#;

/// Releases the project, and runs the released program with nothing but its rpath to find the libraries by.
fn releases_and_runs(step: &str, files: &[(&str, &str)], probed: u32) -> Project {
    let project = Project::new();
    project.port_with("half", HALF, &[("half.c", "int half(void) { return 21; }\n")]);
    let outputs = "[[output]]\npath = 'bin/answer'\n[[output]]\npath = 'lib/libtwice.so*'";
    let check = "[[check]]\nname = 'runs'\nrun = '\"$RUNNER\" \"$PREFIX/bin/answer\"'";
    let recipe = format!("depends = ['../half']\n[[step]]\n{step}\n{outputs}\n{check}");
    project.port_with("answer", &recipe, &[&SOURCES, files].concat());
    project.run("release ./answer --out out").exits(0);
    assert_eq!(project.run("run -q -- out/bin/answer").exits(0).stdout, format!("42 {probed}\n"));
    let manifest = project.manifest("out");
    let passed = manifest["ports"][1]["flags_passed"].as_object().unwrap();
    let is_held = |flags: &String| flags.contains("-mno-lasx") && !flags.contains("-O3");
    assert!(!passed.is_empty() && passed.keys().all(is_held), "{passed:?}");
    project
}

#[test]
fn autotools_generates_configure_and_keeps_the_sandbox_out_of_libtools_rpath() {
    let configure = "AC_INIT([answer], [1])\nAM_INIT_AUTOMAKE([foreign])\nLT_INIT([disable-static])\nAC_PROG_CC\n\
        AC_CHECK_LIB([half], [half], [], [AC_MSG_ERROR([no half])])\n\
        AS_IF([test $host_cpu = loongarch64], [AC_DEFINE_UNQUOTED([PROBED], [$with_number])])\n\
        AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
    let makefile = "lib_LTLIBRARIES = libtwice.la\nlibtwice_la_SOURCES = twice.c\n\
        bin_PROGRAMS = answer\nanswer_SOURCES = main.c\nanswer_LDADD = libtwice.la\n";
    let step = "driver = 'autotools'\nbuild-dir = 'objects'\nargs = ['--with-number=7']";
    releases_and_runs(step, &[("configure.ac", configure), ("Makefile.am", makefile)], 7);
}

#[test]
fn autotools_replaces_a_config_sub_from_before_loongarch() {
    let project = Project::new();
    let configure = "#!/bin/sh -e\nsh aux/config.sub loongarch64-linux-gnu >host\necho 'all:' >Makefile\n";
    let recipe = "[[step]]\ndriver = 'autotools'\ninstall = false\n[[output]]\npath = 'host'\nfrom = 'host'\nkind = 'data'\n\
        [[check]]\nname = 'host'\nrun = 'grep ^loongarch64- \"$PREFIX/host\"'";
    project.port_with(
        "old",
        recipe,
        &[("configure", configure), ("aux/config.sub", "echo 'not recognized'; exit 1\n")],
    );
    project.run("test ./old").exits(0);
}

#[test]
fn cmake_finds_dependencies_and_runs_its_probes_on_the_target() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(answer C)\nfind_library(HALF half REQUIRED)\n\
        try_run(PROBED compiled ${CMAKE_BINARY_DIR} ${CMAKE_SOURCE_DIR}/probe.c)\n\
        find_library(HOSTS_OWN NAMES libz.so.1 libapt-pkg.so.7.0)\n\
        if(HOSTS_OWN MATCHES x86_64 OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL loongarch64)\nmessage(FATAL_ERROR host)\nendif()\n\
        add_library(twice SHARED twice.c)\ntarget_link_libraries(twice PRIVATE ${HALF})\n\
        add_executable(answer main.c)\ntarget_link_libraries(answer twice)\n\
        target_compile_definitions(answer PRIVATE PROBED=${PROBED})\ninstall(TARGETS twice answer)\n\
        add_executable(broken broken.c)\n";
    let files = [
        ("CMakeLists.txt", lists),
        ("probe.c", "int main(void) { return __loongarch_simd_width / 8; }\n"),
        ("broken.c", "#error not among the targets\n"),
    ];
    let project = releases_and_runs("driver = 'cmake'\ntargets = ['answer']", &files, 16);
    project.port_with(
        "all",
        "depends = ['../half']\n[[step]]\ndriver = 'cmake'\n[[output]]\npath = 'bin'",
        &[&SOURCES[..], &files].concat(),
    );
    project.run("build ./all").exits(1).says("not among the targets");
}

#[test]
fn meson_finds_dependencies_and_has_a_compiler_for_each_machine() {
    let build = "project('answer', 'c')\nassert(host_machine.cpu_family() == 'loongarch64')\n\
        probe = meson.get_compiler('c').run('int main(void) { return __loongarch_simd_width / 8; }')\n\
        assert(meson.get_compiler('c', native: true).run('int main(void) { return 3; }').returncode() == 3)\n\
        twice = shared_library('twice', 'twice.c', dependencies: dependency('half'), install: true)\n\
        executable('answer', 'main.c', link_with: twice, c_args: '-DPROBED=@0@'.format(probe.returncode()), install: true)\n";
    releases_and_runs("driver = 'meson'", &[("meson.build", build)], 16);
}

#[test]
fn a_key_of_another_driver_is_refused() {
    let project = Project::new();
    project.port_with("stray", "[[step]]\ndriver = 'make'\ntargets = ['all']", &[]);
    project.run("build ./stray").exits(2).says("unknown key `targets`");
}

/// GCC starts `count` in place of its compiler proper, which notes how many of its kind are running.
#[test]
fn jobs_holds_against_a_build_that_starts_everything_at_once() {
    let count = "touch running/$$; sleep 0.3; ls running | wc -l >>counts; rm running/$$\n";
    let recipe = r#"
[[step]]
driver = "script"
run = '''
mkdir running
for n in 1 2 3; do
    $CC -wrapper sh,count -E a.c &
    $CC_FOR_BUILD -wrapper sh,count -E a.c &
done
wait
# More than a pipe holds, so the first cannot end before the second starts.
seq 30000 | sed 's/.*/int a&;/' >long.c
$CC -E long.c | $CC -x c -fsyntax-only -
$CC -flto=auto -v a.c 2>&1 | grep -q -- -flto=1
echo "$(wc -l <counts) $(sort -n counts | tail -1)" >"$PREFIX/most"
'''
[[output]]
path = "most"
kind = "data"
[[check]]
name = "most"
run = 'true'
"#;
    for jobs in [1, 2] {
        let project = Project::new();
        project.port_with("greedy", recipe, &[("count", count), ("a.c", "int main(void) {}\n")]);
        project.run(&format!("release ./greedy --jobs {jobs} --out out")).exits(0);
        let most = fs_err::read_to_string(project.path("out/most")).unwrap();
        assert!((1..=jobs).any(|n| most == format!("6 {n}\n")), "{most}");
    }
}

#[test]
fn a_build_dependency_adds_link_flags_and_stays_out_of_the_release() {
    let project = Project::new();
    let tool = r#"
dependents-link-flags = ["-Wl,--wrap=half", "${PREFIX}/wrap.o"]
[[step]]
driver = "script"
run = '$CC -c wrap.c -o "$PREFIX/wrap.o"'
[[output]]
path = "wrap.o"
"#;
    project.port_with("wrap", tool, &[("wrap.c", "int __wrap_half(void) { return 4; }\n")]);
    project.port_with("half", HALF, &[("half.c", "int half(void) { return 21; }\n")]);
    let program = |libraries: &str| {
        format!(
            "[[step]]\ndriver = 'script'\nrun = '$CC -DPROBED=0 main.c twice.c {libraries} -o \"$PREFIX/answer\"'\n\
             [[output]]\npath = 'answer'\n[[check]]\nname = 'runs'\nrun = '\"$RUNNER\" \"$PREFIX/answer\"'"
        )
    };
    project.port_with(
        "static",
        &format!("build-depends = ['../half', '../wrap']\n{}", program("")),
        &SOURCES,
    );
    project.run("release ./static --out out").exits(0);
    assert_eq!(project.run("run -q -- out/answer").exits(0).stdout, "8 0\n");
    assert!(
        !project.path("out/wrap.o").exists() && project.path("out/records/ports/wrap/port.toml").exists()
    );
    run(loongsmith(["verify", "--rebuild"]).arg(project.path("out"))).exits(0).says("the same bytes");
    project.run("release ./static ./wrap --out both --skip-checks").exits(0);
    assert!(project.path("both/wrap.o").exists() && !project.path("both/lib").exists());

    project.port_with("shared", &format!("build-depends = ['../half']\n{}", program("-lhalf")), &SOURCES);
    project.run("release ./shared --out no --skip-checks").exits(1).says("only a build dependency");
    project.run("test ./shared").exits(1).says("libhalf.so: cannot open");
}

#[test]
fn a_source_may_be_part_of_an_archive_in_an_archive() {
    let lab = loongsmith_testkit::Lab::new(&[]);
    let sum = lab.sh("mkdir -p top/a top/b d; touch top/a/1 top/b/2; tar czf d/in.tgz top; tar cf out.tar d; sha256sum out.tar");
    let project = Project::new();
    let recipe = |inner: &str| {
        format!(
            "[[source]]\nurl = 'file://{}'\nsha256 = '{}'\ninner = '{inner}'\nstrip = 1\nonly = ['a']\n\
             [[step]]\ndriver = 'script'\nrun = 'test ! -e b'\n[[output]]\npath = '1'\nfrom = 'a/1'\nkind = 'data'",
            lab.path("out.tar").display(),
            &sum[..64]
        )
    };
    project.port_with("part", &recipe("d/in.tgz"), &[("own", "")]);
    project.run("build ./part").exits(0);
    project.port_with("part", &recipe("in.tgz"), &[]);
    project.run("build ./part").exits(1).says("does not hold `in.tgz`");
}
