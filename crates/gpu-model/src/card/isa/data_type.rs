//! The types of operands and results.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    None,
    B16,
    F16,
    B32,
    F32,
    B64,
    I64,
    F64,
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Self::None => 0,
            Self::B16 | Self::F16 => 16,
            Self::B32 | Self::F32 => 32,
            Self::B64 | Self::I64 | Self::F64 => 64,
        }
    }

    pub fn words(self) -> u32 {
        self.bits().div_ceil(32)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }
}
