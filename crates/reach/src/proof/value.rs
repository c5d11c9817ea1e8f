//! What is known about the content of a register or of a place in memory.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::proof::doubt::Doubt;

/// A file may be loaded anywhere, so an address is no number. It is kept as one with these top bits.
const ADDRESS: u64 = 0x5a58 << 48;
/// The same for the upper half of an address, which points to nothing until it is completed.
const PAGE: u64 = 0x5a68 << 48;
/// The most alternatives that a value lists.
const MAX_MEMBERS: usize = 8;
/// An offset below every frame.
pub const WHOLE_FRAME: i64 = i64::MIN / 4;

pub fn address(address: u64) -> u64 {
    ADDRESS.wrapping_add(address)
}

pub fn page(page: u64) -> u64 {
    PAGE.wrapping_add(page)
}

pub fn as_address(raw: u64) -> Option<u64> {
    (raw >> 52 == ADDRESS >> 52).then(|| raw.wrapping_sub(ADDRESS))
}

pub fn as_page(raw: u64) -> Option<u64> {
    (raw >> 52 == PAGE >> 52).then(|| raw.wrapping_sub(PAGE))
}

pub fn is_pointer(raw: u64) -> bool {
    raw >> 52 == ADDRESS >> 52 || raw >> 52 == PAGE >> 52
}

/// Adding to the upper half of an address completes it.
pub fn displaced(raw: u64, offset: u64) -> u64 {
    as_page(raw).map_or(raw, address).wrapping_add(offset)
}

