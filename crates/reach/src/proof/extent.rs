//! Which pointers can lead to a place.

use std::ops::{Range, RangeInclusive};

use crate::{
    image::Symbol,
    map::{function::RefKind, steps::LONG, totals::Steps},
    proof::{
        facts::MemoryAccess,
        heap,
        path::Pointee,
        solver::Solver,
        state::Variable,
        value::{Value, taint},
    },
    ranges::containing,
};

/// How far the offset in an instruction reaches. Compilers use one variable's address to get at its neighbours.
pub const NEIGHBOURS: u64 = 2048;
/// A large library without symbols loses some pointer into each section, so there the section is no useful bound. Any
/// pointer counts from this far below where a variable seems to start, to this far above it. Others need evidence.
const MARGIN: u64 = 256;
const MARGIN_ABOVE: u64 = 32;
const MAX_ARRAY_BYTES: u64 = 512;
/// `a[i - 1]` is compiled as an index from just before the array.
const BEFORE_ARRAY: u64 = 64;
/// How many of the addresses that code names below a place are tried as the start of its variable.
const MAX_STARTS: usize = 4;
const MAX_VIRTUAL_FUNCTIONS: i64 = 1024;
/// In other sections, programs walk from one variable to the next.
const ORDINARY_SECTIONS: [&[u8]; 6] = [b".data", b".bss", b".sdata", b".sbss", b".rodata", b".noptr"];

pub struct Extent {
    pub target: Pointee,
    /// The pointers that count as pointers to it.
    pub reach: Range<u64>,
    /// The same for pointers to which something unknown was added.
    pub loose_reach: Range<u64>,
    /// Without symbols, further pointers from which some code steps to it, or to where its variable may start. Sorted.
    pub far_fields: Vec<u64>,
    /// How far above it its array may end.
    beyond: u64,
    /// How far away code may start from to get at it.
    neighbours: u64,
    /// A symbol gives its bounds.
    pub is_bounded: bool,
    /// Of the code that names addresses beyond its neighbours, only that which names a far field is looked at.
    is_lenient: bool,
}

impl Extent {
    /// The pointers from which a loop that runs downwards gets to it.
    pub fn with_its_end(&self) -> Range<u64> {
        self.loose_reach.start..self.loose_reach.end + self.beyond
    }

