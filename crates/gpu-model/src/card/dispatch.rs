//! One launch of a kernel: its work-groups, the registers that their waves start with, and whose turn it is.

use super::{
    POISON, Result, STEPS_VARIABLE,
    abi::{self, DispatchPacket, KernelDescriptor},
    isa,
    launch::{Kernel, Launch, Scratch},
    memory::AddressSpace,
    wave::{DX10_CLAMP, EXEC, Flow, IEEE, LANES, Wave, WaveContext},
    wx3200,
};

/// How many work-groups run side by side. A kernel may not count on any number, and more would only be slower.
const RESIDENT: u32 = 4;
/// How many instructions a wave runs before the next one's turn.
const TURN: u64 = 97;
const MAX_GROUP_ITEMS: u64 = 1024;
const LDS_GRANULE: u32 = 512;
const SCALAR_GRANULE: u32 = 16;
const ENTRY_ALIGNMENT: u64 = 256;
/// A work-group's waves share the SIMDs of one compute unit, and each SIMD's vector registers.
const SIMDS: u32 = 4;
const SIMD_REGISTERS: u32 = 256;
/// As much as the implicit arguments of code object version 5, which a version 4 kernel must not read.
const POISONED_BYTES: u64 = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Working,
    /// Every wave is asleep or at a barrier, so they wait for the program.
    Waiting,
    Done,
}

struct Group {
    id: [u32; 3],
    waves: Vec<Wave>,
    lds: Vec<u8>,
}

pub struct Dispatch {
    kernel: Kernel,
    packet: DispatchPacket,
    descriptor: KernelDescriptor,
    size: [u32; 3],
    grid: [u32; 3],
    next_group: u128,
    /// Each has its own part of the scratch.
    places: Vec<Option<Group>>,
    steps_since_an_end: u64,
    /// The events that the kernel has signalled, for the driver to take.
    pub interrupts: Vec<u32>,
}

impl DispatchPacket {
    fn group_size(&self) -> [u32; 3] {
        [self.workgroup_size_x, self.workgroup_size_y, self.workgroup_size_z].map(u32::from)
    }

    fn group_items(&self) -> u64 {
        self.group_size().iter().map(|size| u64::from(*size)).product()
    }

    fn group_waves(&self) -> u32 {
        self.group_items().clamp(1, MAX_GROUP_ITEMS).div_ceil(LANES as u64) as u32
    }

    /// How many of its work-groups this scratch has room for.
    pub fn groups_in(&self, scratch: &Scratch) -> u32 {
        match u64::from(self.private_segment_size) * LANES as u64 {
            0 => u32::MAX,
            needed if needed > scratch.bytes_per_wave.into() => 0,
            _ => scratch.waves / self.group_waves(),
        }
    }
}

impl KernelDescriptor {
    fn vector_registers(&self) -> u32 {
        4 + 4 * part(self.compute_pgm_rsrc1, abi::AMD_COMPUTE_PGM_RSRC_ONE_GRANULATED_WORKITEM_VGPR_COUNT)
    }

    fn scalar_registers(&self) -> u32 {
        let eights =
            part(self.compute_pgm_rsrc1, abi::AMD_COMPUTE_PGM_RSRC_ONE_GRANULATED_WAVEFRONT_SGPR_COUNT);
        (8 + 8 * eights).next_multiple_of(SCALAR_GRANULE)
    }
}

/// The field of `word` that `mask` covers.
fn part(word: u32, mask: u32) -> u32 {
    (word & mask) >> mask.trailing_zeros()
}

