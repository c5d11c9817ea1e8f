//! Building for each system, and holding files to it.

use std::path::PathBuf;

use loongsmith_testkit::{Lab, debian_package};
use serde_json::json;

use crate::{
    project::{BUILD_HELLO, HELLO_C, Project},
    support::{loongsmith, run},
};

/// Runs the shipped probes, and returns each check's name and world.
fn probes(project: &Project, options: &str) -> Vec<String> {
    let document = project.run(&format!("test system-probes {options} --format json")).exits(0).json();
    let checks = document["results"][0]["checks"].as_array().unwrap();
    assert!(checks.len() >= 6 && checks.iter().all(|check| check["status"] == "pass"));
    let name = |check: &serde_json::Value| {
        format!("{} {}", check["name"], check["setting"]["world"]).replace('"', "")
    };
    checks.iter().map(name).collect()
}

const PROBES: &str = "work/ports/system-probes/prefix/bin";

/// The port `./demo`, whose one output is made from `a.c` by `command`.
fn demo(source: &str, command: &str) -> Project {
    let project = Project::new();
    let body = format!(
        "languages = ['c']\n[[step]]\ndriver = 'script'\nrun = '''{command} -o out'''\n[[output]]\npath = 'lib/out'\nfrom = 'out'\n"
    );
    project.port_with("demo", &body, &[("a.c", source)]);
    project
}

#[test]
fn the_default_system_runs_each_language_on_a_cpu_without_simd() {
    let project = Project::new();
    assert!(probes(&project, "--profile generic --set also=rust").contains(&"rust new".to_owned()));
    project.run(&format!("audit {PROBES} --profile generic --system glibc-2.36 --strict")).exits(0);
    project.run(&format!("audit {PROBES} --system uos-20")).exits(1).prints("built for the new world");
    project
        .run(&format!("audit {PROBES} --system alpine"))
        .exits(1)
        .prints("the system musl has `/lib/ld-musl");
    project.run(&format!("audit {PROBES} --system static")).exits(1).prints("has no loader");
}

#[test]
fn a_release_for_the_default_system_starts_on_debians_own_glibc_and_is_rebuilt() {
    let project = Project::new();
    let said = "starts on openEuler 24.03, deepin 23";
    project.run("release system-probes --set also=go,rust --out out").exits(0).prints(said);
    let manifest = project.manifest("out");
    assert_eq!((&manifest["system"], &manifest["requires"]["glibc"]), (&json!("glibc-2.36"), &json!("2.36")));
    let layers = manifest["sysroot"].as_array().unwrap().iter().map(|port| port["name"].as_str().unwrap());
    assert_eq!(
        Vec::from_iter(layers),
        ["libgcc", "glibc-static", "glibc", "unwinder", "device-headers", "libstdcxx"]
    );
    assert!(project.read("out/records/licences/_sysroot/ports/glibc/COPYING.LIB").contains("LESSER"));
    let lab = Lab::new(&[]);
    project.sh(&format!("cp -R out/bin '{}'", lab.dir().display()));
    lab.sh("for name in signals arithmetic rust go-probe; do qemu-loongarch64 -cpu la464 bin/$name; done");
    project.run("verify out --rebuild").exits(0).prints("a rebuild gives the same bytes");
    run(project.command("verify out --here --cpu 3A5000 --sysroot").arg(lab.root())).exits(0);

    project.replace("out/records/ports/_sysroot/glibc/port.toml", "2.36", "2.37");
    project.run("verify out").exits(1).prints("_sysroot/glibc/port.toml");
}

#[test]
fn musl_runs_each_language_and_so_does_debians_musl() {
    let project = Project::new();
    assert!(probes(&project, "--system alpine --set also=rust,go").contains(&"go new".to_owned()));
    let (lab, musl) = (Lab::new(&[]), debian_package("musl:loong64"));
    project.sh(&format!("cp -R {PROBES} '{}'", lab.dir().display()));
    let loader = musl.join("usr/lib/loongarch64-linux-musl/libc.so");
    lab.sh(&format!(
        "for name in signals threads exceptions; do qemu-loongarch64 {} bin/$name; done",
        loader.display()
    ));
    project.run(&format!("run -- {PROBES}/signals")).exits(0);
    project.run(&format!("audit {PROBES} --system glibc-2.36")).exits(1).prints("`libc.so`");
}

