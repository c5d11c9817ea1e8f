//! Buffer objects: the card's memory, the system's, and pages of the program's own.

use super::{
    call::{ADDRESS_SPACE_BYTES, Answer, our_gpu, require},
    state::{Buffer, Driver},
};
use crate::card::{
    abi,
    memory::Rights,
    system::{self, UserBytes},
    wx3200,
};

impl Buffer {
    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    /// gfx8 reads past the end of a ring, so the same pages are mapped again behind it.
    fn starts(&self) -> impl Iterator<Item = u64> + use<> {
        let copies = if self.has(abi::KFD_IOC_ALLOC_MEM_FLAGS_AQL_QUEUE_MEM) { 2 } else { 1 };
        [self.address, self.address + self.length].into_iter().take(copies)
    }
}

pub fn check_devices(bytes: UserBytes, list: u64, count: u32) -> Answer {
    require(count > 0, abi::EINVAL)?;
    (0..u64::from(count)).try_for_each(|place| our_gpu(bytes.pointed(list + 4 * place, 4).read()))
}

impl Driver {
    pub fn available(&self) -> u64 {
        let own = self.buffers.values().filter(|buffer| buffer.has(abi::KFD_IOC_ALLOC_MEM_FLAGS_VRAM));
        wx3200::MEMORY - own.map(|buffer| buffer.length).sum::<u64>()
    }

    pub fn allocate(&mut self, call: &mut abi::Allocate) -> Answer {
        let (page, has) = (system::page_size(), |flag: u32| call.flags & flag != 0);
        our_gpu(call.gpu_id)?;
        require(self.has_vm && call.size != 0 && call.va_addr.is_multiple_of(page), abi::EINVAL)?;
        require(call.va_addr.saturating_add(call.size) <= ADDRESS_SPACE_BYTES, abi::EINVAL)?;
        let length =
            (call.size >> u32::from(has(abi::KFD_IOC_ALLOC_MEM_FLAGS_AQL_QUEUE_MEM))).next_multiple_of(page);
        let (host, pages) = if has(abi::KFD_IOC_ALLOC_MEM_FLAGS_VRAM | abi::KFD_IOC_ALLOC_MEM_FLAGS_GTT) {
            require(has(abi::KFD_IOC_ALLOC_MEM_FLAGS_GTT) || length <= self.available(), abi::ENOMEM)?;
            let pages = self.store.allocate(length).ok_or(abi::ENOMEM)?;
            (pages.address, Some(pages))
        } else if has(abi::KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) {
            require(call.mmap_offset != 0 && system::is_mapped(call.mmap_offset, length), abi::EFAULT)?;
            (call.mmap_offset, None)
        } else if has(abi::KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL) {
            require(length == self.doorbells.length, abi::EINVAL)?;
            (self.doorbells.address, None)
        } else {
            // gfx8 has no page of registers to give to a program.
            return Err(if has(abi::KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP) { abi::ENOMEM } else { abi::EINVAL });
        };
        self.last_handle += 1;
        call.handle = u64::from(wx3200::GPU_ID) << 32 | self.last_handle;
        call.mmap_offset = pages.as_ref().map_or(0, |pages| pages.offset);
        let buffer =
            Buffer { address: call.va_addr, length, flags: call.flags, host, pages, is_mapped: false };
        self.buffers.insert(call.handle, buffer);
        Ok(())
    }

    pub fn free(&mut self, handle: u64) -> Answer {
        require(!self.buffers.get(&handle).ok_or(abi::EINVAL)?.is_mapped, abi::EBUSY)?;
        self.buffers.remove(&handle);
        Ok(())
    }

    #[allow(unsafe_code)]
    pub fn map(&mut self, handle: u64) -> Answer {
        let buffer = self.buffers.get_mut(&handle).ok_or(abi::EINVAL)?;
        let rights = Rights {
            write: buffer.has(abi::KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE),
            execute: buffer.has(abi::KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE),
        };
        for start in buffer.starts().filter(|_| !buffer.is_mapped) {
            // SAFETY: the model's own pages stay until the buffer is freed, which it cannot be while it is mapped.
            // The program must keep its own pages as long; where it does not, it crashes as it would fault a card.
            if !unsafe { self.memory.map(start..start + buffer.length, buffer.host, rights) } {
                buffer.starts().take_while(|done| *done != start).for_each(|done| self.memory.unmap(done));
                return Err(abi::EINVAL);
            }
        }
        buffer.is_mapped = true;
        Ok(())
    }

    pub fn unmap(&mut self, handle: u64) -> Answer {
        let buffer = self.buffers.get_mut(&handle).ok_or(abi::EINVAL)?;
        let holds = |address| (buffer.address..buffer.address + buffer.length).contains(&address);
        require(buffer.is_mapped, abi::EINVAL)?;
        require(!self.queues.values().any(|queue| holds(queue.ring) || holds(queue.descriptor)), abi::EBUSY)?;
        buffer.starts().for_each(|start| self.memory.unmap(start));
        buffer.is_mapped = false;
        Ok(())
    }

    /// Whether a buffer starts at this offset of the render node, and is that long.
    pub fn has_pages(&self, offset: u64, length: u64) -> bool {
        let mut pages = self.buffers.values().filter_map(|buffer| buffer.pages.as_ref());
        pages.any(|pages| pages.offset == offset && length <= pages.length)
    }
}
