//! `build`: reuse, options, dependencies, and what it says when it fails.

use crate::{
    project::{BUILD_HELLO, HELLO_C, LOCAL_SOURCE, Project},
    support::{loongsmith, run},
};

#[test]
fn a_build_is_reused_and_a_rebuild_says_why() {
    let project = Project::hello();
    project.run("build ./hello").exits(0).says("because it is not built yet").says("audit: fits");
    project.run("build hello/port.toml --offline").exits(0).says("is up to date");
    project.replace("hello/src/hello.c", "hello", "bye");
    project.run("build ./hello").exits(0).says("because source `src` changed");
    assert_eq!(project.run("run --with ./hello -- hello").exits(0).stdout, "bye\n");
    project.write("work/ports/hello/prefix/bin/hello", "junk");
    project.run("build ./hello").exits(0).says("the output `bin/hello` was changed");
    project.replace("hello/port.toml", "grep -x hello", "grep -x bye");
    let json = project.run("build ./hello --format json").exits(0).json();
    assert_eq!(
        (&json["status"], &json["results"][0]["ports"][0]["rebuilt"]),
        (&"pass".into(), &false.into())
    );
}

#[test]
fn a_finished_step_is_reused_and_a_failed_one_shows_its_first_error() {
    let project = Project::hello();
    let steps = "[[step]]\nname = 'first'\ndriver = 'script'\nrun = 'echo once >>count'\n\
                 [[step]]\nname = 'second'\ndriver = 'script'\n\
                 run = 'test $(wc -l <count) = 1; echo half >>count; seq 500; $CC -Dputs=+ -c hello.c || { seq 500; exit 4; }'\n";
    project.port("hello", &[LOCAL_SOURCE, steps, BUILD_HELLO].concat());
    let failed = project
        .run("build ./hello")
        .exits(1)
        .says("the step `second` failed with status 4")
        .says("error: expected");
    let log = failed.stderr.lines().find_map(|line| line.split_once("full log: ")).unwrap().1;
    assert!(std::fs::read_to_string(log).unwrap().lines().count() > 1000);
    assert!(!failed.stderr.contains("499"), "{}", failed.stderr);
    project.replace("hello/port.toml", "-Dputs=+ ", "");
    project.run("build ./hello").exits(0).says("step `second` changed").says("first (1/3) is reused");
}

#[test]
fn options_choose_steps_and_reach_them_as_text() {
    let project = Project::new();
    let body = "[options.word]\ndefault = 'a'\nenv = 'THE_WORD'\n[options.loud]\ndefault = 'no'\nchoices = ['no', 'yes']\n\
                [[step]]\ndriver = 'script'\nrun = 'printf %s \"$OPT_WORD\" >\"$PREFIX/word\"'\n\
                [[step]]\ndriver = 'script'\nwhen = { loud = 'yes' }\nrun = 'printf ! >>\"$PREFIX/word\"'\n\
                [[output]]\npath = 'word'\nkind = 'data'\n";
    project.port("words", body);
    run(project.command("build ./words --set words.loud=YES --set").arg("word=$(false) '龙\"")).exits(0);
    assert_eq!(project.read("work/ports/words/prefix/word"), "$(false) '龙\"!");
    run(project.command("build ./words").env("THE_WORD", "b")).exits(0).says("option word changed");
    assert_eq!(project.read("work/ports/words/prefix/word"), "b");
    project.run("build ./words --set wrod=1").exits(2).says("did you mean `word`?");
    project.run("build ./words --set loud=maybe").exits(2).says("unknown value `maybe`");
}

#[test]
fn a_dependency_is_built_first_and_found_and_its_change_spreads() {
    let project = Project::new();
    project.write("answer/src/answer.c", "int answer(void) { return 42; }\n");
    let install = "mkdir $PREFIX/lib $PREFIX/include; $CC -shared answer.c -o $PREFIX/lib/libanswer.so; echo \"int answer(void);\" >$PREFIX/include/answer.h";
    let outputs = "[[output]]\npath = 'lib'\n[[output]]\npath = 'include'\nkind = 'data'\n";
    project
        .port("answer", &format!("{LOCAL_SOURCE}[[step]]\ndriver = 'script'\nrun = '{install}'\n{outputs}"));
    project.write("hello/src/hello.c", "#include <answer.h>\nint main(void) { return answer(); }\n");
    project.port(
        "hello",
        &format!(
            "depends = ['../answer']\n{LOCAL_SOURCE}{}",
            BUILD_HELLO
                .replace("['hello']", "['hello', 'LDLIBS=-lanswer', 'LDFLAGS=-Wl,-rpath,\\$$ORIGIN/../lib']")
        ),
    );
    project.run("run --with ./hello -- hello").exits(42);
    project.replace("answer/src/answer.c", "42", "43");
    project.run("run --with ./hello -- hello").exits(43).says("dependency answer changed");
    project.replace("answer/port.toml", "licence", "depends = ['../hello']\nlicence");
    project.run("build ./hello").exits(2).says("dependency cycle: hello -> answer -> hello");
}

