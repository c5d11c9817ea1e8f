//! The report for a terminal: the verdict, the files that fail, those that are unproven, and then the rest.

use std::{collections::HashMap, fmt, hash::Hash};

use loongsmith_report::{Finding, Paint, Severity, Verdict, counted, listed, one_line};

use crate::{file_report::FileReport, report::Report, rules::isa_unproven::STOPPED};

/// How much of a large report is shown. Files that do not fit are always named.
#[derive(Clone, Copy)]
struct Limits {
    /// The findings of one cause that are shown whole: for files that fail, and for others.
    failures: usize,
    alike: usize,
    /// With more files than this, their facts are left out.
    files: usize,
}

impl Report {
    /// Text that stays short however large the input: findings that repeat, and files that fit, are summed up.
    pub fn text(&self, paint: Paint) -> String {
        self.write(paint, Limits { failures: 10, alike: 2, files: 20 })
    }

    /// Text with every finding and every file.
    pub fn full_text(&self, paint: Paint) -> String {
        self.write(paint, Limits { failures: usize::MAX, alike: usize::MAX, files: usize::MAX })
    }

    fn write(&self, paint: Paint, limits: Limits) -> String {
        let verdict = paint.apply(self.verdict.into(), self.verdict.name());
        let mut text = format!("{verdict} {}\n", one_line(&self.headline()));
        text.extend(self.baseline_sentence().map(|sentence| sentence + "\n"));
        if self.elf_files().next().is_some() {
            text += &format!("the code runs on: {}\n", self.models.sentence());
        }
        text.push('\n');

        let of_files = self.files.iter().flat_map(|file| file.findings.iter().map(|it| (file.verdict, it)));
        let all = self.findings.iter().map(|it| (self.verdict, it)).chain(of_files);
        let weighed = all.map(|(verdict, finding)| match finding.severity {
            Severity::Error => (verdict, finding),
            Severity::Warning => (verdict.min(Verdict::Unproven), finding),
            Severity::Note => (Verdict::Fits, finding),
        });
        let mut causes =
            grouped_by(weighed, |&(verdict, finding)| (verdict.name(), finding.severity, cause(finding)));
        causes.sort_by_key(|alike| std::cmp::Reverse((alike[0].0, alike[0].1.severity)));
        for alike in causes {
            text += &cause_lines(alike[0].0, alike.iter().map(|it| it.1), paint, limits);
        }

        let mut files: Vec<_> = self.files.iter().collect();
        if files.len() > limits.files {
            files.retain(|file| !file.gpu_images.is_empty());
            files.truncate(limits.files);
        }
        files.sort_by_key(|file| std::cmp::Reverse(file.verdict));
        for file in &files {
            text += &(self.file_lines(file, paint) + &crate::render::gpu::lines(file, limits.files));
        }
        if files.len() < self.files.len() {
            text += &format!("(`--verbose` lists all {})\n", counted(self.files.len() as u64, "file"));
        }
        if !self.files.is_empty() && !self.not_checked.is_empty() {
            text.push('\n');
        }
        for gap in &self.not_checked {
            text += &format!("not checked: {}\n", one_line(&gap.to_string()));
        }
        text
    }

    /// The worst first, and otherwise in order of first appearance.
    pub(super) fn findings_by_message(&self) -> Vec<Vec<&Finding>> {
        let mut groups = grouped_by(self.all_findings(), |&finding| (&finding.message, finding.severity));
        groups.sort_by_key(|group| std::cmp::Reverse(group[0].severity));
        groups
    }

    fn file_lines(&self, file: &FileReport, paint: Paint) -> String {
        let verdict = paint.apply(file.verdict.into(), &format!("{:8}", file.verdict));
        let mut text = format!("{verdict}  {}\n", one_line(&file.path));
        if file.is_loongarch64() {
            let counts = Some(file.counts()).filter(|counts| !counts.is_empty());
            let facts = [
                Some(format!("instructions: {}", counts.as_deref().unwrap_or("base only"))),
                Some(match file.world {
                    Some(world) => format!("{world} world"),
                    None if file.both_worlds => "both worlds".to_owned(),
                    None => "world unknown".to_owned(),
                }),
                file.needs.glibc.map(|version| format!("glibc {version}")),
                file.needed_by.as_ref().map(|user| format!("needed by {}", one_line(user))),
            ];
            text += &format!("          {}\n", facts.into_iter().flatten().collect::<Vec<_>>().join("; "));
            if file.models != self.models {
                text += &format!("          runs on: {}\n", file.models.sentence());
            }
        }
        text
    }
}

/// In order of first appearance.
fn grouped_by<T, K: Eq + Hash>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut index_of) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let index = *index_of.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(index) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// The message without the names in it.
fn cause(finding: &Finding) -> String {
    finding.message.split('`').step_by(2).flat_map(str::chars).filter(|it| it.is_alphabetic()).collect()
}

/// The first finding of each file, whole for the first few files and in a line for the others.
fn cause_lines<'a>(
    verdict: Verdict,
    alike: impl Iterator<Item = &'a Finding>,
    paint: Paint,
    limits: Limits,
) -> String {
    let max_whole = if verdict == Verdict::Fails { limits.failures } else { limits.alike };
    let by_file = grouped_by(alike, |&finding| &finding.path);
    let (whole, rest) = by_file.split_at(by_file.len().min(max_whole));
    let mut text = String::new();
    for findings in whole {
        let (shown, more) = findings.split_at(findings.len().min(limits.alike));
        shown.iter().for_each(|finding| text += &(finding.text(paint) + "\n"));
        if !more.is_empty() {
            let name = |it: &&Finding| {
                it.code.as_ref().map_or(it.message.clone(), |code| format!("`{}`", code.function))
            };
            let names = one_line(&listed(more.iter().map(name), 3));
            text += &format!(
                "and {} more like that in this file: {names} (`--verbose` shows all)\n\n",
                more.len()
            );
        }
    }
    if rest.is_empty() {
        return text;
    } else if verdict == Verdict::Fits {
        let paths = one_line(&listed(rest.iter().map(|findings| &findings[0].path), 5));
        return text + &format!("and more like that in {paths} (`--verbose` shows all)\n\n");
    }
    text += &format!("and more like that in {}:\n", counted(rest.len() as u64, "file"));
    for findings in rest {
        let first = findings[0];
        let stopped = first.notes.iter().find_map(|note| note.strip_prefix(STOPPED));
        let differs = (first.message != whole[0][0].message).then_some(&*first.message);
        let why = stopped.or(differs).map(|why| format!(": {why}")).unwrap_or_default();
        text += &format!("  {}\n", one_line(&format!("{}{why}", first.path)));
    }
    text + "\n"
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(Paint::Plain))
    }
}
