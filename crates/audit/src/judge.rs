//! What a file's instructions come to.

use crate::{
    file_report::FileReport,
    input::error::ReadError,
    models,
    rules::{self, recorded_flags::Flags, uses::Uses},
    subject::{Judged, Subject},
};

pub fn judge(subject: &Subject) -> Result<Judged, ReadError> {
    let mut report = FileReport::new(subject.place.path.clone());
    let uses = Uses::judge(subject)?;
    let flags = Flags::read(subject, &uses)?;
    let best =
        rules::not_compiled::check(subject, &mut report).max(rules::packed_code::check(subject, &mut report));
    (report.models, report.needs.features) = models::of_file(subject, &uses, &flags, best)?;
    rules::uses::check_instructions(subject, &uses, &mut report)?;
    rules::recorded_flags::check(subject, &flags, &mut report);
    Ok(Judged {
        report,
        allowances_matched: uses.allowances_matched,
        has_recorded_flags: flags.are_recorded(),
    })
}
