//! One real project for each build system passes its own tests through `exec`, and fails them once it is broken.

use std::path::{Path, PathBuf};

use crate::{Result, scratch::Scratch};

/// The source, its own commands, and a file with an edit that breaks it.
const PROJECTS: [(&str, &str, [&str; 3]); 5] = [
    ("debian:bzip2", "make test", ["crctable.c", "0x04c11db7L", "0x04c11db6L"]),
    (
        "debian:libyaml",
        "cmake -B out && cmake --build out && ctest --test-dir out",
        ["src/api.c", "*minor = YAML_VERSION_MINOR", "*minor = 99"],
    ),
    ("debian:libinih", "meson setup out && meson test -C out", ["ini.c", "lineno++", "lineno += 2"]),
    ("crates:semver@1.0.27", "cargo test", ["src/eval.rs", "ver.major > cmp.major", "ver.major < cmp.major"]),
    ("debian:golang-github-google-uuid", "go test ./...", ["version4.go", "| 0x40", "| 0x50"]),
];

/// Unpacks the source into a directory of its own, as a checkout.
pub fn fetch(scratch: &Scratch, source: &str, name: &str) -> Result<PathBuf> {
    scratch.loongsmith(&format!("init {source} --out {name}.port"))?;
    scratch.loongsmith(&format!("prepare ./{name}.port --workspace {name}.work"))?;
    let ports = scratch.dir().join(format!("{name}.work/ports")).read_dir()?.flatten();
    let tree = ports.map(|port| port.path().join("source")).next().ok_or("nothing was unpacked")?;
    loongsmith_base::tree::copy(&tree, &scratch.dir().join(name))?;
    Ok(scratch.dir().join(name))
}

pub fn run(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    for (at, (source, script, [file, right, wrong])) in PROJECTS.into_iter().enumerate() {
        let dir = fetch(&scratch, source, &format!("project-{at}"))?;
        let mut command = scratch.command("exec -- sh -c");
        scratch.run(command.arg(script).current_dir(&dir))?;
        let text = std::fs::read_to_string(dir.join(file))?;
        std::fs::write(dir.join(file), text.replace(right, wrong))?;
        let broken = command.output()?;
        let said = String::from_utf8_lossy(&[broken.stdout, broken.stderr].concat()).to_lowercase();
        if broken.status.success() || !["fail", "integrity error"].iter().any(|word| said.contains(word)) {
            return Err(format!("{source} does not fail its tests with `{wrong}` in {file}:\n{said}").into());
        }
        println!("{source} passes `{script}`, and fails it when broken");
    }
    Ok(())
}
