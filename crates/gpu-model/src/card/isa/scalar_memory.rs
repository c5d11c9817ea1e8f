//! The encoding SMEM: loads into scalar registers, and the clocks.

use std::fmt;

use super::{
    data_type::Type,
    encoding::{Words, bit, bits, flag},
    operand::{Operand, Registers},
};
use crate::card::{
    Result, clock,
    wave::{Location, Wave, WaveContext},
};

pub enum ScalarMemory {
    Load { data: Registers, base: Registers, register: Option<Operand>, offset: u32, is_coherent: bool },
    Cache(&'static str),
    Clock(&'static str, Registers),
}

impl ScalarMemory {
    pub fn decode(words: &mut Words) -> Option<Self> {
        let (word, offset) = (words.first, bits(words.second(), 0, 20));
        let data = |count| Registers::scalar(bits(word, 6, 7), count);
        Some(match bits(word, 18, 8) {
            opcode @ 0..=4 => Self::Load {
                data: data(1 << opcode)?,
                base: Registers::scalar(2 * bits(word, 0, 6), 2)?,
                register: match bit(word, 17) {
                    true => None,
                    false => Some(Operand::scalar_register(offset & 127, Type::B32)?),
                },
                offset,
                is_coherent: bit(word, 16),
            },
            32 => Self::Cache("s_dcache_inv"),
            33 => Self::Cache("s_dcache_wb"),
            34 => Self::Cache("s_dcache_inv_vol"),
            35 => Self::Cache("s_dcache_wb_vol"),
            36 => Self::Clock("s_memtime", data(2)?),
            37 => Self::Clock("s_memrealtime", data(2)?),
            _ => return None,
        })
    }

    pub fn run(&self, wave: &mut Wave, context: &WaveContext) -> Result<()> {
        match *self {
            Self::Load { data, base, register, offset, .. } => {
                let offset = register.map_or(offset.into(), |register| register.uniform(wave));
                let address = wave.pair(base.index()).wrapping_add(offset) & !3;
                for word in 0..data.count {
                    let value =
                        context.load(Location::Global(address.wrapping_add(4 * u64::from(word))), 4)?;
                    wave.set_scalar(data.index() + word, value as u32);
                }
            }
            Self::Cache(_) => {}
            Self::Clock(_, data) => wave.set_pair(data.index(), clock::ticks()),
        }
        Ok(())
    }
}

impl fmt::Display for ScalarMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Load { data, base, register, offset, is_coherent } => {
                let width = if data.count == 1 { String::new() } else { format!("x{}", data.count) };
                let offset = register.map_or(format!("{offset:#x}"), |register| register.to_string());
                write!(f, "s_load_dword{width} {data}, {base}, {offset}{}", flag(" glc", is_coherent))
            }
            Self::Cache(name) => f.write_str(name),
            Self::Clock(name, data) => write!(f, "{name} {data}"),
        }
    }
}
