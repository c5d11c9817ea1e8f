//! Scripts that carry an archive or a program after their text, as makeself and conda installers do.

use super::{
    Place, ReadError,
    bytes::Bytes,
    format::{self, Format},
    walker::Walker,
};
use crate::rules;

/// Every format here has a NUL this near its start, unless a stored name is longer still.
const MAX_BEFORE_NUL: usize = 1024;

impl Walker<'_, '_> {
    pub(super) fn script(self, bytes: &Bytes, place: &Place) -> Result<(), ReadError> {
        let Some(nul) = memchr::memchr(0, bytes) else { return self.other(Format::Unknown, bytes, place) };
        match (payload(bytes, nul), format::ends_as_zip(bytes)) {
            // A zip's offsets may count from the start of the script.
            (None | Some((Format::Zip, _)), true) => self.zip(bytes, place),
            (Some((_, payload)), _) => self.bytes(payload, &place.opened()?.member(0, "(payload)")?),
            (None, false) => {
                self.shared.report(place, |file| rules::packed_code::report_script(file, bytes.len() - nul));
                self.other(Format::Unknown, bytes, place)
            }
        }
    }
}

/// What starts on one of the lines just before the first NUL, if its format is known.
fn payload(bytes: &Bytes, nul: usize) -> Option<(Format, Bytes)> {
    let from = nul.saturating_sub(MAX_BEFORE_NUL);
    memchr::memchr_iter(b'\n', &bytes[from..nul]).find_map(|at| {
        let start = from + at + 1;
        let rest = bytes.part(start as u64, (bytes.len() - start) as u64)?;
        let format = Format::of(&rest, "");
        (!matches!(format, Format::Unknown | Format::Inert | Format::ZipPrefix)).then_some((format, rest))
    })
}
