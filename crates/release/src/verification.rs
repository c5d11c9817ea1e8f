//! What `verify` found, and what it could not look at.

use std::fmt;

use loongsmith_build::{
    NO_COMPILATION, changed_sources_warning, check::FailedCheck, outputs::Body,
    python::wheels::AbsentExtension,
};
use loongsmith_recipe::Name;
use loongsmith_report::{Finding, Paint, Severity, listed};
use loongsmith_target::World;
use loongsmith_wheel::Python;
use serde::{Serialize, Serializer};

pub const GET_AGAIN: &str = "do not use this copy: get the release again";

/// What was checked, and what was wrong.
#[derive(Debug, Default, Serialize)]
pub struct Verification {
    pub findings: Vec<Finding>,
    /// What holds, in words.
    pub checked: Vec<String>,
    pub not_checked: Vec<Gap>,
}

/// Something that a release does not vouch for, or that was not looked at.
#[derive(Debug)]
pub enum Gap {
    NoCode(Name),
    Audit(Name, loongsmith_audit::Gap),
    AcceptedUnproven {
        port: Name,
        reason: String,
    },
    NoCompilation(Name),
    ChangedSources(Name, Vec<String>),
    NoPass(Name),
    ChecksNotPassed(Name, Vec<String>),
    OnlyOtherCpu(Name, Vec<String>),
    OnlySimulated(Name, Vec<String>),
    OnlySmallPages(Name, Vec<String>),
    OnlyOneWorld(Name, Vec<String>),
    OnlyUntraced(Name, Vec<String>),
    RemovedCheck(Name, FailedCheck),
    MissingLicence(String),
    AbsentExtension(Name, AbsentExtension),
    /// A package, and the files in it that differ from the tested ones by their prefix.
    Relocated(String, Vec<String>),
    ImageBase(String),
    NestedWheels(Vec<String>),
    SuppliedElsewhere {
        fault: String,
        reason: String,
    },
    /// Requirements that are unmet only with the first release of this Python.
    EarlyPython {
        python: Python,
        fault: String,
    },
    /// The fields that only the machine which made the release could confirm.
    History,
    SbomPackages(usize),
    NarrowedModes(Vec<String>),
    RecordModes,
    NotRebuilt,
    TooDamagedToRebuild,
    OtherCompiler {
        port: Name,
        built_by: String,
        rebuilt_by: String,
    },
    NoSystem,
    UnprovenSystemLibrary(String),
    KernelWorld(World),
}

