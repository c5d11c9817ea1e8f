//! `explain` on logs that real tools wrote: now, or earlier into `logs/`, where the tool is slow or not in the root.

use std::{fs, io::Read, path::Path};

use loongsmith_scan::explain;
use loongsmith_testkit::Lab;

/// Each file, with the start of each finding as `RULE: MESSAGE`. docs/explain.md says how they were made.
const RECORDED: [(&str, &[&str]); 22] = [
    ("bash-exec-format", &["wrong-cpu: `./new` is no program for the CPU"]),
    ("cargo-linux-raw-sys", &["old-rust-pin: `linux-raw-sys 0.3.1`"]),
    ("cargo-nix", &["old-rust-pin: `nix 0.26.4`"]),
    ("cargo-ring", &["old-rust-pin: `ring 0.16.20`"]),
    ("cargo-target-lexicon", &["old-rust-pin: `target-lexicon 0.12.6`"]),
    (
        "clang",
        &[
            "arch-gate: LoongArch runs into `Unknown target CPU` in `x.c`",
            "x86-only: only x86 has `_mm_pause`",
            "x86-only: only x86 has `__m128i`",
            "missing-syscall: LoongArch has no system call `__NR_getrlimit`",
            "missing-syscall: LoongArch has no system call `SYS_open`",
        ],
    ),
    ("clang-offload", &["gpu-offload: OpenMP's device runtime is missing"]),
    (
        "cmake-gate",
        &["arch-gate: LoongArch runs into `Unsupported processor: loongarch64` in `CMakeLists.txt`"],
    ),
    ("cmake-offload", &["arch-gate: LoongArch is left out: `Not building AMDGPU plugin`"]),
    ("configure-gate", &["arch-gate: LoongArch runs into"]),
    ("configure-guess", &["old-autotools: `config.guess`"]),
    ("configure-sub", &["old-autotools: `config.sub`"]),
    ("go-bbolt", &["old-go-pin: `go.etcd.io/bbolt`"]),
    ("go-dup2", &["missing-syscall: LoongArch has no system call `syscall.Dup2`, in `a/main.go`"]),
    ("go-x-sys", &["old-go-pin: `golang.org/x/sys`"]),
    ("jemalloc", &["page-size: jemalloc"]),
    ("libomptarget", &["gpu-offload: libomptarget has no device"]),
    (
        "lld-17",
        &[
            "old-linker: the linker is too old for relocation 110, which is `R_LARCH_CALL36`",
            "old-linker: the linker is too old for relocation 102, which is `R_LARCH_ALIGN`",
        ],
    ),
    ("lld-overflow", &["code-model: a call in `libdep.a(culprit.o)`"]),
    ("meson-gate", &["arch-gate: LoongArch runs into `unsupported CPU family` in `cm/meson.build`"]),
    (
        "pip",
        &["wheel-tag: pip does not accept the tags of `demo-1.0-py3-none-manylinux_2_36_loongarch64.whl`"],
    ),
    ("rocr", &["gpu-offload: ROCr could not start"]),
];

