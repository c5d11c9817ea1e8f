//! A release's manifest, format 1. `docs/releases.md` is its reference.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, Sha256, files, tree::RELEASE_MANIFEST};
use loongsmith_build::{
    Launcher, StartsOn,
    check::{CheckRecord, FailedCheck, Status},
    gate::{Audited, Gate, Requires},
    outputs::{Artifact, Body, stays_inside},
    python::wheels::AbsentExtension,
    source::download::Download,
};
use loongsmith_machine::Limit;
use loongsmith_recipe::{Layer, Name, RelativePath, SuppliedElsewhere};
use loongsmith_report::Problem;
use loongsmith_target::{Platform, Profile, System};
use loongsmith_toolchain::PackageSet;
use serde::{Deserialize, Serialize};

use crate::{checksums, verification::GET_AGAIN};

pub const FORMAT: u64 = 1;
pub const MAX_SIZE: u64 = 256 << 20;
/// The directory of all that is not an artifact, the manifest or the checksums.
pub const RECORDS: &str = "records";
pub const PORTS: &str = "records/ports";
/// No port can have this name.
pub const SYSROOT: &str = "_sysroot";
pub const LICENCES: &str = "records/licences";
pub const INPUTS: &str = "records/inputs";

/// A directory whose manifest has been read.
pub struct Release {
    pub(crate) dir: PathBuf,
    pub manifest: Manifest,
}

impl Release {
    pub fn open(dir: &Path) -> Result<Self> {
        if dir.join(RELEASE_MANIFEST).symlink_metadata().is_ok() {
            return Ok(Self { manifest: Manifest::read(dir)?, dir: fs_err::canonicalize(dir)? });
        }
        Err(if dir.join(checksums::FILE).exists() && dir.join(RECORDS).exists() {
            Problem::failed(format!("`{}` is missing", dir.join(RELEASE_MANIFEST).display())).help(GET_AGAIN)
        } else {
            Problem::new(format!("`{}` is not a release: there is no `{RELEASE_MANIFEST}` in it", dir.display()))
                .help("name the directory that `loongsmith release` wrote; with several profiles, one of those in it")
        })
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub schema: u32,
    pub format: u64,
    /// The version that wrote it.
    pub loongsmith: String,
    /// The architecture of the machine that built it, and so of its host tools.
    pub built_on: String,
    #[serde(flatten)]
    pub platform: Platform,
    pub requires: Requires,
    /// Dependencies first.
    pub ports: Vec<PortRecord>,
    /// The ports that the system's sysroot was built from, lowest first, without their artifacts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sysroot: Vec<PortRecord>,
    pub licences: Licences,
    /// The artifacts once more, as the target installs them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<PackageRecord>,
    /// Whether `records/inputs` has all that a rebuild needs.
    pub carries_inputs: bool,
    /// Every file under `records`.
    pub records: BTreeMap<String, Sha256>,
    /// Those of `records` that are executable. Early manifests do not say.
    #[serde(default)]
    pub executable_records: Option<BTreeSet<String>>,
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
    /// Which part of the sysroot it is, in `sysroot`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layer: Option<Layer>,
    pub depends: Vec<Name>,
    pub options: BTreeMap<Name, String>,
    /// The hash of the unit.
    pub hash: Sha256,
    /// As `--dry-run` shows them.
    pub sources: Vec<serde_json::Value>,
    pub patches: Vec<PatchRecord>,
    /// Every file that was fetched for the build.
    pub downloads: Vec<Download>,
    /// An archive of each local source, by its place in `sources`.
    #[serde(rename = "folders")]
    pub local_sources: BTreeMap<usize, Download>,
    /// The place in `sources` of one that is the port's own directory. `records/ports` lacks its files.
    #[serde(default, rename = "own_folder")]
    pub own_source: Option<usize>,
    pub compiler: String,
    /// The managed toolchain; `None` for the user's own.
    pub packages: Option<PackageSet>,
    pub launchers: Vec<Launcher>,
    /// The remote caches and executors that had a hand in the build.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remotes: Vec<String>,
    /// Source files that changed while it was built, by a step's doing or a person's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_sources: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supplied_elsewhere: Vec<SuppliedElsewhere>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absent_extensions: Vec<AbsentExtension>,
    pub flags: Vec<String>,
    /// Each set of code generation flags that a compiler was given, and how often.
    pub flags_passed: BTreeMap<String, usize>,
    pub artifacts: Vec<Artifact>,
    pub audit: Audited,
    pub checks: Vec<CheckRecord>,
    /// The port's checks that passed nowhere with the profile's CPU features.
    pub not_checked: Vec<String>,
    /// Checks that these artifacts failed, and that the port no longer has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed_checks: Vec<FailedCheck>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PackageFormat {
    Deb,
    Rpm,
    Oci,
    Tar,
}

impl PackageFormat {
    pub const ALL: [Self; 4] = [Self::Deb, Self::Rpm, Self::Oci, Self::Tar];

