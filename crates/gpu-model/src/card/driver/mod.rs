//! KFD, for one process and one card.

mod buffers;
mod events;
mod packets;
mod queues;
pub mod render;

use std::{
    collections::BTreeMap,
    sync::{
        Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicU32, Ordering},
    },
};

use super::{
    AddressSpace, DEFAULT_STEPS, FAULTS_FILE, Fault, Faults, ROOT, STEPS_VARIABLE,
    abi::{self, Plain},
    clock,
    system::{self, Pages, Store, UserBytes, stop},
    wave::{LDS_APERTURE, SCRATCH_APERTURE},
    wx3200,
};

/// ROCr 6.4 uses nothing that later versions added.
const VERSION: abi::Version = abi::Version { major_version: 1, minor_version: 18 };
/// The least that amdgpu gives a process on this card.
const ADDRESS_LIMIT: u64 = 64 << 30;
/// The offset at which `/dev/kfd` maps the doorbells.
const DOORBELL_OFFSET: u64 = 3 << 62 | (wx3200::GPU_ID as u64) << 46;

/// An error is the `errno` that the real driver would give.
pub type Answer = Result<(), i32>;

struct Driver {
    store: Store,
    doorbells: Pages,
    memory: AddressSpace,
    has_vm: bool,
    scratch_base: u64,
    buffers: BTreeMap<u64, buffers::Buffer>,
    last_handle: u64,
    queues: BTreeMap<u32, packets::Queue>,
    is_running: bool,
    step_limit: u64,
}

/// How many of the program's threads want the driver. The card's thread lets them go first.
static CALLERS: AtomicU32 = AtomicU32::new(0);

pub fn faults() -> Faults {
    static FAULTS: OnceLock<Faults> = OnceLock::new();
    *FAULTS.get_or_init(|| match std::fs::read_to_string(format!("{ROOT}/{FAULTS_FILE}")) {
        Ok(names) => names.lines().filter_map(Fault::named).collect(),
        Err(error) => stop(&format!("cannot read the list of faults: {error}")),
    })
}

/// A child has the driver's tables but not the card's thread, and perhaps a lock that nobody will release.
fn refuse_fork() {
    static OWNER: OnceLock<u32> = OnceLock::new();
    if *OWNER.get_or_init(std::process::id) != std::process::id() {
        stop("a forked child uses the GPU after its parent did; the model serves it only after `exec`");
    }
}

fn shared() -> MutexGuard<'static, Driver> {
    static DRIVER: OnceLock<Mutex<Driver>> = OnceLock::new();
    let new = || {
        let mut store =
            Store::new().unwrap_or_else(|error| stop(&format!("cannot make the card's memory: {error}")));
        let doorbells =
            store.allocate(system::page_size()).unwrap_or_else(|| stop("cannot map the card's memory"));
        let steps = std::env::var(STEPS_VARIABLE).ok().and_then(|text| text.trim().parse().ok());
        Mutex::new(Driver {
            store,
            doorbells,
            memory: AddressSpace::default(),
            has_vm: false,
            scratch_base: 0,
            buffers: BTreeMap::new(),
            last_handle: 0,
            queues: BTreeMap::new(),
            is_running: false,
            step_limit: steps.unwrap_or(DEFAULT_STEPS),
        })
    };
    DRIVER.get_or_init(new).lock().unwrap_or_else(PoisonError::into_inner)
}

fn driver() -> MutexGuard<'static, Driver> {
    refuse_fork();
    CALLERS.fetch_add(1, Ordering::Relaxed);
    let driver = shared();
    CALLERS.fetch_sub(1, Ordering::Relaxed);
    driver
}

fn require(holds: bool, errno: i32) -> Answer {
    if holds { Ok(()) } else { Err(errno) }
}

fn our_gpu(id: u32) -> Answer {
    require(id == wx3200::GPU_ID, abi::EINVAL)
}

/// Copies a call's structure in, and out again if the call has changed it.
fn with<T: Plain>(bytes: UserBytes, call: impl FnOnce(&mut T) -> Answer) -> Answer {
    let mut arguments = bytes.read();
    call(&mut arguments).inspect(|()| bytes.write(&arguments))
}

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
        gpuvm_limit: ADDRESS_LIMIT - 1,
        gpu_id: wx3200::GPU_ID,
        pad: 0,
    }
}
