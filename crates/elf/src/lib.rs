//! The one reader of ELF files, and the one model of how a dynamic loader finds libraries.

mod dynamic;
mod error;
mod file;
mod ident;
mod imports;
mod root;
mod search;
mod sections;
mod symbols;

pub use crate::{
    dynamic::{Dynamic, VersionNeed, origin_relative},
    error::Error,
    file::{ADDRESS_SPACE, Elf, Header, Section, Segment, Symbols},
    ident::{FileKind, Ident},
    imports::{Export, Import},
    root::Root,
    search::{FileSystem, FoundThrough, Loadability, SystemSearch},
    sections::SectionContent,
};
