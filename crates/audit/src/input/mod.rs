//! Finds the ELF files in files, folders and archives, one inside another, and hands each to a thread pool.
//!
//! A few plain threads open the containers, and wait whenever too much is in flight. The pool's threads never wait,
//! so whatever is in flight always finishes.

mod ar;
mod budget;
mod bytes;
mod codec;
mod disk;
mod error;
mod format;
mod place;
mod rpm;
mod script;
mod tar;
mod walker;
mod zip;

use std::{
    path::PathBuf,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use self::{budget::Budget, walker::Walker};
pub use self::{
    disk::displayed,
    error::{ReadError, byte_size},
    format::may_hold_code,
    place::Place,
};
use crate::{Options, examine::Examined, rules};

/// Each of these threads may hold an archive in memory.
const MAX_OPENERS: usize = 4;

/// What a walk met, in the order of the inputs.
#[derive(Default)]
pub struct Found {
    pub files: Vec<Examined>,
    pub excluded: Vec<String>,
    /// Symbolic links that lead out of their folder.
    pub outward_links: Vec<String>,
}

/// What the threads of one walk share.
struct Shared<'a> {
    options: &'a Options,
    budget: Budget,
    found: Mutex<Found>,
}

impl Shared<'_> {
    fn record(&self, change: impl FnOnce(&mut Found)) {
        change(&mut self.found.lock().unwrap_or_else(PoisonError::into_inner));
    }

    /// Reports on a place apart from its examination as an ELF file.
    fn report(&self, place: &Place, write: impl FnOnce(&mut crate::FileReport)) {
        let mut examined = Examined::new(place);
        write(&mut examined.file);
        if !examined.file.findings.is_empty() {
            self.record(|found| found.files.push(examined));
        }
    }

    fn report_error(&self, place: &Place, result: Result<(), ReadError>) {
        match result {
            Ok(()) => {}
            // Past a limit of the whole file, every member that is in flight would repeat the error.
            Err(error) if error.ends_file() && !place.meter.first_stop() => {}
            Err(error) => self.report(place, |file| rules::unreadable::report(file, &error)),
        }
    }

    fn excludes(&self, path: &str) -> bool {
        let excluded = self.options.exclude.iter().any(|pattern| crate::pattern::matches_path(pattern, path));
        if excluded {
            self.record(|found| found.excluded.push(path.to_owned()));
        }
        excluded
    }
}

/// Examines every ELF file in `paths`. `as_needed` says that they are libraries which the real inputs led to.
pub fn walk(paths: &[PathBuf], options: &Options, as_needed: bool) -> Found {
    let shared = Shared { options, budget: Budget::default(), found: Mutex::default() };
    let files = disk::list(paths, as_needed, &shared);
    let next = AtomicUsize::new(0);
    rayon::in_place_scope(|pool| {
        let open_files = || {
            while let Some((path, place)) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
                shared.report_error(place, Walker { shared: &shared, pool }.file(path, place));
            }
        };
        thread::scope(|threads| {
            for _ in 1..files.len().min(rayon::current_num_threads()).min(MAX_OPENERS) {
                threads.spawn(open_files);
            }
            open_files();
        });
    });

    let mut found = shared.found.into_inner().unwrap_or_else(PoisonError::into_inner);
    found.excluded.sort();
    // An ELF file's own examination comes first, and takes in what else was said of that place.
    found
        .files
        .sort_by_cached_key(|examined| (examined.place.order.clone(), examined.file.architecture.is_none()));
    found.files.dedup_by(|later, first| {
        let same = later.place.order == first.place.order;
        if same {
            first.file.verdict = first.file.verdict.max(later.file.verdict);
            first.file.findings.append(&mut later.file.findings);
        }
        same
    });
    found
}
