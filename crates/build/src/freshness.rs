//! Whether a unit must be built, and why. The build and the dry run both ask here.

use std::{collections::BTreeMap, fmt};

use loongsmith_base::{Sha256, files};
use loongsmith_recipe::Name;
use loongsmith_target::Profile;
use loongsmith_toolchain::wrappers;
use serde::{Serialize, Serializer};

use crate::{
    edits::{self, Changes},
    fingerprint::{Change, Fingerprint, Part, checksum_of},
    outputs::{self, Artifact},
    record::BuildRecord,
    unit::Unit,
    workspace::PortDirs,
};

/// The source of the drivers and of all else in this crate that decides what a build makes.
const ENGINE: &str = include!(concat!(env!("OUT_DIR"), "/engine.rs"));

/// Changes when loongsmith would build any port differently for this profile.
pub fn engine_checksum(profile: &Profile) -> Sha256 {
    checksum_of(&(Sha256::of(ENGINE), wrappers::behaviour(profile)))
}

/// In JSON it is its sentence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DirtyReason {
    NotBuilt,
    Unfinished,
    Changed(Vec<Change>),
    OutputChanged(String),
    OutputRemoved(String),
    OutputAdded(String),
    UnsavedEdits,
    CheckSourcesLost,
    /// Only a dry run meets these two, since a build first makes the toolchain and the dependencies.
    ToolchainUnknown,
    DependencyDirty(Name),
}

impl fmt::Display for DirtyReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotBuilt => f.write_str("it is not built yet"),
            Self::Unfinished => f.write_str("the last build did not finish"),
            Self::Changed(changes) => match &Vec::from_iter(changes.iter().map(Change::to_string))[..] {
                [first, second, rest @ ..] if rest.len() > 1 => {
                    write!(f, "{first}, {second}, and {} more", rest.len())
                }
                few => f.write_str(&few.join(", ")),
            },
            Self::OutputChanged(path) => write!(f, "the output `{path}` was changed"),
            Self::OutputRemoved(path) => write!(f, "the output `{path}` is gone"),
            Self::OutputAdded(path) => write!(f, "`{path}` was added to its prefix"),
            Self::UnsavedEdits => f.write_str("its tree has edits, which must first be saved or discarded"),
            Self::CheckSourcesLost => f.write_str("the tree that its checks read was changed or removed"),
            Self::ToolchainUnknown => f.write_str("its toolchain is not made yet"),
            Self::DependencyDirty(name) => write!(f, "its dependency {name} is built first"),
        }
    }
}

impl Serialize for DirtyReason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What is known of the units that come earlier in the graph.
#[derive(Default)]
pub struct Upstream {
    keys: BTreeMap<Name, Sha256>,
    /// Only of those that are up to date.
    outputs: BTreeMap<Name, Sha256>,
}

impl Upstream {
    pub fn add(&mut self, unit: &Unit, key: Sha256, artifacts: Option<&[Artifact]>) {
        self.keys.insert(unit.name.clone(), key);
        if let Some(artifacts) = artifacts {
            self.outputs.insert(unit.name.clone(), checksum_of(&artifacts));
        }
    }

    /// `None` if a dependency's key is unknown.
    pub fn fingerprints(&self, unit: &Unit, toolchain: &Sha256) -> Option<Fingerprints> {
        let (mut whole, mut built_against) = (unit.source_fingerprint(), Fingerprint::default());
        whole.add(Part::Engine, &engine_checksum(unit.platform.profile));
        whole.add(Part::Platform, &(unit.platform, &unit.flags));
        whole.add(Part::Toolchain, toolchain);
        whole.add(Part::RunTimeDispatch, &unit.run_time_dispatch);
        whole.add(Part::PortFiles, &unit.build_files().checksum());
        for (name, value) in &unit.options {
            whole.add(Part::Option(name.clone()), value);
        }
        for name in &unit.depends {
            whole.add(Part::Dependency(name.clone()), self.keys.get(name)?);
            built_against.add(Part::DependencyOutputs(name.clone()), &self.outputs.get(name));
        }
        whole.add(Part::LinkFlags, &unit.link_flags);
        let mut after_step = Vec::new();
        for step in &unit.steps {
            whole.add(Part::Step(step.title()), step);
            after_step.push(whole.with(&built_against));
        }
        whole.add(Part::Outputs, &unit.outputs);
        whole.add(Part::RuntimeLibraries, &unit.runtime_libraries);
        whole.add(Part::EnvironmentScript, &unit.exports.as_ref().and_then(|exports| exports.script()));
        let dirty_dependency = unit.depends.iter().find(|name| !self.outputs.contains_key(*name)).cloned();
        Some(Fingerprints { whole, built_against, after_step, dirty_dependency })
    }
}

pub struct Fingerprints {
    pub whole: Fingerprint,
    pub built_against: Fingerprint,
    /// That of the state after each step, by which a checkpoint is known.
    pub after_step: Vec<Fingerprint>,
    dirty_dependency: Option<Name>,
}

/// The record of a build that is up to date, or why there is none. It changes no file.
pub fn freshness(dirs: &PortDirs, unit: &Unit, wanted: &Fingerprints) -> Result<BuildRecord, DirtyReason> {
    let require_same = |new: &Fingerprint, old: &Fingerprint| match new.changes_since(old) {
        changes if changes.is_empty() => Ok(()),
        changes => Err(DirtyReason::Changed(changes)),
    };
    let tree = Changes::of(dirs);
    if tree.has_certain_edit {
        return Err(DirtyReason::UnsavedEdits);
    }
    let Some(record) = files::read_json::<BuildRecord>(&dirs.built()) else {
        require_same(&wanted.whole, &files::read_json(&dirs.attempt()).ok_or(DirtyReason::NotBuilt)?)?;
        return Err(DirtyReason::Unfinished);
    };
    require_same(&wanted.whole, &record.fingerprint)?;
    let mut present = BTreeMap::from_iter(outputs::list(&dirs.prefix()).unwrap_or_default());
    for Artifact { path, body, .. } in &record.artifacts {
        match present.remove(path) {
            Some(found) if found == *body => {}
            Some(_) => return Err(DirtyReason::OutputChanged(path.clone())),
            None => return Err(DirtyReason::OutputRemoved(path.clone())),
        }
    }
    if let Some(path) = present.into_keys().next() {
        return Err(DirtyReason::OutputAdded(path));
    }
    if unit.checks_read_sources() && tree.is_disturbed && !edits::is_intact(&dirs.check_tree()) {
        return Err(DirtyReason::CheckSourcesLost);
    }
    if let Some(name) = &wanted.dirty_dependency {
        return Err(DirtyReason::DependencyDirty(name.clone()));
    }
    require_same(&wanted.built_against, &record.built_against)?;
    Ok(record)
}

#[cfg(test)]
mod tests {
    use super::ENGINE;

    #[test]
    fn the_drivers_and_their_scripts_are_in_the_fingerprint() {
        for text in
            [include_str!("driver/cmake.rs"), include_str!("python/repair.py"), include_str!("sandbox.rs")]
        {
            assert!(ENGINE.contains(text));
        }
        assert!(!ENGINE.contains(include_str!("clean.rs")));
    }
}
