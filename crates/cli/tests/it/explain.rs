//! `explain` as a command, and in a failed build. Its causes are tested in `crates/scan`.

use crate::{
    project::Project,
    support::{loongsmith, run},
};

#[test]
fn a_failed_build_is_explained_and_so_is_its_log() {
    let project = Project::hello();
    project.write("hello/src/hello.c", "#include <mm_malloc.h>\n");
    project
        .run("build ./hello")
        .exits(1)
        .says("cause [x86-only]: only x86 has the header `mm_malloc.h`, in `hello.c`")
        .says("help: keep it under");
    let log = project.path("work/ports/hello/logs/step-1.log");
    let json = run(loongsmith(["explain", "--format", "json"]).arg(&log)).exits(0).json();
    let finding = &json["findings"][0];
    assert_eq!(
        [&finding["rule"], &finding["severity"], &finding["path"]],
        ["x86-only", "error", log.to_str().unwrap()]
    );
    let line = finding["line"].as_u64().unwrap() as usize;
    assert!(
        project
            .read("work/ports/hello/logs/step-1.log")
            .lines()
            .nth(line - 1)
            .unwrap()
            .contains("mm_malloc.h: No such")
    );
    for packer in
        ["gzip", "python3 -c 'import lzma; open(1, \"wb\").write(lzma.compress(open(0, \"rb\").read()))'"]
    {
        let said = project.sh(&format!("{packer} <work/ports/hello/logs/step-1.log | $LOONGSMITH explain"));
        assert!(said.contains("--> stdin:"), "{said}");
    }

    let cut =
        "(cat work/ports/hello/logs/step-1.log; seq 100000) | gzip | head -c 9000 | $LOONGSMITH explain";
    let said = project.sh(cut);
    assert!(said.contains("error[x86-only]") && said.contains("not checked: what follows line"), "{said}");
    let said = project.sh("seq 100000 | gzip | head -c 9000 | $LOONGSMITH explain || echo status $?");
    assert!(said.ends_with("status 2"), "{said}");

    project.write("hello/src/hello.c", "int main(void) { return }\n");
    assert!(!project.run("build ./hello").exits(1).stderr.contains("cause ["));
    run(loongsmith(["explain"]).arg(&log)).exits(1).says("recognised nothing in");
}

#[test]
fn a_log_that_is_not_there_is_an_error() {
    run(&mut loongsmith(["explain", "absent.log"])).exits(2).says("cannot read `absent.log`");
    run(&mut loongsmith(["explain", "/"])).exits(2).says("cannot read `/`");
    run(&mut loongsmith(["explain", "-"])).exits(2).says("`stdin` is empty");
}
