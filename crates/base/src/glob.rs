//! Patterns of paths. A pattern that matches a directory also matches all that is below it.

use std::path::Path;

pub use globset::escape;
use globset::{GlobBuilder, GlobMatcher};

/// A pattern from the top of a tree, as `port.toml` has them. `*` stays within one part of the path; `**` does not.
#[derive(Debug, Clone)]
pub struct Glob(GlobMatcher);

impl Glob {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let glob = GlobBuilder::new(pattern).literal_separator(true).build();
        Ok(Self(glob.map_err(|error| error.to_string())?.compile_matcher()))
    }

    pub fn matches(&self, path: impl AsRef<Path>) -> bool {
        path.as_ref().ancestors().any(|path| self.matches_exactly(path))
    }

    /// Without what is below a directory.
    pub fn matches_exactly(&self, path: &Path) -> bool {
        self.0.is_match(path)
    }
}

/// The patterns of `--exclude`. Each may begin at any part of a path, or after the `!` of an archive, and `*` crosses
/// `/`. A pattern also matches its own text, so any path can be pasted from a report.
#[derive(Debug, Clone, Default)]
pub struct Excludes(Vec<GlobMatcher>);

impl Excludes {
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut matchers = Vec::new();
        for pattern in patterns {
            let pattern = pattern.as_ref().trim_end_matches('/');
            let mut spellings = vec![pattern.replace('{', "[{]").replace('}', "[}]"), escape(pattern)];
            spellings.dedup();
            for spelling in spellings.into_iter().flat_map(|one| [format!("{one}/*"), one]) {
                // One that is no valid pattern, such as `a[`, is left to match as text.
                if let Ok(glob) = GlobBuilder::new(&spelling).backslash_escape(false).build() {
                    matchers.push(glob.compile_matcher());
                }
            }
        }
        Self(matchers)
    }

    pub fn matches(&self, path: &str) -> bool {
        let tails = || path.match_indices(['/', '!']).map(|(at, _)| &path[at + 1..]).chain([path]);
        self.0.iter().any(|matcher| tails().any(|tail| matcher.is_match(tail)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_starts_at_the_top() {
        let matches = |pattern, path| Glob::new(pattern).unwrap().matches(path);
        assert!(
            matches("lib*", "lib64/a.so") && matches("**/*.so", "a/b/c.so") && matches("*.{a,so}", "c.a")
        );
        assert!(!matches("*.so", "lib/a.so") && !matches("a.so", "lib/a.so"));
        assert!(Glob::new("a[").is_err());
    }

    #[test]
    fn an_exclude_takes_whole_parts_anywhere() {
        let matches = |pattern, path| Excludes::new([pattern]).matches(path);
        assert!(matches("linux-x86*", "a.jar!native/linux-x86-64/z.so") && matches("a*.c", "x/a/b.c"));
        assert!(
            matches("tests/", "a.tar!tests/data/z.so")
                && matches("源*", "源 码/a.c")
                && matches("[ab].c", "b.c")
        );
        assert!(!matches("z.so", "a.jar!libz.so") && !matches("{a,b}.c", "a.c"));
        for path in ["a[1].so", "a[", "{a,b}.c", r"\xb2\xe2.c", "[z-a]"] {
            assert!(matches(path, path), "{path}");
        }
    }
}
