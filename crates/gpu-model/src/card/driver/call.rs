//! What the driver's calls share.

use std::sync::OnceLock;

use crate::card::{
    FAULTS_FILE, ROOT,
    abi::{self, Plain},
    fault::{Fault, Faults},
    system::{UserBytes, stop},
    wx3200,
};

/// The least that amdgpu gives a process on this card.
pub const ADDRESS_SPACE_BYTES: u64 = 64 << 30;
/// The offset at which `/dev/kfd` maps the doorbells.
pub const DOORBELL_OFFSET: u64 = 3 << 62 | (wx3200::GPU_ID as u64) << 46;

/// An error is the `errno` that the real driver would give.
pub type Answer = Result<(), i32>;

pub fn faults() -> Faults {
    static FAULTS: OnceLock<Faults> = OnceLock::new();
    *FAULTS.get_or_init(|| match std::fs::read_to_string(format!("{ROOT}/{FAULTS_FILE}")) {
        Ok(names) => names.lines().filter_map(Fault::named).collect(),
        Err(error) => stop(&format!("cannot read the list of faults: {error}")),
    })
}

pub fn require(holds: bool, errno: i32) -> Answer {
    if holds { Ok(()) } else { Err(errno) }
}

pub fn our_gpu(id: u32) -> Answer {
    require(id == wx3200::GPU_ID, abi::EINVAL)
}

/// Copies a call's structure in, and out again if the call has changed it.
pub fn with<T: Plain>(bytes: UserBytes, call: impl FnOnce(&mut T) -> Answer) -> Answer {
    let mut arguments = bytes.read();
    call(&mut arguments).inspect(|()| bytes.write(&arguments))
}
