//! A CPU check whose result stays among a few functions, and so cannot be what the others depend on.
//! This only ever decides between `fails` and `unproven`.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    image::{Root, Symbol},
    insn::{A0, Insn, SP},
    map::{
        Map,
        function::{FunctionId, Ref, RefKind},
    },
    proof::{
        facts::{Act, Facts},
        imports,
        path::{Access, AccessKind, Pointee},
        solver::Solver,
        value::{Value, taint},
    },
    ranges::containing,
};

const MAX_FUNCTIONS: usize = 64;

/// What a function has to do with a check. Each role includes the one before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// It is called with nothing but constants, and its result is dropped. So it has only variables to leave news in.
    Notified,
    Called,
    Learns,
}

impl Solver<'_> {
    /// The functions that may learn of a check, and those that they call, if none writes where others could read it.
    pub(super) fn informed(&mut self) -> Option<FxHashSet<FunctionId>> {
        let (map, mut roles) = (self.map, FxHashMap::default());
        let mut open: Vec<_> =
            self.survey.plain_checkers.as_ref()?.iter().map(|&id| (id, Role::Learns)).collect();
        while let Some((id, role)) = open.pop() {
            if map.image.stub_slot(map.function(id).range.start).is_some() || roles.get(&id) >= Some(&role) {
                continue;
            } else if roles.len() == MAX_FUNCTIONS {
                return None;
            }
            roles.insert(id, role);
            let mut learners = self.readers_of_its_stores(id, role)?;
            if role == Role::Learns {
                learners.extend(self.takers_of_its_result(id));
            }
            open.extend(learners.into_iter().map(|id| (id, Role::Learns)));
            open.extend(self.callees(id, role));
        }
        Some(roles.into_iter().filter(|(_, role)| *role > Role::Notified).map(|(id, _)| id).collect())
    }

    fn takers_of_its_result(&self, id: FunctionId) -> Vec<FunctionId> {
        let (map, start) = (self.map, self.map.function(id).range.start);
        let mut takers = Vec::from_iter(map.refs_to(start..start + 1).iter().map(|it| it.owner));
        // One that calls a pointer itself dispatches, and leaves its callers nothing to decide.
        if self.is_pointed_to(start) && !calls_a_pointer(map, id) {
            takers.extend((0..map.functions.len() as FunctionId).filter(|&id| calls_a_pointer(map, id)));
        }
        takers
    }

    fn callees(&mut self, id: FunctionId, role: Role) -> Vec<(FunctionId, Role)> {
        let (map, mut callees) = (self.map, Vec::new());
        let facts = self.facts_from_outside(map.function(id).range.start);
        for call in map.refs_from(id).iter().filter(|it| matches!(it.kind, RefKind::Call | RefKind::Jump)) {
            let only_notifies = role == Role::Notified || self.only_notifies(&facts, call);
            let role = if only_notifies { Role::Notified } else { Role::Called };
            callees.extend(map.function_at(call.to).map(|id| (id, role)));
        }
        if role > Role::Notified && calls_a_pointer(map, id) {
            let pointed_to = (0..).zip(&map.functions).filter(|(_, it)| self.is_pointed_to(it.range.start));
            callees.extend(pointed_to.map(|(id, _)| (id, Role::Notified)));
        }
        callees
    }

    /// `None` if it stores to a place that is not known.
    fn readers_of_its_stores(&mut self, id: FunctionId, role: Role) -> Option<Vec<FunctionId>> {
        let (map, range) = (self.map, self.map.function(id).range.clone());
        let facts = self.facts_from_outside(range.start);
        let mut written = if role > Role::Notified { lent_data(map, id) } else { Vec::new() };
        for (pc, insn) in map.image.insns_in(range) {
            if !matches!(insn, Insn::Store { at, .. } | Insn::Atomic { at, .. } if at.base != SP) {
                continue;
            }
            // A store that this CPU never gets to may be the very one that sets a flag.
            let named = map.refs_from(id).iter().find(|it| it.from == pc);
            let variable = named.map(|it| it.to).or_else(|| {
                facts.events_at(pc).find_map(|act| match act {
                    Act::Store { access, .. } if access.at.is_exact() => {
                        self.sets.addresses(&access.at).next()
                    }
                    _ => None,
                })
            });
            match variable.filter(|&it| map.image.region_at(it).is_some()) {
                Some(variable) => {
                    let object = containing(&map.image.objects, variable, Symbol::range).map(Symbol::range);
                    let base = named.filter(|it| it.kind == RefKind::Through).and_then(|it| map.base_of(it));
                    written.push(variable..variable + 1);
                    written.extend(object.or(base.map(|base| base..base + 1)));
                }
                None if role == Role::Notified => {}
                None => return None,
            }
        }
        let mut readers = Vec::new();
        for data in written {
            readers.extend(self.indirect_readers(data.start));
            readers.extend(map.refs_to(data).iter().map(|it| it.owner));
        }
        Some(readers)
    }

    /// Whether the file itself may call a function through a pointer.
    fn is_pointed_to(&self, function: u64) -> bool {
        let (map, entry) = (self.map, function..function + 1);
        let is_run = |address| {
            matches!(self.survey.root_at(address), Some(Root::Entry | Root::Constructor | Root::Destructor))
        };
        let forms = |it: &Ref| {
            !matches!(it.kind, RefKind::Call | RefKind::Jump | RefKind::AfterCall)
                && self.survey.root_at(map.function(it.owner).range.start) != Some(Root::Entry)
        };
        map.refs_to(entry.clone()).iter().any(forms)
            || !is_run(function) && map.slots_to(entry).any(|slot| !slot.in_got)
    }

    /// The functions that read a variable through a pointer or an index, or that pass its address on.
    fn indirect_readers(&mut self, address: u64) -> Vec<FunctionId> {
        let accesses = self.accesses(Pointee::Data(address, 1), 0);
        let pointers = self.map.slots_to(address..address + 1).map(|slot| slot.address);
        let direct = Vec::from_iter(pointers.chain([address]));
        let may_read = |access: &&Access| match access.kind {
            AccessKind::Load { .. } => true,
            AccessKind::Lost { .. } => {
                access.call_path.last().and_then(|it| it.address).is_some_and(|it| direct.contains(&it))
            }
            _ => false,
        };
        let points = accesses.iter().filter(may_read).flat_map(|access| &access.call_path);
        points.filter_map(|point| self.map.function_at(point.entry)).collect()
    }

    fn only_notifies(&self, facts: &Facts, call: &Ref) -> bool {
        let image = &self.map.image;
        let is_constant = |value: Value| {
            value.has(taint::JUNK)
                || value.is_exact() && self.sets.addresses(&value).all(|it| image.is_constant(it))
        };
        let has_constants =
            |act: &Act| matches!(act, Act::Call { context, .. } if context.values().all(is_constant));
        let mut after = image.insns_from(call.from + 4).map(|(_, insn)| insn);
        let next =
            after.find(|it| it.reads() & 1 << A0 != 0 || it.writes() == A0 || it.is_call() || it.ends_flow());
        let drops_result = next.is_some_and(|it| it.reads() & 1 << A0 == 0 && !it.ends_flow());
        call.kind == RefKind::Call && drops_result && facts.events_at(call.from).any(has_constants)
    }
}

fn calls_a_pointer(map: &Map, id: FunctionId) -> bool {
    let is_blind = |(pc, insn)| {
        matches!(insn, Insn::Indirect { .. }) && insn != Insn::RETURN && !map.is_named_target(id, pc)
    };
    map.image.insns_in(map.function(id).range.clone()).any(is_blind)
}

/// The data that a function may hand to another file to write, even where this CPU never gets to.
fn lent_data(map: &Map, id: FunctionId) -> Vec<Range<u64>> {
    let (image, refs) = (&map.image, map.refs_from(id));
    let may_write = |it: &Ref| {
        let role = image.import_at(it.to).map(|(import, _)| imports::role(import));
        matches!(role, Some(imports::Role::Borrows(_) | imports::Role::Calls(_) | imports::Role::Other))
    };
    if !refs.iter().any(may_write) {
        return Vec::new();
    }
    let formed = refs.iter().filter(|it| matches!(it.kind, RefKind::Form | RefKind::Offset)).map(|it| it.to);
    let data = formed.filter(|&it| image.region_at(it).is_some() && !image.is_constant(it));
    let extent = |it| {
        containing(&image.objects, it, Symbol::range).map_or(it..image.surroundings(it).end, Symbol::range)
    };
    data.map(extent).collect()
}
