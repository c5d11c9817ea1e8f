//! The encodings FLAT and MUBUF: each lane's loads, stores and atomics, in global memory, LDS or scratch.

use std::{
    fmt,
    sync::atomic::{Ordering, fence},
};

use super::{
    access::{Access, Atomic, Width},
    data_type::Type,
    encoding::{Words, bit, bits, flag},
    operand::{Operand, Registers},
};
use crate::card::{
    Result,
    wave::{FLAT_SCRATCH, LANES, LDS_APERTURE, Location, SCRATCH_APERTURE, Wave, WaveContext, lanes},
};

const LOADS: [(&str, Width); 8] = [
    ("ubyte", Width::unsigned(1)),
    ("sbyte", Width { bytes: 1, is_signed: true }),
    ("ushort", Width::unsigned(2)),
    ("sshort", Width { bytes: 2, is_signed: true }),
    ("dword", Width::unsigned(4)),
    ("dwordx2", Width::unsigned(8)),
    ("dwordx3", Width::unsigned(12)),
    ("dwordx4", Width::unsigned(16)),
];
const ATOMICS: [(&str, Atomic); 13] = [
    ("swap", Atomic::Swap),
    ("cmpswap", Atomic::CompareSwap),
    ("add", Atomic::Add),
    ("sub", Atomic::Subtract),
    ("smin", Atomic::SignedMin),
    ("umin", Atomic::Min),
    ("smax", Atomic::SignedMax),
    ("umax", Atomic::Max),
    ("and", Atomic::And),
    ("or", Atomic::Or),
    ("xor", Atomic::Xor),
    ("inc", Atomic::Increment),
    ("dec", Atomic::Decrement),
];

pub enum VectorMemory {
    Invalidate(&'static str),
    Transfer(Transfer),
}

pub struct Transfer {
    name: &'static str,
    action: Action,
    width: Width,
    address: Registers,
    data: Registers,
    result: Option<Registers>,
    buffer: Option<Buffer>,
    glc: bool,
    slc: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Load,
    Store,
    Update(Atomic),
}

#[derive(Clone, Copy)]
struct Buffer {
    resource: Registers,
    scalar_offset: Operand,
    offset: u32,
    has_index: bool,
    has_offset: bool,
}

impl VectorMemory {
    pub fn decode(words: &mut Words) -> Option<Self> {
        let (word, second, is_flat) = (words.first, words.second(), words.first >> 26 == 0x37);
        let (action, (name, width)) = match bits(word, 18, 7) as usize {
            62 if !is_flat => return Some(Self::Invalidate("buffer_wbinvl1")),
            63 if !is_flat => return Some(Self::Invalidate("buffer_wbinvl1_vol")),
            opcode @ 16..=23 => (Action::Load, LOADS[opcode - 16]),
            24 => (Action::Store, ("byte", Width::unsigned(1))),
            26 => (Action::Store, ("short", Width::unsigned(2))),
            opcode @ 28..=31 => (Action::Store, LOADS[opcode - 24]),
            opcode @ 64.. => {
                let (name, atomic) = *ATOMICS.get(opcode % 32)?;
                (Action::Update(atomic), (name, Width::unsigned(if opcode < 96 { 4 } else { 8 })))
            }
            _ => return None,
        };
        // Loads into LDS, and reports of missing pages.
        if bit(second, 23) || if is_flat { bits(word, 0, 16) != 0 } else { bit(word, 16) } {
            return None;
        }
        let buffer = match is_flat {
            true => None,
            false => Some(Buffer {
                resource: Registers::scalar(4 * bits(second, 16, 5), 4)?,
                scalar_offset: Operand::plain(bits(second, 24, 8), Type::B32)?,
                offset: bits(word, 0, 12),
                has_index: bit(word, 13),
                has_offset: bit(word, 12),
            }),
        };
        let glc = bit(word, if is_flat { 16 } else { 14 });
        let (operands, returns) = match action {
            Action::Update(atomic) => (1 + u32::from(atomic.has_two_operands()), glc),
            _ => (1, action == Action::Load),
        };
        let result = Registers::vector(bits(second, if is_flat { 24 } else { 8 }, 8), width.words());
        let address_words =
            buffer.map_or(2, |buffer| u32::from(buffer.has_index) + u32::from(buffer.has_offset));
        Some(Self::Transfer(Transfer {
            name,
            action,
            width,
            address: Registers::vector(bits(second, 0, 8), address_words)?,
            data: Registers::vector(bits(second, 8, 8), operands * width.words())?,
            result: if returns { Some(result?) } else { None },
            buffer,
            glc,
            slc: bit(word, 17),
        }))
    }

