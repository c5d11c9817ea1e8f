//! No build and no result may be credited to other bytes than its own.

use crate::project::Project;

#[test]
fn a_dependency_with_new_bytes_voids_what_was_built_and_checked_with_the_old() {
    let (project, data) = (Project::new(), "[[output]]\npath = '*'\nkind = 'data'\n");
    let step = |run: &str| format!("[[step]]\ndriver = 'script'\nrun = '{run}'\n");
    project.port("dice", &(step("head -c 16 /dev/urandom >$PREFIX/dice") + data));
    let check = "[[check]]\nname = 'same'\nrun = 'cmp $DEP_DICE/dice $PREFIX/copy'\n";
    let steps = step("cp $DEP_DICE/dice copy") + &step("cp copy $PREFIX");
    project.port("user", &format!("depends = ['../dice']\n{steps}{data}{check}"));
    project.run("test ./user").exits(0);
    project.run("clean dice").exits(0);
    let forecast =
        project.run("build ./user --dry-run").exits(0).says("may be built, because its dependency dice");
    assert!(!forecast.stdout.contains("up to date"));
    project.run("build ./dice").exits(0);
    project.run("build ./user --dry-run").exits(0).says("would be built, because an output of dice changed");
    project
        .run("release ./user --out out --skip-checks")
        .exits(0)
        .says("because an output of dice changed")
        .says("user ran no check");
    project.sh("cmp out/dice out/copy");
}

#[test]
fn a_port_stays_built_whichever_port_asks_for_it() {
    let project = Project::new();
    for (name, depends) in [("a", ""), ("b", ""), ("both", "'../a', '../b'"), ("top", "'../b', '../both'")] {
        let step = format!("[[step]]\ndriver = 'script'\nrun = 'echo >$PREFIX/{name}'\n");
        project.port(name, &format!("depends = [{depends}]\n{step}[[output]]\npath = '*'\nkind = 'data'\n"));
    }
    project.run("build ./both").exits(0);
    let ran = project.run("release ./top --out out --skip-checks").exits(0);
    assert!(!ran.stderr.contains("both [la464-lsx]: building"), "{}", ran.stderr);
    ran.says("top [la464-lsx]: building");
    crate::support::run(crate::support::loongsmith(["verify", "--rebuild"]).arg(project.path("out")))
        .exits(0);
}

#[test]
fn an_edited_check_runs_again_wherever_the_recipe_is() {
    for (arrangement, source) in [
        ("mv hello/port.toml recipe; ln -s ../recipe hello/port.toml", "path = 'src'"),
        ("mv hello/src/* hello", "path = '.'\nexclude = ['*.toml']"),
    ] {
        let project = Project::hello();
        project.sh(arrangement);
        project.replace("hello/port.toml", "path = 'src'", source);
        project.run("release ./hello --out good").exits(0);
        assert_eq!(project.read("good/records/ports/hello/port.toml"), project.read("hello/port.toml"));
        project.replace("hello/port.toml", "grep -x hello", "grep -x bye");
        project.run("release ./hello --out bad").exits(1).says("the check greets of hello failed");
    }
    let project = Project::new();
    project.sh("mkfifo port.toml");
    project.run("build .").exits(2).says("is not a file");
}

#[test]
fn a_check_that_never_ends_takes_its_earlier_pass_with_it() {
    let project = Project::hello();
    // The number of jobs is no input of a result, so it can make the same check hang.
    let setup = "setup = 'if test $JOBS = 99; then touch hanging; sleep 60; fi'\nrun =";
    project.replace("hello/port.toml", "run =", setup);
    project.run("test ./hello").exits(0);
    let mut child =
        project.command("test ./hello --jobs 99").stdout(std::process::Stdio::null()).spawn().unwrap();
    while !project.path("work/ports/hello/checks/greets/work/hanging").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    project.run("release ./hello --out out --skip-checks").exits(0).says("hello ran no check");
}

