//! Sections by name, unpacked if need be.

use std::io::Read;

use object::{LittleEndian as Le, elf, read::elf::SectionHeader};

use super::Elf;
use crate::input::ReadError;

impl<'a> Elf<'a> {
    pub fn has_section(&self, name: &str) -> bool {
        self.sections.section_by_name(Le, name.as_bytes()).is_some()
    }

    pub fn has_section_starting(&self, prefix: &str) -> bool {
        let mut names =
            self.sections.iter().filter_map(|section| self.sections.section_name(Le, section).ok());
        names.any(|name| name.starts_with(prefix.as_bytes()))
    }

    /// Hands `each` the content of a section of strings, in pieces that end between two strings. A compressed
    /// section is never held whole.
    pub fn read_strings(&self, name: &str, most: u64, mut each: impl FnMut(&[u8])) -> Result<(), ReadError> {
        const PIECE: u64 = 1 << 20;
        let Some((_, section)) = self.sections.section_by_name(Le, name.as_bytes()) else { return Ok(()) };
        let data = section.data(Le, self.bytes)?;
        let (packed, size): (Box<dyn Read>, u64) = match section.compression(Le, self.bytes)? {
            Some((header, ..)) => {
                let packed = data.get(size_of_val(header)..).unwrap_or_default();
                match header.ch_type.get(Le) {
                    elf::ELFCOMPRESS_ZLIB => {
                        (Box::new(flate2::bufread::ZlibDecoder::new(packed)), header.ch_size.get(Le))
                    }
                    elf::ELFCOMPRESS_ZSTD => {
                        (Box::new(zstd::Decoder::with_buffer(packed)?), header.ch_size.get(Le))
                    }
                    other => {
                        return Err(ReadError::Unsupported(format!("`{name}`, packed with method {other}")));
                    }
                }
            }
            None => match data.strip_prefix(b"ZLIB").and_then(|rest| rest.split_first_chunk()) {
                Some((size, packed)) if name.starts_with(".zdebug") => {
                    (Box::new(flate2::bufread::ZlibDecoder::new(packed)), u64::from_be_bytes(*size))
                }
                _ => {
                    each(data);
                    return Ok(());
                }
            },
        };
        if size > most {
            return Err(ReadError::TooLarge(most));
        }
        let (mut plain, mut piece) = (packed.take(size), Vec::new());
        while plain.by_ref().take(PIECE).read_to_end(&mut piece)? > 0 {
            let whole_strings = memchr::memrchr(0, &piece).map_or(piece.len(), |last| last + 1);
            each(&piece[..whole_strings]);
            piece.drain(..whole_strings);
        }
        Ok(())
    }
}
