//! What an audit found.

use std::{collections::BTreeMap, fmt};

use loongsmith_elf::{FileKind, Ident};
use loongsmith_report::{ExitStatus, Finding, Tone};
use loongsmith_target::{Feature, Features, GlibcVersion, World};
use serde::{Deserialize, Serialize};

use crate::{Gap, GpuImage, Target, rules};

/// The answer for a file, or for all of them. The greater is the worse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Fits,
    Unproven,
    Fails,
}

impl Verdict {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Fits => "fits",
            Self::Unproven => "unproven",
            Self::Fails => "fails",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Fits => Self::Good,
            Verdict::Unproven => Self::Doubtful,
            Verdict::Fails => Self::Bad,
        }
    }
}

/// The result of [`audit`](crate::audit).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The worst of all verdicts. It is never `fits` when something was unreadable or there was no ELF file.
    pub verdict: Verdict,
    pub target: Target,
    pub world: World,
    /// The models that run the code of every file.
    #[serde(flatten)]
    pub models: Models,
    /// Every ELF file, and every other file with a finding, in the order of the inputs; then the needed libraries.
    pub files: Vec<FileReport>,
    /// Findings about the inputs as a whole.
    pub findings: Vec<Finding>,
    /// Needed libraries that were neither among the inputs nor looked for in a sysroot.
    pub unchecked_libraries: Vec<String>,
    /// The paths that `exclude` matched.
    pub excluded: Vec<String>,
    /// What the verdict does not cover.
    pub not_checked: Vec<Gap>,
}

impl Report {
    /// It is `Error` if nothing fails, but an input was unreadable or no input holds an ELF file.
    pub fn exit_status(&self) -> ExitStatus {
        match self.verdict {
            Verdict::Fits => ExitStatus::Success,
            Verdict::Fails if !self.found_no_elf() => ExitStatus::Failure,
            Verdict::Unproven if self.is_complete() => ExitStatus::Unproven,
            Verdict::Fails | Verdict::Unproven => ExitStatus::Error,
        }
    }

    /// The ELF files of any architecture, with the needed libraries that were followed.
    pub fn elf_files(&self) -> impl Iterator<Item = &FileReport> {
        self.files.iter().filter(|file| file.architecture.is_some())
    }

    /// Whether some file or member could not be read.
    pub fn has_unreadable(&self) -> bool {
        self.all_findings().any(|finding| finding.is(&rules::unreadable::RULE))
    }

    /// Whether everything was read and none of it is an ELF file.
    pub fn found_no_elf(&self) -> bool {
        self.elf_files().next().is_none() && !self.has_unreadable()
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.elf_files().next().is_some() && !self.has_unreadable()
    }

    /// The findings of each file, then those about the whole.
    pub fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.files.iter().flat_map(|file| &file.findings).chain(&self.findings)
    }
}

/// The result for one file or member.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileReport {
    /// `archive!member` for a member.
    pub path: String,
    pub verdict: Verdict,
    pub kind: FileKind,
    /// An ELF file's machine: `loongarch64`, `x86-64`, `amdgpu`, and so on.
    pub architecture: Option<String>,
    /// `None`, or `"unknown"` in JSON, when the file shows no world.
    #[serde(with = "world_or_unknown")]
    pub world: Option<World>,
    /// Exact counts, with a key for each feature that has instructions.
    pub instructions: BTreeMap<Feature, u64>,
    #[serde(flatten)]
    pub models: Models,
    pub needs: Needs,
    pub soname: Option<String>,
    /// For a library that was not an input, the file that led to it.
    pub needed_by: Option<String>,
    /// The functions with instructions above the target; with `all_functions`, those of any feature.
    pub functions: Vec<FunctionUse>,
    /// The AMDGPU images that it carries, or is.
    #[serde(default)]
    pub gpu_images: Vec<GpuImage>,
    pub findings: Vec<Finding>,
}

impl FileReport {
    pub(crate) fn new(path: String) -> Self {
        Self {
            path,
            verdict: Verdict::Fits,
            kind: FileKind::Other,
            architecture: None,
            world: None,
            instructions: Features::ENCODED.iter().map(|feature| (feature, 0)).collect(),
            models: Models::default(),
            needs: Needs::default(),
            soname: None,
            needed_by: None,
            functions: Vec::new(),
            gpu_images: Vec::new(),
            findings: Vec::new(),
        }
    }

    pub fn is_loongarch64(&self) -> bool {
        self.architecture.as_deref() == Some(Ident::LOONGARCH64)
    }

    /// The features that the file has instructions of.
    pub fn used(&self) -> Features {
        self.instructions.iter().filter(|&(_, &count)| count > 0).map(|(&feature, _)| feature).collect()
    }

    /// Adds a finding that makes the verdict no better than `verdict`.
    pub(crate) fn add(&mut self, verdict: Verdict, finding: Finding) {
        self.verdict = self.verdict.max(verdict);
        self.findings.push(finding.at(&self.path));
    }

    pub(crate) fn fail(&mut self, finding: Finding) {
        self.add(Verdict::Fails, finding);
    }

    pub(crate) fn doubt(&mut self, finding: Finding) {
        self.add(Verdict::Unproven, finding);
    }

    pub(crate) fn remark(&mut self, finding: Finding) {
        self.add(Verdict::Fits, finding);
    }
}

/// The Loongson models that can run some code, whatever the target of the audit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Models {
    pub runs_on: Vec<String>,
    /// Neither could be shown, or it depends on what is not known about the chip.
    pub unproven_on: Vec<String>,
}

impl Models {
    pub fn verdict(&self, model: &str) -> Verdict {
        if self.runs_on.iter().any(|name| name == model) {
            Verdict::Fits
        } else if self.unproven_on.iter().any(|name| name == model) {
            Verdict::Unproven
        } else {
            Verdict::Fails
        }
    }
}

/// What a system must have to run a file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Needs {
    /// The features whose every use is not proven to be behind a check, or allowed.
    pub features: Features,
    /// The oldest glibc that has every symbol version.
    pub glibc: Option<GlibcVersion>,
    /// `DT_NEEDED`.
    pub libraries: Vec<String>,
    pub interpreter: Option<String>,
}

/// One function's instructions of optional features.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionUse {
    pub name: String,
    pub address: u64,
    pub instructions: BTreeMap<Feature, u64>,
    pub verdict: Verdict,
    /// The reason of the allowance that covers it.
    pub allowed: Option<String>,
}

mod world_or_unknown {
    use loongsmith_target::World;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(world: &Option<World>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(world.map_or("unknown", World::name))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<World>, D::Error> {
        match String::deserialize(deserializer)?.as_str() {
            "unknown" => Ok(None),
            name => name.parse().map(Some).map_err(serde::de::Error::custom),
        }
    }
}
