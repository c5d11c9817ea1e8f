//! `doctor --for openmp-offload` on saved machines.

use serde_json::json;

use crate::{doctor_support::*, project::Project};

const SYSTEM: &str = "m/usr/lib/loongarch64-linux-gnu";

/// A machine with a release for these GPUs, whose `env.sh` has been sourced.
fn stacked(cards: &[Card], gpus: &str) -> Project {
    let project = machine(cards);
    manifest(&project, "m/opt/stack", "openmp-offload", &json!({"gpus": gpus, "cov4-gpus": "gfx803"}));
    library(&project, "m/opt/stack/lib", "1.15.0", 258);
    project.write("m/proc/self/environ", "LD_LIBRARY_PATH=/opt/stack/lib\0");
    project
}

fn examined(project: &Project) -> Report {
    examine(project, "--for openmp-offload --root m")
}

#[test]
fn a_sound_saved_machine_passes_what_can_be_read_and_no_more() {
    let report = examined(&stacked(&[WX3200], "gfx803"));
    let read = ["pci", "kfd", "access", "hsa-library"].map(|name| format!("pass {name}"));
    let run = "queues barrier code-object device-libraries discovery scalar reduction output printf";
    let run: Vec<_> = run.split(' ').map(|name| format!("skipped {name}")).collect();
    assert_eq!(report.statuses(), [&read[..], &run].concat());
    assert_eq!(report.0["status"], "incomplete");
}

#[test]
fn missing_hardware_stops_it_below_the_libraries() {
    examined(&stacked(&[], "gfx803")).stops_at("pci", "no-gpu").says("only other makers");
    // No build is needed to learn that this machine has no such card.
    let project = stacked(&[], "gfx803");
    project.sh("mkdir m/dev/dri");
    examine_with_devices(&project, "--for openmp-offload --workspace w", &[]).stops_at("pci", "no-gpu");

    let project = stacked(&[WX3200], "gfx803");
    project.write(
        "m/loongsmith-machine.json",
        r#"{"devices": {"/dev/kfd": {"mode": "0660", "owner": 0, "group": 992, "group_name": "render"}}}"#,
    );
    examined(&project).stops_at("access", "no-permission").says("usermod -aG render");
    project.sh("rm -r m/sys/devices/virtual");
    examined(&project).stops_at("kfd", "no-kfd");
}

#[test]
fn a_system_library_hides_ours_and_rocr_7_refuses_only_old_doorbells() {
    let hidden = |cards: &[Card], version: &str| {
        let project = stacked(cards, "gfx803 gfx906");
        library(&project, SYSTEM, version, 258);
        examined(&project).has("pass hsa-library");
        project.write("m/proc/self/environ", format!("LD_LIBRARY_PATH={}:/opt/stack/lib", &SYSTEM[1..]));
        examined(&project).says("source /opt/stack/env.sh")
    };
    hidden(&[WX3200], "1.15.0").stops_at("hsa-library", "library-hidden");
    hidden(&[WX3200], "1.18.70200").stops_at("hsa-library", "library-refuses-gpu").says("ROCr 7");
    hidden(&[RADEON_VII], "1.18.70200").stops_at("hsa-library", "library-hidden");
    hidden(&[RADEON_VII, WX3200], "1.18.0").stops_at("hsa-library", "library-refuses-gpu").says("node 2");
}

#[test]
fn a_preloaded_or_an_empty_library_has_its_own_help() {
    let project = stacked(&[WX3200], "gfx803");
    library(&project, SYSTEM, "1.15.0", 258);
    project.write("m/etc/ld.so.preload", format!("{}/libhsa-runtime64.so.1", &SYSTEM[1..]));
    examined(&project).stops_at("hsa-library", "library-hidden").says("take it out of /etc/ld.so.preload");
    project.sh("rm m/etc/ld.so.preload; : >m/opt/stack/lib/libhsa-runtime64.so.1.15.0");
    examined(&project).stops_at("hsa-library", "library-damaged").says("loongsmith verify");
}

#[test]
fn recorded_results_count_only_for_the_release_that_gave_them() {
    let project = stacked(&[WX3200], "gfx803");
    let record = json!({
        "installations": {"openmp-offload": {"release": "/opt/old", "profile": "la664-lasx", "options": {}}},
        "trials": {"openmp-offload/queues": {"name": "queues", "status": "pass", "evidence": [], "findings": []}},
    });
    project.write("m/loongsmith-machine.json", record.to_string());
    let with_release = || examine(&project, "--for openmp-offload --root m --release opt/stack");
    with_release().has("skipped queues").says("for another installation");
    project.write("m/loongsmith-machine.json", record.to_string().replace("/opt/old", "/opt/stack"));
    with_release().has("pass queues");
}

#[test]
fn the_models_files_are_judged_and_every_report_says_that_it_is_a_model() {
    let project = Project::new();
    let with = |more: &str| format!("--for openmp-offload --workspace w --simulate gfx803 {more}");
    examine(&project, &with("")).stops_at("hsa-library", "library-missing").says("build openmp-offload");
    examine(&project, &with("--fault no-access")).stops_at("access", "no-permission");
    let words = "on a model of gfx803 with no-driver";
    doctor(&project, &with("--fault no-driver --capture saved")).exits(1).prints(words);
    let saved = examine(&project, "--for openmp-offload --root saved").stops_at("kfd", "no-kfd");
    assert_eq!(saved.0["simulated"], "gfx803 with no-driver");

    doctor(&project, &with("--root saved")).exits(2).reports("neither `--root` nor `--release`");
    doctor(&project, "--simulate gfx803").exits(2).reports("give `--for PORT`");
    doctor(&project, "--for openmp-offload --on ssh:board").exits(2).reports("run it there");
}

#[test]
fn a_mix_of_gpus_needs_a_build_for_all() {
    let cards = [WX3200, RADEON_VII];
    examined(&stacked(&cards, "gfx803")).stops_at("kfd", "gpu-not-built-for").says("gpus=gfx803,gfx906");
    examined(&stacked(&[HAWAII], "gfx803")).says("cannot be built for gfx701");
    examined(&stacked(&cards, "gfx803 gfx906"))
        .has("pass hsa-library")
        .says("gfx906 (vega20), doorbell type 2");
}