impl Dispatch {
    pub fn new(packet: DispatchPacket, launch: Launch, memory: &AddressSpace) -> Result<Self> {
        let (size, grid) =
            (packet.group_size(), [packet.grid_size_x, packet.grid_size_y, packet.grid_size_z]);
        if !(1..=MAX_GROUP_ITEMS).contains(&packet.group_items()) || packet.setup & 3 == 0 {
            return Err(format!("a dispatch of {} dimensions has work-groups of {size:?}", packet.setup & 3));
        }
        if packet.group_segment_size > wx3200::LDS {
            return Err(format!(
                "a dispatch needs {} bytes of LDS, and the card has {}",
                packet.group_segment_size,
                wx3200::LDS
            ));
        }
        let descriptor: KernelDescriptor = memory
            .read(packet.kernel_object)
            .map_err(|why| format!("for a kernel's descriptor the card {why}"))?;
        let (registers, most) =
            (descriptor.vector_registers(), SIMD_REGISTERS / packet.group_waves().div_ceil(SIMDS));
        if registers > most {
            return Err(format!(
                "a kernel asks for {registers} vector registers, and work-groups of {size:?} leave each wave {most}"
            ));
        }
        let entry = packet.kernel_object.wrapping_add_signed(descriptor.kernel_code_entry_byte_offset);
        if !entry.is_multiple_of(ENTRY_ALIGNMENT) {
            return Err(format!(
                "a kernel starts at {entry:#x}, which the card needs aligned to {ENTRY_ALIGNMENT}"
            ));
        }
        let places = packet.groups_in(&launch.scratch).min(RESIDENT);
        if places == 0 {
            return Err(format!(
                "the queue's scratch has no room for {} bytes in each lane",
                packet.private_segment_size
            ));
        }
        let is_compiled = descriptor.kernarg_size() != 0;
        let end = packet.kernarg_address.saturating_add(descriptor.kernarg_size().next_multiple_of(4).into());
        let kernel = Kernel {
            entry,
            poisoned: end..end.saturating_add(if is_compiled { POISONED_BYTES } else { 0 }),
            is_compiled,
            launch,
        };
        let places = (0..places).map(|_| None).collect();
        Ok(Self {
            kernel,
            packet,
            descriptor,
            size,
            grid,
            next_group: 0,
            places,
            steps_since_an_end: 0,
            interrupts: Vec::new(),
        })
    }

    /// Gives each wave one turn.
    pub fn advance(&mut self, memory: &AddressSpace) -> Result<Progress> {
        for place in 0..self.places.len() {
            if self.places[place].is_none() {
                self.places[place] =
                    self.next_id().map(|id| self.start_group(id, place as u32)).transpose()?;
            }
        }
        let mut progress = Progress::Done;
        for place in &mut self.places {
            let Some(Group { id, waves, lds }) = place else { continue };
            let mut context =
                WaveContext { memory, lds, kernel: &self.kernel, interrupts: &mut self.interrupts };
            for (number, wave) in
                waves.iter_mut().enumerate().filter(|(_, wave)| matches!(wave.flow, Flow::Next | Flow::Sleep))
            {
                let within = |why| {
                    format!(
                        "in wave {number} of work-group {id:?} of the kernel at {:#x}, {why}",
                        self.kernel.entry
                    )
                };
                for _ in 0..TURN {
                    isa::step(wave, &mut context).map_err(within)?;
                    if wave.flow != Flow::Next {
                        break;
                    }
                }
                self.steps_since_an_end =
                    if wave.flow == Flow::End { 0 } else { self.steps_since_an_end + TURN };
                let limit = self.kernel.launch.step_limit;
                if self.steps_since_an_end > limit {
                    return Err(within(format!(
                        "at {:#x}: no wave has ended in {limit} instructions, so the kernel is taken as endless; `{STEPS_VARIABLE}` sets that number",
                        wave.pc
                    )));
                }
            }
            let has = |flow| waves.iter().any(|wave| wave.flow == flow);
            if has(Flow::Next) || !has(Flow::Sleep) {
                progress = Progress::Working;
            } else if progress == Progress::Done {
                progress = Progress::Waiting;
            }
            // A wave that has ended holds up no barrier.
            if !has(Flow::Next) && !has(Flow::Sleep) {
                if !has(Flow::Barrier) {
                    *place = None;
                    continue;
                }
                waves
                    .iter_mut()
                    .filter(|wave| wave.flow == Flow::Barrier)
                    .for_each(|wave| wave.flow = Flow::Next);
            }
        }
        Ok(progress)
    }

    fn next_id(&mut self) -> Option<[u32; 3]> {
        let [x, y, z] = [0, 1, 2].map(|axis| u128::from(self.grid[axis].div_ceil(self.size[axis])));
        let number = Some(self.next_group).filter(|number| *number < x * y * z)?;
        self.next_group += 1;
        Some([number % x, number / x % y, number / x / y].map(|id| id as u32))
    }

