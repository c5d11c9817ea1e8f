//! Rungs, the climb over them, and its result.

use loongsmith_base::Result;
use loongsmith_machine::MachineInfo;
use loongsmith_report::{ExitStatus, Finding, Paint, Problem, Severity, Tone, counted, one_line};
use serde::{Deserialize, Serialize};

use crate::System;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    Skipped,
}

/// One layer's result.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rung {
    pub name: String,
    pub status: Status,
    /// What was seen, or why nothing was.
    pub evidence: Vec<String>,
    pub findings: Vec<Finding>,
}

pub(crate) fn error(rule: &str, message: impl Into<String>) -> Finding {
    Finding::new(rule, Severity::Error, message)
}

pub(crate) fn warning(rule: &str, message: impl Into<String>) -> Finding {
    Finding::new(rule, Severity::Warning, message)
}

pub(crate) fn from_problem(rule: &str, problem: Problem) -> Finding {
    error(rule, problem.message).notes(problem.notes).help(problem.help.unwrap_or_default())
}

impl Rung {
    /// It fails if a finding is an error. The climb gives it its name.
    pub(crate) fn judged(evidence: impl IntoIterator<Item = String>, findings: Vec<Finding>) -> Self {
        let fails = findings.iter().any(|finding| finding.severity == Severity::Error);
        let status = if fails { Status::Fail } else { Status::Pass };
        Self { name: String::new(), status, evidence: evidence.into_iter().collect(), findings }
    }

    pub(crate) fn passed(evidence: impl Into<String>) -> Self {
        Self::judged([evidence.into()], Vec::new())
    }

    pub(crate) fn failed(finding: Finding) -> Self {
        Self::judged([], vec![finding])
    }

    pub(crate) fn skipped(why: impl Into<String>) -> Self {
        Self { status: Status::Skipped, ..Self::passed(format!("not checked: {}", why.into())) }
    }
}

#[derive(Default)]
pub(crate) struct Climb(Vec<Rung>);

impl Climb {
    /// Examines a rung, unless one below it has failed.
    pub fn step(&mut self, name: &str, examine: impl FnOnce() -> Result<Rung>) -> Result<()> {
        let rung = match self.0.iter().any(|rung| rung.status == Status::Fail) {
            true => Rung { evidence: Vec::new(), ..Rung::skipped("") },
            false => examine().map_err(|problem| problem.during(format!("rung {name}")))?,
        };
        self.0.push(Rung { name: name.to_owned(), ..rung });
        Ok(())
    }

    pub fn finish(self, port: Option<String>, system: &System, machine: Option<MachineInfo>) -> Report {
        let first = |status| self.0.iter().find(|rung| rung.status == status).map(|rung| rung.name.clone());
        let status = match (first(Status::Fail), first(Status::Skipped)) {
            (Some(_), _) => Verdict::Fail,
            (None, Some(_)) => Verdict::Incomplete,
            (None, None) => Verdict::Pass,
        };
        let (saved, simulated) = (system.is_saved(), system.record.borrow().simulated.clone());
        Report { status, first_failure: first(Status::Fail), port, saved, simulated, machine, rungs: self.0 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    /// No rung failed, and some were not checked.
    Incomplete,
}

#[derive(Debug, Clone, Serialize)]
pub struct Report {
    pub status: Verdict,
    pub first_failure: Option<String>,
    pub port: Option<String>,
    /// Whether it is about a saved machine.
    pub saved: bool,
    /// The model that stood in for the GPU, with its faults.
    pub simulated: Option<String>,
    /// What stood in for a LoongArch machine when the probes ran.
    pub machine: Option<MachineInfo>,
    pub rungs: Vec<Rung>,
}

impl Report {
    fn count(&self, status: Status) -> u64 {
        self.rungs.iter().filter(|rung| rung.status == status).count() as u64
    }

    pub fn exit_status(&self) -> ExitStatus {
        match self.status {
            Verdict::Pass => ExitStatus::Success,
            Verdict::Fail => ExitStatus::Failure,
            Verdict::Incomplete if self.count(Status::Pass) == 0 => ExitStatus::Error,
            Verdict::Incomplete => ExitStatus::Unproven,
        }
    }

    /// The ladder, then the findings, then the verdict, where the eye lands.
    pub fn text(&self, paint: Paint) -> String {
        let width = self.rungs.iter().map(|rung| rung.name.len()).max().unwrap_or(0);
        let mut text = String::new();
        for rung in &self.rungs {
            let (word, tone) = match rung.status {
                Status::Pass if rung.findings.is_empty() => ("pass   ", Tone::Good),
                Status::Pass => ("pass   ", Tone::Doubtful),
                Status::Fail => ("fail   ", Tone::Bad),
                Status::Skipped => ("skipped", Tone::Neutral),
            };
            let evidence: Vec<_> = rung.evidence.iter().map(|line| one_line(line)).collect();
            let evidence = evidence.join(&format!("\n{:1$}", "", word.len() + width + 4));
            text += format!("{}  {:width$}  {evidence}", paint.apply(tone, word), rung.name).trim_end();
            text.push('\n');
        }
        let findings = || self.rungs.iter().flat_map(|rung| &rung.findings);
        findings().for_each(|finding| text += &format!("\n{}", finding.text(paint)));

        let passed = format!("{} passed", counted(self.count(Status::Pass), "rung"));
        let (word, tone, mut summary) = match (&self.first_failure, self.count(Status::Skipped)) {
            (Some(name), _) => ("fail", Tone::Bad, format!("the first rung that fails is `{name}`")),
            (None, 0) => ("pass", Tone::Good, passed),
            (None, skipped) => ("incomplete", Tone::Doubtful, format!("{passed}, {skipped} not checked")),
        };
        match findings().filter(|finding| finding.severity == Severity::Warning).count() {
            0 => {}
            count => summary += &format!("; {}", counted(count as u64, "warning")),
        }
        if let Some(model) = &self.simulated {
            summary += &format!(", on a model of {}, not on a real GPU", one_line(model));
        }
        let saved = if self.saved { " (a saved machine)" } else { "" };
        text += &format!("\n{}: {summary}{saved}\n", paint.apply(tone, word));
        if let Some(MachineInfo { name, cpu, limits, .. }) = &self.machine {
            text += &format!("the probes ran on: {}\n", one_line(&format!("{name} ({cpu})")));
            limits.iter().for_each(|limit| text += &format!("note: {}\n", one_line(&limit.to_string())));
        }
        text
    }
}
