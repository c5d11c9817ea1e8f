//! The packet processor of one queue. It finishes each packet before it takes the next.

use std::{
    mem::offset_of,
    sync::atomic::{Ordering, fence},
};

use super::{call::faults, events};
use crate::card::{
    Result,
    abi::{self, AmdQueue, Signal},
    clock,
    dispatch::{Dispatch, Progress},
    fault::Fault,
    launch::{Launch, Scratch},
    memory::AddressSpace,
};

pub const PACKET_BYTES: u64 = 64;

// What the firmware puts in a queue's `queue_inactive_signal`, as ROCr's handler reads it.
const NEEDS_SCRATCH: u64 = 1;
const DONE_WITH_SCRATCH: u64 = 512;

// The opcodes of ROCr's amd_gpu_pm4.h.
const NOP: u32 = 0x10;
const INDIRECT_BUFFER: u32 = 0x3f;
const RELEASE_MEM: u32 = 0x49;
const ACQUIRE_MEM: u32 = 0x58;

pub struct Card<'a> {
    pub memory: &'a AddressSpace,
    pub scratch_base: u64,
    pub step_limit: u64,
}

pub struct Queue {
    pub ring: u64,
    /// As the driver was told: both mappings.
    pub ring_bytes: u64,
    /// The address of its `amd_queue_t`.
    pub descriptor: u64,
    pub is_active: bool,
    next: u64,
    began: u64,
    state: State,
}

enum State {
    Reading,
    /// With its completion signal.
    Running(Box<Dispatch>, u64),
    AwaitingScratch,
    ReturningScratch,
}

impl Card<'_> {
    fn change_signal(&self, address: u64, change: &dyn Fn(u64) -> u64) -> Result<()> {
        let signal: Signal = self.memory.read(address)?;
        self.memory.update(address + offset_of!(Signal, value) as u64, 8, change)?;
        if signal.event_mailbox_ptr != 0 {
            self.memory.store(signal.event_mailbox_ptr, 8, signal.event_id.into())?;
            events::interrupt(signal.event_id);
        }
        Ok(())
    }

    fn is_zero(&self, signal: u64) -> Result<bool> {
        let value = self.memory.load(signal.wrapping_add(offset_of!(Signal, value) as u64), 8)?;
        fence(Ordering::Acquire);
        Ok(value == 0)
    }

    /// On gfx8 ROCr puts PM4 commands straight into a packet's place. It needs them only for the caches.
    fn run_commands(&self, mut address: u64, words: u64, may_jump: bool) -> Result<()> {
        let end = address + 4 * words;
        while address < end {
            let word = |place: u64| self.memory.read::<u32>(address + 4 * place);
            let header = word(0)?;
            match (header >> 30, header >> 8 & 0xff) {
                (3, NOP | RELEASE_MEM | ACQUIRE_MEM) => {}
                (3, INDIRECT_BUFFER) if may_jump => {
                    let start = u64::from(word(2)? & 0xffff) << 32 | u64::from(word(1)? & !3);
                    self.run_commands(start, (word(3)? & 0xf_ffff).into(), false)?;
                }
                _ => {
                    return Err(format!(
                        "finds {header:#010x} at {address:#x}, which starts no packet or command that the model has"
                    ));
                }
            }
            address += 4 * u64::from(2 + (header >> 16 & 0x3fff));
        }
        Ok(())
    }
}

impl Queue {
    pub fn new(ring: u64, ring_bytes: u64, descriptor: u64) -> Self {
        Self { ring, ring_bytes, descriptor, is_active: true, next: 0, began: 0, state: State::Reading }
    }

    fn slot(&self) -> u64 {
        self.ring + self.next * PACKET_BYTES % self.ring_bytes
    }

    /// The old doorbell holds the low half of the number after the last packet. Returns whether there was work.
    pub fn advance(&mut self, doorbell: u32, card: &Card) -> Result<bool> {
        let number = self.next;
        let within = |why| format!("for packet {number} of a queue the card {why}");
        let own = || card.memory.read::<AmdQueue>(self.descriptor).map_err(within);
        let has_waited = match &mut self.state {
            State::Reading if doorbell.wrapping_sub(number as u32).cast_signed() <= 0 => return Ok(false),
            State::Reading => return self.take_packet(card),
            State::Running(dispatch, signal) => {
                let (progress, signal) = (dispatch.advance(card.memory)?, *signal);
                dispatch.interrupts.drain(..).for_each(events::interrupt);
                if progress == Progress::Done {
                    self.finish_kernel(signal, card).map_err(within)?;
                }
                return Ok(progress != Progress::Waiting);
            }
            State::AwaitingScratch => card.is_zero(own()?.queue_inactive_signal).map_err(within)?,
            State::ReturningScratch => {
                own()?.queue_properties & abi::AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE == 0
            }
        };
        if has_waited {
            self.state = State::Reading;
        }
        Ok(has_waited)
    }

