//! Takes each thing that a walk of the inputs finds to its rules.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use loongsmith_elf::Elf;
use loongsmith_reach::Links;

use crate::{
    examine::examine,
    input::{self, error::ReadError, place::InputPlace, visit::Item},
    options::Options,
    rules,
    subject::{Examined, Subject},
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
    let follows = options.sysroot.is_some() || !options.library_dirs.is_empty();
    input::walk(paths, options, is_dependency, &|place, item| {
        let is_alone = !follows && matches!(paths, [only] if place.disk.as_ref() == Some(only));
        record(&found, place, item, options, is_alone)
    });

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
            first.package = first.package.take().or(later.package.take());
            first.file.findings.append(&mut later.file.findings);
        }
        same
    });
    found
}

/// Reads some files again. One that cannot be, such as a pipe, has no result.
pub fn reopen<T: Send>(
    files: &[Examined],
    indices: &[usize],
    options: &Options,
    links: impl Fn(usize) -> Links + Sync,
    ask: impl Fn(usize, &Subject) -> Result<T, ReadError> + Sync,
) -> BTreeMap<usize, T> {
    let key = |place: &InputPlace| (place.origin.clone(), place.order[2..].to_vec());
    let mut wanted = HashMap::<_, Vec<_>>::new();
    indices.iter().for_each(|&index| wanted.entry(key(&files[index].place)).or_default().push(index));
    let origins: BTreeSet<_> =
        wanted.keys().map(|key| key.0.to_path_buf()).filter(|path| path.is_file()).collect();
    let results = Mutex::new(BTreeMap::new());
    input::walk(&Vec::from_iter(origins), options, false, &|place, item| {
        let Item::Elf(bytes) = item else { return };
        for &index in wanted.get(&key(place)).into_iter().flatten() {
            let answer = || {
                let elf = Elf::parse(bytes)?;
                let code = loongsmith_reach::examine(&elf)?.linked(links(index));
                ask(index, &Subject { elf: &elf, code: &code, place: &files[index].place, options })
            };
            if let Ok(result) = answer() {
                results.lock().unwrap_or_else(PoisonError::into_inner).insert(index, result);
            }
        }
    });
    results.into_inner().unwrap_or_else(PoisonError::into_inner)
}

fn record(found: &Mutex<Found>, place: &InputPlace, item: Item, options: &Options, is_alone: bool) {
    let found = || found.lock().unwrap_or_else(PoisonError::into_inner);
    let mut other = Examined::new(place);
    let file = &mut other.file;
    match item {
        Item::Elf(bytes) => match examine(bytes, place, options, is_alone) {
            Ok(examined) => found().files.push(examined),
            Err(error) => rules::unreadable::report(file, &error),
        },
        Item::Wheel(wheel, names) => {
            rules::wheel_tag::check_wheel(wheel, options, file);
            rules::wheel_record::check_names(wheel, names, file);
        }
        Item::WheelMember { recorded, size, digest } => {
            rules::wheel_record::check_member(recorded, size, digest, file)
        }
        Item::Package(format, architecture) => other.package = Some((format, architecture.to_owned())),
        Item::Bitcode => rules::not_compiled::report_bitcode(file),
        Item::OtherSystem(format) => rules::foreign::report_format(file, format),
        Item::ScriptData(size) => rules::packed_code::report_script(file, size),
        Item::Unreadable(error) => rules::unreadable::report(file, &error),
        Item::Excluded => found().excluded.push(place.path.clone()),
        Item::OutwardLink => found().outward_links.push(place.path.clone()),
    }
    if !other.file.findings.is_empty() || other.package.is_some() {
        found().files.push(other);
    }
}
