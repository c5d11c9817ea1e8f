//! One step of a backtrace: a caller's registers, from a function's unwind table.

use gimli::{
    BaseAddresses, CfaRule, DebugFrame, EhFrame, EhFrameHdr, EndianSlice, FrameDescriptionEntry,
    LittleEndian, Register, RegisterRule, UnwindContext, UnwindSection,
};
use object::{LittleEndian as Le, elf, read::elf::ProgramHeader};

use crate::{image::Image, names::debug_section, unwind};

const SP: usize = 3;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Why a function's caller is not known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UnwindError {
    NoTable,
    /// The table is damaged, or has a DWARF expression.
    Unsupported,
    /// A register is saved in memory that cannot be read.
    NoMemory,
}

pub fn caller(
    image: &Image,
    address: u64,
    registers: &[u64; 32],
    read: &dyn Fn(u64) -> Option<u64>,
) -> Result<[u64; 32], UnwindError> {
    if let Some((start, bytes)) = unwind::find(image) {
        let mut section = EhFrame::new(bytes, LittleEndian);
        section.set_address_size(8);
        let bases = BaseAddresses::default().set_eh_frame(start);
        let entry = look_up_in_index(image, &section, &bases, address)
            .unwrap_or_else(|| section.fde_for_address(&bases, address, EhFrame::cie_from_offset));
        if let Ok(entry) = entry {
            return apply(&section, &bases, &entry, address, registers, read);
        }
    }
    let bytes = debug_section(&image.elf, ".debug_frame").ok_or(UnwindError::NoTable)?;
    let (mut section, bases) = (DebugFrame::new(&bytes, LittleEndian), BaseAddresses::default());
    section.set_address_size(8);
    let entry = section.fde_for_address(&bases, address, DebugFrame::cie_from_offset);
    apply(&section, &bases, &entry.map_err(|_| UnwindError::NoTable)?, address, registers, read)
}

/// `None` if the file has no index, as a static program may not.
fn look_up_in_index<'a>(
    image: &Image<'a>,
    section: &EhFrame<Bytes<'a>>,
    bases: &BaseAddresses,
    address: u64,
) -> Option<gimli::Result<FrameDescriptionEntry<Bytes<'a>>>> {
    let start = image.elf.segment(elf::PT_GNU_EH_FRAME)?.p_vaddr(Le);
    let bases = bases.clone().set_eh_frame_hdr(start);
    let header = EhFrameHdr::new(image.elf.file.at_address(start)?, LittleEndian).parse(&bases, 8).ok()?;
    Some(header.table()?.fde_for_address(section, &bases, address, EhFrame::cie_from_offset))
}

fn apply<'a>(
    section: &impl UnwindSection<Bytes<'a>>,
    bases: &BaseAddresses,
    entry: &FrameDescriptionEntry<Bytes<'a>>,
    address: u64,
    registers: &[u64; 32],
    read: &dyn Fn(u64) -> Option<u64>,
) -> Result<[u64; 32], UnwindError> {
    let mut context = UnwindContext::new();
    let row = entry
        .unwind_info_for_address(section, bases, &mut context, address)
        .map_err(|_| UnwindError::Unsupported)?;
    let value = |register: Register| registers.get(usize::from(register.0)).ok_or(UnwindError::Unsupported);
    let CfaRule::RegisterAndOffset { register, offset } = *row.cfa() else {
        return Err(UnwindError::Unsupported);
    };
    let frame = value(register)?.wrapping_add_signed(offset);
    let mut restored = *registers;
    restored[SP] = frame;
    for (number, slot) in (0..).zip(&mut restored) {
        *slot = match row.register(Register(number)) {
            RegisterRule::Undefined | RegisterRule::SameValue => *slot,
            RegisterRule::Offset(offset) => {
                read(frame.wrapping_add_signed(offset)).ok_or(UnwindError::NoMemory)?
            }
            RegisterRule::Register(other) => *value(other)?,
            _ => return Err(UnwindError::Unsupported),
        };
    }
    Ok(restored)
}
