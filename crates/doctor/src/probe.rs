//! A stage that runs a port's scripts, and what their results mean.

use std::{
    collections::BTreeMap,
    io::{Read, Seek, SeekFrom},
    path::Path,
    time::Duration,
};

use loongsmith_base::{Result, files, process};
use loongsmith_build::check::{Probe, describe_status};
use loongsmith_machine::{JobResult, Limit, Outcome};
use loongsmith_report::{Finding, Severity};

use crate::{
    runner::Runner,
    settings::StageSpec,
    stage::{Stage, Status, error, warning},
};

const DEFAULT_TIMEOUT: u64 = 60;
const SETUP_TIMEOUT: u64 = 600;
/// How much of the end of a probe's output, and of its findings, is read.
const MAX_TEXT_SIZE: u64 = 1 << 20;
const MAX_LINES: usize = 200;
const MAX_LINES_SHOWN: usize = 12;
const MAX_LINE_LEN: usize = 400;

pub struct ProbeStage<'a> {
    pub runner: &'a Runner<'a>,
    pub stage: &'a StageSpec,
    pub scratch: &'a Path,
    pub env: &'a BTreeMap<String, String>,
    pub help: String,
}

/// How one script ended.
struct ScriptResult {
    /// Why it counts as failed.
    failure: Option<String>,
    output: String,
    is_traced: bool,
}

impl ProbeStage<'_> {
    pub fn examine(&self) -> Result<Stage> {
        let (stage, dir) = (self.stage, self.scratch.join("work"));
        // The file is held open, so that a link which a script puts in its place is not followed.
        files::remove(&dir.join(Probe::FINDINGS))?;
        files::write(&dir.join(Probe::FINDINGS), "")?;
        let findings_file = fs_err::File::open(dir.join(Probe::FINDINGS))?;

        let mut ran = ScriptResult { failure: None, output: String::new(), is_traced: true };
        if let Some(script) = &stage.setup {
            ran = self.run(script, true, SETUP_TIMEOUT)?;
        }
        let is_unbuilt = ran.failure.is_some() && stage.run.is_some();
        if let Some(script) = &stage.run
            && !is_unbuilt
        {
            ran =
                self.run(script, false, stage.timeout.map_or(DEFAULT_TIMEOUT, |limit| limit.get().into()))?;
        }
        let (mut evidence, mut findings, mut skip) =
            self.read(&self.runner.to_host_paths(&tail(findings_file)?));
        if ran.failure.is_none() && !ran.is_traced {
            evidence.push(Limit::CrashesUnseen.to_string());
        }
        if ran.failure.is_none() && skip.is_none() {
            let absent =
                stage.expect.iter().find(|line| !ran.output.lines().any(|it| it.trim() == line.trim()));
            ran.failure = absent.map(|line| format!("it did not print `{line}`"));
        }

        let is_explained = findings.iter().any(|finding| finding.severity == Severity::Error);
        if let Some(failure) = ran.failure {
            let output = process::last_lines(&self.runner.to_host_paths(&ran.output), MAX_LINES_SHOWN);
            let output: Vec<_> = output.lines().map(truncated).collect();
            let output = (!output.is_empty()).then(|| output.join("\n"));
            if let Some(first) = findings.iter_mut().find(|finding| finding.severity == Severity::Error) {
                first.notes.extend(output);
            } else if is_unbuilt {
                let finding =
                    error("probe-not-built", format!("the probe of `{}` cannot be built", stage.name));
                findings.push(finding.note(failure).notes(output).help("fix what the compiler names"));
            } else {
                let cause = stage.cause.as_deref().unwrap_or("the probe fails");
                findings.push(error(&stage.name, cause).note(failure).notes(output));
            }
        }
        for finding in &mut findings {
            if finding.severity == Severity::Error && finding.help.is_empty() {
                finding.help.clone_from(&self.help);
            }
            if stage.warn_only {
                finding.severity = finding.severity.min(Severity::Warning);
            }
        }
        if is_unbuilt && stage.warn_only && !is_explained {
            skip = Some("its probe cannot be built".to_owned());
        }
        let mut result = Stage::with_findings(evidence, findings);
        if let Some(why) = skip
            && result.status == Status::Pass
        {
            result.skip_part(&why);
        }
        Ok(result)
    }

    fn run(&self, script: &str, compiles: bool, seconds: u64) -> Result<ScriptResult> {
        let (dir, log) = (self.scratch.join("work"), self.scratch.join("log"));
        files::remove(&log)?;
        files::write(&log, "")?;
        let timeout = Duration::from_secs(seconds);
        let JobResult { outcome, crashes } =
            self.runner.run(&Probe { script, compiles, dir: &dir, log: &log, env: self.env, timeout })?;
        let failure = match outcome {
            Outcome::Exited(0) => crashes.iter().flatten().next().map(|death| {
                self.runner.to_host_paths(&format!("{}, though the script ended with status 0", death.crash))
            }),
            Outcome::Exited(status) => Some(describe_status(status)),
            Outcome::TimedOut => Some(format!("it did not end within {seconds} s")),
        };
        Ok(ScriptResult { failure, output: tail(fs_err::File::open(log)?)?, is_traced: crashes.is_some() })
    }

    /// The lines of `$FINDINGS`, as evidence, findings, and the reason to skip the stage.
    fn read(&self, text: &str) -> (Vec<String>, Vec<Finding>, Option<String>) {
        let (mut evidence, mut findings, mut skip) = (Vec::new(), Vec::<Finding>::new(), None);
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty()).map(truncated);
        for line in lines.by_ref().take(MAX_LINES) {
            match (line.split_once(' ').unwrap_or((&line, "")), findings.last_mut()) {
                (("note", text), _) => evidence.push(text.to_owned()),
                (("skip", text), _) => skip = Some(text.to_owned()),
                (("help", text), Some(last)) => last.help = text.to_owned(),
                (("warning", text), _) => findings.push(warning(&self.stage.name, text)),
                (("error", text), _) => findings.push(error(&self.stage.name, text)),
                // A misspelt `error` must not pass.
                _ => findings.push(unreadable(format!("the probe wrote `{line}` to `$FINDINGS`"))),
            }
        }
        if lines.next().is_some() {
            findings.push(unreadable(format!("the probe wrote more than {MAX_LINES} findings")));
        }
        (evidence, findings, skip)
    }
}

fn unreadable(message: String) -> Finding {
    error("probe-unreadable", message)
        .help("fix the probe: each line begins with `note`, `warning`, `error`, `help` or `skip`")
}

fn truncated(line: &str) -> String {
    line.chars().take(MAX_LINE_LEN).collect()
}

fn tail(mut file: fs_err::File) -> Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_TEXT_SIZE)))?;
    let mut bytes = Vec::new();
    file.take(MAX_TEXT_SIZE).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
