//! `[[input]]`: files and directories that only the user can supply. Each becomes a source.

use std::path::Path;

use loongsmith_base::{
    Result, Sha256, files, process,
    tree::{Content, Tree},
};
use loongsmith_recipe::{Input, Name, Origin};
use loongsmith_report::listed;

use crate::{source::git, unit::Unit};

/// What names the revision of a directory that is not a git checkout.
const REVISION: &str = "REVISION";
const MAX_REVISION_SIZE: u64 = 4096;

/// Reads what the user named. What is absent or wrong goes into `missing`, so that a dry run can still be made.
pub fn read(unit: &mut Unit, inputs: &[Input]) -> Result<()> {
    for input in inputs {
        let (option, value) = (&input.option, unit.local_options[&input.option].clone());
        let path = Path::new(&value);
        let kind = if input.file.is_some() { "file" } else { "directory" };
        match &input.file {
            _ if value.trim().is_empty() => {
                let help = &unit.port.recipe.options[option].get_ref().help;
                unit.missing.push(format!("`--set {option}={}` is not given: {help}", kind.to_uppercase()));
            }
            Some(name) if path.is_file() => read_file(unit, input, path, name)?,
            None if path.is_dir() => read_directories(unit, option, path)?,
            _ => unit.missing.push(format!("`{value}`, which the option `{option}` names, is not a {kind}")),
        }
    }
    Ok(())
}

fn read_file(unit: &mut Unit, input: &Input, path: &Path, name: &str) -> Result<()> {
    let file = Content::of_file(path)?;
    if let (Some(option), Content::File { sha256, .. }) = (&input.sha256_option, &file) {
        let expected =
            unit.options.get(option).or(unit.local_options.get(option)).cloned().unwrap_or_default();
        if expected.parse::<Sha256>().as_ref() != Ok(sha256) {
            unit.missing.push(format!(
                "`{}` has the SHA-256 {sha256}, not {expected}: if it is the file that you mean, pass \
                 `--set {option}={sha256}`",
                path.display()
            ));
        }
    }
    for source in &mut unit.sources {
        if matches!(&source.origin, Origin::UserInput { option, .. } if *option == input.option) {
            source.files = Some(Tree([(name.into(), file.clone())].into()));
        }
    }
    Ok(())
}

fn read_directories(unit: &mut Unit, name: &Name, top: &Path) -> Result<()> {
    let (mut absent, mut unversioned) = (Vec::new(), Vec::new());
    for source in &mut unit.sources {
        let Origin::UserInput { option, part, revision } = &mut source.origin else { continue };
        if option != name {
            continue;
        }
        let dir = top.join(part.as_deref().unwrap_or_default());
        if !dir.is_dir() {
            absent.extend(part.clone());
            continue;
        }
        *revision = revision_of(&dir)?;
        if revision.is_none() {
            unversioned.extend(part.clone());
        }
        source.files = Some(unit.port.read_source(&dir, &[])?);
    }
    unit.user_dirs.push(top.to_owned());
    let (top, all) = (top.display(), usize::MAX);
    if !absent.is_empty() {
        unit.missing.push(format!("`{top}` lacks the directories {}", listed(&absent, all)));
    }
    if !unversioned.is_empty() {
        unit.missing.push(format!(
            "the release must record a revision for {} in `{top}`: make each a git checkout, or write it into a \
             file `{REVISION}` there",
            listed(&unversioned, all)
        ));
    }
    Ok(())
}

fn revision_of(dir: &Path) -> Result<Option<String>> {
    let git = |arguments: &[&str]| {
        let mut git = git::command();
        // Planning has no side effects, and a directory from someone else starts no program of its own choosing.
        git.current_dir(dir).args(["--git-dir=.git", "--no-optional-locks", "-c", "core.fsmonitor=false"]);
        process::capture(git.args(arguments), "").ok()
    };
    let commit = dir.join(".git").exists().then(|| git(&["rev-parse", "--verify", "HEAD"])).flatten();
    if let Some(commit) = commit {
        let is_clean = git(&["status", "--porcelain", "--ignored"]).is_some_and(|changes| changes.is_empty());
        return Ok(Some(format!("{}{}", commit.trim(), if is_clean { "" } else { ", with local changes" })));
    }
    if !dir.join(REVISION).is_file() {
        return Ok(None);
    }
    let text = files::read_text(&dir.join(REVISION), MAX_REVISION_SIZE)?;
    Ok(text.lines().map(str::trim).find(|line| !line.is_empty()).map(str::to_owned))
}
