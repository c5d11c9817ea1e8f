//! Pieces of the text of a new recipe.

use super::suite::Suite;

/// The parts of the recipe that follow from the build system.
#[derive(Default)]
pub struct Draft {
    /// Keys of the top level, each with its line's end.
    pub top: String,
    /// Steps, outputs and checks.
    pub tables: String,
    /// Whether `tables` has a check.
    pub has_check: bool,
    pub suite: Option<Suite>,
    /// Files to write beside the recipe.
    pub files: Vec<(&'static str, String)>,
    pub notes: Vec<String>,
}