    /// The addresses that a function must name in order to get at it.
    pub fn named_by(&self) -> Range<u64> {
        match self.target {
            Pointee::Code(_) => self.reach.clone(),
            Pointee::Data(address, _) => {
                let last = self.far_fields.last().filter(|_| !self.is_lenient).map_or(0, |field| field + 1);
                self.loose_reach.start.min(address.saturating_sub(self.neighbours))
                    ..self.with_its_end().end.max(address + self.neighbours).max(last)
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
            far_fields: Vec::new(),
            beyond: 0,
            neighbours: NEIGHBOURS,
            is_bounded: true,
            is_lenient: false,
        };
        let (address, end) = match target {
            Pointee::Code(address) => return exactly(address..address + 1),
            Pointee::Data(address, width) => (address, address + u64::from(width)),
        };
        let image = &self.map.image;
        let around = image.surroundings(address);
        if heap::call_of(address).is_some() {
            return exactly(heap::around(address));
        } else if self.survey.go_flags.contains(&address) {
            return Extent { neighbours: 0, ..exactly(address..end) };
        } else if !self.is_in_ordinary_section(address) {
            return Extent {
                is_bounded: false,
                beyond: MAX_ARRAY_BYTES,
                ..exactly(around.start..around.end + 1)
            };
        } else if let Some(object) =
            containing(&image.objects, address, Symbol::range).filter(|it| end <= it.range().end)
        {
            let before = if object.size > 8 { BEFORE_ARRAY } else { 0 };
            return Extent {
                loose_reach: object.address.saturating_sub(before)..object.range().end,
                beyond: u64::from(object.size > 8),
                ..exactly(object.range())
            };
        } else if let Some(table) = self.vtable_around(address) {
            return exactly(table);
        }
        let is_lenient = !self.survey.is_small && !image.is_program();
        // Compilers form the address of a whole variable, and give that of a field as an offset from it.
        let accesses = self.map.refs_to(address..end).iter().filter(|it| it.kind == RefKind::Through);
        let base = accesses.filter_map(|it| self.map.base_of(it)).min().filter(|_| is_lenient);
        let before = image.objects[..image.objects.partition_point(|it| it.address <= address)].last();
        let bottom = before.map_or(0, |it| it.range().end.min(address)).max(around.start);
        let after = image.objects.get(image.objects.partition_point(|it| it.address <= address));
        let top = after.map_or(around.end, |it| it.address.min(around.end)).max(end);
        let starts = self.possible_starts(bottom..address);
        let lowest = starts.last().copied().unwrap_or(address);
        let floor = base.map_or(0, |base| base.min(address).saturating_sub(MARGIN).min(lowest)).max(bottom);
        let width = (end - address) as u8;
        let end = if is_lenient { top.min(end + MARGIN_ABOVE) } else { end };
        let mut far_fields = self.far_fields((address, width), &starts, bottom..=top, is_lenient);
        let spans = self.map.steps().spans.range((bottom, 0)..(floor, 0));
        far_fields.extend(spans.filter(|(start, len)| address - start < *len).map(|(start, _)| start));
        far_fields.retain(|field| (bottom..floor).contains(field) || (end..=top).contains(field));
        far_fields.sort_unstable();
        far_fields.dedup();
        // A table of pointers may be walked from its end.
        let ceiling =
            if image.slot_at(address).is_some() { around.end.min(end + NEIGHBOURS) + 1 } else { end };
        Extent {
            target,
            reach: floor..end,
            loose_reach: floor.saturating_sub(BEFORE_ARRAY / 4)..ceiling,
            far_fields,
            beyond: if self.survey.is_small { top - end + 1 } else { MAX_ARRAY_BYTES },
            neighbours: NEIGHBOURS,
            is_bounded: false,
            is_lenient,
        }
    }

    /// The highest addresses that some code names in a range, from the top down.
    fn possible_starts(&self, below: Range<u64>) -> Vec<u64> {
        let mut starts = Vec::new();
        for formed in self.map.refs_to(below).iter().rev().filter(|it| it.kind == RefKind::Form) {
            if starts.last().copied() != Some(formed.to) {
                if starts.len() == MAX_STARTS {
                    break;
                }
                starts.push(formed.to);
            }
        }
        starts
    }

    /// A large library makes each short step somewhere, so there one counts only if it ends in a store of the right width.
    fn far_fields(
        &self,
        (address, width): Variable,
        starts: &[u64],
        within: RangeInclusive<u64>,
        is_lenient: bool,
    ) -> Vec<u64> {
        let Steps { moves, handed_on, stores, .. } = self.map.steps();
        let mut fields = Vec::new();
        for &place in starts.iter().chain([&address]) {
            let [least, most] = [within.end(), within.start()].map(|from| place.wrapping_sub(*from) as i64);
            if least > most {
                continue;
            }
            let moves = moves.range(least..=most).filter(|step| !is_lenient || step.unsigned_abs() >= LONG);
            let stores = stores.range((least, 0)..=(most, u8::MAX));
            let stores = stores.filter(|store| !is_lenient || place == address && store.1 == width);
            let steps = moves.chain(stores.map(|store| &store.0));
            fields.extend(steps.map(|&step| place.wrapping_sub(step as u64)));
        }
        // Such a step may lead to the start of the variable, though no code names that.
        let is_variable = !self.map.image.is_constant(address);
        let mut seen_below = 0;
        for &step in
            handed_on.iter().rev().filter(|step| is_variable && (!is_lenient || step.unsigned_abs() >= LONG))
        {
            let last = address.wrapping_sub(step as u64);
            if within.contains(&last) {
                let pointers = last.saturating_sub(MARGIN).max(seen_below)..last + 1;
                let named = self.map.refs_to(pointers.clone()).chunk_by(|a, b| a.to == b.to);
                fields.extend(named.map(|same| same[0].to));
                fields.extend(self.map.slots_to(pointers).map(|slot| slot.target));
                seen_below = last + 1;
            }
        }
        fields
    }

    /// The pointers that are followed into the functions that they are passed to, which may step back from them.
    pub(super) fn followed(&self, extent: &Extent) -> Range<u64> {
        let near = extent.with_its_end();
        near.start..near.end.max(if extent.is_bounded { 0 } else { extent.reach.end + NEIGHBOURS })
    }

    /// A C++ vtable is known by its shape: an offset, a pointer to a type's description, and the functions.
    fn vtable_around(&self, address: u64) -> Option<Range<u64>> {
        let image = &self.map.image;
        let target = |at: u64| image.slot_at(at).filter(|_| image.is_constant(at)).map(|slot| slot.target);
        let is_function = |at: &u64| {
            target(*at).is_some_and(|it| self.map.code_at(it).is_some() || image.import_at(it).is_some())
        };
        let entries =
            |step: i64| (0..MAX_VIRTUAL_FUNCTIONS).map(move |it| address.wrapping_add_signed(it * step));
        let (first, last) =
            (entries(-8).take_while(is_function).last()?, entries(8).take_while(is_function).last()?);
        let description = target(first.checked_sub(8)?)?;
        // That starts with a vtable of its own, and the type's mangled name.
        let name = image.bytes_from(target(description + 8)?);
        let is_mangled = matches!(name, [b'1'..=b'9' | b'N' | b'*' | b'Z', ..]);
        let offset = image.number_at(first.checked_sub(16)?, 8)? as i64;
        (target(description).is_some() && is_mangled && offset <= 0).then_some(first - 16..last + 8)
    }

    /// An address in the value that can lead to the target.
    pub(super) fn leads_to(&self, value: &Value, extent: &Extent) -> Option<u64> {
        let reach = if value.is_exact() || extent.is_bounded && !value.has(taint::INDEXED) {
            &extent.reach
        } else {
            &extent.loose_reach
        };
        let reach = if value.has(taint::DOWNWARDS) { &extent.with_its_end() } else { reach };
        self.sets
            .addresses(value)
            .filter(|it| {
                reach.contains(it)
                    || extent.far_fields.binary_search(it).is_ok()
                    || self.counts_from_one(*it, extent)
            })
            .last()
    }

    /// Whether a pointer just before a variable may be there to index it from 1, as translated Fortran does.
    pub(super) fn counts_from_one(&self, pointer: u64, extent: &Extent) -> bool {
        let image = &self.map.image;
        let is_a_bound = || {
            let before = image.objects[..image.objects.partition_point(|it| it.address <= pointer)].last();
            before.is_some_and(|it| pointer == it.address || pointer == it.range().end)
                || self.vtable_around(pointer).is_some()
        };
        (extent.loose_reach.start..extent.reach.start).contains(&pointer)
            && if extent.is_bounded { !is_a_bound() } else { !self.is_in_ordinary_section(pointer) }
    }

    fn is_in_ordinary_section(&self, address: u64) -> bool {
        let part = self.map.image.part_at(address);
        part.is_some_and(|it| ORDINARY_SECTIONS.iter().any(|name| it.name.starts_with(name)))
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