/// Where a value comes from, one bit each.
pub mod taint {
    /// From HWCAP or `cpucfg`.
    pub const CHECK: u8 = 1;
    /// From the caller, who may know more about it.
    pub const CALLER: u8 = 2;
    /// It is what a call left in a register, and no argument of the next call.
    pub const JUNK: u8 = 4;
    /// Its origins were moved by a constant once. Doing so again would never end in a loop.
    pub const MOVED: u8 = 8;
    /// It may point to any distance below its origins.
    pub const DOWNWARDS: u8 = 16;
    /// Something unknown was added to its origins. Without this it is one of them, or has nothing to do with them.
    pub const INDEXED: u8 = 32;
    /// From a variable that a check may set, even if on this CPU nothing does.
    pub const FLAG: u8 = 64;
    /// Those that say how far it may be from its origins.
    pub const DISTANCE: u8 = MOVED | DOWNWARDS | INDEXED;
    /// Those that pass from an operand to the result.
    pub const INHERITED: u8 = CHECK | CALLER | FLAG;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ValueKind {
    /// The bits in `known` are as in `bits`. If not all are known, `set` has the pointers that it may derive from.
    Number,
    /// A member of `set`.
    OneOf,
    /// The stack pointer at the function's entry, plus `bits`.
    Frame,
    /// Anything, including a pointer into the frame at `bits` or above, or one derived from `set`.
    InFrame,
    /// The argument of an IFUNC resolver, plus `bits`.
    ResolverArgument,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value {
    pub kind: ValueKind,
    pub known: u64,
    pub bits: u64,
    pub set: Set,
    /// Values with the same tag, other than 0, are copies of each other.
    pub tag: u32,
    pub taint: u8,
    /// Why it might be the result of a CPU check that was not understood.
    pub doubt: Option<Doubt>,
}

impl Value {
    pub const UNKNOWN: Self =
        Self { kind: ValueKind::Number, known: 0, bits: 0, set: Set::EMPTY, tag: 0, taint: 0, doubt: None };

    pub const fn constant(bits: u64) -> Self {
        Self { known: u64::MAX, bits, ..Self::UNKNOWN }
    }

    pub const fn frame(offset: i64) -> Self {
        Self { kind: ValueKind::Frame, bits: offset as u64, ..Self::UNKNOWN }
    }

    pub const fn doubtful(doubt: Option<Doubt>) -> Self {
        Self { doubt, ..Self::UNKNOWN }
    }

    /// HWCAP or a word of `cpucfg`, in which these bits are clear.
    pub const fn check(clear: u64) -> Self {
        Self { known: clear, taint: taint::CHECK, ..Self::UNKNOWN }
    }

    pub fn as_constant(&self) -> Option<u64> {
        (self.known == u64::MAX).then_some(self.bits)
    }

    pub fn is_exact(&self) -> bool {
        self.known == u64::MAX || self.kind == ValueKind::OneOf
    }

    /// Nothing is known about it, and it derives from no pointer.
    pub fn is_blank(&self) -> bool {
        self.known == 0 && self.kind == ValueKind::Number && self.set == Set::EMPTY
    }

    pub fn has(&self, taint: u8) -> bool {
        self.taint & taint != 0
    }

    /// Whether it may be the limit that a check sets for some input. Later tests of that input then depend on the check.
    pub fn limits(&self, input: &Self) -> bool {
        self.has(taint::CHECK | taint::FLAG) && !input.is_exact() && !input.has(taint::CHECK | taint::FLAG)
    }

    /// The lowest offset in the frame that it can point to.
    pub fn in_frame(&self) -> Option<i64> {
        matches!(self.kind, ValueKind::Frame | ValueKind::InFrame).then_some(self.bits as i64)
    }

    /// The mask of the bits that are known at run time, and those bits.
    pub fn known_bits(&self) -> (u64, u64) {
        let hidden = self.known == u64::MAX && is_pointer(self.bits);
        if hidden { (0, 0) } else { (self.known, self.bits & self.known) }
    }

    /// The same, also depending on `other`.
    pub fn after(mut self, other: &Self) -> Self {
        self.taint |= other.taint & taint::INHERITED;
        self.doubt = self.doubt.or(other.doubt);
        self
    }

    pub fn untagged(self) -> Self {
        Self { tag: 0, ..self }
    }
}

/// A sorted set of numbers, kept in [`Sets`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Set(u32);

impl Set {
    pub const EMPTY: Self = Self(0);
}

/// The few alternatives of a value.
#[derive(Clone, Copy, Default)]
pub struct Few {
    len: usize,
    items: [u64; MAX_MEMBERS],
}

impl Few {
    /// `None` when there is no room.
    pub fn add(&mut self, item: u64) -> Option<()> {
        if !self.contains(&item) {
            *self.items.get_mut(self.len)? = item;
            self.len += 1;
        }
        Some(())
    }

    pub fn of(items: impl IntoIterator<Item = u64>) -> Option<Self> {
        let mut few = Self::default();
        items.into_iter().try_for_each(|item| few.add(item))?;
        Some(few)
    }
}

impl std::ops::Deref for Few {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        &self.items[..self.len]
    }
}

pub struct Sets {
    all: Vec<Rc<[u64]>>,
    index: FxHashMap<Rc<[u64]>, Set>,
    /// How many members were handled, which counts against the proof's budget.
    pub work: u64,
}

impl Sets {
    pub fn new() -> Self {
        Self { all: vec![Rc::from([])], index: FxHashMap::default(), work: 0 }
    }

    pub fn intern(&mut self, mut members: Vec<u64>) -> Set {
        if members.is_empty() {
            return Set::EMPTY;
        }
        self.work += members.len() as u64;
        members.sort_unstable();
        members.dedup();
        if let Some(&set) = self.index.get(&members[..]) {
            return set;
        }
        let (set, members) = (Set(self.all.len() as u32), Rc::<[u64]>::from(members));
        self.all.push(members.clone());
        self.index.insert(members, set);
        set
    }

    /// All that the value can be, if that is little.
    pub fn members(&self, value: &Value) -> Option<Few> {
        let open = !value.known;
        match value.kind {
            ValueKind::OneOf => Few::of(self.all[value.set.0 as usize].iter().copied()),
            ValueKind::Number if open.count_ones() <= MAX_MEMBERS.ilog2() && value.set == Set::EMPTY => {
                let subsets = std::iter::successors(Some(open), |&it| (it != 0).then(|| (it - 1) & open));
                Few::of(subsets.map(|subset| value.bits | subset))
            }
            _ => None,
        }
    }

