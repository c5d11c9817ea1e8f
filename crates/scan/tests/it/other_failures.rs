//! Real builds for LoongArch that fail for reasons which have nothing to do with it.

use loongsmith_scan::explain;
use loongsmith_testkit::Lab;

/// Each build runs in a directory that is named after the triple. The sandbox has no network, and a loopback of its own.
const PRELUDE: &str = r#"exec 2>&1; set +e; T=loongarch64-unknown-linux-gnu; export CC=loongarch64-linux-gnu-gcc CXX=loongarch64-linux-gnu-g++
    mkdir -p "$N/$T"; cd "$N/$T"; export HOME=$PWD GOARCH=loong64 GOFLAGS=-mod=mod GOTOOLCHAIN=local; echo 'int main(void) { return 0; }' >ok.c
    c() { printf '%b\n' "$1" >a.c; shift; printf 'all:\n\t$(CC) %s $(CURDIR)/a.c\n' "$*" >Makefile; make; }
    cm() { printf 'cmake_minimum_required(VERSION 3.20)\nproject(a C)\n%b\n' "$1" >CMakeLists.txt
        cmake -B b -G Ninja -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=loongarch64 && cmake --build b -v; }
    me() { printf "project('a', 'c')\n%b\n" "$1" >meson.build
        printf "[binaries]\nc = '$CC'\n[host_machine]\nsystem = 'linux'\ncpu_family = 'loongarch64'\ncpu = 'loongarch64'\nendian = 'little'\n" >cross
        meson setup --cross-file cross b && ninja -C b; }
    ac() { printf 'AC_INIT([a], [1])\nAC_CANONICAL_HOST\nAC_PROG_CC\n%b\n' "$1" >configure.ac; cp /usr/share/misc/config.* .
        autoconf && ./configure --host=$T; }
    g() { printf 'module a\ngo 1.21\n' >go.mod; printf 'package main\n%b\n' "$1" >a.go; echo GOARCH=$GOARCH; go list -deps . >/dev/null; }
    "#;

/// Each build, with what its first error must say.
#[rustfmt::skip]
const BUILDS: [(&str, &str); 34] = [
    ("c '#include <yaml.h>'", "yaml.h: No such file"),
    ("c '#include <cpu_features.h>' -c", "cpu_features.h: No such file"),
    ("c 'int main(void) { return 0 }'", "expected"),
    ("c 'cpu_sett set;' -c", "unknown type name"),
    ("c 'int f(void) { return arch_supported; }' -c", "undeclared"),
    ("c '#error \"define CPU_COUNT first\"' -c", "CPU_COUNT"),
    ("c '#error \"unsupported version of OpenSSL\"' -c", "OpenSSL"),
    ("c 'int main(void) { int unknown_cpu; }' -Wall -Werror", "unused variable"),
    ("c '' ok.c -larchive", "cannot find -larchive"),
    ("c 'void unknown_arch(void); int main(void) { unknown_arch(); }'", "undefined reference"),
    ("c 'int main(void) {}' ok.c", "multiple definition"),
    ("c '' -c --machine-readable", "unrecognized"),
    ("c '' -S -o /dev/full", "No space left"),
    ("c '' -c -o /usr/$T.o", "Read-only file system"),
    ("c 'void f(void) { asm(\"addi.q $a0, $a0, 1\"); }' -c", "no match insn"),
    ("c '#include <string>\\nstd::strng s;' -c -xc++", "does not name a type"),
    ("CC=$T-gcx c ''", "No such file"),
    ("echo 'all: build/loongarch64/a.o' | make -f -", "No rule to make target"),
    ("printf 'all:\\n    $(CC) ok.c\\n' | make -f -", "missing separator"),
    ("printf 'all:\\n\\t./confgure\\n' | make -f - SHELL=bash", "No such file"),
    ("printf '#!/bin/sh\\r\\n' >gen.sh; chmod +x gen.sh; bash -c './gen.sh' || make x", "No rule"),
    ("cm 'find_package(Absent REQUIRED)'", "CMake Error"),
    ("cm 'add_executable(a ok.c absent.c)'", "CMake Error"),
    ("cm 'include(CheckCCompilerFlag)\\ncheck_c_compiler_flag(-msse2 SSE)\\nadd_exectuable(a ok.c)'", "Unknown CMake command"),
    ("echo '#include <zstd_absent.h>' >b.c; cm 'add_library(a b.c)'", "zstd_absent.h"),
    ("cm 'file(DOWNLOAD http://127.0.0.1:9/sdk-linux-loong64.tgz sdk.tgz EXPECTED_MD5 00)'", "CMake Error"),
    ("me \"dependency('absent', method: 'pkg-config')\"", "ERROR"),
    ("me \"meson.get_compiler('c').has_header('immintrin.h')\\nexecutable('a', 'ok.c', machine: 1)\"", "unknown keyword"),
    ("ac 'AC_CHECK_HEADERS([immintrin.h])\\nAC_CHECK_LIB([absent], [f], [], [AC_MSG_ERROR([no libabsent support for $host])])'", "no libabsent"),
    ("ac 'AC_CHECK_HEADERS([immintrin.h])\\nAC_MSG_ERROR([Perl is too old])' >/dev/null 2>&1; grep -v 'checking for' config.log", "error"),
    ("GOPROXY=http://127.0.0.1:9 g 'import _ \"example.org/absent\"'", "connection refused"),
    ("g 'import _ \"syscall/js\"'", "build constraints"),
    ("python3 -c 'import os; os.makedirs(\"/usr/build/temp.linux-loongarch64-3.13\")'", "Read-only file system"),
    ("git clone http://127.0.0.1:9/loongarch64/platform.git", "unable to access"),
];

#[test]
#[cfg(target_arch = "x86_64")]
fn they_get_no_cause_and_their_first_error_is_shown() {
    let (lab, mut wrong) =
        (Lab::new(&["autoconf", "autotools-dev", "cmake", "git", "golang-go", "meson"]), String::new());
    for (number, (script, error)) in BUILDS.iter().enumerate() {
        let ran = lab.try_sh(&format!("N={number}; {PRELUDE}{script}"));
        let explanation = explain(&ran.stdout[..], "log").unwrap();
        let is_shown = explanation.first_error.text.iter().any(|line| line.contains(error));
        let failed = !ran.status.success() || script.contains("config.log");
        if !failed || !explanation.findings.is_empty() || !is_shown {
            wrong += &format!(
                "\n{script}\n{}\n{}",
                String::from_utf8_lossy(&ran.stdout),
                explanation.text(loongsmith_report::Paint::Plain)
            );
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}
