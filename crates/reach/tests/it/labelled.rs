//! Small programs, labelled by running them on an emulated CPU that has LSX and nothing more.

use std::fmt::Write;

use loongsmith_reach::{Elf, Verdict, examine};
use loongsmith_target::{Feature, Features};
use loongsmith_testkit::Lab;

/// Each is also judged without its symbols.
const BUILDS: [&str; 5] = ["-O0", "-O1 -no-pie", "-O2", "-O3 -static", "-Os -static-pie -mcmodel=medium"];
const SIGILL: &str = "132";

/// Prints the file's name, the statuses on the small CPU, and the status on one that has everything.
const BUILD_AND_RUN: &str = r#"
source=$1 name=$2 file=$2.$3
shift 3
case $source in *.cc) compiler=g++ ;; *) compiler=gcc ;; esac
loongarch64-linux-gnu-$compiler -w -march=la64v1.0 "$@" -D"$name" "$source" -o "$file" || exit 255
loongarch64-linux-gnu-strip "$file" -o "$file.stripped" || exit 255
program=$file
case " $* " in *" -shared "*) program=$file.run; loongarch64-linux-gnu-$compiler "./$file" -o "$program" || exit 255 ;; esac
ulimit -c 0
run() { cpu=$1; shift; timeout 60 qemu-loongarch64 -cpu "$cpu" "./$program" "$@" >/dev/null 2>&1; echo $?; }
echo "$file" $(run max 1 1) $(run la464,lasx=off) $(run la464,lasx=off 1) $(run la464,lasx=off 1 1)
"#;

#[derive(Default)]
struct Tally {
    programs: usize,
    files: usize,
    trapping: usize,
    /// The files that fit, and were judged again with their checks broken.
    broken: usize,
    unproven: Vec<String>,
}

/// Makes each `andi` with HWCAP's bit for LASX one with the bit for LSX.
fn with_wrong_bit(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut broken = bytes.to_vec();
    let words = broken.as_chunks_mut::<4>().0.iter_mut();
    for word in words.filter(|it| u32::from_le_bytes(**it) & !0x3ff == 0x0340_8000) {
        *word = (u32::from_le_bytes(*word) ^ 0x30 << 10).to_le_bytes();
    }
    (broken != bytes).then_some(broken)
}

/// Fails on any verdict that the emulator contradicts.
fn judge_all(sources: &[(&str, &str)], builds: &[&str]) -> Tally {
    let lab = Lab::new(&[]);
    lab.write("common.h", include_str!("programs/common.h"));
    lab.write("build.sh", BUILD_AND_RUN);
    lab.write("padding.s", ".text\n.rept 16384\nxor $a0, $a0, $a1\n.endr\nret\n.section .note.GNU-stack\n");
    let (mut tally, mut jobs) = (Tally::default(), String::new());
    for (source, text) in sources {
        lab.write(source, text);
        for name in text.lines().filter_map(|line| line.strip_prefix("#ifdef ")) {
            tally.programs += 1;
            builds
                .iter()
                .enumerate()
                .for_each(|(index, flags)| writeln!(jobs, "{source} {name} {index} {flags}").unwrap());
        }
    }
    lab.write("jobs", &jobs);
    let runs = lab.sh("xargs -P \"$(nproc)\" -L1 sh build.sh <jobs");
    assert_eq!(runs.lines().count(), jobs.lines().count());
    let mut wrong = Vec::new();
    for line in runs.lines() {
        let [name, with_everything, statuses @ ..] = &line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        assert!(
            *with_everything == "0" && statuses.iter().all(|it| ["0", SIGILL].contains(it)),
            "broken program: {line}"
        );
        let traps = statuses.contains(&SIGILL);
        for file in [(*name).to_owned(), format!("{name}.stripped")] {
            let bytes = std::fs::read(lab.path(&file)).unwrap();
            let available = Features::from(Feature::Lsx);
            let judgements = examine(&Elf::parse(&bytes).unwrap()).unwrap().judge(available).unwrap();
            let worst = judgements
                .iter()
                .max_by_key(|it| it.reachability.verdict())
                .unwrap_or_else(|| panic!("{file} has nothing to judge"));
            let outcome = worst.reachability.verdict();
            assert_eq!(
                examine(&Elf::parse(&bytes).unwrap()).unwrap().verdict(available).unwrap() == Verdict::Fits,
                outcome == Verdict::Fits,
                "{file}"
            );
            if outcome == Verdict::Fits
                && let Some(broken) = with_wrong_bit(&bytes)
            {
                let verdict = examine(&Elf::parse(&broken).unwrap()).unwrap().verdict(available).unwrap();
                tally.broken += 1;
                if verdict == Verdict::Fits {
                    lab.write(&format!("{file}.broken"), broken);
                }
            }
            tally.files += 1;
            tally.trapping += usize::from(traps);
            match (outcome, traps) {
                (Verdict::Fits, true) | (Verdict::Fails, false) => {
                    wrong.push(format!("{file}: {:?}", worst.reachability))
                }
                (Verdict::Unproven, _) => tally.unproven.push(format!("{file}: {:?}", worst.reachability)),
                _ => {}
            }
        }
    }
    // One that still fits must have had some other check.
    let traps = "for file in *.broken; do [ -e $file ] || break; chmod +x $file; ulimit -c 0
        qemu-loongarch64 -cpu la464,lasx=off ./$file >/dev/null 2>&1 || echo $file; done";
    wrong.extend(lab.sh(traps).lines().map(|file| format!("{file} fits")));
    tally.unproven.sort();
    let Tally { programs, files, trapping, broken, unproven } = &tally;
    println!(
        "{}\n{programs} programs, {files} files, {trapping} trap, {broken} broken, {} unproven",
        unproven.join("\n"),
        unproven.len()
    );
    assert!(wrong.is_empty(), "the emulator contradicts:\n{}", wrong.join("\n"));
    tally
}

