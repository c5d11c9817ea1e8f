//! Puts together the addresses that straight-line code builds from several instructions.

use crate::{
    binary::Addressing,
    image::Image,
    insn::{A0, A1, Insn, Op, Operand, RA, Reg, ZERO, each_reg},
    map::function::RefKind,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Held {
    Number(u64),
    Page(u64),
    Address(u64),
}

pub struct Tracker<'i> {
    image: &'i Image<'i>,
    held: [Held; 32],
    /// The registers whose entry in `held` is valid.
    known: u32,
    /// Those of them that hold the upper half of an address.
    pages: u32,
    /// Whether a number can be an address.
    absolute: bool,
    /// Where the straight line of code began, if the numbers that it has loaded since may have been passed over.
    skims_since: Option<u64>,
}

impl<'i> Tracker<'i> {
    pub fn new(image: &'i Image, is_go: bool) -> Self {
        // Go's code is relative to the PC even at fixed addresses, which are so low that many numbers match one.
        let absolute = image.elf.addressing == Addressing::Fixed && !is_go;
        Self { image, held: [Held::Number(0); 32], known: 1, pages: 0, absolute, skims_since: None }
    }

    /// Begins a straight line of code. Until [`Self::recall`], what makes no address need not be taken in.
    #[inline]
    pub fn restart(&mut self, pc: u64) {
        self.forget(u32::MAX);
        self.skims_since = (!self.absolute).then_some(pc);
    }

    #[inline]
    pub fn may_skim(&self) -> bool {
        self.skims_since.is_some() && !self.holds_pages()
    }

    /// Takes in all of the straight line up to `pc`, whose instruction may be combined with any number from there.
    pub fn recall(&mut self, pc: u64) {
        let Some(start) = self.skims_since.take() else { return };
        let mut recalled = Self { skims_since: None, known: 1, pages: 0, ..*self };
        for (pc, word) in self.image.addressed_words(start).take((pc - start) as usize / 4) {
            if !recalled.skip(word) {
                recalled.step(&Insn::decode_inline(word, pc));
            }
        }
        // No upper half was passed over, but the caller may have dropped some.
        recalled.forget(recalled.pages & !self.pages);
        *self = recalled;
    }

    pub fn forget(&mut self, regs: u32) {
        self.known &= !regs | 1;
        self.pages &= self.known;
    }

    pub fn hold_page(&mut self, reg: Reg, page: u64) {
        self.hold(reg, Some(Held::Page(page)));
    }

    /// The registers among `regs` that hold the upper half of an address, with that half.
    #[inline]
    pub fn pages(&self, regs: u32) -> impl Iterator<Item = (Reg, u64)> {
        let regs = Some(self.pages & regs).filter(|&regs| regs != 0);
        regs.into_iter().flat_map(each_reg).map(|reg| {
            let (Held::Number(page) | Held::Page(page) | Held::Address(page)) = self.held[reg as usize];
            (reg, page)
        })
    }

    pub fn holds_pages(&self) -> bool {
        self.pages != 0
    }

    pub fn number(&self, reg: Reg) -> Option<u64> {
        if let Some(Held::Number(number)) = self.get(reg) { Some(number) } else { None }
    }

    #[inline]
    fn get(&self, reg: Reg) -> Option<Held> {
        (self.known >> reg & 1 == 1).then(|| self.held[reg as usize])
    }

    #[inline]
    fn hold(&mut self, reg: Reg, held: Option<Held>) {
        self.forget(1 << reg);
        if let Some(held) = held
            && reg != ZERO
        {
            self.held[reg as usize] = held;
            self.known |= 1 << reg;
            self.pages |= u32::from(matches!(held, Held::Page(_))) << reg;
        }
    }

    /// Takes in an instruction that can neither complete an address nor make one. Returns whether it was such a one.
    #[inline(always)]
    pub fn skip(&mut self, word: u32) -> bool {
        let Some((written, first)) = Insn::plain(word) else { return false };
        let is_unknown = self.known >> first & 1 == 0;
        if is_unknown {
            self.forget(1 << written);
        }
        is_unknown
    }

