//! A rung that runs a port's scripts, and what their ends mean.

use std::{
    collections::BTreeMap,
    io::{Read, Seek, SeekFrom},
    path::Path,
    time::Duration,
};

use crate::settings::PortRung;
use loongsmith_base::{Result, files, process};
use loongsmith_build::check::{Probe, describe_status};
use loongsmith_machine::Outcome;
use loongsmith_report::{Finding, Severity};

use crate::{
    Rung, Status,
    report::{error, warning},
    site::Bench,
};

const DEFAULT_TIMEOUT: u64 = 60;
const SETUP_TIMEOUT: u64 = 600;
/// How much of the end of a probe's output, and of its findings, is read.
const TEXT_LIMIT: u64 = 1 << 20;
const MAX_LINES: usize = 200;
const SHOWN_LINES: usize = 12;
const LONGEST_LINE: usize = 400;

pub struct Trial<'a> {
    pub bench: &'a Bench<'a>,
    pub rung: &'a PortRung,
    pub scratch: &'a Path,
    pub env: &'a BTreeMap<String, String>,
    pub cure: String,
}

/// How one script ended.
struct Ran {
    /// Why it counts as failed.
    failure: Option<String>,
    output: String,
}

impl Trial<'_> {
    pub fn examine(&self) -> Result<Rung> {
        let (rung, dir) = (self.rung, self.scratch.join("work"));
        // The file is held open, so that a link which a script puts in its place is not followed.
        files::remove(&dir.join(Probe::FINDINGS))?;
        files::write(&dir.join(Probe::FINDINGS), "")?;
        let said = fs_err::File::open(dir.join(Probe::FINDINGS))?;

        let mut ran = Ran { failure: None, output: String::new() };
        if let Some(script) = &rung.setup {
            ran = self.run(script, true, SETUP_TIMEOUT)?;
        }
        let is_unbuilt = ran.failure.is_some() && rung.run.is_some();
        if let Some(script) = rung.run.as_ref().filter(|_| !is_unbuilt) {
            ran =
                self.run(script, false, rung.timeout.map_or(DEFAULT_TIMEOUT, |limit| limit.get().into()))?;
        }
        let (evidence, mut findings, mut skip) = self.read(&self.bench.outside(&end_of(said)?));
        if ran.failure.is_none() && skip.is_none() {
            let absent =
                rung.expect.iter().find(|line| !ran.output.lines().any(|it| it.trim() == line.trim()));
            ran.failure = absent.map(|line| format!("it did not print `{line}`"));
        }

        let is_explained = findings.iter().any(|finding| finding.severity == Severity::Error);
        if let Some(failure) = ran.failure {
            let output = process::last_lines(&self.bench.outside(&ran.output), SHOWN_LINES);
            let output: Vec<_> = output.lines().map(cut).collect();
            let output = (!output.is_empty()).then(|| output.join("\n"));
            if let Some(first) = findings.iter_mut().find(|finding| finding.severity == Severity::Error) {
                first.notes.extend(output);
            } else if is_unbuilt {
                let finding =
                    error("probe-not-built", format!("the probe of `{}` cannot be built", rung.name));
                findings.push(finding.note(failure).notes(output).help("mend what the compiler names"));
            } else {
                let cause = rung.cause.as_deref().unwrap_or("the probe fails");
                findings.push(error(&rung.name, cause).note(failure).notes(output));
            }
        }
        for finding in &mut findings {
            if finding.severity == Severity::Error && finding.help.is_empty() {
                finding.help.clone_from(&self.cure);
            }
            if rung.warn_only {
                finding.severity = finding.severity.min(Severity::Warning);
            }
        }
        if is_unbuilt && rung.warn_only && !is_explained {
            skip = Some("its probe cannot be built".to_owned());
        }
        let mut result = Rung::judged(evidence, findings);
        if let Some(why) = skip.filter(|_| result.status == Status::Pass) {
            result.status = Status::Skipped;
            result.evidence.extend(Rung::skipped(why).evidence);
        }
        Ok(result)
    }

    fn run(&self, script: &str, compiles: bool, seconds: u64) -> Result<Ran> {
        let (dir, log) = (self.scratch.join("work"), self.scratch.join("log"));
        files::remove(&log)?;
        files::write(&log, "")?;
        let timeout = Duration::from_secs(seconds);
        let failure = match self.bench.run(&Probe {
            script,
            compiles,
            dir: &dir,
            log: &log,
            env: self.env,
            timeout,
        })? {
            Outcome::Exited(0) => None,
            Outcome::Exited(status) => Some(describe_status(status)),
            Outcome::TimedOut => Some(format!("it did not end within {seconds} s")),
        };
        Ok(Ran { failure, output: end_of(fs_err::File::open(log)?)? })
    }

    /// The lines of `$FINDINGS`, as evidence, findings, and the reason to skip the rung.
    fn read(&self, text: &str) -> (Vec<String>, Vec<Finding>, Option<String>) {
        let (mut evidence, mut findings, mut skip) = (Vec::new(), Vec::<Finding>::new(), None);
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty()).map(cut);
        for line in lines.by_ref().take(MAX_LINES) {
            match (line.split_once(' ').unwrap_or((&line, "")), findings.last_mut()) {
                (("note", text), _) => evidence.push(text.to_owned()),
                (("skip", text), _) => skip = Some(text.to_owned()),
                (("help", text), Some(last)) => last.help = text.to_owned(),
                (("warning", text), _) => findings.push(warning(&self.rung.name, text)),
                (("error", text), _) => findings.push(error(&self.rung.name, text)),
                // A misspelt `error` must not pass.
                _ => findings.push(unreadable(format!("the probe wrote `{line}` to `$FINDINGS`"))),
            }
        }
        findings.extend(
            lines.next().map(|_| unreadable(format!("the probe wrote more than {MAX_LINES} findings"))),
        );
        (evidence, findings, skip)
    }
}

fn unreadable(message: String) -> Finding {
    error("probe-unreadable", message)
        .help("mend the probe: each line begins with `note`, `warning`, `error`, `help` or `skip`")
}

fn cut(line: &str) -> String {
    line.chars().take(LONGEST_LINE).collect()
}

fn end_of(mut file: fs_err::File) -> Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TEXT_LIMIT)))?;
    let mut bytes = Vec::new();
    file.take(TEXT_LIMIT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