#[test]
fn usual_checks_and_usual_mistakes_are_told_apart() {
    let sources =
        [("right.c", include_str!("programs/right.c")), ("wrong.c", include_str!("programs/wrong.c"))];
    let tally = judge_all(&sources, &BUILDS);
    let wrong_programs = sources[1].1.matches("#ifdef").count();
    assert_eq!(tally.trapping, wrong_programs * BUILDS.len() * 2, "a program is not what it was meant to be");
    assert!(tally.programs >= 40 && tally.broken >= 100 && tally.unproven.len() * 100 <= tally.files * 15);
}

/// These are beyond the proof by design, so they may be unproven. They must not get the wrong verdict.
#[test]
fn subtle_programs_get_no_wrong_verdict() {
    let sources = [
        ("subtle_right.c", include_str!("programs/subtle_right.c")),
        ("subtle_wrong.c", include_str!("programs/subtle_wrong.c")),
        ("subtle.cc", include_str!("programs/subtle.cc")),
    ];
    let builds = ["-O0", "-O2", "-Os -static"];
    let tally = judge_all(&sources, &builds);
    let wrong_programs =
        sources[1].1.matches("#ifdef").count() + sources[2].1.matches("#ifdef wrong").count();
    assert_eq!(tally.trapping, wrong_programs * builds.len() * 2, "a program is not what it was meant to be");
}

/// With this much code not everything is followed, and no run from an entry point can show the fault.
#[test]
fn no_large_library_that_traps_fits() {
    let sources = [("subtle_wrong.c", include_str!("programs/subtle_wrong.c"))];
    let tally = judge_all(&sources, &["-O0 -shared -fPIC padding.s", "-O2 -shared -fPIC padding.s"]);
    assert_eq!(tally.trapping, tally.files, "a program is not what it was meant to be");
}

#[test]
fn rusts_feature_detection_is_understood() {
    let lab = Lab::new(&["cargo", "rustc", "libstd-rust-dev:loong64"]);
    lab.write("dispatch.rs", include_str!("programs/dispatch.rs"));
    for idiom in ["at_each_call", "once_lock", "atomic_pointer"] {
        for (check, status, expected) in [("right", "0", Verdict::Fits), ("wrong", SIGILL, Verdict::Fails)] {
            let ran = lab.sh(&format!(
                "rustc -O -Awarnings --edition 2024 --target loongarch64-unknown-linux-gnu -Cstrip=debuginfo \
                   -Clinker=loongarch64-linux-gnu-gcc --cfg {idiom} --cfg {check} dispatch.rs
                 loongarch64-linux-gnu-strip dispatch -o stripped; ulimit -c 0
                 qemu-loongarch64 -cpu la464,lasx=off dispatch && echo 0 || echo $?"
            ));
            assert_eq!(ran.trim(), status, "{idiom} {check}");
            let [whole, stripped] = ["dispatch", "stripped"].map(|file| {
                let bytes = std::fs::read(lab.path(file)).unwrap();
                examine(&Elf::parse(&bytes).unwrap()).unwrap().verdict(Feature::Lsx.into()).unwrap()
            });
            assert_eq!(whole, expected, "{idiom} {check}");
            assert!([expected, Verdict::Unproven].contains(&stripped), "{idiom} {check}");
        }
    }
}

#[test]
fn a_check_with_a_roundabout_effect_does_not_fail() {
    let sources = [("roundabout.c", include_str!("programs/roundabout.c"))];
    let tally = judge_all(&sources, &["-O1", "-O2", "-O2 -shared -fPIC", "-O1 -shared -fPIC padding.s"]);
    assert_eq!(tally.trapping, 0, "a program is not what it was meant to be");
}
