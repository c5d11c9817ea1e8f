//! `docs/scan-rules.md` is made from the rules.

use std::{env, fs, path::Path};

use loongsmith_report::rule_reference;
use loongsmith_scan::RULES;

const UPDATE: &str = "UPDATE_DOCS=1 cargo test -p loongsmith-scan reference";

#[test]
fn the_reference_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/scan-rules.md");
    let page = format!(
        "# The rules of scan\n\n<!-- Made from crates/scan/src/rules by `{UPDATE}`. -->\n\n\
         The name in brackets in a finding of [`loongsmith scan`](scan.md) is one of these.\n\n{}\n\
         ## Dependencies that are too old\n\nFrom `crates/scan/src/pins.txt`.\n\n{}",
        rule_reference(&RULES),
        loongsmith_scan::pin_reference()
    );
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert_eq!(fs::read_to_string(&path).ok(), Some(page), "docs/scan-rules.md is stale: run `{UPDATE}`");
}
