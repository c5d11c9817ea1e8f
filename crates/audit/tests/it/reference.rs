//! `docs/audit-rules.md` is made from the rules.

use std::{env, fs, path::Path};

use loongsmith_audit::RULES;
use loongsmith_report::rule_reference;

const UPDATE: &str = "UPDATE_DOCS=1 cargo test -p loongsmith-audit reference";

#[test]
fn the_reference_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/audit-rules.md");
    let page = format!(
        "# The audit's rules\n\n<!-- Made from crates/audit/src/rules by `{UPDATE}`. -->\n\n\
         The name in brackets in a finding of [`loongsmith audit`](audit.md) is one of these.\n\n{}",
        rule_reference(&RULES)
    );
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(&path).is_ok_and(|text| text == page),
        "docs/audit-rules.md is stale: run `{UPDATE}`"
    );
}

#[test]
fn every_rule_is_in_the_reference() {
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/rules")).unwrap() {
        let source = fs::read_to_string(entry.unwrap().path()).unwrap();
        for id in source.lines().filter_map(|line| line.strip_prefix("    id: \"")?.strip_suffix("\",")) {
            assert_eq!(RULES.iter().filter(|rule| rule.id == id).count(), 1, "{id}");
        }
    }
}
