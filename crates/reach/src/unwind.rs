//! The unwind tables: where functions start and end, and where exceptions land.

use std::ops::Range;

use gimli::{
    BaseAddresses, CieOrFde, EhFrame, EhFrameHdr, EndianSlice, LittleEndian, Pointer, Reader, UnwindSection,
};
use loongsmith_elf::{ADDRESS_SPACE, Error};
use object::{LittleEndian as Le, elf, read::elf::ProgramHeader};
use rustc_hash::FxHashMap;

use crate::image::Image;

/// An exception from an instruction in `range` continues at `pad`.
#[derive(Debug, Clone)]
pub struct Landing {
    pub range: Range<u64>,
    pub pad: u64,
}

#[derive(Default)]
pub struct Unwind {
    pub functions: Vec<Range<u64>>,
    /// Sorted by start.
    pub landings: Vec<Landing>,
    /// The routines that the unwinder calls, or the pointers to them.
    pub personalities: Vec<u64>,
}

impl Unwind {
    pub fn read(image: &Image) -> Result<Self, Error> {
        let mut unwind = Self::default();
        if let Some((address, bytes)) = find(image) {
            unwind
                .read_entries(image, address, bytes)
                .map_err(|_| Error::damaged("its unwind tables cannot be read"))?;
        }
        unwind.landings.sort_unstable_by_key(|landing| landing.range.start);
        Ok(unwind)
    }

    fn read_entries(&mut self, image: &Image, address: u64, bytes: &[u8]) -> gimli::Result<()> {
        let mut section = EhFrame::new(bytes, LittleEndian);
        section.set_address_size(8);
        let bases = BaseAddresses::default().set_eh_frame(address);
        let mut commons = FxHashMap::default();
        let mut entries = section.entries(&bases);
        // A call site takes four bytes, so more of them than this means that tables are read over and over.
        let mut room = image.elf.bytes.len() / 4;
        while let Some(entry) = entries.next()? {
            match entry {
                CieOrFde::Cie(common) => {
                    self.personalities.extend(common.personality().map(Pointer::pointer));
                    commons.insert(common.offset(), common);
                }
                CieOrFde::Fde(partial) => {
                    let missing = gimli::Error::NotCiePointer;
                    let function =
                        partial.parse(|_, _, offset| commons.get(&offset.0).cloned().ok_or(missing))?;
                    let start = function.initial_address();
                    if image.elf.span_at(start).is_none() || function.len() == 0 {
                        continue;
                    }
                    self.functions.push(start..start + function.len().min(ADDRESS_SPACE));
                    // A relative pointer of zero means none, and comes out as its own address.
                    let own = |table: &u64| {
                        *table == 0
                            || (address..address + bytes.len() as u64).contains(table) && {
                                image.bytes_from(*table).starts_with(&[0; 4])
                            }
                    };
                    if let Some(table) = function.lsda().map(Pointer::pointer).filter(|table| !own(table)) {
                        self.read_call_sites(start, image.bytes_from(table), &mut room)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn read_call_sites(&mut self, function: u64, table: &[u8], room: &mut usize) -> gimli::Result<()> {
        const OMITTED: u8 = 0xff;
        let unreadable = gimli::Error::UnsupportedPointerEncoding;
        let mut table = EndianSlice::new(table, LittleEndian);
        if table.read_u8()? != OMITTED {
            return Err(unreadable);
        }
        if table.read_u8()? != OMITTED {
            table.read_uleb128()?;
        }
        let (encoding, size) = (gimli::DwEhPe(table.read_u8()?), table.read_uleb128()?);
        let mut sites = table.split(size as usize)?;
        while !sites.is_empty() {
            *room = room.checked_sub(1).ok_or(unreadable)?;
            let mut number = || match encoding {
                gimli::DW_EH_PE_uleb128 => sites.read_uleb128().map(|number| number.min(ADDRESS_SPACE)),
                gimli::DW_EH_PE_udata4 | gimli::DW_EH_PE_sdata4 => sites.read_u32().map(u64::from),
                _ => Err(unreadable),
            };
            let (start, len, pad) = (function + number()?, number()?, number()?);
            sites.read_uleb128()?;
            if pad != 0 {
                self.landings.push(Landing { range: start..start + len, pad: function + pad });
            }
        }
        Ok(())
    }
}

pub fn find<'i>(image: &'i Image) -> Option<(u64, &'i [u8])> {
    if let Some(part) = image.parts.iter().find(|part| part.name == b".eh_frame") {
        let bytes = image.bytes_from(part.range.start);
        return Some((
            part.range.start,
            &bytes[..bytes.len().min((part.range.end - part.range.start) as usize)],
        ));
    }
    let header = image.elf.segment(elf::PT_GNU_EH_FRAME)?.p_vaddr(Le);
    let bases = BaseAddresses::default().set_eh_frame_hdr(header);
    let parsed = EhFrameHdr::new(image.bytes_from(header), LittleEndian).parse(&bases, 8).ok()?;
    let start = parsed.eh_frame_ptr().direct().ok()?;
    // The tables need not end in a marker, but the header lists every entry.
    let mut last = start;
    let table = parsed.table()?;
    let mut entries = table.iter(&bases);
    while let Some((_, entry)) = entries.next().ok()? {
        last = last.max(entry.pointer());
    }
    let len = u32::from_le_bytes(*image.bytes_from(last).first_chunk()?);
    Some((start, image.bytes_from(start).get(..(last - start) as usize + 4 + len as usize)?))
}
