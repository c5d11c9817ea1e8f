//! The Go driver.

use crate::{project::Project, support::run};

/// A proxy with one module, and the lines of `go.sum` for it. Go checks these sums again.
const PUBLISH: &str = r#"
mkdir -p 'www/example.com/!word/@v' example.com/Word@v1.0.0
cd example.com/Word@v1.0.0
echo 'module example.com/Word' >go.mod
printf 'package word\nconst Word = "hello"\n' >word.go
echo 'Do as you like.' >LICENSE
h1() { sha256sum "$@" | sha256sum | cut -c-64 | tr a-f A-F | basenc -d --base16 | base64; }
echo "example.com/Word v1.0.0/go.mod h1:$(h1 go.mod)" >../../hi/go.sum
cp go.mod '../../www/example.com/!word/@v/v1.0.0.mod'
cd ../..
export LC_ALL=C
echo "example.com/Word v1.0.0 h1:$(h1 example.com/*/*)" >>hi/go.sum
python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as z: [z.write(f) for f in sys.argv[2:]]' 'www/example.com/!word/@v/v1.0.0.zip' example.com/*/*
"#;

const MAIN: &str = r#"package main

// #ifdef __loongarch_sx
// #define HAS_LSX 1
// #endif
import "C"
import "example.com/Word"

func main() { println(word.Word, C.HAS_LSX) }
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
    project.write("hi/go.sum", sums);
    with_proxy("release ./hi --out out").exits(0);
    project.run("run out/bin/hi").exits(0).says("hello 1\n");
    assert!(project.read("out/records/sbom.cdx.json").contains("pkg:golang/example.com/Word@v1.0.0"));
    assert!(project.path("out/records/licences/modules/example.com/Word@v1.0.0/LICENSE").exists());
}
