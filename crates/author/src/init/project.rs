//! Reading a source tree.

use std::path::{Path, PathBuf};

use loongsmith_base::{files, tree};

/// No file that describes a project is larger.
const MAX_TEXT_SIZE: u64 = 16 << 20;

/// A source tree, as far as `init` reads it.
pub struct Project<'a>(pub &'a Path);

impl Project<'_> {
    pub fn has(&self, file: &str) -> bool {
        self.0.join(file).is_file()
    }

    /// A file that is missing or unreadable says nothing.
    pub fn text(&self, file: impl AsRef<Path>) -> String {
        let path = self.0.join(file);
        path.is_file().then(|| files::read_lossy(&path, MAX_TEXT_SIZE).ok()).flatten().unwrap_or_default()
    }

    pub fn toml(&self, file: impl AsRef<Path>, keys: &[&str]) -> Option<toml::Value> {
        let top = toml::Value::Table(self.text(file).parse().ok()?);
        keys.iter().try_fold(&top, |value, key| value.get(key)).cloned()
    }

    /// Whether a rule of the Makefile has this target.
    pub fn has_target(&self, makefile: &str, target: &str) -> bool {
        let is_its_rule = |line: &str| {
            let rule = line
                .split_once(':')
                .filter(|(left, right)| !left.contains(['=', '#']) && !right.starts_with('='));
            !line.starts_with('\t')
                && rule.is_some_and(|(targets, _)| targets.split_whitespace().any(|word| word == target))
        };
        self.text(makefile).lines().any(is_its_rule)
    }

    pub fn json(&self, file: &str) -> serde_json::Value {
        serde_json::from_str(&self.text(file)).unwrap_or_default()
    }

    /// The first files, by their paths from the top.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let walk = walkdir::WalkDir::new(self.0).min_depth(1).sort_by_file_name().into_iter();
        let entries = walk.filter_entry(|entry| !tree::is_not_source(entry.path())).flatten().take(100_000);
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.filter_map(|entry| Some(entry.path().strip_prefix(self.0).ok()?.to_owned()))
    }

    pub fn first_file_ending(&self, endings: &[&str]) -> Option<PathBuf> {
        self.files()
            .find(|path| path.extension().is_some_and(|own| endings.iter().any(|ending| own == *ending)))
    }
}
