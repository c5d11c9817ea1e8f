//! Findings that the user has judged, each with a reason.

const MARK: &str = "loongsmith: allow(";

/// The reason in a comment on this line, or alone on the line above. A file as a whole takes one on any line.
pub fn by_comment(lines: &[&str], line: u32, rule: &str) -> Option<String> {
    let reason = |text: &&str| {
        let (rules, reason) = text.split_once(MARK)?.1.split_once(')')?;
        let reason = reason.split("*/").next()?.trim().trim_start_matches([':', '-']).trim();
        let named = rules.split(',').any(|name| name.trim().eq_ignore_ascii_case(rule));
        (named && !reason.is_empty()).then(|| reason.to_owned())
    };
    let alone = |text: &&&str| {
        text.split_once(MARK).is_some_and(|(before, after)| match before.trim() {
            "/*" => after.split_once("*/").is_none_or(|(_, code)| code.trim().is_empty()),
            start => ["//", "#", "dnl", ";"].contains(&start),
        })
    };
    match line as usize {
        0 => lines.iter().find_map(reason),
        line => lines
            .get(line - 1)
            .and_then(reason)
            .or_else(|| lines.get(line.checked_sub(2)?).filter(alone).and_then(reason)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_needs_the_rule_and_a_reason_and_covers_the_next_line_only_if_it_is_alone() {
        let lines = [
            "// loongsmith: allow(a, b): why",
            "f(); /* loongsmith: allow(c) mine */",
            "# loongsmith: allow(d)",
        ];
        let found = [(2, "b"), (2, "c"), (2, "e"), (3, "c"), (3, "d")]
            .map(|(line, rule)| by_comment(&lines, line, rule));
        assert_eq!(found, [Some("why".into()), Some("mine".into()), None, None, None]);
    }
}
