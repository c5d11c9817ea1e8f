//! The encoding DS: a work-group's shared memory, and the moves between lanes that go through its wires.

use std::fmt;

use super::{
    access::{Access, Atomic, Width},
    encoding::{Words, bit, bits, flag},
    operand::Registers,
};
use crate::card::{
    Result,
    fault::Fault,
    wave::{LANES, Location, M0, Wave, WaveContext, check_lds_alignment, lanes},
};

pub struct Lds {
    action: Action,
    width: Width,
    offset: u32,
    address: Registers,
    data: [Option<Registers>; 2],
    result: Option<Registers>,
}

#[derive(Clone, Copy)]
enum Action {
    Read,
    Write,
    /// Two elements, whose offsets count in steps of so many elements.
    ReadTwo(u32),
    WriteTwo(u32),
    /// With the two ends of its name.
    Update(Atomic, &'static str, char),
    Push,
    Pull,
}

fn atomic(opcode: u32) -> Option<Action> {
    let (atomic, name, letter) = match opcode % 32 {
        0 => (Atomic::Add, "add", 'u'),
        1 => (Atomic::Subtract, "sub", 'u'),
        2 => (Atomic::SubtractFrom, "rsub", 'u'),
        3 => (Atomic::Increment, "inc", 'u'),
        4 => (Atomic::Decrement, "dec", 'u'),
        5 => (Atomic::SignedMin, "min", 'i'),
        6 => (Atomic::SignedMax, "max", 'i'),
        7 => (Atomic::Min, "min", 'u'),
        8 => (Atomic::Max, "max", 'u'),
        9 => (Atomic::And, "and", 'b'),
        10 => (Atomic::Or, "or", 'b'),
        11 => (Atomic::Xor, "xor", 'b'),
        13 => (Atomic::Swap, "wrxchg", 'b'),
        16 => (Atomic::CompareSwap, "cmpst", 'b'),
        18 => (Atomic::FloatMin, "min", 'f'),
        19 => (Atomic::FloatMax, "max", 'f'),
        21 if opcode < 64 => (Atomic::FloatAdd, "add", 'f'),
        _ => return None,
    };
    Some(Action::Update(atomic, name, letter))
}

impl Lds {
    pub fn decode(words: &mut Words) -> Option<Self> {
        let (word, second, opcode) = (words.first, words.second(), bits(words.first, 17, 8));
        let element = if opcode < 64 { 4 } else { 8 };
        let (action, bytes) = match opcode {
            // The global data share.
            _ if bit(word, 16) => return None,
            13 | 77 => (Action::Write, element),
            14 | 78 => (Action::WriteTwo(1), element),
            15 | 79 => (Action::WriteTwo(64), element),
            30 | 31 => (Action::Write, opcode - 29),
            222 | 223 => (Action::Write, 4 * (opcode - 219)),
            54 | 118 => (Action::Read, element),
            55 | 119 => (Action::ReadTwo(1), element),
            56 | 120 => (Action::ReadTwo(64), element),
            57..=60 => (Action::Read, (opcode - 55) / 2),
            254 | 255 => (Action::Read, 4 * (opcode - 251)),
            62 => (Action::Push, 4),
            63 => (Action::Pull, 4),
            ..128 => (atomic(opcode)?, element),
            _ => return None,
        };
        let width = Width { bytes, is_signed: matches!(opcode, 57 | 59) };
        let (operands, results) = match action {
            Action::Read => (0, 1),
            Action::ReadTwo(_) => (0, 2),
            Action::Write => (1, 0),
            Action::WriteTwo(_) => (2, 0),
            Action::Update(atomic, ..) => (1 + u32::from(atomic.has_two_operands()), bits(opcode, 5, 1)),
            Action::Push | Action::Pull => (1, 1),
        };
        let registers = |lowest, elements| match elements {
            0 => Some(None),
            _ => Registers::vector(bits(second, lowest, 8), elements * width.words()).map(Some),
        };
        Some(Self {
            action,
            width,
            offset: bits(word, 0, 16),
            address: Registers::vector(bits(second, 0, 8), 1)?,
            data: [registers(8, operands.min(1))?, registers(16, operands / 2)?],
            result: registers(24, results)?,
        })
    }

