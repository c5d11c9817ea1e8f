//! What `run` and `test` say of a program that dies of SIGILL.

use std::fs::File;

use loongsmith_testkit::Lab;

use crate::{
    project::Project,
    support::{loongsmith, run},
};

const LIBRARY: &str =
    r#"__attribute__((constructor)) void warm_up(void) { __asm__("xvadd.w $xr0, $xr0, $xr1"); }"#;
const PROGRAM: &str = r#"
#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
static sigjmp_buf back;
static void leave(int number) { siglongjmp(back, 1); }
void estimate(void) { __asm__(".word 0x01147400"); }
int main(int count, char **words) {
    signal(SIGILL, leave);
    if (!sigsetjmp(back, 1)) __asm__(".word 0x74000000");
    signal(SIGILL, SIG_DFL);
    FILE *here = fopen("runs", "a"), *elsewhere = fopen("../runs", "a");
    if (!here) return 1;
    fputs("x", here);
    if (elsewhere) fputs("x", elsewhere);
    puts("started");
    fflush(0);
    if (count > 1) dlopen(words[1], RTLD_NOW);
    if (getchar() == 'y') estimate();
}
"#;

#[test]
fn run_names_the_instruction_and_has_its_effects_once() {
    let lab = Lab::new(&[]);
    lab.write("library.c", LIBRARY);
    lab.write("main.c", PROGRAM);
    let yes = lab.write("in/yes", "y");
    lab.sh("cc=loongarch64-linux-gnu-gcc; $cc -mlasx -shared -fPIC library.c -o 'lib 龙.so'; $cc main.c -o dynamic
            $cc -static -g main.c -o static 2>/dev/null");
    let start = |words: &[&str]| {
        let mut command = loongsmith([&["run", "--quiet", "--"], words].concat());
        command.current_dir(lab.path("in"));
        command
    };
    let ran = run(&mut start(&["../dynamic", "../lib 龙.so"]))
        .exits(132)
        .says("SIGILL: `xvadd.w` needs lasx, which la464-lsx lacks")
        .says(&format!("--> {}, `warm_up`+", lab.path("lib 龙.so").display()));
    assert_eq!(ran.stdout, "started\n");
    assert_eq!(lab.sh("cat runs in/runs"), "xx");

    for (program, place) in [("../dynamic", "/dynamic, `estimate`+"), ("../static", "main.c:8)")] {
        run(start(&[program]).stdin(File::open(&yes).unwrap()))
            .exits(132)
            .says("`frecipe.s` needs frecipe")
            .says(place);
    }
    // Input that cannot be read twice is no obstacle, and the signal that the program caught is not blamed.
    let (reader, mut writer) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut writer, b"y").unwrap();
    run(start(&["../dynamic"]).stdin(reader)).exits(132).says("`frecipe.s` needs frecipe");
    run(start(&["../dynamic"]).stdin(File::open(&yes).unwrap()).env("LOONGSMITH_SUPERVISOR", "off"))
        .exits(132)
        .says("error[illegal-instruction]: SIGILL, from an instruction that was not found");
}

#[test]
fn test_names_it_when_a_suite_hides_the_status() {
    let project = Project::hello();
    project.write("hello/checks/library.c", LIBRARY);
    let check = r#"[[check]]
name = "plugin"
setup = 'sed "s/xvadd[^\"]*/.word 0x740b0400/" "$PORT_DIR/checks/library.c" | $CC -shared -xc - -o libplugin.so'
run = 'mkdir once; QEMU_SET_ENV=LD_PRELOAD=./libplugin.so "$RUNNER" "$PREFIX/bin/hello" || exit 1'
"#;
    project.write("hello/port.toml", project.read("hello/port.toml") + check);
    project
        .run("test ./hello --check plugin")
        .exits(1)
        .says("`xvadd.w` needs lasx")
        .says("libplugin.so, `warm_up`");
    let json = project.run("test ./hello --format json").exits(1).json();
    let checks = &json["results"][0]["checks"];
    assert_eq!(checks[0]["findings"], serde_json::json!([]));
    assert_eq!(
        [&checks[1]["findings"][0]["mnemonic"], &checks[1]["findings"][0]["function"]],
        ["xvadd.w", "warm_up"]
    );
}
