//! What an instruction does to the general registers, memory and control flow.

use loongsmith_target::Opcode;

/// The number of a general register.
pub type Reg = u8;
pub const ZERO: Reg = 0;
pub const RA: Reg = 1;
pub const SP: Reg = 3;
pub const A0: Reg = 4;
pub const A1: Reg = 5;
pub const A7: Reg = 11;
pub const NOP: u32 = 0x0340_0000;

/// The registers `first..=last` as a set, one bit each.
pub const fn regs(first: Reg, last: Reg) -> u32 {
    (u32::MAX >> (31 - last)) & (u32::MAX << first)
}

pub fn each_reg(set: u32) -> impl Iterator<Item = Reg> {
    (1..32).filter(move |reg| set >> reg & 1 != 0)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Op {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Nor,
    AndNot,
    OrNot,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Less,
    LessUnsigned,
    /// `maskeqz`: the first operand if the second is not zero, else zero.
    KeepIf,
    /// `masknez`.
    KeepUnless,
    /// A computation that the analysis does not model.
    Opaque,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Reg(Reg),
    Imm(i64),
}

/// `width` bytes at `base + index + offset`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mem {
    pub base: Reg,
    pub index: Reg,
    pub offset: i32,
    pub width: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Test {
    Equal,
    Less,
    LessUnsigned,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Insn {
    /// With `word`, it works on 32 bits and extends the sign.
    Alu { op: Op, rd: Reg, a: Reg, b: Operand, word: bool },
    ShiftAdd { rd: Reg, a: Reg, shift: u8, b: Reg, word: bool },
    /// Takes `len` bits from `low` upwards and extends them.
    Pick { rd: Reg, a: Reg, low: u8, len: u8, signed: bool },
    Insert { rd: Reg, a: Reg, low: u8, len: u8, word: bool },
    /// `lu12i.w`, `lu32i.d` and `lu52i.d`: `a & keep | bits`.
    Upper { rd: Reg, a: Reg, keep: u64, bits: u64 },
    Address { rd: Reg, target: u64 },
    /// The upper half of an address, which a later instruction completes.
    Page { rd: Reg, page: u64 },
    /// `rd` and `value` are `None` for floating-point and vector registers.
    Load { rd: Option<Reg>, at: Mem, signed: bool },
    Store { value: Option<Reg>, at: Mem },
    /// Stores `value`, or `op` of it and the old content, and leaves the old content or a status in `rd`.
    Atomic { rd: Reg, value: Reg, at: Mem, op: Option<Op>, status: bool },
    /// Jumps when the test comes out as `when`.
    Branch { test: Test, a: Reg, b: Reg, when: bool, target: u64 },
    FloatBranch { target: u64 },
    Jump { target: u64 },
    Call { target: u64 },
    Indirect { link: Reg, base: Reg, offset: i32 },
    Cpucfg { rd: Reg, word: Reg },
    ToFloat { a: Reg },
    FromFloat { rd: Reg },
    Syscall,
    /// Raises a signal.
    Trap,
    /// Uses no general register and no memory.
    Inert,
    Invalid,
}

impl Insn {
    pub const RETURN: Self = Self::Indirect { link: ZERO, base: RA, offset: 0 };

    pub fn decode(word: u32, pc: u64) -> Self {
        Self::decode_inline(word, pc)
    }

    /// For the passes over all code.
    #[inline(always)]
    pub fn decode_inline(word: u32, pc: u64) -> Self {
        let w = Word(word);
        let (rd, rj) = (w.rd(), w.rj());
        let relative = |offset: i64| pc.wrapping_add_signed(offset);
        let branch =
            |test, when| Self::Branch { test, a: rj, b: rd, when, target: relative(w.signed(10, 16) << 2) };
        let far = || relative((w.signed(0, 5) << 16 | w.field(10, 16) as i64) << 2);
        let farthest = || relative((w.signed(0, 10) << 16 | w.field(10, 16) as i64) << 2);
        let upper = w.signed(5, 20);
        match word >> 26 {
            0x00 => w.arithmetic(),
            0x04 => w.alu(Op::Add, Operand::Imm(w.signed(10, 16) << 16), false),
            0x05 if w.field(25, 1) == 0 => Self::Upper { rd, a: ZERO, keep: 0, bits: (upper << 12) as u64 },
            0x05 => Self::Upper { rd, a: rd, keep: 0xffff_ffff, bits: (upper << 32) as u64 },
            0x06 if w.field(25, 1) == 0 => Self::Address { rd, target: relative(upper << 2) },
            0x06 => Self::Page { rd, page: relative(upper << 12) & !0xfff },
            0x07 => Self::Page { rd, page: relative(upper << if w.field(25, 1) == 0 { 12 } else { 18 }) },
            0x08 | 0x09 => w.scaled_access(),
            0x0a => w.access(),
            0x10 | 0x11 => {
                Self::Branch { test: Test::Equal, a: rj, b: ZERO, when: word >> 26 == 0x10, target: far() }
            }
            0x12 if w.field(9, 1) == 0 => Self::FloatBranch { target: far() },
            0x13 => Self::Indirect { link: rd, base: rj, offset: (w.signed(10, 16) << 2) as i32 },
            0x14 => Self::Jump { target: farthest() },
            0x15 => Self::Call { target: farthest() },
            0x16 if rj == rd => Self::Jump { target: relative(w.signed(10, 16) << 2) },
            0x16 | 0x17 => branch(Test::Equal, word >> 26 == 0x16),
            0x18 | 0x19 => branch(Test::Less, word >> 26 == 0x18),
            0x1a | 0x1b => branch(Test::LessUnsigned, word >> 26 == 0x1a),
            _ => w.uncommon(),
        }
    }

    /// For most arithmetic, loads and stores: the register that it writes, or `ZERO`, and its first operand or base.
    /// The passes over all code decode no further unless they know what that operand holds.
    #[inline(always)]
    pub fn plain(word: u32) -> Option<(Reg, Reg)> {
        /// By the top ten bits: the mask of the register that is written, or `NOT_PLAIN`.
        const NOT_PLAIN: u8 = 0xff;
        static WRITTEN: [u8; 1024] = {
            let (mut table, mut top) = ([NOT_PLAIN; 1024], 0);
            while top < table.len() {
                table[top] = match top {
                    2 | 3 | 8..=15 | 0x90..=0x93 | 0x98..=0x9b | 0xa0..=0xa3 | 0xa8..=0xaa => 31,
                    0x94..=0x97 | 0x9c..=0x9f | 0xa4..=0xa7 | 0xac..=0xb3 => 0,
                    _ => NOT_PLAIN,
                };
                top += 1;
            }
            table
        };
        let is_arithmetic = matches!(word >> 15, 0x20..=0x33 | 0x81..=0x83 | 0x89..=0x8b | 0x91..=0x93);
        let written = if is_arithmetic { 31 } else { WRITTEN[word as usize >> 22] };
        (written != NOT_PLAIN).then_some((word as u8 & written, Word(word).rj()))
    }

    /// The general register that it writes, or `ZERO`.
    #[inline]
    pub fn writes(&self) -> Reg {
        match *self {
            Self::Alu { rd, .. }
            | Self::ShiftAdd { rd, .. }
            | Self::Pick { rd, .. }
            | Self::Insert { rd, .. }
            | Self::Upper { rd, .. }
            | Self::Address { rd, .. }
            | Self::Page { rd, .. }
            | Self::Load { rd: Some(rd), .. }
            | Self::Atomic { rd, .. }
            | Self::Indirect { link: rd, .. }
            | Self::Cpucfg { rd, .. }
            | Self::FromFloat { rd } => rd,
            Self::Call { .. } => RA,
            Self::Syscall => A0,
            _ => ZERO,
        }
    }

    /// The set of general registers that it reads.
    #[inline]
    pub fn reads(&self) -> u32 {
        let address = |at: Mem| 1 << at.base | 1 << at.index;
        match *self {
            Self::Alu { a, b: Operand::Reg(b), .. }
            | Self::ShiftAdd { a, b, .. }
            | Self::Insert { a, rd: b, .. }
            | Self::Branch { a, b, .. } => 1 << a | 1 << b,
            Self::Alu { a, .. }
            | Self::Pick { a, .. }
            | Self::Upper { a, .. }
            | Self::Indirect { base: a, .. }
            | Self::Cpucfg { word: a, .. }
            | Self::ToFloat { a } => 1 << a,
            Self::Load { at, .. } => address(at),
            Self::Store { value, at } => address(at) | 1 << value.unwrap_or(ZERO),
            Self::Atomic { value, at, .. } => address(at) | 1 << value,
            Self::Syscall => regs(A0, A7),
            _ => 0,
        }
    }

    /// Whether the next instruction never follows it.
    #[inline]
    pub fn ends_flow(&self) -> bool {
        match *self {
            Self::Jump { .. } | Self::Trap | Self::Invalid => true,
            Self::Indirect { link, .. } => link == ZERO,
            _ => false,
        }
    }

    #[inline]
    pub fn is_call(&self) -> bool {
        matches!(self, Self::Call { .. } | Self::Indirect { link: 1.., .. })
    }

    /// Where a branch or a jump leads.
    #[inline]
    pub fn jumps_to(&self) -> Option<u64> {
        match *self {
            Self::Branch { target, .. } | Self::FloatBranch { target } | Self::Jump { target } => {
                Some(target)
            }
            _ => None,
        }
    }

    /// The register and the small constant that it loads, if that is all it does.
    pub fn constant(&self) -> Option<(Reg, i64)> {
        match *self {
            Self::Alu { op: Op::Add | Op::Or, rd, a: ZERO, b: Operand::Imm(value), .. } => Some((rd, value)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
struct Word(u32);

impl Word {
    fn field(self, low: u32, len: u32) -> u32 {
        self.0 >> low & ((1 << len) - 1)
    }

    fn signed(self, low: u32, len: u32) -> i64 {
        i64::from((self.0 << (32 - low - len)) as i32 >> (32 - len))
    }

    fn rd(self) -> Reg {
        self.field(0, 5) as Reg
    }

    fn rj(self) -> Reg {
        self.field(5, 5) as Reg
    }

    fn rk(self) -> Reg {
        self.field(10, 5) as Reg
    }

    fn alu(self, op: Op, b: Operand, word: bool) -> Insn {
        Insn::Alu { op, rd: self.rd(), a: self.rj(), b, word }
    }

    fn at(self, offset: i64, width: u8) -> Mem {
        Mem { base: self.rj(), index: ZERO, offset: offset as i32, width }
    }

    #[inline]
    fn arithmetic(self) -> Insn {
        let (rd, a) = (self.rd(), self.rj());
        let (signed, unsigned) = (Operand::Imm(self.signed(10, 12)), Operand::Imm(self.field(10, 12).into()));
        let bit_field = |bits: u32, pick: bool| {
            let (low, high, word) = (self.field(10, bits) as u8, self.field(16, bits) as u8, bits == 5);
            match high.checked_sub(low).map(|span| span + 1) {
                Some(len) if pick => Insn::Pick { rd, a, low, len, signed: word && len == 32 },
                Some(len) => Insn::Insert { rd, a, low, len, word },
                None => self.alu(Op::Opaque, Operand::Reg(rd), false),
            }
        };
        match self.0 >> 22 {
            0 | 1 if self.0 >> 21 != 3 => self.register_arithmetic(),
            1 => bit_field(5, self.field(15, 1) == 1),
            2 | 3 => bit_field(6, self.0 >> 22 == 3),
            8 => self.alu(Op::Less, signed, false),
            9 => self.alu(Op::LessUnsigned, signed, false),
            10 | 11 => self.alu(Op::Add, signed, self.0 >> 22 == 10),
            12 => Insn::Upper { rd, a, keep: (1 << 52) - 1, bits: u64::from(self.field(10, 12)) << 52 },
            13 if rd == ZERO => Insn::Inert,
            13 => self.alu(Op::And, unsigned, false),
            14 => self.alu(Op::Or, unsigned, false),
            15 => self.alu(Op::Xor, unsigned, false),
            _ => self.uncommon(),
        }
    }

    #[inline]
    fn register_arithmetic(self) -> Insn {
        use Op::*;
        const LOGIC: [Op; 10] = [Less, LessUnsigned, KeepIf, KeepUnless, Nor, And, Or, Xor, OrNot, AndNot];
        const SHIFTS: [Op; 3] = [ShiftLeft, ShiftRight, ShiftRightSigned];
        let (code, b) = (self.0 >> 15, Operand::Reg(self.rk()));
        let shift = || SHIFTS[self.field(18, 2) as usize];
        match code {
            0x08..=0x0b | 0x58..=0x5b => {
                let shift = self.field(15, 2) as u8 + 1;
                Insn::ShiftAdd { rd: self.rd(), a: self.rj(), shift, b: self.rk(), word: code < 0x58 }
            }
            0x20..=0x23 => self.alu(if code < 0x22 { Add } else { Sub }, b, code & 1 == 0),
            0x24..=0x2d => self.alu(LOGIC[code as usize - 0x24], b, false),
            0x2e..=0x33 => self.alu(SHIFTS[(code as usize - 0x2e) % 3], b, code < 0x31),
            0x38 | 0x3b => self.alu(Mul, b, code == 0x38),
            0x81 | 0x89 | 0x91 => self.alu(shift(), Operand::Imm(self.field(10, 5).into()), true),
            0x82 | 0x83 | 0x8a | 0x8b | 0x92 | 0x93 => {
                self.alu(shift(), Operand::Imm(self.field(10, 6).into()), false)
            }
            _ => self.uncommon(),
        }
    }

    /// `ll`, `sc`, `ldptr` and `stptr`.
    fn scaled_access(self) -> Insn {
        let (rd, at) = (self.rd(), self.at(self.signed(10, 14) << 2, 4 << self.field(25, 1)));
        match (self.field(24, 1), self.field(26, 1)) {
            (0, _) => Insn::Load { rd: Some(rd), at, signed: true },
            (_, 0) => Insn::Atomic { rd, value: rd, at, op: None, status: true },
            _ => Insn::Store { value: Some(rd), at },
        }
    }

    fn access(self) -> Insn {
        self.access_of_kind(self.field(22, 4), self.at(self.signed(10, 12), 0))
    }

    /// Accesses with an offset and with an index number their kinds alike, up to the floating-point ones.
    fn access_of_kind(self, kind: u32, at: Mem) -> Insn {
        let (rd, sized) = (Some(self.rd()), Mem { width: 1 << (kind & 3), ..at });
        match kind {
            0..=3 | 8..=10 => Insn::Load { rd, at: sized, signed: kind < 8 },
            4..=7 => Insn::Store { value: rd, at: sized },
            11 => Insn::Inert,
            _ => float_access(kind & 1 == 1, Mem { width: 4 << (kind >> 1 & 1), ..at }),
        }
    }

    /// Everything whose encoding has to be checked against the table.
    fn uncommon(self) -> Insn {
        let Some(opcode) = Opcode::of(self.0) else { return Insn::Invalid };
        let (rd, a) = (self.rd(), self.rj());
        let moves_between_files = matches!(self.0 >> 16 & !0x400, 0x0114 | 0x729f | 0x72eb | 0x72ef | 0x72f3);
        let named = |part: &str| moves_between_files && opcode.mnemonic.contains(part);
        let indexed = Mem { index: self.rk(), ..self.at(0, 0) };
        match self.0 >> 10 {
            0x16 | 0x17 => return Insn::Pick { rd, a, low: 0, len: 16 >> self.field(10, 1), signed: true },
            0x1b => return Insn::Cpucfg { rd, word: a },
            0x00..=0x1f => return self.alu(Op::Opaque, Operand::Imm(0), false),
            _ => {}
        }
        match self.0 >> 15 {
            0x54 | 0x55 => Insn::Trap,
            0x56 => Insn::Syscall,
            0x02 | 0x03 => Insn::Inert,
            0x98..=0xbf => self.alu(Op::Opaque, Operand::Imm(0), false),
            0x00..=0xff => self.alu(Op::Opaque, Operand::Reg(self.rk()), false),
            0x200..=0x3ff | 0xe000..=0xefff if named("gr2") => Insn::ToFloat { a },
            0x200..=0x3ff | 0xe000..=0xefff if named("2gr") => Insn::FromFloat { rd },
            // Privileged instructions.
            0x800..=0xdff => self.alu(Op::Opaque, Operand::Reg(rd), false),
            0x5800..=0x59ff => {
                float_access(self.field(22, 1) == 1, self.at(self.signed(10, 12), 16 << self.field(23, 1)))
            }
            // LBT's partial accesses stay within the aligned doubleword.
            0x5c00..=0x5dff => self.alu(Op::Opaque, Operand::Reg(rd), false),
            0x5e00..=0x5fff => Insn::Store { value: None, at: self.at(self.signed(10, 12) - 7, 15) },
            0x6000..=0x67ff => self.element_access(opcode),
            0x7000..=0x705f => self.access_of_kind(self.field(18, 4), indexed),
            0x7060..=0x707f => {
                float_access(self.field(19, 1) == 1, Mem { width: 4 << self.field(18, 1), ..indexed })
            }
            0x7080..=0x709f => {
                float_access(self.field(18, 1) == 1, Mem { width: 16 << self.field(19, 1), ..indexed })
            }
            0x70a0..=0x70ff => self.atomic_or_bounded(opcode),
            // LBT's jumps through a scratch register.
            0x9000..=0x97ff => Insn::Indirect { link: RA, base: RA, offset: 0 },
            _ => Insn::Inert,
        }
    }

    /// `vldrepl` and `vstelm`, whose offsets count elements.
    fn element_access(self, opcode: &Opcode) -> Insn {
        let (store, width) = (self.field(24, 1) == 1, width_of(opcode));
        let scale = width.trailing_zeros();
        float_access(store, self.at(self.signed(10, if store { 8 } else { 12 - scale }) << scale, width))
    }

    fn atomic_or_bounded(self, opcode: &Opcode) -> Insn {
        let (rd, at) = (self.rd(), self.at(0, width_of(opcode)));
        let atomic = |op| Insn::Atomic { rd, value: self.rk(), at, op, status: false };
        match opcode.mnemonic.split(['.', '_']).next().unwrap_or_default() {
            "dbar" | "ibar" => Insn::Inert,
            // What compilers emit for a trap: the destination may not also be the address.
            "amswap" if rd == self.rj() && rd != ZERO || self.rj() == ZERO => Insn::Trap,
            "amswap" | "amcas" => atomic(None),
            "amadd" => atomic(Some(Op::Add)),
            "amand" => atomic(Some(Op::And)),
            "amor" => atomic(Some(Op::Or)),
            "amxor" => atomic(Some(Op::Xor)),
            "screl" => Insn::Atomic { rd, value: rd, at, op: None, status: true },
            "sc" => Insn::Atomic { rd, value: rd, at: Mem { width: 16, ..at }, op: None, status: true },
            "llacq" | "ldgt" | "ldle" => Insn::Load { rd: Some(rd), at, signed: true },
            "stgt" | "stle" => Insn::Store { value: Some(rd), at },
            "fldgt" | "fldle" => float_access(false, at),
            "fstgt" | "fstle" => float_access(true, at),
            _ => atomic(Some(Op::Opaque)),
        }
    }
}

fn float_access(store: bool, at: Mem) -> Insn {
    if store { Insn::Store { value: None, at } } else { Insn::Load { rd: None, at, signed: false } }
}

fn width_of(opcode: &Opcode) -> u8 {
    match opcode.mnemonic.rsplit('.').next() {
        Some("b") => 1,
        Some("h") => 2,
        Some("w" | "wu" | "s") => 4,
        _ => 8,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_word_decodes_to_the_same_registers() {
        let words = (0..1 << 17).map(|top| top << 15 | 0x14c7);
        for (word, (written, first)) in words.filter_map(|word| Some((word, Insn::plain(word)?))) {
            let insn = Insn::decode(word, 0);
            let is_plain = matches!(
                insn,
                Insn::Alu { .. }
                    | Insn::Pick { .. }
                    | Insn::Insert { .. }
                    | Insn::Upper { .. }
                    | Insn::Load { .. }
                    | Insn::Store { .. }
            );
            assert!(
                is_plain && insn.writes() == written && insn.reads() >> first & 1 == 1,
                "{word:#x}: {insn:?}"
            );
        }
    }
}
