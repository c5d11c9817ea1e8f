//! Applies the rules about the inputs as a whole, and puts the report together.

use std::path::PathBuf;

use loongsmith_report::{Severity, Verdict};
use loongsmith_target::Features;

use crate::{
    collect::Found,
    dispatch, distributions,
    gap::Gap,
    libraries, models,
    options::Options,
    platforms,
    report::Report,
    rules::{self, CHECKS, Check},
    subject::Examined,
};

pub fn summarise(paths: &[PathBuf], found: Found, options: &Options) -> Report {
    let Found { mut files, mut excluded, outward_links } = found;
    let other_platforms = platforms::set_aside(&mut files);
    let mut findings = rules::nothing_to_audit::check(paths, &files, options);
    let inputs = files.len();
    let unchecked_libraries = libraries::follow(&mut files, &mut excluded, options);
    let kernel_callers = dispatch::link(&mut files, options);
    for examined in &mut files {
        if let Some(judged) = examined.judged.take() {
            judged.merge_into(examined);
        }
        examined.file.starts_on = distributions::starting(examined);
    }
    findings.extend(rules::required::check(&mut files[..inputs], options));
    findings.extend(rules::code_model::summarise(&files[..inputs], options));
    let left_to_program = if options.cpu_only { None } else { rules::symbol::check(&mut files) };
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
    if !other_platforms.is_empty() {
        not_checked.push(Gap::OtherPlatforms(other_platforms));
    }
    not_checked.extend(left_to_program.into_iter().chain(kernel_callers));
    not_checked.extend(
        paths_of(&files, |it| it.symbols.imports("dlopen") || it.symbols.imports("dlmopen")).map(Gap::Loaded),
    );
    not_checked
        .extend(paths_of(&files, |it| it.generates_code && !it.place.is_dependency).map(Gap::Generated));
    not_checked.extend(rules::gpu_image::not_checked(&files));
    not_checked.extend(inferred_bounds(&files));
    not_checked.extend(unseen_features(&files, options));

    files.retain(|examined| examined.package.is_none() || !examined.file.findings.is_empty());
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
        baseline: None,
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

fn paths_of(files: &[Examined], wanted: impl Fn(&Examined) -> bool) -> Option<Vec<String>> {
    let paths: Vec<_> =
        files.iter().filter(|it| wanted(it)).map(|examined| examined.file.path.clone()).collect();
    (!paths.is_empty()).then_some(paths)
}

/// Without symbols the proof infers where variables end.
fn inferred_bounds(files: &[Examined]) -> Option<Gap> {
    let is_guarded =
        |it: &Examined| it.file.findings.iter().any(|finding| finding.is(&rules::isa_guarded::RULE));
    paths_of(files, |it| it.is_stripped && is_guarded(it)).map(Gap::InferredBounds)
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
