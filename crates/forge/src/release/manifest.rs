//! A release's manifest, format 1. `docs/releases.md` is its reference.

use std::{collections::BTreeMap, path::Path};

use loongsmith_base::{Result, Sha256, files};
use loongsmith_machine::MachineInfo;
use loongsmith_report::Problem;
use loongsmith_target::{Profile, World};
use loongsmith_toolchain::PackageSet;
use serde::{Deserialize, Serialize};

use crate::{
    Audited, CheckResult, Launcher, MANIFEST, Requires, Status,
    crashes::DeclaredCrash,
    fetch::Download,
    gate::Gate,
    outputs::{Artifact, Body, stays_inside},
    port::{Inner, Name},
    results::Excluded,
};

pub const FORMAT: u64 = 1;
const SIZE_LIMIT: u64 = 256 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub schema: u32,
    pub format: u64,
    /// The version that wrote it.
    pub loongsmith: String,
    /// The architecture of the machine that built it, and so of its host tools.
    pub built_on: String,
    pub profile: String,
    pub world: World,
    pub requires: Requires,
    /// Dependencies first.
    pub ports: Vec<PortRecord>,
    pub licences: Licences,
    /// Whether `records/inputs` has all that a rebuild needs.
    pub carries_inputs: bool,
    /// Every file under `records`.
    pub records: BTreeMap<String, Sha256>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PortRecord {
    pub name: Name,
    pub version: String,
    pub licence: String,
    pub requested: bool,
    /// Whether it only served to build others. Its artifacts are then recorded, but not in the release.
    #[serde(default)]
    pub build_only: bool,
    pub depends: Vec<Name>,
    pub options: BTreeMap<Name, String>,
    /// The hash of the plan.
    pub hash: Sha256,
    /// As `--dry-run` shows them.
    pub sources: Vec<serde_json::Value>,
    pub patches: Vec<PatchRecord>,
    /// Every file that was fetched for the build.
    pub downloads: Vec<Download>,
    /// An archive of each local source, by its place in `sources`.
    pub folders: BTreeMap<usize, Download>,
    /// The place in `sources` of one that is the port's own folder. `records/ports` lacks its files.
    #[serde(default)]
    pub own_folder: Option<usize>,
    pub compiler: String,
    /// The managed toolchain; `None` for the user's own.
    pub packages: Option<PackageSet>,
    pub launchers: Vec<Launcher>,
    /// Bazel's remote cache and executor, if any had a hand in the build.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remotes: Vec<String>,
    /// Source files that changed while it was built, by a step's doing or a person's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_sources: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supplied_elsewhere: Vec<crate::port::SuppliedElsewhere>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absent_extensions: Vec<crate::port::AbsentExtension>,
    pub flags: Vec<String>,
    /// Each set of code generation flags that a compiler was given, and how often.
    pub flags_passed: BTreeMap<String, usize>,
    pub artifacts: Vec<Artifact>,
    pub audit: Audited,
    pub checks: Vec<CheckRecord>,
    /// The port's checks that ran on no machine, or skipped all of their tests.
    pub not_checked: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PatchRecord {
    pub name: String,
    pub sha256: Sha256,
    /// Where the release has its text.
    pub file: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckRecord {
    pub name: String,
    pub status: Status,
    pub machine: MachineInfo,
    pub target: String,
    pub passed: usize,
    pub skipped: usize,
    /// Tries beyond the first, by test.
    pub retried: BTreeMap<String, usize>,
    pub excluded: Vec<Excluded>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expected_crashes: Vec<DeclaredCrash>,
}

impl PortRecord {
    /// The checks that passed only where the GPU was a model.
    pub fn only_simulated(&self) -> Vec<&str> {
        let passed = || self.checks.iter().filter(|check| check.status == Status::Pass);
        let is_real =
            |name: &str| passed().any(|check| check.name == name && check.machine.simulated.is_none());
        let mut names: Vec<_> = passed().map(|check| &*check.name).filter(|name| !is_real(name)).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

impl From<CheckResult> for CheckRecord {
    fn from(result: CheckResult) -> Self {
        let CheckResult { name, status, machine, target, tests, excluded, crashes, .. } = result;
        let (passed, skipped) = (tests.passed.len(), tests.skipped.len());
        Self {
            name,
            status,
            machine,
            target,
            passed,
            skipped,
            retried: tests.retried,
            excluded,
            expected_crashes: crashes.expected,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Licences {
    /// The texts in the release, by what they cover.
    pub found: BTreeMap<String, Vec<String>>,
    pub missing: Vec<String>,
}

impl Manifest {
    pub fn read(dir: &Path) -> Result<Self> {
        let file = dir.join(MANIFEST);
        let damaged = |why: &dyn std::fmt::Display| {
            Problem::failed(format!("`{}` is damaged: {why}", file.display())).help("get the release again")
        };
        if !file.is_file() {
            return Err(damaged(&"it is not a file"));
        }
        let text = files::read_text(&file, SIZE_LIMIT)?;
        #[derive(Deserialize)]
        struct Version {
            format: u64,
        }
        match serde_json::from_str::<Version>(&text).map_err(|error| damaged(&error))?.format {
            FORMAT => {}
            0 => return Err(damaged(&"there is no format 0")),
            newer => {
                return Err(Problem::new(format!(
                    "`{}` has format {newer}, and this loongsmith reads up to {FORMAT}",
                    file.display()
                ))
                .help("upgrade loongsmith"));
            }
        }
        let manifest: Self = serde_json::from_str(&text).map_err(|error| damaged(&error))?;
        manifest.check().map_err(|why| damaged(&why)).map(|()| manifest)
    }

    /// A release may come from anyone, and its names must not lead out of it.
    fn check(&self) -> std::result::Result<(), String> {
        Profile::named(&self.profile).map_err(|error| error.to_string())?;
        let is_plain = |path: &str| {
            !path.is_empty()
                && path
                    .split('/')
                    .all(|part| Inner::try_from(part.to_owned()).is_ok_and(|tidy| !tidy.is_empty()))
        };
        for Artifact { path, body, .. } in self.artifacts() {
            if !is_plain(path) || matches!(body, Body::Link { link } if !stays_inside(path, link)) {
                return Err(format!("the artifact `{path}` leaves the release"));
            }
        }
        let packages = self.ports.iter().flat_map(|port| &port.packages).flat_map(PackageSet::iter);
        packages.into_iter().try_for_each(|package| {
            loongsmith_toolchain::check_package_name(&format!("{}:{}", package.name, package.architecture))
        })?;
        if self.artifacts().next().is_none() { Err("it lists no artifact".to_owned()) } else { Ok(()) }
    }

    pub fn profile(&self) -> &'static Profile {
        Profile::named(&self.profile).unwrap_or(Profile::DEFAULT)
    }

    /// The ports whose artifacts are in the release.
    pub fn shipped(&self) -> impl Iterator<Item = &PortRecord> {
        self.ports.iter().filter(|port| !port.build_only)
    }

    pub fn artifacts(&self) -> impl Iterator<Item = &Artifact> {
        self.shipped().flat_map(|port| &port.artifacts)
    }

    /// The sum and the name of each file that a rebuild needs.
    pub(super) fn inputs(&self) -> BTreeMap<&Sha256, &str> {
        let downloads = self.ports.iter().flat_map(|port| port.downloads.iter().chain(port.folders.values()));
        let packages = self.ports.iter().flat_map(|port| &port.packages).flat_map(PackageSet::iter);
        downloads
            .map(|download| (&download.sha256, &*download.name))
            .chain(packages.map(|package| (&package.sha256, &*package.name)))
            .collect()
    }

    pub(super) fn gate<'a>(
        &self,
        dir: &'a Path,
        port: &'a PortRecord,
        artifacts: &'a [Artifact],
    ) -> Gate<'a> {
        let built_natively = self.built_on == "loongarch64";
        Gate {
            dir,
            artifacts,
            settings: &port.audit.settings,
            profile: self.profile(),
            world: self.world,
            built_natively,
        }
    }
}
