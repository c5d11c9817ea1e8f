//! What to scan, and what to report.

use std::str::FromStr;

use loongsmith_report::Severity;
use loongsmith_target::{GlibcVersion, System};

use crate::rules::RULES;

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// Patterns of files and directories that are not read.
    pub exclude: Vec<String>,
    pub allowances: Vec<Allowance>,
    /// Milder findings are left out.
    pub min_severity: Severity,
    /// Also report what this system lacks.
    pub system: Option<System>,
    /// For a distribution that has a later one than its system promises.
    pub glibc: Option<GlibcVersion>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            exclude: Vec::new(),
            allowances: Vec::new(),
            min_severity: Severity::Note,
            system: None,
            glibc: None,
        }
    }
}

/// Silences a rule in some files. It is written `RULE=REASON` or `RULE:PATTERN=REASON`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Allowance {
    pub rule: String,
    pub pattern: String,
    pub reason: String,
}

impl FromStr for Allowance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (what, reason) = text
            .split_once('=')
            .filter(|(_, reason)| !reason.trim().is_empty())
            .ok_or("give a reason: write it as RULE=REASON or RULE:PATTERN=REASON")?;
        let (rule, pattern) = what.split_once(':').unwrap_or((what, "*"));
        let Some(rule) = RULES.iter().find(|known| known.id.eq_ignore_ascii_case(rule.trim())) else {
            let known: Vec<_> = RULES.iter().map(|rule| rule.id).collect();
            return Err(format!("no rule is called `{}`; there are: {}", rule.trim(), known.join(", ")));
        };
        Ok(Self {
            rule: rule.id.to_owned(),
            pattern: pattern.trim().to_owned(),
            reason: reason.trim().to_owned(),
        })
    }
}
