//! The interpreter against LLVM and the host, and the driver's structures against their headers.
#![allow(clippy::unwrap_used)]

mod arithmetic;
mod decoder;
mod harness;
mod headers;
mod kernels;
mod modes;
