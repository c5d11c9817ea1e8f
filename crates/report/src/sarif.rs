//! SARIF 2.1.0, which code-scanning services read.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{finding::Finding, rule::Rule};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// A log of one run. `complete` is false when the command could not do its whole job, so that a reader does not
/// take a short list of results for a clean bill. `properties` is an object with whatever else the run has to say.
///
/// Paths under `root` are written relative to it, since a service links only those to the files of a checkout.
pub fn sarif<'a>(
    rules: &[Rule],
    findings: impl IntoIterator<Item = &'a Finding>,
    complete: bool,
    properties: Value,
    root: &Path,
) -> String {
    let results: Vec<_> = findings.into_iter().map(|finding| result(finding, rules, root)).collect();
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "loongsmith",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.iter().map(descriptor).collect::<Vec<_>>(),
            }},
            "invocations": [{"executionSuccessful": complete}],
            "results": results,
            "properties": properties,
        }],
    });
    format!("{log:#}\n")
}

fn descriptor(rule: &Rule) -> Value {
    json!({
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "help": {"text": rule.docs.trim(), "markdown": rule.docs.trim()},
    })
}

fn result(finding: &Finding, rules: &[Rule], root: &Path) -> Value {
    let mut lines = vec![finding.message.clone()];
    lines.extend(finding.notes.iter().cloned());
    if !finding.help.is_empty() {
        lines.push(format!("help: {}", finding.help));
    }
    let mut result = json!({
        "ruleId": finding.rule,
        "level": finding.severity.name(),
        "message": {"text": literal(&lines.join("\n"))},
    });
    if let Some(index) = rules.iter().position(|rule| finding.is(rule)) {
        result["ruleIndex"] = json!(index);
    }
    if !finding.path.is_empty() {
        result["locations"] = json!([location(finding, root)]);
    }
    if let Some(source) = finding.code.as_ref().and_then(|code| code.source.as_ref()) {
        result["relatedLocations"] =
            json!([{"physicalLocation": physical(&source.file, Some(source.line), root)}]);
    }
    result
}

fn location(finding: &Finding, root: &Path) -> Value {
    let mut location = json!({"physicalLocation": physical(&finding.path, finding.line, root)});
    if let Some(code) = &finding.code {
        location["physicalLocation"]["address"] = json!({"absoluteAddress": code.address});
        location["logicalLocations"] = json!([{"name": code.function, "kind": "function"}]);
    }
    location
}

fn physical(path: &str, line: Option<u32>, root: &Path) -> Value {
    let mut physical = json!({"artifactLocation": {"uri": uri(path, root)}});
    if let Some(line) = line.filter(|&line| line > 0) {
        physical["region"] = json!({"startLine": line});
    }
    physical
}

/// In a message, brackets would make a link and braces a placeholder.
fn literal(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}").replace("](", "\\](")
}

fn uri(path: &str, root: &Path) -> String {
    const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~')
        .remove(b'!')
        .remove(b'+');
    let path = Path::new(path).strip_prefix(root).ok().and_then(Path::to_str).unwrap_or(path);
    match path {
        "" => ".".to_owned(),
        _ if path.starts_with('/') => format!("file://{}", utf8_percent_encode(path, ENCODED)),
        _ => utf8_percent_encode(path, ENCODED).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_points_to_its_rule_and_to_an_encoded_path() {
        let rules = [Rule { id: "a", summary: "A.", docs: "" }, Rule { id: "b", summary: "B.", docs: "" }];
        let finding = rules[1].warning("{0}").at("/ci/a b/龙:#.c").on_line(3);
        let log: Value =
            serde_json::from_str(&sarif(&rules, [&finding], true, json!({}), "/ci".as_ref())).unwrap();
        let result = &log["runs"][0]["results"][0];
        assert_eq!(result["ruleIndex"], 1);
        assert_eq!(result["level"], "warning");
        assert_eq!(result["message"]["text"], "{{0}}");
        assert_eq!(
            result["locations"][0]["physicalLocation"],
            json!({"artifactLocation": {"uri": "a%20b/%E9%BE%99%3A%23.c"}, "region": {"startLine": 3}})
        );
        assert_eq!(
            ["/ci2/a.c", "a.c", "/ci"].map(|path| uri(path, "/ci".as_ref())),
            ["file:///ci2/a.c", "a.c", "."]
        );
    }
}
