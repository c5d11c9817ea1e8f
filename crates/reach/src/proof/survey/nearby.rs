//! The functions and variables that may pass on the result of a CPU check. In a large file only these are followed.
//! Leaving one out makes its value unknown, which can cost a proof but never fakes one.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::{
    image::Symbol,
    insn::Insn,
    map::{
        Map,
        function::{FunctionId, RefKind},
    },
    ranges::containing,
};

/// How far the fields of a structure of flags are taken to reach.
const FIELDS: u64 = 64;
/// A longer function does more than answer a question, so its callers do not count.
const MAX_HELPER_LEN: u64 = 400;
/// The same for a function that only calls such a helper.
const MAX_WRAPPER_LEN: u64 = 80;
const MAX_SETTER_LEN: u64 = 24;
const MAX_FUNCTIONS: usize = 400;

#[derive(Default)]
pub struct Nearby {
    pub functions: FxHashSet<FunctionId>,
    /// Sorted by start.
    variables: Vec<Range<u64>>,
}

impl Nearby {
    pub fn around(map: &Map, cpu_checkers: Vec<FunctionId>, getauxval: &[FunctionId]) -> Self {
        let mut nearby = Self::default();
        nearby.functions.extend(getauxval);
        let mut fresh = nearby.add(cpu_checkers);
        let is_load = |pc| matches!(map.image.insn_at(pc), Insn::Load { .. });
        // A check may call a function that only sets a flag.
        let calls = fresh
            .iter()
            .flat_map(|&id| map.refs_from(id))
            .filter(|it| matches!(it.kind, RefKind::Call | RefKind::Jump));
        let is_setter = |&id: &FunctionId| {
            let function = map.function(id);
            function.len() <= MAX_SETTER_LEN
                && map.refs_to(function.range.start..function.range.start + 1).len() <= 2
        };
        let setters = nearby.add(calls.filter_map(|call| map.function_at(call.to)).filter(is_setter));
        fresh.extend(setters);
        // A check, the flags that it sets, and the flags that are derived from those.
        for levels in [4, 1] {
            let mut level = fresh.clone();
            for _ in 0..levels {
                let helpers = level
                    .iter()
                    .map(|&id| map.function(id))
                    .filter(|it| it.len() <= MAX_HELPER_LEN && (!it.is_go || it.is_go_assembly));
                let calls = helpers.flat_map(|it| map.refs_to(it.range.start..it.range.start + 1));
                level = nearby.add(
                    calls
                        .filter(|it| matches!(it.kind, RefKind::Call | RefKind::Jump))
                        .map(|call| call.owner),
                );
                fresh.extend(&level);
                level.retain(|&id| map.function(id).len() <= MAX_WRAPPER_LEN);
            }
            // Go's flags are known, and its other variables have no bounds.
            let set = fresh
                .iter()
                .filter(|&&id| !map.function(id).is_go)
                .flat_map(|&id| map.refs_from(id))
                .filter_map(|it| match it.kind {
                    _ if !map.image.region_at(it.to).is_some_and(|region| region.writable) => None,
                    RefKind::Store | RefKind::Through => (!is_load(it.from)).then_some(it.to..it.to + 4),
                    RefKind::Form if !is_load(it.from + 4) => {
                        let object = containing(&map.image.objects, it.to, Symbol::range);
                        Some(it.to..object.map_or(u64::MAX, |object| object.range().end).min(it.to + FIELDS))
                    }
                    _ => None,
                });
            let mut set: Vec<_> = set.collect();
            set.sort_unstable_by_key(|range| (range.start, range.end));
            set.dedup();
            let readers = set.iter().flat_map(|range| map.refs_to(range.start..range.start + 1));
            fresh =
                nearby.add(readers.map(|it| it.owner).filter(|&id| map.function(id).len() <= MAX_HELPER_LEN));
            nearby.variables.extend(set);
        }
        nearby.variables.sort_unstable_by_key(|range| range.start);
        nearby
    }

    /// Returns those that are new.
    fn add(&mut self, functions: impl IntoIterator<Item = FunctionId>) -> Vec<FunctionId> {
        let room = MAX_FUNCTIONS.saturating_sub(self.functions.len());
        functions.into_iter().filter(|&id| self.functions.insert(id)).take(room).collect()
    }

    pub fn has_variable(&self, address: u64) -> bool {
        let before = &self.variables[..self.variables.partition_point(|range| range.start <= address)];
        before
            .iter()
            .rev()
            .take_while(|range| address - range.start < FIELDS)
            .any(|range| range.contains(&address))
    }
}
