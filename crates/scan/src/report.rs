//! The result of a scan.

use std::{cmp::Reverse, collections::BTreeMap};

use loongsmith_base::glob::Excludes;
use loongsmith_report::{ExitStatus, Finding, Severity, counted, listed};
use loongsmith_target::System;
use serde::Serialize;

use crate::{
    fix::{ConfigScripts, Repair},
    hit::{self, FaultKind, Hit},
    options::{Allowance, Options},
    rules::{mixed_worlds, unreadable, wheel_tag},
    silence,
    tree::{FileId, SourceTree, Unread, path::path_patterns},
    truth::Truth,
};

const LINES_SHOWN: usize = 6;
const LINE_WIDTH: usize = 140;

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The number of files that were read.
    pub files: usize,
    /// The worst first.
    pub findings: Vec<Fault>,
    pub silenced: Vec<Silenced>,
    /// What was passed over, and why.
    pub not_checked: Vec<String>,
    /// Allowances that silenced nothing.
    pub unused_allowances: Vec<String>,
    #[serde(skip)]
    pub(crate) repairs: Vec<Repair>,
}

/// The places of one kind in one file.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Fault {
    #[serde(flatten)]
    pub finding: Finding,
    pub lines: Vec<u32>,
    /// The intrinsics, flags or names that it is about.
    pub subjects: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Silenced {
    pub rule: String,
    pub path: String,
    pub line: Option<u32>,
    pub reason: String,
}

impl Report {
    pub(crate) fn new(
        tree: &SourceTree,
        mut hits: Vec<Hit>,
        unread: &[(FileId, Unread)],
        options: &Options,
    ) -> Self {
        let mut report = Self {
            files: tree.files.len() - unread.len(),
            findings: Vec::new(),
            silenced: Vec::new(),
            not_checked: Vec::new(),
            unused_allowances: Vec::new(),
            repairs: Vec::new(),
        };
        let limits = Vec::from_iter(hits.extract_if(.., |hit| *hit.kind == hit::LIMIT));
        hits.retain(|hit| hit.reach.possible());
        if options.system == Some(System::OldWorld) {
            // Its own tools spell these so.
            hits.retain(|hit| {
                *hit.kind != mixed_worlds::ABI_FLAG
                    && !(*hit.kind == wheel_tag::UNKNOWN && hit.subject.ends_with("loongarch64"))
            });
        }
        hits.sort_by_key(|hit| (hit.file, hit.line));
        let allowances: Vec<_> =
            options.allowances.iter().map(|one| (one, path_patterns([&one.pattern]))).collect();
        for (allowance, paths) in &allowances {
            if !hits
                .iter()
                .any(|hit| allowance.rule == hit.kind.rule.id && paths.matches(&tree.files[hit.file].path))
            {
                report.unused_allowances.push(format!("{}:{}", allowance.rule, allowance.pattern));
            }
        }
        for hits in hits.chunk_by(|a, b| a.file == b.file) {
            report.add_file(tree, hits, &allowances, options);
        }
        let unread = unread.iter().map(|(id, why)| (&tree.files[*id].path, why));
        report.add_unread(tree, unread.chain(tree.unread.iter().map(|(path, why)| (path, why))), &limits);
        report.findings.sort_by_key(|fault| Reverse(fault.finding.severity));
        report
    }

    fn add_file(
        &mut self,
        tree: &SourceTree,
        hits: &[Hit],
        allowances: &[(&Allowance, Excludes)],
        options: &Options,
    ) {
        let (file, text) = (hits[0].file, tree.text(hits[0].file));
        let (path, lines): (_, Vec<_>) = (&tree.files[file].path, text.lines().collect());
        let mut groups: Vec<(&FaultKind, bool, Vec<&Hit>)> = Vec::new();
        // One line may hold any number of hits.
        let mut comments = rustc_hash::FxHashMap::default();
        for hit in hits {
            let (rule, sure) =
                (hit.kind.rule.id, hit.reach >= Truth::Likely || hit.kind.severity == Severity::Note);
            let allowed =
                allowances.iter().find(|(allowance, paths)| allowance.rule == rule && paths.matches(path));
            if let Some(reason) = allowed.map(|(allowance, _)| allowance.reason.clone()).or_else(|| {
                comments
                    .entry((hit.line, rule))
                    .or_insert_with(|| silence::by_comment(&lines, hit.line, rule))
                    .clone()
            }) {
                let (path, line) =
                    (format!("{}{path}", tree.prefix), Some(hit.line).filter(|line| *line > 0));
                if self
                    .silenced
                    .last()
                    .is_none_or(|last| (&*last.rule, &last.path, last.line) != (rule, &path, line))
                {
                    self.silenced.push(Silenced { rule: rule.to_owned(), path, line, reason });
                }
            } else if let Some((.., group)) =
                groups.iter_mut().find(|group| (group.0, group.1) == (hit.kind, sure))
            {
                group.push(hit);
            } else {
                groups.push((hit.kind, sure, vec![hit]));
            }
        }
        groups.retain(|(kind, sure, _)| severity(kind, *sure) >= options.min_severity);
        self.repairs.extend(Repair::of(
            tree,
            file,
            groups.iter().flat_map(|(.., hits)| hits.iter().copied()),
        ));
        for (kind, sure, hits) in groups {
            self.findings.push(fault(kind, sure, &hits, format!("{}{path}", tree.prefix), &lines));
        }
    }

