//! The calls that led to a crash, from its snapshot.

use std::{cell::LazyCell, collections::BTreeMap, fmt};

use loongsmith_machine::Snapshot;
use loongsmith_reach::{Code, Elf, Inlined, Instruction, SourceLine, UnwindError};

const MAX_FRAMES: usize = 64;
const RA: usize = 1;
const TP: usize = 2;
pub(crate) const SP: usize = 3;
/// Where a signal's frame has the signal's number, and the program counter followed by the registers: in the new world,
/// and in the old.
const SIGNAL_FRAMES: [(u64, u64); 2] = [(0, 304), (24, 224)];

/// How a frame came to a stop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    /// It is the innermost.
    Death,
    /// The frames before it are those of this signal's handler.
    Signal(u32),
    Call,
    /// It is where `$ra` points, which need not be the caller.
    GuessedCall,
}

pub(crate) struct Frame {
    pub(crate) stop: Stop,
    /// Of the instruction, in the process.
    pub(crate) address: u64,
    pub(crate) registers: [u64; 32],
    pub(crate) path: Option<String>,
    pub(crate) instruction: Option<Instruction>,
    /// The words before and at `address`.
    pub(crate) words: [Option<u32>; 2],
    inlined: Vec<Inlined>,
}

pub(crate) struct Backtrace {
    /// The innermost first. There is at least one.
    pub(crate) frames: Vec<Frame>,
    /// Why the outermost frame was not reached.
    cut_short: Option<String>,
}

/// The code of a file, and an address as that file counts.
type Place<'a> = (&'a Code<'a>, u64);

impl Backtrace {
    pub(crate) fn of(snapshot: &Snapshot) -> Self {
        let mut contents = BTreeMap::new();
        for file in &snapshot.files {
            contents.entry(&file.path).or_insert_with(|| snapshot.contents(file));
        }
        let elfs: BTreeMap<_, _> = contents
            .iter()
            .filter_map(|(path, bytes)| Some((*path, Elf::parse(bytes.as_ref()?).ok()?)))
            .collect();
        let examine = |elf| LazyCell::new(move || loongsmith_reach::examine(elf).ok());
        let codes: BTreeMap<_, _> = elfs.iter().map(|(path, elf)| (*path, examine(elf))).collect();
        walk(snapshot, |address| {
            let file = snapshot.file_at(address)?;
            let offset = file.offset.checked_add(address - file.range.start)?;
            Some((codes.get(&file.path)?.as_ref()?, elfs.get(&file.path)?.address_of(offset)?))
        })
    }

    /// A line for each function, inlined ones included.
    pub(crate) fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (number, frame) in self.frames.iter().enumerate() {
            if let Stop::Signal(_) = frame.stop {
                lines.push("(the frames above handle a signal, which arrived in the next)".to_owned());
            }
            for Inlined { function, source, .. } in &frame.inlined {
                lines.push(format!("#{number} `{function}`, inlined{}", Source(source.as_ref())));
            }
            lines.push(format!("#{number} {frame}"));
        }
        lines.extend(self.cut_short.iter().map(|why| format!("the backtrace stops here: {why}")));
        lines
    }
}