    fn start_group(&self, id: [u32; 3], place: u32) -> Result<Group> {
        // The last work-group along an axis may be smaller.
        let [x, y, z] =
            [0, 1, 2].map(|axis| self.size[axis].min(self.grid[axis] - id[axis] * self.size[axis]));
        let (items, mut waves) = (x * y * z, Vec::new());
        let count = items.div_ceil(LANES as u32);
        for (number, first) in (0..).zip((0..items).step_by(LANES)) {
            let information = u32::from(number == 0) << 31 | count;
            let mut wave = self.start_wave(id, information, place * self.packet.group_waves() + number);
            wave.set_pair(EXEC, u64::MAX >> (first + LANES as u32).saturating_sub(items));
            let axes = 1 + part(
                self.descriptor.compute_pgm_rsrc2,
                abi::AMD_COMPUTE_PGM_RSRC_TWO_ENABLE_VGPR_WORKITEM_ID,
            );
            for (axis, (step, size)) in (0..axes).zip([(1, x), (x, y), (x * y, z)]) {
                (first..items).zip(wave.row_mut(axis)?).for_each(|(item, lane)| *lane = item / step % size);
            }
            waves.push(wave);
        }
        let lds = vec![POISON as u8; self.packet.group_segment_size.next_multiple_of(LDS_GRANULE) as usize];
        Ok(Group { id, waves, lds })
    }

    /// Fills the scalar registers that the descriptor asks for, in the order of the ABI.
    fn start_wave(&self, id: [u32; 3], information: u32, scratch_slot: u32) -> Wave {
        let KernelDescriptor {
            compute_pgm_rsrc1: one, compute_pgm_rsrc2: two, kernel_code_properties, ..
        } = self.descriptor;
        let Launch { packet_address, queue_address, id: dispatch, scratch, .. } = self.kernel.launch;
        let private = self.packet.private_segment_size.next_multiple_of(4);
        let share = if private == 0 { 0 } else { scratch.bytes_per_wave };
        let offset = scratch_slot * share;
        let start = u64::from(scratch.resource[1] & 0xffff) << 32 | u64::from(scratch.resource[0]);
        let start = start + u64::from(offset);
        let (scalars, vectors) = (self.descriptor.scalar_registers(), self.descriptor.vector_registers());
        let mode = one >> abi::AMD_COMPUTE_PGM_RSRC_ONE_FLOAT_ROUND_MODE_32_SHIFT & 0xff
            | (part(one, abi::AMD_COMPUTE_PGM_RSRC_ONE_ENABLE_DX10_CLAMP) * DX10_CLAMP)
            | (part(one, abi::AMD_COMPUTE_PGM_RSRC_ONE_ENABLE_IEEE_MODE) * IEEE);
        let mut wave = Wave::new(self.kernel.entry, mode, scalars, vectors, start..start + u64::from(share));

        let pair = |value: u64| [value as u32, (value >> 32) as u32];
        let user: [(u32, &[u32]); 7] = [
            (abi::AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER, &scratch.resource),
            (abi::AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_DISPATCH_PTR, &pair(packet_address)),
            (abi::AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_QUEUE_PTR, &pair(queue_address)),
            (
                abi::AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_KERNARG_SEGMENT_PTR,
                &pair(self.packet.kernarg_address),
            ),
            (abi::AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_DISPATCH_ID, &pair(dispatch)),
            (abi::AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_FLAT_SCRATCH_INIT, &[scratch.offset, private]),
            (abi::AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_PRIVATE_SEGMENT_SIZE, &[private]),
        ];
        let system = [
            (abi::AMD_COMPUTE_PGM_RSRC_TWO_ENABLE_SGPR_WORKGROUP_ID_X, id[0]),
            (abi::AMD_COMPUTE_PGM_RSRC_TWO_ENABLE_SGPR_WORKGROUP_ID_Y, id[1]),
            (abi::AMD_COMPUTE_PGM_RSRC_TWO_ENABLE_SGPR_WORKGROUP_ID_Z, id[2]),
            (abi::AMD_COMPUTE_PGM_RSRC_TWO_ENABLE_SGPR_WORKGROUP_INFO, information),
            (abi::AMD_COMPUTE_PGM_RSRC_TWO_ENABLE_SGPR_PRIVATE_SEGMENT_WAVE_BYTE_OFFSET, offset),
        ];
        let users = part(two, abi::AMD_COMPUTE_PGM_RSRC_TWO_USER_SGPR_COUNT);
        let user =
            user.iter().filter(|(flag, _)| kernel_code_properties & flag != 0).flat_map(|(_, words)| *words);
        let system = system.iter().filter(|(flag, _)| two & flag != 0).map(|(_, word)| word);
        (0..users)
            .zip(user)
            .chain((users..).zip(system))
            .for_each(|(code, word)| wave.set_scalar(code, *word));
        wave
    }
}
