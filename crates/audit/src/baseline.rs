//! Leaves out what an earlier report has found already.

use std::collections::HashMap;

use loongsmith_report::{Finding, Problem, Severity, Verdict};

use crate::{
    report::{Baseline, Report},
    rules,
};

/// A path without the versions in it, so that the next release of a file is still the same file.
fn unversioned(path: &str) -> String {
    let mut plain = String::new();
    for character in path.chars() {
        let is_version = (character.is_ascii_digit() || character == '.') && plain.ends_with('#')
            || character.is_ascii_digit() && plain.ends_with(['-', '_', '.']);
        if !is_version {
            plain.push(character);
        } else if !plain.ends_with('#') {
            plain.push('#');
        }
    }
    plain
}

/// Addresses change with every build, so functions without a name are only counted.
fn key(finding: &Finding) -> [String; 4] {
    let function = finding.code.as_ref().map(|code| &*code.function).filter(|name| !name.starts_with("sub_"));
    let function = function.unwrap_or_default().to_owned();
    [unversioned(&finding.path), finding.rule.to_string(), finding.message.clone(), function]
}

impl Report {
    /// Keeps only the findings that `earlier` lacks. The verdicts stay true, and the exit status follows what is new.
    pub fn compare_with(&mut self, earlier: &Report) -> Result<(), Problem> {
        if earlier.baseline.is_some() {
            return Err(Problem::new("it was itself made with `--baseline`, so it lacks the older findings")
                .help("make it again without that option"));
        }
        if (&earlier.target.name, earlier.world, earlier.system)
            != (&self.target.name, self.world, self.system)
        {
            return Err(Problem::new(format!(
                "it is {}, and this audit is {}",
                earlier.scope(),
                self.scope()
            ))
            .help("make it again with this audit's options"));
        }
        let mut left = HashMap::<_, usize>::new();
        earlier.all_findings().for_each(|finding| *left.entry(key(finding)).or_default() += 1);
        let mut baseline = Baseline { known: 0, verdict: Verdict::Fits };
        let of_files = self.files.iter_mut().map(|file| (file.verdict, &mut file.findings));
        for (worst, findings) in of_files.chain([(self.verdict, &mut self.findings)]) {
            findings.retain(|finding| {
                // What was not read may have changed in any way.
                let is_unread =
                    finding.is(&rules::unreadable::RULE) || finding.is(&rules::nothing_to_audit::RULE);
                if let Some(count @ 1..) = left.get_mut(&key(finding)).filter(|_| !is_unread) {
                    *count -= 1;
                    baseline.known += u64::from(finding.severity != Severity::Note);
                    return false;
                }
                baseline.verdict = baseline.verdict.max(worst.min(match finding.severity {
                    Severity::Error if !is_unread => Verdict::Fails,
                    Severity::Error | Severity::Warning => Verdict::Unproven,
                    Severity::Note => Verdict::Fits,
                }));
                true
            });
        }
        self.baseline = Some(baseline);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_the_same_in_its_next_version() {
        let same = |a, b| unversioned(a) == unversioned(b);
        assert!(same("demo-1.9-cp313-none.whl!libz.so.1.3", "demo-1.10.2-cp313-none.whl!libz.so.1.3.1"));
        assert!(!same("libx264.so.1", "libx265.so.1"));
        assert!(!same("demo-1.0-cp313-none.whl", "demo-1.0-cp311-none.whl"));
    }
}