#[test]
fn one_static_file_runs_under_both_kernel_interfaces() {
    let project = Project::new();
    let passed = probes(&project, "--system static --set also=rust");
    for check in ["signals new", "signals old", "threads old", "exceptions old", "rust old"] {
        assert!(passed.contains(&check.to_owned()), "{passed:?}");
    }
    for options in ["--system static", "--world old", "--system glibc-2.36"] {
        let report = project.run(&format!("audit {PROBES}/signals {options} --format json")).exits(0).json();
        assert_eq!(report["files"][0]["both_worlds"], true);
    }
    let half = project.run("release system-probes --system static --world old --out half").exits(0);
    half.prints("passed only on the kernel of one world: arithmetic");
    // The probe of the kernel can tell the two apart.
    project.run(&format!("run --system static --world old -- {PROBES}/kernel new")).exits(1);
    project
        .run("build system-probes --system static --set also=go")
        .exits(2)
        .reports("Go's runtime makes its own signal calls");
}

#[test]
fn a_static_file_that_is_tied_to_one_world_is_refused() {
    let raw = "int main(void) { register long a7 __asm__(\"$a7\") = 135, a3 __asm__(\"$a3\") = 8;\n\
               __asm__ volatile(\"syscall 0\" :: \"r\"(a7), \"r\"(a3) : \"$a0\"); }";
    demo(raw, "$CC a.c").run("build ./demo --system static").exits(1).reports("tied to the new world");
    demo("int f;", "$CC -shared a.c")
        .run("build ./demo --system static")
        .exits(1)
        .reports("has no shared libraries");
    let bare = demo("void _start(void) { for (;;); }", "$CC -nostdlib a.c");
    bare.run("build ./demo --system static")
        .exits(1)
        .reports("nothing shows that it runs on the kernels of both");
    bare.replace("demo/port.toml", "[[source]]", "[audit]\nallow-unproven = 'it only loops'\n[[source]]");
    bare.run("build ./demo --system static").exits(0).prints("it is not known where it starts");
}

/// The directory of the stand-in, once it is built.
fn stand_in(project: &Project) -> PathBuf {
    let document = project.run("env --system old-world --format json").exits(0).json();
    PathBuf::from(document["variables"]["LOONGSMITH_TARGET_ROOT"].as_str().unwrap()).with_file_name("")
}

#[test]
fn the_old_world_runs_each_language_on_a_stand_in_that_says_so() {
    let project = Project::new();
    assert!(probes(&project, "--world old --set also=rust,go").contains(&"go old".to_owned()));
    project
        .run("release system-probes --system uos-20 --out out")
        .exits(0)
        .prints("has never met a real system");
    assert_eq!(project.manifest("out")["requires"]["loaders"], json!(["/lib64/ld.so.1"]));
    project.run("audit out/bin --system kylin-v10").exits(0);
    project.run("audit out/bin --system glibc-2.36").exits(1).prints("built for the old world");

    let stubs = stand_in(&project).join("sysroot");
    project
        .sh(&format!("cp -R '{}' other; cp other/lib64/libdl.so.2 other/lib64/librt.so.1", stubs.display()));
    let doctor = project.run("doctor --system old-world").exits(3);
    doctor.prints("pass     kernel").prints("only a real one settles these");
    let ran = run(loongsmith(["doctor", "--system", "old-world", "--offline", "--sysroot", "other"])
        .current_dir(&project.dir));
    ran.exits(1).prints("`librt.so.1` lacks 35 symbols").prints("there is no `libgcc_s.so.1`");
}

