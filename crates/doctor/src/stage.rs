//! The result of a stage.

use loongsmith_report::{Finding, Problem, Severity};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    Skipped,
}

/// One stage's result.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stage {
    pub name: String,
    pub status: Status,
    /// What was seen, or why nothing was.
    pub evidence: Vec<String>,
    pub findings: Vec<Finding>,
}

pub fn error(rule: &str, message: impl Into<String>) -> Finding {
    Finding::new(rule, Severity::Error, message)
}

pub fn warning(rule: &str, message: impl Into<String>) -> Finding {
    Finding::new(rule, Severity::Warning, message)
}

pub fn from_problem(rule: &str, problem: Problem) -> Finding {
    error(rule, problem.message).notes(problem.notes).help(problem.help.unwrap_or_default())
}

impl Stage {
    /// It fails if a finding is an error. It gets its name when it joins a report.
    pub fn with_findings(
        evidence: impl IntoIterator<Item = String>,
        findings: impl IntoIterator<Item = Finding>,
    ) -> Self {
        let findings = Vec::from_iter(findings);
        let fails = findings.iter().any(|finding| finding.severity == Severity::Error);
        let status = if fails { Status::Fail } else { Status::Pass };
        Self { name: String::new(), status, evidence: evidence.into_iter().collect(), findings }
    }

    pub fn passed(evidence: impl Into<String>) -> Self {
        Self::with_findings([evidence.into()], [])
    }

    pub fn failed(finding: Finding) -> Self {
        Self::with_findings([], [finding])
    }

    pub fn skipped(why: impl Into<String>) -> Self {
        Self { status: Status::Skipped, ..Self::passed(format!("not checked: {}", why.into())) }
    }

    /// A stage that was checked only in part does not pass.
    pub fn skip_part(&mut self, why: &str) {
        self.evidence.push(format!("not checked: {why}"));
        if self.status == Status::Pass {
            self.status = Status::Skipped;
        }
    }
}
