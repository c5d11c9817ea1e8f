//! `release` and `verify`.

use loongsmith_testkit::{Lab, debian_package};
use serde_json::json;

use crate::{project::Project, support::Ran};

const MANIFEST: &str = "loongsmith-release.json";

fn released() -> Project {
    let project = Project::hello();
    project.write("hello/src/LICENSE", "the licence");
    project.write("hello/add.patch", "--- /dev/null\n+++ b/added\n@@ -0,0 +1 @@\n+text\n");
    project.replace(
        "hello/port.toml",
        "[[step]]",
        "[[patch]]\nfile = 'add.patch'\n[[source]]\npath = 'more'\ninto = 'third party'\n[[step]]",
    );
    project.write("hello/more/code.c", "");
    project
        .run("release ./hello --out out")
        .exits(0)
        .says("no licence text was found for hello 1.0: the source in `third party`");
    project
}

/// Verifies a copy of `out` after a script has changed it. `resum` there writes the sums anew.
fn verify_after(project: &Project, script: &str) -> Ran {
    let resum = "resum() { find . -type f ! -name SHA256SUMS -exec sha256sum {} + >SHA256SUMS; }";
    project.sh(&format!("{resum}; rm -rf copy; cp -a out copy; cd copy; {script}"));
    // With no cache and no programs, there is no toolchain to be had.
    crate::support::run(
        project.command("verify copy").env("LOONGSMITH_HOME", "/dev/null/none").env("PATH", ""),
    )
}

#[test]
fn a_release_holds_its_records_and_is_the_same_from_any_workspace() {
    let project = released();
    project.sh("cd out; sha256sum --strict -c SHA256SUMS; test ! -e records/ports/hello/src");
    let manifest = project.manifest("out");
    let port = &manifest["ports"][0];
    assert_eq!(
        (&manifest["format"], &manifest["requires"]["libraries"][0]),
        (&1.into(), &"libc.so.6".into())
    );
    assert_eq!(
        (&port["checks"][0]["machine"]["name"], &port["audit"]["files"]["bin/hello"]),
        (&"emulator".into(), &"fits".into())
    );
    assert!(port["flags_passed"].as_object().unwrap().keys().all(|flags| flags.ends_with("-mno-lasx")));
    assert_eq!(
        project.sum(&format!("out/{}", port["patches"][0]["file"].as_str().unwrap())),
        project.sum("hello/add.patch")
    );
    assert_eq!(project.read("out/records/licences/ports/hello/LICENSE"), "the licence");
    project.sh("mkdir again");
    project.run("release ./hello --workspace other/place --out again").exits(0);
    project.sh("diff -r out again");
}

