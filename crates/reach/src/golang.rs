//! The function table that every Go program keeps, stripped or not.

use std::ops::Range;

use crate::{binary::Name, image::Image};

/// The headers of Go 1.18 and of 1.20 onwards, for 4-byte instructions and 8-byte pointers.
const MAGICS: [[u8; 8]; 2] = [[0xf0, 0xff, 0xff, 0xff, 0, 0, 4, 8], [0xf1, 0xff, 0xff, 0xff, 0, 0, 4, 8]];

const ASSEMBLY: u8 = 4;

pub struct GoFunction<'a> {
    pub range: Range<u64>,
    pub name: Name<'a>,
    pub is_assembly: bool,
}

/// The functions of a Go program; nothing for any other file.
pub fn functions<'a>(image: &Image<'a>) -> Vec<GoFunction<'a>> {
    if let Some(part) = image.parts.iter().find(|part| part.name.ends_with(b".gopclntab")) {
        return read(image, part.range.start).unwrap_or_default();
    }
    if !image.parts.is_empty() && !image.parts.iter().any(|part| part.name.starts_with(b".go.")) {
        return Vec::new();
    }
    let mut headers = image.regions().iter().flat_map(|region| {
        let start = region.range.start.next_multiple_of(8);
        let words = (start..).step_by(8).zip(image.bytes_from(start).as_chunks::<8>().0);
        words.filter(|(_, word)| MAGICS.contains(word)).map(|(address, _)| address)
    });
    headers.by_ref().take(4).find_map(|header| read(image, header)).unwrap_or_default()
}

fn read<'a>(image: &Image<'a>, header: u64) -> Option<Vec<GoFunction<'a>>> {
    let table = image.file_bytes_from(header);
    let field = |index: usize| Some(u64::from_le_bytes(*table.get(8 * index..)?.first_chunk()?) as usize);
    if !MAGICS.contains(table.first_chunk()?) {
        return None;
    }
    let (count, names, entries) = (field(1)?, table.get(field(4)?..)?, table.get(field(8)?..)?);
    let number = |offset: usize| Some(u32::from_le_bytes(*entries.get(offset..)?.first_chunk()?));
    let text = text_start(image, header, field(4)? as u64)?;
    (0..count)
        .map(|index| {
            let range = text + u64::from(number(8 * index)?)..text + u64::from(number(8 * index + 8)?);
            let record = number(8 * index + 4)? as usize;
            // Go 1.20 put the function's first line before the flags.
            let flags = entries.get(record + if table[0] == 0xf0 { 37 } else { 41 })?;
            Some(GoFunction {
                range,
                name: Name::at(names, number(record + 4)?),
                is_assembly: flags & ASSEMBLY != 0,
            })
        })
        .collect()
}

/// The address that the table's offsets count from. Newer releases leave it out of the header, so it is taken
/// from the runtime's record of the module, which starts with pointers to the header and to the names.
fn text_start(image: &Image, header: u64, names: u64) -> Option<u64> {
    const TEXT_FIELD: u64 = 22 * 8;
    let pointer = |at: u64| image.slot_at(at).map(|slot| slot.target).or_else(|| image.number_at(at, 8));
    let is_module =
        |&at: &u64| pointer(at) == Some(header) && pointer(at.wrapping_add(8)) == header.checked_add(names);
    let by_name = image.parts.iter().filter(|part| part.name == b".go.module").map(|part| part.range.start);
    let by_pointer = image.slots.iter().filter(|slot| slot.target == header).map(|slot| slot.address);
    let module = by_name.chain(by_pointer).find(is_module)?;
    pointer(module.checked_add(TEXT_FIELD)?).filter(|&text| image.elf.span_at(text).is_some())
}
