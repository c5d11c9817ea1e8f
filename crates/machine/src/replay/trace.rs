//! Where a process was when SIGILL ended it, from QEMU's trace of its system calls.

use std::{collections::HashMap, io::BufRead, ops::Range};

use object::{Object, ObjectSegment, SegmentFlags, elf::PF_X};

/// The loader is the only other thing that QEMU maps by itself, and is smaller than this.
const LOADER_SIZE: u64 = 1 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Place {
    /// At this offset of a file that the process mapped.
    File(String, u64),
    /// So far into the program's code.
    Program(u64),
    /// So far from the loader's entry point, wrapping.
    Loader(u64),
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Fault {
    pub address: u64,
    pub word: Option<u32>,
    pub place: Place,
}

/// A file and an offset in it; nothing for anonymous memory.
type Backing = Option<(String, u64)>;

#[derive(Default)]
struct Process {
    code: Range<u64>,
    entry: u64,
    open: HashMap<String, String>,
    /// The latest last, each with its file and offset.
    mapped: Vec<(Range<u64>, Backing)>,
    /// The length, file and offset of an `mmap` whose result is to come.
    asked: Option<(u64, Backing)>,
    refused: Option<(u64, u32)>,
    fault: Option<Fault>,
}

fn number(text: &str) -> Option<u64> {
    let text = text.trim();
    text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())
}

/// Nothing if the process met no such instruction, or handled the signal.
pub(super) fn fatal_fault(trace: impl BufRead) -> Option<Fault> {
    let mut process = Process::default();
    for line in trace.split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        if line.contains("user_dump_core_and_abort ") && line.contains(" signal 4 ") {
            return process.fault;
        }
        process.follow(&line);
    }
    None
}

impl Process {
    fn follow(&mut self, line: &str) -> Option<()> {
        let after = |start: &str| Some(line.split_once(start)?.1);
        if let Some(rest) = after(" openat(") {
            let (path, result) = rest.split_once('"')?.1.rsplit_once("\",")?;
            self.open.insert(result.rsplit_once(" = ")?.1.to_owned(), path.to_owned());
        } else if let Some(rest) = after(" mmap(") {
            self.asked = None;
            let arguments: Vec<_> = rest.split_once(')')?.0.split(',').collect();
            let [_, length, _, _, descriptor, offset] = arguments[..] else { return None };
            self.asked = Some((number(length)?, self.open.get(descriptor).cloned().zip(number(offset))));
        } else if let Some(result) = line.strip_prefix(" = ") {
            // A table of the address space stands between the call and its result.
            let ((length, file), start) = (self.asked.take()?, number(result)?);
            self.mapped.retain(|(range, _)| *range != (start..start.saturating_add(length)));
            self.mapped.push((start..start.checked_add(length)?, file));
        } else if let Some(rest) = after("unknown opcode. ") {
            let (address, word) = rest.split_once(':')?;
            self.refused = Some((number(address)?, number(word)?.try_into().ok()?));
        } else if let Some(rest) = after("--- SIGILL {") {
            let address = number(rest.split_once("si_addr=")?.1.split_once('}')?.0)?;
            let word = self.refused.filter(|(at, _)| *at == address).map(|(_, word)| word);
            self.fault = Some(Fault { address, word, place: self.place(address) });
        } else {
            match line.split_once(' ')? {
                ("start_code", value) => self.code.start = number(value)?,
                ("end_code", value) => self.code.end = number(value)?,
                ("entry", value) => self.entry = number(value)?,
                _ => {}
            }
        }
        Some(())
    }

    fn place(&self, address: u64) -> Place {
        match self.mapped.iter().rfind(|(range, _)| range.contains(&address)) {
            Some((range, Some((path, offset)))) => {
                Place::File(path.clone(), offset.wrapping_add(address - range.start))
            }
            None if self.code.contains(&address) => Place::Program(address - self.code.start),
            None if address.abs_diff(self.entry) < LOADER_SIZE => {
                Place::Loader(address.wrapping_sub(self.entry))
            }
            _ => Place::Unknown,
        }
    }
}

impl Place {
    /// The address as the file itself counts.
    pub(super) fn address_in(&self, elf: &[u8]) -> Option<u64> {
        let elf = object::read::elf::ElfFile64::<object::LittleEndian>::parse(elf).ok()?;
        let mut code = elf
            .segments()
            .filter(|it| matches!(it.flags(), SegmentFlags::Elf { p_flags } if p_flags & PF_X != 0));
        match *self {
            Self::File(_, offset) => code.find_map(|segment| {
                let (start, length) = segment.file_range();
                segment.address().checked_add(offset.checked_sub(start).filter(|within| *within < length)?)
            }),
            Self::Program(distance) => code.next()?.address().checked_add(distance),
            Self::Loader(distance) => Some(elf.entry().wrapping_add(distance)),
            Self::Unknown => None,
        }
    }
}
