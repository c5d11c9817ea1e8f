//! What a build cannot get round: the sandbox, the wrappers and the audit.

use crate::{
    project::{LOCAL_SOURCE, Project},
    support::{Ran, run},
};

const LASX: &str = "int main(void) { __asm__(\"xvadd.w $xr0, $xr0, $xr0\"); return 0; }\n";
const PROGRAM: &str = "[[output]]\npath = 'out'\n";
const DATA: &str = "[[output]]\npath = 'out'\nkind = 'data'\n";

fn scripted(head: &str, script: &str, tail: &str) -> Project {
    let project = Project::new();
    project.write("p/src/plain.c", "int main(void) { return 0; }\n");
    project.write("p/src/wide.c", LASX);
    project.port(
        "p",
        &format!("{head}\n{LOCAL_SOURCE}[[step]]\ndriver = 'script'\nrun = '''{script}\n'''\n{tail}"),
    );
    project
}

fn build(head: &str, script: &str, tail: &str) -> Ran {
    scripted(head, script, tail).run("build ./p")
}

#[test]
fn a_build_has_no_network_and_writes_only_to_its_workspace() {
    let server = Project::new();
    server.write("www/file", "x");
    let fetch = format!("python3 -c 'import urllib.request as u; u.urlopen(\"{}/file\")'", server.serve());
    server.sh(&format!("curl --noproxy '*' -sf {}/file", server.serve()));
    build("", &fetch, DATA).exits(1).says("Connection refused");
    let script = "for d in / /usr /etc /var /root /home $PORT_DIR /loongsmith/tools; do if touch $d/x; then exit 9; fi; done\n\
                  test -z \"${SECRET-}\"; touch $PREFIX/out";
    run(scripted("", script, DATA).command("build ./p").env("SECRET", "1")).exits(0);
}

#[test]
fn one_ports_packages_do_not_reach_another() {
    let script = "echo '#include <ffi.h>' | $CC -E - >$PREFIX/out";
    let project = scripted("packages = ['libffi-dev:loong64']", script, DATA);
    project.port("q", &format!("[[step]]\ndriver = 'script'\nrun = '''{script}\n'''\n{DATA}"));
    project.run("build ./p ./q").exits(1).says("p [la464-lsx]: audit: done").says("ffi.h: No such file");
    build("packages = ['no-such-package-x']", "true", DATA).exits(2).says("no-such-package-x");
}

#[test]
fn the_wrappers_hold_the_profile_whatever_the_build_adds() {
    let script = "echo -mcmodel=normal -mno-lsx >lower\n\
                  for flags in '' -march=loongarch64 '-mno-lsx -msimd=none' -mcmodel=normal @lower -Wp,-mcmodel=normal; do\n\
                  $CC $flags -dM -E - </dev/null >macros; grep __loongarch_sx macros; if grep __loongarch_asx macros; then exit 9; fi\n\
                  echo 'void g(void); void f(void) { g(); }' | $CC $flags -xc -S - -o - | grep pcaddu18i; done\n\
                  $CC_FOR_BUILD -dM -E - </dev/null >macros; if grep -e __OPTIMIZE__ -e loongarch macros; then exit 9; fi; touch $PREFIX/out";
    build("", script, DATA).exits(0);
    for (flag, message) in [
        ("-march=native", "means the CPU of the build machine"),
        ("-mlasx", "`-mlasx` is above the profile la464-lsx (compiling plain.c)"),
        ("-march=la664", "`-march=la664` is above the profile"),
        ("-Wp,-DX,-mdiv32", "`-mdiv32` is above the profile"),
        ("@flags", "`-mdiv32` is above the profile"),
    ] {
        build("", &format!("echo -mdiv32 >flags; $CXX {flag} -c plain.c"), DATA).exits(1).says(message);
    }
}

#[test]
fn only_files_that_are_chosen_at_run_time_may_go_above_the_profile() {
    let head = "run-time-dispatch = ['wide.c']";
    let script = "$CC -mlasx -dM -E wide.c | grep __loongarch_asx >$PREFIX/out";
    build(head, script, DATA).exits(0);
    build(head, "$CC -mlasx -c plain.c", DATA).exits(1).says("(compiling plain.c)");
}

#[test]
fn outputs_must_pass_the_audit() {
    let wide = "$CC wide.c -o $PREFIX/out";
    let project = scripted("", wide, PROGRAM);
    project.run("build ./p").exits(1).says("LASX").says("for la464-lsx");
    // A failed audit is not forgotten.
    project.run("run --with ./p -- true").exits(125).says("LASX");
    project.run("build ./p --profile la464-lasx --workspace wide").exits(0);
    let allowed =
        format!("{PROGRAM}[audit]\nallow = [{{ function = 'main', reason = 'the caller checks' }}]\n");
    build("", wide, &allowed).exits(0).says("the caller checks");
    build("", wide, &format!("{PROGRAM}[audit]\nallow-unproven = 'trust me'\n"))
        .exits(1)
        .says("fail the audit");
    build("", "$CC_FOR_BUILD plain.c -o $PREFIX/out", PROGRAM)
        .exits(1)
        .says("not loongarch64")
        .says("CC=${CC}");
    let required =
        scripted("", "$CC plain.c -o $PREFIX/out", &format!("{PROGRAM}[audit]\nrequire = ['lasx']\n"));
    required
        .run("build ./p --profile la464-lsx --profile la464-lasx")
        .exits(1)
        .says("la464-lsx   pass")
        .says("LASX is required");
}

#[test]
fn unproven_stops_a_build_unless_the_port_gives_a_reason() {
    let packed = "$CC plain.c -o a; cat a a >$PREFIX/out";
    build("", packed, PROGRAM).exits(1).says("cannot prove").says("allow-unproven");
    build("", packed, &format!("{PROGRAM}[audit]\nallow-unproven = 'it is its own payload'\n"))
        .exits(0)
        .says("unproven, which the port accepts: it is its own payload");
}

#[test]
fn every_output_is_declared_and_no_kind_hides_code() {
    build("", "$CC_FOR_BUILD plain.c -o $PREFIX/out", "[[output]]\npath = 'out'\nkind = 'host'\n")
        .exits(0)
        .says("no output is LoongArch code");
    build("", "$CC wide.c -o a; tar czf $PREFIX/out a", DATA).exits(1).says("`out!a` is LoongArch code");
    build("", "echo text >$PREFIX/out", PROGRAM).exits(1).says("holds no LoongArch code");
    build("", "$CC plain.c -o a; head -c 900 a >$PREFIX/out", PROGRAM).exits(1).says("cannot be read");
    build("", "touch $PREFIX/out $PREFIX/stray", DATA).exits(1).says("no output declares: `stray`");
    build("", "true", DATA).exits(1).says("installed nothing at the output `out`");
    build("", "ln -s /etc/passwd $PREFIX/out", DATA).exits(1).says("outside the prefix");
}
