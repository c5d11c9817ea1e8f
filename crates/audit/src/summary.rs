//! Applies the rules about the inputs as a whole, and puts the report together.

use std::path::PathBuf;

use loongsmith_report::{Severity, Verdict};
use loongsmith_target::Features;

use crate::{
    collect::Found,
    gap::Gap,
    libraries, models,
    options::Options,
    report::Report,
    rules::{self, CHECKS, Check},
    subject::Examined,
};

pub fn summarise(paths: &[PathBuf], found: Found, options: &Options) -> Report {
    let Found { mut files, mut excluded, outward_links } = found;
    let mut findings = rules::nothing_to_audit::check(paths, &files, options);
    findings.extend(rules::required::check(&mut files, options));
    findings.extend(rules::code_model::summarise(&files, options));
    let unchecked_libraries = libraries::follow(&mut files, &mut excluded, options);
    for (_, check) in CHECKS {
        match check {
            Check::All(check) => findings.extend(check(&files, options)),
            Check::Together(check) => check(&mut files, options),
            _ => {}
        }
    }

    let mut not_checked = Vec::new();
    if !unchecked_libraries.is_empty() {
        let (names, has_sysroot) = (unchecked_libraries.clone(), options.sysroot.is_some());
        not_checked.push(Gap::NeededLibraries { names, has_sysroot });
    }
    if !excluded.is_empty() {
        not_checked.push(Gap::Excluded(excluded.clone()));
    }
    if !outward_links.is_empty() {
        not_checked.push(Gap::OutwardLinks(outward_links));
    }
    not_checked.extend(rules::gpu_image::not_checked(&files));
    not_checked.extend(inferred_bounds(&files));
    not_checked.extend(unseen_features(&files, options));

    let mut report = Report {
        verdict: Verdict::Fits,
        target: options.target.clone(),
        world: options.world,
        system: options.system,
        models: Default::default(),
        files: files.into_iter().map(|examined| examined.file).collect(),
        findings,
        unchecked_libraries,
        excluded,
        not_checked,
    };
    let complete = report.is_complete();
    let whole_fails = report.findings.iter().any(|finding| finding.severity == Severity::Error);
    let best = match (whole_fails && !report.found_no_elf(), complete) {
        (true, _) => Verdict::Fails,
        (false, false) => Verdict::Unproven,
        (false, true) => Verdict::Fits,
    };
    report.verdict = report.files.iter().map(|file| file.verdict).fold(best, Ord::max);
    report.models = models::of_all(&report.files, complete);
    report
}

/// Without symbols the proof guesses where variables end, and an ordinary C program can make that guess wrong.
fn inferred_bounds(files: &[Examined]) -> Option<Gap> {
    let is_guarded = |examined: &&Examined| {
        examined.file.findings.iter().any(|finding| finding.is(&rules::isa_guarded::RULE))
    };
    let stripped = files.iter().filter(|examined| examined.is_stripped).filter(is_guarded);
    let paths: Vec<_> = stripped.map(|examined| examined.file.path.clone()).collect();
    (!paths.is_empty()).then_some(Gap::InferredBounds(paths))
}

/// Features that the target lacks, and whose use no instruction shows.
fn unseen_features(files: &[Examined], options: &Options) -> Option<Gap> {
    let unseen = Features::ALL.without(Features::ENCODED).without(options.target.features);
    let files: Vec<_> = files.iter().filter(|examined| examined.file.is_loongarch64()).collect();
    if unseen.is_empty() || files.is_empty() {
        return None;
    }
    let recorded = files.iter().filter(|examined| examined.has_recorded_flags).count() as u64;
    Some(Gap::UnseenFeatures { features: unseen, recorded, files: files.len() as u64 })
}
