//! A git tag or branch, checked against its commit and kept as an archive.

use std::{path::Path, process::Command};

use loongsmith_base::{Cache, Result, files, process, redact};
use loongsmith_recipe::NonEmpty;
use loongsmith_report::Problem;
use loongsmith_toolchain::host;

use crate::source::download::{Download, first_that_works};

/// git with nothing of the repository that loongsmith may have been started from, as by a hook.
pub fn command() -> Command {
    let mut command = Command::new("git");
    for variable in [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_COMMON_DIR",
        "GIT_NAMESPACE",
    ] {
        command.env_remove(variable);
    }
    command.env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
    command
}

/// The same, without the user's settings or any repository above it, for files that are not the user's.
pub fn without_settings() -> Command {
    let mut command = command();
    // Inside a repository, git skips without a word every path that is outside the current directory.
    command.env("GIT_DIR", "/dev/null").env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    command
}

/// A tar archive of the commit. Relative URLs start from `base`.
pub fn fetch(
    cache: &Cache,
    recorded: &[Download],
    urls: &[NonEmpty],
    reference: &str,
    commit: &str,
    base: &Path,
) -> Result<Download> {
    Download::made(
        cache,
        recorded,
        &format!("{commit}.tar"),
        &format!("git {reference} {commit}"),
        |archive| {
            if !urls.iter().all(|url| url.starts_with("file:") || base.join(url).exists()) {
                cache.go_online(&format!("the commit {commit}"))?;
            }
            host::need(cache, &[host::GIT])?;
            let step = cache.step(format!("fetch {reference}"));
            first_that_works(cache, urls, |url| export(cache, url, reference, commit, base, archive))
                .map_err(|mut problem| {
                    problem.help.get_or_insert_with(|| {
                        "check the network, and that `git ls-remote` can read the URL".to_owned()
                    });
                    problem
                })?;
            step.finish();
            Ok(())
        },
    )
}

fn export(
    cache: &Cache,
    url: &str,
    reference: &str,
    commit: &str,
    base: &Path,
    archive: &Path,
) -> Result<()> {
    let scratch = cache.scratch()?;
    let shown = redact::text(url);
    let git = |arguments: &[&str]| {
        let mut git = command();
        git.current_dir(base).env("GIT_DIR", scratch.path()).args([
            "-c",
            "core.autocrlf=false",
            "-c",
            "core.eol=lf",
            "-c",
            "tar.umask=022",
        ]);
        git.args(arguments);
        git
    };
    let run = |arguments: &[&str]| {
        process::capture(&mut git(arguments), &format!("cannot fetch {reference} from {shown}"))
    };
    run(&[
        "init",
        "--bare",
        "--quiet",
        if commit.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" },
    ])?;
    let fetch =
        |depth: &[&str]| run(&[&["fetch", "--quiet", "--no-tags"], depth, &["--", url, reference]].concat());
    if let Err(problem) = fetch(&["--depth=1"]) {
        // Plain web servers cannot serve a shallow fetch, which git tells only in words.
        if !problem.notes.iter().any(|note| note.contains("shallow")) {
            return Err(problem);
        }
        fetch(&[])?;
    }
    let tip = run(&["rev-parse", "FETCH_HEAD^{commit}"])?;
    if tip.trim() != commit {
        let moved = |message: String| {
            Problem::failed(message)
                .note(format!("expected {commit}\nactual   {tip}"))
                .help("review what changed, and only then pin the new `commit` in port.toml")
        };
        let Some(branch) = reference.strip_prefix("refs/heads/") else {
            let tag = reference.trim_start_matches("refs/tags/");
            return Err(moved(format!("the tag `{tag}` of {shown} has moved")));
        };
        // Asking for the commit by its id would also find one that only a fork of the repository has.
        if scratch.path().join("shallow").exists() {
            fetch(&["--unshallow"])?;
        }
        if run(&["merge-base", "--is-ancestor", commit, "FETCH_HEAD"]).is_err() {
            return Err(moved(format!(
                "the branch `{branch}` of {shown} does not contain the pinned commit"
            )));
        }
    }
    // The tree must be the commit's, not what its authors leave in their release archives.
    files::write(&scratch.path().join("info/attributes"), "* -export-ignore -export-subst -filter\n")?;
    let mut command = git(&["archive", "--format=tar", "--prefix=source/", commit, "--output"]);
    process::capture(command.arg(archive), "cannot write the commit's archive").map(drop)
}
