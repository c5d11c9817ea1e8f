//! Paths within a tree, as text with `/`.

use loongsmith_base::glob::Excludes;

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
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
    dir.match_indices('/').rev().map(|(at, _)| &dir[..=at]).chain([""])
}

/// The path, and what is left of it without each number of its first directories.
pub fn tails(path: &str) -> impl Iterator<Item = &str> {
    [path].into_iter().chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]))
}
