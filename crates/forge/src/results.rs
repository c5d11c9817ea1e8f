//! What checks found.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::{Path, PathBuf},
};

use loongsmith_base::files;
use loongsmith_machine::MachineInfo;
use loongsmith_report::Finding;
use serde::{Deserialize, Serialize};

use crate::crashes::Crashes;

const RESULTS_LIMIT: u64 = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    /// The check ran, and reported nothing but skips.
    Skipped,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckResult {
    pub name: String,
    pub status: Status,
    pub machine: MachineInfo,
    /// The profile or model that the machine stood for.
    pub target: String,
    pub seconds: f64,
    pub failure: Option<String>,
    #[serde(flatten)]
    pub crashes: Crashes,
    /// Where SIGILL stopped its programs.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// The end of the log of a failed check.
    pub output: String,
    pub tests: Tally,
    pub excluded: Vec<Excluded>,
    pub log: PathBuf,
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
    pub(crate) fn read(dir: &Path, name: &str) -> Result<Self, String> {
        let file = dir.join(name);
        if !file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            return Err("the check removed or replaced `$RESULTS`".to_owned());
        }
        let mut tally = Self::default();
        let text = files::read_text(&file, RESULTS_LIMIT).map_err(|error| error.to_string())?;
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (word, test) = line.split_once([' ', '\t']).unwrap_or_default();
            let test = test.trim().to_owned();
            match &*word.to_lowercase() {
                "pass" => drop(tally.passed.insert(test)),
                "fail" => drop(tally.failed.insert(test)),
                "skip" => drop(tally.skipped.insert(test)),
                "retry" => *tally.retried.entry(test).or_default() += 1,
                // It may be a failure that was misspelt.
                _ => {
                    return Err(format!(
                        "`$RESULTS` has the line `{line}`, which is not pass, fail, skip or retry and a name"
                    ));
                }
            }
        }
        tally.passed.retain(|test| !tally.failed.contains(test));
        Ok(tally)
    }

    pub(crate) fn failures(&self) -> Option<String> {
        let names: Vec<_> = self.failed.iter().take(20).map(String::as_str).collect();
        (!names.is_empty()).then(|| {
            format!("failed: {}{}", names.join(", "), if self.failed.len() > 20 { ", …" } else { "" })
        })
    }

    pub(crate) fn shortfall(&self, least: usize) -> Option<String> {
        (self.passed.len() < least)
            .then(|| format!("{} tests passed, and `min-passed` is {least}", self.passed.len()))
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
        details.extend(
            skipped
                .iter()
                .filter(|_| self.status == Status::Skipped)
                .take(5)
                .map(|test| format!("not checked: {test}")),
        );
        details.extend(self.crashes.details());
        if let Some(failure) = &self.failure {
            details.push(failure.clone());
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
