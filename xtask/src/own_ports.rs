//! One real package for each build system, ported by `init` alone.

use std::{path::Path, process::Stdio};

use crate::{Result, scratch::Scratch};

/// The source, the driver that it must get, a command, which may read a page of Markdown, and what that must print.
const PACKAGES: [(&str, &str, &str, &str); 6] = [
    ("debian:hello", "autotools", "hello", "Hello, world!"),
    ("debian:cmark", "cmake", "cmark", "<em>dragon</em>"),
    ("debian:jo", "meson", "jo a=1", r#"{"a":1}"#),
    ("crates:pulldown-cmark@0.9.6", "cargo", "pulldown-cmark", "<em>dragon</em>"),
    ("debian:goawk", "go", "goawk BEGIN{print(6*7)}", "42"),
    ("pypi:markupsafe", "wheel", "python3.13 escape.py", "&lt;"),
];

pub fn run(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    std::fs::write(scratch.dir().join("page.md"), "*dragon*\n")?;
    std::fs::write(
        scratch.dir().join("escape.py"),
        "import markupsafe._speedups as c\nprint(c._escape_inner('<'))\n",
    )?;
    for (source, driver, command, expected) in PACKAGES {
        let steps = [
            (format!("init {source} --out {driver}"), format!("with the {driver} driver")),
            (format!("run --with ./{driver} --workspace work -- {command}"), expected.to_owned()),
        ];
        for (words, expected) in steps {
            let page = std::fs::File::open(scratch.dir().join("page.md"))?;
            let ran = scratch.command(&words).stdin(page).stderr(Stdio::inherit()).output()?;
            let said = String::from_utf8_lossy(&ran.stdout);
            if !ran.status.success() || !said.contains(&expected) {
                return Err(format!("`{words}` should print `{expected}` ({}):\n{said}", ran.status).into());
            }
        }
        println!("{source} builds with {driver}, and runs");
    }
    Ok(())
}

/// From `init` to a passing `test`, with no edit.
pub fn suites(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    for source in
        ["debian:jq", "debian:lua5.4", "debian:redis", "debian:sqlite3", "crates:lz4", "npm:bufferutil"]
    {
        let dir = source.replace(':', "-");
        scratch.loongsmith(&format!("init {source} --out {dir}"))?;
        scratch.loongsmith(&format!("test ./{dir} --workspace work"))?;
    }
    Ok(())
}