#[test]
fn code_that_no_wrapper_compiled_and_the_audits_gaps_are_reported() {
    let (project, doubt) = (Project::hello(), "the wrappers recorded no compilation");
    assert!(!project.run("release ./hello --out honest").exits(0).stdout.contains(doubt));
    let honest =
        project.run("verify honest").exits(0).says("not checked: hello: div32").says("`--here` does that");
    assert!(!honest.stdout.contains(doubt));
    // A program of another profile, left in the source, is made again. Without a rule for it, it is prebuilt code.
    project.sh("cp honest/bin/hello hello/src");
    assert!(
        !project.run("build ./hello --profile la664-lasx --workspace wide").exits(0).stdout.contains(doubt)
    );
    project.sh("rm hello/src/hello.c");
    project.run("release ./hello --profile la664-lasx --workspace wide --out stale").exits(0).says(doubt);
    project.run("verify stale").exits(0).says(doubt);
}

#[test]
fn the_dry_run_gives_the_reason_that_the_build_then_gives() {
    let project = Project::hello();
    project.replace("hello/port.toml", "run =", "setup = 'cp $SRC/hello.c .'\nrun =");
    project.run("build ./hello").exits(0);
    for (change, is_dirty) in [
        ("touch hello/src/hello.c", false),
        ("echo >>hello/src/hello.c", true),
        ("echo >>work/ports/hello/prefix/bin/hello", true),
        ("touch work/ports/hello/prefix/extra", true),
        ("rm work/ports/hello/built.json", true),
        ("echo >>work/ports/hello/check-src/hello.c", false),
        ("rm -r work/ports/hello/build work/ports/hello/package", false),
        ("echo >>work/ports/hello/check-src/hello.c", true),
    ] {
        project.sh(change);
        let result = |command: &str| project.run(command).exits(0).json()["results"][0].clone();
        let (forecast, built) =
            (result("build ./hello -n --format json"), result("build ./hello --format json"));
        let (forecast, built) = (&forecast["plans"][0], &built["ports"][0]);
        assert_eq!((&forecast["reason"], &forecast["hash"]), (&built["reason"], &built["hash"]), "{change}");
        assert_eq!(built["rebuilt"], is_dirty, "{change}");
        project.sh("cmp hello/src/hello.c work/ports/hello/check-src/hello.c");
    }
}

#[test]
fn a_package_is_tested_and_released_without_its_trees() {
    let project = Project::hello();
    project.write("hello/src/LICENSE", "terms\n");
    project.write("hello/a.patch", "--- /dev/null\n+++ b/data\n@@ -0,0 +1 @@\n+patched\n");
    project.replace("hello/port.toml", "[[step]]", "[[patch]]\nfile = 'a.patch'\n[[step]]");
    project.replace(
        "hello/port.toml",
        "run =",
        "setup = 'grep patched $SRC/data && test -x $SRC/hello'\nrun =",
    );
    project.run("build ./hello").exits(0);
    project.sh("cd work/ports/hello; rm -r source build patches tmp");
    project.run("release ./hello --out out").exits(0).says("is up to date").says("pass  greets");
    project.sh("cd work/ports/hello; test ! -e source; test ! -e build");
    assert_eq!(project.read("out/records/licences/ports/hello/LICENSE"), "terms\n");
    assert_eq!(project.read("out/records/patches/hello/01-a.patch"), project.read("hello/a.patch"));
}

