//! The two extensions of the short vector encodings: parts of a word (SDWA), and words of other lanes (DPP).

use std::fmt;

use super::{
    encoding::{bit, bits, flag},
    operation::{field, signed_field},
};

const PARTS: [(&str, u32, u32); 7] = [
    ("BYTE_0", 0, 8),
    ("BYTE_1", 8, 8),
    ("BYTE_2", 16, 8),
    ("BYTE_3", 24, 8),
    ("WORD_0", 0, 16),
    ("WORD_1", 16, 16),
    ("DWORD", 0, 32),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Part(usize);

/// What becomes of the bits of a destination that are outside its part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Zero,
    Sign,
    Kept,
}

impl Rest {
    pub fn decode(code: u32) -> Option<Self> {
        [Self::Zero, Self::Sign, Self::Kept].get(code as usize).copied()
    }

    pub fn name(self) -> &'static str {
        ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"][self as usize]
    }
}

impl Part {
    pub const WHOLE: Self = Self(6);

    pub fn decode(code: u32) -> Option<Self> {
        Some(Self(code as usize)).filter(|part| part.0 < PARTS.len())
    }

    pub fn name(self) -> &'static str {
        PARTS[self.0].0
    }

    pub fn take(self, value: u64, is_signed: bool) -> u64 {
        let (_, lowest, count) = PARTS[self.0];
        if is_signed { signed_field(value as i64, lowest, count) as u64 } else { field(value, lowest, count) }
    }

    pub fn put(self, value: u64, old: u32, rest: Rest) -> u64 {
        let (_, lowest, count) = PARTS[self.0];
        let mask = field(u64::MAX, 0, count) << lowest;
        match rest {
            Rest::Zero => value << lowest & mask,
            Rest::Sign => (signed_field(value as i64, 0, count) as u64) << lowest,
            Rest::Kept => value << lowest & mask | u64::from(old) & !mask,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Shuffle {
    pattern: u32,
    rows: u32,
    banks: u32,
    /// Whether a lane with no source reads zero, instead of being left out.
    pub reads_zero: bool,
}

impl Shuffle {
    pub fn decode(word: u32) -> Option<Self> {
        let pattern = bits(word, 8, 9);
        let shuffle =
            Self { pattern, rows: bits(word, 28, 4), banks: bits(word, 24, 4), reads_zero: bit(word, 19) };
        let is_row_move = matches!(pattern, 0x100..=0x12f) && pattern & 15 != 0;
        (is_row_move || matches!(pattern, 0..=0xff | 0x130 | 0x134 | 0x138 | 0x13c | 0x140..=0x143))
            .then_some(shuffle)
    }

    pub fn includes(self, lane: usize) -> bool {
        bit(self.rows, lane as u32 / 16) && bit(self.banks, lane as u32 / 4 % 4)
    }

    /// The lane that this one reads.
    pub fn source(self, lane: usize) -> Option<usize> {
        let (row, place, step) = (lane & !15, lane % 16, self.pattern as usize % 16);
        match self.pattern {
            0..=0xff => Some(lane & !3 | bits(self.pattern, 2 * (lane as u32 % 4), 2) as usize),
            0x101..=0x10f => (place + step < 16).then_some(lane + step),
            0x111..=0x11f => place.checked_sub(step).map(|place| row + place),
            0x121..=0x12f => Some(row + (place + 16 - step) % 16),
            0x130 => (lane < 63).then_some(lane + 1),
            0x134 => Some((lane + 1) % 64),
            0x138 => lane.checked_sub(1),
            0x13c => Some((lane + 63) % 64),
            0x140 => Some(lane ^ 15),
            0x141 => Some(lane ^ 7),
            0x142 => row.checked_sub(1),
            _ => (lane >= 32).then_some(31),
        }
    }
}

impl fmt::Display for Shuffle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pattern, rows, banks, reads_zero } = *self;
        let code = pattern as usize;
        match pattern {
            0..=0xff => {
                let [a, b, c, d] = [0, 2, 4, 6].map(|lowest| bits(pattern, lowest, 2));
                write!(f, "quad_perm:[{a},{b},{c},{d}]")
            }
            0x100..=0x12f => write!(f, "row_{}:{}", ["shl", "shr", "ror"][code / 16 % 16], code % 16),
            0x130..=0x13f => write!(f, "wave_{}:1", ["shl", "rol", "shr", "ror"][code % 16 / 4]),
            _ => f.write_str(["row_mirror", "row_half_mirror", "row_bcast:15", "row_bcast:31"][code % 4]),
        }?;
        write!(f, " row_mask:{rows:#x} bank_mask:{banks:#x}{}", flag(" bound_ctrl:1", reads_zero))
    }
}
