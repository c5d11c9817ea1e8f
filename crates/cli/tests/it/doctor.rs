//! `doctor`: the host's stages, the hardware's, probes, and saved machines.

use std::{fs, os::unix::fs::MetadataExt, path::Path, time::Duration};

use serde_json::json;

use crate::{
    doctor_support::*,
    project::{BUILD_HELLO, LOCAL_SOURCE, Project},
    support::{loongsmith, run},
};

const GPU_PORT: &str = "[options.gpus]\ndefault = 'gfx803'\n[doctor]\nhardware = 'amdgpu'\ngpus-option = 'gpus'\n\
                        [[doctor.rung]]\nname = 'hsa'\nlibrary = 'libhsa-runtime64.so'\n";
const ON_TREE: &str = "--for ./gpu --root m";

/// A machine, and a port for it whose release is on the library path.
fn equipped(cards: &[Card]) -> Project {
    let project = machine(cards);
    project.port("gpu", GPU_PORT);
    manifest(&project, "m/opt/stack", "gpu", &json!({"gpus": "gfx803"}));
    library(&project, "m/opt/stack/lib", "1.15.0", 258);
    project.write("m/proc/self/environ", "HOME=/home/me\0LD_LIBRARY_PATH=/opt/stack/lib\0");
    project
}

#[test]
fn this_host_passes_and_a_broken_part_is_named() {
    loongsmith_testkit::Lab::new(&[]);
    let project = Project::new();
    let whole = examine(&project, "--capture");
    let names = ["cpu", "world", "page-size", "namespaces", "toolchain", "emulator"];
    assert_eq!(whole.statuses(), names.map(|name| format!("pass {name}")));
    assert_eq!(
        examine(&project, "--root loongsmith-capture").says("as recorded").statuses(),
        whole.statuses()
    );
    doctor(&project, "--capture").exits(2).reports("not an empty directory");

    // Debian's C library needs LSX.
    for target in ["--profile generic", "--world old"] {
        doctor(&project, target).exits(3).prints("`doctor --system NAME` builds a C library");
    }
    examine(&project, "--toolchain ./none").stops_at("toolchain", "no-toolchain").says("--toolchain");
    project.sh("printf '#!/bin/sh\\necho too old >&2; exit 1\\n' >x-gcc; chmod +x x-gcc; mkdir empty");
    examine(&project, "--toolchain ./x-gcc").stops_at("toolchain", "toolchain-broken").says("too old");
    let with = |name: &str, value: &Path| run(loongsmith(["doctor", "--format", "json"]).env(name, value));
    Report::from(with("PATH", &project.path("empty")))
        .stops_at("namespaces", "no-namespaces")
        .says("bubblewrap");

    let fresh = Report::from(with("LOONGSMITH_HOME", &project.path("cache"))).has("skipped toolchain");
    assert_eq!((&fresh.0["status"], project.path("cache").exists()), (&json!("incomplete"), false));
    with("LOONGSMITH_HOME", &project.path("cache")).exits(3);
}

