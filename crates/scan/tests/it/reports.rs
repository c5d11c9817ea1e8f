//! Inputs that are written after public bug reports, each under `=== RULE REPORT`. A model labelled them.
//!
//! One that begins with `--- PATH` is a file for `scan`, and the others are logs. The rule `none` is for a log that shows no cause
//! to do with LoongArch, and `missed:` marks a cause that is not recognised.

use std::{collections::BTreeSet, fs};

use loongsmith_scan::{Options, explain, scan};

fn rules(input: &str) -> BTreeSet<String> {
    let findings = match input.strip_prefix("--- ").and_then(|file| file.split_once('\n')) {
        Some((path, text)) => {
            let dir = tempfile::tempdir().unwrap();
            fs::create_dir_all(dir.path().join(path).parent().unwrap()).unwrap();
            fs::write(dir.path().join(path), text).unwrap();
            let faults = scan(dir.path(), &Options::default()).map(|report| report.findings);
            faults.into_iter().flatten().map(|fault| fault.finding).collect()
        }
        None => explain(input.as_bytes(), "log").unwrap().findings,
    };
    findings.into_iter().map(|finding| finding.rule.to_string()).collect()
}

#[test]
fn each_report_gets_its_cause_and_no_other() {
    let mut wrong = String::new();
    for case in include_str!("reports.txt").split("=== ").skip(1) {
        let (head, input) = case.split_once('\n').unwrap();
        let expected = head
            .split(' ')
            .take(1)
            .filter(|rule| *rule != "none" && !rule.starts_with("missed:"))
            .map(str::to_owned)
            .collect();
        if rules(input) != expected {
            wrong += &format!("{head}: {:?}\n", rules(input));
        }
    }
    assert!(wrong.is_empty(), "\n{wrong}");
}
