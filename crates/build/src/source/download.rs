//! What all kinds of fetching share.

use std::{
    io,
    path::{Path, PathBuf},
};

use loongsmith_archive::Packer;
use loongsmith_base::{
    Cache, Result, Sha256, files,
    tree::{Content, Data, Tree},
};
use loongsmith_report::Problem;
use serde::{Deserialize, Serialize};

/// A file in the store that a build needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Download {
    pub name: String,
    pub sha256: Sha256,
    /// For an archive that loongsmith made, the pin that it stands for, such as a commit.
    pub made_from: Option<String>,
}

impl Download {
    fn pointer(cache: &Cache, pin: &str) -> PathBuf {
        cache.dir().join("archives").join(Sha256::of(pin).short())
    }

    /// Whether it is an archive that loongsmith made under this name, and not a source that is called so.
    pub fn is_made_as(&self, name: &str) -> bool {
        self.name == name && self.made_from.is_some()
    }

    /// Its place in the store.
    pub fn path(&self, cache: &Cache) -> Result<PathBuf> {
        stored(cache, &self.sha256, &self.name)
    }

    /// The archive that stands for `pin`. If the store has none, `make` writes it to the path that it is recorded.
    /// A release's word on which archive that is, in `recorded`, counts for this run only.
    pub fn made(
        cache: &Cache,
        recorded: &[Self],
        name: &str,
        pin: &str,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        let recorded = recorded.iter().filter(|download| download.made_from.as_deref() == Some(pin)).cloned();
        for known in recorded.chain(files::read_json::<Self>(&Self::pointer(cache, pin))) {
            if cache.store().get(&known.sha256)?.is_some() {
                return Ok(known);
            }
        }
        let scratch = cache.scratch()?;
        let file = scratch.path().join("archive");
        make(&file)?;
        let made =
            Self { name: name.to_owned(), sha256: Sha256::of_file(&file)?, made_from: Some(pin.to_owned()) };
        cache.store().admit(&file, &made.sha256, name)?;
        files::write_json(&Self::pointer(cache, pin), &made)?;
        Ok(made)
    }
}

pub fn stored(cache: &Cache, checksum: &Sha256, name: &str) -> Result<PathBuf> {
    cache.store().get(checksum)?.ok_or_else(|| {
        Problem::new(format!("`{name}`, which the build used, is no longer in the cache"))
            .help("run `loongsmith clean`, and then this command again")
    })
}

/// Tries each location in turn. Wrong bytes are never passed over in silence, and outrank a failed download as the error.
pub fn first_that_works<L>(
    cache: &Cache,
    locations: impl IntoIterator<Item = L>,
    attempt: impl Fn(L) -> Result<()>,
) -> Result<()> {
    let mut failures: Vec<Problem> = Vec::new();
    for location in locations {
        match attempt(location) {
            Ok(()) => {
                for failure in failures {
                    cache.reporter.say(&format!("note: {}; a later location had it", failure.message));
                }
                return Ok(());
            }
            Err(problem) => failures.push(problem),
        }
    }
    failures.sort_by_key(Problem::exit_status);
    let mut failures = failures.into_iter();
    let mut worst = failures.next().unwrap_or_else(|| Problem::new("there is no location to fetch from"));
    for other in failures {
        worst.notes.push(format!("also: {}", other.message));
        worst.notes.extend(other.notes);
    }
    Err(worst)
}

/// Writes a tar archive that depends on nothing but the tree's names and contents.
pub fn pack(tree: &Tree, file: &Path) -> Result<()> {
    let mut packer = Packer::new(io::BufWriter::new(fs_err::File::create(file)?));
    for (path, content) in &tree.0 {
        match content {
            Content::Directory => packer.directory(path)?,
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
