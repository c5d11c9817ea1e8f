//! Which results of checks let a release through.

use crate::{
    drivers::HALF,
    project::{GREETS, Project},
};

/// It writes an LASX instruction and runs it, which no audit sees.
const MAKES_LASX: &str = "#include <stdio.h>\n#include <string.h>\n#include <sys/mman.h>\n\
    int main(void) { unsigned code[] = {0x75270000, 0x4c000020}; char *p = mmap(0, 65536, 7, 0x22, -1, 0);\n\
    memcpy(p, code, 8); __builtin___clear_cache(p, p + 8); ((void (*)(void))p)(); puts(\"hello\"); }\n";

#[test]
fn a_pass_counts_for_its_own_cpu_features_and_a_failure_on_a_narrower_cpu_stops_nothing() {
    let project = Project::hello();
    project.write("hello/src/hello.c", MAKES_LASX);
    project.run("test ./hello --profile la464-lsx --cpu 3A6000").exits(0);
    project.run("release ./hello --skip-checks --out wide").exits(0).says("not checked: greets of hello");
    project.run("verify wide").exits(0).says("only with other CPU features than the profile's: greets");
    project.run("release ./hello --profile la464-lsx --cpu 3A6000 --out no").exits(1).says("for la464-lsx");

    let lasx = "./hello --profile la464-lasx --workspace lasx";
    project.run(&format!("test {lasx} --cpu 2K3000")).exits(1);
    project.run(&format!("release {lasx} --out out")).exits(0);
    let port = &project.manifest("out")["ports"][0];
    assert_eq!(port["not_checked"], serde_json::json!([]));
    assert_eq!(port["checks"][0]["setting"]["features"], project.manifest("out")["requires"]["features"]);
}

#[test]
fn a_failure_stays_with_the_bytes_until_the_command_in_its_help_passes() {
    let project = Project::hello();
    let flawed = "[[check]]\nname = 'flawed'\nrun = 'false'\n";
    project.replace("hello/port.toml", GREETS, &format!("{GREETS}{flawed}"));
    project.run("test ./hello --profile la464-lsx --cpu 3A6000").exits(1);
    let refused = |more: &str| {
        let ran = project.run(&format!("release ./hello --out out{more}")).exits(1);
        let ran = ran.says("the check flawed of hello failed on emulator for 3A6000");
        ran.stderr.rsplit_once("`loongsmith ").unwrap().1.split('`').next().unwrap().to_owned()
    };
    // It now passes for the profile, which is another setting.
    project.replace("hello/port.toml", "'false'", "'true'");
    refused("");
    project.run("clean").exits(0);
    refused(" --skip-checks");
    let command = refused(" --skip-checks --workspace other");
    project.sh(&format!("\"$LOONGSMITH\" {command}"));
    project.run("release ./hello --out cleared --skip-checks").exits(0);

    project.replace("hello/port.toml", "'true'", "'false'");
    project.run("test ./hello --profile la464-lsx --cpu 3A6000 --check flawed").exits(1);
    project.replace("hello/port.toml", flawed, "");
    project.sh(&format!("\"$LOONGSMITH\" {}", refused("")));
    project.run("release ./hello --out out").exits(0).says("was then removed: flawed of hello");
    project
        .run("verify out")
        .exits(0)
        .says("flawed of hello failed on emulator for 3A6000, and was then removed");
}

#[test]
fn a_result_holds_for_its_own_page_size() {
    let project = Project::hello();
    let assumes_4_kib = "#include <stdio.h>\n#include <unistd.h>\n\
                         int main(void) { puts(getpagesize() == 4096 ? \"hello\" : \"\"); }\n";
    project.write("hello/src/hello.c", assumes_4_kib);
    project.run("test ./hello --page-size 4k").exits(0).says("4 KiB pages");
    project.run("release ./hello --skip-checks --out small").exits(0).says("only with 4 KiB pages: greets");
    project.run("verify small").exits(0).says("only with 4 KiB pages: greets");

    project.run("release ./hello --page-size 4k --out out").exits(1).says("16 KiB pages");
    project.run("test ./hello --page-size 4k").exits(0);
    project.run("release ./hello --skip-checks --out out").exits(1).says("the check greets of hello failed");
}

#[test]
fn checks_that_only_skip_neither_release_a_port_nor_clear_its_failure() {
    let project = Project::hello();
    let with = |run: &str| {
        let check = format!("[[check]]\nname = 'c'\nrun = '{run}'\n");
        project.port("hello", &[crate::project::LOCAL_SOURCE, crate::project::BUILD_HELLO, &check].concat());
    };
    with("echo skip a >>$RESULTS");
    project.run("release ./hello --out out").exits(2).says("nothing was checked");
    project.run("release ./hello --out unchecked --skip-checks").exits(0).says("not checked: c of hello");
    with("false");
    project.run("test ./hello").exits(1);
    with("echo skip a >>$RESULTS");
    project.run("test ./hello").exits(2);
    project.run("release ./hello --out out --skip-checks").exits(1).says("the check c of hello failed");
}

#[test]
fn a_program_must_find_its_libraries_as_it_is_released() {
    let project = Project::new();
    let own_test =
        "[[check]]\nname = 'links'\nsetup = '$CC $SRC/test.c -L$PREFIX/lib -lhalf'\nrun = '$RUNNER ./a.out'";
    let main = "int half(void);\nint main(void) { return half() != 21; }\n";
    let files = [("half.c", "int half(void) { return 21; }\n"), ("test.c", main)];
    project.port_with("half", &format!("{HALF}{own_test}"), &files);
    project.run("test ./half").exits(0);

    let program = |flags: &str, more: &str| {
        let recipe = format!(
            "depends = ['../half']\n[[step]]\ndriver = 'script'\nrun = '''$CC a.c -lhalf {flags} -o a'''\n\
             [[output]]\npath = 'bin/a'\nfrom = 'a'\n[[check]]\nname = 'runs'\nrun = '$RUNNER $PREFIX/bin/a'\n{more}"
        );
        project.port_with("a", &recipe, &[("a.c", main)]);
    };
    program("", "");
    project.run("release ./a --skip-checks --out no").exits(1).says("no rpath leads to `libhalf.so`");
    project.run("run --with ./a -- a").exits(127);
    project.run("test ./a").exits(1).says("libhalf.so: cannot open");

    let lab = loongsmith_testkit::Lab::new(&[]);
    let here = |dir: &str| {
        crate::support::run(
            project.command(&format!("verify {dir} --here --cpu 3A5000 --sysroot")).arg(lab.root()),
        )
    };
    program("", "[environment]\nscript = 'env.sh'\n[[output]]\npath = 'env.sh'\nkind = 'data'");
    project.run("release ./a --out sourced").exits(0);
    here("sourced").exits(0);
    // As an earlier loongsmith would have released it.
    project.sh(
        "cd sourced; recipe=records/ports/a/port.toml; old=$(sha256sum <$recipe | cut -c1-64); sed -i '/^script/d' $recipe
        sed -i s/$old/$(sha256sum <$recipe | cut -c1-64)/ *.json
        find . -type f ! -name SHA256SUMS -exec sha256sum {} + >SHA256SUMS",
    );
    project.run("verify sourced").exits(0).says("warning[release-library-path]");
    here("sourced").exits(1).says("`libhalf.so` is not in the sysroot");

    program(r"-Wl,-rpath,\$ORIGIN/../lib", "");
    project.run("release ./a --out out").exits(0);
    project.run("run --with ./a -- a").exits(0);
    here("out").exits(0);
}
