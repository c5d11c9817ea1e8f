//! `cargo xtask test`: all that CI runs, on a machine that may have only Rust and git.

use std::{path::PathBuf, process::Command, sync::Arc, time::Instant};

use loongsmith_base::{Cache, Reporter};
use loongsmith_toolchain::host::{self, Program};

use crate::{
    Result, lint,
    repository::{self, cargo, run},
    scratch::Scratch,
};

/// What the tests and lints start on the host. All else comes from the managed root.
const PROGRAMS: [Program; 11] = [
    host::MMDEBSTRAP,
    host::BWRAP,
    host::CURL,
    Program { name: "pip3", package: "python3-pip" },
    Program { name: "shellcheck", package: "shellcheck" },
    Program { name: "ssh", package: "openssh-client" },
    Program { name: "gpg", package: "gpg" },
    Program { name: "gpg-agent", package: "gpg-agent" },
    Program { name: "openssl", package: "openssl" },
    Program { name: "strace", package: "strace" },
    Program { name: "ps", package: "procps" },
];

/// Whoever runs the tests has asked for what they need.
struct Developer;

impl Reporter for Developer {
    fn agrees(&self, question: &str) -> bool {
        eprintln!("{question} yes");
        true
    }
}

pub fn install() -> Result {
    host::need(&Cache::locate(false, Arc::new(Developer))?, &PROGRAMS)?;
    for (command, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if !Command::new(env!("CARGO")).args([command, "--version"]).output()?.status.success() {
            run(Command::new("rustup").args(["component", "add", component]))?;
        }
    }
    Ok(())
}

/// Compiled as the tests have it. `cargo build` would choose other features, and compile most crates once more.
fn test_binary() -> Result<PathBuf> {
    cargo(&["test", "--workspace", "--locked", "--no-run"])?;
    Ok(repository::target().join("debug/loongsmith"))
}

fn tests() -> Result {
    // The compatibility tests build the last release from the history.
    if repository::root().join(".git/shallow").exists() {
        run(Command::new("git").args(["fetch", "--unshallow"]).current_dir(repository::root()))?;
    }
    // The emulator is built first, so that no test's time limit has to cover that.
    Scratch::new(test_binary()?)?.loongsmith("run -- true")?;
    cargo(&["test", "--workspace", "--locked", "--no-fail-fast"])
}

/// MicroPython from its pinned source to a verified release, for the default profile.
fn end_to_end() -> Result {
    let scratch = Scratch::new(test_binary()?)?;
    scratch.loongsmith("test micropython --workspace work")?;
    scratch.loongsmith("test micropython --workspace work --on vm --check platform,ffi,nlr-registers")?;
    scratch.loongsmith("release micropython --workspace work --out release")?;
    scratch.loongsmith("verify release")
}

/// The unit tests, and the commands that need no toolchain and no network.
pub fn fast() -> Result {
    cargo(&["test", "--workspace", "--locked", "--no-fail-fast", "--lib", "--bins", "--test", "fast"])
}

/// A failed stage does not hide the later ones.
pub fn all() -> Result {
    install()?;
    type Stage = fn() -> Result;
    let stages: [(&str, Stage); 3] = [("lints", lint::all), ("tests", tests), ("MicroPython", end_to_end)];
    let (mut summary, mut passed) = (String::new(), true);
    for (name, stage) in stages {
        let (began, result) = (Instant::now(), stage());
        passed &= result.is_ok();
        let verdict = result.map_or_else(|error| format!("FAILED: {error}"), |()| "passed".to_owned());
        summary += &format!("{name} ({} s): {verdict}\n", began.elapsed().as_secs());
    }
    print!("\n{summary}");
    if passed { Ok(()) } else { Err("a stage failed".into()) }
}