    /// The addresses and upper halves that the value is or derives from.
    pub fn pointers(&self, value: &Value) -> impl Iterator<Item = u64> + use<'_> {
        let listed = self.all[value.set.0 as usize].iter().copied();
        listed.chain(value.as_constant()).filter(|&raw| is_pointer(raw))
    }

    pub fn addresses(&self, value: &Value) -> impl Iterator<Item = u64> + use<'_> {
        self.pointers(value).filter_map(as_address)
    }

    pub fn has_address(&self, value: &Value) -> bool {
        self.addresses(value).next().is_some()
    }

    /// `members` must not be empty.
    pub fn one_of(&mut self, members: &[u64]) -> Value {
        if let [only] = members {
            return Value::constant(*only);
        }
        let differing = |raw: u64| if is_pointer(raw) { u64::MAX } else { raw ^ members[0] };
        let known = !members.iter().fold(0, |bits, &raw| bits | differing(raw));
        let set = self.intern(members.to_vec());
        Value { kind: ValueKind::OneOf, known, bits: members[0] & known, set, ..Value::UNKNOWN }
    }

    /// An unknown value that derives from both.
    pub fn derived(&mut self, a: &Value, b: &Value) -> Value {
        let set = self.intern(self.pointers(a).chain(self.pointers(b)).collect());
        let value =
            Value { set, taint: (a.taint | b.taint) & taint::DISTANCE, ..Value::UNKNOWN }.after(a).after(b);
        match a.in_frame().into_iter().chain(b.in_frame()).min() {
            Some(lowest) => Value { kind: ValueKind::InFrame, bits: lowest as u64, ..value },
            None => value,
        }
    }

    /// A value that can be either.
    pub fn join(&mut self, a: &Value, b: &Value) -> Value {
        let joined = if (a.kind, a.known, a.bits, a.set) == (b.kind, b.known, b.bits, b.set) {
            *a
        } else {
            let both = self.members(a).and_then(|a| Few::of(a.iter().chain(&*self.members(b)?).copied()));
            both.map(|both| self.one_of(&both)).unwrap_or_else(|| self.common_bits(a, b))
        };
        Value {
            tag: if a.tag == b.tag { a.tag } else { 0 },
            taint: (a.taint | b.taint) & !taint::JUNK | a.taint & b.taint,
            doubt: a.doubt.or(b.doubt),
            ..joined
        }
    }

    fn common_bits(&mut self, a: &Value, b: &Value) -> Value {
        let value = self.derived(a, b);
        let ((a_known, a_bits), (b_known, b_bits)) = (a.known_bits(), b.known_bits());
        let known = a_known & b_known & !(a_bits ^ b_bits);
        if value.kind == ValueKind::Number { Value { known, bits: a_bits & known, ..value } } else { value }
    }

    /// Gives up on a value that keeps changing from `old` to `new` in a loop.
    pub fn widen(&mut self, old: &Value, new: &Value) -> Value {
        let mut wide = Value { tag: new.tag, ..self.common_bits(old, new) };
        wide.taint |= taint::MOVED | taint::INDEXED;
        if self.pointers(old).min().is_some_and(|lowest| self.pointers(new).any(|it| it < lowest)) {
            wide.taint |= taint::DOWNWARDS;
        }
        if wide.kind == ValueKind::InFrame && new.in_frame() < old.in_frame() {
            wide.bits = WHOLE_FRAME as u64;
        } else if wide.kind == ValueKind::Number && !wide.has(taint::CHECK) {
            wide.known &= wide.known ^ wide.known.wrapping_add(1);
            wide.bits &= wide.known;
        }
        wide
    }
}
