//! The one reader of ELF files, and the one model of how a dynamic loader finds libraries.

mod dynamic;
mod error;
mod file;
mod ident;
mod root;
mod search;
mod sections;
mod symbols;

pub use dynamic::{Dynamic, VersionNeed, origin_relative};
pub use error::Error;
pub use file::{ADDRESS_SPACE, Elf, Header, Section, Segment, Symbols};
pub use ident::{FileKind, Ident};
pub use root::Root;
pub use search::{FileSystem, FoundThrough, Loadability, SystemSearch};
pub use sections::SectionContent;