    fn take_packet(&mut self, card: &Card) -> Result<bool> {
        let (slot, number) = (self.slot(), self.next);
        let within = |why| format!("for packet {number} of a queue the card {why}");
        let kind = card.memory.load(slot, 4).map_err(within)? as u8;
        fence(Ordering::Acquire);
        self.began = clock::ticks();
        let signal = match kind {
            abi::HSA_PACKET_TYPE_INVALID => return Ok(false),
            abi::HSA_PACKET_TYPE_KERNEL_DISPATCH if faults().has(Fault::HungKernels) => return Ok(false),
            abi::HSA_PACKET_TYPE_KERNEL_DISPATCH => {
                let (packet, own) = (
                    card.memory.read(slot).map_err(within)?,
                    card.memory.read(self.descriptor).map_err(within)?,
                );
                return self.start_kernel(packet, &own, card).map(|()| true);
            }
            abi::HSA_PACKET_TYPE_BARRIER_AND | abi::HSA_PACKET_TYPE_BARRIER_OR => {
                let packet: abi::BarrierPacket = card.memory.read(slot).map_err(within)?;
                let signals = packet.dep_signal.iter().filter(|signal| **signal != 0);
                let states = signals
                    .map(|signal| card.is_zero(*signal))
                    .collect::<Result<Vec<_>>>()
                    .map_err(within)?;
                let is_open = if kind == abi::HSA_PACKET_TYPE_BARRIER_OR {
                    states.contains(&true)
                } else {
                    !states.contains(&false)
                };
                if !is_open {
                    return Ok(false);
                }
                packet.completion_signal
            }
            abi::HSA_PACKET_TYPE_VENDOR_SPECIFIC => {
                card.run_commands(slot, PACKET_BYTES / 4, true).map(|()| 0).map_err(within)?
            }
            _ => return Err(within(format!("finds the type {kind}, which the model lacks"))),
        };
        self.finish_packet(signal, card).map(|()| true).map_err(within)
    }

    fn start_kernel(&mut self, packet: abi::DispatchPacket, own: &AmdQueue, card: &Card) -> Result<()> {
        let scratch = Scratch {
            resource: own.scratch_resource_descriptor,
            base: card.scratch_base,
            offset: own.scratch_backing_memory_location as u32,
            bytes_per_wave: (own.compute_tmpring_size >> 12 & 0x1fff) << 10,
            waves: own.compute_tmpring_size & 0xfff,
        };
        if packet.groups_in(&scratch) == 0 {
            self.state = State::AwaitingScratch;
            let asked = card.change_signal(own.queue_inactive_signal, &|_| NEEDS_SCRATCH);
            return asked.map_err(|why| format!("to ask for scratch the card {why}"));
        }
        let launch = Launch {
            packet_address: self.slot(),
            queue_address: self.descriptor,
            id: self.next,
            scratch,
            faults: faults(),
            step_limit: card.step_limit,
        };
        self.state =
            State::Running(Box::new(Dispatch::new(packet, launch, card.memory)?), packet.completion_signal);
        Ok(())
    }

    fn finish_kernel(&mut self, signal: u64, card: &Card) -> Result<()> {
        let own: AmdQueue = card.memory.read(self.descriptor)?;
        self.state = State::Reading;
        self.finish_packet(signal, card)?;
        if own.queue_properties & abi::AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE != 0 {
            self.state = State::ReturningScratch;
            card.change_signal(own.queue_inactive_signal, &|_| DONE_WITH_SCRATCH)?;
        }
        Ok(())
    }

    fn finish_packet(&mut self, signal: u64, card: &Card) -> Result<()> {
        let (memory, own) = (card.memory, card.memory.read::<AmdQueue>(self.descriptor)?);
        memory.update(self.slot(), 4, &|header| header & !0xff | u64::from(abi::HSA_PACKET_TYPE_INVALID))?;
        self.next += 1;
        memory.update(self.descriptor + offset_of!(AmdQueue, read_dispatch_id) as u64, 8, &|_| self.next)?;
        if signal == 0 {
            return Ok(());
        }
        if own.queue_properties & abi::AMD_QUEUE_PROPERTIES_ENABLE_PROFILING != 0 {
            memory.store(signal.wrapping_add(offset_of!(Signal, start_ts) as u64), 8, self.began)?;
            memory.store(signal.wrapping_add(offset_of!(Signal, end_ts) as u64), 8, clock::ticks())?;
        }
        card.change_signal(signal, &|value| value.wrapping_sub(1))
    }
}
