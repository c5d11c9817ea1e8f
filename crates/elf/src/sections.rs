//! The content of sections, which may be compressed.

use std::io::Read;

use flate2::bufread::ZlibDecoder;
use object::{LittleEndian as Le, SectionIndex, elf, read::elf::SectionHeader};

use crate::{error::Error, file::Elf};

pub enum SectionContent<'a> {
    Plain(&'a [u8]),
    /// `size` is what the file declares, so it is not to be trusted.
    Compressed {
        reader: Box<dyn Read + 'a>,
        size: u64,
    },
}

impl<'a> Elf<'a> {
    pub fn has_section_starting(&self, prefix: &str) -> bool {
        let mut names =
            self.sections.iter().filter_map(|section| self.sections.section_name(Le, section).ok());
        names.any(|name| name.starts_with(prefix.as_bytes()))
    }

    pub fn section_content(&self, name: &str) -> Result<Option<(SectionIndex, SectionContent<'a>)>, Error> {
        let Some((index, section)) = self.sections.section_by_name(Le, name.as_bytes()) else {
            return Ok(None);
        };
        let data = section.data(Le, self.bytes)?;
        let content = if let Some((header, ..)) = section.compression(Le, self.bytes)? {
            let packed = data.get(size_of_val(header)..).unwrap_or_default();
            let reader: Box<dyn Read> = match header.ch_type.get(Le) {
                elf::ELFCOMPRESS_ZLIB => Box::new(ZlibDecoder::new(packed)),
                elf::ELFCOMPRESS_ZSTD => {
                    Box::new(zstd::Decoder::with_buffer(packed).map_err(Error::damaged)?)
                }
                other => return Err(Error::Unsupported(format!("`{name}`, packed with method {other}"))),
            };
            SectionContent::Compressed { reader, size: header.ch_size.get(Le) }
        } else if name.starts_with(".zdebug")
            && let Some((size, packed)) = data.strip_prefix(b"ZLIB").and_then(|rest| rest.split_first_chunk())
        {
            SectionContent::Compressed {
                reader: Box::new(ZlibDecoder::new(packed)),
                size: u64::from_be_bytes(*size),
            }
        } else {
            SectionContent::Plain(data)
        };
        Ok(Some((index, content)))
    }
}
