//! What a build leaves in its prefix, matched against what the port declares.

use std::path::{Component, Path};

use loongsmith_base::{
    Result, Sha256, files, shell,
    tree::{self, Content, Tree},
};
use loongsmith_recipe::{Output, OutputKind};
use loongsmith_report::{Problem, listed};
use serde::{Deserialize, Serialize};

use crate::workspace::PortDirs;

/// One file or link that a port installs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifact {
    /// Relative to the prefix.
    pub path: String,
    pub kind: OutputKind,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Body {
    File { sha256: Sha256, executable: bool },
    Link { link: String },
}

/// The files and links below `dir`, by path.
pub fn list(dir: &Path) -> Result<Vec<(String, Body)>> {
    let mut entries = Vec::new();
    for (path, content) in Tree::read(dir, |_| false)?.0 {
        let body = match content {
            Content::File { sha256, executable, .. } => Body::File { sha256, executable },
            Content::Link(target) => Body::Link { link: shell::text(&target)?.to_owned() },
            Content::Directory => continue,
        };
        entries.push((shell::text(&path)?.to_owned(), body));
    }
    Ok(entries)
}

/// Copies each `from` into the prefix, and lists the prefix.
pub(crate) fn collect(outputs: &[Output], dirs: &PortDirs) -> Result<Vec<Artifact>> {
    let prefix = dirs.prefix();
    for (output, from) in outputs.iter().filter_map(|output| Some((output, output.from.as_ref()?))) {
        let (original, copy) =
            (tree::inside(&dirs.tree(), from)?, tree::inside(&prefix, output.path.text())?);
        if !original.exists() {
            return Err(Problem::failed(format!("the build did not make `{from}`"))
                .help(format!("see what it made in `{}`, and fix `from`", dirs.tree().display())));
        }
        files::remove(&copy)?;
        fs_err::create_dir_all(copy.parent().unwrap_or(&prefix))?;
        tree::copy(&fs_err::canonicalize(original)?, &copy)?;
    }
    let (mut artifacts, mut undeclared) = (Vec::new(), Vec::new());
    for (path, body) in list(&prefix)? {
        if let Body::Link { link } = &body
            && !stays_inside(&path, link)
        {
            return Err(Problem::failed(format!(
                "the output `{path}` is a link to `{link}`, outside the prefix"
            ))
            .help("install a copy, or a relative link"));
        }
        match outputs.iter().find(|output| output.path.matches(&path)) {
            Some(output) => artifacts.push(Artifact { path, kind: output.kind, body }),
            None => undeclared.push(path),
        }
    }
    if let Some(output) =
        outputs.iter().find(|output| !artifacts.iter().any(|artifact| output.path.matches(&artifact.path)))
    {
        return Err(Problem::failed(format!(
            "the build installed nothing at the output `{}`",
            output.path.text()
        ))
        .note(if undeclared.is_empty() {
            String::new()
        } else {
            format!("it did install {}", some_of(&undeclared))
        })
        .help("install into `$PREFIX`, or name the file in the tree with `from`"));
    }
    if !undeclared.is_empty() {
        return Err(Problem::failed(format!(
            "the build installed files that no output declares: {}",
            some_of(&undeclared)
        ))
        .help("add an `[[output]]` for them, with `kind = \"data\"` if they are not code"));
    }
    Ok(artifacts)
}

fn some_of(paths: &[String]) -> String {
    listed(paths.iter().map(|path| format!("`{path}`")), 5)
}

/// A link may climb, but only at its start and no higher than the prefix: after another link, `..` could be anywhere.
pub fn stays_inside(path: &str, link: &str) -> bool {
    let parts: Vec<_> = Path::new(link).components().filter(|part| *part != Component::CurDir).collect();
    let climbs = parts.iter().take_while(|part| **part == Component::ParentDir).count();
    climbs < Path::new(path).components().count()
        && parts[climbs..].iter().all(|part| matches!(part, Component::Normal(_)))
}
