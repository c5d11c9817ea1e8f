//! Fetching pinned files into the store, and making the patched tree from them.

pub mod curl;
pub mod download;
pub mod git;
mod mtime;
pub mod patch;
pub mod pinned;
mod pip_config;
pub mod prepare;
pub mod pypi;
pub mod registry;

pub(crate) use mtime::{is_compiled, write_with_fixed_times};
