//! Paths within a tree, as text with `/`.

use loongsmith_base::glob::Excludes;

pub fn name(path: &str) -> &str {
    tails(path).next_back().unwrap_or(path)
}

/// With its last `/`; empty at the top.
pub fn dir(path: &str) -> &str {
    &path[..path.len() - name(path).len()]
}

/// Patterns of paths in the tree, where `./` says nothing.
pub fn path_patterns<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Excludes {
    Excludes::new(patterns.into_iter().map(|pattern| pattern.trim_start_matches("./")))
}

/// A directory and those above it, down to the empty path of the top.
pub fn above(dir: &str) -> impl DoubleEndedIterator<Item = &str> {
    slashes(dir).rev().map(|at| &dir[..=at]).chain([""])
}

/// The path, and what is left of it without each number of its first directories.
pub fn tails(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    [path].into_iter().chain(slashes(path).map(|at| &path[at + 1..]))
}

/// In text this short, a plain loop is several times as fast as a search.
pub fn slashes(path: &str) -> impl DoubleEndedIterator<Item = usize> {
    (0..path.len()).filter(|at| path.as_bytes()[*at] == b'/')
}

/// What follows the last `./` or `../`.
pub fn past_dots(path: &str) -> &str {
    slashes(path).rfind(|at| path[..*at].ends_with('.')).map_or(path, |at| &path[at + 1..])
}
