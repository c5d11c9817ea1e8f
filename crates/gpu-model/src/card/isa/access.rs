//! What the memory instructions of all address spaces do for one lane.

use super::{
    data_type::Type,
    float::{flush_bits, greatest, least},
    operand::Registers,
    operation::{field, signed_field},
};
use crate::card::{
    Result,
    wave::{Location, Wave, WaveContext},
};

/// How many bytes a load or store moves.
#[derive(Clone, Copy)]
pub struct Width {
    pub bytes: u32,
    pub is_signed: bool,
}

impl Width {
    pub const fn unsigned(bytes: u32) -> Self {
        Self { bytes, is_signed: false }
    }

    pub fn words(self) -> u32 {
        self.bytes.div_ceil(4)
    }
}

/// One lane's part in a memory instruction.
pub struct Access<'a, 'b> {
    pub wave: &'a mut Wave,
    pub context: &'a mut WaveContext<'b>,
    pub lane: usize,
}

/// Where the bytes at an offset into an access are, given how many are wanted.
pub type Locate<'a> = &'a dyn Fn(u32, u32) -> Result<Location>;

impl Access<'_, '_> {
    /// One or two registers as a number.
    pub fn value(&self, first: u32, bytes: u32) -> Result<u64> {
        let high = if bytes == 8 { self.wave.row(first + 1)?[self.lane] } else { 0 };
        Ok(u64::from(high) << 32 | u64::from(self.wave.row(first)?[self.lane]))
    }

    pub fn set(&mut self, first: u32, bytes: u32, value: u64) -> Result<()> {
        for word in 0..bytes.div_ceil(4) {
            self.wave.row_mut(first + word)?[self.lane] = (value >> (32 * word)) as u32;
        }
        Ok(())
    }

    /// A pair of words in global memory moves as one, since the program's threads may be watching it.
    fn piece(width: Width, locate: Locate) -> Result<u32> {
        let is_pair = width.bytes == 8 && matches!(locate(0, 4)?, Location::Global(_));
        Ok(if is_pair { 8 } else { width.bytes.min(4) })
    }

    pub fn load(&mut self, first: u32, width: Width, locate: Locate) -> Result<()> {
        let piece = Self::piece(width, locate)?;
        for offset in (0..width.bytes).step_by(piece as usize) {
            let value = self.context.load(locate(offset, piece)?, piece)?;
            let value = if width.is_signed { signed_field(value as i64, 0, 8 * piece) as u64 } else { value };
            self.set(first + offset / 4, piece, value)?;
        }
        Ok(())
    }

    pub fn store(&mut self, first: u32, width: Width, locate: Locate) -> Result<()> {
        let piece = Self::piece(width, locate)?;
        for offset in (0..width.bytes).step_by(piece as usize) {
            self.context.store(locate(offset, piece)?, piece, self.value(first + offset / 4, piece)?)?;
        }
        Ok(())
    }

    /// `data` names the first register of each of the atomic's two operands.
    pub fn update(
        &mut self,
        place: Location,
        atomic: Atomic,
        bytes: u32,
        data: [u32; 2],
        old: Option<Registers>,
    ) -> Result<()> {
        let second = if atomic.has_two_operands() { self.value(data[1], bytes)? } else { 0 };
        let first = self.value(data[0], bytes)?;
        let kept = if atomic == Atomic::FloatAdd { self.wave.subnormals(32) } else { 3 };
        let flush = |value, way: u32| if kept & way == 0 { flush_bits(value, Type::F32) } else { value };
        let change = |old| flush(atomic.apply(flush(old, 1), flush(first, 1), second, 8 * bytes), 2);
        let value = self.context.update(place, bytes, &change)?;
        old.map_or(Ok(()), |old| self.set(old.index(), bytes, value))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Atomic {
    Swap,
    /// The second operand is compared, and the first is stored.
    CompareSwap,
    Add,
    Subtract,
    SubtractFrom,
    SignedMin,
    SignedMax,
    Min,
    Max,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    FloatAdd,
    FloatMin,
    FloatMax,
}

impl Atomic {
    pub fn has_two_operands(self) -> bool {
        self == Self::CompareSwap
    }

    fn apply(self, old: u64, data: u64, compared: u64, bits: u32) -> u64 {
        let signed = |value: &u64| signed_field(*value as i64, 0, bits);
        let real = |combine: fn(f64, f64) -> f64| match bits {
            32 => {
                let [old, data] = [old, data].map(|value| f32::from_bits(value as u32).into());
                (combine(old, data) as f32).to_bits().into()
            }
            _ => combine(f64::from_bits(old), f64::from_bits(data)).to_bits(),
        };
        let new = match self {
            Self::CompareSwap if old != compared => old,
            Self::Swap | Self::CompareSwap => data,
            Self::Add => old.wrapping_add(data),
            Self::Subtract => old.wrapping_sub(data),
            Self::SubtractFrom => data.wrapping_sub(old),
            Self::SignedMin => std::cmp::min_by_key(old, data, signed),
            Self::SignedMax => std::cmp::max_by_key(old, data, signed),
            Self::Min => old.min(data),
            Self::Max => old.max(data),
            Self::And => old & data,
            Self::Or => old | data,
            Self::Xor => old ^ data,
            Self::Increment if old >= data => 0,
            Self::Increment => old + 1,
            Self::Decrement if old == 0 || old > data => data,
            Self::Decrement => old - 1,
            Self::FloatAdd => real(|a, b| a + b),
            Self::FloatMin => real(|a, b| least(a, b, false)),
            Self::FloatMax => real(|a, b| greatest(a, b, false)),
        };
        field(new, 0, bits)
    }
}
