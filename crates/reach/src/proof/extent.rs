//! Which pointers can lead to a place.

use std::ops::Range;

use crate::{
    image::Symbol,
    map::function::RefKind,
    proof::{
        facts::MemoryAccess,
        path::Pointee,
        solver::Solver,
        value::{Value, taint},
    },
    ranges::containing,
};

/// How far the offset in an instruction reaches. Compilers use one variable's address to get at its neighbours.
pub const NEIGHBOURS: u64 = 2048;
/// Without symbols, a pointer this far below where a variable seems to start may still belong to it.
const MARGIN: u64 = 256;
/// Without symbols, how far above a place the pointer to a later field of the same structure is looked for.
const MARGIN_ABOVE: u64 = 32;
/// Without symbols, how far above it the end of its array is looked for.
const MAX_ARRAY_BYTES: u64 = 512;
/// `a[i - 1]` is compiled as an index from just before the array.
const BEFORE_ARRAY: u64 = 64;
/// In other sections, programs walk from one variable to the next.
const ORDINARY_SECTIONS: [&[u8]; 6] = [b".data", b".bss", b".sdata", b".sbss", b".rodata", b".noptr"];

pub struct Extent {
    pub target: Pointee,
    /// The pointers that count as pointers to it.
    pub reach: Range<u64>,
    /// The same for pointers to which something unknown was added.
    pub loose_reach: Range<u64>,
    /// How far away code may start from to get at it.
    neighbours: u64,
    /// A symbol gives its bounds.
    pub is_bounded: bool,
}

impl Extent {
    /// The pointers from which a loop that runs downwards gets to it.
    pub fn with_its_end(&self) -> Range<u64> {
        let beyond = match self.target {
            Pointee::Code(_) => 0,
            Pointee::Data(..) if self.is_bounded => u64::from(self.reach.end - self.reach.start > 8),
            Pointee::Data(..) => MAX_ARRAY_BYTES,
        };
        self.loose_reach.start..self.loose_reach.end + beyond
    }

    /// The addresses that a function must name in order to get at it.
    pub fn named_by(&self) -> Range<u64> {
        match self.target {
            Pointee::Code(_) => self.reach.clone(),
            Pointee::Data(address, _) => {
                self.loose_reach.start.min(address.saturating_sub(self.neighbours))
                    ..self.with_its_end().end.max(address + self.neighbours)
            }
        }
    }
}

impl Solver<'_> {
    pub(super) fn extent(&self, target: Pointee) -> Extent {
        let exactly = |reach: Range<u64>| Extent {
            target,
            loose_reach: reach.clone(),
            reach,
            neighbours: NEIGHBOURS,
            is_bounded: true,
        };
        let (address, end) = match target {
            Pointee::Code(address) => return exactly(address..address + 1),
            Pointee::Data(address, width) => (address, address + u64::from(width)),
        };
        let image = &self.map.image;
        let around = image.surroundings(address);
        let ordinary = image
            .part_at(address)
            .is_some_and(|it| ORDINARY_SECTIONS.iter().any(|name| it.name.starts_with(name)));
        if self.survey.go_flags.contains(&address) {
            return Extent { neighbours: 0, ..exactly(address..end) };
        } else if !ordinary {
            return Extent { is_bounded: false, ..exactly(around.start..around.end + 1) };
        } else if let Some(object) =
            containing(&image.objects, address, Symbol::range).filter(|it| end <= it.range().end)
        {
            let before = if object.size > 8 { BEFORE_ARRAY } else { 0 };
            return Extent {
                loose_reach: object.address.saturating_sub(before)..object.range().end,
                ..exactly(object.range())
            };
        }
        // Compilers form the address of a whole variable, and give that of a field as an offset from it.
        let accesses = self.map.refs_to(address..end).iter().filter(|it| it.kind == RefKind::Through);
        let base = accesses.filter_map(|it| self.map.base_of(it)).min();
        let before = image.objects[..image.objects.partition_point(|it| it.address <= address)].last();
        let floor = (base.map_or(0, |base| base.min(address).saturating_sub(MARGIN)))
            .max(before.map_or(0, |it| it.range().end.min(address)))
            .max(around.start);
        let after = image.objects.get(image.objects.partition_point(|it| it.address <= address));
        let end =
            (end + MARGIN_ABOVE).min(after.map_or(around.end, |it| it.address.min(around.end))).max(end);
        // A table of pointers may be walked from its end.
        let ceiling =
            if image.slot_at(address).is_some() { around.end.min(end + NEIGHBOURS) + 1 } else { end };
        Extent {
            target,
            reach: floor..end,
            loose_reach: floor.saturating_sub(BEFORE_ARRAY / 4)..ceiling,
            neighbours: NEIGHBOURS,
            is_bounded: false,
        }
    }

    /// An address in the value that can lead to the target.
    pub(super) fn leads_to(&self, value: &Value, extent: &Extent) -> Option<u64> {
        let reach = if value.is_exact() { &extent.reach } else { &extent.loose_reach };
        let reach = if value.has(taint::DOWNWARDS) { &extent.with_its_end() } else { reach };
        self.sets.addresses(value).filter(|address| reach.contains(address)).last()
    }

    pub(super) fn hits(&self, access: &MemoryAccess, extent: &Extent) -> Option<u64> {
        let Pointee::Data(address, width) = extent.target else { return None };
        if !access.at.is_exact() {
            return self.leads_to(&access.at, extent);
        }
        self.sets
            .addresses(&access.at)
            .find(|&at| at < address + u64::from(width) && address < at + u64::from(access.width))
    }
}