const PRELUDE: &str = "exec 2>&1; set +e; CC=loongarch64-linux-gnu-gcc; echo 'int main(void) { return 0; }' >main.c
    c() { printf '%b\\n' \"$1\" >a.c; shift; $CC -fdiagnostics-color=always -fdiagnostics-urls=always \"$@\" a.c; }\n";

/// Each script, with the same.
const LIVE: [(&str, &[&str]); 18] = [
    (
        r"c '#include <lsxintrin.h>\nvoid f(__m128i *to, __m128 from) { *to = __lsx_vfrintrm_s(from); }' -c -mlsx
          c '#include <lsxintrin.h>\nvoid f(__m128i *to, __m128 from) { *to = (__m128i)__lsx_vfrintrm_s(from); }' -c -mlsx || echo 'Illegal instruction'",
        &["vector-types: an LSX or LASX value"],
    ),
    (
        r#"s='#include <lasxintrin.h>\nvoid f(void *at) { __lasx_xvld(at, 0); }'; c "$s" -c; c "$s" -c -mlasx || echo 'Illegal instruction'"#,
        &["vector-flags: LASX is used without `-mlasx`"],
    ),
    (
        "gcc -c main.c -o x86.o; $CC x86.o; $CC -c main.c -o own.o; gcc own.o; gcc -mlsx main.c",
        &[
            "wrong-cpu: `x86.o` is for x86",
            "wrong-cpu: `own.o` is for LoongArch",
            "old-compiler: the compiler does not know `-mlsx`",
        ],
    ),
    ("c '#include <mm_malloc.h>' -c", &["x86-only: only x86 has the header `mm_malloc.h`, in `a.c`"]),
    ("c 'void f() { _mm_pause(); }' -c -xc++", &["x86-only: only x86 has `_mm_pause`, in `a.c`"]),
    (r#"c 'void f() { asm("pause"); }' -c"#, &["x86-only: x86 assembly: `pause`"]),
    (
        r#"c 'void f() { asm("":::"ebx"); }' -c; c 'int f(int a) { asm("":"=a"(a)); return a; }' -c"#,
        &["x86-only: x86 assembly: `ebx`", "x86-only: assembly has a constraint"],
    ),
    (
        "for flag in -msse2 -mabi=lp64 -march=native -mnonsense; do c '' -c $flag; done",
        &[
            "x86-only: only x86 compilers take `-msse2`",
            "mixed-worlds: `-mabi=lp64`",
            "flags-above-cpu: `-march=native`",
        ],
    ),
    (
        r"export LC_ALL=C; c '#include <sys/syscall.h>\nint a = __NR_getrlimit, b = other;' -c",
        &["missing-syscall: LoongArch has no system call `__NR_getrlimit`, in `a.c`"],
    ),
    (
        r#"c '#error "Unknown target CPU"\n#error "define KEY"\n#if __loongarch64__\n#endif' -c -Wundef"#,
        &[
            "arch-gate: LoongArch runs into `Unknown target CPU` in `a.c`",
            "wrong-macro: no compiler defines `__loongarch64__`",
        ],
    ),
    (
        "echo '$(error Unsupported architecture)' | make -f -",
        &["arch-gate: LoongArch runs into `Unsupported architecture`"],
    ),
    (
        r"c 'void far(void); void near(void) { far(); far(); }' -c -o culprit.o; ar rc libdep.a culprit.o
          c 'void far(void) {}' -c -o far.o; c 'void near(void); int main(void) { near(); }' -c -o innocent.o
          echo '.space 130 << 20' | $CC -c -xassembler - -o gap.o; $CC -nostdlib -e main innocent.o libdep.a gap.o far.o",
        &["code-model: a call in `libdep.a(culprit.o)`"],
    ),
    (
        r#"c 'int main(void) { asm("xvadd.w $xr0, $xr0, $xr1"); }' -mlasx; qemu-loongarch64 -cpu la464,lasx=off ./a.out"#,
        &["flags-above-cpu: a program met an instruction"],
    ),
    (
        "$CC main.c -Wl,--dynamic-linker=/lib64/ld.so.1; qemu-loongarch64 ./a.out
         gcc main.c -o native -Wl,--dynamic-linker=/lib64/ld.so.1; bash -c ./native",
        &[
            "mixed-worlds: the program needs `/lib64/ld.so.1`, the old",
            "mixed-worlds: if `./native` is a program",
        ],
    ),
    (
        // A C library with the old world's versions, under a new program; and the reverse.
        r"$CC main.c -o new; echo 'GLIBC_2.27 { *; };' >versions; mkdir old
          c 'void f(void) {}' -shared -nostdlib -Wl,--version-script=versions,-soname=libc.so.6 -o old/libc.so.6
          qemu-loongarch64 -E LD_LIBRARY_PATH=old ./new
          c 'void f(void); void _start(void) { f(); }' -nostdlib -Wl,--no-as-needed old/libc.so.6; qemu-loongarch64 ./a.out",
        &["mixed-worlds: `./new` is of the new world", "mixed-worlds: `./a.out` is of the old world"],
    ),
    (
        r"echo 'GLIBC_2.99 { *; };' >versions
          c 'void f(void) {}' -shared -nostdlib -Wl,--version-script=versions,-soname=libc.so.6 -o future.so
          c 'void f(void); void _start(void) { f(); }' -nostdlib -Wl,--no-as-needed future.so; qemu-loongarch64 ./a.out",
        &["old-glibc: `./a.out` needs glibc `2.99`"],
    ),
    (
        r"c '#include <unistd.h>\nint main(void) { char set[16]; syscall(135, 2, 0, set, 16); }'; qemu-loongarch64 -strace ./a.out",
        &["mixed-worlds: the program's signal sets"],
    ),
    (
        // The host's loader, on a kernel that is made to lack `fstat`.
        r#"cat >deny.c <<'END'
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(void) {
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_fstat, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_newfstatat, 1, 0), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | 38)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){5, steps});
    execl("/bin/true", "true", (char *)0);
}
END
          gcc deny.c -o deny; ./deny"#,
        &["mixed-worlds: an old-world loader"],
    ),
];

fn causes(log: &[u8]) -> Vec<String> {
    let findings = explain(log, "log").unwrap().findings;
    findings.iter().map(|finding| format!("{}: {}", finding.rule, finding.message)).collect()
}

