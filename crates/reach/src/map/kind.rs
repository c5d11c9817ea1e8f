//! The rough kind of a common instruction, found without a branch. A pass that decodes all code is bound by the branches
//! that it mispredicts, about one for each instruction.

#[derive(Clone, Copy)]
pub struct Kind(u16);

/// Where the arithmetic on registers begins in the table. Its opcodes are 17 bits long, and the others take 10.
const ARITHMETIC: usize = 1024;

static KINDS: [u16; ARITHMETIC + 256] = {
    let (mut kinds, mut index) = ([Kind::UNUSUAL; ARITHMETIC + 256], 0);
    while index < ARITHMETIC {
        kinds[index] = match index {
            2 | 3 | 8..=10 | 13..=15 => Kind::COMPUTES,
            11 => Kind::ADDS,
            12 | 0x40..=0x5f => Kind::UPPER,
            0x90..=0x93 | 0x98..=0x9b | 0xa0..=0xa3 | 0xa8..=0xaa => Kind::LOADS,
            0x94..=0x97 | 0x9c..=0x9f => Kind::STORES | Kind::SCALED,
            0xa4..=0xa7 | 0xad | 0xaf | 0xb1 | 0xb3 => Kind::STORES,
            // Loads of floating-point and vector registers.
            0xac | 0xae | 0xb0 | 0xb2 => 0,
            0x100..=0x11f | 0x160..=0x1bf => Kind::BRANCHES,
            0x150..=0x15f => Kind::CALLS,
            _ => Kind::UNUSUAL,
        };
        index += 1;
    }
    while index < kinds.len() {
        kinds[index] = match index - ARITHMETIC {
            0x08..=0x0b | 0x20..=0x33 | 0x36..=0x47 | 0x58..=0x5b => Kind::COMPUTES | Kind::ON_REGISTERS,
            0x81..=0x83 | 0x89..=0x8b | 0x91..=0x93 | 0x99..=0x9b => Kind::COMPUTES,
            _ => Kind::UNUSUAL,
        };
        index += 1;
    }
    kinds
};

impl Kind {
    /// It has to be decoded. Any other is valid, names no address but its target, and may go on to the next.
    pub const UNUSUAL: u16 = 1;
    pub const BRANCHES: u16 = 1 << 1;
    pub const CALLS: u16 = 1 << 2;
    pub const LOADS: u16 = 1 << 3;
    pub const STORES: u16 = 1 << 4;
    /// Its offset counts words.
    pub const SCALED: u16 = 1 << 5;
    /// `addi.d`.
    pub const ADDS: u16 = 1 << 6;
    /// It sets or adds to the upper bits.
    pub const UPPER: u16 = 1 << 7;
    pub const COMPUTES: u16 = 1 << 8;
    /// Its second operand is a register.
    pub const ON_REGISTERS: u16 = 1 << 9;

    #[inline(always)]
    pub fn of(word: u32) -> Self {
        let (long, short) = (ARITHMETIC + (word >> 15 & 0xff) as usize, (word >> 22) as usize);
        // `beq` of a register with itself is a jump.
        let always_jumps = (word >> 26 == 0x16) & ((word ^ word >> 5) & 31 == 0);
        Self(KINDS[std::hint::select_unpredictable(word >> 23 == 0, long, short)] | u16::from(always_jumps))
    }

    #[inline(always)]
    pub fn is(self, any_of: u16) -> bool {
        self.0 & any_of != 0
    }
}
