//! What many build files say of one name, found without reading all of it.

use std::collections::BTreeMap;

use crate::{limit::Limit, tree::path};

const SAYINGS: Limit = Limit::new(256, "what build files say of one name after the first {} times");

/// By the directory of the build file.
pub struct ByDir<T> {
    said: BTreeMap<String, Vec<T>>,
    count: usize,
}

impl<T> Default for ByDir<T> {
    fn default() -> Self {
        Self { said: BTreeMap::new(), count: 0 }
    }
}

impl<T> ByDir<T> {
    pub fn push(&mut self, dir: &str, item: T) {
        self.said.entry(dir.to_owned()).or_default().push(item);
        self.count += 1;
    }

    /// From `dir` and the directories above it, the top first.
    pub fn above(&self, dir: &str) -> impl Iterator<Item = &T> {
        SAYINGS.cut(path::above(dir).rev().filter_map(|dir| self.said.get(dir)).flatten())
    }

    /// All of it. Where that is too much, the builds above `dir` speak for it, if they say anything.
    pub fn near(&self, dir: &str) -> Vec<&T> {
        let above = if self.count > SAYINGS.most { self.above(dir).collect() } else { Vec::new() };
        if above.is_empty() { SAYINGS.cut(self.said.values().flatten()).collect() } else { above }
    }
}
