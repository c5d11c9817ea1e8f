//! Where a source, a patch or a wheel comes from, worked out from the keys that a recipe gives.

use std::fmt;

use loongsmith_base::{Sha256, redact, tree::Tree};
use serde::Serialize;

use crate::{
    document::{Invalid, invalid, reject_keys},
    format::{Input, Patch, Requirement, SourceEntry},
    values::{Commit, Name, NonEmpty, NpmName, PackageName, Pattern, RelativePath, Url},
};

#[derive(Debug, Clone, Serialize)]
pub struct Source {
    #[serde(flatten)]
    pub origin: Origin,
    pub into: RelativePath,
    pub strip: Option<usize>,
    pub unpack: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inner: Option<RelativePath>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<Pattern>,
    /// The contents of a local source, once they have been read.
    #[serde(skip)]
    pub files: Option<Tree>,
}

impl Source {
    pub fn is_local(&self) -> bool {
        matches!(self.origin, Origin::Directory { .. } | Origin::UserInput { .. })
    }
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Origin {
    File(Pinned),
    Git {
        #[serde(serialize_with = "crate::values::all_public")]
        urls: Vec<NonEmpty>,
        reference: String,
        commit: Commit,
    },
    #[serde(rename = "folder")]
    Directory {
        path: NonEmpty,
        exclude: Vec<Pattern>,
    },
    /// An `[[input]]`, or one of its `folders`.
    #[serde(rename = "given")]
    UserInput {
        option: Name,
        part: Option<String>,
        revision: Option<String>,
    },
}

/// A file that is known by its checksum, and the places that may have it.
#[derive(Debug, Clone, Serialize)]
pub struct Pinned {
    pub file: String,
    pub sha256: Sha256,
    pub locations: Vec<Location>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Location {
    Debian(PackageName),
    Pypi(Name),
    Crate(Name),
    Npm(NpmName),
    Url(#[serde(serialize_with = "crate::values::public")] Url),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Origin::File(Pinned { file, sha256, locations }) => {
                let locations: Vec<_> = locations.iter().map(Location::to_string).collect();
                write!(f, "{file} (sha256 {sha256}) from {}", locations.join(" or "))?;
            }
            Origin::Git { urls, reference, commit } => {
                let urls: Vec<_> = urls.iter().map(|url| redact::text(url)).collect();
                write!(f, "{reference} ({commit}) from {}", urls.join(" or "))?;
            }
            Origin::Directory { path, .. } => write!(f, "the directory {path}")?,
            Origin::UserInput { option, part, revision } => {
                if let Some(part) = part {
                    write!(f, "{part} in ")?;
                }
                write!(f, "what the option `{option}` names")?;
                if let Some(revision) = revision {
                    write!(f, " (revision {revision})")?;
                }
            }
        }
        if self.into.is_empty() { Ok(()) } else { write!(f, ", into {}", self.into) }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Debian(package) => write!(f, "Debian's source package {package}"),
            Self::Pypi(project) => write!(f, "the PyPI project {project}"),
            Self::Crate(name) => write!(f, "the crate {name}"),
            Self::Npm(name) => write!(f, "the npm package {name}"),
            Self::Url(url) => f.write_str(&redact::text(url)),
        }
    }
}

fn last_part(url: &Url) -> String {
    let name = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next());
    name.filter(|name| !matches!(*name, "" | "." | "..")).unwrap_or("download").to_owned()
}

impl SourceEntry {
    pub fn resolve(&self) -> Result<Source, Invalid> {
        let is_file = !self.locations().is_empty();
        let (is_git, is_directory) = (!self.git.0.is_empty(), self.path.is_some());
        if [is_file, is_git, is_directory].iter().filter(|is| **is).count() != 1 {
            return invalid(
                "a source needs exactly one origin",
                "give `debian`, `pypi`, `crate`, `npm`, `url`, `git` or `path`",
            );
        }
        let misplaced = [
            ("file", self.file.is_some() && !is_file),
            ("sha256", self.sha256.is_some() && !is_file),
            ("unpack", self.unpack.is_some() && !is_file),
            ("strip", self.strip.is_some() && (!is_file || self.unpack == Some(false))),
            ("inner", self.inner.is_some() && (!is_file || self.unpack == Some(false))),
            ("only", !self.only.is_empty() && (!is_file || self.unpack == Some(false))),
            ("tag", self.tag.is_some() && !is_git),
            ("branch", self.branch.is_some() && !is_git),
            ("commit", self.commit.is_some() && !is_git),
            ("exclude", !self.exclude.is_empty() && !is_directory),
        ];
        reject_keys(&misplaced, "this kind of source")?;
        if !self.only.is_empty() && self.strip.is_none() {
            return invalid("`only` needs `strip`", "its patterns are for the paths that `strip` leaves");
        }
        let origin = match &self.path {
            Some(path) => Origin::Directory { path: path.clone(), exclude: self.exclude.clone() },
            None if is_git => self.git_origin()?,
            None => Origin::File(self.pinned()?),
        };
        Ok(Source {
            origin,
            into: self.into.clone(),
            strip: self.strip,
            unpack: self.unpack.unwrap_or(true),
            inner: self.inner.clone(),
            only: self.only.clone(),
            files: None,
        })
    }

