//! Branches, calls, barriers, waits and the mode register.

use std::{
    fmt,
    sync::atomic::{Ordering, fence},
};

use super::{
    data_type::Type,
    encoding::{Words, bits},
    operand::Operand,
};
use crate::card::{
    Result,
    wave::{Flow, M0, VCC, Wave, WaveContext},
};

const MODE_REGISTER: u32 = 1;
/// Above these are the bits that turn on traps, index registers and skip vector instructions.
const KNOWN_MODE_BITS: u32 = 10;
const INTERRUPT: u16 = 1;

pub enum Control {
    /// It changes only timing or caches, which the model lacks.
    Hint(&'static str, Option<u16>),
    End,
    Branch(&'static str, fn(&Wave) -> bool, u16),
    Barrier,
    Wait(u16),
    Sleep(u16),
    Interrupt,
    Trap(u16),
    /// Saves the address of the next instruction, jumps, or does both.
    Call(&'static str, Option<Operand>, Option<Operand>),
    GetMode(Operand, ModeBits),
    SetMode(&'static str, ModeBits, Operand),
}

#[derive(Clone, Copy)]
pub struct ModeBits {
    lowest: u32,
    count: u32,
}

impl ModeBits {
    fn decode(word: u32) -> Option<Self> {
        (bits(word, 0, 6) == MODE_REGISTER)
            .then(|| Self { lowest: bits(word, 6, 5), count: bits(word, 11, 5) + 1 })
    }

    fn mask(self) -> u32 {
        u32::MAX >> (32 - self.count) << self.lowest
    }
}

impl Control {
    pub fn decode(words: &mut Words) -> Option<Self> {
        let (word, number) = (words.first, words.first as u16);
        let register = |kind| Operand::scalar_register(bits(word, 16, 7), kind);
        let target = || Operand::scalar_register(bits(word, 0, 8), Type::B64);
        Some(match (word >> 23, bits(word, 16, 7), bits(word, 8, 8)) {
            (0x17f, 0, _) => Self::Hint("s_nop", Some(number)),
            (0x17f, 1, _) if number == 0 => Self::End,
            (0x17f, 2, _) => Self::Branch("s_branch", |_| true, number),
            (0x17f, 4, _) => Self::Branch("s_cbranch_scc0", |wave| !wave.scc, number),
            (0x17f, 5, _) => Self::Branch("s_cbranch_scc1", |wave| wave.scc, number),
            (0x17f, 6, _) => Self::Branch("s_cbranch_vccz", |wave| wave.pair(VCC) == 0, number),
            (0x17f, 7, _) => Self::Branch("s_cbranch_vccnz", |wave| wave.pair(VCC) != 0, number),
            (0x17f, 8, _) => Self::Branch("s_cbranch_execz", |wave| wave.exec() == 0, number),
            (0x17f, 9, _) => Self::Branch("s_cbranch_execnz", |wave| wave.exec() != 0, number),
            (0x17f, 10, _) => Self::Barrier,
            (0x17f, 12, _) => Self::Wait(number),
            (0x17f, 14, _) => Self::Sleep(number),
            (0x17f, 15, _) => Self::Hint("s_setprio", Some(number)),
            (0x17f, 16, _) if number == INTERRUPT => Self::Interrupt,
            (0x17f, 18, _) => Self::Trap(number),
            (0x17f, 19, _) => Self::Hint("s_icache_inv", None),
            (0x17d, _, 28) => Self::Call("s_getpc_b64", Some(register(Type::B64)?), None),
            (0x17d, _, 29) => Self::Call("s_setpc_b64", None, Some(target()?)),
            (0x17d, _, 30) => Self::Call("s_swappc_b64", Some(register(Type::B64)?), Some(target()?)),
            (0x171, ..) => Self::GetMode(register(Type::B32)?, ModeBits::decode(word)?),
            (0x172, ..) => Self::SetMode("s_setreg_b32", ModeBits::decode(word)?, register(Type::B32)?),
            (0x174, ..) => Self::SetMode(
                "s_setreg_imm32_b32",
                ModeBits::decode(word)?,
                Operand::literal(Type::B32, words),
            ),
            _ => return None,
        })
    }

    pub fn run(&self, wave: &mut Wave, context: &mut WaveContext) -> Result<Flow> {
        match *self {
            Self::Hint(..) => {}
            Self::End => return Ok(Flow::End),
            Self::Barrier => return Ok(Flow::Barrier),
            Self::Sleep(_) => return Ok(Flow::Sleep),
            Self::Branch(_, is_taken, words) => {
                if is_taken(wave) {
                    wave.pc = wave.pc.wrapping_add_signed(4 * i64::from(words as i16));
                }
            }
            // The program's own threads must see what a kernel has waited for.
            Self::Wait(_) => fence(Ordering::SeqCst),
            Self::Interrupt => context.interrupts.push(wave.scalar(M0)),
            Self::Trap(number) => return Err(format!("the kernel raised trap {number}")),
            Self::Call(_, link, target) => {
                let (next, target) = (wave.pc, target.map(|target| target.uniform(wave)));
                link.inspect(|link| link.write(wave, next));
                wave.pc = target.unwrap_or(next);
            }
            Self::GetMode(to, part) => to.write(wave, ((wave.mode & part.mask()) >> part.lowest).into()),
            Self::SetMode(_, part, from) => {
                wave.mode =
                    wave.mode & !part.mask() | (from.uniform(wave) as u32) << part.lowest & part.mask();
                if wave.mode >> KNOWN_MODE_BITS != 0 {
                    return Err(format!(
                        "sets the mode to {:#x}, and the model has only its low {KNOWN_MODE_BITS} bits",
                        wave.mode
                    ));
                }
            }
        }
        Ok(Flow::Next)
    }
}

impl fmt::Display for ModeBits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { lowest: 0, count: 32 } => f.write_str("hwreg(HW_REG_MODE)"),
            Self { lowest, count } => write!(f, "hwreg(HW_REG_MODE, {lowest}, {count})"),
        }
    }
}

impl fmt::Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut numbered = |name, number: u16| match number {
            0..=64 => write!(f, "{name} {number}"),
            _ => write!(f, "{name} {number:#x}"),
        };
        match *self {
            Self::Hint(name, Some(number)) => numbered(name, number),
            Self::Sleep(number) => numbered("s_sleep", number),
            Self::Trap(number) => numbered("s_trap", number),
            Self::Hint(name, None) => f.write_str(name),
            Self::End => f.write_str("s_endpgm"),
            Self::Barrier => f.write_str("s_barrier"),
            Self::Interrupt => f.write_str("s_sendmsg sendmsg(MSG_INTERRUPT)"),
            Self::Branch(name, _, words) => write!(f, "{name} {words}"),
            Self::Wait(counts) => {
                let all = [("vmcnt", 0, 15), ("expcnt", 4, 7), ("lgkmcnt", 8, 15)]
                    .map(|(name, lowest, most)| (name, counts >> lowest & most, most));
                let waits = all.iter().any(|(_, count, most)| count != most);
                f.write_str("s_waitcnt")?;
                let mut shown = all.iter().filter(|(_, count, most)| count != most || !waits);
                shown.try_for_each(|(name, count, _)| write!(f, " {name}({count})"))
            }
            Self::Call(name, link, target) => {
                let operands: Vec<_> = link.iter().chain(&target).map(Operand::to_string).collect();
                write!(f, "{name} {}", operands.join(", "))
            }
            Self::GetMode(to, part) => write!(f, "s_getreg_b32 {to}, {part}"),
            Self::SetMode(name, part, from) => write!(f, "{name} {part}, {from}"),
        }
    }
}