    pub fn run(&self, wave: &mut Wave, context: &mut WaveContext) -> Result<()> {
        let Self::Transfer(transfer) = self else {
            fence(Ordering::SeqCst);
            return Ok(());
        };
        lanes(wave.exec()).try_for_each(|lane| {
            transfer.run(&mut Access { wave, context, lane }).map_err(|why| format!("lane {lane} {why}"))
        })
    }
}

/// Where one lane's access begins.
enum Start {
    Linear(u64),
    Lds(u64),
    /// Scratch holds one word of every lane, then the next word of every lane, and so on.
    Interleaved {
        first_word: u64,
        offset: u32,
    },
}

impl Transfer {
    fn run(&self, access: &mut Access) -> Result<()> {
        let start = match self.buffer {
            None => self.flat_start(access)?,
            Some(buffer) => self.buffer_start(buffer, access)?,
        };
        let scratch = access.wave.scratch.clone();
        let locate = |more: u32, bytes: u32| match start {
            Start::Linear(address) => Ok(Location::Global(address.wrapping_add(more.into()))),
            Start::Lds(offset) => Ok(Location::Lds(offset + u64::from(more))),
            Start::Interleaved { first_word, offset } => {
                let offset = u64::from(offset.wrapping_add(more));
                let address = first_word + offset / 4 * 4 * LANES as u64 + offset % 4;
                if offset % 4 + u64::from(bytes) > 4 {
                    return Err(format!("reaches across a word of scratch, at offset {offset:#x}"));
                }
                scratch.contains(&address).then_some(Location::Scratch(address)).ok_or_else(|| {
                    let size = (scratch.end - scratch.start) / LANES as u64;
                    format!("reaches outside its {size} bytes of scratch: the stack is too small, or the address is stray")
                })
            }
        };
        let data = self.data.index();
        match self.action {
            Action::Load => access.load(self.result.map_or(data, Registers::index), self.width, &locate),
            Action::Store => access.store(data, self.width, &locate),
            Action::Update(atomic) => {
                let (bytes, data) = (self.width.bytes, [data, data + self.width.words()]);
                access.update(locate(0, bytes)?, atomic, bytes, data, self.result)
            }
        }
    }

    fn flat_start(&self, access: &Access) -> Result<Start> {
        let address = access.value(self.address.index(), 8)?;
        Ok(match address >> 32 << 32 {
            LDS_APERTURE => Start::Lds(address - LDS_APERTURE),
            SCRATCH_APERTURE => {
                let wave = u64::from(bits(access.wave.scalar(FLAT_SCRATCH + 1), 0, 24)) << 8;
                let first_word = access.context.kernel.launch.scratch.base + wave + 4 * access.lane as u64;
                Start::Interleaved { first_word, offset: address as u32 }
            }
            _ => Start::Linear(address),
        })
    }

    fn buffer_start(&self, buffer: Buffer, access: &Access) -> Result<Start> {
        let [low, high, records, format] =
            [0, 1, 2, 3].map(|word| access.wave.scalar(buffer.resource.index() + word));
        let base = (u64::from(bits(high, 0, 16)) << 32 | u64::from(low))
            + u64::from(buffer.scalar_offset.uniform(access.wave) as u32);
        let given = if buffer.has_offset { access.value(self.address.index(), 4)? as u32 } else { 0 };
        // gfx8 checks the range even of scratch, and a sum that wraps fails that check.
        let offset = given.checked_add(buffer.offset).ok_or_else(|| {
            format!("has the negative offset {}, which gfx8 takes as outside the buffer", given.cast_signed())
        })?;
        // The stride, whether it is swizzled, and the sizes of an element and of an index with the lane added to it.
        match (bits(high, 16, 14), bit(high, 31), bits(format, 19, 5)) {
            (0, true, 0b1_11_01) if !buffer.has_index => {
                Ok(Start::Interleaved { first_word: base + 4 * access.lane as u64, offset })
            }
            (0, false, ..16) if offset.saturating_add(self.width.bytes) <= records => {
                Ok(Start::Linear(base + u64::from(offset)))
            }
            (0, false, ..16) => Err(format!("reaches offset {offset:#x} of a buffer of {records} bytes")),
            _ => Err(format!(
                "uses the buffer {:08x?}, which is neither scratch nor plain bytes",
                [low, high, records, format]
            )),
        }
    }
}

impl fmt::Display for VectorMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Transfer { name, action, width, address, data, result, buffer, glc, slc } = match self {
            Self::Invalidate(name) => return f.write_str(name),
            Self::Transfer(transfer) => transfer,
        };
        let name = match action {
            Action::Load => format!("load_{name}"),
            Action::Store => format!("store_{name}"),
            Action::Update(_) => format!("atomic_{name}{}", flag("_x2", width.bytes == 8)),
        };
        if let Some(Buffer { resource, scalar_offset, offset, has_index, has_offset }) = *buffer {
            let address = if address.count == 0 { "off".to_owned() } else { address.to_string() };
            let offset = if offset == 0 { String::new() } else { format!(" offset:{offset}") };
            let (index, given) = (flag(" idxen", has_index), flag(" offen", has_offset));
            write!(f, "buffer_{name} {data}, {address}, {resource}, {scalar_offset}{index}{given}{offset}")?;
        } else {
            let operands =
                result.iter().chain([address]).chain(Some(data).filter(|_| *action != Action::Load));
            write!(f, "flat_{name} {}", Vec::from_iter(operands.map(Registers::to_string)).join(", "))?;
        }
        write!(f, "{}{}", flag(" glc", *glc), flag(" slc", *slc))
    }
}
