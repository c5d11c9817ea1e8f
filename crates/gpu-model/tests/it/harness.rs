//! A card without a driver, for kernels that clang has compiled.

use loongsmith_gpu_model::card::{
    Result,
    abi::DispatchPacket,
    dispatch::{Dispatch, Progress},
    fault::Faults,
    launch::{Launch, Scratch},
    memory::{AddressSpace, Rights},
};
use loongsmith_testkit::Lab;
use object::{Object, ObjectSegment, ObjectSymbol};

pub const CODE: u64 = 0x10_0000;
pub const DATA: u64 = 0x1_0000_0000;
pub const DATA_BYTES: u64 = 1 << 20;
pub const PACKET: u64 = 0x4000;
const QUEUE: u64 = PACKET + 0x100;
const ARGUMENTS: u64 = PACKET + 0x400;
const SCRATCH: u64 = 0x2_0000_0000;
const WAVES: u32 = 8;
const WAVE_BYTES: u32 = 64 << 10;

pub fn lab() -> Lab {
    Lab::new(&["clang-22", "clang-tools-22", "lld-22", "llvm-22"])
}

/// A code object of version 4.
pub fn compile(source: &str, flags: &str) -> Vec<u8> {
    let lab = lab();
    lab.write("k.c", source);
    let target = "--target=amdgcn-amd-amdhsa -mcpu=gfx803 -mcode-object-version=4 -nogpulib -fno-lto";
    // Version 4 would otherwise give 16 KiB of stack to each lane of a kernel that calls.
    let stack = "-mllvm -amdgpu-assume-external-call-stack-size=256";
    lab.sh(&format!("clang-22 {target} {stack} {flags} k.c -o k"));
    fs_err::read(lab.path("k")).unwrap()
}

/// The same numbers on every run.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.next() as usize % choices.len()]
    }
}

pub struct Harness<'a> {
    pub memory: AddressSpace,
    image: object::File<'a>,
    pub faults: Faults,
}

impl<'a> Harness<'a> {
    pub fn new(image: &'a [u8]) -> Self {
        let (image, mut memory) = (object::File::parse(image).unwrap(), AddressSpace::default());
        let data = Rights { write: true, execute: false };
        let end = image.segments().map(|segment| segment.address() + segment.size()).max().unwrap();
        assert!(memory.allocate(CODE, end, Rights { write: true, execute: true }));
        assert!(memory.allocate(DATA, DATA_BYTES, data) && memory.allocate(PACKET, 0x1000, data));
        assert!(memory.allocate(SCRATCH, (WAVES * WAVE_BYTES).into(), data));
        for segment in image.segments() {
            for (address, byte) in (CODE + segment.address()..).zip(segment.data().unwrap()) {
                memory.store(address, 1, (*byte).into()).unwrap();
            }
        }
        // The apertures, where a version 4 kernel looks for them.
        memory.store(QUEUE + 0x40, 8, 0x2000_0001_2000_0000).unwrap();
        Self { memory, image, faults: Faults::default() }
    }

    pub fn address(&self, symbol: &str) -> u64 {
        CODE + self.image.symbols().find(|found| found.name() == Ok(symbol)).unwrap().address()
    }

    pub fn words(&self, count: u64) -> Vec<u32> {
        (0..count).map(|place| self.memory.load(DATA + 4 * place, 4).unwrap() as u32).collect()
    }

    /// Runs a kernel whose one argument is [`DATA`].
    pub fn launch(&self, kernel: &str, grid: [u32; 3], group: [u16; 3]) -> Result<()> {
        let descriptor = self.address(&format!("{kernel}.kd"));
        let size = |offset| self.memory.load(descriptor + offset, 4).unwrap() as u32;
        self.memory.store(ARGUMENTS, 8, DATA)?;
        let packet = DispatchPacket {
            setup: 3,
            workgroup_size_x: group[0],
            workgroup_size_y: group[1],
            workgroup_size_z: group[2],
            grid_size_x: grid[0],
            grid_size_y: grid[1],
            grid_size_z: grid[2],
            group_segment_size: size(0),
            private_segment_size: size(4),
            kernel_object: descriptor,
            kernarg_address: ARGUMENTS,
            ..DispatchPacket::default()
        };
        let resource =
            [SCRATCH as u32, (SCRATCH >> 32) as u32 | 1 << 31, WAVES * WAVE_BYTES, 0b1_11_01 << 19];
        let scratch =
            Scratch { resource, base: SCRATCH, offset: 0, bytes_per_wave: WAVE_BYTES, waves: WAVES };
        let launch = Launch {
            packet_address: PACKET,
            queue_address: QUEUE,
            id: 0,
            scratch,
            faults: self.faults,
            step_limit: 50_000,
        };
        let mut dispatch = Dispatch::new(packet, launch, &self.memory)?;
        while dispatch.advance(&self.memory)? != Progress::Done {}
        Ok(())
    }
}
