//! Applying one patch, and proving that it is there.

use std::{io::Read, path::Path};

use loongsmith_report::Problem;
use loongsmith_toolchain::{Home, Result, Sha256, process};

use crate::{
    Plan, archive,
    fetch::{self, Download},
    port::Patch,
    tree,
};

const SIZE_LIMIT: u64 = 256 << 20;

/// The patch's text, and its download if it is one. `source` is the unpacked tree.
pub fn load(home: &Home, plan: &Plan, patch: &Patch, source: &Path) -> Result<(Vec<u8>, Option<Download>)> {
    if let Some(path) = &patch.in_source {
        return Ok((fs_err::read(tree::inside(source, path)?)?, None));
    }
    let Some(pinned) = patch.pinned() else {
        let local = plan.files.file(patch.file.clone().unwrap_or_default().as_ref())?;
        return Ok((local.map(|(bytes, _)| bytes).unwrap_or_default(), None));
    };
    let (download, name) = (fetch::pinned(home, &pinned)?, &pinned.file);
    let (reader, compressed) = archive::decompress(&home.store().path(&download.sha256))?;
    let mut text = Vec::new();
    reader
        .take(SIZE_LIMIT + 1)
        .read_to_end(&mut text)
        .map_err(|error| Problem::failed(format!("cannot unpack the patch {name}: {error}")))?;
    if text.len() as u64 > SIZE_LIMIT {
        return Err(Problem::failed(format!("the patch {name} is larger than {} MiB", SIZE_LIMIT >> 20))
            .help("split it"));
    }
    let actual = Sha256::of(&text);
    match &patch.unpacked_sha256 {
        None if compressed => {
            Err(Problem::new(format!("the patch {name} is compressed, and has no `unpacked-sha256`"))
                .help(format!("read the unpacked patch, then add `unpacked-sha256 = \"{actual}\"`")))
        }
        Some(expected) if *expected != actual => {
            Err(Problem::failed(format!("wrong checksum for the unpacked patch {name}"))
                .note(format!("expected {expected}\nactual   {actual}"))
                .help("read the unpacked patch before you pin the new sum"))
        }
        _ => Ok((text, Some(download))),
    }
}

/// The ways to read a patch that an editor or a checkout may have given a BOM and CRLF, likeliest first.
fn readings(text: &[u8]) -> Vec<Vec<u8>> {
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let lines = || text.split_inclusive(|&byte| byte == b'\n');
    let finished = |mut text: Vec<u8>| {
        text.extend((!text.ends_with(b"\n")).then_some(b'\n'));
        text
    };
    // A carriage return on a hunk's header cannot have come from the file that is patched.
    let converted = lines().any(|line| line.starts_with(b"+++ ") && line.ends_with(b"\r\n"));
    let unix = || {
        lines()
            .flat_map(|line| line.strip_suffix(b"\r\n").map_or([line, b""], |bare| [bare, b"\n"]))
            .flatten()
            .copied()
            .collect()
    };
    converted.then(unix).into_iter().chain([text.to_vec()]).map(finished).collect()
}

/// Checks, applies, and checks in reverse. `scratch` is a file outside the tree.
pub fn apply(patch: &Patch, text: &[u8], source: &Path, scratch: &Path) -> Result<()> {
    let (name, dir) = (patch.name(), tree::inside(source, &patch.dir)?);
    if !dir.is_dir() {
        return Err(Problem::failed(format!(
            "the patch {name} is for `{}`, which the source lacks",
            patch.dir
        ))
        .help("mend its `dir`"));
    }
    let git = |arguments: &[&str], failure: &str| {
        let mut command = fetch::git::command();
        // Inside a repository, git skips without a word every path that is outside the current folder.
        command
            .env("GIT_DIR", "/dev/null")
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
            .current_dir(&dir)
            .arg("apply")
            .arg(format!("-p{}", patch.strip.unwrap_or(1)))
            .args(arguments)
            .arg(scratch);
        let outcome = process::capture(&mut command, &format!("the patch {name} {failure}"));
        let tidy = |note: &String| note.replace(&*scratch.to_string_lossy(), &name);
        outcome.map_err(|problem| Problem {
            notes: problem.notes.iter().map(tidy).collect(),
            ..Problem::failed(problem.message)
        })
    };
    let mut refusal = None;
    for reading in readings(text) {
        fs_err::write(scratch, reading)?;
        let Err(problem) = git(&["--check", "--whitespace=nowarn"], "does not apply") else {
            refusal = None;
            break;
        };
        refusal.get_or_insert(match git(&["--check", "--reverse", "--whitespace=nowarn"], "") {
            Ok(_) => problem.help("the source has this change already: drop the patch from port.toml"),
            Err(_) => problem
                .help(format!("refresh it against `{}`, which has the patches before it", dir.display())),
        });
    }
    refusal.map_or(Ok(()), Err)?;
    if patch.allow_whitespace.is_none() {
        git(&["--check", "--whitespace=error"], "has whitespace damage")
            .map_err(|problem| problem.help("mend those lines, or give a reason in `allow-whitespace`"))?;
    }
    git(&["--whitespace=nowarn"], "could not be written")?;
    git(&["--check", "--reverse", "--whitespace=nowarn"], "is not present after it was applied")
        .map(drop)
        .map_err(|problem| problem.help("make the patch again with `git diff` or `diff -u`"))
}
