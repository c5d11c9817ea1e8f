//! The card's page tables. It reaches nothing that has not been mapped here.

#![allow(unsafe_code)]

use std::{
    cell::Cell,
    collections::BTreeMap,
    ops::Range,
    sync::atomic::{
        AtomicU8, AtomicU32, AtomicU64,
        Ordering::{Relaxed, SeqCst},
    },
};

use super::{POISON, Result, abi::Plain};

#[derive(Debug, Clone, Copy, Default)]
pub struct Rights {
    pub write: bool,
    pub execute: bool,
}

const READ: Rights = Rights { write: false, execute: false };
const WRITE: Rights = Rights { write: true, execute: false };
const EXECUTE: Rights = Rights { write: false, execute: true };

#[derive(Clone, Copy, Default)]
struct Mapping {
    start: u64,
    end: u64,
    /// Where this process has the first byte.
    host: u64,
    rights: Rights,
}

/// The program's threads use the same bytes at the same time, so every access is an atomic one.
#[derive(Default)]
pub struct AddressSpace {
    mappings: BTreeMap<u64, Mapping>,
    /// The last that held data, and the last that held code.
    recent: [Cell<Mapping>; 2],
}

impl AddressSpace {
    /// Returns false, and maps nothing, if any of the addresses is taken.
    ///
    /// # Safety
    ///
    /// `host` is aligned to 8 as `range` is, and has that many bytes with those rights until they are unmapped.
    pub unsafe fn map(&mut self, range: Range<u64>, host: u64, rights: Rights) -> bool {
        let is_free =
            self.mappings.range(..range.end).next_back().is_none_or(|(_, last)| last.end <= range.start);
        if is_free {
            self.mappings.insert(range.start, Mapping { start: range.start, end: range.end, host, rights });
        }
        is_free
    }

    /// Maps new zeroed memory, which is never freed.
    pub fn allocate(&mut self, address: u64, bytes: u64, rights: Rights) -> bool {
        let words: &[_] = Vec::from_iter((0..bytes.div_ceil(8)).map(|_| AtomicU64::new(0))).leak();
        // SAFETY: the words are aligned, and last for ever.
        address.is_multiple_of(8)
            && unsafe { self.map(address..address + bytes, words.as_ptr() as u64, rights) }
    }

    pub fn unmap(&mut self, start: u64) {
        self.mappings.remove(&start);
        self.recent = Default::default();
    }

    fn find(&self, address: u64) -> Option<Mapping> {
        self.mappings
            .range(..=address)
            .next_back()
            .map(|(_, mapping)| *mapping)
            .filter(|mapping| address < mapping.end)
    }

    pub fn mapping_at(&self, address: u64) -> Option<Range<u64>> {
        self.find(address).map(|mapping| mapping.start..mapping.end)
    }

    fn translate(&self, address: u64, bytes: u32, needs: Rights) -> Result<u64> {
        let recent = &self.recent[usize::from(needs.execute)];
        if !(recent.get().start..recent.get().end).contains(&address) {
            recent.set(self.find(address).unwrap_or_default());
        }
        let Mapping { start, end, host, rights } = recent.get();
        let why = match () {
            () if address.saturating_add(bytes.into()) > end => {
                match [address, address >> 32].map(|half| half as u32) {
                    halves if halves.iter().any(|half| half >> 16 == POISON >> 16) => {
                        "which was made from a register, LDS or an argument that nothing had written"
                    }
                    _ => "which is not mapped for the GPU",
                }
            }
            () if needs.write && !rights.write => "which is read-only",
            () if needs.execute && !rights.execute => "which is not executable",
            () => return Ok(host + (address - start)),
        };
        let verb = if needs.write {
            "writes"
        } else if needs.execute {
            "runs"
        } else {
            "reads"
        };
        Err(format!("{verb} {address:#x}, {why}"))
    }

    fn load_as(&self, address: u64, bytes: u32, needs: Rights) -> Result<u64> {
        if bytes == 2 || !address.is_multiple_of(bytes.into()) {
            let byte = |place: u32| self.load_as(address.wrapping_add(place.into()), 1, needs);
            return (0..bytes).try_fold(0, |value, place| Ok(value | byte(place)? << (8 * place)));
        }
        let host = self.translate(address, bytes, needs)?;
        // SAFETY: the bytes are mapped, and aligned to their size.
        Ok(unsafe {
            match bytes {
                8 => AtomicU64::from_ptr(host as _).load(Relaxed),
                4 => AtomicU32::from_ptr(host as _).load(Relaxed).into(),
                _ => AtomicU8::from_ptr(host as _).load(Relaxed).into(),
            }
        })
    }

    /// `bytes` is 1, 2, 4 or 8.
    pub fn load(&self, address: u64, bytes: u32) -> Result<u64> {
        self.load_as(address, bytes, READ)
    }

    pub fn fetch(&self, address: u64) -> Result<u32> {
        self.load_as(address, 4, EXECUTE).map(|word| word as u32)
    }

    pub fn store(&self, address: u64, bytes: u32, value: u64) -> Result<()> {
        if bytes == 2 || !address.is_multiple_of(bytes.into()) {
            return (0..bytes).try_for_each(|place| {
                self.store(address.wrapping_add(place.into()), 1, value >> (8 * place))
            });
        }
        let host = self.translate(address, bytes, WRITE)?;
        // SAFETY: the bytes are mapped, writable, and aligned to their size.
        unsafe {
            match bytes {
                8 => AtomicU64::from_ptr(host as _).store(value, Relaxed),
                4 => AtomicU32::from_ptr(host as _).store(value as u32, Relaxed),
                _ => AtomicU8::from_ptr(host as _).store(value as u8, Relaxed),
            }
        }
        Ok(())
    }

    /// Changes 4 or 8 bytes in one step, and returns what they were.
    pub fn update(&self, address: u64, bytes: u32, change: &dyn Fn(u64) -> u64) -> Result<u64> {
        if !matches!(bytes, 4 | 8) || !address.is_multiple_of(bytes.into()) {
            return Err(format!("uses an atomic of {bytes} bytes at {address:#x}, which is not aligned"));
        }
        let host = self.translate(address, bytes, WRITE)?;
        // SAFETY: as for a store.
        let (Ok(old) | Err(old)) = unsafe {
            match bytes {
                8 => AtomicU64::from_ptr(host as _).fetch_update(SeqCst, SeqCst, |old| Some(change(old))),
                _ => AtomicU32::from_ptr(host as _)
                    .fetch_update(SeqCst, SeqCst, |old| Some(change(old.into()) as u32))
                    .map(u64::from)
                    .map_err(u64::from),
            }
        };
        Ok(old)
    }

    /// Reads a structure, each of whose fields is read whole.
    pub fn read<T: Plain>(&self, address: u64) -> Result<T> {
        let (mut value, piece) = (T::default(), align_of::<T>());
        for offset in (0..size_of::<T>()).step_by(piece) {
            let bytes = self.load(address.wrapping_add(offset as u64), piece as u32)?.to_le_bytes();
            // SAFETY: the piece is within the value, and any bytes make a `T`.
            unsafe { (&raw mut value).cast::<u8>().add(offset).copy_from(bytes.as_ptr(), piece) };
        }
        Ok(value)
    }
}