#[test]
fn a_users_old_world_sysroot_takes_the_place_of_the_stand_in() {
    let source =
        "#include <vendor.h>\n#include <math.h>\nint main(int c, char **v) { return ANSWER + cbrt(c); }";
    let project = demo(source, "$CC a.c -lm");
    project.run("build ./demo --system old-world").exits(1).reports("vendor.h");
    // The stand-in's own glibc serves as the vendor's, with the absolute links of an installed system.
    project.sh(&format!(
        "cp -R '{0}/sysroot' real; cp '{0}'/runtime/lib64/* real/lib64; ln -sf /usr/stubs/libm.so.6 real/usr/lib64/libm.so
        mv real/lib64/libm.so.6 real/lib64/libm-2.28.so; ln -s /lib64/libm-2.28.so real/lib64/libm.so.6
        cp -R '{0}/sysroot/lib64' real/usr/stubs; sed -i 's,\\([( ]\\)/lib64/lib,\\1/usr/stubs/lib,g' real/usr/lib64/libc.so
        echo '#define ANSWER 41' >real/usr/include/vendor.h; mkdir empty",
        stand_in(&project).display()
    ));
    let own = "--system old-world --sysroot real";
    project.run(&format!("release ./demo {own} --out out")).exits(0).prints("systems like the sysroot");
    let ran = project.run(&format!("run {own} -- out/lib/out")).exits(42);
    assert!(!ran.stderr.contains("stand-in"), "{ran:#?}");
    project.run("verify out --rebuild").exits(2).reports("name the same one with `--sysroot`");
    project.run("verify out --rebuild --sysroot real").exits(0);
    project
        .run("build ./demo --system old-world --sysroot empty")
        .exits(2)
        .reports("has no `/lib64/ld.so.1`");
}

#[test]
fn a_function_that_the_system_lacks_is_named_with_its_version_and_the_systems_that_have_it() {
    let said = "`strlcpy` came with glibc 2.38; the systems debian, musl, static have it";
    let project =
        demo("#include <string.h>\nint main(int c, char **v) { return strlcpy(*v, \"\", c); }", "$CC a.c");
    project.run("build ./demo").exits(1).reports(said);
    project.run("build ./demo --system debian").exits(0);
    project.run("audit work/ports/demo/prefix --system glibc-2.36").exits(1).prints(said);
    project.run("audit work/ports/demo/prefix --system deepin-23").exits(0);

    // A shared library links with the symbol undefined, and the stand-in would even run it.
    let source = "#define _GNU_SOURCE\n#include <unistd.h>\nint main(void) { return gettid(); }";
    for command in ["$CC a.c", "$CC -shared a.c"] {
        demo(source, command)
            .run("build ./demo --system old-world")
            .exits(1)
            .reports("`gettid` came with glibc 2.30");
    }
    let own = "long gettid(void) { return 1; } long f(void) { return gettid(); }";
    demo(own, "$CC -shared a.c").run("build ./demo --system old-world").exits(0);
}

#[test]
fn nothing_of_the_build_root_reaches_a_build() {
    const MAIN: &str = "int main(void) { return 0; }";
    // glibc has had this header since 2.39.
    for flags in [
        "",
        "-I/usr/include",
        "-isystem /usr/loongarch64-linux-gnu/include",
        "-I /usr/include/x86_64-linux-gnu",
        "$(echo -I/usr/loongarch64-linux-gnu/include >inner; echo @inner >outer; echo @outer)",
    ] {
        let project = demo(&format!("#include <stdbit.h>\n{MAIN}"), &format!("$CC {flags} a.c"));
        project.run("build ./demo").exits(1).reports("stdbit.h: No such file");
    }
    for flags in [
        "-lgomp",
        "-L/usr/lib/gcc-cross/loongarch64-linux-gnu/15 -lgomp",
        "/usr/lib/loongarch64-linux-gnu/libgomp.so.1",
        "$(echo -L/usr/lib/gcc-cross/loongarch64-linux-gnu/15 -lgomp >libraries; echo @libraries)",
    ] {
        demo(MAIN, &format!("$CC a.c {flags}")).run("build ./demo").exits(1).reports("cannot find");
    }
    let smuggled = demo(
        MAIN,
        "cp /usr/lib/loongarch64-linux-gnu/libgomp.so.1 . && $CC a.c -Wl,--no-as-needed libgomp.so.1 -Wl,--allow-shlib-undefined",
    );
    smuggled
        .run("build ./demo")
        .exits(1)
        .reports("needs `libgomp.so.1`, which the system glibc-2.36 does not have");
}

