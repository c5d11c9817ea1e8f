//! Lists of files with their sums: local sources, a port's own files, and outputs.

use std::{
    collections::BTreeMap,
    fs::Permissions,
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use loongsmith_base::{Cache, Result, Sha256};
use loongsmith_report::Problem;

use crate::workspace;

const FILE_LIMIT: usize = 2_000_000;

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
    /// Only empty folders are listed.
    Folder,
}

impl Content {
    pub fn embedded(bytes: &'static [u8], executable: bool) -> Self {
        Self::File { data: Data::Embedded(bytes), sha256: Sha256::of(bytes), executable }
    }

    fn summary(&self) -> String {
        match self {
            Self::File { sha256, executable, .. } => format!("{sha256} {executable}"),
            Self::Link(target) => format!("{target:?}"),
            Self::Folder => String::new(),
        }
    }
}

/// Files by their relative paths.
#[derive(Debug, Clone, Default)]
pub struct Tree(pub BTreeMap<PathBuf, Content>);

/// Version control, and the caches, workspaces and releases that people keep beside their sources.
pub fn is_not_source(path: &Path) -> bool {
    let marks = ["CACHEDIR.TAG", workspace::MARK, Cache::MARK, crate::MANIFEST];
    path.ends_with(".git")
        || path.ends_with("__pycache__")
        || loongsmith_base::files::is_partial(path)
        || (path.is_dir() && marks.iter().any(|mark| path.join(mark).exists()))
}

impl Tree {
    /// Reads and sums `dir` without following links. `skip` is asked with each relative path.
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
                let executable = fs_err::metadata(path)?.permissions().mode() & 0o100 != 0;
                Content::File {
                    data: Data::OnDisk(path.to_owned()),
                    sha256: Sha256::of_file(path)?,
                    executable,
                }
            } else if kind.is_dir() && fs_err::read_dir(path)?.next().is_none() {
                Content::Folder
            } else {
                continue;
            };
            tree.insert(relative(&entry), content);
            if tree.len() > FILE_LIMIT {
                return Err(Problem::new(format!("`{}` has more than {FILE_LIMIT} files", dir.display()))
                    .help("name a smaller folder, or use `exclude`"));
            }
        }
        Ok(Self(tree))
    }

    /// Writes a tar archive that depends on nothing but the tree's names and contents.
    pub fn pack(&self, file: &Path) -> Result<()> {
        let mut packer = loongsmith_archive::Packer::new(io::BufWriter::new(fs_err::File::create(file)?));
        for (path, content) in &self.0 {
            match content {
                Content::Folder => packer.directory(path)?,
                Content::Link(target) => packer.symlink(path, target)?,
                Content::File { data: Data::Embedded(bytes), executable, .. } => {
                    packer.file(path, *executable, bytes.len() as u64, *bytes)?
                }
                Content::File { data: Data::OnDisk(original), executable, .. } => {
                    let original = fs_err::File::open(original)?;
                    packer.file(path, *executable, original.metadata()?.len(), original)?
                }
            }
        }
        Ok(packer.finish()?)
    }

    pub fn digest(&self) -> Sha256 {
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

    /// A file's bytes and sum.
    pub fn file(&self, path: &Path) -> Result<Option<(Vec<u8>, &Sha256)>> {
        Ok(match self.0.get(path) {
            Some(Content::File { data: Data::Embedded(bytes), sha256, .. }) => Some((bytes.to_vec(), sha256)),
            Some(Content::File { data: Data::OnDisk(file), sha256, .. }) => {
                Some((fs_err::read(file)?, sha256))
            }
            _ => None,
        })
    }

    /// Copies the files into `dir`, which is new. Their times are kept, since make goes by them.
    pub fn write(&self, dir: &Path) -> Result<()> {
        fs_err::create_dir_all(dir)?;
        for (relative, content) in &self.0 {
            let path = dir.join(relative);
            fs_err::create_dir_all(path.parent().unwrap_or(dir))?;
            match content {
                Content::Folder => fs_err::create_dir_all(&path)?,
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

/// A file that is edited between being summed and being copied would be built under the wrong key.
fn copy_unchanged(original: &Path, copy: &Path, sha256: &Sha256) -> Result<()> {
    fs_err::copy(original, copy)?;
    if Sha256::of_file(copy)? != *sha256 {
        return Err(Problem::new(format!("`{}` changed while it was being read", original.display()))
            .help("run the command again"));
    }
    Ok(fs_err::File::open(copy)?.file().set_modified(fs_err::metadata(original)?.modified()?)?)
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
    loongsmith_base::process::capture(&mut command, &format!("cannot copy `{}`", from.display())).map(drop)
}
