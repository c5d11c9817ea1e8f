use std::collections::HashSet;

use loongsmith_report::{Rule, counted, listed};

use crate::{
    file_report::FileReport,
    wheel::{Recorded, Wheel},
};

pub const RULE: Rule = Rule {
    id: "wheel-record",
    summary: "A wheel whose `RECORD` does not match its contents.",
    docs: "
**Fails** when `RECORD` is missing, leaves out a member, lists one that is not there, or gives a wrong size, a wrong hash, or no
SHA-256, SHA-384 or SHA-512 hash. The wheel was changed after it was packed, often by `strip` or `patchelf`, and installers that
verify it refuse it.
",
};

const HELP: &str = "after changing a wheel's files, pack it again with `python -m wheel pack`";

pub fn check_names(wheel: &Wheel, names: &[&str], file: &mut FileReport) {
    let Some(directory) = &wheel.dist_info else { return };
    let Some(record) = &wheel.record else {
        return file.fail(RULE.error("the wheel has no `RECORD` in UTF-8").help(HELP));
    };
    let unhashed = ["RECORD", "RECORD.jws", "RECORD.p7s"].map(|name| format!("{directory}/{name}"));
    let hashed = || names.iter().copied().filter(|&name| unhashed.iter().all(|exempt| exempt != name));
    let present: HashSet<_> = names.iter().copied().collect();
    let unlisted = hashed().filter(|&name| !record.contains_key(name)).collect();
    let absent = record
        .keys()
        .map(String::as_str)
        .filter(|name| !present.contains(name) && !name.ends_with('/'))
        .collect();
    let weak =
        hashed().filter(|&name| record.get(name).is_some_and(|entry| entry.hasher().is_none())).collect();
    let errors: [(Vec<&str>, _, _); 3] = [
        (unlisted, "leaves out", ""),
        (absent, "lists", " that the wheel lacks"),
        (weak, "has no SHA-2 hash for", ""),
    ];
    for (names, verb, rest) in errors.into_iter().filter(|(names, ..)| !names.is_empty()) {
        let finding = RULE.error(format!("`RECORD` {verb} {}{rest}", counted(names.len() as u64, "file")));
        file.fail(finding.note(listed(names, 10)).help(HELP));
    }
}

pub fn check_member(recorded: &Recorded, size: u64, digest: &str, file: &mut FileReport) {
    if recorded.digest != digest || !(recorded.size.is_empty() || recorded.size.parse() == Ok(size)) {
        let Recorded { algorithm, digest: expected, size: expected_size } = recorded;
        file.fail(
            RULE.error("this member is not what the wheel's `RECORD` says")
                .note(format!("expected {algorithm}={expected},{expected_size}"))
                .note(format!("  actual {algorithm}={digest},{size}"))
                .help(HELP),
        );
    }
}
