//! Files, text, globs, processes, checksums, the cache and progress reporting.

mod cache;
pub mod files;
pub mod glob;
mod mirrors;
pub mod parallel;
pub mod process;
pub mod redact;
mod reporter;
mod result;
pub mod shell;
mod store;
pub mod text;
pub mod tree;
mod used;

pub use cache::Cache;
pub use mirrors::Mirrors;
pub use reporter::{Ending, Reporter, Silent, Step};
pub use result::Result;
pub use store::{Sha256, Store};