#[test]
fn a_response_file_keeps_its_quoting_and_leads_to_the_cxx_headers() {
    let source =
        "#include <string_view>\nstatic_assert(std::string_view(TEXT) == \"it's $(a b)\");\nint main() {}";
    let project = demo(source, "cp a.c \"a b.cc\"; $CC @$PORT_DIR/arguments");
    project.write("demo/arguments", "'a b.cc'\r\n\"-DTEXT=\\\"it's $(a b)\\\"\" -lstdc\\++");
    project.replace("demo/port.toml", "languages = ['c']\n", "");
    project.run("build ./demo").exits(0);
}

#[test]
fn a_newer_cxx_runtime_than_the_systems_is_found() {
    let lab = Lab::new(&[]);
    lab.write("a.cc", "#include <iostream>\nint main() { std::cout << 1; }");
    lab.sh("loongarch64-linux-gnu-g++ a.cc");
    let audit = |system| run(loongsmith(["audit", "--system", system]).arg(lab.path("a.out")));
    audit("glibc-2.36").exits(1).prints("but the system glibc-2.36 has only `GLIBCXX_3.4.30`");
    audit("debian").exits(0);
}

#[test]
fn a_users_directory_keeps_its_name_although_a_port_of_that_name_is_shipped() {
    let project = Project::new();
    for name in ["zlib", "libffi", "glibc"] {
        project.port_with(name, BUILD_HELLO, &[("hello.c", HELLO_C)]);
    }
    project.run("build zlib").exits(0).prints("zlib 1.0 ");
    project.run("build shipped:zlib -n").exits(0).prints("zlib 1.3");
    project.run("build micropython -n").exits(0).prints("libffi 3.");
}

#[test]
fn a_port_that_names_debians_libraries_is_for_debian() {
    let project = Project::hello();
    let system = |words: &str| {
        project.run(&format!("{words} -n --format json")).exits(0).json()["results"][0]["system"].clone()
    };
    project.port_with("lib", &format!("packages = ['zlib1g-dev:loong64']\n{BUILD_HELLO}"), &[]);
    project.port_with("app", &format!("depends = ['../lib']\n{BUILD_HELLO}"), &[]);
    assert_eq!([system("build ./hello"), system("build ./app")], ["glibc-2.36", "debian"]);
    project.run("build ./app --system musl").exits(2).reports("lib needs Debian's `zlib1g-dev:loong64`");
    project.replace(
        "lib/port.toml",
        "'zlib1g-dev:loong64'",
        "{ name = 'zlib1g-dev:loong64', when = { system = 'debian' } }",
    );
    assert_eq!([system("build ./app"), system("build ./app --system Debian-14")], ["glibc-2.36", "debian"]);
    project.replace("lib/port.toml", "'debian'", "'debain'");
    project.run("build ./app").exits(2).reports("did you mean `debian`?");
    project.run("build ./hello --system musl --world old").exits(2).reports("not of the old world");
}

#[test]
fn glibcs_archives_are_there_unless_the_port_does_without() {
    let source =
        "#include <math.h>\nint main(int one, char **words) { return cbrt(27.0 * one) > 2.9 ? 7 : 1; }";
    let project = demo(source, "$CC -static a.c -lm -lpthread");
    project.run("build ./demo").exits(0);
    project.run("run -q -- work/ports/demo/prefix/lib/out").exits(7);
    project.replace("demo/port.toml", "-static", "-static-pie");
    project.run("build ./demo").exits(0);
    project.run("run -q -- work/ports/demo/prefix/lib/out").exits(7);
    project.replace("demo/port.toml", "-static-pie", "-static");
    project.replace("demo/port.toml", "languages =", "static-libc = false\nlanguages =");
    project.run("build ./demo").exits(1).reports("cannot find -lc");
}
