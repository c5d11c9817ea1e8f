//! KFD, for one process and one card.

mod buffers;
pub mod call;
mod events;
mod packets;
mod queues;
pub mod render;
mod state;

use self::{
    call::{ADDRESS_SPACE_BYTES, Answer, DOORBELL_OFFSET, faults, our_gpu, require, with},
    state::{driver, refuse_fork},
};
use super::{
    abi, clock,
    fault::Fault,
    system::{self, UserBytes, stop},
    wave::{LDS_APERTURE, SCRATCH_APERTURE},
    wx3200,
};

/// ROCr 6.4 uses nothing that later versions added.
const VERSION: abi::Version = abi::Version { major_version: 1, minor_version: 18 };
/// The descriptor and offset that stand for this part of `/dev/kfd`.
pub fn kfd_mapping(offset: u64, length: u64) -> Result<(i32, u64), i32> {
    if offset != DOORBELL_OFFSET {
        stop(&format!("the model's /dev/kfd maps only the doorbells, and not offset {offset:#x}"));
    }
    let driver = driver();
    require(length == driver.doorbells.length, abi::EINVAL)
        .map(|()| (driver.store.descriptor(), driver.doorbells.offset))
}

/// `is_render_node` says that of a descriptor.
pub fn ioctl(number: u8, bytes: UserBytes, is_render_node: fn(i32) -> bool) -> Answer {
    refuse_fork();
    let event = || bytes.read::<abi::NamedEvent>().event_id;
    match number {
        abi::AMDKFD_IOC_GET_VERSION => with(bytes, |version| {
            *version = VERSION;
            Ok(())
        }),
        abi::AMDKFD_IOC_GET_CLOCK_COUNTERS => with(bytes, |counters: &mut abi::ClockCounters| {
            let (now, ticks) = (system::nanoseconds(), clock::ticks());
            (counters.gpu_clock_counter, counters.cpu_clock_counter) = (ticks, now);
            (counters.system_clock_counter, counters.system_clock_freq) = (now, 1_000_000_000);
            Ok(())
        }),
        abi::AMDKFD_IOC_GET_PROCESS_APERTURES_NEW => with(bytes, |call: &mut abi::GetApertures| {
            if std::mem::replace(&mut call.num_of_nodes, 1) != 0 {
                bytes
                    .pointed(call.kfd_process_device_apertures_ptr, size_of::<abi::Apertures>())
                    .write(&apertures());
            }
            Ok(())
        }),
        abi::AMDKFD_IOC_ACQUIRE_VM => {
            let call: abi::AcquireVm = bytes.read();
            our_gpu(call.gpu_id)?;
            require(is_render_node(call.drm_fd as i32) && !faults().has(Fault::NoVm), abi::EINVAL)?;
            driver().has_vm = true;
            Ok(())
        }
        abi::AMDKFD_IOC_SET_SCRATCH_BACKING_VA => {
            let call: abi::ScratchBacking = bytes.read();
            our_gpu(call.gpu_id).map(|()| driver().scratch_base = u64::from(call.va_addr as u32) << 16)
        }
        // The card has no page faults that it could retry.
        abi::AMDKFD_IOC_SET_XNACK_MODE => with(bytes, |mode: &mut abi::XnackMode| {
            require(std::mem::take(&mut mode.xnack_enabled) <= 0, abi::EPERM)
        }),
        abi::AMDKFD_IOC_SVM => Err(abi::EPERM),
        // The model has no caches and no compute units, and a trap stops it.
        abi::AMDKFD_IOC_SET_MEMORY_POLICY
        | abi::AMDKFD_IOC_SET_CU_MASK
        | abi::AMDKFD_IOC_SET_TRAP_HANDLER => Ok(()),
        abi::AMDKFD_IOC_AVAILABLE_MEMORY => with(bytes, |call: &mut abi::AvailableMemory| {
            our_gpu(call.gpu_id).map(|()| call.available = driver().available())
        }),
        abi::AMDKFD_IOC_ALLOC_MEMORY_OF_GPU => with(bytes, |call| driver().allocate(call)),
        abi::AMDKFD_IOC_FREE_MEMORY_OF_GPU => driver().free(bytes.read::<abi::Free>().handle),
        abi::AMDKFD_IOC_MAP_MEMORY_TO_GPU => with(bytes, |call: &mut abi::Map| {
            buffers::check_devices(bytes, call.device_ids_array_ptr, call.n_devices)?;
            driver().map(call.handle).map(|()| call.n_success = call.n_devices)
        }),
        abi::AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU => with(bytes, |call: &mut abi::Unmap| {
            buffers::check_devices(bytes, call.device_ids_array_ptr, call.n_devices)?;
            driver().unmap(call.handle).map(|()| call.n_success = call.n_devices)
        }),
        abi::AMDKFD_IOC_CREATE_QUEUE => with(bytes, |call| driver().create_queue(call)),
        abi::AMDKFD_IOC_UPDATE_QUEUE => driver().update_queue(&bytes.read()),
        abi::AMDKFD_IOC_DESTROY_QUEUE => require(
            driver().queues.remove(&bytes.read::<abi::DestroyQueue>().queue_id).is_some(),
            abi::EINVAL,
        ),
        abi::AMDKFD_IOC_CREATE_EVENT => with(bytes, |call: &mut abi::CreateEvent| {
            // A discrete card's process brings its own page for the events, by its handle.
            let page = call.event_page_offset;
            require(page == 0 || driver().buffers.contains_key(&page), abi::EINVAL)?;
            events::create(call)
        }),
        abi::AMDKFD_IOC_DESTROY_EVENT => events::destroy(event()),
        abi::AMDKFD_IOC_SET_EVENT => events::set(event()),
        abi::AMDKFD_IOC_RESET_EVENT => events::reset(event()),
        abi::AMDKFD_IOC_WAIT_EVENTS => with(bytes, |call| events::wait(call, bytes)),
        _ => stop(&format!("the model has no KFD call {number:#04x}; linux/kfd_ioctl.h has its name")),
    }
}

fn apertures() -> abi::Apertures {
    abi::Apertures {
        lds_base: LDS_APERTURE,
        lds_limit: LDS_APERTURE | 0xffff_ffff,
        scratch_base: SCRATCH_APERTURE,
        scratch_limit: SCRATCH_APERTURE | 0xffff_ffff,
        gpuvm_base: 4 * system::page_size(),
        gpuvm_limit: ADDRESS_SPACE_BYTES - 1,
        gpu_id: wx3200::GPU_ID,
        pad: 0,
    }
}
