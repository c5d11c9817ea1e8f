//! Paths through the code, and the accesses that they are made of.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::{image::Root, map::function::FunctionId, proof::doubt::Doubt};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pointee {
    Code(u64),
    Data(u64, u8),
}

/// An instruction, and where its function was entered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Point {
    pub entry: u64,
    pub pc: u64,
    /// The point counts only while it handles this address.
    pub address: Option<u64>,
}

/// Each point but the last calls the entry of the next.
pub type CallPath = Vec<Point>;

/// Why control can be in a function although no code in the file was seen to send it there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PathStart {
    Root(Root),
    ExportedTable,
    GoMain,
    /// The program was run from its entry point.
    Witness,
    /// A pointer in a file that has no CPU check at all.
    Pointer,
    Doubtful(Doubt),
}

impl PathStart {
    /// Whether it can come before a constructor has run.
    pub fn is_early(self) -> bool {
        matches!(self, Self::Root(Root::Constructor | Root::Resolver))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AccessKind {
    /// The call path is empty.
    Outside(PathStart),
    Call,
    Load {
        tracked: bool,
    },
    Store,
    /// If it is `called`, code that it leads to is sure to run.
    Lost {
        called: bool,
    },
}

#[derive(Debug, Clone)]
pub struct Access {
    pub call_path: CallPath,
    pub kind: AccessKind,
}

#[derive(Debug, Clone)]
pub struct ExecutionPath {
    pub origin: PathStart,
    /// One instruction in each function, from the outside in.
    pub steps: Vec<u64>,
    /// The innermost thing on it that may be a check.
    pub doubt: Option<(u64, Doubt)>,
}

pub enum SearchResult {
    Found(ExecutionPath),
    /// With the best guess at the test that is responsible.
    Blocked(Option<(u64, bool)>),
}

/// Results that hold as long as the variables' assumed values do.
#[derive(Default)]
pub struct SearchCache {
    pub accesses: FxHashMap<Pointee, Option<Rc<[Access]>>>,
    pub sites: (Option<FunctionId>, Rc<[u64]>),
    /// Entries that nothing leads to.
    pub blocked: FxHashMap<u64, Option<(u64, bool)>>,
    /// Entries with a path to them, and whether only paths without a doubt were allowed.
    pub reached: FxHashMap<(u64, bool), ExecutionPath>,
}

/// What a search looks for a path to.
#[derive(Clone, Copy)]
pub enum Goal {
    /// Any instruction of the feature in a function.
    Sites(FunctionId),
    /// Any call of the import with this address.
    Import(u64),
}
