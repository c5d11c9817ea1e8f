//! What the released loongsmith made and promised, against today's. It is built from this repository's history.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use regex::Regex;
use serde_json::Value;

use crate::{
    project::{BUILD_HELLO, GREETS, HELLO_C, LOCAL_SOURCE, Project},
    support::{BINARY, Ran, loongsmith, run, subcommands},
};

const COMMIT: &str = "558f7a5";

static RELEASED: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| {
    let crate_dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut build = Command::new("sh");
    build.arg(crate_dir.join("tests/it/compatibility/build-released.sh")).arg(COMMIT).arg(target);
    let ran = run(build.current_dir(crate_dir.join("../..")));
    if ran.status == Some(0) {
        Ok(target.join(format!("debug/loongsmith-{COMMIT}")))
    } else {
        Err(ran.stderr)
    }
});

fn released() -> &'static Path {
    RELEASED.as_ref().unwrap_or_else(|error| panic!("cannot build {COMMIT}:\n{error}"))
}

/// `words` are split at spaces.
fn run_with(binary: impl AsRef<Path>, project: &Project, words: &str) -> Ran {
    run(Command::new(binary.as_ref()).args(words.split(' ')).current_dir(&project.dir))
}

/// `./hello` is made by make from a patched local source. `./app` is made by CMake, and needs the shared library of
/// `./half`.
fn ports() -> Project {
    let project = Project::new();
    project.write("hello/src/hello.c", HELLO_C.replace("hello", "unported"));
    let lines: Vec<_> = HELLO_C.lines().collect();
    let (include, main, unported) = (lines[0], lines[1], lines[1].replace("hello", "unported"));
    let patch = format!("--- a/hello.c\n+++ b/hello.c\n@@ -1,2 +1,2 @@\n {include}\n-{unported}\n+{main}\n");
    project.write("hello/greet.patch", patch);
    let more = "[[patch]]\nfile = 'greet.patch'\n[[doctor.rung]]\nname = 'runs'\nrun = '\"$RUNNER\" \"$PREFIX/bin/hello\"'\ncure = 'build it'\n";
    project.port("hello", &[LOCAL_SOURCE, more, BUILD_HELLO, GREETS].concat());

    let cmake = |rest: &str| format!("cmake_minimum_required(VERSION 3.20)\nproject(p C)\n{rest}");
    let library = cmake("add_library(half SHARED half.c)\ninstall(TARGETS half)\n");
    project.port_with(
        "half",
        "[[step]]\ndriver = 'cmake'\n[[output]]\npath = 'lib'",
        &[("CMakeLists.txt", &library), ("half.c", "int half(void) { return 21; }\n")],
    );
    let program = cmake(
        "find_library(HALF half REQUIRED)\nadd_executable(app app.c)\ntarget_link_libraries(app ${HALF})\ninstall(TARGETS app)\n",
    );
    project.port_with(
        "app",
        "depends = ['../half']\n[[step]]\ndriver = 'cmake'\n[[output]]\npath = 'bin'\n\
         [[check]]\nname = 'adds'\nrun = '\"$RUNNER\" \"$PREFIX/bin/app\"'",
        &[
            ("CMakeLists.txt", &program),
            ("app.c", "int half(void);\nint main(void) { return half() != 21; }\n"),
        ],
    );
    project
}

#[test]
fn its_releases_verify_and_rebuild_and_its_workspaces_build() {
    let project = ports();
    for (port, carry) in [("hello", " --carry"), ("app", "")] {
        let release = format!("release ./{port} --workspace work --out {port}-release{carry}");
        run_with(released(), &project, &release).exits(0);
        project.run(&format!("verify {port}-release")).exits(0).prints("is verified");
        let rebuilt = project.run(&format!("verify {port}-release --rebuild")).exits(0).prints("is verified");
        assert!(!rebuilt.stdout.contains("that the sources give these artifacts"), "{rebuilt:#?}");
        project.run(&format!("release ./{port} --system debian --out {port}-again")).exits(0);
        let artifacts = |dir: String| project.manifest(&dir)["ports"][0]["artifacts"].clone();
        assert_eq!(artifacts(format!("{port}-release")), artifacts(format!("{port}-again")));
    }
    project.write("app-release/bin/app", "damaged");
    project.run("verify app-release").exits(1).prints("bin/app");
}

