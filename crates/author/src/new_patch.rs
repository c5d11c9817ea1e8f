//! `patch`: from the edits in a build tree to the port's next patch.

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

use loongsmith_base::{Cache, Result, files, process, tree};
use loongsmith_build::{
    Context, PortDirs, Unit, configure,
    edits::{self, Baseline, Changes},
    source::{git, patch, prepare::prepare},
};
use loongsmith_recipe::{Document, Patch, PortPath, RECIPE, parse};
use loongsmith_report::Problem;
use loongsmith_toolchain::host;
use serde::{Deserialize, Serialize};

use crate::pending_patch::{self, Pending};

const MAX_NAME_LENGTH: usize = 52;

/// What to save, and where.
pub struct PatchRequest {
    pub subject: Option<String>,
    /// Only these files of the tree; by default all that were edited.
    pub files: Vec<PathBuf>,
    /// A new directory for a copy of the port, which gets the patch.
    pub out: Option<PathBuf>,
    pub dry_run: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct NewPatch {
    pub path: String,
    pub text: String,
    pub files: Vec<String>,
    /// Edits that it leaves out.
    pub unsaved: Vec<String>,
    /// New files that were taken for a build's.
    pub ignored: Vec<String>,
}

fn texts<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
    paths.into_iter().map(|path| path.to_string_lossy().into_owned()).collect()
}

/// The number follows both the port's list and any file that it no longer lists.
fn file_name(unit: &Unit, subject: &str) -> String {
    let number =
        |path: &PathBuf| path.strip_prefix("patches").ok()?.to_str()?.get(..4)?.parse::<usize>().ok();
    let present = unit.port.files().unwrap_or_default();
    let last = present.0.keys().filter_map(number).fold(unit.port.recipe.patches.len(), usize::max);
    let words: Vec<_> =
        subject.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name: String = words.join("-").chars().take(MAX_NAME_LENGTH).collect();
    format!("patches/{}.patch", format!("{:04}-{name}", last + 1).trim_end_matches('-'))
}

/// The recipe with one more patch, after the others. All else in it stays as the user wrote it.
fn with_entry(recipe: &str, patch: &Patch) -> Result<String> {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let file = patch.file.as_deref().unwrap_or_default();
    let mut entry = format!("[[patch]]\nfile = {}\n", quoted(file));
    if let Some(reason) = &patch.allow_whitespace {
        entry += &format!("allow-whitespace = {}\n", quoted(reason));
    }
    let end = if recipe.contains("\r\n") { "\r\n" } else { "\n" };
    let (entry, lines) = (entry.replace('\n', end), Vec::from_iter(recipe.split_inclusive('\n')));
    let after = lines.iter().rposition(|line| line.trim_start().starts_with("[[patch]]")).unwrap_or(0);
    let before_steps =
        (after..lines.len()).find(|&at| lines[at].trim_start().starts_with("[[step]]")).map(|at| {
            let at = lines[..at].iter().rposition(|line| !line.starts_with('#')).map_or(0, |at| at + 1);
            format!("{}{entry}{end}{}", lines[..at].concat(), lines[at..].concat())
        });
    // Those lines might have been inside a string.
    let is_right = |text: &String| {
        let recipe = parse(&Document::new(text, RECIPE)).ok();
        recipe
            .and_then(|mut recipe| recipe.patches.pop())
            .is_some_and(|last| last.get_ref().file == patch.file)
    };
    before_steps.into_iter().chain([format!("{recipe}{end}{entry}")]).find(is_right).ok_or_else(|| {
        Problem::new(format!("no `[[patch]]` can be added to {RECIPE}, so nothing was saved"))
            .help("write its patches as `[[patch]]` tables, not as one `patch = […]` list")
    })
}

fn baseline(unit: &Unit, dirs: &PortDirs) -> Result<Baseline> {
    Baseline::read(dirs).ok_or_else(|| {
        Problem::new(format!("{} has no build tree in `{}`", unit.name, dirs.0.display()))
            .help("make one with `loongsmith shell`, or give the `--profile` and `--workspace` that it was made with")
    })
}

