//! Which entries of the cache a run has used.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

/// Its clones add to the same set.
#[derive(Clone, Default)]
pub struct Used(Arc<Mutex<BTreeSet<PathBuf>>>);

impl Used {
    pub fn add(&self, entry: &Path) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(entry.to_owned());
    }

    pub fn entries(&self) -> BTreeSet<PathBuf> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