/// A workspace in which the released binary has failed to build `./hello`, and a person has then fixed the tree.
fn with_edit() -> Project {
    let project = Project::hello();
    project.write("hello/src/hello.c", format!("#error unported\n{HELLO_C}"));
    run_with(released(), &project, "build ./hello --workspace work").exits(1).reports("unported");
    // File times have the kernel's coarse clock, and no person edits within one of its ticks.
    std::thread::sleep(std::time::Duration::from_millis(50));
    project.replace("work/ports/hello/build/hello.c", "#error unported", "/* my fix */");
    project
}

#[test]
fn an_edit_in_its_workspace_becomes_a_patch() {
    let project = with_edit();
    project.run("patch ./hello -m fix").exits(0).prints("0001-fix.patch: hello.c");
    project.run("test ./hello").exits(0);
}

#[test]
fn an_edit_in_its_workspace_outlives_a_build() {
    let project = with_edit();
    // Nothing records when that build ended, so the edit may be its own: it is copied, and stops nothing.
    let ran = project.run("build ./hello").exits(1);
    let copied = Regex::new("build/hello.c.* are copied to `(.*)`").unwrap().captures(&ran.stderr);
    let dir = &copied.unwrap_or_else(|| panic!("{ran:#?}"))[1];
    assert_eq!(project.read(&format!("{dir}/build/hello.c")), format!("/* my fix */\n{HELLO_C}"));
}

#[test]
fn its_saved_machines_give_the_same_verdict() {
    let project = ports();
    run_with(released(), &project, "build ./hello --workspace work").exits(0);
    let then =
        run_with(released(), &project, "doctor --for ./hello --workspace work --capture saved --format json");
    let now =
        project.run("doctor --for ./hello --root saved --format json").exits(0).prints("as recorded").json();
    assert_eq!(now["machine"], then.exits(0).json()["machine"]);
}

/// The type of the value at each path, such as `.results[].status`.
fn shape(value: &Value, path: String, types: &mut BTreeMap<String, &'static str>) {
    let kind = match value {
        Value::Null => {
            types.entry(path).or_insert("null");
            return;
        }
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            for item in items {
                shape(item, format!("{path}[]"), types);
            }
            "array"
        }
        Value::Object(fields) => {
            for (key, item) in fields {
                shape(item, format!("{path}.{key}"), types);
            }
            "object"
        }
    };
    types.insert(path, kind);
}

/// The fields of `then` that `now` lacks, or has with another type.
fn lost_fields(what: &str, then: &Value, now: &Value) -> Vec<String> {
    let (mut old_types, mut new_types, mut lost) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    shape(then, String::new(), &mut old_types);
    shape(now, String::new(), &mut new_types);
    for (path, kind) in old_types {
        let found = new_types.get(&path).copied().unwrap_or("missing");
        if found != kind && (kind != "null" || found == "missing") {
            lost.push(format!("{what}: {path} was {kind}, and is {found}"));
        }
    }
    lost
}

#[test]
fn copies_of_its_shipped_ports_are_planned_with_the_same_fields() {
    let (project, mut lost) = (Project::new(), Vec::new());
    let list = run_with(released(), &project, "list --format json").exits(0).json();
    let ports = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("loongsmith-{COMMIT}/old/ports"));
    std::os::unix::fs::symlink(ports, project.path("ports")).unwrap();
    for port in list["ports"].as_array().unwrap() {
        let name = port["name"].as_str().unwrap();
        // On another system a wheel has no Debian packages, and an empty list shows no fields.
        let [then, now] =
            [(released(), ""), (Path::new(BINARY), " --system debian")].map(|(binary, system)| {
                let words = format!("build ports/{name} --workspace work --dry-run --format json{system}");
                let mut document = run_with(binary, &project, &words).exits(0).json();
                // Its dependencies are each binary's own.
                document["results"][0]["plans"].as_array_mut().unwrap().pop().unwrap()
            });
        lost.extend(lost_fields(name, &then, &now));
    }
    assert!(lost.is_empty(), "{}", lost.join("\n"));
}

