//! `wheels`, on small projects of its own and one of the user's index.

use crate::{
    drivers::HALF,
    project::Project,
    support::{Ran, run},
};

fn project() -> Project {
    let project = Project::on_debian();
    project.write("index.py", include_str!("wheelhouse_index.py"));
    project.sh("python3 index.py");
    project
}

/// An earlier run's answers may be in the cache.
fn wheels(project: &Project, lines: &str, options: &str) -> Ran {
    project.write("要求.txt", format!("\u{feff}--find-links links\r\n{lines}\r\n"));
    project.run(&format!("wheels -r 要求.txt {options}"))
}

fn rebuilt(ran: &Ran) -> Vec<String> {
    let ports = ran.json()["results"][0]["ports"].as_array().unwrap().clone();
    ports
        .iter()
        .filter(|port| port["rebuilt"] == true)
        .map(|port| port["port"].as_str().unwrap().to_owned())
        .collect()
}

/// One test, since each workspace has to assemble its own Python.
#[test]
fn a_failure_stops_no_other_wheel_and_the_second_run_does_what_is_left() {
    let project = project();
    let failed = wheels(&project, "lsapp\r\nlsneedy\r\nlsbroken\r\nlsonline", "--out out --upgrade").exits(1);
    let failed =
        failed.reports("error: lsneedy==1: ").reports("half.h: No such file").reports("[projects.lsneedy]");
    failed
        .reports("error: lsbroken: its check failed")
        .says("undefined symbol: nowhere")
        .prints("pass  lsfast")
        .reports("a build has no network")
        .reports("3 failures");
    assert!(!project.path("out").exists());

    project.port_with(
        "half",
        HALF,
        &[("half.c", "int half(void) { return 21; }\n"), ("LICENSE", "half's terms")],
    );
    let table = "[projects.LSNeedy]\nlibraries = ['./half']\ncheck = 'import lsneedy; assert lsneedy.value == 22'\n\
                 patches.'>1' = 'for another version'\npatches.'==1' = '''\n--- a/lsneedy.c\n+++ b/lsneedy.c\n@@ -2,2 +2,3 @@\n \
                 #include <half.h>\n+#define half() half() + 1\n static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, \"lsneedy\"};\n'''";
    project.write("table.toml", table.replace('\n', "\r\n"));
    let again =
        || wheels(&project, "lsapp\r\nlsneedy", "--table table.toml --out out --format json").exits(0);
    let ran = again();
    assert_eq!(rebuilt(&ran), ["half", "lsneedy-1-cp313", "wheelhouse-cp313"]);
    assert_eq!(
        ran.json()["results"][0]["differences"],
        serde_json::json!([{ "project": "lsfast", "missing": ["lsfast_avx"] }])
    );
    let tags = "cp313-cp313-manylinux_2_36_loongarch64";
    let expected = format!(
        "lsapp-1-py3-none-any.whl\nlsbase-1-py3-none-any.whl\nlsfast-1-{tags}.whl\nlsneedy-1-{tags}.whl"
    );
    assert_eq!(project.sh("cd out; ls *.whl"), expected);
    assert_eq!(
        project.sh("python3 -m zipfile -e out/lsneedy* x; cat x/*.dist-info/licenses/bundled/half/LICENSE"),
        "half's terms"
    );
    assert_eq!(rebuilt(&again()), [""; 0]);
    project.run("verify out").exits(0);
    assert_eq!(project.sh("grep -rl /tmp/.tmp out | grep -v pylock.toml || true"), "");
    wheels(&project, "lsapp", "--out out").exits(2).reports("already holds a release");

    let python =
        |arguments: &[&str]| run(project.command("run -q --wheels out -- python3").args(arguments)).exits(0);
    python(&["-c", "import lsapp, lsfast, lsneedy; print(lsfast.value + lsneedy.value)"]).prints("64");
    project.sh("mkdir www; cp -r out www");
    let served = format!("--index-url={}/out/simple", project.serve());
    for (at, source) in [&["--no-index", "--find-links=out"][..], &[&served]].into_iter().enumerate() {
        let target = format!("--target=site-{at}");
        python(
            &[
                &[
                    "-m",
                    "pip",
                    "--isolated",
                    "install",
                    "--no-compile",
                    "--disable-pip-version-check",
                    &target,
                    "lsapp",
                ],
                source,
            ]
            .concat(),
        );
        assert!(project.path(&format!("site-{at}/lsfast.cpython-313-loongarch64-linux-gnu.so")).exists());
    }

    // The lock alone gives the same wheels, whatever the index has gained.
    project.run("wheels -r out/pylock.toml --table table.toml --workspace other --out same").exits(0);
    project.sh("cd out; for wheel in *.whl; do cmp $wheel ../same/$wheel; done");

    // A port of the user's stands for a project, and a pure wheel that is asked for is reported as a loss.
    let port = "build-depends = ['cpython']\n[[output]]\npath = 'lsbase-1-py3-none-any.whl'\nfrom = 'lsbase-1-py3-none-any.whl'\nkind = 'data'";
    project.port_with("own", port, &[]);
    project.sh("cp links/lsbase-1-*.whl own/src");
    wheels(&project, "lsbase\r\nlsfast\r\n--only-binary lsfast", "--port ./own --out pure")
        .exits(0)
        .prints("lsfast lacks native modules");
    assert_eq!(project.sh("cd pure; ls *.whl"), "lsbase-1-py3-none-any.whl\nlsfast-1-py3-none-any.whl");
}

#[test]
fn a_requirement_that_cannot_be_met_is_named_with_its_fix() {
    let project = project();
    let wrong = format!("lsbase==1 --hash=sha256:{}", "0".repeat(64));
    for (lines, cause, fix) in [
        ("lsapp\r\nlsbase>=2", "要求.txt:4: lsbase>=2", "loosen or remove"),
        ("lsbase\r\nlsbaze", "要求.txt:4: your package index has no project `lsbaze`", "spelling"),
        ("lsbase>2", "no version meets `lsbase>2`", "the newest version is 2"),
        ("lsbinary", "`lsbinary` has no source distribution", "--port"),
        (&wrong, "no hash of lsbase==1", "add the hash"),
    ] {
        wheels(&project, &format!("--no-index\r\n{lines}"), "--out out").exits(1).reports(cause).reports(fix);
    }
    project.run("wheels lsapp --python 3.9 --out out").exits(2).reports("3.11 or 3.13");
    project.run("wheels --out out").exits(2).reports("there is no requirement");
}

#[test]
fn a_rust_project_is_built_by_maturin() {
    let project = Project::on_debian();
    project.run("wheels rpds-py==2026.12.2 --out out").exits(0).prints("pass  rpds-py");
    assert!(project.read("out/records/sbom.cdx.json").contains("pkg:cargo/pyo3@"));
}