fn walk<'a>(snapshot: &Snapshot, locate: impl Fn(u64) -> Option<Place<'a>>) -> Backtrace {
    let read = |address| snapshot.read(address).map(u64::from_le_bytes);
    let (mut stop, mut address, mut registers) = (Stop::Death, snapshot.pc, snapshot.registers);
    let mut frames = Vec::new();
    let cut_short = loop {
        let place = locate(address);
        let frame = Frame::new(snapshot, place, stop, address, registers);
        let is_wild_jump = stop == Stop::Death && frame.words[1].is_none();
        let caller = match (place, &frame.path) {
            // Nothing has run since the call.
            _ if is_wild_jump => Ok(registers),
            (Some((code, at)), _) => code.caller(at, &registers, &read).map_err(describe),
            (None, Some(_)) => Err("that file is deleted, damaged or too large to keep"),
            (None, None) => Err("that code is in no file"),
        };
        frames.push(frame);
        match caller {
            Ok(_) if frames.len() == MAX_FRAMES => {
                break Some(format!("it has more than {MAX_FRAMES} frames"));
            }
            // The first function of a thread saves no return address.
            Ok(caller) if caller[RA] == 0 => break None,
            Ok(caller) => {
                (stop, address, registers) = (Stop::Call, caller[RA].wrapping_sub(4), caller);
                // The call overwrote it.
                registers[RA] = 0;
            }
            Err(why) => {
                let guess = registers[RA].wrapping_sub(4);
                if locate(guess).is_some() {
                    frames.push(Frame::new(snapshot, locate(guess), Stop::GuessedCall, guess, registers));
                    break Some(format!("for frame #{}, {why}", frames.len() - 2));
                }
                break Some(why.to_owned());
            }
        }
        // A handler returns into the vDSO, which is no file.
        if snapshot.file_at(address).is_none()
            && let Some(interrupted) = read_signal_frame(snapshot, &registers)
        {
            (stop, address, registers) = interrupted;
        }
    };
    Backtrace { frames, cut_short }
}

fn describe(error: UnwindError) -> &'static str {
    match error {
        UnwindError::NoTable => {
            "the function has no unwind table; compile it with `-fasynchronous-unwind-tables`"
        }
        UnwindError::Unsupported => "the function's unwind table is damaged, or too complex",
        UnwindError::NoMemory => "the stack is damaged, or deeper than the 256 KiB that were kept",
    }
}

/// Saved registers are known by `$zero`, and by the thread's own `$tp`.
fn read_signal_frame(snapshot: &Snapshot, registers: &[u64; 32]) -> Option<(Stop, u64, [u64; 32])> {
    let word = |offset: u64| snapshot.read(registers[SP].wrapping_add(offset)).map(u64::from_le_bytes);
    let (number, start) = SIGNAL_FRAMES.into_iter().find(|&(_, start)| {
        word(start) != Some(0) && word(start + 8) == Some(0) && word(start + 24) == Some(registers[TP])
    })?;
    let saved: Option<Vec<_>> = (1..=32).map(|index| word(start + 8 * index)).collect();
    Some((Stop::Signal(word(number)? as u32), word(start)?, saved?.try_into().ok()?))
}

impl Frame {
    fn new(
        snapshot: &Snapshot,
        place: Option<Place>,
        stop: Stop,
        address: u64,
        registers: [u64; 32],
    ) -> Self {
        let instruction =
            |back: u64| place.and_then(|(code, at)| code.instruction_at(at.checked_sub(back)?).ok()?);
        // Memory has the last word, since a program may change its code.
        let word = |back: u64| {
            let in_memory = snapshot.read(address.wrapping_sub(back)).map(u32::from_le_bytes);
            in_memory.or_else(|| Some(instruction(back)?.word))
        };
        Self {
            stop,
            address,
            registers,
            path: snapshot.file_at(address).map(|file| file.path.clone()),
            instruction: instruction(0),
            words: [word(4), word(0)],
            inlined: place.map(|(code, at)| code.inlined_at(at)).unwrap_or_default(),
        }
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.instruction {
            Some(instruction) => write!(f, "{}", instruction.place)?,
            None => write!(f, "{:#x}", self.address)?,
        }
        if let Some(name) = self.path.as_ref().and_then(|path| path.rsplit('/').next()) {
            write!(f, " in {name}")?;
        }
        let source = match self.inlined.last() {
            Some(inlined) => inlined.call.as_ref(),
            None => self.instruction.as_ref().and_then(|instruction| instruction.source.as_ref()),
        };
        write!(f, "{}", Source(source))?;
        if self.stop == Stop::GuessedCall {
            f.write_str(", a guess from `$ra`")?;
        }
        Ok(())
    }
}

struct Source<'a>(Option<&'a SourceLine>);

impl fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |SourceLine { path, line }| write!(f, " ({path}:{line})"))
    }
}
