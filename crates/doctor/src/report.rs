//! Running stages in order, and the report on them.

use loongsmith_base::Result;
use loongsmith_machine::MachineInfo;
use loongsmith_report::{ExitStatus, Paint, Severity, Tone, counted, one_line};
use serde::Serialize;

use crate::{
    stage::{Stage, Status},
    view::SystemView,
};

#[derive(Default)]
pub(crate) struct Stages(Vec<Stage>);

impl Stages {
    /// Examines a stage, unless one below it has failed.
    pub fn run(&mut self, name: &str, examine: impl FnOnce() -> Result<Stage>) -> Result<()> {
        let stage = if self.0.iter().any(|stage| stage.status == Status::Fail) {
            Stage { status: Status::Skipped, ..Stage::with_findings([], []) }
        } else {
            examine().map_err(|problem| problem.during(format!("stage {name}")))?
        };
        self.add(name, stage);
        Ok(())
    }

    pub fn add(&mut self, name: &str, stage: Stage) {
        self.0.push(Stage { name: name.to_owned(), ..stage });
    }

    pub fn finish(self, port: Option<String>, system: &SystemView, machine: Option<MachineInfo>) -> Report {
        let first =
            |status| self.0.iter().find(|stage| stage.status == status).map(|stage| stage.name.clone());
        let status = match (first(Status::Fail), first(Status::Skipped)) {
            (Some(_), _) => Verdict::Fail,
            (None, Some(_)) => Verdict::Incomplete,
            (None, None) => Verdict::Pass,
        };
        let (saved, simulated) = (system.is_saved(), system.record.borrow().simulated.clone());
        Report { status, first_failure: first(Status::Fail), port, saved, simulated, machine, stages: self.0 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    /// No stage failed, and some were not checked.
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
    #[serde(rename = "rungs")]
    pub stages: Vec<Stage>,
}

impl Report {
    fn count(&self, status: Status) -> u64 {
        self.stages.iter().filter(|stage| stage.status == status).count() as u64
    }

    pub fn exit_status(&self) -> ExitStatus {
        match self.status {
            Verdict::Pass => ExitStatus::Success,
            Verdict::Fail => ExitStatus::Failure,
            Verdict::Incomplete if self.count(Status::Pass) == 0 => ExitStatus::Error,
            Verdict::Incomplete => ExitStatus::Unproven,
        }
    }

    /// The verdict comes last, where it stays on the screen.
    pub fn text(&self, paint: Paint) -> String {
        let width = self.stages.iter().map(|stage| stage.name.len()).max().unwrap_or(0);
        let mut text = String::new();
        for stage in &self.stages {
            let (word, tone) = match stage.status {
                Status::Pass if stage.findings.is_empty() => ("pass   ", Tone::Good),
                Status::Pass => ("pass   ", Tone::Doubtful),
                Status::Fail => ("fail   ", Tone::Bad),
                Status::Skipped => ("skipped", Tone::Neutral),
            };
            let evidence: Vec<_> = stage.evidence.iter().map(|line| one_line(line)).collect();
            let evidence = evidence.join(&format!("\n{:1$}", "", word.len() + width + 4));
            text += format!("{}  {:width$}  {evidence}", paint.apply(tone, word), stage.name).trim_end();
            text.push('\n');
        }
        let findings = || self.stages.iter().flat_map(|stage| &stage.findings);
        for finding in findings() {
            text += &format!("\n{}", finding.text(paint));
        }

        let passed = format!("{} passed", counted(self.count(Status::Pass), "stage"));
        let (word, tone, mut summary) = match (&self.first_failure, self.count(Status::Skipped)) {
            (Some(name), _) => ("fail", Tone::Bad, format!("the first stage that fails is `{name}`")),
            (None, 0) => ("pass", Tone::Good, passed),
            (None, skipped) => ("incomplete", Tone::Doubtful, format!("{passed}, {skipped} not checked")),
        };
        let warnings = findings().filter(|finding| finding.severity == Severity::Warning).count();
        if warnings > 0 {
            summary += &format!("; {}", counted(warnings as u64, "warning"));
        }
        if let Some(model) = &self.simulated {
            summary += &format!(", on a model of {}, not on a real GPU", one_line(model));
        }
        let saved = if self.saved { " (a saved machine)" } else { "" };
        text += &format!("\n{}: {summary}{saved}\n", paint.apply(tone, word));
        if let Some(MachineInfo { name, cpu, limits, .. }) = &self.machine {
            text += &format!("the probes ran on: {}\n", one_line(&format!("{name} ({cpu})")));
            for limit in limits {
                text += &format!("note: {}\n", one_line(&limit.to_string()));
            }
        }
        text
    }
}
