//! Adding a patch to a port so that a kill at any moment leaves no half-written file there.
//!
//! Whole files are renamed into the port, the recipe last. A journal in the workspace lets the next run go on from
//! there: if the recipe lists the patch it finishes the work, and if not it takes the patch's file back.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use loongsmith_base::{
    Result, Sha256, files,
    tree::{self, Tree},
};
use loongsmith_build::PortDirs;
use loongsmith_recipe::{PortPath, recipe_in};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The journal. JSON cannot hold every `PathBuf`, but can hold every `OsString`.
#[derive(Serialize, Deserialize)]
pub struct Pending<R> {
    port_dir: OsString,
    /// The patch's path in the port.
    name: String,
    checksum: Sha256,
    files: Vec<OsString>,
    /// What to tell the user in the end.
    pub report: R,
}

/// Where a file from another file system waits beside its place. The name is fixed, so that the next run finds it.
fn partial(file: &Path) -> PathBuf {
    file.with_file_name(format!("{}patch", files::PARTIAL))
}

fn install(staged: &Path, file: &Path) -> Result<()> {
    fs_err::create_dir_all(file.parent().unwrap_or(file))?;
    match fs_err::rename(staged, file) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            files::remove(&partial(file))?;
            tree::copy(staged, &partial(file))?;
            Ok(fs_err::rename(partial(file), file)?)
        }
        outcome => Ok(outcome?),
    }
}

impl<R: Serialize> Pending<R> {
    pub fn new(
        port_dir: &Path,
        name: String,
        text: &[u8],
        files: &BTreeSet<PathBuf>,
        report: R,
    ) -> Result<Self> {
        let (port_dir, files) =
            (std::path::absolute(port_dir)?.into(), files.iter().map(Into::into).collect());
        Ok(Self { port_dir, name, checksum: Sha256::of(text), files, report })
    }

    /// Moves the staged files into the port. Only the recipe replaces a file.
    pub fn commit(&self, dirs: &PortDirs, recipe_name: &Path) -> Result<()> {
        files::write_json(&dirs.pending_patch(), self)?;
        for path in Tree::read(&dirs.staged(), |path| path == recipe_name)?.0.keys() {
            if self.port_dir().join(path).symlink_metadata().is_err() {
                install(&dirs.staged().join(path), &self.port_dir().join(path))?;
            }
        }
        let (staged, mut recipe) = (dirs.staged().join(recipe_name), self.port_dir().join(recipe_name));
        if recipe.exists() {
            recipe = fs_err::canonicalize(recipe)?;
            fs_err::set_permissions(&staged, fs_err::metadata(&recipe)?.permissions())?;
        }
        install(&staged, &recipe)?;
        Ok(files::remove(&dirs.staged())?)
    }
}

impl<R> Pending<R> {
    pub fn port_dir(&self) -> &Path {
        Path::new(&self.port_dir)
    }

    /// The files of the build tree that the patch holds.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().map(PathBuf::from)
    }
}

/// Returns the patch that a killed run has added to the recipe. One that did not get so far is taken back.
pub fn recover<R: DeserializeOwned>(dirs: &PortDirs) -> Result<Option<Pending<R>>> {
    let Some(pending) = files::read_json::<Pending<R>>(&dirs.pending_patch()) else { return Ok(None) };
    let patch = pending.port_dir().join(&pending.name);
    files::remove(&partial(&patch))?;
    if let Some(recipe) = recipe_in(pending.port_dir()) {
        files::remove(&partial(&fs_err::canonicalize(recipe)?))?;
        let listed = PortPath::Directory(pending.port_dir().to_owned()).load()?.recipe.patches;
        if listed.iter().any(|entry| entry.get_ref().file.as_deref() == Some(&pending.name)) {
            return Ok(Some(pending));
        }
    }
    if Sha256::of_file(&patch).is_ok_and(|checksum| checksum == pending.checksum) {
        files::remove(&patch)?;
    }
    Ok(None)
}

/// Whether `dir` is the copy of a shipped port that a killed run left unfinished.
pub fn was_writing(dirs: &PortDirs, dir: &Path) -> bool {
    files::read_json::<Pending<serde::de::IgnoredAny>>(&dirs.pending_patch()).is_some_and(|pending| {
        std::path::absolute(dir).is_ok_and(|dir| dir == pending.port_dir()) && recipe_in(dir).is_none()
    })
}