/// The log gives these causes as it is, and as CI services, Windows and terminals keep it.
fn misreadings(log: &str, expected: &[&str]) -> String {
    let each = |change: fn(&str) -> String| log.lines().map(change).collect::<String>().into_bytes();
    let forms = [
        ("plain", log.into()),
        ("timestamps", each(|line| format!("2026-01-02T03:04:05.6789012Z {line}\r\n"))),
        ("docker", each(|line| format!("#12 3.456 \x1b[91m{line}\n\x1b[0m"))),
        ("cr", log.replace('\n', "\r").into()),
        ("ascii", log.replace(['‘', '’'], "'").into()),
        ("curly", log.replace('`', "‘").replace('\'', "’").into()),
        (
            "utf-16",
            format!("\u{feff}{}", log.replace(['‘', '’'], "'"))
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
        ),
    ];
    let misread = forms.iter().map(|(form, bytes)| (form, causes(bytes))).find(|(_, found)| {
        found.len() != expected.len()
            || !found.iter().zip(expected).all(|(found, start)| found.starts_with(start))
    });
    misread
        .map(|(form, found)| format!("\n{log}\n{form}: {found:#?}\nexpected {expected:#?}\n"))
        .unwrap_or_default()
}

#[test]
fn recorded_logs_give_their_causes() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/logs");
    let read = |name| fs::read_to_string(dir.join(format!("{name}.log"))).unwrap();
    let wrong: String = RECORDED.iter().map(|(name, expected)| misreadings(&read(name), expected)).collect();
    assert!(wrong.is_empty(), "{wrong}");
    assert_eq!(dir.read_dir().unwrap().count(), RECORDED.len());
}

#[test]
#[cfg(target_arch = "x86_64")]
fn fresh_logs_give_their_causes() {
    let lab = Lab::new(&[]);
    let log = |script| lab.sh(&format!("{PRELUDE}{script}\ntrue"));
    let wrong: String = LIVE.iter().map(|(script, expected)| misreadings(&log(script), expected)).collect();
    assert!(wrong.is_empty(), "{wrong}");

    // A shell that says "not found" of a file that exists is understood if the file is at hand.
    let script = "$CC main.c -o elder -Wl,--dynamic-linker=/lib64/ld.so.1";
    lab.sh(&format!("{PRELUDE}{script}"));
    let said = |name| causes(format!("sh: 1: {}: not found", lab.path(name).display()).as_bytes());
    assert!(said("elder")[0].ends_with("exists, but not `/lib64/ld.so.1`, the old world's loader"));
    assert_eq!(said("absent"), [""; 0]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn ordinary_failures_are_not_explained() {
    let script = r#"c '#include <absent.h>' -c; c 'int f() { return g() + x; }' -c; c 'void g(void); int main() { g(); }'
        c 'void f() { asm("nonsense"); }' -c; c '#error "Unsupported compiler"' -c; sh -c ./configure; bash -c ./run.sh; make absent
        echo 'checking whether gcc accepts -msse2... no'; echo 'checking for mm_malloc.h... not found'"#;
    assert_eq!(misreadings(&Lab::new(&[]).sh(&format!("{PRELUDE}{script}")), &[]), "");
}

#[test]
fn what_is_kept_of_a_log_is_bounded() {
    let many: String =
        (0..500).map(|number| format!("f{number}.c:1:1: error: '_mm_pause' was not declared\n")).collect();
    let endless_line = std::io::repeat(b'x').take(1 << 20);
    let explanation = explain(endless_line.chain(&b"\n"[..]).chain(many.as_bytes()), "log").unwrap();
    assert_eq!((explanation.lines, explanation.findings.len(), explanation.left_out), (501, 20, 480));
    assert_eq!(explanation.findings[0].line, Some(2));
}

#[test]
fn a_log_that_is_cut_anywhere_is_read() {
    let log = fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/logs/cargo-nix.log")).unwrap();
    let found: Vec<_> = (0..log.len()).step_by(3).map(|end| causes(&log[..end]).len()).collect();
    assert!(found.is_sorted() && found[0] == 0 && found.last() == Some(&1));
}

/// `logs.txt` has messages of tools that are not in the root, each under `=== RULE` or `=== none`.
#[test]
fn written_logs_give_their_causes() {
    let case = |case: &str| {
        let (rule, log) = case.split_once('\n').unwrap();
        misreadings(log, &Vec::from_iter([rule].into_iter().filter(|rule| *rule != "none")))
    };
    let wrong: String = include_str!("logs.txt").split("=== ").skip(1).map(case).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn the_first_error_is_not_the_line_that_only_reports_another() {
    let first = |log: &str| explain(log.as_bytes(), "log").unwrap().first_error;
    let cargo = "warning: error: quoted\nerror: failed to run custom build command for `pyo3-ffi`\n  --- stderr\n  \
                 error: set PYO3_CROSS_PYTHON_VERSION for loongarch64-unknown-linux-gnu\nmake: *** [all] Error 1\n";
    assert_eq!((first(cargo).line, causes(cargo.as_bytes()).len()), (4, 0));
    assert_eq!(first("one\r\r\ntwo\rerror: three\r\n").line, 3);
    assert!(!first("all\nwell\n").is_error);
}
