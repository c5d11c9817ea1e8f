//! `--simulate`, with a program that talks to the driver itself.

use crate::project::{LOCAL_SOURCE, Project};

const PORT: &str = r#"
[[step]]
driver = 'script'
run = 'mkdir -p $PREFIX/bin; $CC client.c -o $PREFIX/bin/client'
[[output]]
path = 'bin'
[[check]]
name = 'card'
simulate = true
run = 'test $SIMULATED = gfx803; $RUNNER $PREFIX/bin/client 2>&1 | grep -x "card 6981 counted 30000"'
[[check]]
name = 'no-card'
simulate = false
run = '$RUNNER $PREFIX/bin/client | grep topology'
"#;

fn project() -> Project {
    let project = Project::new();
    project.write("p/src/client.c", include_str!("gpu_model.c"));
    project.port("p", &[LOCAL_SOURCE, PORT].concat());
    project
}

#[test]
fn a_program_finds_the_card_and_each_fault_or_mistake_shows() {
    let project = project();
    let run = |flags: &str, words: &str| {
        project.run(
            format!("run --with ./p --simulate GFX803 {flags} -- client {words}").replace("  ", " ").trim(),
        )
    };
    run("", "").exits(0).says("card 6981 counted 30000").says("the GPU is a software model (gfx803)");
    run("--quiet", "none 512").exits(0).says("the GPU is a model of gfx803");
    run("--fault small-queues --page-size 4k", "").exits(0).says("gfx803 with small-queues");
    for (fault, words, said) in [
        ("no-card", "", "topology: No such file"),
        ("no-driver", "", "topology: No such file"),
        ("No-Access", "", "/dev/kfd: Permission denied"),
        ("no-vm", "", "ACQUIRE_VM: Invalid argument"),
        ("no-queues", "", "CREATE_QUEUE: Invalid argument"),
        ("small-queues", "none 128", "CREATE_QUEUE: Invalid argument"),
        ("dead-doorbell", "hang", "packet 0 did not end"),
        ("hung-kernels", "hang", "packet 1 did not end"),
    ] {
        run(&format!("--fault {fault}"), words).exits(1).says(said);
    }
    run("", "call").exits(134).says("gfx803 model: error: the model has no KFD call 0x1f");
    run("", "address")
        .exits(134)
        .says("`flat_atomic_add v[0:1], v2`: lane 0 writes 0x5000, which is not mapped");
    // A ring of less than a page is followed by padding, where its second mapping should be.
    run("", "none 32").exits(134).says("for packet 32 of a queue the card finds 0x00000000");

    let with_steps = |steps: &str| {
        let mut command = project.command("run --with ./p --simulate gfx803 -- client loop");
        let output = command.env("LOONGSMITH_GPU_STEPS", steps).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    assert!(
        matches!(with_steps("1000"), (Some(134), said) if said.contains("no wave has ended in 1000 instructions"))
    );
    assert!(
        matches!(with_steps("many"), (Some(125), said) if said.contains("`LOONGSMITH_GPU_STEPS` is `many`"))
    );
    run("--on ssh:board", "").exits(125).says("does not work over ssh");
    project.run("test ./p --simulate gfx906").exits(2).says("the choices are: gfx803");
    project.run("test ./p --fault no-card").exits(2).says("--simulate");
}

#[test]
fn results_and_releases_say_that_the_gpu_was_a_model() {
    let project = project();
    project.run("test ./p --check card").exits(2).says("runs only with a simulated device");
    project.run("release ./p --out plain").exits(0).says("not checked: card of p");
    assert!(!project.read("plain/loongsmith-release.json").contains("simulated"));

    let tested = project.run("test ./p --simulate gfx803 --junit junit.xml");
    tested
        .exits(0)
        .says("on emulator and a model of gfx803: 1 passed, 0 failed")
        .says("not checked: no-card");
    assert!(project.read("junit.xml").contains(r#"name="no-card"><skipped"#));
    let plain = project.run("test ./p --format json").exits(0).json();
    assert_eq!(plain["results"][0]["not_checked"][0]["name"], "card");
    assert!(project.read("junit.xml").contains(r#"name="simulated" value="gfx803""#));
    project.run("test ./p --simulate gfx803 --format json").exits(0).says(r#""simulated": "gfx803""#);
    // A failure that was asked for neither stops a release nor goes into one.
    project.run("test ./p --simulate gfx803 --fault no-vm").exits(1);
    project.run("release ./p --out out --simulate gfx803 --fault no-vm").exits(2).says("leave `--fault` out");
    project.run("release ./p --out out").exits(0).says("passed only on a GPU model: card of p");
    let manifest = project.read("out/loongsmith-release.json");
    assert!(manifest.contains(r#""simulated": "gfx803""#) && !manifest.contains("no-vm"));
    project.run("verify out").exits(0).says("only on a GPU model: card");
}
