//! A report in each format.

use std::path::Path;

use loongsmith_report::{Paint, Severity, Tone, counted, html::Page, one_line};
use serde_json::json;

use crate::{
    report::{Report, Silenced},
    rules::RULES,
};

impl Report {
    pub fn text(&self, paint: Paint) -> String {
        let findings: String = self.findings.iter().map(|fault| fault.finding.text(paint) + "\n").collect();
        let remarks: String = self.remarks().iter().map(|remark| one_line(remark) + "\n").collect();
        format!("{findings}{remarks}{} {}\n", paint.apply(self.tone(), &self.tally()), self.extent())
    }

    /// SARIF 2.1.0, with paths relative to `root` where they are under it.
    ///  What was silenced or not checked is in the run's `properties`.
    pub fn sarif(&self, root: &Path) -> String {
        let properties = json!({"schema": 1, "silenced": self.silenced, "not_checked": self.not_checked});
        let findings = self.findings.iter().map(|fault| &fault.finding);
        loongsmith_report::sarif(&RULES, findings, self.is_complete(), properties, root)
    }

    pub fn html(&self) -> String {
        let mut page = Page::new(self.tone(), &self.tally(), &self.extent());
        page.list(&self.remarks());
        for group in self.findings.chunk_by(|a, b| a.finding.severity == b.finding.severity) {
            let severity = group[0].finding.severity;
            page.folded(&counted(group.len() as u64, severity.name()), severity > Severity::Note, |page| {
                group.iter().for_each(|fault| page.finding(&fault.finding));
            });
        }
        page.finish()
    }

    fn tone(&self) -> Tone {
        self.findings.first().map_or(Tone::Good, |fault| fault.finding.severity.into())
    }

    /// `2 errors, 1 note`.
    fn tally(&self) -> String {
        let groups = self.findings.chunk_by(|a, b| a.finding.severity == b.finding.severity);
        let counts: Vec<_> =
            groups.map(|group| counted(group.len() as u64, group[0].finding.severity.name())).collect();
        if counts.is_empty() { "no findings".to_owned() } else { counts.join(", ") }
    }

    fn extent(&self) -> String {
        format!("in {}", counted(self.files as u64, "file"))
    }

    fn remarks(&self) -> Vec<String> {
        let silenced = self.silenced.iter().map(|Silenced { rule, path, line, reason }| {
            format!(
                "silenced: {rule} in {path}{}: {reason}",
                line.map(|line| format!(":{line}")).unwrap_or_default()
            )
        });
        let unused = self.unused_allowances.iter().map(|it| format!("the allowance `{it}` silenced nothing"));
        silenced.chain(unused).chain(self.not_checked.iter().map(|it| format!("not checked: {it}"))).collect()
    }
}