    /// Takes in one instruction, and returns the address that it completes and what it does with it.
    #[inline(always)]
    pub fn step(&mut self, insn: &Insn) -> Option<(RefKind, u64)> {
        let (held, found) = self.evaluate(insn).unwrap_or_default();
        self.hold(insn.writes(), held);
        if insn.is_call() {
            self.forget(1 << RA | 1 << A0 | 1 << A1);
        }
        found
    }

    #[inline(always)]
    #[allow(clippy::type_complexity)]
    fn evaluate(&self, insn: &Insn) -> Option<(Option<Held>, Option<(RefKind, u64)>)> {
        let formed = |address| (Some(Held::Address(address)), Some((RefKind::Form, address)));
        let number =
            |number| (Some(Held::Number(number)), self.as_address(number).map(|it| (RefKind::Form, it)));
        Some(match *insn {
            Insn::Address { target, .. } => formed(target),
            Insn::Page { page, .. } => (Some(Held::Page(page)), None),
            Insn::Upper { a, keep, bits, .. } => number(self.number(a)? & keep | bits),
            Insn::Alu { op: op @ (Op::Add | Op::Or), a, b, .. } => {
                let b = match b {
                    Operand::Imm(number) => Held::Number(number as u64),
                    Operand::Reg(ZERO) => return Some((self.get(a), None)),
                    Operand::Reg(b) => self.get(b)?,
                };
                match (op, self.get(a)?, b) {
                    (Op::Or, Held::Number(a), Held::Number(b)) => number(a | b),
                    (Op::Or, ..) => return None,
                    (_, Held::Number(a), Held::Number(b)) => number(a.wrapping_add(b)),
                    (_, Held::Page(a), Held::Number(b)) | (_, Held::Number(b), Held::Page(a)) => {
                        formed(a.wrapping_add(b))
                    }
                    (_, Held::Address(a), Held::Number(b)) | (_, Held::Number(b), Held::Address(a)) => {
                        let address = a.wrapping_add(b);
                        match self.image.elf.span_at(a) {
                            Some(_) => formed(address),
                            None => {
                                self.image.region_at(a).filter(|region| region.writable)?;
                                (Some(Held::Address(address)), Some((RefKind::Offset, address)))
                            }
                        }
                    }
                    _ => return None,
                }
            }
            Insn::Load { at, .. } | Insn::Store { at, .. } | Insn::Atomic { at, .. } => {
                let through = matches!(self.get(at.base)?, Held::Address(_));
                let address = match (self.get(at.base)?, self.get(at.index)?) {
                    (Held::Address(a), Held::Number(b)) => a.wrapping_add(b),
                    (Held::Page(a), Held::Number(b)) | (Held::Number(b), Held::Page(a)) => a.wrapping_add(b),
                    (Held::Number(a), Held::Number(0)) => self.as_address(a)?,
                    _ => return None,
                };
                let address = address.wrapping_add_signed(at.offset.into());
                match self.image.slot_at(address) {
                    Some(slot) if slot.in_got && matches!(insn, Insn::Load { .. }) => formed(slot.target),
                    _ if through => (None, Some((RefKind::Through, address))),
                    _ if !matches!(insn, Insn::Load { .. }) => (None, Some((RefKind::Store, address))),
                    _ => (None, Some((RefKind::Load, address))),
                }
            }
            Insn::Indirect { link, base, offset } => {
                let base = match self.get(base)? {
                    Held::Page(base) | Held::Address(base) => base,
                    Held::Number(base) => self.as_address(base)?,
                };
                let kind = if link == ZERO { RefKind::Jump } else { RefKind::Call };
                (None, Some((kind, base.wrapping_add_signed(offset.into()))))
            }
            _ => return None,
        })
    }

    #[inline]
    fn as_address(&self, number: u64) -> Option<u64> {
        (self.absolute && number > 0xfff && self.image.region_at(number).is_some()).then_some(number)
    }
}
