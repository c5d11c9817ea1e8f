//! `run --count`.

use std::fs;

use loongsmith_testkit::Lab;
use serde_json::{Value, json};

use crate::{
    machines::{OWN_ERROR, run_in},
    support::run,
};

/// A function of `2 * $a0` instructions, followed by `end`.
fn function(name: &str, end: &str) -> String {
    format!(
        ".globl {name}\n.type {name}, @function\n{name}: 1: addi.d $a0, $a0, -1; bnez $a0, 1b; {end}\n.size {name}, . - {name}\n"
    )
}

fn counts(lab: &Lab) -> Value {
    serde_json::from_slice(&fs::read(lab.path("计数.json")).unwrap()).unwrap()
}

#[test]
fn a_loop_of_known_length_is_counted_exactly() {
    let lab = Lab::new(&[]);
    let start = ".globl _start\n_start: lu12i.w $a0, 1000; bl _ZN4demo4spinEl; li.w $a7, 93; syscall 0\n";
    lab.write("a.s", start.to_owned() + &function("_ZN4demo4spinEl", "ret"));
    lab.sh("loongarch64-linux-gnu-gcc -nostdlib -static a.s");
    run(&mut run_in(&lab, "--count 计数.json -- ./a.out")).exits(0);
    let spin = 2 * 1000 * 4096 + 1;
    let functions =
        json!([{"name": "demo::spin(long)", "instructions": spin}, {"name": "_start", "instructions": 4}]);
    assert_eq!(counts(&lab), json!({"schema": 1, "instructions": spin + 4, "functions": functions}));

    for (words, message) in [
        ("--count none/c.json -- ./a.out", "none/c.json"),
        ("--count c.json --on vm -- ./a.out", "cannot count instructions"),
        ("--count c.json -- true", "no LoongArch program"),
    ] {
        run(&mut run_in(&lab, words)).exits(OWN_ERROR).says(message);
        assert!(!lab.path("c.json").exists());
    }
}

#[test]
fn threads_libraries_children_and_a_crash_lose_nothing() {
    let lab = Lab::new(&[]);
    let fault = function("before_fault", "nop; ld.d $a0, $zero, 0; nop; ret");
    lab.write("own.s", function("in_threads", "ret") + &function("in_children", "ret") + &fault);
    lab.write("library.s", function("in_library", "ret"));
    lab.write("a.c", include_str!("emulator_count.c"));
    lab.sh("loongarch64-linux-gnu-gcc -shared -s library.s -o libloop.so
            loongarch64-linux-gnu-gcc a.c own.s -L. -lloop -Wl,-rpath,$PWD");
    for binfmt in ["on", "off"] {
        run(run_in(&lab, "--count 计数.json -- ./a.out").env("LOONGSMITH_BINFMT", binfmt)).exits(5);
        let counts = counts(&lab);
        let functions = counts["functions"].as_array().unwrap();
        let of = |name| {
            functions.iter().find(|function| function["name"] == name).unwrap()["instructions"].clone()
        };
        assert_eq!(
            ["in_threads", "in_library", "in_children", "before_fault"].map(of),
            [8 * 2_000_001, 1001, 201 + 21, 15]
        );
        let sum: u64 = functions.iter().map(|function| function["instructions"].as_u64().unwrap()).sum();
        assert_eq!(counts["instructions"], sum);
    }
}