#[test]
fn the_sbom_validates_against_its_schema() {
    let (project, lab) =
        (released(), Lab::new(&["python3-cyclonedx-lib", "python3-jsonschema", "python3-referencing"]));
    let validate = |sbom: &str| {
        lab.write("sbom.json", sbom);
        lab.sh("python3 -c '
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
print(JsonStrictValidator(SchemaVersion.V1_5).validate_str(open(\"sbom.json\").read()))'")
    };
    let sbom = project.read("out/records/sbom.cdx.json");
    assert_eq!(validate(&sbom), "None\n");
    assert!(sbom.contains("\"serialNumber\": \"urn:uuid:"));
    assert_ne!(validate(&sbom.replace("SHA-256", "SHA256")), "None\n");
    assert!(
        sbom.contains(project.sum("out/bin/hello").as_str())
            && sbom.contains("pkg:generic/glibc@2.36")
            && sbom.contains("pkg:deb/debian/libgcc-15-dev-loong64-cross@")
            && !sbom.contains("libc6-dev")
    );
}

#[test]
fn verify_names_each_kind_of_damage() {
    let project = released();
    verify_after(&project, "sed -i 's/$/\r/' SHA256SUMS").exits(0).says("hello 1.0 fits la464-lsx");
    for (script, rule, path) in [
        ("printf x | dd of=bin/hello bs=1 seek=999 conv=notrunc", "release-changed", "bin/hello"),
        ("echo >>bin/hello; resum", "release-changed", "bin/hello"),
        ("rm bin/hello; ln -s ../../out/bin/hello bin", "release-changed", "bin/hello"),
        ("rm bin/hello", "release-missing", "bin/hello"),
        ("rm records/patches/hello/*; resum", "release-missing", "records/patches/hello/01-add.patch"),
        ("touch bin/extra; resum", "release-extra", "bin/extra"),
        ("mkfifo pipe", "release-extra", "pipe"),
        ("mkdir -p records/ports/hello/empty", "release-extra", "records/ports/hello/empty"),
        ("ln -s /etc/passwd bin/link", "release-extra", "bin/link"),
        ("touch \"$(printf 'a\\377')\"", "release-extra", "a"),
        ("chmod u+s bin/hello", "release-mode", "bin/hello"),
        ("chmod g+s bin/hello", "release-mode", "bin/hello"),
        ("chmod o+w bin", "release-mode", "bin"),
        ("chmod +x records/ports/hello/port.toml", "release-mode", "records/ports/hello/port.toml"),
        ("chmod -x bin/hello", "release-mode", "bin/hello"),
        ("sed -i s/emulator/native/ *.json", "release-changed", MANIFEST),
        (r#"sed -i 's/"glibc": "[0-9.]*"/"glibc": "2.28"/' *.json; resum"#, "release-requires", MANIFEST),
        (": >SHA256SUMS", "release-sums", MANIFEST),
        ("echo junk >>SHA256SUMS", "release-sums", "SHA256SUMS"),
        ("rm SHA256SUMS", "release-missing", "SHA256SUMS"),
    ] {
        verify_after(&project, script).exits(1).says(&format!("error[{rule}]")).says(&format!("--> {path}"));
    }
    verify_after(&project, "rm *.json").exits(1).says("loongsmith-release.json` is missing");
    verify_after(&project, "truncate -s 999 *.json").exits(1).says("is damaged");
    verify_after(&project, "sed -i 's,\"bin/hello\",\"../out/bin/hello\",' *.json; resum")
        .exits(1)
        .says("leaves the release");
    verify_after(&project, "sed -i 's/\"format\": 1/\"format\": 2/' *.json")
        .exits(2)
        .says("upgrade loongsmith");
    project.run("verify hello").exits(2).says("is not a release");
}

#[test]
fn verify_checks_each_claim_of_the_manifest() {
    let project = released();
    let manifest = project.manifest("out");
    let zeros = "0".repeat(64);
    for (pointer, value, rule) in [
        ("/schema", json!(2), "claim"),
        ("/loongsmith", json!("9.9"), "sbom"),
        ("/requires/world", json!("old"), "requires"),
        ("/requires/loaders", json!([]), "requires"),
        ("/requires/libraries", json!([]), "requires"),
        ("/requires/features", json!([]), "requires"),
        ("/carries_inputs", json!(true), "claim"),
        ("/licences/found", json!({ "hello": ["records/licences/none"] }), "claim"),
        ("/ports/0/version", json!("2.0"), "claim"),
        ("/ports/0/licence", json!("GPL-2.0"), "claim"),
        ("/ports/0/requested", json!(false), "claim"),
        ("/ports/0/depends", json!(["zlib"]), "claim"),
        ("/ports/0/options", json!({ "a": "b" }), "claim"),
        ("/ports/0/sources/0/path", json!("other"), "claim"),
        ("/ports/0/folders/0/sha256", json!(zeros), "sbom"),
        ("/ports/0/patches", json!([]), "claim"),
        ("/ports/0/patches/0/sha256", json!(zeros), "claim"),
        ("/ports/0/compiler", json!("clang"), "sbom"),
        ("/ports/0/flags", json!(["-O3"]), "claim"),
        ("/ports/0/artifacts/0/kind", json!("data"), "audit"),
        ("/ports/0/audit/files", json!({}), "claim"),
        ("/ports/0/audit/runs_on", json!(["2K0300"]), "claim"),
        ("/ports/0/audit/provides", json!(["libc.so.6"]), "requires"),
        ("/ports/0/audit/settings/allow-unproven", json!("why not"), "claim"),
        ("/ports/0/checks", json!([]), "claim"),
        ("/ports/0/checks/0/status", json!("fail"), "claim"),
        ("/ports/0/checks/0/target", json!("3A6000"), "claim"),
        ("/ports/0/checks/0/machine/name", json!("native"), "claim"),
    ] {
        let mut forged = manifest.clone();
        *forged.pointer_mut(pointer).unwrap() = value;
        project.write("forged.json", forged.to_string());
        let ran = verify_after(&project, &format!("cat ../forged.json >{MANIFEST}; resum"));
        assert!(ran.stdout.contains(&format!("error[release-{rule}]")), "{pointer}: {ran:?}");
        ran.exits(1);
    }
    project.run("verify out").exits(0).says("not checked: the manifest's word on how it was made");
}

#[test]
fn an_artifact_of_another_profile_fails_even_with_its_sums_forged() {
    let project = Project::hello();
    project.replace(
        "hello/src/hello.c",
        "int main(void) {",
        "int v[64];\nint main(int n, char **a) { for (int i = 0; i < 64; i++) v[i] += n;",
    );
    project.run("release ./hello --profile la464-lsx --profile la464-lasx --out both").exits(0);
    project.sh("mv both/la464-lsx out");
    let swap = "cp ../both/la464-lasx/bin/hello bin";
    verify_after(&project, swap).exits(1).says("error[release-changed]").says("--> bin/hello");
    let (old, new) = (project.sum("out/bin/hello"), project.sum("both/la464-lasx/bin/hello"));
    verify_after(&project, &format!("{swap}; sed -i s/{old}/{new}/ {MANIFEST}; resum"))
        .exits(1)
        .says("LASX")
        .says("bin/hello");
}

#[test]
fn a_release_overwrites_nothing_and_refuses_failed_checks() {
    let project = released();
    project
        .run("release ./hello --out out --profile la464-lasx --workspace wide")
        .exits(2)
        .says("already holds a release for la464-lsx");
    project.run("release ./hello --out out --profile all --workspace all").exits(2).says("never mixed");
    project.run("release ./hello --out hello").exits(2).says("is not an empty directory");
    project.replace("hello/port.toml", "grep -x hello", "grep -x bye");
    project.run("release ./hello --out unchecked --skip-checks").exits(0).says("hello ran no check");
    project
        .run("verify unchecked")
        .exits(0)
        .says("not checked: the manifest records that hello passed no check");
    project.run("release ./hello --out failed").exits(1).says("the check greets of hello failed on emulator");
    project.run("release ./hello --out failed --skip-checks").exits(1).says("nothing was released");
    assert_eq!(project.sh("ls -A | xargs"), "hello out unchecked work");
}

#[test]
fn a_rebuild_shows_a_build_that_does_not_repeat() {
    let project = released();
    project.sh("mv hello moved");
    project.run("verify out --rebuild --launcher ccache").exits(2).says("proves nothing");
    project
        .run("verify out --rebuild --offline")
        .exits(0)
        .says("a rebuild gives the same bytes for 1 artifact");
    project.port("random", "[[source]]\npath = '../random'\n[[step]]\ndriver = 'script'\nrun = 'sh $PORT_DIR/make.sh'\n[[output]]\npath = 'dice'\nkind = 'data'\n");
    project.write("random/make.sh", "head -c 16 /dev/urandom >$PREFIX/dice");
    project.run("release ./random --out dice").exits(0);
    assert!(!project.path("dice/records/ports/random/make.sh").exists());
    project.run("verify dice --rebuild").exits(1).says("error[rebuild-differs]").says("--> dice");
}

#[test]
fn here_judges_the_cpu_and_the_system() {
    let project = Project::hello();
    project.run("release ./hello --profile la464-lasx --out out").exits(0);
    let on = |cpu: &str, root: &std::path::Path| {
        crate::support::run(project.command(&format!("verify out --here --cpu {cpu} --sysroot")).arg(root))
    };
    let lab = Lab::new(&[]);
    on("3A5000", lab.root()).exits(0).says("the system has the loader");
    on("2K3000", lab.root()).exits(1).says("the 2K3000 is not known to have lasx");
    on("3A5000", &debian_package("busybox-static:loong64"))
        .exits(1)
        .says("`libc.so.6` is not in the sysroot");
    project.run("verify out --here").exits(1).says("the release is for LoongArch64");
}

/// Every later version must open this release as it is.
#[test]
fn a_release_of_format_1_still_verifies_and_its_port_still_builds() {
    let project = Project::new();
    project.sh(&format!(
        "cp -r '{}/tests/format-1' old; cp -r old/records/ports/note note",
        env!("CARGO_MANIFEST_DIR")
    ));
    project.run("verify old").exits(0);
    project.run("test ./note").exits(0);
    assert_eq!(project.read("work/ports/note/prefix/share/note"), project.read("old/share/note"));
}

#[test]
fn the_documented_ci_recipe_passes_a_good_project_and_fails_a_bad_one() {
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/install.md")).unwrap();
    let recipe = page.split("```").find_map(|block| block.strip_prefix("sh\nset -eu\n")).unwrap();
    let project = Project::hello();
    project.replace("hello/port.toml", "path = 'src'", "path = '.'");
    project.sh("mv hello/src/* hello; mkdir reports");
    // A workspace of the test's own, in place of the user's default one.
    let loongsmith = r#"loongsmith() { case $1 in audit) "$LOONGSMITH" "$@" ;; *) "$LOONGSMITH" "$@" --workspace ../work ;; esac; }"#;
    project.write("ci.sh", format!("{loongsmith}\ncd hello; OUT=../reports\n{recipe}"));
    project.sh(
        "sh -eu ci.sh; grep -q greets reports/junit.xml; grep -q 2.1.0 reports/audit.sarif; rm -r reports/*",
    );
    project.replace("hello/hello.c", "hello", "bye");
    project.sh("if sh -eu ci.sh; then exit 1; fi; test ! -e reports/dist");
}
