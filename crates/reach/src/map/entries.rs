//! The places where control can enter a function, or land in it after a jump through a register.

use std::ops::Range;

use crate::{
    image::Slot,
    insn::Insn,
    map::{
        Map,
        function::{FunctionId, Ref, RefKind},
        marks::Mark,
        tables::{self, MAX_ENTRIES, relative_targets},
    },
};

impl Map<'_> {
    /// The pointers in the file's data that lead into a range, by target.
    pub fn slots_to(&self, targets: Range<u64>) -> impl DoubleEndedIterator<Item = &Slot> {
        let slots = &self.image.slots;
        let sorted = self.slots_by_target.get_or_init(|| {
            let mut indexes = Vec::from_iter(0..slots.len() as u32);
            indexes.sort_by_key(|&index| slots[index as usize].target);
            indexes
        });
        let first = |target: u64| sorted.partition_point(|&index| slots[index as usize].target < target);
        sorted[first(targets.start)..first(targets.end.max(targets.start))]
            .iter()
            .map(|&index| &slots[index as usize])
    }

    /// References from functions that may name any address.
    pub fn vague_refs(&self) -> impl Iterator<Item = &Ref> {
        self.refs_to(0..1).iter().filter(|it| it.kind == RefKind::Guess)
    }

    /// The address that an access of kind [`RefKind::Through`] counts from.
    pub fn base_of(&self, access: &Ref) -> Option<u64> {
        match self.image.insn_at(access.from) {
            Insn::Load { at, .. } | Insn::Store { at, .. } if at.index == 0 => {
                access.to.checked_add_signed((-at.offset).into())
            }
            _ => None,
        }
    }

    /// Sorted. The function's start is one even if nothing leads there.
    pub fn entries(&self, id: FunctionId) -> Vec<u64> {
        let function = self.function(id);
        let range = function.range.clone();
        let inner = range.start + 4..range.end;
        let named = self
            .refs_to(inner.clone())
            .iter()
            .filter(|it| !matches!(it.kind, RefKind::Load | RefKind::Through));
        let mut pointed: Vec<_> = self.slots_to(inner.clone()).map(|slot| slot.target).collect();
        if function.is_go {
            pointed.clear();
        } else if function.jumps_indirectly && !pointed.is_empty() {
            let cases = self.table_targets(id);
            pointed.retain(|target| cases.binary_search(target).is_err());
        }
        let mut entries: Vec<_> =
            named.map(|it| it.to).chain(pointed).chain(self.roots_in(inner.clone())).collect();
        if !function.jumps_indirectly {
            entries.extend(self.marks.each(inner, Mark::Orphan));
        }
        entries.push(range.start);
        entries.retain(|&entry| self.marks.has(entry, Mark::Code));
        entries.sort_unstable();
        entries.dedup();
        entries
    }

    fn roots_in(&self, range: Range<u64>) -> impl Iterator<Item = u64> {
        let sorted = self.root_addresses.get_or_init(|| {
            let mut addresses: Vec<_> = self.image.roots.iter().map(|root| root.1).collect();
            addresses.sort_unstable();
            addresses
        });
        sorted[sorted.partition_point(|&it| it < range.start)..]
            .iter()
            .copied()
            .take_while(move |&it| it < range.end)
    }

    /// Where in a function its jumps through registers can land.
    pub fn cases(&self, id: FunctionId) -> Vec<u64> {
        let range = self.function(id).range.clone();
        let inner = range.start + 4..range.end;
        let mut cases = self.table_targets(id);
        cases.extend(self.marks.each(inner.clone(), Mark::Orphan));
        // Go's programs lie so low that ordinary numbers look like pointers into them.
        if !self.function(id).is_go {
            cases.extend(self.slots_to(inner.clone()).map(|slot| slot.target));
        }
        cases.extend(self.refs_to(inner).iter().filter(|it| it.kind == RefKind::Form).map(|it| it.to));
        cases.retain(|&case| self.marks.has(case, Mark::Code));
        cases.sort_unstable();
        cases.dedup();
        cases
    }

    /// Whether there is a table at an address whose first entry leads into the function.
    pub fn is_local_table(&self, id: FunctionId, table: u64) -> bool {
        let first = |width| tables::relative_targets(&self.image, table, width).next();
        [4, 8].into_iter().filter_map(first).any(|case| self.function(id).range.contains(&case))
    }

    /// Whether the map knows where the call or jump through a register at `pc` goes.
    pub fn is_named_target(&self, id: FunctionId, pc: u64) -> bool {
        let far =
            matches!(self.image.insn_at(pc), Insn::Indirect { .. }) && self.image.insn_at(pc) != Insn::RETURN;
        far && self
            .refs_from(id)
            .iter()
            .any(|it| it.from == pc && matches!(it.kind, RefKind::Call | RefKind::Jump))
    }

    pub fn is_direct_call(&self, pc: u64) -> bool {
        let mut refs = self.function_at(pc).into_iter().flat_map(|id| self.refs_from(id));
        refs.any(|it| it.from == pc && matches!(it.kind, RefKind::Call | RefKind::Jump))
    }

    pub fn ends_in_call(&self, id: FunctionId) -> bool {
        self.refs_from(id).iter().any(|it| it.kind == RefKind::AfterCall)
    }

    pub fn is_go_assembly(&self, address: u64) -> bool {
        self.function_at(address).is_some_and(|id| self.function(id).is_go_assembly)
    }

    /// Where the tables that a function names can lead within it. It may be more than the tables hold.
    pub fn table_targets(&self, id: FunctionId) -> Vec<u64> {
        let Range { start, end } = self.function(id).range;
        let inside = |target: &u64| (start..end).contains(target) && self.marks.has(*target, Mark::Code);
        let mut tables: Vec<_> =
            self.refs_from(id).iter().filter(|it| it.kind == RefKind::Form).map(|it| it.to).collect();
        tables.sort_unstable();
        tables.dedup();
        let mut targets = Vec::new();
        for (index, &table) in
            tables.iter().enumerate().filter(|(_, table)| !self.marks.has(**table, Mark::Code))
        {
            let room = tables.get(index + 1).map_or(usize::MAX, |next| (next - table) as usize);
            for width in [2, 4, 8] {
                let entries = relative_targets(&self.image, table, width).take(room / usize::from(width));
                targets.extend(entries.take_while(inside));
            }
            let absolute = (0..MAX_ENTRIES.min(room / 8) as u64)
                .map_while(|entry| self.image.slot_at(table.wrapping_add(8 * entry)));
            targets.extend(absolute.map(|slot| slot.target).take_while(inside));
        }
        targets.sort_unstable();
        targets.dedup();
        targets
    }
}
