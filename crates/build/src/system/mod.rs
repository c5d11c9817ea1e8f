//! A system's C library, unwinder and runtimes: shipped ports with a `[system-layer]`, built once for each cache.

mod assemble;
pub mod layers;
mod make;

pub use self::make::{BuiltLayer, built_layers, layer_record, open_sysroot};
