//! The Go driver.

use crate::{project::Project, server::Server, support::run};

const PUBLISH: &str = include_str!("go_proxy.sh");

const MAIN: &str = r#"package main

// #ifdef __loongarch_sx
// #define HAS_LSX 1
// #endif
import "C"
import "crypto/rand"
import "example.com/Word"

func main() { rand.Read(make([]byte, 99)); println(word.Word, C.HAS_LSX) }
"#;

#[test]
fn a_module_with_a_dependency_and_c_is_built_and_released() {
    let project = Project::new();
    project.write("hi/go.mod", "module example.com/hi\ngo 1.21\nrequire example.com/Word v1.0.0\n");
    project.write("hi/main.go", MAIN);
    project.sh(PUBLISH);
    project.run("init hi").exits(0).says("the go driver");
    let (proxy, sums) = (project.serve(), project.read("hi/go.sum"));
    let with_proxy = |words| run(project.command(words).env("GOPROXY", &proxy));

    project.write("hi/go.sum", sums.replacen("h1:", "h1:A", 1));
    with_proxy("build ./hi").exits(1).says("wrong checksum for the module example.com/Word");
    // The proxy lacks this module, and nothing needs it.
    let unused = sums.replace("example.com/Word", "example.com/gone");
    project.write("hi/go.sum", sums + &unused);
    with_proxy("release ./hi --out out").exits(0);
    project.run("run out/bin/hi").exits(0).says("hello 1\n");
    assert!(project.read("out/records/sbom.cdx.json").contains("pkg:golang/example.com/Word@v1.0.0"));
    assert!(project.path("out/records/licences/modules/example.com/Word@v1.0.0/LICENSE").exists());
    let compilations = &project.manifest("out")["ports"][0]["flags_passed"]["go GOARCH=loong64"];
    assert!(compilations.as_u64().unwrap() > 5, "each package is one compilation");
}

/// Its step stops once Go has found every import, since compiling takes long.
fn with_workspace() -> Project {
    let project = Project::new();
    project.write("hi/go.mod", "module example.com/hi\ngo 1.21\nrequire example.com/Word v1.0.0\n");
    project.write("hi/hi.go", "package hi\nimport _ \"example.com/Word\"\n");
    project.sh(PUBLISH);
    project.write("p/src/app/go.mod", "module example.com/app\ngo 1.21\n");
    project.write("p/src/app/main.go", "package main\nimport _ \"example.com/hi\"\nfunc main() {}\n");
    project.write("p/src/go.work", "go 1.21\nuse ./app\nuse ./hi\n");
    project.sh("mv hi p/src");
    let step = "[[step]]\ndriver = 'go'\ndir = 'app'\nargs = ['-n']\n";
    project.port(
        "p",
        &format!("[[source]]\npath = 'src'\n{step}[[output]]\npath = 'w'\nfrom = 'go.work'\nkind = 'data'\n"),
    );
    project
}

#[test]
fn a_workspace_needs_only_what_it_imports_and_a_plan_is_no_compilation() {
    let project = with_workspace();
    project.sh("rm www/*/*/*/*.info");
    run(project.command("release ./p --out out").env("GOPROXY", project.serve())).exits(0);
    assert_eq!(project.manifest("out")["ports"][0]["flags_passed"], serde_json::json!({}));
    project.run("build ./p --offline --workspace second").exits(0);
}

#[test]
fn a_private_module_comes_from_its_repository_and_not_from_the_proxy() {
    for (name, value) in [("GOPRIVATE", "corp.invalid"), ("GOPROXY", "direct")] {
        let project = Project::new();
        // With `.git` in its path, Go asks no web server where the module is.
        project.write("hi/go.mod", "module corp.invalid/hi\ngo 1.21\nrequire corp.invalid/Word.git v1.0.0\n");
        project.write("hi/main.go", "package main\nimport _ \"corp.invalid/Word.git\"\nfunc main() {}\n");
        project.sh(&format!("MODULE=corp.invalid/Word.git\n{PUBLISH}"));
        project.sh("cd corp.invalid/*; git init -q; git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm a; git tag v1.0.0");
        let repository = project.path("corp.invalid/Word.git@v1.0.0");
        let redirect = format!(
            "[url \"file://{}\"]\ninsteadOf = https://corp.invalid/Word\ninsteadOf = https://corp.invalid/Word.git\n",
            repository.display()
        );
        let git_config = project.write("gitconfig", redirect);
        let step = "[[step]]\ndriver = 'go'\nargs = ['-n']\n[[output]]\npath = 'm'\nfrom = 'go.mod'\nkind = 'data'\n";
        project.port("p", &format!("[[source]]\npath = '../hi'\n{step}"));
        let proxy = Server::start(project.path("www"));
        let mut command = project.command("build ./p");
        command.env("GIT_CONFIG_GLOBAL", git_config).env("GIT_ALLOW_PROTOCOL", "file:https");
        run(command.env("GOPROXY", &proxy.url).env(name, value)).exits(0);
        assert_eq!(proxy.requests(), [""; 0]);
    }
}
