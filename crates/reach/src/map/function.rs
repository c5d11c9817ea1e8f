//! A function, and its references to other addresses.

use std::{ops::Range, sync::OnceLock};

use crate::binary::Name;

/// An index into [`Map::functions`].
pub type FunctionId = u32;

pub struct Function<'a> {
    pub range: Range<u64>,
    pub name: Option<Name<'a>>,
    /// A symbol or a table gives its extent; else the extent is inferred.
    pub declared: bool,
    pub is_go: bool,
    /// Go's type tables lead only to compiled functions.
    pub is_go_assembly: bool,
    /// It jumps through a register other than to return.
    pub jumps_indirectly: bool,
    pub refs: OnceLock<Box<[Ref]>>,
}

impl Function<'_> {
    /// In instructions.
    pub fn len(&self) -> u64 {
        (self.range.end - self.range.start) / 4
    }

    pub fn short_name(&self) -> &[u8] {
        self.name.map_or(&[], Name::short)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefKind {
    Call,
    /// A jump or a branch to another function, or running on into it.
    Jump,
    /// Running on into another function after a call, which may well never return.
    AfterCall,
    /// The address is put in a register.
    Form,
    /// A number is added to an address of data that was put in a register.
    Offset,
    Load,
    Store,
    /// A load or a store at an offset from an address that was put in a register.
    Through,
    /// The function names a table of offsets, one of which leads here.
    Table,
    /// The halves of this address are both in the function, but were not seen to meet.
    Guess,
}

/// Packed, since a browser has millions of them.
#[derive(Debug, Clone, Copy)]
#[repr(Rust, packed)]
pub struct Ref {
    pub from: u64,
    /// Past any entry of the procedure linkage table or the global offset table.
    pub to: u64,
    pub kind: RefKind,
    pub owner: FunctionId,
}