#[test]
fn its_exit_statuses_and_json_fields_hold() {
    let (old, new, mut lost) = (ports(), ports(), Vec::new());
    let steps = [
        (":", "list"),
        (":", "cpu 3A6000"),
        (":", "init half/src --out drafted"),
        ("printf '#ifndef __x86_64__\\n#error unsupported architecture\\n#endif\\n' >gate.c", "scan gate.c"),
        ("echo 'configure: error: cannot guess build type' >log", "explain log"),
        (":", "prepare ./hello --workspace work"),
        (":", "build ./app ./hello --workspace work"),
        (":", "build ./app ./hello --workspace work --dry-run"),
        (":", "test ./hello --workspace work"),
        (":", "env ./half --workspace work"),
        (":", "doctor"),
        (":", "doctor --for ./hello --workspace work"),
        (":", "release ./app ./hello --workspace work --out out"),
        (":", "verify out"),
        (":", "audit out/bin out/lib"),
        (":", "audit out/bin --world old"),
        ("echo >>out/bin/app", "verify out"),
        ("sed -i 's/-x hello/-x bye/' hello/port.toml", "test ./hello --workspace work"),
        (
            "echo '#error' >>work/ports/hello/build/hello.c",
            "patch ./hello --workspace work --discard --dry-run",
        ),
        (":", "patch ./hello --workspace work -m break"),
        (":", "build ./hello --workspace work"),
        (":", "clean --workspace work"),
    ];
    for (script, words) in steps {
        let [then, now] = [(released(), &old), (Path::new(BINARY), &new)].map(|(binary, project)| {
            project.sh(script);
            run_with(binary, project, &format!("{words} --format json"))
        });
        assert!(now.status == then.status && !then.stdout.is_empty(), "{words}\n{then:#?}\n{now:#?}");
        lost.extend(lost_fields(words, &then.json(), &now.json()));
    }
    for file in ["out/loongsmith-release.json", "out/records/sbom.cdx.json"] {
        let [then, now] = [&old, &new].map(|project| serde_json::from_str(&project.read(file)).unwrap());
        lost.extend(lost_fields(file, &then, &now));
    }
    // Today's emulator has no limit to report, so that list is empty.
    lost.retain(|field| !field.contains(".limits[] "));
    // These keys are the names of licence texts, and Debian's C library is no longer linked.
    lost.retain(|field| !field.contains(".records/licences/debian/") && !field.contains(".found.Debian's "));
    assert!(lost.is_empty(), "{}", lost.join("\n"));
}

#[test]
fn its_commands_flags_and_values_are_accepted() {
    let option = Regex::new(r"^ {2,6}(?:(-\w), )?(--[\w-]+)( \[?<)?").unwrap();
    let values = Regex::new(r"\[possible values: (.*)\]|^ +- ([\w-]+): ").unwrap();
    // Arguments are parsed in order, so `--help` succeeds only if those before it are accepted.
    let attempt = |argv: &[&str]| run(loongsmith(argv).arg("--help"));
    let (mut flags, unknown) = (0, "unexpected argument");
    for command in subcommands(&mut Command::new(released())) {
        attempt(&[&command, "--no-such-flag"]).reports(unknown);
        let help = run(Command::new(released()).args([&command, "--help"])).exits(0).stdout;
        let mut argv = vec![&*command];
        for line in help.lines() {
            if let Some(found) = option.captures(line) {
                for flag in [found.get(1), found.get(2)].into_iter().flatten() {
                    argv = vec![&command, flag.as_str()];
                    let ran = attempt(&argv);
                    let lacks_value = found.get(3).is_some() && ran.stderr.contains("a value is required");
                    assert!(ran.status == Some(0) || lacks_value, "{argv:?}: {ran:#?}");
                    flags += 1;
                }
            }
            if let Some(found) = values.captures(line) {
                for value in found.get(1).or(found.get(2)).unwrap().as_str().split(", ") {
                    attempt(&[&argv[..], &[value]].concat()).exits(0);
                }
            }
        }
    }
    assert!(flags > 200, "only {flags} flags were found in the help");
}
