use loongsmith_isa::{Feature, Features};
use loongsmith_report::{Finding, Rule, Severity};

use super::uses::title;
use crate::{FileReport, Options, examine::Examined};

pub const RULE: Rule = Rule {
    id: "required-feature",
    summary: "A feature named by `--require` that none of the inputs uses.",
    docs: "
**Fails.** A build for `la464-lasx` with no LASX in it has lost its flags somewhere. One instruction in any input is enough;
needed libraries do not count, nor do the string functions of a statically linked glibc, where symbols name them.

**A warning** when every use is behind a CPU check, as in a stripped static program whose only LASX is glibc's.
",
};

/// With one ELF file the findings are that file's; otherwise they are returned, as being about the whole.
pub fn check(files: &mut [Examined], options: &Options) -> Vec<Finding> {
    let mut code: Vec<_> = files.iter_mut().filter(|examined| examined.file.is_loongarch64()).collect();
    if code.is_empty() {
        return Vec::new();
    }
    let used = code.iter().fold(Features::NONE, |all, examined| all.with(examined.own_features));
    let findings: Vec<_> = options
        .require
        .iter()
        .filter_map(|feature| judge(feature, used, code.iter().map(|e| &e.file)))
        .collect();
    let [only] = &mut code[..] else { return findings };
    for finding in findings {
        match finding.severity {
            Severity::Error => only.file.fail(finding),
            _ => only.file.remark(finding),
        }
    }
    Vec::new()
}

fn judge<'a>(
    feature: Feature,
    used: Features,
    files: impl Iterator<Item = &'a FileReport> + Clone,
) -> Option<Finding> {
    let name = title(feature);
    let help = "see that the flags reach the compiler, and that it optimises enough to use them";
    if !Features::ENCODED.has(feature) {
        let message = format!("{name} is required, but it has no instructions by which to tell");
        Some(RULE.error(message).help("require only features that have instructions"))
    } else if !used.has(feature) {
        let in_glibc = files.clone().any(|file| file.used().has(feature));
        let finding =
            RULE.error(format!("{name} is required, but no input has a {name} instruction of its own"));
        Some(
            finding
                .notes(in_glibc.then(|| "those that were counted are the C library's".to_owned()))
                .help(help),
        )
    } else if files.into_iter().all(|file| !file.needs.features.has(feature)) {
        let finding = RULE.warning(format!("{name} is required, and is used only behind CPU checks"));
        Some(
            finding
                .note("that is right for run-time dispatch, but a static C library brings such code too")
                .help(help),
        )
    } else {
        None
    }
}

/// The required features that the file uses outside a static glibc.
pub fn own_features(subject: &super::Subject) -> Result<Features, crate::input::ReadError> {
    let used = subject.code.counts().features().common(subject.options.require);
    if used.is_empty() || subject.elf.kind != crate::Kind::Executable || subject.elf.interpreter.is_some() {
        return Ok(used);
    }
    let is_glibc = |name: &str| {
        let vector_form = name.ends_with("_lsx") || name.ends_with("_lasx");
        vector_form
            && ["__mem", "__rawmem", "__str", "__stp", "_dl_"].iter().any(|start| name.starts_with(start))
    };
    let own = subject
        .code
        .uses(used)?
        .into_iter()
        .filter(|used| !used.place.function.as_deref().is_some_and(is_glibc));
    Ok(own.map(|used| used.feature).collect())
}