    /// One of a check's `files`.
    pub fn download(&self) -> Result<Pinned, Invalid> {
        let is_plain = self.into.is_empty() && self.unpack.is_none() && self.when.0.is_empty();
        let is_plain = is_plain && self.version.is_none() && self.unbuilt.is_none();
        match self.resolve()? {
            Source { origin: Origin::File(pinned), strip: None, inner: None, .. } if is_plain => Ok(pinned),
            _ => invalid(
                "a check's file is a plain download",
                "give only `debian`, `pypi` or `url`, `file` and `sha256`",
            ),
        }
    }

    fn git_origin(&self) -> Result<Origin, Invalid> {
        let reference = match (&self.tag, &self.branch) {
            (Some(tag), None) => format!("refs/tags/{tag}"),
            (None, Some(branch)) => format!("refs/heads/{branch}"),
            _ => return invalid("a git source needs either `tag` or `branch`", "give one of them"),
        };
        let Some(commit) = self.commit.clone() else {
            return invalid("a git source needs `commit`", "pin it to the id that `git ls-remote` prints");
        };
        Ok(Origin::Git { urls: self.git.0.clone(), reference, commit })
    }

    fn locations(&self) -> Vec<Location> {
        let registries = [
            self.debian.clone().map(Location::Debian),
            self.pypi.clone().map(Location::Pypi),
            self.krate.clone().map(Location::Crate),
            self.npm.clone().map(Location::Npm),
        ];
        registries.into_iter().flatten().chain(self.url.0.iter().cloned().map(Location::Url)).collect()
    }

    fn pinned(&self) -> Result<Pinned, Invalid> {
        let Some(sha256) = self.sha256.clone() else {
            return invalid("a download needs `sha256`", "pin it to the checksum that `sha256sum` prints");
        };
        let locations = self.locations();
        let file = match (&self.file, locations.first()) {
            (Some(file), _) => file.to_string(),
            (None, Some(Location::Url(url))) => last_part(url),
            _ => {
                return invalid(
                    "a source from a registry needs `file`",
                    "give the archive's name, such as `zlib_1.3.orig.tar.gz`",
                );
            }
        };
        Ok(Pinned { file, sha256, locations })
    }
}

impl Patch {
    /// The download, for a patch that is one.
    pub fn pinned(&self) -> Option<Pinned> {
        let locations = self.url.0.iter().cloned().map(Location::Url).collect();
        Some(Pinned { file: last_part(self.url.0.first()?), sha256: self.sha256.clone()?, locations })
    }

    /// Its file's name.
    pub fn name(&self) -> String {
        let path = self.file.as_ref().or(self.in_source.as_ref());
        let local = path.and_then(|path| path.rsplit('/').next()).map(str::to_owned);
        local.or_else(|| self.url.0.first().map(last_part)).unwrap_or_default()
    }
}

impl Requirement {
    pub fn pinned(&self) -> Pinned {
        let project = self.file.split('-').next().and_then(|name| Name::try_from(name.to_owned()).ok());
        let locations = self.url.0.iter().cloned().map(Location::Url).chain(project.map(Location::Pypi));
        Pinned { file: self.file.to_string(), sha256: self.sha256.clone(), locations: locations.collect() }
    }
}

impl Input {
    /// One source for each of its `folders`, or one for the whole.
    pub fn sources(&self) -> Vec<Source> {
        let source = |part: Option<String>| Source {
            into: format!("./{}/{}", self.into, part.as_deref().unwrap_or_default())
                .try_into()
                .unwrap_or_default(),
            origin: Origin::UserInput { option: self.option.clone(), part, revision: None },
            strip: None,
            unpack: false,
            inner: None,
            only: Vec::new(),
            files: None,
        };
        if self.folders.is_empty() {
            return vec![source(None)];
        }
        self.folders.iter().map(|name| source(Some(name.to_string()))).collect()
    }
}
