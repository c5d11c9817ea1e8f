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
