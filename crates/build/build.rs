//! Lists the source files that decide what a build makes, so that a change to one of them makes builds out of date.
#![allow(clippy::print_stdout)]

use std::{env, error::Error, fs, path::Path};

/// These only look at a finished build, guard the user's files, or make what has a key of its own.
const IRRELEVANT: [&str; 20] = [
    "apart.rs",
    "check",
    "checkout",
    "clean.rs",
    "debug.rs",
    "dry_run.rs",
    "edits",
    "emulator.rs",
    "env_script.rs",
    "gate.rs",
    "journal.rs",
    "lib.rs",
    "log.rs",
    "newer_functions.rs",
    "preflight.rs",
    "run.rs",
    "side_by_side.rs",
    "starts_on.rs",
    "system",
    "unused.rs",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src");
    let top = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("src");
    let is_relevant = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with(['.', '_']) && !IRRELEVANT.iter().any(|name| entry.path() == top.join(name))
    };
    let mut list = String::new();
    for entry in walkdir::WalkDir::new(&top).sort_by_file_name().into_iter().filter_entry(is_relevant) {
        let entry = entry?;
        if entry.file_type().is_file() {
            list += &format!("include_str!({:?}),\n", entry.path());
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("engine.rs"), format!("concat!({list})"))?)
}