    pub fn run(&self, wave: &mut Wave, context: &mut WaveContext) -> Result<()> {
        if matches!(self.action, Action::Push | Action::Pull) {
            return self.permute(wave, context);
        }
        lanes(wave.exec()).try_for_each(|lane| {
            self.run_lane(&mut Access { wave, context, lane }).map_err(|why| format!("lane {lane} {why}"))
        })
    }

    fn run_lane(&self, access: &mut Access) -> Result<()> {
        let (address, limit) = (access.value(self.address.index(), 4)? as u32, access.wave.scalar(M0));
        let at = |offset: u32| {
            move |more: u32, bytes: u32| match address.wrapping_add(offset + more) {
                place if place.saturating_add(bytes) <= limit => {
                    check_lds_alignment(place.wrapping_sub(more).into(), self.width.bytes)?;
                    Ok(Location::Lds(place.into()))
                }
                place => Err(format!(
                    "reaches byte {place:#x} of LDS, but `m0`, which limits that on gfx8, is {limit:#x}"
                )),
            }
        };
        let (data, width) = (self.data.map(|data| data.map_or(0, Registers::index)), self.width);
        let result = self.result.map_or(0, Registers::index);
        let element = |which: u32, step: u32| at(bits(self.offset, 8 * which, 8) * step * width.bytes);
        match self.action {
            Action::ReadTwo(step) => (0..2).try_for_each(|which| {
                access.load(result + which * width.words(), width, &element(which, step))
            }),
            Action::WriteTwo(step) => {
                (0..2).try_for_each(|which| access.store(data[which as usize], width, &element(which, step)))
            }
            Action::Update(atomic, ..) => {
                let data = if atomic.has_two_operands() { [data[1], data[0]] } else { data };
                access.update(at(self.offset)(0, width.bytes)?, atomic, width.bytes, data, self.result)
            }
            Action::Write => access.store(data[0], width, &at(self.offset)),
            _ => access.load(result, width, &at(self.offset)),
        }
    }

    /// Only active lanes send, and a lane that is sent nothing reads zero.
    fn permute(&self, wave: &mut Wave, context: &WaveContext) -> Result<()> {
        let (exec, addresses) = (wave.exec(), *wave.row(self.address.index())?);
        let (data, mut wires) = (wave.row(self.data[0].map_or(0, Registers::index))?, [0; LANES]);
        let other = |lane: usize| addresses[lane].wrapping_add(self.offset) as usize / 4 % LANES;
        let pushes = matches!(self.action, Action::Push);
        if !context.kernel.launch.faults.has(Fault::NoShuffles) {
            lanes(exec).for_each(|lane| wires[if pushes { other(lane) } else { lane }] = data[lane]);
        }
        let result = wave.row_mut(self.result.map_or(0, Registers::index))?;
        lanes(exec).for_each(|lane| result[lane] = wires[if pushes { lane } else { other(lane) }]);
        Ok(())
    }
}

impl fmt::Display for Lds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = 8 * self.width.bytes;
        let (name, letter) = match self.action {
            Action::Read if size < 32 => ("read".to_owned(), if self.width.is_signed { 'i' } else { 'u' }),
            Action::Read => ("read".to_owned(), 'b'),
            Action::Write => ("write".to_owned(), 'b'),
            Action::ReadTwo(step) => (format!("read2{}", flag("st64", step == 64)), 'b'),
            Action::WriteTwo(step) => (format!("write2{}", flag("st64", step == 64)), 'b'),
            Action::Update(_, name, letter) => {
                (format!("{name}{}", flag("_rtn", self.result.is_some())), letter)
            }
            Action::Push => ("permute".to_owned(), 'b'),
            Action::Pull => ("bpermute".to_owned(), 'b'),
        };
        let operands = [self.result, Some(self.address), self.data[0], self.data[1]];
        let operands: Vec<_> = operands.iter().flatten().map(Registers::to_string).collect();
        write!(f, "ds_{name}_{letter}{size} {}", operands.join(", "))?;
        let offsets = match self.action {
            Action::ReadTwo(_) | Action::WriteTwo(_) => [("0", self.offset & 255), ("1", self.offset >> 8)],
            _ => [("", self.offset), ("", 0)],
        };
        offsets
            .iter()
            .filter(|(_, offset)| *offset != 0)
            .try_for_each(|(which, offset)| write!(f, " offset{which}:{offset}"))
    }
}
