//! Signs that a file leaves the CPU check to another one. They only ever decide between `fails` and `unproven`.

use loongsmith_target::Feature;

use crate::{
    insn::{A0, Insn, Op},
    map::{
        Map,
        function::{FunctionId, Ref, RefKind},
    },
    proof::imports,
};

/// How far from a call its argument is set, and its result read.
const NEAR: usize = 8;
/// How far into another file's variable its flags may lie.
const FIELDS: u64 = 256;

/// The functions that ask another file something which the CPU may decide.
pub fn askers(map: &Map) -> Vec<FunctionId> {
    // With more such functions, the whole file was compiled for their feature.
    let beyond_lsx = map.groups.len() - map.groups_of(Feature::Lsx).len();
    if !(1..=(map.functions.len() / 50).max(16)).contains(&beyond_lsx) {
        return Vec::new();
    }
    let foreign = map.image.imports().filter(|(_, import)| !imports::is_runtime(import));
    let uses = foreign.flat_map(|(address, _)| map.refs_to(address..address + FIELDS));
    uses.filter(|it| is_question(map, it)).map(|it| it.owner).collect()
}

/// A load of a variable, or a call with no argument but a constant, whose result is tested or kept.
fn is_question(map: &Map, reference: &Ref) -> bool {
    let (image, pc) = (&map.image, reference.from);
    if reference.kind != RefKind::Call {
        return reference.kind == RefKind::Through && matches!(image.insn_at(pc), Insn::Load { .. });
    }
    let ends_search = |insn: &Insn| insn.writes() == A0 || insn.is_call() || insn.ends_flow();
    let mut before = (1..=NEAR as u64).map(|back| image.insn_at(pc.wrapping_sub(4 * back)));
    let argument = before.find(ends_search).filter(|insn| insn.writes() == A0);
    let reads_result = |insn: &Insn| insn.reads() & 1 << A0 != 0;
    let mut after = image.insns_from(pc + 4).take(NEAR).map(|(_, insn)| insn);
    let reader = after.find(|insn| reads_result(insn) || ends_search(insn)).filter(reads_result);
    argument.is_none_or(|insn| insn.constant().is_some())
        && reader.is_some_and(|insn| !matches!(insn, Insn::Alu { op: Op::Add | Op::Sub | Op::Mul, .. }))
}
