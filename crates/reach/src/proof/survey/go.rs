//! Where a Go program keeps the CPU's features.

use crate::{
    insn::{Insn, SP},
    map::{
        Map,
        function::{FunctionId, Ref, RefKind},
    },
};

/// A flag is copied from package to package.
const MAX_FLAGS: usize = 256;

/// It hands out pointers to the flags, through which `GODEBUG` can only switch features off.
pub fn is_startup(map: &Map, address: u64) -> bool {
    let function = map.function_at(address).map(|id| map.function(id)).filter(|it| it.is_go);
    function
        .and_then(|it| it.name)
        .is_some_and(|it| it.starts_with(b"internal/cpu.") || it.starts_with(b"runtime.cpuinit\0"))
}

fn accesses_a_byte(map: &Map, reference: &Ref) -> bool {
    matches!(map.image.insn_at(reference.from), Insn::Load { at, .. } | Insn::Store { at, .. } if at.width == 1)
}

/// The runtime's copies of HWCAP, and the flags that `internal/cpu` makes of it, with their copies.
pub fn variables(map: &Map) -> (Vec<u64>, Vec<u64>) {
    let accessed = |id, kind| map.refs_from(id).iter().filter(move |it| it.kind == kind);
    let (mut copies, mut read, mut flags) = (Vec::new(), Vec::new(), Vec::new());
    for id in (0..map.functions.len() as FunctionId).filter(|&id| map.function(id).is_go) {
        let function = map.function(id);
        if matches!(function.short_name(), b"runtime.sysauxv" | b"runtime.archauxv") {
            copies.extend(accessed(id, RefKind::Store).map(|it| it.to));
        } else if is_startup(map, function.range.start) {
            read.extend(accessed(id, RefKind::Load).map(|it| it.to));
            let is_store = |it: &&Ref| matches!(map.image.insn_at(it.from), Insn::Store { .. });
            flags.extend(
                map.refs_from(id)
                    .iter()
                    .filter(is_store)
                    .filter(|it| accesses_a_byte(map, it))
                    .map(|it| it.to),
            );
        }
    }
    let mut next = 0;
    while let Some(&flag) = flags.get(next).filter(|_| next < MAX_FLAGS) {
        for load in map.refs_to(flag..flag + 1).iter().filter(|it| it.kind == RefKind::Load) {
            let loaded = map.image.insn_at(load.from).writes();
            let is_copy = |it: &&Ref| {
                it.from.wrapping_sub(load.from) <= 32
                    && matches!(map.image.insn_at(it.from), Insn::Store { value, at } if value == Some(loaded) && at.width == 1)
            };
            let copy = accessed(load.owner, RefKind::Store).find(is_copy).map(|it| it.to);
            flags.extend(copy.filter(|it| !flags.contains(it)));
        }
        next += 1;
    }
    copies.retain(|address| read.contains(address));
    (copies, flags)
}

/// Whether a function can only put what it is given on a list that nothing else names, and writes no flag itself.
/// The standard library keeps such a list for its tests.
pub fn only_lists(map: &Map, entry: u64) -> bool {
    let Some(id) = map.function_at(entry).filter(|&id| map.function(id).is_go) else { return false };
    let is_runtime = |to| {
        let callee = map.function_at(to).map(|id| map.function(id));
        callee.is_some_and(|it| it.is_go_assembly || it.short_name().starts_with(b"runtime."))
    };
    let is_private = |to: u64| {
        map.refs_to(to..to + 1).iter().all(|it| it.owner == id) && map.slots_to(to..to + 1).next().is_none()
    };
    let refs = map.refs_from(id);
    let is_list = |to| refs.iter().any(|it| it.kind == RefKind::Store && it.to == to);
    let first_use = refs.iter().filter(|it| is_list(it.to)).map(|it| it.from).min();
    let stays_private = |it: &Ref| match it.kind {
        RefKind::Call | RefKind::Jump => Some(it.from) < first_use || is_runtime(it.to),
        RefKind::Store | RefKind::Through => is_private(it.to),
        _ => true,
    };
    let is_harmless = |(_, insn)| match insn {
        Insn::Store { at, .. } => at.width > 1 || at.base == SP,
        Insn::Indirect { .. } => insn == Insn::RETURN,
        _ => !matches!(insn, Insn::Atomic { .. }),
    };
    first_use.is_some()
        && refs.iter().all(stays_private)
        && map.image.insns_in(map.function(id).range.clone()).all(is_harmless)
}
