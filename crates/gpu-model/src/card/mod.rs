//! The card and its driver.
//!
//! This directory is compiled twice: into loongsmith, where it is linted and tested, and on first use into a LoongArch
//! library that programs preload. So it uses nothing but `std`, and nothing outside itself.

pub mod abi;
mod clock;
pub mod dispatch;
mod driver;
pub mod fault;
pub mod hooks;
pub mod isa;
pub mod launch;
pub mod memory;
mod system;
mod wave;

/// An error is why the model stops the program.
pub type Result<T> = std::result::Result<T, String>;

/// Where a job has the model's `dev` and `sys`, and the list of faults.
pub const ROOT: &str = "/loongsmith/gpu/root";
pub const FAULTS_FILE: &str = "faults";
/// How many instructions may pass without any wave ending, before a kernel counts as endless.
pub const STEPS_VARIABLE: &str = "LOONGSMITH_GPU_STEPS";
pub const DEFAULT_STEPS: u64 = 20_000_000;

/// What registers, LDS and the bytes after a kernel's arguments hold, so that no kernel can pass by reading zeros there.
pub const POISON: u32 = 0xdbdb_dbdb;

pub const KFD: &str = "/dev/kfd";
pub const RENDER_NODE: &str = "/dev/dri/renderD128";
pub const RENDER_MAJOR: u32 = 226;
pub const RENDER_MINOR: u32 = 128;

/// A Radeon Pro WX 3200.
pub mod wx3200 {
    pub const DEVICE: u32 = 0x6981;
    pub const REVISION: u32 = 0x10;
    pub const COMPUTE_UNITS: u32 = 10;
    pub const SHADER_ENGINES: u32 = 2;
    pub const MEMORY: u64 = 4 << 30;
    pub const LDS: u32 = 64 << 10;
    pub const ENGINE_MHZ: u32 = 1295;
    pub const MEMORY_MHZ: u32 = 1500;
    /// KFD's name for it, which is a hash and may be any number.
    pub const GPU_ID: u32 = 41_803;
}
