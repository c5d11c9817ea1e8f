//! The record of a finished build. It is written last, so whatever lacks one is not built.

use std::collections::BTreeMap;

use loongsmith_base::Sha256;
use loongsmith_report::listed;
use loongsmith_toolchain::PackageSet;
use serde::{Deserialize, Serialize};

use crate::{
    fingerprint::Fingerprint, launcher::Launcher, outputs::Artifact, python::wheels::AbsentExtension,
    source::download::Download,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BuildRecord {
    pub(crate) fingerprint: Fingerprint,
    /// The outputs of its dependencies. They are apart, since a dry run shows the key before they exist.
    pub(crate) built_against: Fingerprint,
    pub artifacts: Vec<Artifact>,
    pub compiler: String,
    pub packages: Option<PackageSet>,
    pub launchers: Vec<Launcher>,
    /// Each set of code generation flags that a compiler was given, and how often.
    pub flags_passed: BTreeMap<String, usize>,
    pub downloads: Vec<Download>,
    /// Each patch's name, and the checksum of its text.
    pub patches: Vec<(String, Sha256)>,
    /// The remote caches and executors that had a hand in it.
    pub remotes: Vec<String>,
    /// Source files that changed while it ran.
    pub changed_sources: Vec<String>,
    pub absent_extensions: Vec<AbsentExtension>,
    /// An output that holds a password or token. A later run may not be given that value, and could not tell.
    pub output_with_secret: Option<String>,
}

impl BuildRecord {
    /// The hash of the unit, with its toolchain and dependencies.
    pub fn key(&self) -> Sha256 {
        self.fingerprint.key()
    }
}

/// The warning for LoongArch code from a build whose log of flags is empty. The audit passes code that is below the
/// profile, such as a prebuilt program in the sources.
pub const NO_COMPILATION: &str =
    "the wrappers recorded no compilation, so its code may be prebuilt or lack the profile's flags";

/// A step may change a source file, and so may a person while it runs. The two cannot be told apart.
pub fn changed_sources_warning(changed: &[String]) -> String {
    format!(
        "{} changed during the build; if no step did that, the result does not follow from the sources and patches",
        listed(changed, 4)
    )
}
