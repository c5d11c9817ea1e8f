//! What the rules are given: one file, or what is kept of each.

use std::collections::HashSet;

use loongsmith_elf::{Dynamic, Elf};
use loongsmith_reach::Code;
use loongsmith_target::{Features, LibcSymbol, PackageFormat};

use crate::{file_report::FileReport, input::place::InputPlace, options::Options, symbols::Symbols};

/// One LoongArch64 ELF file, as a rule sees it.
pub struct Subject<'a> {
    pub elf: &'a Elf<'a>,
    pub code: &'a Code<'a>,
    pub place: &'a InputPlace,
    pub options: &'a Options,
}

/// A file's report, with what the rules about the whole set need to know of it.
pub struct Examined {
    pub file: FileReport,
    pub place: InputPlace,
    pub dynamic: Dynamic,
    pub symbols: Symbols,
    /// Its interpreter and needed libraries.
    pub links: Vec<Link>,
    /// It joins `file` once the other files have had their say.
    pub judged: Option<Judged>,
    /// Indices into the allowances.
    pub allowances_matched: Vec<usize>,
    /// For a package, its name for the CPU.
    pub package: Option<(PackageFormat, String)>,
    pub generates_code: bool,
    pub short_calls: ShortCalls,
    pub has_recorded_flags: bool,
    pub is_stripped: bool,
    pub in_wheel: bool,
    /// Which of the required features it uses.
    pub own_features: OwnFeatures,
    pub imports: LibcImports,
}

impl Examined {
    pub fn new(place: &InputPlace) -> Self {
        let mut place = place.clone();
        // A wheel's `RECORD` is of no more use, and can be large.
        let in_wheel = place.wheel.take().is_some();
        Self {
            file: FileReport::new(place.path.clone()),
            place,
            dynamic: Dynamic::default(),
            symbols: Symbols::default(),
            links: Vec::new(),
            judged: None,
            allowances_matched: Vec::new(),
            package: None,
            generates_code: false,
            short_calls: ShortCalls::default(),
            has_recorded_flags: false,
            is_stripped: false,
            in_wheel,
            own_features: OwnFeatures::default(),
            imports: LibcImports::default(),
        }
    }
}

/// A file that another needs.
pub struct Link {
    pub name: String,
    /// Its index among the files, if it was found.
    pub provider: Option<usize>,
}

/// A file and all that is loaded with it, in the order in which the loader searches them.
pub fn scope(files: &[Examined], first: usize) -> Vec<usize> {
    let (mut members, mut seen, mut next) = (vec![first], HashSet::from([first]), 0);
    while let Some(&member) = members.get(next) {
        members.extend(
            files[member].links.iter().filter_map(|link| link.provider).filter(|&it| seen.insert(it)),
        );
        next += 1;
    }
    members
}

/// An object's calls of short reach.
#[derive(Default)]
pub struct ShortCalls {
    pub count: u64,
    pub first_target: String,
}

/// The required features that a file uses outside a static glibc.
#[derive(Default)]
pub struct OwnFeatures {
    pub certain: Features,
    /// Used in functions with no name, which may be glibc's.
    pub possible: Features,
}

/// What a file takes from the C library that the system lacks.
#[derive(Default)]
pub struct LibcImports {
    /// Each with whether it is tied to glibc by a version, so that no other library can supply it.
    pub lacking: Vec<(LibcSymbol, bool)>,
    /// Those that the old world's table does not have.
    pub unlisted: Vec<String>,
}

/// The part of a file's report that other files can change.
pub struct Judged {
    pub report: FileReport,
    /// Indices into the allowances.
    pub allowances_matched: Vec<usize>,
    pub has_recorded_flags: bool,
}

impl Judged {
    pub fn merge_into(self, examined: &mut Examined) {
        let (FileReport { verdict, models, needs, functions, findings, .. }, file) =
            (self.report, &mut examined.file);
        (file.models, file.needs.features, file.functions) = (models, needs.features, functions);
        file.verdict = file.verdict.max(verdict);
        file.findings.splice(..0, findings);
        (examined.allowances_matched, examined.has_recorded_flags) =
            (self.allowances_matched, self.has_recorded_flags);
    }
}
