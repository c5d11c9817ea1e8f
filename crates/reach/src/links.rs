//! What other files say about this one: the results of its imports, and who calls its exports.

use std::collections::BTreeMap;

use loongsmith_target::Feature;

#[derive(Debug, Clone, Default)]
pub struct Links {
    /// By the name of the imported function.
    pub answers: BTreeMap<String, Vec<Answer>>,
    pub callers: Callers,
}

/// What a function that checks the CPU returns on one that lacks a feature.
#[derive(Debug, Clone, Copy)]
pub struct Answer {
    pub(crate) feature: Feature,
    /// The mask of the bits that are the same in every result, and those bits.
    pub(crate) known: (u64, u64),
    /// The other bits are free, and do not hide a check that was not understood.
    pub(crate) is_understood: bool,
}

/// Who calls the exported functions that run an instruction with no check of their own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Callers {
    /// Anyone may. Such a function fails, unless the file itself calls it only behind a check.
    #[default]
    Unknown,
    /// Code that checks the CPU, in a way that was not followed.
    Doubtful,
    /// Only code that has checked for the feature.
    Checked,
}