#[test]
fn a_typo_is_shown_with_its_line_and_a_suggestion() {
    let project = Project::hello();
    project.replace("hello/port.toml", "args =", "arsg =");
    project
        .run("build ./hello")
        .exits(2)
        .says("port.toml:9:1: unknown key `arsg`")
        .says("did you mean `args`?");
    project.run("build micropyton").exits(2).says("did you mean `micropython`?");
    project.run("build ./hello --profile la464-lxs").exits(2).says("did you mean `la464-lsx`?");
    assert!(!project.path("work").exists());
}

#[test]
fn a_port_as_windows_saves_it_builds() {
    let project = Project::new();
    project.write("hello/src/hello.c", HELLO_C);
    project.write("hello/build.sh", "\u{feff}#!/bin/sh\r\n$CC hello.c -o hello\r\n");
    let step = "[[step]]\ndriver = 'Script'\nrun = '''\nsh $PORT_DIR/build.sh\ntrue\n'''\n[[output]]\npath = 'bin\\hello'\nfrom = 'hello'\n";
    let text =
        format!("\u{feff}format = 1\nname = 'hello'\nversion = '1'\nlicense = 'MIT'\n{LOCAL_SOURCE}{step}");
    project.write("hello/Port.TOML", text.replace('\n', "\r\n"));
    project.run("run --profile LA464-LSX --with hello -- hello").exits(0).says("hello\n");
}

#[test]
fn each_profile_has_its_own_workspace_and_result() {
    let project = Project::hello();
    project
        .write("hello/src/hello.c", format!("#ifdef __loongarch_frecipe\n#error too new\n#endif\n{HELLO_C}"));
    let json = project.run("build ./hello --profile all --format json").exits(1).json();
    let statuses: Vec<_> =
        json["results"].as_array().unwrap().iter().map(|result| result["status"].as_str().unwrap()).collect();
    assert_eq!(statuses, ["pass", "pass", "fail"]);
    assert!(project.path("work/la464-lasx/env.sh").exists());
    // No instruction in it is above the baseline, but nothing shows what else the compiler relied on.
    let runs_on = json["results"][1]["ports"][0]["audit"]["runs_on"].as_array().unwrap();
    assert!(runs_on.contains(&"3A5000".into()) && !runs_on.contains(&"2K0300".into()));
    project.run("build ./hello --cpu 3C5000").exits(0).says("for la464-lasx is up to date");
    project
        .run("build ./hello --workspace work/la464-lasx")
        .exits(2)
        .says("belongs to the profile la464-lasx (new world), not to the profile la464-lsx");
    project
        .run("build ./hello --workspace hello")
        .exits(2)
        .says("is not empty and is not a loongsmith workspace");
}

#[test]
fn a_dry_run_prints_the_plan_whose_hash_the_build_has_and_changes_nothing() {
    let project = Project::hello();
    let fresh = run(project.command("build ./hello --dry-run").env("LOONGSMITH_HOME", project.path("cache")));
    fresh.exits(0).says("its toolchain is not made yet").says("-mno-lasx -O2");
    assert!(!project.path("cache").exists() && !project.path("work").exists());
    let built = project.run("build ./hello --format json").exits(0).json();
    let planned = project.run("build ./hello --dry-run --format json").exits(0).json();
    assert!(planned["results"][0]["plans"][0]["hash"].is_string());
    assert_eq!(planned["results"][0]["plans"][0]["hash"], built["results"][0]["ports"][0]["hash"]);
}

#[test]
fn env_gives_the_users_own_commands_the_profile() {
    let project = Project::new();
    project.write("a.c", "int main(void) {\n#ifdef __loongarch_asx\nreturn 2;\n#endif\nreturn 1; }\n");
    for (profile, status) in [("la464-lsx", 1), ("la464-lasx", 2)] {
        project.sh(&format!(
            "eval \"$($LOONGSMITH env --profile {profile} --workspace {profile})\"; $CC a.c -o {profile}.out"
        ));
        project.run(&format!("run --profile {profile} -- ./{profile}.out")).exits(status);
    }
    project.sh(". ./la464-lsx/env.sh; loongarch64-linux-gnu-gcc -march=native a.c 2>&1 | grep 'CPU of the build machine'");
}

#[test]
fn list_names_ports_and_profiles_and_completions_load() {
    let json = run(&mut loongsmith(["list", "--format", "json"])).exits(0).json();
    assert!(json["ports"].as_array().unwrap().iter().any(|port| port["name"] == "micropython"));
    assert_eq!(json["profiles"].as_array().unwrap().len(), 6);
    let project = Project::new();
    let ask = "COMP_WORDS=(loongsmith build --profile la6); COMP_CWORD=3; _loongsmith loongsmith la6 --profile; echo ${COMPREPLY[@]}";
    assert_eq!(
        project.sh(&format!("$LOONGSMITH completions bash >c; bash -c '. ./c; {ask}'")),
        "la664-lasx la64v1.0 la64v1.1"
    );
    let lab = loongsmith_testkit::Lab::new(&["groff-base"]);
    lab.write("page", run(&mut loongsmith(["completions", "man"])).exits(0).stdout);
    let page = lab.sh("groff -man -Tascii -P-cbou -ww page 2>warnings; cat warnings >&2; test ! -s warnings");
    assert!(page.contains("LOONGSMITH VERIFY") && page.contains("--rebuild"), "{page}");
}
