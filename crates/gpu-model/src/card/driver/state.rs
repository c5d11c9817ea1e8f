//! The driver's tables, and the lock around them.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicU32, Ordering},
    },
};

use super::packets::Queue;
use crate::card::{
    DEFAULT_STEPS, STEPS_VARIABLE,
    memory::AddressSpace,
    system::{self, Pages, Store, stop},
};

pub struct Buffer {
    pub address: u64,
    pub length: u64,
    pub flags: u32,
    /// Where this process has it.
    pub host: u64,
    pub pages: Option<Pages>,
    pub is_mapped: bool,
}

pub struct Driver {
    pub store: Store,
    pub doorbells: Pages,
    pub memory: AddressSpace,
    pub has_vm: bool,
    pub scratch_base: u64,
    pub buffers: BTreeMap<u64, Buffer>,
    pub last_handle: u64,
    pub queues: BTreeMap<u32, Queue>,
    pub is_running: bool,
    pub step_limit: u64,
}

/// How many of the program's threads want the driver. The card's thread lets them go first.
pub static CALLERS: AtomicU32 = AtomicU32::new(0);

/// A child has the driver's tables but not the card's thread, and perhaps a lock that nobody will release.
pub fn refuse_fork() {
    static OWNER: OnceLock<u32> = OnceLock::new();
    if *OWNER.get_or_init(std::process::id) != std::process::id() {
        stop("a forked child uses the GPU after its parent did; the model serves it only after `exec`");
    }
}

pub fn shared() -> MutexGuard<'static, Driver> {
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

pub fn driver() -> MutexGuard<'static, Driver> {
    refuse_fork();
    CALLERS.fetch_add(1, Ordering::Relaxed);
    let driver = shared();
    CALLERS.fetch_sub(1, Ordering::Relaxed);
    driver
}
