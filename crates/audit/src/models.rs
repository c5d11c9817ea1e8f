//! Which Loongson models can run a file's code.

use std::collections::BTreeMap;

use loongsmith_report::Verdict;
use loongsmith_target::{Feature, Features, MODELS, Model};

use crate::{
    file_report::{FileReport, Models},
    input::error::ReadError,
    rules::{recorded_flags::Flags, uses::Uses},
    subject::Subject,
};

/// The models, and the features that the file cannot be shown to do without. `best` caps every verdict.
pub fn of_file(
    subject: &Subject,
    uses: &Uses,
    flags: &Flags,
    best: Verdict,
) -> Result<(Models, Features), ReadError> {
    let used = subject.code.counts().features();
    let mut known = BTreeMap::new();
    let mut verdict = |features: Features| -> Result<Verdict, ReadError> {
        let by_code = match known.get(&features.common(Features::ENCODED)) {
            Some(&verdict) => verdict,
            None => uses.verdict_with(subject, features)?,
        };
        known.insert(features.common(Features::ENCODED), by_code);
        Ok(by_code.max(flags.verdict_with(features)))
    };
    let mut verdicts = Vec::new();
    for model in &MODELS {
        let on_model = match verdict(model.features)? {
            Verdict::Fails => verdict(model.features.with(model.uncertain))?.max(Verdict::Unproven),
            other => other,
        };
        verdicts.push((model, on_model.max(best)));
    }
    let mut needed = Features::NONE;
    for feature in used.with(Features::ALL.without(Features::ENCODED)).iter() {
        // No CPU has LASX without LSX, so a check for the one covers the other.
        let lacking = if feature == Feature::Lsx { &[Feature::Lsx, Feature::Lasx][..] } else { &[feature] };
        if verdict(Features::ALL.without(Features::of(lacking)))? != Verdict::Fits {
            needed = needed.with(feature.into());
        }
    }
    Ok((Models::from_verdicts(verdicts), needed))
}

/// The models that run all of `files`. If something could not be read, none is certain.
pub fn of_all(files: &[FileReport], complete: bool) -> Models {
    let best = if complete { Verdict::Fits } else { Verdict::Unproven };
    let worst = |model: &Model| {
        files
            .iter()
            .filter(|file| file.has_code())
            .map(|file| file.models.verdict(model.name))
            .fold(best, Ord::max)
    };
    Models::from_verdicts(MODELS.iter().map(|model| (model, worst(model))))
}
