//! What a file's instructions come to, and the wording that their findings share.

use loongsmith_reach::Use;
use loongsmith_report::{CodePlace, Finding, SourceLine, counted, grouped};
use loongsmith_target::Feature;

use crate::{
    file_report::FileReport,
    input::error::ReadError,
    models,
    rules::{self, recorded_flags::Flags, uses::Uses},
    subject::{Examined, Subject},
};

/// The part of a file's report that other files can change.
pub struct Judged {
    pub report: FileReport,
    /// Indices into the allowances.
    pub allowances_matched: Vec<usize>,
    pub has_recorded_flags: bool,
}

impl Judged {
    pub fn of(subject: &Subject) -> Result<Self, ReadError> {
        let mut report = FileReport::new(subject.place.path.clone());
        let uses = Uses::judge(subject)?;
        let flags = Flags::read(subject, &uses)?;
        let best = rules::not_compiled::check(subject, &mut report)
            .max(rules::packed_code::check(subject, &mut report));
        (report.models, report.needs.features) = models::of_file(subject, &uses, &flags, best)?;
        rules::uses::check_instructions(subject, &uses, &mut report)?;
        rules::recorded_flags::check(subject, &flags, &mut report);
        Ok(Self {
            report,
            allowances_matched: uses.allowances_matched,
            has_recorded_flags: flags.are_recorded(),
        })
    }

    pub fn merge_into(self, examined: &mut Examined) {
        let (FileReport { verdict, models, needs, functions, findings, .. }, file) =
            (self.report, &mut examined.file);
        (file.models, file.needs.features, file.functions) = (models, needs.features, functions);
        file.verdict = file.verdict.max(verdict);
        file.findings.splice(..0, findings);
        (examined.allowances_matched, examined.has_recorded_flags) =
            (self.allowances_matched, self.has_recorded_flags);
    }
}

/// A feature as prose spells it.
pub fn title(feature: Feature) -> String {
    match feature {
        Feature::Lsx | Feature::Lasx | Feature::Lbt | Feature::Lvz => feature.name().to_ascii_uppercase(),
        _ => feature.name().to_owned(),
    }
}

/// Puts a finding at the first instruction of `used`, and says how many more the `functions` hold.
pub fn placed(finding: Finding, used: &Use, instructions: u64, functions: usize) -> Finding {
    let note = match (instructions.saturating_sub(1), functions) {
        (0, _) => format!("`{}`", used.mnemonic),
        (more, 1) => format!("`{}`, and {} more in this function", used.mnemonic, grouped(more)),
        (more, _) => format!(
            "`{}`, and {} more in {}",
            used.mnemonic,
            grouped(more),
            counted(functions as u64, "function")
        ),
    };
    finding.note(note).in_code(CodePlace {
        function: used.place.function_label(),
        offset: used.place.offset,
        address: used.place.address,
        mnemonic: used.mnemonic.to_owned(),
        source: used
            .source
            .as_ref()
            .map(|source| SourceLine { file: source.path.clone(), line: source.line }),
    })
}