/// Drops the build tree, and returns the files that had been edited in it.
pub fn discard_edits(context: &Context, unit: &Unit, dry_run: bool) -> Result<Vec<String>> {
    let dirs = context.dirs(unit);
    edits::adopt(&dirs)?;
    baseline(unit, &dirs)?;
    let edits = Changes::of(&dirs).edits;
    if !edits.is_empty() && !dry_run {
        pending_patch::recover::<NewPatch>(&dirs)?;
        edits::rescue(context.cache(), &[dirs.tree()], &|_| true)?;
        for path in [dirs.pending_patch(), dirs.built(), dirs.baseline(), dirs.tree()] {
            files::remove(&path)?;
        }
    }
    Ok(texts(&edits))
}

pub fn save_patch(context: &Context, unit: &Unit, request: &PatchRequest) -> Result<NewPatch> {
    let dirs = context.dirs(unit);
    edits::adopt(&dirs)?;
    let baseline = baseline(unit, &dirs)?;
    if !request.dry_run
        && let Some(pending) = pending_patch::recover(&dirs)?
    {
        return finish_patch(context, unit, baseline.step, pending);
    }
    let dir = destination(unit, request, &dirs)?;
    if edits::is_edited(&dirs.source()) && !edits::is_edited(&dirs.tree()) {
        return Err(Problem::new(format!(
            "`{}` is edited, but no patch is made from there",
            dirs.source().display()
        ))
        .help(format!(
            "copy the files that you changed to `{}`, and run this again",
            dirs.tree().display()
        )));
    }
    prepare(context, unit)?;
    if baseline.sources.is_some_and(|sources| sources != unit.source_fingerprint().key()) {
        context.say(
            "warning: the sources changed after the tree was made; see that the patch undoes none of that",
        );
    }
    let changes = Changes::of(&dirs);
    let named = request.files.iter().map(|given| {
        let path: PathBuf = given.strip_prefix(dirs.tree()).unwrap_or(given).components().collect();
        let path = path.strip_prefix(".").unwrap_or(&path);
        let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
        (is_inside && edits::differs_from_source(&dirs, path)).then(|| path.to_owned()).ok_or_else(|| {
            Problem::new(format!("`{}` is not among the changed files", given.display()))
                .help(format!("give its path from the top of `{}`", dirs.tree().display()))
        })
    });
    let chosen =
        if request.files.is_empty() { changes.edits.clone() } else { named.collect::<Result<_>>()? };
    let Some(first) = chosen.first() else {
        return Err(Problem::new(format!("nothing is edited in `{}`", dirs.tree().display()))
            .help("edit the sources there; a change that may be the build's own needs `--file`"));
    };
    for path in chosen.intersection(&changes.ambiguous) {
        context.say(format!(
            "warning: `{}` may also have changed during the build; see that the patch has only your lines",
            path.display()
        ));
    }
    let subject = request.subject.clone().unwrap_or_else(|| format!("Change {}", first.display()));
    let (patch, text) = prove_diff(context.cache(), &dirs, unit, &subject, &chosen)?;
    let name = patch.file.clone().unwrap_or_default();
    let is_recipe = |path: &&PathBuf| path.as_os_str().eq_ignore_ascii_case(RECIPE);
    let recipe_name = unit.files.0.keys().find(is_recipe).cloned().unwrap_or_default();
    let before = unit.files.file(&recipe_name)?.unwrap_or_default();
    let before = String::from_utf8(before).map_err(|_| {
        Problem::new(format!("{RECIPE} is not in UTF-8, so nothing was saved")).help("save it as UTF-8")
    })?;
    let recipe = with_entry(&before, &patch)?;
    let report = NewPatch {
        path: dir.join(&name).to_string_lossy().into_owned(),
        text: String::from_utf8_lossy(&text).into_owned(),
        files: texts(&chosen),
        unsaved: texts(changes.edits.difference(&chosen)),
        ignored: texts(changes.generated.difference(&chosen)),
    };
    if request.dry_run {
        return Ok(report);
    }
    files::renew(&dirs.staged())?;
    if request.out.is_some() {
        unit.files.write(&dirs.staged())?;
    }
    files::write(&dirs.staged().join(&name), &text)?;
    files::write(&dirs.staged().join(&recipe_name), recipe)?;
    let pending = Pending::new(&dir, name.to_string(), &text, &chosen, report)?;
    pending.commit(&dirs, &recipe_name)?;
    finish_patch(context, unit, baseline.step, pending)
}

