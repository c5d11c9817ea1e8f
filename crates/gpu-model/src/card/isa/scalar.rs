//! Scalar arithmetic: the encodings SOP1, SOP2, SOPC and SOPK.

use std::fmt;

use super::{
    data_type::Type,
    encoding::{Words, bits},
    operand::Operand,
    operation::{Operation, Origin},
    scalar_operations::{sop1, sop2, sopc, sopk},
};
use crate::card::{
    Result,
    wave::{EXEC, Wave},
};

pub struct Scalar {
    operation: &'static Operation,
    destination: Operand,
    /// These belong to the operation's first two arguments.
    sources: [Operand; 2],
    immediate: u16,
    /// Whether `m0` is added to the number of the source, and of the destination.
    relative: (bool, bool),
}

impl Scalar {
    pub fn decode(words: &mut Words) -> Option<Self> {
        let word = words.first;
        let (operation, relative) = match (word >> 23, bits(word, 8, 8)) {
            (0x17d, opcode) => (sop1(opcode)?, (matches!(opcode, 42 | 43), matches!(opcode, 44 | 45))),
            (0x17e, _) => (sopc(bits(word, 16, 7))?, (false, false)),
            (0x160.., _) => (sopk(bits(word, 23, 5))?, (false, false)),
            _ => (sop2(bits(word, 23, 7))?, (false, false)),
        };
        let mut sources = [Operand::NONE; 2];
        for (place, (source, &(kind, origin))) in sources.iter_mut().zip(operation.arguments).enumerate() {
            if origin == Origin::Field {
                *source = Operand::any(bits(word, 8 * place as u32, 8), kind, words)?;
            }
        }
        let destination = match operation.result {
            Type::None => Operand::NONE,
            kind => Operand::scalar_register(bits(word, 16, 7), kind)?,
        };
        Some(Self { operation, destination, sources, immediate: word as u16, relative })
    }

    pub fn run(&self, wave: &mut Wave) -> Result<()> {
        let moved =
            |operand: Operand, is_relative| if is_relative { operand.relative(wave) } else { Ok(operand) };
        let sources = [moved(self.sources[0], self.relative.0)?, self.sources[1]];
        let destination = moved(self.destination, self.relative.1)?;
        let (mut arguments, mut saved) = ([0; 4], None);
        for (place, (_, origin)) in self.operation.arguments.iter().enumerate() {
            arguments[place] = match origin {
                Origin::Old => destination.uniform(wave),
                Origin::Immediate => self.immediate.into(),
                Origin::Scc => wave.scc.into(),
                Origin::Exec => *saved.insert(wave.exec()),
                _ => sources[place].uniform(wave),
            };
        }
        let (value, flag) = (self.operation.compute)(&arguments);
        destination.write(wave, saved.unwrap_or(value));
        if saved.is_some() {
            wave.set_pair(EXEC, value);
        }
        if self.operation.has_flag {
            wave.scc = flag;
        }
        Ok(())
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operands = [self.destination, self.sources[0], self.sources[1]];
        let mut texts: Vec<_> =
            operands.iter().filter(|operand| operand.kind != Type::None).map(Operand::to_string).collect();
        if self.operation.arguments.iter().any(|(_, origin)| *origin == Origin::Immediate) {
            texts.push(format!("{:#x}", self.immediate));
        }
        write!(f, "{} {}", self.operation.name, texts.join(", "))
    }
}
