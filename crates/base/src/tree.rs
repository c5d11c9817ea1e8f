//! Lists of files with their checksums: local sources, a port's own files, and outputs.

use std::{
    collections::BTreeMap,
    fs::Permissions,
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use loongsmith_report::Problem;

use crate::{Result, cache::Cache, files, process, store::Sha256};

const MAX_FILES: usize = 2_000_000;
/// The file at the top of a workspace.
pub const WORKSPACE_MARK: &str = "loongsmith-workspace.json";
/// The file at the top of a release.
pub const RELEASE_MANIFEST: &str = "loongsmith-release.json";

#[derive(Debug, Clone)]
pub enum Data {
    Embedded(&'static [u8]),
    OnDisk(PathBuf),
}

#[derive(Debug, Clone)]
pub enum Content {
    File {
        data: Data,
        sha256: Sha256,
        executable: bool,
    },
    Link(PathBuf),
    /// Only empty directories are listed.
    Directory,
}

impl Content {
    pub fn embedded(bytes: &'static [u8], executable: bool) -> Self {
        Self::File { data: Data::Embedded(bytes), sha256: Sha256::of(bytes), executable }
    }

    pub fn of_file(path: &Path) -> Result<Self> {
        let executable = fs_err::metadata(path)?.permissions().mode() & 0o100 != 0;
        Ok(Self::File { data: Data::OnDisk(path.to_owned()), sha256: Sha256::of_file(path)?, executable })
    }

    fn summary(&self) -> String {
        match self {
            Self::File { sha256, executable, .. } => format!("{sha256} {executable}"),
            Self::Link(target) => format!("{target:?}"),
            Self::Directory => String::new(),
        }
    }
}

/// Files by their relative paths.
#[derive(Debug, Clone, Default)]
pub struct Tree(pub BTreeMap<PathBuf, Content>);

/// Version control, and the caches, workspaces and releases that people keep beside their sources.
pub fn is_not_source(path: &Path) -> bool {
    let marks = ["CACHEDIR.TAG", WORKSPACE_MARK, Cache::MARK, RELEASE_MANIFEST];
    path.ends_with(".git")
        || path.ends_with("__pycache__")
        || files::is_partial(path)
        || (path.is_dir() && marks.iter().any(|mark| path.join(mark).exists()))
}

impl Tree {
    /// Lists `dir` without following links. `skip` is asked with each relative path.
    pub fn read(dir: &Path, skip: impl Fn(&Path) -> bool) -> Result<Self> {
        let relative =
            |entry: &walkdir::DirEntry| entry.path().strip_prefix(dir).unwrap_or(entry.path()).to_owned();
        let mut tree = BTreeMap::new();
        for entry in
            walkdir::WalkDir::new(dir).min_depth(1).into_iter().filter_entry(|entry| !skip(&relative(entry)))
        {
            let entry = entry.map_err(io::Error::from)?;
            let (path, kind) = (entry.path(), entry.file_type());
            let content = if kind.is_symlink() {
                Content::Link(fs_err::read_link(path)?)
            } else if kind.is_file() {
                Content::of_file(path)?
            } else if kind.is_dir() && fs_err::read_dir(path)?.next().is_none() {
                Content::Directory
            } else {
                continue;
            };
            tree.insert(relative(&entry), content);
            if tree.len() > MAX_FILES {
                return Err(Problem::new(format!("`{}` has more than {MAX_FILES} files", dir.display()))
                    .help("name a smaller directory, or use `exclude`"));
            }
        }
        Ok(Self(tree))
    }

    pub fn checksum(&self) -> Sha256 {
        Sha256::of(
            self.0
                .iter()
                .map(|(path, content)| format!("{path:?} {}\n", content.summary()))
                .collect::<String>(),
        )
    }

    pub fn filtered(&self, keep: impl Fn(&Path) -> bool) -> Self {
        Self(
            self.0
                .iter()
                .filter(|(path, _)| keep(path))
                .map(|(path, content)| (path.clone(), content.clone()))
                .collect(),
        )
    }

    /// The bytes at `path`, if that is a file.
    pub fn file(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        Ok(match self.0.get(path) {
            Some(Content::File { data: Data::Embedded(bytes), .. }) => Some(bytes.to_vec()),
            Some(Content::File { data: Data::OnDisk(file), .. }) => Some(fs_err::read(file)?),
            _ => None,
        })
    }

    /// Copies the files into `dir`, which is new.
    pub fn write(&self, dir: &Path) -> Result<()> {
        fs_err::create_dir_all(dir)?;
        for (relative, content) in &self.0 {
            let path = dir.join(relative);
            fs_err::create_dir_all(path.parent().unwrap_or(dir))?;
            match content {
                Content::Directory => fs_err::create_dir_all(&path)?,
                Content::Link(target) => fs_err::os::unix::fs::symlink(target, &path)?,
                Content::File { data, sha256, executable } => {
                    match data {
                        Data::Embedded(bytes) => fs_err::write(&path, bytes)?,
                        Data::OnDisk(original) => copy_unchanged(original, &path, sha256)?,
                    }
                    fs_err::set_permissions(
                        &path,
                        Permissions::from_mode(if *executable { 0o755 } else { 0o644 }),
                    )?;
                }
            }
        }
        Ok(())
    }
}

/// A file that is edited between being hashed and being copied would be built under the wrong key.
fn copy_unchanged(original: &Path, copy: &Path, sha256: &Sha256) -> Result<()> {
    fs_err::copy(original, copy)?;
    if Sha256::of_file(copy)? != *sha256 {
        return Err(Problem::new(format!("`{}` changed while it was being read", original.display()))
            .help("run the command again"));
    }
    Ok(())
}

/// `base/relative`, unless a link on the way there leads out of `base`. Sources and builds can plant such links.
pub fn inside(base: &Path, relative: impl AsRef<Path>) -> Result<PathBuf> {
    let (path, real_base) = (base.join(&relative), fs_err::canonicalize(base)?);
    let existing = path.ancestors().find(|path| path.symlink_metadata().is_ok());
    if existing.and_then(|path| path.canonicalize().ok()).is_some_and(|real| real.starts_with(&real_base)) {
        return Ok(path);
    }
    Err(Problem::failed(format!(
        "`{}` leaves `{}` through a link",
        relative.as_ref().display(),
        base.display()
    ))
    .help("name a path that has no such link on it"))
}

/// Copies a file or tree with its times, sharing blocks where the file system can.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let mut command = std::process::Command::new("cp");
    command.args(["-a", "--reflink=auto", "--no-target-directory", "--"]).arg(from).arg(to);
    process::capture(&mut command, &format!("cannot copy `{}`", from.display())).map(drop)
}

/// The bytes in all files below `dir`.
pub fn size_of(dir: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(dir).into_iter().flatten();
    entries.filter_map(|entry| Some(entry.metadata().ok()?.len())).sum()
}
