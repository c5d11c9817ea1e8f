//! Registers and constants, by the nine-bit codes that all encodings share.

use std::fmt;

use super::{data_type::Type, encoding::Words, float::Half};
use crate::card::{
    Result,
    wave::{EXEC, FLAT_SCRATCH, M0, VCC, Wave},
};

pub const FIRST_VECTOR: u32 = 256;
const LITERAL: u32 = 255;
const REALS: [f64; 8] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0];
/// The card's 1/2π, which is one unit below the nearest double.
const INVERSE_TAU: u64 = 0x3fc4_5f30_6dc9_c882;

#[derive(Clone, Copy)]
pub struct Operand {
    pub code: u32,
    pub kind: Type,
    literal: u32,
}

impl Operand {
    pub const NONE: Self = Self { code: 128, kind: Type::None, literal: 0 };

    /// An operand that cannot be a literal.
    pub fn plain(code: u32, kind: Type) -> Option<Self> {
        let valid = match code {
            0..=127 => Registers::scalar(code, kind.words()).is_some(),
            128..=208 | 240..=248 | 251..=253 => true,
            FIRST_VECTOR.. => Registers::vector(code - FIRST_VECTOR, kind.words()).is_some(),
            _ => false,
        };
        valid.then_some(Self { code, kind, literal: 0 })
    }

    pub fn literal(kind: Type, words: &mut Words) -> Self {
        Self { code: LITERAL, kind, literal: words.second() }
    }

    pub fn any(code: u32, kind: Type, words: &mut Words) -> Option<Self> {
        if code == LITERAL { Some(Self::literal(kind, words)) } else { Self::plain(code, kind) }
    }

    pub fn scalar_register(code: u32, kind: Type) -> Option<Self> {
        Self::plain(code, kind).filter(|_| code < 128)
    }

    pub fn vector_index(self) -> Option<u32> {
        self.code.checked_sub(FIRST_VECTOR)
    }

    pub fn is_constant(self) -> bool {
        matches!(self.code, 128..=248 | LITERAL)
    }

    /// The value of anything but a vector register.
    pub fn uniform(self, wave: &Wave) -> u64 {
        match self.code {
            0..=127 if self.kind.words() == 2 => wave.pair(self.code),
            0..=127 => wave.scalar(self.code).into(),
            251 => (wave.pair(VCC) == 0).into(),
            252 => (wave.exec() == 0).into(),
            253 => wave.scc.into(),
            _ => self.constant(),
        }
    }

    pub fn constant(self) -> u64 {
        let real = match (self.code, self.kind) {
            (LITERAL, Type::F64) => return u64::from(self.literal) << 32,
            (LITERAL, Type::I64) => return i64::from(self.literal as i32) as u64,
            (LITERAL, _) => return self.literal.into(),
            (128..=192, _) => return u64::from(self.code - 128),
            (193..=208, _) => return (192 - i64::from(self.code)) as u64,
            _ => REALS.get(self.code as usize - 240).copied().unwrap_or(f64::from_bits(INVERSE_TAU)),
        };
        match self.kind {
            Type::F16 => Half(real).to_bits().into(),
            kind if kind.words() == 2 => real.to_bits(),
            _ => (real as f32).to_bits().into(),
        }
    }

    /// Writes to a scalar register or a pair.
    pub fn write(self, wave: &mut Wave, value: u64) {
        match self.kind.words() {
            0 => {}
            1 => wave.set_scalar(self.code, value as u32),
            _ => wave.set_pair(self.code, value),
        }
    }

    /// The register that is `m0` places further on.
    pub fn relative(self, wave: &Wave) -> Result<Self> {
        let code = self.code.saturating_add(wave.scalar(M0));
        let is_alike = if self.code >= FIRST_VECTOR { true } else { code < FLAT_SCRATCH };
        let moved = Self::plain(code, self.kind).filter(|_| is_alike && code < 2 * FIRST_VECTOR);
        moved.ok_or_else(|| format!("`m0` is {:#x}, which leads past the last register", wave.scalar(M0)))
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.kind.words();
        match self.code {
            128..=208 => write!(f, "{}", self.constant() as i64),
            240..=248 if self.kind == Type::B16 => {
                write!(f, "{:#x}", Self { kind: Type::F16, ..*self }.constant())
            }
            240..=247 => write!(f, "{:.1}", REALS[self.code as usize - 240]),
            248 if count == 2 => f.write_str("0.15915494309189532"),
            248 => f.write_str("0.15915494"),
            251..=253 => f.write_str(["src_vccz", "src_execz", "src_scc"][self.code as usize - 251]),
            LITERAL if self.kind.bits() == 16 => write!(f, "{:#x}", self.literal as u16),
            // The linker leaves these where a shorter code would do.
            LITERAL if count == 1 && (-16..=64).contains(&(self.literal as i32)) => {
                write!(f, "lit({:#x})", self.literal)
            }
            LITERAL => write!(f, "{:#x}", self.literal),
            first => Registers { first, count }.fmt(f),
        }
    }
}

/// Registers that follow each other.
#[derive(Clone, Copy)]
pub struct Registers {
    first: u32,
    pub count: u32,
}

impl Registers {
    pub fn scalar(first: u32, count: u32) -> Option<Self> {
        let valid = match first {
            FLAT_SCRATCH | VCC | EXEC => count <= 2,
            103 | 107 | M0 | 127 => count <= 1,
            _ => first + count <= FLAT_SCRATCH && first.is_multiple_of(count.clamp(1, 4)),
        };
        valid.then_some(Self { first, count })
    }

    pub fn vector(index: u32, count: u32) -> Option<Self> {
        (index + count <= FIRST_VECTOR).then_some(Self { first: FIRST_VECTOR + index, count })
    }

    /// The first one's number among its own kind.
    pub fn index(self) -> u32 {
        self.first % FIRST_VECTOR
    }
}

impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (letter, index) = (if self.first < FIRST_VECTOR { 's' } else { 'v' }, self.index());
        let pair = match self.first & !1 {
            FLAT_SCRATCH => "flat_scratch",
            VCC => "vcc",
            EXEC => "exec",
            M0 => return f.write_str("m0"),
            _ if self.count == 1 => return write!(f, "{letter}{index}"),
            _ => return write!(f, "{letter}[{index}:{}]", index + self.count - 1),
        };
        write!(f, "{pair}{}", if self.count == 2 { "" } else { ["_lo", "_hi"][index as usize % 2] })
    }
}