impl Gap {
    pub fn is_about_wheels(&self) -> bool {
        matches!(
            self,
            Self::AbsentExtension(..)
                | Self::NestedWheels(_)
                | Self::SuppliedElsewhere { .. }
                | Self::EarlyPython { .. }
        )
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const RECORDS: &str = "the manifest records that";
        const REBUILD: &str = "that the sources give these artifacts";
        match self {
            Self::NoCode(port) => write!(f, "{port} has no LoongArch code to audit"),
            Self::Audit(port, gap) => write!(f, "{port}: {gap}"),
            Self::AcceptedUnproven { port, reason } => {
                write!(f, "the audit of {port} is unproven, which its port accepts: {reason}")
            }
            Self::NoCompilation(port) => write!(f, "{port}: {NO_COMPILATION}"),
            Self::ChangedSources(port, files) => {
                write!(f, "{port}: {}", changed_sources_warning(files))
            }
            Self::NoPass(port) => write!(f, "{RECORDS} {port} passed no check"),
            Self::ChecksNotPassed(port, checks) => {
                write!(f, "{RECORDS} {port} passed none of these checks: {}", checks.join(", "))
            }
            Self::OnlyOtherCpu(port, checks) => write!(
                f,
                "{RECORDS} {port} passed these only with other CPU features than the profile's: {}",
                checks.join(", ")
            ),
            Self::OnlySimulated(port, checks) => {
                write!(f, "{RECORDS} {port} passed these only on a GPU model: {}", checks.join(", "))
            }
            Self::OnlySmallPages(port, checks) => {
                write!(f, "{RECORDS} {port} passed these only with 4 KiB pages: {}", checks.join(", "))
            }
            Self::OnlyOneWorld(port, checks) => {
                write!(f, "{RECORDS} {port} passed these only on the kernel of one world: {}", checks.join(", "))
            }
            Self::OnlyUntraced(port, checks) => write!(
                f,
                "{RECORDS} {port} passed these only where a hidden crash could not be seen: {}",
                checks.join(", ")
            ),
            Self::RemovedCheck(port, FailedCheck { name, setting, target, failure }) => write!(
                f,
                "{RECORDS} the check {name} of {port} failed on {} for {target}, and was then removed: {failure}",
                setting.machine
            ),
            Self::MissingLicence(what) => write!(f, "the release has no licence text for {what}"),
            Self::AbsentExtension(port, AbsentExtension { extension, reason, .. }) => {
                write!(f, "{port} declares that its wheel may lack `{extension}`: {reason}")
            }
            Self::Relocated(package, files) => {
                write!(f, "in `{package}`, these have the install prefix written into them since their checks ran: {}", listed(files, 5))
            }
            Self::ImageBase(package) => write!(f, "the C library in `{package}`, beyond its checksum"),
            Self::NestedWheels(paths) => write!(f, "what wheels below the top directory need: {}", listed(paths, 5)),
            Self::SuppliedElsewhere { fault, reason } => write!(f, "{fault}; it is supplied elsewhere: {reason}"),
            Self::EarlyPython { python, fault } => write!(f, "early releases of Python {python}: on {python}.0, {fault}"),
            Self::History => f.write_str(
                "the manifest's word on how it was made: the results of checks, `hash`, `built_on`, `compiler`, \
                 `packages`, `launchers`, `remotes`, `flags_passed`, `changed_sources` and where sources came from",
            ),
            Self::SbomPackages(count) => write!(f, "{count} packages that only the SBOM lists, such as crates"),
            Self::NarrowedModes(paths) => {
                write!(f, "that other users can read it: these are not mode 644 or 755: {}", listed(paths, 5))
            }
            Self::RecordModes => {
                f.write_str("executable bits and empty directories in `records/ports`, which this manifest predates")
            }
            Self::NotRebuilt => write!(f, "{REBUILD} (`--rebuild` does that)"),
            Self::TooDamagedToRebuild => write!(f, "{REBUILD} (the release is damaged)"),
            Self::OtherCompiler { port, built_by, rebuilt_by } => {
                write!(f, "{port} was built by {built_by}, and rebuilt by {rebuilt_by}")
            }
            Self::NoSystem => {
                f.write_str("that a given CPU and system, with its libraries, can run it (`--here` does that)")
            }
            Self::UnprovenSystemLibrary(path) => write!(f, "the instructions of the system's `{path}` are unproven"),
            Self::KernelWorld(world) => {
                write!(f, "whether the kernel is of the {world} world: the release needs no loader or library")
            }
        }
    }
}

impl Serialize for Gap {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Verification {
    pub fn passed(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity != Severity::Error)
    }

    /// Records the findings of one check, and `success` if none is an error.
    pub(crate) fn add(&mut self, findings: Vec<Finding>, success: String) {
        if findings.iter().all(|finding| finding.severity != Severity::Error) {
            self.checked.push(success);
        }
        self.findings.extend(findings);
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for finding in &self.findings {
            writeln!(f, "{}\n", finding.text(Paint::Plain).trim_end())?;
        }
        for line in &self.checked {
            writeln!(f, "ok: {line}")?;
        }
        for gap in &self.not_checked {
            writeln!(f, "not checked: {gap}")?;
        }
        Ok(())
    }
}

pub fn error(rule: &str, path: &str, message: impl Into<String>) -> Finding {
    Finding::new(rule, Severity::Error, message).at(path).help(GET_AGAIN)
}

/// How a file's contents differ from their record.
pub fn difference(expected: &Body, actual: &Body) -> Option<String> {
    let describe = |body: &Body| match body {
        Body::File { sha256, .. } => sha256.to_string(),
        Body::Link { link } => format!("a link to `{link}`"),
    };
    let [expected, actual] = [expected, actual].map(describe);
    (expected != actual).then(|| format!("expected {expected}\nactual   {actual}"))
}
