//! A report in each format.

mod gpu;
mod html;
mod text;

use std::path::Path;

use loongsmith_report::{Finding, Verdict, counted, grouped};
use serde_json::json;

use crate::{
    file_report::{FileReport, Models},
    report::Report,
    rules::RULES,
};

impl Report {
    /// SARIF 2.1.0, with paths relative to `root` where they are under it.
    ///  The verdict and the models are in the run's `properties`.
    pub fn sarif(&self, root: &Path) -> String {
        let properties = json!({
            "schema": 1,
            "verdict": self.verdict,
            "target": self.target.name,
            "world": self.world,
            "runs_on": self.models.runs_on,
            "unproven_on": self.models.unproven_on,
            "not_checked": self.not_checked,
            "baseline": self.baseline,
        });
        // GitHub refuses a whole log for one result with no location, so those about no one file go to the first.
        let first = self.files.first().map_or(".", |file| &file.path);
        let placed = |finding: &Finding| {
            finding.clone().at(if finding.path.is_empty() { first } else { &finding.path })
        };
        let findings: Vec<_> = self.all_findings().map(placed).collect();
        loongsmith_report::sarif(&RULES, &findings, self.is_complete(), properties, root)
    }

    /// What follows the verdict in a headline: `for la464-lsx, new world: 3 ELF files (1 fails, 2 fit)`.
    fn headline(&self) -> String {
        let count = |verdict| self.elf_files().filter(|file| file.verdict == verdict).count() as u64;
        let words = [
            (Verdict::Fails, "fails", "fail"),
            (Verdict::Unproven, "unproven", "unproven"),
            (Verdict::Fits, "fits", "fit"),
        ];
        let tally = words.into_iter().filter_map(|(verdict, one, many)| match count(verdict) {
            0 => None,
            1 => Some(format!("1 {one}")),
            count => Some(format!("{} {many}", grouped(count))),
        });
        let tally: Vec<_> = tally.collect();
        let files = match self.elf_files().count() {
            0 => "no ELF file was read".to_owned(),
            total if tally.len() > 1 => {
                format!("{} ({})", counted(total as u64, "ELF file"), tally.join(", "))
            }
            total => counted(total as u64, "ELF file"),
        };
        let unread = if self.has_unreadable() && self.elf_files().next().is_some() {
            "; some input could not be read"
        } else {
            ""
        };
        format!("{}: {files}{unread}", self.scope())
    }

    /// `for la464-lsx, new world`.
    pub(crate) fn scope(&self) -> String {
        let system = self.system.map_or(format!("{} world", self.world), |system| format!("system {system}"));
        format!("for {}, {system}", self.target.name)
    }

    fn baseline_sentence(&self) -> Option<String> {
        let baseline = self.baseline?;
        let news = match baseline.verdict {
            Verdict::Fits => "no fault is new",
            Verdict::Unproven => "something new is unproven",
            Verdict::Fails => "something new fails",
        };
        Some(format!("against the baseline, {news}; left out: {}", counted(baseline.known, "known finding")))
    }
}

impl FileReport {
    /// The counts in words: `353 lasx, 14 scq`.
    fn counts(&self) -> String {
        let used = self.instructions.iter().filter(|&(_, &count)| count > 0);
        used.map(|(feature, &count)| format!("{} {feature}", grouped(count))).collect::<Vec<_>>().join(", ")
    }
}

impl Models {
    fn sentence(&self) -> String {
        let runs_on =
            if self.runs_on.is_empty() { "no model for certain".to_owned() } else { self.runs_on.join(", ") };
        match &self.unproven_on[..] {
            [] if self.runs_on.is_empty() => "no model".to_owned(),
            [] => runs_on,
            unproven => format!("{runs_on}; unproven on {}", unproven.join(", ")),
        }
    }
}
