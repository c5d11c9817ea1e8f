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
    // The tree is no input of a result, so a file in it can make the same check hang.
    let setup = "setup = 'if test -e $SRC/hang; then touch hanging; sleep 60; fi'\nrun =";
    project.replace("hello/port.toml", "run =", setup);
    project.run("test ./hello").exits(0);
    project.write("work/ports/hello/build/hang", "");
    let mut child = project.command("test ./hello").stdout(std::process::Stdio::null()).spawn().unwrap();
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
    // make takes a program of another profile, left in the source, for finished.
    project.sh("cp honest/bin/hello hello/src");
    project.run("release ./hello --profile la664-lasx --workspace wide --out stale").exits(0).says(doubt);
    project.run("verify stale").exits(0).says(doubt);
}
