//! One port for one platform, with its options settled and its conditions decided.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use loongsmith_base::{
    Result, Sha256,
    redact::Secrets,
    tree::{Content, Tree},
};
use loongsmith_recipe::{
    AuditSettings, Check, Conditions, Layer, Name, Needs, Origin, Output, Patch, Pattern, Port, RECIPE,
    RelativePath, Source, Step, SuppliedElsewhere,
};
use loongsmith_report::Problem;
use loongsmith_target::{Platform, System};
use loongsmith_toolchain::PackageSet;
use serde::Serialize;

use crate::{
    exports::Exports,
    fingerprint::{Fingerprint, Part},
    paths::inside,
    source::download::Download,
};

/// What a release says that a port was built from. A rebuild uses these instead of today's.
#[derive(Debug, Clone, Default)]
pub struct Pins {
    pub packages: Option<PackageSet>,
    pub downloads: Vec<Download>,
}

/// The fields that are serialised are those that a dry run shows.
#[derive(Debug, Clone, Serialize)]
pub struct Unit {
    #[serde(rename = "port")]
    pub name: Name,
    pub version: String,
    /// Why it has never been built through.
    pub unbuilt: Option<String>,
    pub needs: Option<Needs>,
    #[serde(flatten)]
    pub platform: Platform,
    pub flags: Vec<&'static str>,
    /// Whether the user named it, or it is only a dependency.
    pub requested: bool,
    /// Whether it is there only to build others, and so stays out of a release.
    pub build_only: bool,
    pub options: BTreeMap<Name, String>,
    /// What is wrong with the inputs that the user must supply.
    pub missing: Vec<String>,
    /// Direct or not, in the order of building.
    pub depends: Vec<Name>,
    /// Those of `depends` that its outputs need when they run.
    pub run_depends: Vec<Name>,
    /// What its dependencies add to each of its links.
    pub link_flags: Vec<String>,
    pub packages: Vec<String>,
    pub sources: Vec<Source>,
    pub patches: Vec<Patch>,
    pub outputs: Vec<Output>,
    pub audit: AuditSettings,

    /// A dry run shows them with their drivers' defaults.
    #[serde(skip)]
    pub steps: Vec<Step>,
    /// The port as it was written, for records and for editing.
    #[serde(skip)]
    pub port: Port,
    /// The files of the port's directory that its recipe names.
    #[serde(skip)]
    pub files: Tree,
    /// The options that say where things are. They are no part of the fingerprint, and may hold passwords.
    #[serde(skip)]
    pub local_options: BTreeMap<Name, String>,
    /// The user's directories that it reads: the port's, and each local source's and input's.
    #[serde(skip)]
    pub user_dirs: Vec<PathBuf>,
    /// The parts of the system's sysroot that it is built against.
    #[serde(skip)]
    pub(crate) layers: BTreeSet<Layer>,
    /// The part that it is itself.
    #[serde(skip)]
    pub layer: Option<Layer>,
    /// Debian's packages for the target that its recipe names, or those of its dependencies.
    #[serde(skip)]
    pub target_packages: Vec<String>,
    #[serde(skip)]
    pub(crate) conditions: Conditions,
    /// Their conditions are decided once the machine is known.
    #[serde(skip)]
    pub(crate) checks: Vec<Check>,
    #[serde(skip)]
    pub(crate) licence_files: Vec<Pattern>,
    #[serde(skip)]
    pub(crate) run_time_dispatch: Vec<RelativePath>,
    #[serde(skip)]
    pub(crate) exports: Option<Exports>,
    /// What it adds to each link of the ports that depend on it.
    #[serde(skip)]
    pub(crate) dependents_link_flags: Vec<String>,
    /// Its dependencies' libraries that go with any output that needs them.
    #[serde(skip)]
    pub(crate) runtime_libraries: Vec<(Name, RelativePath)>,
    /// As it and its dependencies declare.
    #[serde(skip)]
    pub(crate) supplied_elsewhere: Vec<SuppliedElsewhere>,
    /// The name under which the sandbox has the directory that outlives a build, if a driver keeps one.
    #[serde(skip)]
    pub(crate) state_dir: Option<&'static str>,
    /// Why the kernel must be able to start LoongArch programs for the build to work.
    #[serde(skip)]
    pub(crate) needs_binfmt: Option<&'static str>,
    /// Its own and its dependencies'.
    #[serde(skip)]
    pub secrets: Secrets,
    #[serde(skip)]
    pub(crate) pins: Pins,
}

pub fn secrets_of<'a>(units: impl IntoIterator<Item = &'a Unit>) -> Secrets {
    let mut secrets = Secrets::default();
    for unit in units {
        secrets.extend(&unit.secrets);
    }
    secrets
}