#[test]
fn a_saved_host_is_judged_by_its_own_files() {
    let project = machine(&[]);
    project.write("m/loongsmith-machine.json", r#"{"page_size": 65536}"#);
    doctor(&project, "--root m")
        .exits(3)
        .prints("--page-size 64k")
        .prints("incomplete: 3 stages passed, 3 not checked");
    project.write("m/proc/sys/user/max_user_namespaces", "0\n");
    examine(&project, "--root m").stops_at("namespaces", "no-namespaces");
    project.write("m/loongsmith-machine.json", r#"{"page_size": 8192}"#);
    examine(&project, "--root m").stops_at("page-size", "page-size");
    project.sh("mv m/lib64/ld-linux* m/lib64/ld.so.1");
    examine(&project, "--root m").stops_at("world", "wrong-world").says("--world old");
    project.replace("m/proc/cpuinfo", " lasx", "");
    examine(&project, "--root m --profile la664-lasx").stops_at("cpu", "cpu-below-profile").says("la64v1.1");
}

#[test]
fn each_reason_for_a_missing_node_has_its_help() {
    let project = equipped(&[WX3200]);
    assert_eq!(examine(&project, ON_TREE).says("gfx803 (polaris12), doorbell type 1").0["status"], "pass");
    project.sh(&format!("rm m/{NODES}/1/properties"));
    examine(&project, ON_TREE).stops_at("kfd", "kfd-node-closed").says("container");
    project.sh(&format!("rm -r m/{NODES}/1"));
    examine(&project, ON_TREE).stops_at("kfd", "gpu-not-in-kfd").says("PCIe atomics");
    project.sh("rm -r m/sys/devices/virtual");
    examine(&project, ON_TREE).stops_at("kfd", "no-kfd").says("CONFIG_HSA_AMD");
    project.sh("ln -sfn ../../../bus/pci/drivers/vfio-pci m/sys/devices/pci0000:00/0000:03:00.0/driver");
    examine(&project, ON_TREE).stops_at("kfd", "no-kfd").says("instead of vfio-pci");
    project.write("m/proc/sys/kernel/osrelease", "6.9.12\n");
    examine(&project, ON_TREE).stops_at("kfd", "no-kfd").says("Linux 6.17 or later");
}

#[test]
fn hidden_gpus_count_as_rocr_counts_them() {
    let project = equipped(&[RADEON_VII, WX3200]);
    let with = |filter: &str| {
        project.write(
            "m/proc/self/environ",
            format!("LD_LIBRARY_PATH=/opt/stack/lib\nROCR_VISIBLE_DEVICES={filter}\n"),
        );
        examine(&project, ON_TREE)
    };
    for filter in ["1", " 1 ,9,0", "gpu-abcd0002"] {
        assert_eq!(with(filter).0["status"], "pass", "{filter}");
    }
    with("1,0").stops_at("kfd", "gpu-not-built-for").says("ROCR_VISIBLE_DEVICES=1`");
    for filter in ["", "2,1", "GPU-abcd"] {
        with(filter).stops_at("kfd", "gpus-hidden");
    }
    // One that KFD left out does not stop the other.
    project.sh(&format!("rm -r m/{NODES}/1"));
    with("0").has("pass hsa").says("gpu-not-in-kfd");
}

#[test]
fn modes_and_groups_decide_access_on_a_saved_machine() {
    let project = equipped(&[WX3200]);
    let node = "m/dev/dri/renderD128";
    project.sh(&format!("chmod 660 {node}; [ $(id -u) != 0 ] || chgrp 992 {node}"));
    let group = fs::metadata(project.path(node)).unwrap().gid();
    project.write("m/etc/passwd", "me:x:61000:61000::/home/me:/bin/sh\n");
    project.write("m/etc/group", format!("render:x:{group}:other\n"));
    examine(&project, ON_TREE)
        .stops_at("access", "no-permission")
        .says("renderD128")
        .says("usermod -aG render");
    project.replace("m/etc/group", "other", "other,me");
    examine(&project, ON_TREE).stops_at("access", "no-permission").says("you joined the group render");
    project.replace("m/proc/self/status", "Groups:\t", &format!("Groups:\t44 {group}"));
    examine(&project, ON_TREE).has("pass access");
    project.sh("rm m/proc/self/status");
    assert_eq!(examine(&project, ON_TREE).has("skipped access").has("pass hsa").0["status"], "incomplete");
    project.sh("rm m/dev/kfd");
    examine(&project, ON_TREE).has("fail access").says("no-device-file");
}

#[test]
fn the_loader_is_followed_through_its_preloads_path_and_cache() {
    let project = equipped(&[WX3200]);
    library(&project, "m/opt/x86/lib", "1.18.0", 62);
    library(&project, "m/opt/rocm/lib", "1.14.0", 258);
    let with = |variables: &str| {
        project.write("m/proc/self/environ", variables);
        examine(&project, &format!("{ON_TREE} --release /opt/stack"))
    };
    with("LD_LIBRARY_PATH=/nowhere:/opt/x86/lib:/opt/rocm/../stack/lib").has("pass hsa");
    with("LD_LIBRARY_PATH=:/opt/stack/lib\0PWD=/opt/rocm/lib").stops_at("hsa", "library-hidden");
    with("LD_LIBRARY_PATH=/opt/stack/lib\0LD_PRELOAD=/opt/rocm/lib/libhsa-runtime64.so.1")
        .stops_at("hsa", "library-hidden")
        .says("through LD_PRELOAD");
    with("").stops_at("hsa", "library-missing").says("LD_LIBRARY_PATH is not set");
    project.write("m/etc/ld.so.conf.d/rocm.conf", "/opt/rocm/lib # ROCm\r\n");
    with("").stops_at("hsa", "library-hidden").says("through /etc/ld.so.conf");
}

#[test]
fn a_live_machine_is_opened_for_real_and_its_capture_says_the_same() {
    let project = equipped(&[WX3200]);
    // This machine's loader finds its C library through the cache.
    project.port("libc", &GPU_PORT.replace("libhsa-runtime64.so", "libc.so.6"));
    manifest(&project, "release", "libc", &json!({"gpus": "gfx803"}));
    let secret = [("TOKEN", "hunter2")];
    let live = examine_with_devices(&project, "--for ./libc --release release --capture one", &secret);
    let live = live.stops_at("hsa", "library-hidden").says("through /etc/ld.so.cache");
    assert_eq!(examine(&project, "--for ./libc --root one").0["rungs"], live.0["rungs"]);

    examine_with_devices(&project, "--for ./libc --workspace w", &[]).has("skipped hsa").says("cannot reach");

    project.sh("chmod 0 m/dev/kfd");
    let live = examine_with_devices(&project, "--for ./libc --release release --capture two", &secret);
    let live = live.stops_at("access", "no-permission").says("Permission denied");
    project.sh("tar -cf sent.tar two; rm -r two; tar -xf sent.tar");
    assert_eq!(examine(&project, "--for ./libc --root two").0["rungs"], live.0["rungs"]);
    // It has what lies above the failure too, and nothing private or large, and no link that leads out.
    assert!(project.sh("find two -name libc.so.6 -size -2").contains("libc"));
    assert_eq!(project.sh("grep -rl hunter2 two || :; find two -name passwd -o -lname '/*'"), "");
}

#[test]
fn a_damaged_saved_machine_is_an_error_that_names_the_file() {
    let properties = format!("m/{NODES}/1/properties");
    let vendor = "m/sys/devices/pci0000:00/0000:03:00.0/vendor";
    for (script, words) in [
        ("rm -r m/sys m/proc".to_owned(), "is not a saved machine"),
        ("rm -r m/sys/bus".to_owned(), "devices` was not saved"),
        ("rm -r m".to_owned(), "`--root`"),
        (format!("echo Radeon >{vendor}"), "vendor` is not a hexadecimal number"),
        (format!("rm {vendor}; ln -s vendor {vendor}"), "vendor` is missing"),
        (format!("rm {vendor}; ln -s /etc/passwd {vendor}"), "vendor` is missing"),
        (format!("rm {vendor}; mkfifo {vendor}"), "vendor` is not a file"),
        (format!("truncate -s 1G {vendor}"), "larger than the limit"),
        (format!(": >{properties}"), "describes neither a CPU nor a GPU"),
        (format!("sed -i /capability/d {properties}"), "has no `capability`"),
        (format!("sed -i s/80003/8e3/ {properties}"), "`gfx_target_version` that is not a number"),
        ("echo '{' >m/loongsmith-machine.json".to_owned(), "loongsmith-machine.json` is damaged"),
        (r#"echo '{"format": 2, "devices": 1}' >m/loongsmith-machine.json"#.to_owned(), "upgrade loongsmith"),
        (r#"echo '{"format": 2}' >m/opt/stack/loongsmith-release.json"#.to_owned(), "upgrade loongsmith"),
        ("echo '[]' >m/opt/stack/loongsmith-release.json".to_owned(), "get the release again"),
    ] {
        let project = equipped(&[WX3200]);
        project.sh(&script);
        doctor(&project, ON_TREE).exits(2).reports(words);
    }
    let project = equipped(&[WX3200]);
    project.write(vendor, "\u{feff}0X1002\r\n");
    project.write(&properties, project.read(&properties).replace('\n', "\r\n"));
    project.write(&properties.replace("properties", "name"), "北极星\x1b[2J");
    project.write("m/sys/bus/pci/devices/.DS_Store", "");
    doctor(&project, ON_TREE).exits(0).prints("gfx803 (北极星\\u{1b}[2J)");
}

#[test]
fn a_mistake_in_a_table_is_refused_with_its_help() {
    let project = machine(&[]);
    let stage = "[[doctor.rung]]\nname = 'a'\n";
    for (body, words) in [
        (String::new(), "has no stages for `doctor`"),
        (format!("{stage}run = 'true'\nexpcet = ['x']"), "port.toml:8:1: unknown key `expcet`"),
        (format!("{stage}library = 'x.so'\nfrom = 'other'"), "dependency `other`"),
    ] {
        project.port("bad", &body);
        doctor(&project, "--for ./bad --root m").exits(2).reports(words);
    }
}

const PROBED: &str = r#"
[doctor]
variables = ["FAULT"]
[[doctor.rung]]
name = "answers"
setup = '[ "${FAULT-}" != typo ] || echo oops >>"$FINDINGS"; $CC "$PORT_DIR/doctor/probe.c" -D"${FAULT:-NONE}" -o probe'
run = '"$RUNNER" ./probe'
timeout = 20
expect = ["answer=42"]
cause = "the probe gives no answer"
cure = "look in ${PREFIX}"
[[doctor.rung]]
name = "known-fault"
run = '"$RUNNER" "$PREFIX/bin/hello"; exit 3'
cause = "as is known"
warn-only = true
[[doctor.rung]]
name = "top"
run = 'if [ "${FAULT-}" = SKIP ]; then echo "skip no reason to"; else echo "note on $MACHINE"; fi >>"$FINDINGS"'
"#;
const PROBE: &str = r#"#include <stdio.h>
int main(void) {
#if defined CRASH
  return *(volatile int *)0;
#elif defined BROKEN
#error no such header
#elif defined WRONG
  puts("answer=421");
#else
  puts("answer=42");
#endif
}
"#;

#[test]
fn probes_are_compiled_in_the_sandbox_and_run_on_the_emulator() {
    let project = Project::hello();
    project.port("hello", &[LOCAL_SOURCE, BUILD_HELLO, PROBED].concat());
    project.write("hello/doctor/probe.c", "not yet");
    let with = |fault: &str| {
        Report::from(run(project.command("doctor --for ./hello --format json").env("FAULT", fault)))
    };
    with("").stops_at("answers", "not-built");
    project.run("build ./hello").exits(0);
    // A probe is no part of the build.
    project.write("hello/doctor/probe.c", PROBE);

    let whole = with("").says("on emulator").says("as is known").says("status 3");
    assert_eq!(whole.statuses(), ["pass answers", "pass known-fault", "pass top"]);
    assert_eq!(whole.0["rungs"][1]["findings"][0]["severity"], "warning");
    assert_eq!(whole.0["machine"]["name"], "emulator");
    with("WRONG").stops_at("answers", "answers").says("did not print `answer=42`").says("ports/hello/prefix");
    with("CRASH").stops_at("answers", "answers").says("SIGSEGV");
    with("BROKEN").stops_at("answers", "probe-not-built").says("no such header");
    with("typo").stops_at("answers", "probe-unreadable");
    assert_eq!(with("SKIP").has("skipped top").0["status"], "incomplete");
}

#[test]
fn a_releases_probes_run_here_and_leave_nothing_behind() {
    let project = Project::new();
    let table = r#"
[options.size]
default = "1"
[[doctor.rung]]
name = "options"
run = 'echo "note $OPT_SIZE $PROFILE $(cat "$PREFIX/said")" >>"$FINDINGS"'
[[doctor.rung]]
name = "hangs"
run = 'echo "note began" >>"$FINDINGS"; sleep 600 & echo $! >"$PREFIX/pid"; wait'
timeout = 2
"#;
    project.port("slow", table);
    project.write("release/said", "from the release");
    manifest(&project, "release", "slow", &json!({"size": "7"}));
    let live = examine(&project, "--for ./slow --release release --capture saved").stops_at("hangs", "hangs");
    live.says("7 la664-lasx from the release").says("began").says("did not end within 2 s");
    let status = format!("/proc/{}/status", project.read("release/pid").trim());
    let is_gone = |_| {
        std::thread::sleep(Duration::from_millis(20));
        fs::read_to_string(&status).map_or(true, |status| status.contains("zombie"))
    };
    assert!((0..500).any(is_gone));

    examine(&project, "--for ./slow --root saved").stops_at("hangs", "hangs").says("as recorded");
    doctor(&project, "--for ./slow --release slow").exits(2).reports("is not a release of slow");
    project.write("bare/proc/version", "");
    doctor(&project, "--for ./slow --root bare").exits(2).prints("0 stages passed, 2 not checked");
}
