//! The gfx803 instruction set. Each encoding has a module that decodes it, prints it as LLVM does, and runs it.

mod access;
mod control;
mod float;
mod lanes;
mod lds;
mod operand;
mod operation;
mod scalar;
mod scalar_memory;
mod scalar_operations;
mod vector;
mod vector_memory;
mod vector_operations;
mod vector_run;

use std::fmt;

use super::{
    Result,
    wave::{Flow, Surroundings, Wave},
};

pub struct Instruction {
    kind: Kind,
    /// In bytes: 4 or 8.
    pub length: u64,
}

enum Kind {
    Scalar(scalar::Scalar),
    Control(control::Control),
    ScalarMemory(scalar_memory::ScalarMemory),
    Vector(vector::Vector),
    VectorMemory(vector_memory::VectorMemory),
    Lds(lds::Lds),
}

/// An instruction's first two words. The second counts as part of it once it has been looked at.
struct Words {
    first: u32,
    second: u32,
    is_long: bool,
}

impl Words {
    fn second(&mut self) -> u32 {
        self.is_long = true;
        self.second
    }
}

fn bits(word: u32, lowest: u32, count: u32) -> u32 {
    word >> lowest & ((1 << count) - 1)
}

fn bit(word: u32, place: u32) -> bool {
    word >> place & 1 == 1
}

/// A word of an instruction's text that is there only when its flag is set.
fn flag(name: &'static str, is_set: bool) -> &'static str {
    if is_set { name } else { "" }
}

impl Instruction {
    /// `None` for anything that the model cannot run.
    pub fn decode(first: u32, second: u32) -> Option<Self> {
        let words = &mut Words { first, second, is_long: false };
        let kind = match first >> 26 {
            0x00..=0x1f | 0x34 => Kind::Vector(vector::Vector::decode(words)?),
            0x20..=0x2f => match control::Control::decode(words) {
                Some(control) => Kind::Control(control),
                None => Kind::Scalar(scalar::Scalar::decode(words)?),
            },
            0x30 => Kind::ScalarMemory(scalar_memory::ScalarMemory::decode(words)?),
            0x36 => Kind::Lds(lds::Lds::decode(words)?),
            0x37 | 0x38 => Kind::VectorMemory(vector_memory::VectorMemory::decode(words)?),
            _ => return None,
        };
        Some(Self { kind, length: if words.is_long { 8 } else { 4 } })
    }

    /// The wave's program counter must be past this instruction already.
    pub(super) fn run(&self, wave: &mut Wave, around: &mut Surroundings) -> Result<Flow> {
        match &self.kind {
            Kind::Control(instruction) => return instruction.run(wave, around),
            Kind::Scalar(instruction) => instruction.run(wave),
            Kind::ScalarMemory(instruction) => instruction.run(wave, around),
            Kind::Vector(instruction) => instruction.run(wave),
            Kind::VectorMemory(instruction) => instruction.run(wave, around),
            Kind::Lds(instruction) => instruction.run(wave, around),
        }
        .map(|()| Flow::Next)
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Scalar(instruction) => instruction.fmt(f),
            Kind::Control(instruction) => instruction.fmt(f),
            Kind::ScalarMemory(instruction) => instruction.fmt(f),
            Kind::Vector(instruction) => instruction.fmt(f),
            Kind::VectorMemory(instruction) => instruction.fmt(f),
            Kind::Lds(instruction) => instruction.fmt(f),
        }
    }
}
