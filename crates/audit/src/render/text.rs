//! The report for a terminal: findings, then files, then the verdict, where the eye lands.

use std::{collections::HashMap, fmt};

use loongsmith_report::{Finding, Paint, Severity, Verdict, counted, listed, one_line};

use crate::{file_report::FileReport, report::Report};

/// How many findings with the same message are shown.
const MAX_ALIKE: usize = 3;
/// With more files than this, those that fit are only counted.
const MAX_FILES: usize = 20;

impl Report {
    /// Text that stays short however large the input: findings that repeat, and files that fit, are summed up.
    pub fn text(&self, paint: Paint) -> String {
        self.write(paint, MAX_ALIKE, MAX_FILES)
    }

    /// Text with every finding and every file.
    pub fn full_text(&self, paint: Paint) -> String {
        self.write(paint, usize::MAX, usize::MAX)
    }

    fn write(&self, paint: Paint, max_alike: usize, max_files: usize) -> String {
        let mut text = String::new();
        for alike in self.findings_by_message() {
            let (shown, rest) = alike.split_at(alike.len().min(max_alike));
            shown.iter().for_each(|finding| text += &(finding.text(paint) + "\n"));
            if !rest.is_empty() {
                text += &more_alike(rest);
            }
        }
        let mut files: Vec<_> = self.files.iter().collect();
        if files.len() > max_files {
            files.retain(|file| file.verdict != Verdict::Fits || !file.gpu_images.is_empty());
            files.sort_by_key(|file| std::cmp::Reverse(file.verdict));
            files.truncate(max_files);
        }
        for file in &files {
            text += &(self.file_lines(file, paint) + &crate::render::gpu::lines(file, max_files));
        }
        if files.len() < self.files.len() {
            let left = counted((self.files.len() - files.len()) as u64, "file");
            text += &format!("({left} not listed; `--verbose` shows all)\n");
        }
        if !self.files.is_empty() {
            text.push('\n');
        }
        text += &format!(
            "{} {}\n",
            paint.apply(self.verdict.into(), self.verdict.name()),
            one_line(&self.headline())
        );
        if self.elf_files().next().is_some() {
            text += &format!("the code runs on: {}\n", self.models.sentence());
        }
        for gap in &self.not_checked {
            text += &format!("not checked: {}\n", one_line(&gap.to_string()));
        }
        text
    }

    /// The worst last, and otherwise in order of first appearance.
    pub(super) fn findings_by_message(&self) -> Vec<Vec<&Finding>> {
        let mut groups: Vec<Vec<&Finding>> = Vec::new();
        let mut index_of = HashMap::<(&str, Severity), usize>::new();
        for finding in self.all_findings() {
            let index = *index_of.entry((&finding.message, finding.severity)).or_insert(groups.len());
            match groups.get_mut(index) {
                Some(group) => group.push(finding),
                None => groups.push(vec![finding]),
            }
        }
        groups.sort_by_key(|group| group[0].severity);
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

fn more_alike(rest: &[&Finding]) -> String {
    let mut paths: Vec<_> = rest.iter().map(|finding| &finding.path).collect();
    paths.dedup();
    let functions = rest.iter().filter_map(|finding| Some(format!("`{}`", finding.code.as_ref()?.function)));
    let places = match (&paths[..], rest[0].code.is_some()) {
        ([path], true) => format!("{path}: {}", listed(functions, 5)),
        _ => listed(paths, 5),
    };
    format!("and {} more like that, in {} (`--verbose` shows all)\n\n", rest.len(), one_line(&places))
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(Paint::Plain))
    }
}
