//! One wave of 64 lanes, and the memory that it can reach.

use std::ops::Range;

use super::{POISON, Result, fault::Fault, launch::Kernel, memory::AddressSpace};

pub const LANES: usize = 64;

pub const FLAT_SCRATCH: u32 = 102;
pub const VCC: u32 = 106;
pub const M0: u32 = 124;
pub const EXEC: u32 = 126;

/// The bit of the mode with which `clamp` turns a NaN into zero.
pub const DX10_CLAMP: u32 = 1 << 8;
/// The bit of the mode with which a signalling NaN counts, and a result's factor does not.
pub const IEEE: u32 = 1 << 9;

/// The flat addresses that KFD gives to LDS and to scratch on gfx8.
pub const LDS_APERTURE: u64 = 1 << 61;
pub const SCRATCH_APERTURE: u64 = LDS_APERTURE + (1 << 32);

/// One vector register.
pub type Row = [u32; LANES];

/// The numbers of the lanes in a mask.
pub fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % LANES)?;
        mask &= mask - 1;
        Some(lane)
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    Sleep,
    Barrier,
    End,
}

pub struct Wave {
    pub pc: u64,
    pub scc: bool,
    pub mode: u32,
    /// By their codes as operands, so `vcc`, `m0` and `exec` are among them.
    scalars: [u32; 128],
    /// How many of the numbered ones it has, and the highest that it has written. Reading others gives poison.
    scalar_registers: u32,
    highest_written: u32,
    vectors: Vec<Row>,
    /// The addresses of its share of the queue's scratch.
    pub scratch: Range<u64>,
    /// How its last instruction left it.
    pub flow: Flow,
}

impl Wave {
    pub fn new(
        pc: u64,
        mode: u32,
        scalar_registers: u32,
        vector_registers: u32,
        scratch: Range<u64>,
    ) -> Self {
        let vectors = vec![[POISON; LANES]; vector_registers as usize];
        Self {
            pc,
            scc: false,
            mode,
            scalars: [POISON; 128],
            scalar_registers,
            highest_written: 0,
            vectors,
            scratch,
            flow: Flow::Next,
        }
    }

    pub fn scalar(&self, code: u32) -> u32 {
        self.scalars[code as usize]
    }

    pub fn set_scalar(&mut self, code: u32, value: u32) {
        self.scalars[code as usize] = value;
        if code < FLAT_SCRATCH {
            self.highest_written = self.highest_written.max(code);
        }
    }

    pub fn check_scalars(&self) -> Result<()> {
        match (self.highest_written, self.scalar_registers) {
            (index, count) if index < count => Ok(()),
            (index, count) => Err(format!(
                "writes s{index}, but the kernel's descriptor gives it only {count} scalar registers"
            )),
        }
    }

    pub fn pair(&self, code: u32) -> u64 {
        u64::from(self.scalar(code + 1)) << 32 | u64::from(self.scalar(code))
    }

    pub fn set_pair(&mut self, code: u32, value: u64) {
        self.set_scalar(code, value as u32);
        self.set_scalar(code + 1, (value >> 32) as u32);
    }

    pub fn exec(&self) -> u64 {
        self.pair(EXEC)
    }

    /// Whether the mode keeps the subnormal numbers of this width that come in (bit 0) and go out (bit 1).
    pub fn subnormals(&self, bits: u32) -> u32 {
        self.mode >> if bits == 32 { 4 } else { 6 } & 3
    }

    pub fn row(&self, index: u32) -> Result<&Row> {
        self.vectors.get(index as usize).ok_or_else(|| no_register(index, self.vectors.len()))
    }

    pub fn row_mut(&mut self, index: u32) -> Result<&mut Row> {
        let count = self.vectors.len();
        self.vectors.get_mut(index as usize).ok_or_else(|| no_register(index, count))
    }
}

fn no_register(index: u32, count: usize) -> String {
    format!("uses v{index}, but the kernel's descriptor asks for only {count} vector registers")
}

#[derive(Clone, Copy)]
pub enum Location {
    Global(u64),
    Scratch(u64),
    Lds(u64),
}

/// gfx8 drops the low bits of an address in LDS, where later cards do not.
pub fn check_lds_alignment(offset: u64, bytes: u32) -> Result<()> {
    match bytes.next_power_of_two() {
        alignment if offset.is_multiple_of(alignment.into()) => Ok(()),
        alignment => Err(format!(
            "reaches {bytes} bytes at {offset:#x} of LDS, which gfx8 needs aligned to {alignment}"
        )),
    }
}

pub struct WaveContext<'a> {
    pub memory: &'a AddressSpace,
    pub lds: &'a mut [u8],
    pub kernel: &'a Kernel,
    /// The events that the kernel has signalled.
    pub interrupts: &'a mut Vec<u32>,
}

impl WaveContext<'_> {
    fn lds_range(&self, offset: u64, bytes: u32) -> Result<Range<usize>> {
        let range = offset as usize..offset as usize + bytes as usize;
        match self.lds.len() {
            size if range.end > size => {
                Err(format!("reaches byte {offset:#x} of LDS, but the work-group has {size} bytes"))
            }
            _ => check_lds_alignment(offset, bytes).map(|()| range),
        }
    }

    pub fn load(&self, place: Location, bytes: u32) -> Result<u64> {
        match place {
            Location::Global(address) if self.kernel.poisoned.contains(&address) => {
                Ok((u64::from(POISON) * 0x1_0000_0001) >> (64 - 8 * bytes))
            }
            Location::Global(address) | Location::Scratch(address) => self.memory.load(address, bytes),
            Location::Lds(offset) => {
                let stored = &self.lds[self.lds_range(offset, bytes)?];
                Ok(stored.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte)))
            }
        }
    }

    pub fn store(&mut self, place: Location, bytes: u32, value: u64) -> Result<()> {
        match place {
            Location::Global(_)
                if self.kernel.is_compiled && self.kernel.launch.faults.has(Fault::LostStores) =>
            {
                Ok(())
            }
            Location::Global(address) | Location::Scratch(address) => {
                self.memory.store(address, bytes, value)
            }
            Location::Lds(offset) => {
                let range = self.lds_range(offset, bytes)?;
                self.lds[range].copy_from_slice(&value.to_le_bytes()[..bytes as usize]);
                Ok(())
            }
        }
    }

    pub fn update(&mut self, place: Location, bytes: u32, change: &dyn Fn(u64) -> u64) -> Result<u64> {
        match place {
            Location::Global(address) | Location::Scratch(address) => {
                self.memory.update(address, bytes, change)
            }
            Location::Lds(_) => {
                let old = self.load(place, bytes)?;
                self.store(place, bytes, change(old)).map(|()| old)
            }
        }
    }
}
