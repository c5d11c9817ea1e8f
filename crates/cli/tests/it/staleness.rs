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
