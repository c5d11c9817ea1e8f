//! What a walk tells its visitor.

use loongsmith_archive::Error;
use loongsmith_base::glob::Excludes;
use loongsmith_target::PackageFormat;

use crate::{
    input::{budget::Budget, error::ReadError, place::InputPlace},
    wheel::{Recorded, Wheel},
};

/// What was found at a place.
pub enum Item<'a> {
    Elf(&'a [u8]),
    /// With the names of its files.
    Wheel(&'a Wheel, &'a [&'a str]),
    WheelMember {
        recorded: &'a Recorded,
        size: u64,
        digest: &'a str,
    },
    /// With its name for the CPU.
    Package(PackageFormat, &'a str),
    /// LLVM's intermediate code, where an object was expected.
    Bitcode,
    /// Code for another operating system, where an object was expected.
    OtherSystem(&'static str),
    /// The number of bytes in an unknown format after a script's text.
    ScriptData(usize),
    Unreadable(ReadError),
    Excluded,
    /// A symbolic link that leads out of the input directory.
    OutwardLink,
}

/// What the threads of one walk share.
pub struct Walk<'a> {
    pub visitor: &'a (dyn Fn(&InputPlace, Item) + Sync),
    pub excludes: Excludes,
    pub budget: Budget,
}

impl Walk<'_> {
    pub fn visit(&self, place: &InputPlace, item: Item) {
        (self.visitor)(place, item);
    }

    pub fn report(&self, place: &InputPlace, result: Result<(), Error>) {
        // Past a limit of the whole file, every member that is in flight would repeat the error.
        if let Err(error) = result
            && (!error.ends_file() || place.meter.first_stop())
        {
            self.visit(place, Item::Unreadable(error.into()));
        }
    }

    pub fn excludes(&self, place: &InputPlace) -> bool {
        let excluded = self.excludes.matches(&place.path);
        if excluded {
            self.visit(place, Item::Excluded);
        }
        excluded
    }
}
