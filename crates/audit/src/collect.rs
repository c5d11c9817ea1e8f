//! Takes each thing that a walk of the inputs finds to its rules.

use std::{
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use crate::{
    examine::examine,
    input::{self, place::InputPlace, visit::Item},
    options::Options,
    rules,
    subject::Examined,
};

/// What a walk met, in the order of the inputs.
#[derive(Default)]
pub struct Found {
    pub files: Vec<Examined>,
    pub excluded: Vec<String>,
    /// Symbolic links that lead out of their directory.
    pub outward_links: Vec<String>,
}

/// Examines every ELF file in `paths`. `is_dependency` says that they are libraries which the real inputs need.
pub fn collect(paths: &[PathBuf], options: &Options, is_dependency: bool) -> Found {
    let found = Mutex::new(Found::default());
    input::walk(paths, options, is_dependency, &|place, item| record(&found, place, item, options));

    let mut found = found.into_inner().unwrap_or_else(PoisonError::into_inner);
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

fn record(found: &Mutex<Found>, place: &InputPlace, item: Item, options: &Options) {
    let found = || found.lock().unwrap_or_else(PoisonError::into_inner);
    let mut other = Examined::new(place);
    let file = &mut other.file;
    match item {
        Item::Elf(bytes) => match examine(bytes, place, options) {
            Ok(examined) => found().files.push(examined),
            Err(error) => rules::unreadable::report(file, &error),
        },
        Item::Wheel(wheel, names) => {
            rules::wheel_tag::check_wheel(wheel, options.glibc, file);
            rules::wheel_record::check_names(wheel, names, file);
        }
        Item::WheelMember { recorded, size, digest } => {
            rules::wheel_record::check_member(recorded, size, digest, file)
        }
        Item::Bitcode => rules::not_compiled::report_bitcode(file),
        Item::OtherSystem(format) => rules::foreign::report_format(file, format),
        Item::ScriptData(size) => rules::packed_code::report_script(file, size),
        Item::Unreadable(error) => rules::unreadable::report(file, &error),
        Item::Excluded => found().excluded.push(place.path.clone()),
        Item::OutwardLink => found().outward_links.push(place.path.clone()),
    }
    if !other.file.findings.is_empty() {
        found().files.push(other);
    }
}
