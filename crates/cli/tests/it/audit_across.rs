//! `audit` on several files together: symbols, search paths, and checks that cross files. QEMU gives the labels.

use crate::audit_support::Bench;

const SIGILL: &str = "132";

/// `lib NAME SOURCE...` makes `d/libNAME.so`, and `program SOURCE...` makes `d/main`. Both are stripped.
const FUNCTIONS: &str = r#"
mkdir -p d
lib() { name=$1; shift; cc -s -shared -fPIC -include common.h -Wl,-rpath,'$ORIGIN' -Ld "$@" -o "d/lib$name.so"; }
program() { cc -s -include common.h -Wl,-rpath,'$ORIGIN' -Ld "$@" -o d/main; }
"#;

fn bench(script: &str) -> Bench {
    let bench = Bench::new("");
    bench.0.write("common.h", include_str!("../../../reach/tests/it/programs/common.h"));
    bench.sh(&format!("{FUNCTIONS}{script}"));
    bench
}

/// On a CPU without LASX.
fn status(bench: &Bench, program: &str) -> String {
    bench
        .sh(&format!(
            "ulimit -c 0; qemu-loongarch64 -cpu la464,lasx=off {program} >/dev/null 2>&1 && echo 0 || echo $?"
        ))
        .trim()
        .to_owned()
}

/// Makes each test of HWCAP's bit for LASX one of the bit for LSX.
fn break_check(bench: &Bench, file: &str) {
    const ANDI: u32 = 0x0340_0000;
    bench.edit(file, file, |bytes| {
        let tests = bytes
            .as_chunks_mut::<4>()
            .0
            .iter_mut()
            .filter(|it| u32::from_le_bytes(**it) & !0x3ff == ANDI | 0x20 << 10);
        assert!(tests.map(|word| *word = (u32::from_le_bytes(*word) ^ 0x30 << 10).to_le_bytes()).count() > 0);
    });
    bench.sh(&format!("chmod +x {file}"));
}

#[test]
fn a_check_may_be_in_another_library() {
    let bench = bench(
        "echo 'int flags(void) { return HWCAP & LASX; }' >cpu.c; lib cpu cpu.c
         echo 'int flags(void); WIDE MAIN { if (flags()) wide(); }' >m.c; program m.c -lcpu; tar czf d.tgz d",
    );
    assert_eq!(status(&bench, "d/main"), "0");
    bench.audit("d/main", 3).finds("warning[isa-unproven]", "another file");
    for together in ["d", "d.tgz", "d/main --library-dir d"] {
        bench.audit(together, 0).finds("note[isa-guarded]", "CPU check");
    }
    break_check(&bench, "d/libcpu.so");
    assert_eq!(status(&bench, "d/main"), SIGILL);
    bench.audit("d", 1).finds("error[isa-above-profile]", "d/main");
}

/// The other library's answer is not worked out in any of these, so the proof must not take it for plain input.
#[test]
fn a_check_in_another_library_that_is_not_followed_is_no_failure() {
    let bench = bench(
        "echo 'unsigned long features; CONSTRUCTOR static void init(void) { features = HWCAP; }
               int has(int bit) { return features >> bit & 1; }' >cpu.c; lib cpu cpu.c
         echo 'int has(int); WIDE struct it { int lasx; }; void work(struct it *it) { if (it->lasx) wide(); }
               void init(struct it *it) { it->lasx = has(5); }' >kept.c; lib kept kept.c -lcpu
         echo 'extern unsigned long features; void fast(void) { USE_LASX; } kernel chosen;
               void choose(void) { if (features & LASX) chosen = fast; }' >table.c; lib table table.c -lcpu
         echo 'int has(int); int wanted(void) { return has(5) ? 2 : 7; } void blur(void) { USE_LASX; }' >bad.c
         lib bad bad.c -lcpu
         echo 'void init(int *), work(int *), choose(void); extern kernel chosen;
               MAIN { int it; init(&it); work(&it); choose(); if (chosen) chosen(); }' >m.c; program m.c -lkept -ltable",
    );
    assert_eq!(status(&bench, "d/main"), "0");
    for library in ["d/libkept.so", "d/libtable.so"] {
        bench.audit(library, 3).finds("warning[isa-unproven]", library);
    }
    bench.audit("d/libkept.so d/libcpu.so", 3);
    bench.audit("d/libbad.so", 1).finds("error[isa-above-profile]", "blur");
}

#[test]
fn a_check_may_guard_a_call_into_another_library() {
    let by_pointer = "{ kernel volatile it = fast; it(); }";
    for (call, flags) in [("fast();", ""), (by_pointer, ""), (by_pointer, "-fno-pie -no-pie")] {
        let bench = bench(&format!(
            "echo 'void fast(void) {{ USE_LASX; }}' >k.c; lib k k.c
             echo 'void fast(void); MAIN {{ if (HWCAP & LASX) {call} }}' >m.c; program m.c -lk {flags}"
        ));
        assert_eq!(status(&bench, "d/main"), "0");
        bench.audit("d/libk.so", 1);
        let report = bench.audit("d", 0).finds("note[isa-call]", "`fast` of d/libk.so");
        assert!(report.0["not_checked"].to_string().contains("of the kernels in d/libk.so"));
        break_check(&bench, "d/main");
        assert_eq!(status(&bench, "d/main"), SIGILL);
        bench.audit("d", 1);
    }
}

