use std::{collections::HashSet, path::PathBuf};

use loongsmith_report::{Finding, Rule, Severity};

use crate::{file_report::FileReport, input::disk::displayed, options::Options, subject::Examined};

pub const RULE: Rule = Rule {
    id: "nothing-to-audit",
    summary: "An input with no ELF file in it.",
    docs: "
**Exit status 2** when no input has one, so that a wrong path cannot pass. **A warning** when another input has. A file of
separate debug data holds no code: it gets a note, and does not count as an ELF file.
",
};

pub fn report_debug_file(file: &mut FileReport) {
    file.remark(RULE.note("this file holds debug data and no code"));
}

pub fn check(paths: &[PathBuf], files: &[Examined], options: &Options) -> Vec<Finding> {
    let is_unreadable =
        |file: &FileReport| file.findings.iter().any(|finding| finding.is(&crate::rules::unreadable::RULE));
    let counted =
        files.iter().filter(|examined| examined.file.architecture.is_some() || is_unreadable(&examined.file));
    let inputs: HashSet<_> = counted.map(|examined| examined.place.order[0] as usize).collect();
    let severity = if inputs.is_empty() { Severity::Error } else { Severity::Warning };
    let empty = paths.iter().enumerate().filter(|(index, _)| !inputs.contains(index));
    empty
        .map(|(_, path)| {
            Finding::new(RULE.id, severity, "no ELF file in this input").at(displayed(path, options)).help(
                "give a program, a library or an object, or a directory, archive or package that holds some",
            )
        })
        .collect()
}
