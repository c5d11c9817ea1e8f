//! What all kinds of fetching share.

use std::path::{Path, PathBuf};

use loongsmith_base::{Cache, Result, Sha256, files};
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

    /// The archive that stands for `pin`. If the store has none, `make` writes it to the path that it is given.
    /// A release's word on which archive that is, in `given`, counts for this run only.
    pub(crate) fn made(
        cache: &Cache,
        given: &[Self],
        name: &str,
        pin: &str,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        let given = given.iter().filter(|download| download.made_from.as_deref() == Some(pin)).cloned();
        for known in given.chain(files::read_json::<Self>(&Self::pointer(cache, pin))) {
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
