//! Real Bazel on a small workspace, with each kind of step that TensorFlow's recipe has.

use loongsmith_base::shell;
use loongsmith_testkit::Lab;
use serde_json::{Value, json};

use crate::{project::Project, server::Server, support::run};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/bazel");

/// A project with the port `./small` and the folder `overrides`.
fn small() -> (Project, Server) {
    let project = Project::new();
    let server = Server::start(project.path("served"));
    let debian = Lab::new(&["bazel-bootstrap"]).root().join("usr/share/bazel");
    project.sh(&shell::join([
        "sh",
        &format!("{FIXTURE}/prepare.sh"),
        FIXTURE,
        &server.url,
        debian.to_str().unwrap(),
    ]));
    if let Ok(port) = std::env::var("LOONGSMITH_TEST_RUNTIME") {
        project.replace("small/port.toml", "../runtime", &port);
    }
    (project, server)
}

fn has(list: &Value, wanted: impl Fn(&Value) -> bool) -> bool {
    list.as_array().unwrap().iter().any(wanted)
}

#[test]
fn a_workspace_is_built_run_released_and_rebuilt() {
    let (project, server) = small();
    let cache = format!("{}/cache", server.url);
    let settings =
        format!("--set overrides=overrides --set remote-cache={}", cache.replace("://", "://me:secret@"));
    project.run(&format!("release ./small --out out {settings}")).exits(0).says("pass  runs");
    assert_eq!(project.run("run -q -- out/bin/hello").exits(0).stdout, "patched 42 7 128 128\n");

    let requests = server.requests();
    for wanted in ["GET /loongarch64.patch.gz", "GET /fetched.tar", "PUT /cache/ac/"] {
        assert!(requests.iter().any(|request| request.starts_with(wanted)), "no {wanted} in {requests:?}");
    }
    assert!(!requests.contains(&"GET /never.tar".to_owned()));
    assert!(project.read("work/ports/small/logs/step-1-analysis.log").contains("0 total actions"));
    assert!(project.path("work/ports/small/state/la464-lsx/execroot").is_dir());
    assert_eq!(project.sh("grep -rl -e secret -e 项目 out work/ports/small/logs || true"), "");

    let manifest: Value = serde_json::from_str(&project.read("out/loongsmith-release.json")).unwrap();
    let (port, libraries) = (&manifest["ports"][1], &manifest["requires"]["libraries"]);
    assert!(
        has(libraries, |name| name == "libgcc_s.so.1") && !has(libraries, |name| name == "libstdc++.so.6")
    );
    assert_eq!(port["remotes"], json!([cache]));
    let commit = project.sh("git -C overrides/answer rev-parse HEAD");
    for (name, revision) in [("answer", &*commit), ("platforms", "Debian's")] {
        assert!(has(&port["sources"], |source| source["part"] == name && source["revision"] == revision));
    }
    assert!(has(&port["downloads"], |file| file["sha256"] == project.sum("served/fetched.tar").as_str()));
    for (path, name) in [("ports/small/overrides", "answer"), ("bazel/small", "fetched")] {
        assert!(project.read(&format!("out/records/licences/{path}/{name}/LICENSE")).contains(name));
    }
    assert!(has(&manifest["licences"]["missing"], |what| what
        == "small 1.0: the source in `overrides/platforms`"));
    // Two libraries, the program, and the host's tool.
    let passed = port["flags_passed"].as_object().unwrap();
    assert!(passed.values().map(|count| count.as_u64().unwrap()).sum::<u64>() >= 4);
    assert!(passed.keys().all(|flags| flags.ends_with("-mno-lasx") && flags.contains("-mcmodel=medium")));

    // Where the overrides are is no reason to build, and what is in them is.
    project.sh("mv overrides moved");
    project.run("build ./small --set overrides=moved").exits(0).says("small 1.0 for la464-lsx is up to date");
    project.write("moved/answer/answer.c", "int answer(void) { return 41; }\n");
    project
        .run("build ./small --set overrides=moved -n")
        .exits(0)
        .says("source `answer` changed")
        .says("with local changes");

    // Bazel's earlier work is kept, and must not outlive a change to a header.
    project.write("moved/answer/answer.c", "#include \"value.h\"\nint answer(void) { return VALUE; }\n");
    project.replace("moved/answer/BUILD", "\"answer.c\"", "\"answer.c\", \"value.h\"");
    for value in ["40", "41"] {
        project.write("moved/answer/value.h", format!("#define VALUE {value}\n"));
        project.run("build ./small --set overrides=moved").exits(0);
        project
            .run("run -q -- work/ports/small/prefix/bin/hello")
            .exits(0)
            .says(&format!("patched {value} "));
    }

    // A rebuild that asked the remote cache would prove nothing.
    project.sh("rm -r moved upstream small");
    project.run("verify out --rebuild --offline").exits(0).says("the same bytes");
    assert_eq!(server.requests(), [""; 0]);
}

#[test]
fn what_bazel_would_trip_over_is_reported_before_it_starts() {
    let (project, server) = small();
    project.sh("sed -i s/loongarch64/riscv128/ overrides/platforms/cpu/BUILD; rm overrides/answer/WORKSPACE");
    let words =
        format!("build ./small --set overrides=overrides --offline --set remote-cache={}", server.url);
    run(project.command(&words).env("LOONGSMITH_BINFMT", "off"))
        .exits(2)
        .says("the override `platforms` has no `cpu:loongarch64`")
        .says("the override `answer` is not a Bazel repository")
        .says("a remote cache or executor needs the network")
        .says("no binfmt handler is to be had: use Linux 6.7")
        .says("loongarch64.patch.gz");
    assert!(!project.path("work/ports/libstdcxx").exists());
}

#[test]
fn a_step_cannot_send_the_host_flags_to_another_platform() {
    let project = Project::new();
    let step = |rest: &str| {
        project.port("p", &format!("[[step]]\ndriver = 'bazel'\n{rest}\n[[output]]\npath = 'a'"));
        project.run("build ./p --dry-run")
    };
    step("targets = ['//:a']").exits(0).says("--host_platform=//loongsmith-bazel:platform");
    step("targets = ['//:a']\nbazel = { includes = ['${PREFIX}/a'] }")
        .exits(0)
        .says("--copt=-isystem/")
        .says("--host_copt=-isystem/");
    step("targets = ['//:a']\nargs = ['--host_platform=@platforms//host']")
        .exits(2)
        .says("may not pass `--host_platform`");
    step("targets = ['//:a']\nbazel = { extra-args = '-k --jobs=9' }").exits(2).says("may not pass `--jobs`");
    step("targets = ['//:a']\nbazel = { python-stubs = ['../a'] }").exits(2).says("is not a name");
    step("targets = ['//:a']\nhost = true").exits(2).says("`host` has no meaning");
    step("").exits(2).says("needs `targets`");
}