#[test]
fn file_times_and_old_objects_do_not_steer_a_build() {
    let project = Project::new();
    let makefile =
        "a: a.o\n\t$(CC) a.o -o a\na.o: a.c n.h\nn.h: n.txt\n\techo \"#define N `cat n.txt`\" >n.h\n";
    let files = [
        ("Makefile", makefile),
        ("a.c", "#include \"n.h\"\nint main(void) { return N; }\n"),
        ("n.h", "#define N 1\n"),
        ("n.txt", "2\n"),
    ];
    project.port_with("p", "[[step]]\ndriver = 'make'\n[[output]]\npath = 'bin/a'\nfrom = 'a'\n", &files);
    let mut checksums = Vec::new();
    for arrangement in [
        "touch -d 2001-01-01 p/src/n.txt",
        "touch -d 2001-01-01 p/src/n.h; touch p/src/n.txt",
        "eval \"$(\"$LOONGSMITH\" env --workspace work)\"; echo 'int main(void) { return 7; }' | $CC -xc -c - -o p/src/a.o",
    ] {
        project.sh(arrangement);
        project.run("clean p").exits(0);
        project.run("build ./p").exits(0);
        checksums.push(project.sum("work/ports/p/prefix/bin/a"));
    }
    assert!(checksums.iter().all(|checksum| *checksum == checksums[0]), "{checksums:?}");
}

#[test]
fn an_edited_checkpoint_is_not_resumed_from() {
    let project = Project::new();
    let step = |run: &str| format!("[[step]]\ndriver = 'script'\nrun = '{run}'\n");
    project
        .port("p", &(step("echo made >$PREFIX/d") + &step("true") + "[[output]]\npath = 'd'\nkind = 'data'"));
    project.run("build ./p").exits(0);
    project.replace("p/port.toml", "'true'", "': second'");
    project.run("build ./p").exits(0).says("is reused");
    project.write("work/ports/p/checkpoint/prefix/d", "edited\n");
    project.replace("p/port.toml", "second", "third");
    project.run("build ./p").exits(0).says("checkpoint/prefix/d");
    assert_eq!(project.read("work/ports/p/prefix/d"), "made\n");
}

#[test]
fn a_check_sees_nothing_that_a_clean_build_or_a_release_lacks() {
    let project = Project::hello();
    project.run("build ./hello").exits(0);
    project.sh("\"$LOONGSMITH\" shell ./hello --workspace work -- make hello && cp /bin/true work/ports/hello/build/helper");
    project.replace("hello/port.toml", "run =", "setup = 'cp $SRC/helper .'\nrun =");
    project.run("test ./hello").exits(1).says("helper");

    let step = "[[step]]\ndriver = 'script'\nrun = 'mkdir $PREFIX/spool; echo >$PREFIX/d'\n";
    let check = "[[check]]\nname = 'c'\nrun = 'test -f $PREFIX/d; echo found; test -d $PREFIX/spool'";
    project.port("p", &format!("{step}[[output]]\npath = '*'\nkind = 'data'\n{check}"));
    project.run("test ./p").exits(1).says("| found");
}

#[test]
fn a_pass_holds_only_for_the_local_options_that_it_ran_with() {
    let project = Project::hello();
    let more = "[options.data]\ndefault = 'good'\nlocal = true\n[[check]]\nname = 'c'\nrun = 'test $OPT_DATA = good'\n[[source]]";
    project.replace("hello/port.toml", "[[source]]", more);
    project.run("test ./hello").exits(0);
    project.run("release ./hello --out out --set data=bad").exits(1).says("the check c of hello failed");
}

#[test]
fn a_dry_run_says_what_the_command_would_do() {
    let project = Project::hello();
    let more = "[[check]]\nname = 'booted'\nrun = 'true'\nwhen = { machine = 'vm' }\n[[source]]";
    project.replace("hello/port.toml", "[[source]]", more);
    let plan = project.run("test ./hello -n --on vm --check booted --format json").exits(0).json();
    assert_eq!(plan["results"][0]["plans"][0]["checks"], serde_json::json!(["booted"]));

    project.port("empty", "");
    project.run("prepare ./empty -n").exits(0);
    project.run("build ./empty -n").exits(2).says("declares no output");

    project.run("prepare ./hello").exits(0);
    project.write("work/ports/hello/source/mine", "edit");
    let cleaned = project.run("clean hello -n --format json").exits(0).json();
    assert!(!cleaned["removed"].to_string().contains("hello/source"), "{cleaned}");
}
