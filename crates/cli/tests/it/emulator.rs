//! What the emulator enforces: features, pages and worlds. `emulator_count.rs` has its counting.

use std::{fs, path::Path};

use loongsmith_target::{Feature, Features, Model, PROFILES};
use loongsmith_testkit::Lab;
use serde_json::json;

use crate::{
    machines::{OWN_ERROR, SIGILL, lab, run_in, script, test_port},
    support::run,
};

const SIGBUS: i32 = 135;
const SIGSEGV: i32 = 139;

/// `$t2` is aligned to 16 bytes.
const INSTRUCTIONS: [(Feature, &str); 12] = [
    (Feature::Lsx, "vadd.w $vr0, $vr0, $vr0"),
    (Feature::Lasx, "xvadd.w $xr0, $xr0, $xr0"),
    (Feature::Frecipe, "frsqrte.d $f0, $f0"),
    (Feature::LamBh, "amadd_db.h $t0, $t1, $t2"),
    (Feature::Lamcas, "amcas_db.d $t0, $t1, $t2"),
    (Feature::Lamcas, "amcas.b $t0, $t1, $t2"),
    (Feature::LlacqScrel, "llacq.d $t0, $t2"),
    (Feature::LlacqScrel, "screl.w $t0, $t2"),
    (Feature::Scq, "sc.q $t0, $t1, $t2"),
    (Feature::Ual, "ld.d $t0, $t2, 4"),
    (Feature::Ual, "st.h $t0, $t2, 1"),
    (Feature::Ual, "fld.s $f0, $t2, 2"),
];

/// The programs have no C library, since Debian's does not run under `generic`.
fn lab_with_instructions() -> Lab {
    let lab = Lab::new(&[]);
    for (index, (_, instruction)) in INSTRUCTIONS.iter().enumerate() {
        let exit = "li.w $a7, 93; li.w $a0, 0; syscall 0";
        lab.write(
            &format!("{index}.s"),
            format!(".globl _start\n_start: move $t2, $sp; {instruction}; {exit}\n"),
        );
    }
    lab.sh("for source in *.s; do loongarch64-linux-gnu-gcc -nostdlib -static $source -o ${source%.s}; done");
    script(&lab, "all", &format!("for n in $(seq 0 {}); do ./$n; echo $?; done", INSTRUCTIONS.len() - 1));
    lab
}

fn statuses(features: Features) -> String {
    let status = |feature| match feature {
        _ if features.has(feature) => 0,
        Feature::Ual => SIGBUS,
        _ => SIGILL,
    };
    INSTRUCTIONS.map(|(feature, _)| format!("{}\n", status(feature))).concat()
}

#[test]
fn each_feature_runs_where_the_target_has_it_and_traps_elsewhere() {
    let lab = lab_with_instructions();
    let profiles = PROFILES.iter().map(|profile| (format!("--profile={}", profile.name), profile.features));
    let models =
        ["3A5000", "2K3000"].map(|name| (format!("--cpu={name}"), Model::named(name).unwrap().features));
    for (target, features) in profiles.chain(models) {
        // The user's own variable must not widen the CPU.
        let ran = run(run_in(&lab, &format!("{target} -- ./all")).env("QEMU_CPU", "max")).exits(0);
        assert_eq!(ran.stdout, statuses(features), "{target}");
        assert!(!ran.stderr.contains("note: the emulator"), "{target}: {}", ran.stderr);
    }
}

