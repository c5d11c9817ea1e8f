use loongsmith_elf::FileKind;
use loongsmith_report::{Finding, Rule, Severity, Verdict};
use loongsmith_target::{Feature, Features};

use crate::{
    file_report::FileReport,
    input::error::ReadError,
    instruction::title,
    options::Options,
    subject::{Examined, OwnFeatures, Subject},
};

pub const RULE: Rule = Rule {
    id: "required-feature",
    summary: "A feature named by `--require` that none of the inputs uses.",
    docs: "
**Fails.** A build for `la464-lasx` with no LASX in it has lost its flags somewhere. One instruction in any input is enough;
needed libraries do not count, nor do the string functions of a statically linked glibc, where symbols name them.

**Unproven** when the only uses are in stripped static programs and may be behind a CPU check, as glibc's are.

**A warning** when every use of the build's own is behind a CPU check.
",
};

/// With one ELF file the findings are that file's; otherwise they are returned, as being about the whole.
pub fn check(files: &mut [Examined], options: &Options) -> Vec<Finding> {
    let mut code: Vec<_> = files.iter_mut().filter(|examined| examined.file.is_loongarch64()).collect();
    if code.is_empty() {
        return Vec::new();
    }
    let used = code.iter().fold(Features::NONE, |all, examined| all.with(examined.own_features.certain));
    let mut open = Features::NONE;
    for examined in &mut code {
        for feature in examined.own_features.possible.without(used).iter() {
            open = open.with(feature.into());
            let message =
                format!("{} is required, and all that was found may be the C library's", title(feature));
            let finding =
                RULE.warning(message).note("a static glibc brings such code, and no symbols tell it apart");
            examined.file.doubt(finding.help("audit the program before it is stripped"));
        }
    }
    let findings: Vec<_> = options
        .require
        .without(open)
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
        Some(finding.note("that is right for run-time dispatch").help(help))
    } else {
        None
    }
}

pub fn own_features(subject: &Subject) -> Result<OwnFeatures, ReadError> {
    let used = subject.code.counts().features().common(subject.options.require);
    if used.is_empty() || subject.elf.kind != FileKind::Executable || subject.elf.interpreter.is_some() {
        return Ok(OwnFeatures { certain: used, possible: Features::NONE });
    }
    let is_glibc = |name: &str| {
        let vector_form = name.ends_with("_lsx") || name.ends_with("_lasx");
        vector_form
            && ["__mem", "__rawmem", "__str", "__stp", "_dl_"].iter().any(|start| name.starts_with(start))
    };
    let mut own = OwnFeatures::default();
    for used in subject.code.uses(used)? {
        match used.place.function.as_deref() {
            Some(name) if is_glibc(name) => {}
            Some(_) => own.certain = own.certain.with(used.feature.into()),
            None => own.possible = own.possible.with(used.feature.into()),
        }
    }
    let open = own.possible.without(own.certain);
    if !open.is_empty() {
        // glibc checks the CPU first, so what runs with no check is the build's own.
        let judged = subject.code.judge(Features::ALL.without(Features::ENCODED))?;
        let unchecked = judged.iter().filter(|judged| judged.reachability.verdict() == Verdict::Fails);
        own.certain = own.certain.with(open.common(unchecked.map(|judged| judged.used.feature).collect()));
    }
    Ok(own)
}
