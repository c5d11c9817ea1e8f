//! Cache keys that can say why they differ.

use loongsmith_base::Sha256;
use serde::{Deserialize, Serialize};

/// All that a piece of work depends on, in order, each part under a name that a user would know.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs(Vec<(String, Sha256)>);

impl Inputs {
    pub fn add(&mut self, name: impl Into<String>, value: &impl Serialize) {
        self.0.push((name.into(), digest(value)));
    }

    pub fn extend(&mut self, more: &Self) {
        self.0.extend_from_slice(&more.0);
    }

    pub fn key(&self) -> Sha256 {
        digest(self)
    }

    /// The key of the parts whose names are wanted.
    pub fn key_of(&self, wanted: impl Fn(&str) -> bool) -> Sha256 {
        digest(&Vec::from_iter(self.0.iter().filter(|(name, _)| wanted(name))))
    }

    /// How these differ from `old`, or `None` if they do not.
    pub fn changes_since(&self, old: &Self) -> Option<String> {
        let has = |inputs: &Self, name: &str| inputs.0.iter().any(|(other, _)| other == name);
        let new = self.0.iter().filter(|part| !old.0.contains(part));
        let new =
            new.map(|(name, _)| format!("{name} {}", if has(old, name) { "changed" } else { "is new" }));
        let gone =
            old.0.iter().filter(|(name, _)| !has(self, name)).map(|(name, _)| format!("{name} is gone"));
        let changes: Vec<_> = new.chain(gone).collect();
        match changes.len() {
            0 => (self != old).then(|| "the order of patches, sources or steps changed".to_owned()),
            1..=3 => Some(changes.join(", ")),
            more => Some(format!("{}, and {} more", changes[..2].join(", "), more - 2)),
        }
    }
}

pub fn digest(value: &impl Serialize) -> Sha256 {
    Sha256::of(serde_json::to_vec(value).expect("plain data with text for keys"))
}