    pub fn name(self) -> &'static str {
        match self {
            Self::Deb => "deb",
            Self::Rpm => "rpm",
            Self::Oci => "oci",
            Self::Tar => "tar",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PackageRecord {
    pub format: PackageFormat,
    /// In the release.
    pub path: String,
    pub sha256: Sha256,
    pub name: String,
    /// The format's name for the CPU.
    pub architecture: String,
    /// Where it installs the artifacts.
    pub prefix: String,
    pub depends: Vec<String>,
    /// The artifacts in which the build's prefix was replaced by that one. Their checks ran before that.
    pub relocated: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PatchRecord {
    pub name: String,
    pub sha256: Sha256,
    /// Where the release has its text.
    pub file: String,
}

/// A port's directory among the records of one kind. A layer may have the name of one of the user's ports.
pub(crate) fn subdirectory(name: &Name, layer: Option<Layer>) -> String {
    if layer.is_some() { format!("{SYSROOT}/{name}") } else { name.to_string() }
}

impl PortRecord {
    /// Where the release has its recipe.
    pub(crate) fn recipe_dir(&self) -> String {
        format!("{PORTS}/{}", subdirectory(&self.name, self.layer))
    }

    pub fn shipped_artifacts(&self) -> &[Artifact] {
        if self.build_only { &[] } else { &self.artifacts }
    }

    /// The checks that passed only where the GPU was a model.
    pub fn only_simulated(&self, profile: &Profile) -> Vec<String> {
        let passes = self.checks.iter().filter(|check| check.is_pass_for(profile));
        passed_only(passes, |check| check.machine.simulated.is_some())
    }

    /// The checks that passed only where a hidden crash could not be seen.
    pub fn only_untraced(&self, profile: &Profile) -> Vec<String> {
        let passes = self.checks.iter().filter(|check| check.is_pass_for(profile));
        passed_only(passes, |check| check.machine.limits.contains(&Limit::CrashesUnseen))
    }

    /// Such a pass hides a program's assumption of 4 KiB pages.
    pub fn only_with_small_pages(&self) -> Vec<String> {
        let passes = self.checks.iter().filter(|check| check.status == Status::Pass);
        passed_only(passes, |check| check.machine.page_size == Some(4 << 10))
    }

    /// For a system of both worlds, the checks that passed in only one.
    pub fn only_in_one_world(&self, system: System) -> Vec<String> {
        let mut worlds = BTreeMap::<_, BTreeSet<_>>::new();
        for check in self.checks.iter().filter(|check| check.status == Status::Pass) {
            worlds
                .entry(&check.name)
                .or_default()
                .insert(check.setting.as_ref().map(|setting| setting.world));
        }
        let is_partial = |(_, passed): &(_, BTreeSet<_>)| passed.len() < system.worlds().len();
        worlds.into_iter().filter(is_partial).map(|(name, _)| name.clone()).collect()
    }

    /// The checks that passed only with other CPU features than the profile's.
    pub fn only_on_other_cpus(&self, profile: &Profile) -> Vec<String> {
        let passes = self.checks.iter().filter(|check| check.status == Status::Pass);
        passed_only(passes, |check| !check.is_pass_for(profile))
    }
}

/// The checks all of whose passes are weak.
fn passed_only<'a>(
    passes: impl Iterator<Item = &'a CheckRecord>,
    is_weak: impl Fn(&CheckRecord) -> bool,
) -> Vec<String> {
    let mut all_weak = BTreeMap::new();
    for check in passes {
        *all_weak.entry(&check.name).or_insert(true) &= is_weak(check);
    }
    all_weak.into_iter().filter(|(_, is_weak)| *is_weak).map(|(name, _)| name.clone()).collect()
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Licences {
    /// The texts in the release, by what they cover.
    pub found: BTreeMap<String, Vec<String>>,
    pub missing: Vec<String>,
}

fn damaged(file: &Path, why: &dyn std::fmt::Display) -> Problem {
    Problem::failed(format!("`{}` is damaged: {why}", file.display())).help("get the release again")
}

impl Manifest {
    pub fn read(dir: &Path) -> Result<Self> {
        let file = dir.join(RELEASE_MANIFEST);
        if !file.is_file() {
            return Err(damaged(&file, &"it is not a file"));
        }
        Self::parse(&files::read_text(&file, MAX_SIZE)?, &file)
    }

    /// `file` is for errors to name.
    pub fn parse(text: &str, file: &Path) -> Result<Self> {
        let damaged = |why: &dyn std::fmt::Display| damaged(file, why);
        #[derive(Deserialize)]
        struct Version {
            format: u64,
        }
        match serde_json::from_str::<Version>(text).map_err(|error| damaged(&error))?.format {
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
        let manifest: Self = serde_json::from_str(text).map_err(|error| damaged(&error))?;
        manifest.check().map_err(|why| damaged(&why)).map(|()| manifest)
    }

    /// A release may come from anyone, and its names must not lead out of it.
    fn check(&self) -> std::result::Result<(), String> {
        let is_plain = |path: &str| {
            !path.is_empty()
                && path
                    .split('/')
                    .all(|part| RelativePath::try_from(part.to_owned()).is_ok_and(|tidy| !tidy.is_empty()))
        };
        for Artifact { path, body, .. } in self.artifacts() {
            if !is_plain(path) || matches!(body, Body::Link { link } if !stays_inside(path, link)) {
                return Err(format!("the artifact `{path}` leaves the release"));
            }
        }
        for PackageRecord { path, name, prefix, .. } in &self.packages {
            if ![path, name, prefix.strip_prefix('/').unwrap_or_default()].into_iter().all(is_plain) {
                return Err(format!("the package `{path}` leaves the release"));
            }
        }
        let packages = self.all_ports().flat_map(|port| &port.packages).flat_map(PackageSet::iter);
        packages.into_iter().try_for_each(|package| {
            loongsmith_toolchain::check_package_name(&format!("{}:{}", package.name, package.architecture))
        })?;
        if self.artifacts().next().is_none() { Err("it lists no artifact".to_owned()) } else { Ok(()) }
    }

    /// The sysroot's ports, and then the others.
    pub fn all_ports(&self) -> impl Iterator<Item = &PortRecord> {
        self.sysroot.iter().chain(&self.ports)
    }

    /// Whether the old world's C library was loongsmith's stand-in.
    pub fn has_stand_in(&self) -> bool {
        self.platform.system == System::OldWorld
            && self.sysroot.iter().any(|port| port.layer == Some(Layer::Libc))
    }

    /// The system that the port's artifacts must fit. A sysroot of the user's own says what the old world has.
    fn held_system(&self) -> Option<System> {
        match self.platform.system {
            System::Debian => None,
            System::OldWorld if !self.has_stand_in() => None,
            system => Some(system),
        }
    }

    /// Where the release starts, as far as its records show.
    pub fn starts_on(&self) -> StartsOn {
        let is_managed = self.ports.iter().all(|port| port.packages.is_some());
        StartsOn::new(self.platform.system, self.held_system(), is_managed, self.has_stand_in())
            .given(self.shipped().map(|port| &port.audit))
    }

    /// The ports whose artifacts are in the release.
    pub fn shipped(&self) -> impl Iterator<Item = &PortRecord> {
        self.ports.iter().filter(|port| !port.build_only)
    }

    pub fn artifacts(&self) -> impl Iterator<Item = &Artifact> {
        self.shipped().flat_map(|port| &port.artifacts)
    }

    /// Whether the release holds a port's artifact, under that port's name or another's.
    pub fn ships(&self, artifact: &Artifact) -> bool {
        self.artifacts().any(|shipped| shipped.body == artifact.body)
    }

    /// The checksum and the name of each file that a rebuild needs.
    pub(crate) fn inputs(&self) -> BTreeMap<&Sha256, &str> {
        let downloads =
            self.all_ports().flat_map(|port| port.downloads.iter().chain(port.local_sources.values()));
        let packages = self.all_ports().flat_map(|port| &port.packages).flat_map(PackageSet::iter);
        downloads
            .map(|download| (&download.sha256, &*download.name))
            .chain(packages.map(|package| (&package.sha256, &*package.name)))
            .collect()
    }

    pub(crate) fn gate<'a>(
        &'a self,
        dir: &'a Path,
        port: &'a PortRecord,
        artifacts: &'a [Artifact],
    ) -> Gate<'a> {
        let built_natively = self.built_on == "loongarch64";
        let depends = self.ports.iter().filter(|other| port.depends.contains(&other.name));
        Gate {
            dir,
            artifacts,
            settings: &port.audit.settings,
            platform: self.platform,
            built_natively,
            system: self.held_system(),
            dependencies: depends.map(|other| &other.audit).collect(),
            is_libc: false,
        }
    }
}
