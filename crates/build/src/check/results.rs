//! What checks found.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::{Path, PathBuf},
};

use loongsmith_base::{files, redact::Secrets};
use loongsmith_machine::{Crash, MachineInfo, Target};
use loongsmith_report::Finding;
use loongsmith_target::{Feature, Features, Model, Profile, World};
use serde::{Deserialize, Serialize, Serializer};

use crate::check::crashes::{Crashes, DeclaredCrash};

const MAX_RESULTS_SIZE: u64 = 64 << 20;
const MAX_NAMES_SHOWN: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    /// The check ran, and reported nothing but skips.
    Skipped,
}

/// All that a result holds for, beside the bytes that ran.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Setting {
    /// As `--on` spells it.
    pub machine: String,
    /// Those of the real CPU, or those that the emulator was held to.
    pub features: Features,
    pub world: World,
    /// In bytes. Early manifests have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page_size: Option<u64>,
    /// The device that was a software model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simulated: Option<String>,
}

impl Setting {
    pub fn of(machine: &MachineInfo, target: &Target) -> Self {
        Self {
            machine: machine.name.clone(),
            features: user_features(machine.features.unwrap_or(target.features)),
            world: target.world,
            page_size: machine.page_size,
            simulated: machine.simulated.clone(),
        }
    }
}

/// No profile has the other two, and no program depends on them unless it asks for them.
fn user_features(features: Features) -> Features {
    features.without(Features::of(&[Feature::Lbt, Feature::Lvz]))
}

/// Why a check failed. In JSON it is its sentence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    Status(u8),
    TimedOut {
        seconds: u64,
    },
    InSetup(Box<Self>),
    /// The script ended with status 0, but one of its processes died of a fault.
    HiddenCrash(Crash),
    /// The tests that `$RESULTS` calls failed.
    Tests(Vec<String>),
    TooFewPassed {
        passed: usize,
        least: usize,
    },
    ResultsReplaced,
    ResultsUnreadable(String),
    /// A line of `$RESULTS` that means nothing. It may be a failure that was misspelt.
    UnknownLine(String),
}

impl Failure {
    pub(crate) fn is_hidden_crash(&self) -> bool {
        match self {
            Self::InSetup(failure) => failure.is_hidden_crash(),
            _ => matches!(self, Self::HiddenCrash(_)),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => f.write_str(&describe_status(*status)),
            Self::TimedOut { seconds } => write!(f, "it did not end within {seconds} s"),
            Self::InSetup(failure) => write!(f, "in `setup`, {failure}"),
            Self::HiddenCrash(crash) => write!(
                f,
                "{crash}, though the script ended with status 0; if that is on purpose, declare it in `expected-crashes`"
            ),
            Self::Tests(names) if names.len() > MAX_NAMES_SHOWN => {
                write!(f, "failed: {}, …", names[..MAX_NAMES_SHOWN].join(", "))
            }
            Self::Tests(names) => write!(f, "failed: {}", names.join(", ")),
            Self::TooFewPassed { passed, least } => {
                write!(f, "{passed} tests passed, and `min-passed` is {least}")
            }
            Self::ResultsReplaced => f.write_str("the check removed or replaced `$RESULTS`"),
            Self::ResultsUnreadable(why) => f.write_str(why),
            Self::UnknownLine(line) => {
                write!(
                    f,
                    "`$RESULTS` has the line `{line}`, which is not pass, fail, skip or retry and a name"
                )
            }
        }
    }
}

impl Serialize for Failure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A script's status in words.
pub fn describe_status(status: u8) -> String {
    match status {
        132 => "a program stopped with SIGILL: it uses an instruction that this CPU lacks".to_owned(),
        139 => "a program stopped with SIGSEGV".to_owned(),
        _ => format!("the script ended with status {status}"),
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct CheckResult {
    pub name: String,
    pub status: Status,
    pub machine: MachineInfo,
    /// The profile or model that the machine stood for.
    pub target: String,
    pub setting: Setting,
    pub seconds: f64,
    pub failure: Option<Failure>,
    #[serde(flatten)]
    pub crashes: Crashes,
    /// Where its programs crashed.
    pub findings: Vec<Finding>,
    /// The end of the log of a failed check.
    pub output: String,
    pub tests: Tally,
    pub excluded: Vec<Excluded>,
    pub log: PathBuf,
}

/// What a release keeps of a result that was no failure.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckRecord {
    pub name: String,
    pub status: Status,
    pub machine: MachineInfo,
    pub target: String,
    /// Early manifests have none.
    #[serde(default)]
    pub setting: Option<Setting>,
    pub passed: usize,
    pub skipped: usize,
    /// Tries beyond the first, by test.
    pub retried: BTreeMap<String, usize>,
    pub excluded: Vec<Excluded>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expected_crashes: Vec<DeclaredCrash>,
}

impl From<CheckResult> for CheckRecord {
    fn from(result: CheckResult) -> Self {
        let CheckResult { name, status, machine, target, setting, tests, excluded, crashes, .. } = result;
        let (passed, skipped, setting) = (tests.passed.len(), tests.skipped.len(), Some(setting));
        Self {
            name,
            status,
            machine,
            target,
            setting,
            passed,
            skipped,
            retried: tests.retried,
            excluded,
            expected_crashes: crashes.expected,
        }
    }
}

impl CheckRecord {
    pub fn hardware_or_target_features(&self) -> Option<Features> {
        let profile = Profile::named(&self.target).ok().map(|profile| profile.features);
        let model = Model::named(&self.target).ok().map(|model| model.features);
        self.machine.features.or(profile).or(model).map(user_features)
    }

    /// A wider CPU hides the instructions that the profile lacks, and on a narrower one other code may run.
    pub fn is_pass_for(&self, profile: &Profile) -> bool {
        let features = self.setting.as_ref().map(|setting| setting.features);
        self.status == Status::Pass
            && features.or(self.hardware_or_target_features()) == Some(profile.features)
    }
}

/// What is kept of a failure.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FailedCheck {
    pub name: String,
    pub setting: Setting,
    pub target: String,
    pub failure: String,
}

