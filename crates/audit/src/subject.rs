//! What the rules are given: one file, or what is kept of each.

use loongsmith_elf::{Dynamic, Elf};
use loongsmith_reach::Code;
use loongsmith_target::{Features, LibcSymbol};

use crate::{file_report::FileReport, input::place::InputPlace, options::Options};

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
    /// Indices into the allowances.
    pub allowances_matched: Vec<usize>,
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
            allowances_matched: Vec::new(),
            short_calls: ShortCalls::default(),
            has_recorded_flags: false,
            is_stripped: false,
            in_wheel,
            own_features: OwnFeatures::default(),
            imports: LibcImports::default(),
        }
    }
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
