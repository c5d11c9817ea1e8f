//! `cargo xtask lint`: Rust, shell and Python.

use std::{path::PathBuf, process::Command};

use crate::{
    imports,
    repository::{self, Result, cargo, files, root, run},
};

const PYTHON_TOOLS: [&str; 2] = ["ruff==0.14.0", "mypy==1.18.2"];

fn python_tools() -> Result<PathBuf> {
    let dir = repository::target().join(PYTHON_TOOLS.join("-"));
    if !dir.join("bin/mypy").exists() {
        run(Command::new("pip3")
            .args(["install", "--quiet", "--upgrade", "--target"])
            .arg(&dir)
            .args(PYTHON_TOOLS))?;
    }
    Ok(dir)
}

pub fn all() -> Result {
    imports::check()?;
    cargo(&["fmt", "--all", "--check"])?;
    cargo(&["clippy", "--workspace", "--all-targets", "--locked", "--", "-D", "warnings"])?;
    // Fragments get their first line, and some of their variables, from the code that completes them.
    let (whole, parts): (Vec<_>, Vec<_>) = files(&["*.sh", ".ci/run"])?.into_iter().partition(|file| {
        std::fs::read_to_string(root().join(file))
            .is_ok_and(|text| text.starts_with("#!") || text.contains("shellcheck shell="))
    });
    for (options, scripts) in [(&[][..], whole), (&["--shell=sh", "--exclude=SC2154"], parts)]
        .into_iter()
        .filter(|(_, scripts)| !scripts.is_empty())
    {
        run(Command::new("shellcheck")
            .args(["--external-sources", "--source-path=SCRIPTDIR"])
            .args(options)
            .args(scripts)
            .current_dir(root()))?;
    }
    let (tools, sources) = (python_tools()?, files(&["*.py"])?);
    let python = |tool: &str, arguments: &[&str], files: &[String]| {
        run(Command::new(tools.join("bin").join(tool))
            .args(arguments)
            .args(files)
            .env("PYTHONPATH", &tools)
            .current_dir(root()))
    };
    python("ruff", &["check"], &sources)?;
    python("ruff", &["format", "--check"], &sources)?;
    // One at a time, since the ports' scripts share names and are no package.
    sources.chunks(1).try_for_each(|source| {
        python("mypy", &["--strict", "--ignore-missing-imports", "--no-error-summary"], source)
    })
}
