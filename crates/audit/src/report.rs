//! What an audit found.

use loongsmith_report::{ExitStatus, Finding, Verdict};
use loongsmith_target::{System, World};
use serde::{Deserialize, Serialize};

use crate::{
    file_report::{FileReport, Models},
    gap::Gap,
    options::TargetCpu,
    rules,
};

/// The result of [`audit`](crate::audit).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The worst of all verdicts. It is never `fits` when something was unreadable or there was no ELF file.
    pub verdict: Verdict,
    pub target: TargetCpu,
    pub world: World,
    /// The system that the files were held to, beyond its world.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<System>,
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
    /// Set when the findings of an earlier report were left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
}

/// How a report compares with an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Baseline {
    /// How many errors and warnings were left out.
    pub known: u64,
    /// The verdict of the new findings alone.
    pub verdict: Verdict,
}

impl Report {
    /// It is `Error` if nothing fails, but an input was unreadable or no input holds an ELF file.
    pub fn exit_status(&self) -> ExitStatus {
        match self.baseline.filter(|_| !self.found_no_elf()).map_or(self.verdict, |baseline| baseline.verdict)
        {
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
