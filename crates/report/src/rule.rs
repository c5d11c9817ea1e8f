//! What a rule says about itself.

use crate::finding::{Finding, Severity};

/// A rule's name and documentation, from which the reference pages and SARIF's rule table are made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rule {
    pub id: &'static str,
    /// One sentence: what it finds.
    pub summary: &'static str,
    /// Markdown: why it matters, and an example.
    pub docs: &'static str,
}

impl Rule {
    pub fn error(&self, message: impl Into<String>) -> Finding {
        Finding::new(self.id, Severity::Error, message)
    }

    pub fn warning(&self, message: impl Into<String>) -> Finding {
        Finding::new(self.id, Severity::Warning, message)
    }

    pub fn note(&self, message: impl Into<String>) -> Finding {
        Finding::new(self.id, Severity::Note, message)
    }
}

impl Finding {
    /// Whether `rule` made this finding.
    pub fn is(&self, rule: &Rule) -> bool {
        self.rule.0 == rule.id
    }
}

/// Markdown for a reference page: a table of the rules, then a section for each.
pub fn rule_reference(rules: &[Rule]) -> String {
    let mut page = String::from("| Rule | Finds |\n|---|---|\n");
    for Rule { id, summary, .. } in rules {
        page += &format!("| [`{id}`](#{id}) | {summary} |\n");
    }
    for Rule { id, summary, docs } in rules {
        page += &format!("\n## {id}\n\n{summary}\n\n{}\n", docs.trim());
    }
    page
}
