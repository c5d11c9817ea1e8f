//! The port `libstdcxx` as its dependents see it. Debian's archive stands in for the one that takes minutes to build.

use crate::project::Project;

const PORT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../ports/libstdcxx");
const RUNTIME: &str = "libstdc++-loongsmith.so.15";

/// A project with the port `./runtime`: the shipped recipe, less its source, its compilation and its checks.
fn with_runtime() -> Project {
    let project = Project::new();
    project.sh(&format!("cp -R {} runtime", loongsmith_base::shell::quote(PORT)));
    let recipe = project.read("runtime/port.toml");
    let at = |table: &str| recipe.find(table).unwrap();
    let top = recipe[..at("[[source]]")].replace("licence-files", "# licence-files");
    // Debian's archive has the normal code model, which the audit refuses, so a linker script names it.
    let step = r#"[[step]]
driver = "script"
run = """
archive=$($CXX -print-file-name=libstdc++.a)
sh "$PORT_DIR/install.sh" "$archive"
echo "INPUT($archive)" >"$PREFIX/lib/libstdc++.a"
"""
"#;
    project.write("runtime/port.toml", [&top, step, &recipe[at("[[output]]")..at("[audit]")]].concat());
    project
}

/// The port `./NAME`, whose step runs `script` with the runtime's sample sources in `$checks`.
fn dependent(project: &Project, name: &str, script: &str) {
    let step =
        format!("[[step]]\ndriver = 'script'\nrun = '''\nchecks=$PWD/checks; cd \"$PREFIX\"\n{script}'''");
    project.port_with(name, &format!("build-depends = ['../runtime']\n{step}\n[[output]]\npath = '*'"), &[]);
    project.sh(&format!("cp -R runtime/checks {name}/src"));
}

#[test]
fn the_libraries_of_a_port_share_one_runtime_which_is_released_with_them() {
    let project = with_runtime();
    dependent(
        &project,
        "p",
        "sh \"$checks/shared.sh\"; mkdir alone; $CXX -std=c++20 \"$checks/runtime.cc\" -o alone/runtime",
    );
    project.run("release ./p --system debian --out out --skip-checks").exits(0);
    for program in ["bin/linked", "bin/opens", "alone/runtime"] {
        project.run(&format!("run -- out/{program}")).exits(0);
    }
    assert!(project.path("out/lib").join(RUNTIME).is_file());
    assert!(!project.manifest("out")["requires"]["libraries"].to_string().contains("libstdc++"));

    // A program that loads no library of the port's stays one file.
    project.sh("cp out/alone/runtime moved");
    project.run("run -- ./moved").exits(0).says("the runtime works");
}

#[test]
fn the_runtime_does_not_clash_with_the_systems() {
    let project = with_runtime();
    let script = "$CXX -std=c++20 -shared -DENTRY=exercise \"$checks/runtime.cc\" -o first.so; cp first.so second.so\n\
                  LOONGSMITH_LINK_FLAGS= LOONGSMITH_PREFIXES= $CXX \"$checks/loader.cc\" -o loader";
    dependent(&project, "p", script);
    project.run("release ./p --system debian --out out --skip-checks").exits(0);
    assert!(project.manifest("out")["requires"]["libraries"].to_string().contains("libstdc++.so.6"));
    project.run("run -- out/loader").exits(0).says("second.so works");
}
