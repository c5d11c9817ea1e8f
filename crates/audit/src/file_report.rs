//! What an audit found in one file.

use std::collections::{BTreeMap, BTreeSet};

use loongsmith_elf::{FileKind, Ident};
use loongsmith_report::{Finding, Verdict};
use loongsmith_target::{Feature, Features, GlibcVersion, MODELS, Model, World};
use serde::{Deserialize, Serialize};

use crate::gpu::image::GpuImage;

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
    /// Whether it is a static program that runs on the kernels of both worlds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub both_worlds: bool,
    /// Exact counts, with a key for each feature that has instructions.
    pub instructions: BTreeMap<Feature, u64>,
    #[serde(flatten)]
    pub models: Models,
    /// The distributions whose loader, C library and C++ runtime are known to do for it.
    #[serde(default)]
    pub starts_on: Vec<String>,
    pub needs: Needs,
    pub soname: Option<String>,
    /// The C library's symbols that the system lacks and this file supplies.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub defines: BTreeSet<String>,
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
            both_worlds: false,
            defines: BTreeSet::new(),
            instructions: Features::ENCODED.iter().map(|feature| (feature, 0)).collect(),
            models: Models::default(),
            starts_on: Vec::new(),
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

    /// It is an ELF file, or something unreadable that may be one.
    pub(crate) fn has_code(&self) -> bool {
        self.architecture.is_some() || !self.models.unproven_on.is_empty()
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
    pub(crate) fn from_verdicts<'a>(verdicts: impl IntoIterator<Item = (&'a Model, Verdict)>) -> Self {
        let mut models = Self::default();
        for (model, verdict) in verdicts {
            match verdict {
                Verdict::Fits => models.runs_on.push(model.name.to_owned()),
                Verdict::Unproven => models.unproven_on.push(model.name.to_owned()),
                Verdict::Fails => {}
            }
        }
        models
    }

    pub(crate) fn unknown() -> Self {
        Self::from_verdicts(MODELS.iter().map(|model| (model, Verdict::Unproven)))
    }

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
