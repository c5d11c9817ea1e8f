//! Making queues, and the thread that is the card.

use std::{mem::offset_of, sync::atomic::Ordering, thread, time::Duration};

use super::{
    call::{Answer, DOORBELL_OFFSET, faults, our_gpu, require},
    packets::{Card, PACKET_BYTES, Queue},
    state::{CALLERS, Driver, shared},
};
use crate::card::{
    abi,
    fault::Fault,
    system::{self, stop},
};

const GPU_PAGE: u64 = 4096;
const MAX_QUEUES: u32 = 128;
/// A doorbell is plain memory here, so an idle card looks at it again after a pause that grows between these.
const PAUSES: [Duration; 2] = [Duration::from_micros(50), Duration::from_millis(2)];

impl Driver {
    /// Linux's test that a buffer is one whole mapping. It counts in the card's pages, so it takes any size below one.
    fn check_buffer(&self, address: u64, bytes: u64) -> Answer {
        let rounding = if faults().has(Fault::ExactBuffers) { 1 } else { system::page_size() };
        let bytes = bytes.checked_next_multiple_of(rounding).ok_or(abi::EINVAL)?;
        let mapping = self.memory.mapping_at(address).ok_or(abi::EINVAL)?;
        let is_whole = bytes < GPU_PAGE || bytes / GPU_PAGE == (mapping.end - mapping.start) / GPU_PAGE;
        require(address / GPU_PAGE == mapping.start / GPU_PAGE && is_whole, abi::EINVAL)
    }

    pub fn create_queue(&mut self, call: &mut abi::CreateQueue) -> Answer {
        our_gpu(call.gpu_id)?;
        if call.queue_type != abi::KFD_IOC_QUEUE_TYPE_COMPUTE_AQL {
            stop(&format!(
                "the model has only AQL queues, and none of KFD's type {}, such as SDMA",
                call.queue_type
            ));
        }
        require(
            call.ring_size.is_power_of_two() && call.ring_size >= abi::KFD_MIN_QUEUE_RING_SIZE,
            abi::EINVAL,
        )?;
        // The ring of a gfx8 queue is said to be twice its size, since it is mapped twice.
        let (page, ring) = (system::page_size(), u64::from(call.ring_size / 2));
        let is_refused =
            faults().has(Fault::NoQueues) || faults().has(Fault::SmallQueues) && ring > 64 * PACKET_BYTES;
        require(!is_refused, abi::EINVAL)?;
        self.check_buffer(call.ring_base_address, ring)?;
        if call.eop_buffer_address != 0 {
            self.check_buffer(call.eop_buffer_address, call.eop_buffer_size)?;
        }
        self.check_buffer(call.write_pointer_address, page)?;
        self.check_buffer(call.read_pointer_address, page)?;

        let field = offset_of!(abi::AmdQueue, read_dispatch_id_field_base_byte_offset)
            - offset_of!(abi::AmdQueue, read_dispatch_id);
        let distance =
            self.memory.load(call.read_pointer_address + field as u64, 4).map_err(|_| abi::EINVAL)?;
        let id = (0..MAX_QUEUES).find(|id| !self.queues.contains_key(id)).ok_or(abi::ENOMEM)?;
        self.doorbells.word(id).store(0, Ordering::Relaxed);
        let mut queue = Queue::new(
            call.ring_base_address,
            call.ring_size.into(),
            call.read_pointer_address.wrapping_sub(distance),
        );
        queue.is_active = call.queue_percentage > 0;
        self.queues.insert(id, queue);
        (call.queue_id, call.doorbell_offset) = (id, DOORBELL_OFFSET);
        if !std::mem::replace(&mut self.is_running, true) && !faults().has(Fault::DeadDoorbell) {
            let started = thread::Builder::new().name("gfx803".to_owned()).spawn(run_card);
            started.unwrap_or_else(|error| stop(&format!("cannot start the card's thread: {error}")));
        }
        Ok(())
    }

    pub fn update_queue(&mut self, call: &abi::UpdateQueue) -> Answer {
        let queue = self.queues.get_mut(&call.queue_id).ok_or(abi::EFAULT)?;
        if call.queue_percentage > 0
            && (call.ring_base_address, call.ring_size.into()) != (queue.ring, queue.ring_bytes)
        {
            stop("the model cannot give a queue another ring");
        }
        queue.is_active = call.queue_percentage > 0;
        Ok(())
    }

    /// Gives each queue one turn, and says whether any had something to do.
    fn serve(&mut self) -> bool {
        let card =
            Card { memory: &self.memory, scratch_base: self.scratch_base, step_limit: self.step_limit };
        let mut is_busy = false;
        for (id, queue) in self.queues.iter_mut().filter(|(_, queue)| queue.is_active) {
            let doorbell = self.doorbells.word(*id).load(Ordering::Acquire);
            is_busy |= queue.advance(doorbell, &card).unwrap_or_else(|why| stop(&why));
        }
        is_busy
    }
}

fn run_card() {
    let mut pause = PAUSES[0];
    loop {
        while CALLERS.load(Ordering::Relaxed) > 0 {
            thread::sleep(PAUSES[0]);
        }
        let is_busy = shared().serve();
        if is_busy {
            pause = PAUSES[0];
        } else {
            thread::sleep(pause);
            pause = (pause + pause / 4).min(PAUSES[1]);
        }
    }
}