/// Makes the patched port the one that the next patch starts from.
fn finish_patch(context: &Context, unit: &Unit, step: usize, pending: Pending<NewPatch>) -> Result<NewPatch> {
    let dirs = context.dirs(unit);
    edits::adopt(&dirs)?;
    let port = PortPath::Directory(fs_err::canonicalize(pending.port_dir())?).load()?;
    let options = unit.options.clone().into_iter().chain(unit.local_options.clone()).collect();
    // Preparing the sources needs no dependency.
    let patched = configure(port, options, &[], unit.platform, None)?;
    files::remove(&dirs.built())?;
    prepare(context, &patched)?;
    // After a kill, a file may have been edited again.
    let saved: Vec<_> = pending.files().filter(|path| !edits::differs_from_source(&dirs, path)).collect();
    edits::accept(&dirs, &saved)?;
    Baseline::write(&dirs, patched.source_fingerprint().key(), step)?;
    files::remove(&dirs.pending_patch())?;
    Ok(NewPatch { unsaved: texts(&Changes::of(&dirs).edits), ..pending.report })
}

/// The patch's entry and text, once it has been applied to a copy of the files as a build would apply it.
fn prove_diff(
    cache: &Cache,
    dirs: &PortDirs,
    unit: &Unit,
    subject: &str,
    chosen: &BTreeSet<PathBuf>,
) -> Result<(Patch, Vec<u8>)> {
    host::need(cache, &[host::GIT])?;
    let scratch = cache.scratch()?;
    for (side, top) in [("a", dirs.source()), ("b", dirs.tree())] {
        fs_err::create_dir(scratch.path().join(side))?;
        for path in chosen.iter().filter(|path| top.join(path).symlink_metadata().is_ok()) {
            let (parent, copy) =
                (path.parent().unwrap_or(Path::new("")), scratch.path().join(side).join(path));
            tree::inside(&top, parent)?;
            fs_err::create_dir_all(scratch.path().join(side).join(parent))?;
            tree::copy(&top.join(path), &copy)?;
        }
    }
    let mut git = git::without_settings();
    git.current_dir(scratch.path()).args(["-c", "core.quotePath=false", "diff", "--no-index", "--no-prefix"]);
    let diff =
        process::output(git.args(["--binary", "--no-renames", "--no-ext-diff", "--no-textconv", "a", "b"]))?;
    if diff.status.code() != Some(1) || diff.stdout.is_empty() {
        return Err(
            Problem::new("git cannot compare the edited files").note(String::from_utf8_lossy(&diff.stderr))
        );
    }
    let (title, body) = subject.trim().split_once('\n').unwrap_or((subject.trim(), ""));
    let heading = format!("{}\n\n", format!("Subject: [PATCH] {title}\n\n{}", body.trim()).trim_end());
    let text = [heading.into_bytes(), diff.stdout].concat();
    let file = file_name(unit, title).try_into().map_err(Problem::new)?;
    let mut entry = Patch { file: Some(file), ..Patch::default() };
    let apply =
        |entry: &Patch| patch::apply(entry, &text, &scratch.path().join("a"), &scratch.path().join("patch"));
    if apply(&entry).is_err() {
        entry.allow_whitespace = "its lines end as they did in the edited files".to_owned().try_into().ok();
        apply(&entry)?;
    }
    Ok((entry, text))
}

fn destination(unit: &Unit, request: &PatchRequest, dirs: &PortDirs) -> Result<PathBuf> {
    match (&unit.port.path, &request.out) {
        (PortPath::Directory(dir), None) => Ok(dir.clone()),
        (PortPath::Directory(_), Some(_)) => {
            Err(Problem::new("`--out` is for a shipped port").help("leave it out"))
        }
        (PortPath::Shipped(name), None) if request.dry_run => Ok(name.into()),
        (PortPath::Shipped(name), None) => {
            Err(Problem::new(format!("the shipped port {name} cannot be changed"))
                .help(format!("add `--out {name}` to get a copy with the patch, and build `./{name}`")))
        }
        (PortPath::Shipped(_), Some(out))
            if !out.exists() || files::is_unused(out)? || pending_patch::was_writing(dirs, out) =>
        {
            Ok(out.clone())
        }
        (PortPath::Shipped(_), Some(out)) => {
            Err(Problem::new(format!("`{}` is not empty", out.display()))
                .help("give `--out` a new directory"))
        }
    }
}