#[test]
fn an_exported_kernel_is_its_callers_to_guard() {
    let bench = bench(
        "echo 'APART void fast(void) { USE_LASX; } void api(void) { if (HWCAP & LASX) fast(); }' >k.c; lib k k.c
         echo 'void api(void), fast(void); MAIN { CALL(); }' >m.c
         program m.c -lk -DCALL=fast; cp -r d direct; program m.c -lk -DCALL=api",
    );
    assert_eq!([status(&bench, "d/main"), status(&bench, "direct/main")], ["0", SIGILL]);
    bench.audit("d/libk.so", 3).finds("warning[isa-unproven]", "together with its users");
    bench.audit("d", 0);
    let direct = bench.audit("direct", 1).finds("error[isa-call]", "`fast` of direct/libk.so");
    assert_eq!(direct.verdicts(), ["fits direct/libk.so", "fails direct/main"]);
    assert!(!direct.0["runs_on"].to_string().contains("2K3000"));
    break_check(&bench, "d/libk.so");
    assert_eq!(status(&bench, "d/main"), SIGILL);
    bench.audit("d", 1).finds("error[isa-above-profile]", "`api`");
}

#[test]
fn a_check_that_stays_to_itself_excuses_no_other_function() {
    let bench = bench(
        r#"echo 'int has(void) { return HWCAP & LASX; } void work(int *it) { if (*it > 7) USE_LASX; puts(""); }' >a.c; lib a a.c
        (cat a.c; echo 'void init(int *it) { *it = has(); }') >b.c; lib b b.c"#,
    );
    bench.audit("d/liba.so", 1).finds("error[isa-above-profile]", "`work`");
    bench.audit("d/libb.so", 3).finds("warning[isa-unproven]", "memory");
}

#[test]
fn a_plugin_that_a_check_may_choose_is_unproven() {
    let bench = bench(
        r#"echo 'void run(void) { USE_LASX; }' >k.c; lib fast k.c
        echo '#include <dlfcn.h>
        MAIN { if (CHECK) ((kernel)dlsym(dlopen("libfast.so", RTLD_NOW), "run"))(); }' >m.c
        program m.c -DCHECK=1; cp -r d always; program m.c '-DCHECK=HWCAP & LASX'"#,
    );
    assert_eq!([status(&bench, "d/main"), status(&bench, "always/main")], ["0", SIGILL]);
    bench.audit("d", 3).finds("warning[isa-unproven]", "check of its caller");
    bench.audit("always", 1);
    bench.run(&["d/main"]).exits(0).says("not checked: libraries that are loaded with `dlopen` by d/main");
}

#[test]
fn a_symbol_is_found_if_and_only_if_the_real_loader_finds_it() {
    let versioned = "-Wl,--version-script=map";
    for (linked, shipped, loads) in [
        ("", "", true),
        ("", "-Df=g", false),
        (versioned, versioned, true),
        (versioned, &format!("{versioned} -Df=g"), false),
        (versioned, "-Wl,--version-script=moved", false),
        ("", versioned, true),
        // The library's own import.
        ("", "'-DRESULT=absent()'", false),
        ("", "'-DRESULT=supplied()'", true),
        ("", "'-DRESULT=optional ? 1 : 0'", true),
    ] {
        let bench = bench(&format!(
            r#"echo 'V1 {{ global: *; }};' >map; echo 'V1 {{ h; }}; V2 {{ f; }};' >moved
            printf '%s\n' '#ifndef RESULT' '#define RESULT 0' '#endif' 'int absent(void), supplied(void), optional(void) __attribute__((weak));' \
                'int f(void) {{ return RESULT; }} void h(void) {{}}' >f.c
            echo 'int f(void); int supplied(void) {{ return 0; }} MAIN {{ return f(); }}' >m.c
            lib f f.c {linked}; program m.c -lf -rdynamic; lib f f.c {shipped}"#
        ));
        assert_eq!(status(&bench, "d/main"), if loads { "0" } else { "127" }, "{linked} {shipped}");
        for options in [String::new(), format!(" --sysroot {}", bench.0.root().display())] {
            let report = bench.audit(&format!("d --cpu 3A6000{options}"), i32::from(!loads));
            if !loads {
                report.finds("error[undefined-symbol]", "d/main");
            }
        }
    }
}

#[test]
fn a_library_among_the_inputs_counts_only_where_the_loader_looks() {
    let bench = bench(
        "echo 'int f(void) { return 0; }' >f.c; lib f f.c; echo 'int f(void); MAIN { return f(); }' >m.c
         cc -include common.h m.c -Ld -lf -o main; cc -shared -nostdlib good.o -Wl,--no-as-needed -Ld -lf -o user.so
         for place in lib opt; do mkdir -p $place/$place; cp main user.so $place; cp d/libf.so $place/$place; done",
    );
    bench.audit("lib", 0).finds_nothing();
    bench.audit("main d/libf.so", 0).finds_nothing();
    bench.audit("opt", 3).finds("warning[needed-library]", "no rpath leads to the needed library `libf.so`");
    bench.audit("opt --library-dir opt/opt", 0).finds_nothing();
    let installed = bench.audit("opt --sysroot opt", 1).finds("error[needed-library]", "no rpath leads");
    assert_eq!(installed.verdicts(), ["fails opt/main", "fits opt/opt/libf.so", "unproven opt/user.so"]);
}
