//! Cache keys that can say why they differ.

use std::fmt;

use loongsmith_base::Sha256;
use loongsmith_recipe::Name;
use serde::{Deserialize, Serialize};

/// One thing that a piece of work depends on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part {
    Source(String),
    Patch(String),
    /// The drivers, the compiler wrappers and the rest of loongsmith that takes part in a build.
    Engine,
    Platform,
    Toolchain,
    RunTimeDispatch,
    PortFiles,
    Option(Name),
    Dependency(Name),
    /// Equal fingerprints do not give equal bytes in a build that is not reproducible.
    DependencyOutputs(Name),
    LinkFlags,
    Step(String),
    Outputs,
    RuntimeLibraries,
    EnvironmentScript,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source(name) => write!(f, "source `{name}`"),
            Self::Patch(name) => write!(f, "patch {name}"),
            Self::Engine => f.write_str("loongsmith's build code"),
            Self::Platform => f.write_str("the platform"),
            Self::Toolchain => f.write_str("the toolchain"),
            Self::RunTimeDispatch => f.write_str("`run-time-dispatch`"),
            Self::PortFiles => f.write_str("a file of the port"),
            Self::Option(name) => write!(f, "option {name}"),
            Self::Dependency(name) => write!(f, "dependency {name}"),
            Self::DependencyOutputs(name) => write!(f, "an output of {name}"),
            Self::LinkFlags => f.write_str("a dependency's link flags"),
            Self::Step(title) => write!(f, "step `{title}`"),
            Self::Outputs => f.write_str("the list of outputs"),
            Self::RuntimeLibraries => f.write_str("a dependency's `runtime-libraries`"),
            Self::EnvironmentScript => f.write_str("`[environment]`"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    Added(Part),
    Changed(Part),
    Removed(Part),
    Reordered,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Added(part) => write!(f, "{part} is new"),
            Self::Changed(part) => write!(f, "{part} changed"),
            Self::Removed(part) => write!(f, "{part} is gone"),
            Self::Reordered => f.write_str("the order of patches, sources or steps changed"),
        }
    }
}

/// All that a piece of work depends on, in order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(Vec<(Part, Sha256)>);

impl Fingerprint {
    pub fn add(&mut self, part: Part, value: &impl Serialize) {
        self.0.push((part, checksum_of(value)));
    }

    pub fn with(&self, more: &Self) -> Self {
        Self([&self.0[..], &more.0].concat())
    }

    pub fn key(&self) -> Sha256 {
        checksum_of(self)
    }

    /// The key of what a compiler sees beside the sources: itself, and the dependencies.
    pub fn environment_key(&self) -> Sha256 {
        let is_environment =
            |part: &Part| matches!(part, Part::Toolchain | Part::Dependency(_) | Part::DependencyOutputs(_));
        checksum_of(&Vec::from_iter(self.0.iter().filter(|(part, _)| is_environment(part))))
    }

    fn has(&self, part: &Part) -> bool {
        self.0.iter().any(|(own, _)| own == part)
    }

    pub fn changes_since(&self, old: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        for (part, _) in self.0.iter().filter(|entry| !old.0.contains(entry)) {
            changes.push(if old.has(part) {
                Change::Changed(part.clone())
            } else {
                Change::Added(part.clone())
            });
        }
        for (part, _) in old.0.iter().filter(|(part, _)| !self.has(part)) {
            changes.push(Change::Removed(part.clone()));
        }
        // Steps may share a title.
        changes.dedup();
        if changes.is_empty() && self != old {
            changes.push(Change::Reordered);
        }
        changes
    }
}

pub fn checksum_of(value: &impl Serialize) -> Sha256 {
    Sha256::of(serde_json::to_vec(value).expect("plain data with text for keys"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patches(entries: &[(&str, u8)]) -> Fingerprint {
        Fingerprint(
            entries.iter().map(|(name, text)| (Part::Patch(name.to_string()), checksum_of(text))).collect(),
        )
    }

    #[test]
    fn each_difference_is_named() {
        let old = patches(&[("a", 1), ("b", 2)]);
        let changes = |new| Vec::from_iter(patches(new).changes_since(&old).iter().map(Change::to_string));
        assert!(changes(&[("a", 1), ("b", 2)]).is_empty());
        assert_eq!(changes(&[("a", 3), ("c", 2)]), ["patch a changed", "patch c is new", "patch b is gone"]);
        assert_eq!(changes(&[("b", 2), ("a", 1)]), [Change::Reordered.to_string()]);
    }

    #[test]
    fn the_environment_key_follows_the_toolchain_and_not_the_sources() {
        let key = |patch, toolchain| {
            let mut fingerprint = patches(&[("a", patch)]);
            fingerprint.add(Part::Toolchain, &toolchain);
            fingerprint.environment_key()
        };
        assert!(key(1, 1) == key(2, 1) && key(1, 1) != key(1, 2));
    }
}
