//! The gfx803 instruction set. Each encoding has a module that decodes it, prints it as LLVM does, and runs it.

mod access;
mod control;
mod data_type;
mod encoding;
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

use self::encoding::Words;
use super::{
    Result,
    wave::{Flow, Wave, WaveContext},
};

pub struct Instruction {
    format: Format,
    /// In bytes: 4 or 8.
    pub length: u64,
}

enum Format {
    Scalar(scalar::Scalar),
    Control(control::Control),
    ScalarMemory(scalar_memory::ScalarMemory),
    Vector(vector::Vector),
    VectorMemory(vector_memory::VectorMemory),
    Lds(lds::Lds),
}

impl Instruction {
    /// `None` for anything that the model cannot run.
    pub fn decode(first: u32, second: u32) -> Option<Self> {
        let words = &mut Words { first, second, is_long: false };
        let format = match first >> 26 {
            0x00..=0x1f | 0x34 => Format::Vector(vector::Vector::decode(words)?),
            0x20..=0x2f => match control::Control::decode(words) {
                Some(control) => Format::Control(control),
                None => Format::Scalar(scalar::Scalar::decode(words)?),
            },
            0x30 => Format::ScalarMemory(scalar_memory::ScalarMemory::decode(words)?),
            0x36 => Format::Lds(lds::Lds::decode(words)?),
            0x37 | 0x38 => Format::VectorMemory(vector_memory::VectorMemory::decode(words)?),
            _ => return None,
        };
        Some(Self { format, length: if words.is_long { 8 } else { 4 } })
    }

    /// The wave's program counter must be past this instruction already.
    fn run(&self, wave: &mut Wave, context: &mut WaveContext) -> Result<Flow> {
        match &self.format {
            Format::Control(instruction) => return instruction.run(wave, context),
            Format::Scalar(instruction) => instruction.run(wave),
            Format::ScalarMemory(instruction) => instruction.run(wave, context),
            Format::Vector(instruction) => instruction.run(wave),
            Format::VectorMemory(instruction) => instruction.run(wave, context),
            Format::Lds(instruction) => instruction.run(wave, context),
        }
        .map(|()| Flow::Next)
    }
}

/// Runs the instruction at the wave's program counter.
pub fn step(wave: &mut Wave, context: &mut WaveContext) -> Result<()> {
    let pc = wave.pc;
    let first = context.memory.fetch(pc).map_err(|why| format!("it {why}"))?;
    // A short instruction may be the last word of its mapping.
    let second = context.memory.fetch(pc + 4);
    let (shown, at) = (*second.as_ref().unwrap_or(&0), context.kernel.entry);
    let place = || format!("at {pc:#x} (entry{}{:#x})", if pc < at { '-' } else { '+' }, pc.abs_diff(at));
    let instruction = Instruction::decode(first, shown)
        .ok_or_else(|| format!("{}: the model has no instruction {first:08X} (then {shown:08X})", place()))?;
    if instruction.length == 8 {
        second.map_err(|why| format!("it {why}"))?;
    }
    wave.pc += instruction.length;
    let flow = instruction.run(wave, context).and_then(|flow| wave.check_scalars().map(|()| flow));
    wave.flow = flow.map_err(|why| format!("{}, `{instruction}`: {why}", place()))?;
    Ok(())
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.format {
            Format::Scalar(instruction) => instruction.fmt(f),
            Format::Control(instruction) => instruction.fmt(f),
            Format::ScalarMemory(instruction) => instruction.fmt(f),
            Format::Vector(instruction) => instruction.fmt(f),
            Format::VectorMemory(instruction) => instruction.fmt(f),
            Format::Lds(instruction) => instruction.fmt(f),
        }
    }
}