impl Unit {
    /// Whether its steps get the emulator. A port of host tools has no use for it, and may be it.
    pub(crate) fn needs_emulator(&self) -> bool {
        self.layer.is_none() && !self.steps.iter().all(|step| step.host)
    }

    /// How progress and errors name it.
    pub fn title(&self) -> String {
        match self.platform.system {
            System::Glibc236 | System::Debian => format!("{} [{}]", self.name, self.platform.profile.name),
            system => format!("{} [{}, {system}]", self.name, self.platform.profile.name),
        }
    }

    pub(crate) fn require_outputs(&self) -> Result<()> {
        if self.outputs.is_empty() {
            return Err(Problem::new("the port declares no output, so there is nothing to build")
                .help("add an `[[output]]` to port.toml"));
        }
        Ok(())
    }

    /// These ports, and then this one.
    pub fn after(&self, ports: &[Name]) -> Vec<Name> {
        [ports, std::slice::from_ref(&self.name)].concat()
    }

    /// The variables that steps and checks share.
    pub fn variables(&self, jobs: usize) -> BTreeMap<String, String> {
        let profile = self.platform.profile;
        let fixed = [
            ("PREFIX", inside(&self.name, "prefix")),
            ("PORT_DIR", inside(&self.name, "port")),
            ("JOBS", jobs.to_string()),
            ("PROFILE", profile.name.to_owned()),
            ("LOONGSMITH_PROFILE_FLAGS", profile.flags.join(" ")),
            ("LOONGSMITH_SYSTEM", self.platform.system.to_string()),
            ("WORLD", self.platform.world().to_string()),
        ];
        let mut variables = BTreeMap::from(fixed.map(|(name, value)| (name.to_owned(), value)));
        for (name, value) in self.options.iter().chain(&self.local_options) {
            variables.insert(name.variable("OPT"), value.clone());
        }
        variables.extend(self.depends.iter().map(|name| (name.variable("DEP"), inside(name, "prefix"))));
        variables
    }

    /// The checks for a kind of machine, each with the exclusions that hold there.
    pub(crate) fn checks_on(&self, machine: &str) -> Vec<Check> {
        let conditions = self.conditions.clone().with("machine", machine);
        let mut checks = self.checks.clone();
        checks.retain(|check| check.when.holds(&conditions));
        for check in &mut checks {
            check.exclude.retain(|exclusion| exclusion.when.holds(&conditions));
            check.expected_crashes.retain(|crash| crash.when.holds(&conditions));
        }
        checks
    }

    fn has_probes(&self) -> bool {
        self.port.recipe.doctor.is_some()
    }

    /// Whether a script that runs after the build may read `$SRC`.
    pub(crate) fn checks_read_sources(&self) -> bool {
        self.has_probes() || self.checks.iter().any(|check| check.setup.is_some() || check.in_tree)
    }

    /// The port's files that steps can read. Editing any other does not force a build.
    pub(crate) fn build_files(&self) -> Tree {
        self.files.filtered(|path| {
            let is_probe = self.has_probes() && path.starts_with("doctor");
            let is_recipe = path.as_os_str().eq_ignore_ascii_case(RECIPE);
            !(path.starts_with("checks") || is_probe || is_recipe || self.port.recipe.is_patch(path))
        })
    }

    pub(crate) fn checksum_of_file(&self, file: impl AsRef<Path>) -> Option<&Sha256> {
        match self.files.0.get(file.as_ref())? {
            Content::File { sha256, .. } => Some(sha256),
            _ => None,
        }
    }

    /// All that the patched tree depends on. Where a file is fetched from is no part of it.
    pub fn source_fingerprint(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for Source { origin, into, strip, unpack, inner, only, files } in &self.sources {
            let (name, pin) = match origin {
                Origin::File(pinned) => (&*pinned.file, pinned.sha256.as_str()),
                Origin::Git { reference, commit, .. } => (&**reference, &**commit),
                Origin::Directory { path, .. } => (&**path, ""),
                Origin::UserInput { option, part, .. } => (part.as_deref().unwrap_or(option), ""),
            };
            let contents = files.as_ref().map(Tree::checksum);
            fingerprint
                .add(Part::Source(name.to_owned()), &(pin, contents, into, strip, unpack, inner, only));
        }
        for patch in &self.patches {
            let text =
                patch.file.as_ref().and_then(|file| self.checksum_of_file(file)).or(patch.sha256.as_ref());
            let how = (&patch.in_source, &patch.unpacked_sha256, &patch.dir, patch.strip);
            fingerprint.add(Part::Patch(patch.name()), &(text, how, patch.allow_whitespace.is_some()));
        }
        fingerprint
    }
}
