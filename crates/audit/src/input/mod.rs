//! Finds the ELF files in files, directories and archives, one inside another, and shows them to a visitor.
//!
//! A few plain threads open the archives, and wait whenever too much is in flight. The pool's threads never wait,
//! so whatever is in flight always finishes.

mod budget;
pub mod disk;
pub mod error;
pub mod expected;
pub mod place;
pub mod visit;
mod walker;

use std::{
    cmp::Reverse,
    path::PathBuf,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use loongsmith_base::glob::Excludes;

use crate::{
    input::{
        budget::Budget,
        place::InputPlace,
        visit::{Item, Walk},
        walker::Walker,
    },
    options::Options,
};

/// Each of these threads may hold an archive in memory.
const MAX_OPENERS: usize = 4;

/// Calls `visitor` from several threads, in no order. `is_dependency` says that `paths` are libraries which the real
/// inputs need.
pub fn walk(
    paths: &[PathBuf],
    options: &Options,
    is_dependency: bool,
    visitor: &(dyn Fn(&InputPlace, Item) + Sync),
) {
    let walk = Walk { visitor, excludes: Excludes::new(&options.exclude), budget: Budget::default() };
    let mut files = disk::list(paths, options, is_dependency, &walk);
    // A large file needs the most memory, so it goes before the results of the others take up theirs.
    files.sort_by_cached_key(|(path, _)| Reverse(path.metadata().map_or(0, |file| file.len())));
    let next = AtomicUsize::new(0);
    rayon::in_place_scope(|pool| {
        let open_files = || {
            while let Some((path, place)) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
                walk.report(place, Walker { walk: &walk, pool }.file(path, place));
            }
        };
        thread::scope(|threads| {
            for _ in 1..files.len().min(rayon::current_num_threads()).min(MAX_OPENERS) {
                threads.spawn(open_files);
            }
            open_files();
        });
    });
}
