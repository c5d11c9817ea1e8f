//! Applying one patch, and proving that it is there.

use std::{io::Read, path::Path, time::SystemTime};

use loongsmith_base::{Cache, Result, Sha256, process, tree};
use loongsmith_recipe::Patch;
use loongsmith_report::Problem;

use crate::{
    source::{download::Download, git, pinned},
    unit::Unit,
};

const MAX_SIZE: u64 = 256 << 20;

/// The patch's text, and its download if it is one. `source` is the unpacked tree.
pub(crate) fn load(
    cache: &Cache,
    unit: &Unit,
    patch: &Patch,
    source: &Path,
) -> Result<(Vec<u8>, Option<Download>)> {
    if let Some(path) = &patch.in_source {
        return Ok((fs_err::read(tree::inside(source, path)?)?, None));
    }
    let Some(pinned) = patch.pinned() else {
        let local = unit.files.file(patch.file.clone().unwrap_or_default().as_ref())?;
        return Ok((local.unwrap_or_default(), None));
    };
    let (download, name) = (pinned::fetch(cache, &pinned)?, &pinned.file);
    let (reader, compressed) =
        loongsmith_archive::decompress(fs_err::File::open(cache.store().path(&download.sha256))?)?;
    let mut text = Vec::new();
    reader
        .take(MAX_SIZE + 1)
        .read_to_end(&mut text)
        .map_err(|error| Problem::failed(format!("cannot unpack the patch {name}: {error}")))?;
    if text.len() as u64 > MAX_SIZE {
        return Err(Problem::failed(format!("the patch {name} is larger than {} MiB", MAX_SIZE >> 20))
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
    let text = loongsmith_base::text::strip_bom(text);
    let lines = || text.split_inclusive(|&byte| byte == b'\n');
    let finished = |mut text: Vec<u8>| {
        if !text.ends_with(b"\n") {
            text.push(b'\n');
        }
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

/// The number of the first added or removed line that lies past the end which its hunk's header gives. git drops such a
/// line without a word, and its check in reverse drops it too.
fn uncounted_line(text: &[u8]) -> Option<usize> {
    let count = |range: &str| range.split_once(',').map_or(Some(1), |(_, count)| count.parse::<u64>().ok());
    // The old and new lines that the hunk has yet to show; `None` outside a hunk.
    let mut left = None;
    for (at, line) in String::from_utf8_lossy(text).lines().enumerate() {
        left = match (left, line.bytes().next()) {
            (Some(_), Some(b'\\')) | (Some((0, 0)), Some(b' ')) => left,
            (Some((0, 0)) | None, _) if line.starts_with("@@ -") => {
                let mut ranges = line.split(' ').skip(1).map(count);
                ranges.next().flatten().zip(ranges.next().flatten())
            }
            // The next file's header and a mail's signature begin with dashes too.
            (Some((0, 0)), Some(b'+' | b'-')) if !line.starts_with("--") => return Some(at + 1),
            (Some((0, 0)) | None, _) => None,
            (Some((old, new)), first) => Some((
                old.saturating_sub((first != Some(b'+')).into()),
                new.saturating_sub((first != Some(b'-')).into()),
            )),
        };
    }
    None
}

/// Checks, applies, and checks in reverse. `scratch` is a file outside the tree.
pub fn apply(patch: &Patch, text: &[u8], source: &Path, scratch: &Path) -> Result<()> {
    let (name, dir) = (patch.name(), tree::inside(source, &patch.dir)?);
    if !dir.is_dir() {
        return Err(Problem::failed(format!(
            "the patch {name} is for `{}`, which the source lacks",
            patch.dir
        ))
        .help("fix its `dir`"));
    }
    let git = |arguments: &[&str], failure: &str| {
        let mut command = git::without_settings();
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
    if let Some(line) = uncounted_line(&fs_err::read(scratch)?) {
        return Err(Problem::failed(format!(
            "line {line} of the patch {name} is past the end of its hunk, and would be left out"
        ))
        .help("fix the counts in the `@@` line above it, or make the patch again with `git diff`"));
    }
    if patch.allow_whitespace.is_none() {
        git(&["--check", "--whitespace=error"], "has whitespace damage")
            .map_err(|problem| problem.help("fix those lines, or give a reason in `allow-whitespace`"))?;
    }
    git(&["--whitespace=nowarn"], "could not be written")?;
    // Whether git writes two files in the same tick of the clock is chance, and make would act on it.
    let (listing, now) =
        (git(&["--numstat", "-z", "--whitespace=nowarn"], "cannot be read")?, SystemTime::now());
    for name in listing.split('\0').filter_map(|entry| entry.splitn(3, '\t').last()) {
        if dir.join(name).symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            fs_err::File::open(tree::inside(&dir, name)?)?.file().set_modified(now)?;
        }
    }
    git(&["--check", "--reverse", "--whitespace=nowarn"], "is not present after it was applied")
        .map(drop)
        .map_err(|problem| problem.help("make the patch again with `git diff` or `diff -u`"))
}

#[cfg(test)]
mod tests {
    use super::uncounted_line;

    #[test]
    fn only_changes_past_a_hunks_end_are_uncounted() {
        let hunk =
            "- a list\n--- a/f\n+++ b/f\n@@ -1,3 +1,2 @@ f()\n a\n\n--- b\n\\ No newline at end of file\n";
        for (rest, line) in [
            ("", None),
            ("-- \n2.39\n\n- a list\n", None),
            ("--- a/g\n+++ b/g\n@@ -1 +1 @@\n-a\n+b\n", None),
            ("+c\n", Some(9)),
            (" c\n-d\n", Some(10)),
            ("@@ -9,0 +9 @@\n+a\n+b\n", Some(11)),
        ] {
            assert_eq!(uncounted_line(format!("{hunk}{rest}").as_bytes()), line, "{rest}");
        }
    }
}
