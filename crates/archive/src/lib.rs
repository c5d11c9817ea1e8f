//! Tar, zip, cpio, `ar`, Debian and RPM archives, and their compression. Every command reads them here, so all accept
//! and refuse the same files.
//!
//! [`read`] hands each entry of an archive to a visitor, and [`unpack`] is one such visitor. [`Zip`] and [`read_ar`]
//! give members that several threads can read at once.

mod ar;
mod bytes;
mod codec;
mod cpio;
mod entry;
mod error;
mod format;
mod meter;
mod pack;
mod read;
mod rpm;
mod stream;
mod tar;
mod unpack;
mod zip;

pub use crate::{
    ar::{ArMember, ArRole, read_ar},
    bytes::Bytes,
    entry::{Entry, EntryKind, EntryReader, Visitor},
    error::{Error, byte_size},
    format::{Codec, Format, HEAD, ends_as_zip, is_tar_name},
    meter::{Limits, Meter},
    pack::{EPOCH, Packer},
    read::{decompress, read, read_stream},
    rpm::read_rpm,
    stream::{Inspect, drain, read_head},
    unpack::{unpack, unpack_some},
    zip::{Zip, ZipMember},
};
