//! A CPU check whose result stays among a few functions, and so cannot be what the others depend on.
//! This only ever decides between `fails` and `unproven`.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    insn::{A0, Insn, SP},
    map::function::{FunctionId, Ref, RefKind},
    proof::{
        facts::{Act, Facts},
        path::{AccessKind, Point, Pointee},
        solver::Solver,
        value::{Value, taint},
    },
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
        let learners =
            |address: u64| map.refs_to(address..address + 1).iter().map(|it| (it.owner, Role::Learns));
        while let Some((id, role)) = open.pop() {
            let range = map.function(id).range.clone();
            if map.image.stub_slot(range.start).is_some() || roles.get(&id) >= Some(&role) {
                continue;
            } else if roles.len() == MAX_FUNCTIONS {
                return None;
            }
            roles.insert(id, role);
            if role == Role::Learns {
                open.extend(learners(range.start));
            }
            let facts = self.facts_from_outside(range.start);
            for call in map.refs_from(id).iter().filter(|it| matches!(it.kind, RefKind::Call | RefKind::Jump))
            {
                let only_notifies = role == Role::Notified || self.only_notifies(&facts, call);
                open.extend(
                    map.function_at(call.to)
                        .map(|id| (id, if only_notifies { Role::Notified } else { Role::Called })),
                );
            }
            for (pc, insn) in map.image.insns_in(range) {
                let (Insn::Store { at, .. } | Insn::Atomic { at, .. }) = insn else { continue };
                if at.base == SP {
                    continue;
                }
                // A store that this CPU never gets to may be the very one that sets a flag.
                let named = map.refs_from(id).iter().find(|it| it.from == pc).map(|it| it.to);
                let variable = named.or_else(|| {
                    facts.events_at(pc).find_map(|act| match act {
                        Act::Store { access, .. } if access.at.is_exact() => {
                            self.sets.addresses(&access.at).next()
                        }
                        _ => None,
                    })
                });
                match variable.filter(|&it| map.image.region_at(it).is_some()) {
                    Some(variable) => {
                        open.extend(learners(variable));
                        open.extend(
                            self.readers(variable, at.width)?.into_iter().map(|id| (id, Role::Learns)),
                        );
                    }
                    None if role == Role::Notified => {}
                    None => return None,
                }
            }
        }
        Some(roles.into_keys().collect())
    }

    /// The functions that get at a variable through a pointer or an index. `None` if they are not all known.
    fn readers(&mut self, address: u64, width: u8) -> Option<Vec<FunctionId>> {
        let mut readers = Vec::new();
        for access in self.accesses(Pointee::Data(address, width), 0).iter() {
            match access.kind {
                AccessKind::Load { .. } => {
                    readers.extend(access.call_path.iter().filter_map(|it| self.map.function_at(it.entry)))
                }
                AccessKind::Store | AccessKind::Call => {}
                AccessKind::Lost { .. } if self.only_writes(&access.call_path) => {}
                AccessKind::Lost { .. } | AccessKind::Outside(_) => return None,
            }
        }
        Some(readers)
    }

    /// Whether the instruction at the end of a call path stores something that is no pointer.
    fn only_writes(&mut self, call_path: &[Point]) -> bool {
        let Ok(followed) = self.follow(call_path) else { return true };
        let mut acts = followed.facts.last().into_iter().flat_map(|facts| facts.events_at(followed.end));
        acts.all(|act| matches!(act, Act::Store { value, .. } if !self.sets.has_address(value)))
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
