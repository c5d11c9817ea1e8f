//! What all the waves of a dispatch share.

use std::ops::Range;

use super::fault::Faults;

/// The queue's private memory.
#[derive(Clone, Copy, Default)]
pub struct Scratch {
    pub resource: [u32; 4],
    /// Where the process's scratch starts, and where the queue's starts within that.
    pub base: u64,
    pub offset: u32,
    pub bytes_per_wave: u32,
    pub waves: u32,
}

#[derive(Default)]
pub struct Launch {
    pub packet_address: u64,
    pub queue_address: u64,
    pub id: u64,
    pub scratch: Scratch,
    pub faults: Faults,
    pub step_limit: u64,
}

/// What the model has worked out from a [`Launch`] and the kernel's descriptor.
pub struct Kernel {
    pub entry: u64,
    pub poisoned: Range<u64>,
    /// ROCr's own kernels state no size for their arguments.
    pub is_compiled: bool,
    pub launch: Launch,
}
