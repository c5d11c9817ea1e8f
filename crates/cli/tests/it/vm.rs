//! Debian's kernel under QEMU's system mode. Each run is a boot, so each tries several things.

use loongsmith_testkit::Lab;

use crate::{
    machines::*,
    support::{Ran, run},
};

/// Runs a shell command as the guest's root.
fn as_root(lab: &Lab, text: &str, patience: &str) -> Ran {
    let mut command = run_in(lab, "--on vm -- sh -c");
    run(&mut unshared(&["--map-root-user"], command.arg(text).env("LOONGSMITH_PATIENCE", patience)))
}

#[test]
fn arguments_input_output_and_files_arrive_unchanged() {
    let lab = lab();
    run(&mut run_in(&lab, "--on vm -- no-such-program")).exits(OWN_ERROR).says("no program called");
    assert_all_arrives(&lab, &mut unprivileged(&run_in(&lab, "--on vm -q --")));
}

#[test]
fn its_pages_are_16_kib() {
    let lab = lab();
    run(&mut run_in(&lab, "--on vm --page-size 4k -- ./a.out pages"))
        .exits(OWN_ERROR)
        .says("has 16 KiB pages");
    run(&mut run_in(&lab, "--on vm -- ./a.out pages")).exits(3);
}

#[test]
fn the_cpu_is_the_profiles() {
    let lab = lab();
    script(&lab, "try", "for feature in lsx lasx lamcas; do ./a.out $feature; echo $?; done");
    let statuses =
        |profile| run(&mut run_in(&lab, &format!("--on vm --profile {profile} -- ./try"))).exits(0);
    assert_eq!(statuses("la464-lsx").says("the vm runs scq").stdout, "0\n132\n132\n");
    assert_eq!(statuses("la664-lasx").stdout, "0\n0\n0\n");
}

#[test]
fn checks_get_their_files_and_packages_and_cannot_change_the_outputs() {
    let checks = TWO_CHECKS.replace("min-passed", "packages = ['make']\nmin-passed").replace(
        "echo \"pass",
        "make --version | grep loongarch64\nif touch \"$PREFIX/bin/probe\"; then exit 1; fi\necho \"pass",
    );
    assert_one_of_two_checks_passes(run(&mut test_port(&lab(), "vm", &checks)));
}

#[test]
fn a_panic_is_an_error() {
    as_root(&lab(), "echo c >/proc/sysrq-trigger", "120").exits(OWN_ERROR).says("the vm's kernel panicked");
}

#[test]
fn a_hang_of_the_program_is_an_error() {
    run(&mut run_in(&lab(), "--on vm --timeout 1 -- ./a.out hang")).exits(OWN_ERROR).says("within 1 s");
}

#[test]
fn a_hang_of_the_kernel_is_an_error() {
    // Told not to restart, the kernel spins for ever.
    as_root(&lab(), "echo 0 >/proc/sys/kernel/panic; echo c >/proc/sysrq-trigger", "10")
        .exits(OWN_ERROR)
        .says("the vm hangs");
}