    fn add_unread<'a>(
        &mut self,
        tree: &SourceTree,
        unread: impl Iterator<Item = (&'a String, &'a Unread)>,
        limits: &[Hit],
    ) {
        let mut skipped = BTreeMap::<&str, Vec<_>>::new();
        for hit in limits {
            skipped.entry(&hit.subject).or_default().push(&tree.files[hit.file].path);
        }
        for (path, why) in unread {
            match why {
                Unread::Skipped(why) => skipped.entry(why).or_default().push(path),
                Unread::Failed(why) => {
                    let finding = unreadable::finding(why).at(format!("{}{path}", tree.prefix));
                    self.findings.insert(0, Fault { finding, lines: Vec::new(), subjects: Vec::new() });
                }
            }
        }
        for (why, mut paths) in skipped {
            paths.sort();
            paths.dedup();
            self.not_checked.push(format!("{}: {why}", listed(paths, 5)));
        }
    }

    /// Whether every file could be read.
    pub fn is_complete(&self) -> bool {
        self.files > 0 && self.findings.iter().all(|fault| !fault.finding.is(&unreadable::RULE))
    }

    /// 0 without findings, 1 with any, and 2 if a file could not be read.
    pub fn exit_status(&self) -> ExitStatus {
        if self.is_complete() { ExitStatus::success_if(self.findings.is_empty()) } else { ExitStatus::Error }
    }
}

fn severity(kind: &FaultKind, sure: bool) -> Severity {
    if sure { kind.severity } else { kind.severity.min(Severity::Warning) }
}

fn fault(kind: &FaultKind, sure: bool, hits: &[&Hit], path: String, text: &[&str]) -> Fault {
    let mut lines: Vec<_> = hits.iter().map(|hit| hit.line).filter(|line| *line > 0).collect();
    lines.dedup();
    let mut seen = rustc_hash::FxHashSet::default();
    let subjects: Vec<_> =
        hits.iter().map(|hit| &hit.subject).filter(|it| seen.insert(*it)).cloned().collect();
    let names = listed(subjects.iter().map(|subject| format!("`{}`", shortened(subject))), 3);
    let mut finding = Finding::new(kind.rule.id, severity(kind, sure), kind.message.replace("{}", &names))
        .at(path)
        .notes(lines.iter().take(LINES_SHOWN).map(|line| {
            format!("{line} | {}", shortened(text.get(*line as usize - 1).copied().unwrap_or_default()))
        }))
        .help(kind.help);
    if lines.len() > LINES_SHOWN {
        finding = finding.note(format!("and {}", counted((lines.len() - LINES_SHOWN) as u64, "more line")));
    }
    finding.line = lines.first().copied();
    let doubt = if sure { "" } else { "scan cannot tell whether a LoongArch build gets here; if it does, " };
    finding = finding.note(format!("{doubt}{}", kind.consequence));
    Fault { finding, lines, subjects }
}

pub(crate) fn shortened(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().take(LINE_WIDTH).collect();
    let text = words.join(" ");
    match text.char_indices().nth(LINE_WIDTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

impl Report {
    /// Whether [`patch`](Self::patch) has a use for [`ConfigScripts`].
    pub fn needs_config_scripts(&self) -> bool {
        self.repairs.iter().any(Repair::replaces_script)
    }

    /// The mechanical repairs, for `git apply` or `patch -p1` at the top of the tree, and the files that they change.
    pub fn patch(&self, scripts: Option<&ConfigScripts>) -> (Vec<u8>, Vec<&str>) {
        let (mut patch, mut paths) = (Vec::new(), Vec::new());
        for repair in &self.repairs {
            if let Some(diff) = repair.diff(scripts) {
                patch.extend(diff);
                paths.push(&*repair.path);
            }
        }
        (patch, paths)
    }
}