impl FailedCheck {
    pub(crate) fn of(result: &CheckResult) -> Option<Self> {
        let CheckResult { name, setting, target, failure, .. } = result;
        let failure = failure.as_ref()?.to_string();
        Some(Self { name: name.clone(), setting: setting.clone(), target: target.clone(), failure })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excluded {
    pub test: String,
    pub reason: String,
}

/// What a suite wrote to `$RESULTS`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    pub passed: BTreeSet<String>,
    pub failed: BTreeSet<String>,
    pub skipped: BTreeSet<String>,
    /// The number of tries beyond the first.
    pub retried: BTreeMap<String, usize>,
}

impl Tally {
    pub(crate) fn read(file: &Path, secrets: &Secrets) -> Result<Self, Failure> {
        if !file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            return Err(Failure::ResultsReplaced);
        }
        match files::read_text(file, MAX_RESULTS_SIZE) {
            Ok(text) => Self::parse(&secrets.hide(&text)),
            Err(error) => Err(Failure::ResultsUnreadable(error.to_string())),
        }
    }

    fn parse(text: &str) -> Result<Self, Failure> {
        let mut tally = Self::default();
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (word, test) = line.split_once([' ', '\t']).unwrap_or_default();
            let test = test.trim().to_owned();
            let tests = match &*word.to_lowercase() {
                "pass" => &mut tally.passed,
                "fail" => &mut tally.failed,
                "skip" => &mut tally.skipped,
                "retry" => {
                    *tally.retried.entry(test).or_default() += 1;
                    continue;
                }
                _ => return Err(Failure::UnknownLine(line.to_owned())),
            };
            tests.insert(test);
        }
        tally.passed.retain(|test| !tally.failed.contains(test));
        Ok(tally)
    }

    pub(crate) fn failures(&self) -> Option<Failure> {
        (!self.failed.is_empty()).then(|| Failure::Tests(self.failed.iter().cloned().collect()))
    }

    pub(crate) fn shortfall(&self, least: usize) -> Option<Failure> {
        (self.passed.len() < least).then_some(Failure::TooFewPassed { passed: self.passed.len(), least })
    }

    pub(crate) fn only_skipped(&self) -> bool {
        self.passed.is_empty() && !self.skipped.is_empty()
    }
}

impl fmt::Display for CheckResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tally { passed, failed, skipped, retried } = &self.tests;
        let counts = [
            (passed.len(), "passed"),
            (failed.len(), "failed"),
            (skipped.len(), "skipped"),
            (self.excluded.len(), "excluded"),
        ];
        let counts: String = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}, "))
            .collect();
        let status = match self.status {
            Status::Pass => "pass",
            Status::Fail => "FAIL",
            Status::Skipped => "skip",
        };
        writeln!(f, "  {status}  {} ({counts}{:.1} s)", self.name, self.seconds)?;
        let mut details: Vec<_> =
            retried.iter().map(|(test, tries)| format!("retried {test}: {} tries", tries + 1)).collect();
        details.extend(
            self.excluded.iter().map(|Excluded { test, reason }| format!("excluded {test}: {reason}")),
        );
        if self.status == Status::Skipped {
            details.extend(skipped.iter().take(5).map(|test| format!("not checked: {test}")));
        }
        details.extend(self.crashes.details());
        if let Some(failure) = &self.failure {
            details.push(failure.to_string());
            details.extend(self.output.lines().map(|line| format!("| {line}")));
            details.extend(
                self.findings
                    .iter()
                    .flat_map(|it| it.to_string().lines().map(str::to_owned).collect::<Vec<_>>()),
            );
            details.push(format!("full log: {}", self.log.display()));
        }
        details.iter().try_for_each(|detail| writeln!(f, "        {detail}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_outweighs_a_pass_and_an_unknown_line_fails() {
        let tally = Tally::parse("PASS a\r\n\r\nretry b\npass b\nfail\tb\nskip c\n").unwrap();
        assert_eq!(tally.failures().unwrap().to_string(), "failed: b");
        assert_eq!(tally.shortfall(2), Some(Failure::TooFewPassed { passed: 1, least: 2 }));
        assert!(!tally.only_skipped() && Tally::parse("skip a").unwrap().only_skipped());
        assert_eq!(Tally::parse("failed a").unwrap_err(), Failure::UnknownLine("failed a".to_owned()));
    }

    #[test]
    fn a_pass_counts_only_with_the_profiles_features() {
        let counts = |target: &str, board: Option<&str>, profile: &str| {
            let features = board.map(|name| Model::named(name).unwrap().features);
            let record = serde_json::json!({
                "name": "c", "status": "pass", "machine": MachineInfo { features, ..MachineInfo::default() },
                "target": target, "passed": 0, "skipped": 0, "retried": {}, "excluded": [],
            });
            serde_json::from_value::<CheckRecord>(record)
                .unwrap()
                .is_pass_for(Profile::named(profile).unwrap())
        };
        assert!(counts("la464-lsx", None, "la464-lsx") && counts("3A5000", None, "la464-lasx"));
        assert!(counts("la464-lasx", Some("3A5000"), "la464-lasx"));
        assert!(!counts("3A6000", None, "la464-lsx") && !counts("2K3000", None, "la464-lasx"));
        assert!(!counts("la464-lsx", Some("3A5000"), "la464-lsx"));
    }
}
