//! Debian's packages and sources: resolving names, and bringing files into the store.

mod apt;
pub mod control;
mod depends;
pub(crate) mod download;
pub(crate) mod index;
pub(crate) mod package;
pub(crate) mod resolve;
mod snapshot;