#[test]
fn debians_qemu_says_what_it_lets_through_and_refuses_what_it_cannot_do() {
    let lab = lab_with_instructions();
    let debians = |words: &str| {
        run(run_in(&lab, words).env("LOONGSMITH_QEMU", lab.root().join("usr/bin/qemu-loongarch64")))
    };
    let ran = debians("--profile=generic -- ./all")
        .says("the emulator runs scq, which generic lacks")
        .says("the emulator allows unaligned access")
        .says("the emulator has 4 KiB pages");
    assert_eq!(ran.stdout, statuses(Features::of(&[Feature::Scq, Feature::Ual])));
    assert!(!debians("--page-size 4k -- ./0").exits(0).stderr.contains("KiB pages"));
    debians("--page-size 16k -- ./0").exits(OWN_ERROR).says("has 4 KiB pages, not 16 KiB");
    debians("--world old -- ./0").exits(OWN_ERROR).says("lacks the old world's kernel interface");
    debians("--count counts.json -- ./0").exits(OWN_ERROR).says("cannot count instructions");

    // An option that is accepted and ignored, as `-p` is by QEMU 9.
    script(
        &lab,
        "deaf",
        r#"for word; do shift; case $word in -p | 16384) ;; *) set -- "$@" "$word" ;; esac; done
                            exec qemu-loongarch64 "$@""#,
    );
    run(run_in(&lab, "-- ./0").env("LOONGSMITH_QEMU", lab.path("deaf"))).exits(0).says("has 4 KiB pages");
}

#[test]
fn the_page_size_reaches_children_and_is_part_of_a_result() {
    let lab = lab();
    for (option, status) in [("-q", 3), ("--page-size=4k", 0), ("--page-size=64k", 3)] {
        for binfmt in ["on", "off"] {
            let mut command = run_in(&lab, &format!("{option} -- ./a.out start-bare ./a.out pages"));
            run(command.env("LOONGSMITH_BINFMT", binfmt).env("QEMU_PAGESIZE", "4096")).exits(status);
        }
    }
    run(&mut run_in(&lab, "--page-size=8k -- ./a.out pages")).exits(OWN_ERROR).says("4k, 16k or 64k");

    let check = "[[check]]\nname = 'pages'\nrun = '\"$RUNNER\" \"$PREFIX/bin/probe\" pages'";
    for (options, status, size) in [("--format=json", 1, 16384), ("--format=json --page-size=4k", 0, 4096)] {
        let document = run(test_port(&lab, "emulator", check).args(options.split(' '))).exits(status).json();
        let result = &document["results"][0]["checks"][0];
        assert_eq!([&result["setting"]["page_size"], &result["machine"]["page_size"]], [&json!(size); 2]);
    }
}

#[test]
fn programs_about_pages_signals_and_threads_behave_as_on_a_real_kernel() {
    let lab = Lab::new(&[]);
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../ports/qemu/checks/linux");
    for source in fs::read_dir(sources).unwrap().map(Result::unwrap) {
        fs::copy(source.path(), lab.dir().join(source.file_name())).unwrap();
    }
    lab.sh("for source in *.c; do loongarch64-linux-gnu-gcc -O1 -fexceptions $source -o ${source%.c}; done");
    script(
        &lab,
        "all",
        r#"export LC_ALL=C; for source in *.c; do "./${source%.c}"; echo "$source: $?"; done"#,
    );
    let [emulator, vm] =
        ["emulator", "vm"].map(|on| run(&mut run_in(&lab, &format!("--on {on} -- ./all"))).exits(0).stdout);
    assert_eq!(emulator, vm);
    let (passed, others): (Vec<_>, Vec<_>) = vm.lines().partition(|line| line.ends_with(".c: 0"));
    assert_eq!(others, ["16384"]);
    assert!(passed.len() >= 15, "{vm}");
}

#[test]
fn a_go_program_dies_at_start_in_the_old_world() {
    let lab = Lab::new(&["golang-go"]);
    lab.write("main.go", "package main\nfunc main() { println(\"hello\") }\n");
    lab.sh("GOCACHE=$PWD/cache GOARCH=loong64 go build main.go");
    run(&mut run_in(&lab, "-- ./main")).exits(0).says("hello");
    let old = run(&mut run_in(&lab, "--world old -- ./main")).exits(SIGSEGV);
    assert!(!old.says("has not been compared with a real system").stderr.contains("hello"));
    run(&mut run_in(&lab, "--world old --on vm -- ./main"))
        .exits(OWN_ERROR)
        .says("cannot run old-world programs");
}
