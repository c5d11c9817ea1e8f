//! A CPU check whose result stays among a few functions, and so cannot be what the others depend on.

use rustc_hash::FxHashSet;

use crate::{
    insn::{Insn, SP},
    map::{
        Map,
        function::{FunctionId, RefKind},
    },
};

const MAX_FUNCTIONS: usize = 64;
/// How far the fields of a variable are taken to reach.
const FIELDS: u64 = 8;

/// The functions that may learn of a check or run because of one, if they can tell no others.
pub fn informed(map: &Map, checkers: &[FunctionId]) -> Option<FxHashSet<FunctionId>> {
    let (mut learning, mut informed) = (FxHashSet::default(), FxHashSet::default());
    // Each with whether it learns of the result, or is only called by one that does.
    let mut open: Vec<_> = checkers.iter().map(|&id| (id, true)).collect();
    while let Some((id, learns)) = open.pop() {
        if !(informed.insert(id) | (learns && learning.insert(id))) {
            continue;
        }
        let (function, refs) = (map.function(id), map.refs_from(id));
        let is_named = |pc| refs.iter().any(|it| it.from == pc);
        let tells = |(pc, insn): (u64, Insn)| match insn {
            Insn::Store { at, .. } | Insn::Atomic { at, .. } => at.base != SP && !is_named(pc),
            Insn::Indirect { .. } => learns && insn != Insn::RETURN && !is_named(pc),
            _ => false,
        };
        if informed.len() > MAX_FUNCTIONS || function.len() > 1000 || map.image.insns_in(function.range.clone()).any(tells) {
            return None;
        }
        if learns {
            let entry = function.range.start..function.range.start + 1;
            if map.slots_to(entry.clone()).any(|slot| !slot.in_got) {
                return None;
            }
            open.extend(map.refs_to(entry).iter().map(|it| (it.owner, true)));
        }
        for reference in refs {
            let is_writable = map.image.region_at(reference.to).is_some_and(|region| region.writable);
            match reference.kind {
                RefKind::Call | RefKind::Jump => open.extend(map.function_at(reference.to).map(|id| (id, false))),
                RefKind::AfterCall => {}
                _ if map.code_at(reference.to).is_some() => return None,
                _ if is_writable && matches!(map.image.insn_at(reference.from), Insn::Store { .. } | Insn::Atomic { .. }) => {
                    let readers = map.refs_to(reference.to.saturating_sub(FIELDS - 1)..reference.to + FIELDS);
                    open.extend(readers.iter().map(|it| (it.owner, true)));
                }
                _ => {}
            }
        }
    }
    Some(informed)
}
